// How rows reach the rules: standardising, missing features, sparse rows, labels, batches and
// views.

#include <algorithm>

#include "tests/models/variational/fixture.hpp"

namespace variational {
namespace {

/// The reference for a standardising learner, which takes its statistics afresh from all rows.
struct Standardising {
  Standardising(Update update, bool intercept)
      : posterior(intercept ? 4 : 3, update, 1), centred(intercept) {}

  /// The row as the rule sees it.
  Vector enter(Vector x) {
    for (std::size_t k = 0; k < 3; ++k) {
      const slow::Scaling before(seen[k], centred);
      if (!std::isnan(x[k])) seen[k].push_back(x[k]);
      const slow::Scaling now(seen[k], centred);
      x[k] = now(std::isnan(x[k]) ? slow::Scaling(seen[k], true).centre : x[k]);
      if (posterior.update < Update::svb || before.unit == 0) continue;
      const Number factor = std::min(now.unit / before.unit, 1 / std::sqrt(posterior.sigma[k]));
      posterior.mean[k] *= factor;
      posterior.sigma[k] *= factor > 1 ? factor * factor : factor;
      if (centred) posterior.mean[3] -= posterior.mean[k] * now(before.centre);
    }
    if (centred) x.push_back(1);
    return x;
  }

  void learn(const Vector& x, Number y) {
    const slow::Scaling before = target();
    targets.push_back(y);
    const slow::Scaling now = target();
    if (before.unit > 0) {
      for (Number& mean : posterior.mean) mean *= before.unit / now.unit;
      if (centred && posterior.update >= Update::svb) posterior.mean[3] += now(before.centre);
    }
    posterior.learn("square", x, now(y), {0.0625});
  }

  [[nodiscard]] slow::Scaling target() const { return {targets, centred}; }

