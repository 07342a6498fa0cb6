#include "tests/models/variational/fixture.hpp"

#include <algorithm>

namespace variational {
namespace {

template <class Real>
struct Held {
  Held(const Data& data, bool sparse) : y(data.y.begin(), data.y.end()) {
    for (Index i = 0; i < std::ssize(data.x); ++i) {
      if (!sparse || data.x[i] != 0) {
        x.push_back(static_cast<Real>(data.x[i]));
        indices.push_back(i % data.features);
      }
      if ((i + 1) % data.features == 0) offsets.push_back(std::ssize(x));
    }
  }

  std::vector<Real> x;
  std::vector<Real> y;
  std::vector<Index> indices;
  std::vector<Index> offsets{0};
};

template <class Real>
Fit fit_in(const bregot::Context& context, const Data& data, const Rules& rules,
           const Options& options, bool round_by_round) {
  const bool sparse = options.sparse_entries > 0;
  const Held<Real> held(data, sparse);
  auto learner = bregot::VariationalLinear<Real>::batched(context, data.features, rules, options);
  const auto rows_from = [&](Index first, Index count, const bregot::Layout& layout) {
    bregot::Rows<Real> rows{.targets = {held.y.data() + first, {count}}};
    if (sparse) {
      rows.sparse = {{held.offsets.data() + first, {count + 1}}, held.indices, held.x};
    } else {
      rows.features = {held.x.data() + first * data.features, layout};
    }
    return rows;
  };
  const bregot::Layout layout{data.rounds(), learner.batch()};
  std::vector<Real> means(layout.size());
  std::vector<Real> variances(layout.size());
  for (Index t = 0; t < data.rounds() && round_by_round; ++t) {
    const auto row = rows_from(t, 1, {data.features});
    const auto [mean, variance] = learner.forecast(row);
    std::ranges::copy(mean.to_vector(), means.begin() + t * learner.batch());
    std::ranges::copy(variance.to_vector(), variances.begin() + t * learner.batch());
    learner.update(row);
  }
  if (!round_by_round) {
    learner.replay(rows_from(0, data.rounds(), {data.rounds(), data.features}),
                   {bregot::view(means, layout), bregot::view(variances, layout)});
  }
  Fit fit{{},
          learner.accounts(),
          learner.statuses(),
          {means.begin(), means.end()},
          {variances.begin(), variances.end()}};
  for (Index b = 0; b < learner.batch(); ++b) fit.posteriors.push_back(learner.posterior(b));
  return fit;
}

}  // namespace

Rules every_rule(const bregot::Steps& steps, double prior_scale) {
  Rules rules;
  for (const Update update : updates) rules.push_back({update, steps, prior_scale});
  return rules;
}

Options raw(const std::string& loss) {
  return {.loss = bregot::Loss::parse(loss), .standardize = false, .intercept = false};
}

double relative_distance(const Numbers& found, const Vector& wanted) {
  Number size = 1e-300;
  for (const Number value : wanted) size = std::max(size, std::fabs(value));
  return harness::max_distance(found, wanted) / static_cast<double>(size);
}

double relative_distance(const Numbers& found, const Numbers& wanted) {
  return relative_distance(found, Vector(wanted.begin(), wanted.end()));
}

Data Variational::data_for(const std::string& loss, Index rounds, Index features,
                           double deviation) {
  Data data{features, normal(rounds * features, deviation), normal(rounds, 0.5)};
  const Numbers truth = normal(features, 1 / (deviation * std::sqrt(features)));
  for (Index t = 0; t < rounds; ++t) {
    double& y = data.y[t];
    for (Index k = 0; k < features; ++k) y += truth[k] * data.x[t * features + k];
    y = loss == "hinge" || loss == "logistic" ? std::copysign(1, y) : rounded(y);
  }
  return data;
}

Fit Variational::fit(const Data& data, const Rules& rules, Options options,
                     bool round_by_round) const {
  options.on_bad_data = bregot::OnBadData::record;
  return in_precision([&]<class Real>(Real) {
    return fit_in<Real>(context(), data, rules, options, round_by_round);
  });
}

void Variational::expect_alike(const Fit& found, const Fit& wanted, double within) {
  ASSERT_EQ(found.posteriors.size(), wanted.posteriors.size());
  for (std::size_t b = 0; b < found.posteriors.size(); ++b) {
    const bregot::Gaussian& x = found.posteriors[b];
    const bregot::Gaussian& y = wanted.posteriors[b];
    EXPECT_LE(relative_distance(x.mean, y.mean), within) << "problem " << b;
    EXPECT_LE(relative_distance(x.stddev, y.stddev), within) << "problem " << b;
    EXPECT_NEAR(x.intercept, y.intercept, within * (1 + std::fabs(y.intercept))) << "problem " << b;
    const double loss = wanted.accounts[b].forecast_loss;
    EXPECT_NEAR(found.accounts[b].forecast_loss, loss, within * loss) << "problem " << b;
  }
}

BREGOT_ON_EVERY_TARGET(Variational);

}  // namespace variational