  slow::Posterior posterior;
  bool centred;
  std::array<Vector, 3> seen;
  Vector targets;
};

TEST_P(Variational, StandardisingUsesTheRowsSoFar) {
  Data data = data_for("square", 12, 3);
  for (double& x : data.x) x = rounded(5 + 3 * x);
  data.x[1] = data.x[9] = data.x[10] = NAN;
  for (int kind = 0; kind < 6; ++kind) {
    const Update update = std::array{Update::oga_el, Update::svb, Update::ngvi}.at(kind % 3);
    const bool intercept = kind < 3;
    SCOPED_TRACE(kind);
    const Fit found =
        fit(data, {{update, 0.0625}}, {.intercept = intercept, .allow_missing = true});
    Standardising model(update, intercept);
    const slow::Posterior& wanted = model.posterior;
    for (Index t = 0; t < data.rounds(); ++t) {
      const Vector x = model.enter(data.row(t));
      const slow::Scaling past = model.target();
      const Number width = past.unit > 0 ? past.unit : (t == 0 ? 1 : past.centre);
      EXPECT_NEAR(found.means[t], past.centre + past.unit * wanted.score(x), tolerance());
      EXPECT_NEAR(found.variances[t], width * width * wanted.variance(x), 9 * tolerance());
      model.learn(x, data.y[t]);
    }
    const slow::Scaling target = model.target();
    Number constant = intercept ? target.centre + target.unit * wanted.mean[3] : 0;
    Number variance = intercept ? std::pow(target.unit * wanted.sigma[3], 2) : 0;
    for (std::size_t k = 0; k < 3; ++k) {
      const slow::Scaling feature(model.seen[k], intercept);
      const Number factor = target.unit / feature.unit;
      EXPECT_NEAR(found.posteriors[0].mean[k], factor * wanted.mean[k], tolerance());
      EXPECT_NEAR(found.posteriors[0].stddev[k], factor * wanted.sigma[k], tolerance());
      constant -= factor * wanted.mean[k] * feature.centre;
      variance += std::pow(factor * wanted.sigma[k] * feature.centre, 2);
    }
    EXPECT_NEAR(found.posteriors[0].intercept, constant, tolerance());
    EXPECT_NEAR(found.posteriors[0].intercept_stddev, std::sqrt(variance), tolerance());
  }
}

TEST_P(Variational, AFixedModelIsFoundWhileTheStatisticsMove) {
  // y = 1 + 2a + 5b, where b turns on halfway; and y = 1 + 3t.
  const Index rounds = simulated() ? 200 : 4000;
  const Numbers noise = normal(rounds);
  Data step{2};
  Data trend{1};
  for (Index t = 0; t < rounds; ++t) {
    const double b = t < rounds / 2 ? 0 : 1;
    step.x.insert(step.x.end(), {noise[t], b});
    step.y.push_back(rounded(1 + 2 * noise[t] + 5 * b));
    trend.x.push_back(static_cast<double>(t));
    trend.y.push_back(static_cast<double>(1 + 3 * t));
  }
  const double within = 20 / static_cast<double>(rounds);
  for (int kind = 0; kind < 3; ++kind) {
    const Rules rules{{kind == 0 ? Update::svb : Update::ngvi}};
    const Options options{.full_covariance = kind == 2};
    EXPECT_LT(relative_distance(fit(step, rules, options).posteriors[0].mean, Numbers{2, 5}),
              within)
        << kind;
    EXPECT_NEAR(fit(trend, rules, options).posteriors[0].mean[0], 3, within) << kind;
  }
}

TEST_P(Variational, MillionsOfRowsDoNotWearThePosteriorDown) {
  if (on_gpu() && (simulated() || !GetParam().forced.empty())) GTEST_SKIP() << "too slow here";
  constexpr Index rounds = 20000;
  Data data{2, normal(2 * rounds, 3, 10), {}};
  for (Index t = 0; t < rounds; ++t) {
    data.x[2 * t + 1] = t % 100 == 0 ? 1 : 0;
    data.y.push_back(2 * data.x[2 * t] - 4 * data.x[2 * t + 1]);
  }
  in_precision([&]<class Real>(Real) {
    const std::vector<Real> x(data.x.begin(), data.x.end());
    const std::vector<Real> y(data.y.begin(), data.y.end());
    bregot::VariationalLinear<Real> learner(context(), 2);
    for (int pass = 0; pass < (on_gpu() ? 10 : 200); ++pass)
      learner.replay({bregot::view(x, {rounds, 2}), y});
    EXPECT_LT(relative_distance(learner.posterior().mean, Numbers{2, -4}), 1e-3);
  });
}

TEST_P(Variational, DefaultsDoNotDependOnUnits) {
  const double huge = GetParam().single ? 0x1p90 : 0x1p800;
  const Numbers units{huge, 1 / huge, -1024};
  for (const bool intercept : {true, false}) {
    const Data data = data_for("absolute", 20, 3);
    Data other = data;
    for (std::size_t i = 0; i < data.x.size(); ++i) other.x[i] *= units[i % 3];
    for (double& y : other.y) y *= 4096;
    const Options options{.loss = bregot::absolute_loss(), .intercept = intercept};
    Fit found = fit(other, every_rule({}), options);
    for (std::size_t b = 0; b < updates.size(); ++b) {
      for (std::size_t k = 0; k < 3; ++k) {
        found.posteriors[b].mean[k] *= units[k] / 4096;
        found.posteriors[b].stddev[k] *= std::fabs(units[k]) / 4096;
      }
      found.posteriors[b].intercept /= 4096;
      found.accounts[b].forecast_loss /= 4096;
    }
    expect_alike(found, fit(data, every_rule({}), options), tolerance());
  }
}

TEST_P(Variational, ConstantFeaturesPlayNoPart) {
  const Data plain = data_for("logistic", 10, 1);
  Data padded{3, {}, plain.y};
  for (const double x : plain.x) padded.x.insert(padded.x.end(), {x, rounded(0.1), 0});
  const Options options{.loss = bregot::logistic_loss()};
  const Fit found = fit(padded, every_rule({}), options);
  EXPECT_LT(relative_distance(found.means, fit(plain, every_rule({}), options).means), tolerance());
  for (const bregot::Gaussian& posterior : found.posteriors) {
    EXPECT_EQ(Numbers(posterior.mean.begin() + 1, posterior.mean.end()), Numbers(2));
    EXPECT_EQ(Numbers(posterior.stddev.begin() + 1, posterior.stddev.end()), Numbers(2));
  }
}

TEST_P(Variational, SparseRowsAgreeWithDenseOnes) {
  Data data = data_for("hinge", 10, 70, 0.5);
  for (std::size_t i = 0; i < data.x.size(); ++i) {
    if (i / 70 == 4 || integer(0, 9) > (i / 70 == 6 ? 5 : 0)) data.x[i] = 0;
  }
  for (const bool intercept : {true, false}) {
    Options dense = raw("hinge");
    dense.intercept = intercept;
    Options sparse = dense;
    sparse.sparse_entries = 60;
    Rules rules = every_rule(0.25);
    expect_alike(fit(data, rules, sparse, intercept), fit(data, rules, dense), tolerance());

    // A rule that moves every coordinate makes the whole batch spread its rows out.
    Options scaled = sparse;
    scaled.standardize = true;
    const Fit gathered = fit(data, rules, scaled);
    rules.push_back({.steps = 0.25, .forget = 0.125, .constraint = bregot::Constraint::ball(0.5)});
    expect_alike(fit(data, rules, sparse), fit(data, rules, dense), tolerance());
    Fit spread = fit(data, rules, scaled);
    spread.posteriors.pop_back();
    expect_alike(gathered, spread, tolerance());
  }
}

TEST_P(Variational, ASparseFeaturesUnitIsTheSizeOfItsEntries) {
  // The entries 3 and 4 become 1 and 4 / √12.5, and each step adds a tenth of that.
  const Options options{.loss = bregot::hinge_loss(), .intercept = false, .sparse_entries = 1};
  const Fit found = fit({2, {3, 0, 0, 0, 4, 0}, {1, 1, 1}}, {{Update::oga, 0.1}}, options);
  const double unit = std::sqrt(12.5);
  EXPECT_NEAR(found.posteriors[0].mean[0], 0.1 * (1 + 4 / unit) / unit, epsilon());
}

TEST_P(Variational, AReplayIsItsRounds) {
  const Data data = data_for("logistic", 6, 21);
  const Options options{.loss = bregot::logistic_loss()};
  const Fit whole = fit(data, every_rule({}), options);
  const Fit single = fit(data, every_rule({}), options, true);
  expect_alike(whole, single, 0);
  EXPECT_EQ(whole.means, single.means);
  EXPECT_EQ(whole.variances, single.variances);
}

TEST_P(Variational, LabelsMayBeZeroAndOneOrOneAgainstAll) {
  const Data signs = data_for("hinge", 8, 2);
  Data bits = signs;
  Data classes = signs;
  for (Index t = 0; t < signs.rounds(); ++t) {
    bits.y[t] = signs.y[t] > 0 ? 1 : 0;
    classes.y[t] = signs.y[t] > 0 ? 7 : static_cast<double>(t % 3);
  }
  const Fit wanted = fit(signs, {{}}, raw("hinge"));
  expect_alike(fit(bits, {{}}, raw("hinge")), wanted, 0);
  expect_alike(fit(classes, {{.positive = 7}}, raw("hinge")), wanted, 0);
}

TEST_P(Variational, EachProblemMayHaveItsOwnRowsInAnyLayout) {
  constexpr Index rounds = 3;
  constexpr Index features = 9;
  const Index batch = simulated() ? 70 : 20000;
  const Data all = data_for("square", rounds * batch, features);
  in_precision([&]<class Real>(Real) {
    // Rounds are the fastest axis, so no row is contiguous.
    std::vector<Real> turned(all.x.size());
    for (Index i = 0; i < std::ssize(all.x); ++i) {
      turned[i % (batch * features) * rounds + i / (batch * features)] =
          static_cast<Real>(all.x[i]);
    }
    const bregot::Array<Real> x(context(), turned);
    const std::vector<Real> y(all.y.begin(), all.y.end());
    const auto layout =
        bregot::Layout::strided({rounds, batch, features}, {1, features * rounds, rounds});
    bregot::VariationalLinear<Real> learner(context(), features, {}, {.batch = batch});
    learner.replay({bregot::view(x, layout), bregot::view(y, {rounds, batch})});
    for (const Index b : {Index{0}, Index{33}, batch - 1}) {
      Data own{features};
      for (Index t = 0; t < rounds; ++t) {
        for (const Number value : all.row(t * batch + b))
          own.x.push_back(static_cast<double>(value));
        own.y.push_back(all.y[t * batch + b]);
      }
      expect_alike({{learner.posterior(b)}, {learner.account(b)}, {}, {}, {}}, fit(own, {{}}, {}),
                   tolerance());
    }
  });
}

TEST_P(Variational, ALongRowGivesTheSameBitsOnAnyNumberOfThreads) {
  const Index features = simulated() ? 9001 : 100003;
  const Data data = data_for("logistic", 3, features, 1 / std::sqrt(features));
  const Rules rules{
      {.update = Update::svb, .steps = 0.5, .constraint = bregot::Constraint::ball(0.25)}};
  const Options options{.loss = bregot::logistic_loss()};
  const Fit found = fit(data, rules, options);
  context_ = bregot::Context::cpu({.threads = 1});
  const Fit alone = fit(data, rules, options);
  context_ = bregot::Context::cpu({.threads = 3});
  expect_alike(fit(data, rules, options), alone, 0);
  expect_alike(found, alone, 10 * tolerance());
}

}  // namespace
}  // namespace variational
