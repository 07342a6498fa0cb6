// The rule `auto`, against least squares, maximum likelihood and the truth of simulated data.

#include <algorithm>
#include <functional>
#include <numeric>

#include "tests/models/variational/batch_fit.hpp"
#include "tests/models/variational/fixture.hpp"

namespace variational {
namespace {

/// The coefficients and then the intercept.
Numbers means_of(const bregot::Gaussian& posterior) {
  Numbers all = posterior.mean;
  all.push_back(posterior.intercept);
  return all;
}

Numbers deviations_of(const bregot::Gaussian& posterior) {
  Numbers all = posterior.stddev;
  all.push_back(posterior.intercept_stddev);
  return all;
}

double forecast_by(const Numbers& coefficients, const Data& data, Index round) {
  double sum = coefficients.back();
  for (Index k = 0; k < data.features; ++k) {
    sum += coefficients[k] * data.x[round * data.features + k];
  }
  return sum;
}

class Automatic : public Variational {
 protected:
  /// The coefficients, then the intercept, at this share of the rounds.
  using Truth = std::function<Numbers(double)>;

  static Truth steady(const Numbers& truth) {
    return [=](double /*share*/) { return truth; };
  }

  /// Standard normal features, of which the first two have this correlation.
  Data features(Index rounds, Index count, double correlation = 0) {
    Data data{count, normal(rounds * count), Numbers(rounds)};
    for (Index t = 0; t < rounds && count > 1; ++t) {
      double* const row = &data.x[t * count];
      row[1] = rounded(correlation * row[0] + std::sqrt(1 - correlation * correlation) * row[1]);
    }
    return data;
  }

  /// With a `noise` of 0, they are labels that follow the logistic model.
  Data with_targets(Data data, const Truth& truth, double noise) {
    const Numbers draws = noise > 0 ? normal(data.rounds(), noise) : uniform(data.rounds());
    for (Index t = 0; t < data.rounds(); ++t) {
      const double share = static_cast<double>(t + 1) / static_cast<double>(data.rounds());
      const double score = forecast_by(truth(share), data, t);
      const double label = draws[t] * (1 + std::exp(-score)) < 1 ? 1 : -1;
      data.y[t] = noise > 0 ? rounded(score + draws[t]) : label;
    }
    return data;
  }

  [[nodiscard]] bregot::Gaussian posterior(const Data& data, const std::string& loss = "square",
                                           const bregot::VariationalRule& rule = {}) const {
    const Fit found = fit(data, {rule}, {.loss = bregot::Loss::parse(loss), .allow_missing = true});
    EXPECT_TRUE(found.statuses.empty());
    return found.posteriors.front();
  }

  /// The least, over the coefficients, of the share of 200 data sets whose interval has the truth.
  double coverage(const Numbers& truth, const std::string& loss,
                  const std::function<Data()>& make) {
    constexpr int sets = 200;
    Numbers covered(truth.size());
    for (int set = 0; set < sets; ++set) {
      const bregot::Gaussian found = posterior(make(), loss);
      const Numbers means = means_of(found);
      const Numbers deviations = deviations_of(found);
      for (std::size_t k = 0; k < truth.size(); ++k) {
        covered[k] += std::fabs(means[k] - truth[k]) <= 1.96 * deviations[k] ? 1 : 0;
      }
    }
    return std::ranges::min(covered) / sets;
  }

  static void expect_near(const Numbers& found, const Numbers& wanted, double within) {
    EXPECT_LE(harness::max_distance(found, wanted), within) << testing::PrintToString(found);
  }

  static void expect_like(const bregot::Gaussian& found, const BatchFit& wanted, double errors) {
    const Numbers means = means_of(found);
    for (std::size_t k = 0; k < means.size(); ++k) {
      EXPECT_NEAR(means[k], wanted.mean[k], errors * wanted.error[k]) << "coefficient " << k;
    }
  }
};

/// These take many rounds, and test the method and not a back end.
class AutomaticAtLength : public Automatic {
 protected:
  void SetUp() override {
    Automatic::SetUp();
    if (on_gpu()) GTEST_SKIP() << "too long for a simulator";
  }
};

TEST_P(Automatic, IsLeastSquaresOnCorrelatedFeatures) {
  const Data data = with_targets(features(50, 3, 0.999), steady({20, -20, 1, 5}), 1);
  const bregot::Gaussian found = posterior(data);
  const BatchFit wanted = least_squares(data);
  expect_like(found, wanted, 0.05);
  EXPECT_NEAR(found.stddev[0] / wanted.error[0], 1.15, 0.15);
  EXPECT_TRUE(found.has_intervals);
  EXPECT_FALSE(found.drifts);
}

TEST_P(Automatic, AgreesWithTheCpuUnderEveryLoss) {
  for (const std::string loss : loss_names) {
    SCOPED_TRACE(loss);
    Data data = data_for(loss, 20, 2);
    data.x[25] = NAN;
    const Options options{.loss = bregot::Loss::parse(loss), .allow_missing = true};
    const Rules rules{{}, {Update::svb}, {.forget = 0.125}};
    auto cpu =
        bregot::VariationalLinear<double>::batched(bregot::Context::cpu(), 2, rules, options);
    cpu.replay({bregot::view(data.x, {data.rounds(), 2}), data.y});
    const Fit wanted{
        {cpu.posterior(0), cpu.posterior(1), cpu.posterior(2)}, cpu.accounts(), {}, {}, {}};
    const Fit found = fit(data, rules, options);
    expect_alike(found, wanted, 100 * tolerance());
    EXPECT_EQ(found.posteriors[0].has_intervals, wanted.posteriors[0].has_intervals);
  }
}

TEST_P(Automatic, RoundsAndSparseRowsGiveWhatAReplayGives) {
  Data data = data_for("square", 14, 3);
  for (std::size_t i = 0; i < data.x.size(); i += 4) data.x[i] = 0;
  const Fit wanted = fit(data, {{}}, {});
  for (const Fit& found : {fit(data, {{}}, {}, true), fit(data, {{}}, {.sparse_entries = 3})}) {
    expect_alike(found, wanted, 0);
    EXPECT_EQ(found.means, wanted.means);
    EXPECT_EQ(found.variances, wanted.variances);
  }
}

TEST_P(Automatic, PredictsByItsCoefficientsFarFromTheData) {
  for (const Index count : {2, 513}) {  // The second has no room for a full covariance.
    const Data data = data_for("square", count > 2 ? 4 : 12, count);
    const Data far{count, normal(count, 1000), {0}};
    in_precision([&]<class Real>(Real) {
      const std::vector<Real> x(data.x.begin(), data.x.end());
      const std::vector<Real> y(data.y.begin(), data.y.end());
      const std::vector<Real> row(far.x.begin(), far.x.end());
      bregot::VariationalLinear<Real> model(context(), count);
      model.replay({bregot::view(x, {data.rounds(), count}), y});
      const double wanted = forecast_by(means_of(model.posterior()), far, 0);
      EXPECT_NEAR(model.forecast({row}).mean.to_vector()[0] / wanted, 1, 10 * tolerance());
      EXPECT_EQ(model.posterior().has_intervals, count == 2);
    });
  }
}

TEST_P(Automatic, AWeightCountsAsThatManyRows) {
  const Data data = data_for("square", 30, 2);
  Data repeated{2};
  Numbers weights;
  for (Index t = 0; t < data.rounds(); ++t) {
    weights.push_back(static_cast<double>(t % 4));
    for (Index copy = 0; copy < t % 4; ++copy) {
      repeated.x.insert(repeated.x.end(), {data.x[2 * t], data.x[2 * t + 1]});
      repeated.y.push_back(data.y[t]);
    }
  }
  bregot::VariationalLinear<double> model(context(), 2);
  const bregot::Rows<double> rows{
      .features = bregot::view(data.x, {data.rounds(), 2}), .targets = data.y, .weights = weights};
  model.replay(rows);
  expect_like(model.posterior(), least_squares(repeated), 1e-6);

  weights.front() = -1;
  model.replay(rows);
  EXPECT_EQ(model.statuses().at(0).cause, bregot::Cause::weight);
}

TEST_P(Automatic, BadDataSkipsOnlyItsRound) {
  const Data clean = data_for("square", 10, 2);
  Data dirty = clean;
  dirty.x.insert(dirty.x.begin() + 6, {INFINITY, 1e6, NAN, 1e6, 1e6, 1e6});
  dirty.y.insert(dirty.y.begin() + 3, {1, 1, NAN});
  const Fit found = fit(dirty, {{}}, {});
  expect_alike(found, fit(clean, {{}}, {}), 0);
  EXPECT_EQ(found.accounts[0].skipped_rounds, 3);
  EXPECT_EQ(found.statuses.at(0).cause, bregot::Cause::feature);
}

TEST_P(Automatic, IsNgviWithItsSettings) {
  const Data data = data_for("square", 6, 2);
  const auto ball = bregot::Constraint::ball(0.25);
  expect_alike(fit(data, {{.steps = 0.25}, {.prior_scale = 2}, {.constraint = ball}}, {}),
               fit(data,
                   {{Update::ngvi, 0.25},
                    {.update = Update::ngvi, .prior_scale = 2},
                    {.update = Update::ngvi, .constraint = ball}},
                   {}),
               0);
}

TEST_P(AutomaticAtLength, IsLeastSquaresInAnyUnitsAndWithATrend) {
  const Numbers scales{1e6, 1e-5, 3};
  const Numbers offsets{100, -50, 30};
  for (const Index rounds : {50, 1000, 100000}) {
    for (const double noise : {GetParam().single ? 1 : 1e-4, 100.0}) {
      SCOPED_TRACE(testing::Message() << rounds << " rounds, noise " << noise);
      Data data = features(rounds, 3, 0.999);
      for (Index t = 0; t < rounds; ++t) {
        data.x[3 * t + 2] = static_cast<double>(t) / static_cast<double>(rounds);
      }
      data = with_targets(data, steady({20, -20, 3, 500}), noise);
      for (std::size_t i = 0; i < data.x.size(); ++i) {
        data.x[i] = rounded((data.x[i] + offsets[i % 3]) * scales[i % 3]);
      }
      expect_like(posterior(data), least_squares(data), GetParam().single ? 0.2 : 1e-3);
    }
  }
}

TEST_P(AutomaticAtLength, IsCloseToMaximumLikelihood) {
  for (const Index rounds : {200, 2000, 20000}) {
    for (const double correlation : {0.99, 0.999}) {
      SCOPED_TRACE(testing::Message() << rounds << " rounds, correlation " << correlation);
      const Data data = with_targets(features(rounds, 3, correlation), steady({10, -10, 1, -1}), 0);
      expect_like(posterior(data, "logistic"), maximum_likelihood(data), 1.25);
    }
  }
}

TEST_P(AutomaticAtLength, UnitsAndTheOrderOfColumnsChangeNothing) {
  const double unit = GetParam().single ? 1e-12 : 1e-100;
  for (const std::string loss : loss_names) {
    SCOPED_TRACE(loss);
    const bool labelled = loss == "hinge" || loss == "logistic";
    const auto drifting = [](double share) { return Numbers{share < 0.5 ? 2.0 : -2.0, 1, 0.5, 0}; };
    Data data = with_targets(features(600, 3, 0.5), drifting, labelled ? 0 : 0.5);
    for (std::size_t i = 40; i < data.x.size(); i += 40) data.x[i] = data.x[i + 1] = NAN;
    Data other = data;
    for (Index t = 0; t < data.rounds(); ++t) {
      other.x[3 * t] = data.x[3 * t + 2] * unit;
      other.x[3 * t + 1] = 7 - data.x[3 * t] * 3;
      other.x[3 * t + 2] = data.x[3 * t + 1] / unit;
      if (!labelled) other.y[t] = data.y[t] * 1000 + 50;
    }
    const double scale = labelled ? 1 : 1000;
    const auto back = [&](const Numbers& x, double sign) {
      return Numbers{sign * 3 * x[1] / scale, x[2] / unit / scale, x[0] * unit / scale};
    };
    const bregot::Gaussian found = posterior(other, loss);
    const bregot::Gaussian wanted = posterior(data, loss);
    expect_near(back(found.mean, -1), wanted.mean, 100 * tolerance());
    expect_near(back(found.stddev, 1), wanted.stddev, 100 * tolerance());
  }
}

TEST_P(AutomaticAtLength, IntervalsCover) {
  const Numbers truth{20, -20, 1, 0.5};
  for (const auto& [rounds, noise] :
       {std::pair{50, 0.01}, {50, 5.0}, {400, 1.0}, {100, 0.0}, {600, 0.0}}) {
    const auto make = [&] {
      return with_targets(features(rounds, 3, 0.999), steady(truth), noise);
    };
    EXPECT_GE(coverage(truth, noise > 0 ? "square" : "logistic", make), 0.9)
        << rounds << " rounds, noise " << noise;
  }
}

TEST_P(AutomaticAtLength, IntervalsCoverUnderUnequalAndHeavyNoise) {
  const Numbers truth{2, -1, 0.5};
  for (const bool heavy : {false, true}) {
    const auto make = [&] {
      Data data = with_targets(features(300, 2), steady(truth), 1e-6);
      for (Index t = 0; t < data.rounds(); ++t) {
        const Numbers z = normal(4);
        const double student = z[0] / std::sqrt((z[1] * z[1] + z[2] * z[2] + z[3] * z[3]) / 3);
        data.y[t] += heavy ? student : z[0] * data.x[2 * t];
      }
      return data;
    };
    EXPECT_GE(coverage(truth, "square", make), 0.9) << heavy;
  }
}

TEST_P(AutomaticAtLength, FollowsADrift) {
  const Truth abrupt = [](double share) { return Numbers{share < 0.5 ? 2.0 : -2.0, 1, 0.5}; };
  const Truth slow = [](double share) { return Numbers{2 - 4 * share, 1, 0.5}; };
  for (const Truth& truth : {abrupt, slow}) {
    for (const std::string loss : {"square", "absolute", "logistic"}) {
      const bool labelled = loss == "logistic";
      const bregot::Gaussian found =
          posterior(with_targets(features(4000, 2), truth, labelled ? 0 : 0.5), loss);
      expect_near(means_of(found), truth(1), labelled ? 0.7 : 0.3);
      EXPECT_TRUE(found.drifts) << loss;
    }
    const auto make = [&] { return with_targets(features(500, 2), truth, 0.5); };
    EXPECT_GE(coverage(truth(1), "square", make), 0.9);
  }
}

TEST_P(AutomaticAtLength, RowsSortedByTheTargetAreNoDrift) {
  for (const Index groups : {1, 10}) {
    const Data data = with_targets(features(600, 2, 0.5), steady({2, -1, 3}), 1);
    std::vector<Index> rows(data.rounds());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::sort(rows, {}, [&](Index t) { return std::pair{t % groups, -data.y[t]}; });
    Data sorted{2};
    for (const Index t : rows) {
      sorted.x.insert(sorted.x.end(), {data.x[2 * t], data.x[2 * t + 1]});
      sorted.y.push_back(data.y[t]);
    }
    const bregot::Gaussian found = posterior(sorted);
    expect_like(found, least_squares(data), 0.05);
    EXPECT_FALSE(found.drifts);
  }
}

TEST_P(AutomaticAtLength, FollowsADriftInATargetThatOnlyRises) {
  Data data = features(1000, 2);
  for (Index t = 0; t < data.rounds(); ++t) data.x[2 * t + 1] = static_cast<double>(t);
  const auto truth = [](double share) { return Numbers{share < 0.5 ? 2.0 : -2.0, 20, 0}; };
  expect_near(posterior(with_targets(data, truth, 0.3)).mean, {-2, 20}, 0.3);
}

TEST_P(AutomaticAtLength, GivesIntervalsOnlyWhereTheyCover) {
  const auto given = [&](Index rounds, double slope, const std::string& loss) {
    int count = 0;
    for (int set = 0; set < 50; ++set) {
      const Data data = with_targets(features(rounds, 2), steady({slope, -slope, 0}), 0);
      count += posterior(data, loss).has_intervals ? 1 : 0;
    }
    return count;
  };
  EXPECT_LE(given(50, 10, "logistic"), 5);
  EXPECT_LE(given(300, 20, "logistic"), 5);
  EXPECT_GE(given(200, 1, "logistic"), 48);
  EXPECT_GE(given(1500, 5, "logistic"), 48);
  EXPECT_EQ(given(200, 1, "hinge") + given(200, 1, "absolute"), 0);

  const Data close = with_targets(features(1000, 2, 0.99999), steady({20, -20, 0}), 0.01);
  EXPECT_EQ(posterior(close).has_intervals, !GetParam().single);
}

TEST_P(AutomaticAtLength, AWanderingLevelLeavesTheSlopesAlone) {
  Data data = with_targets(features(3000, 2, 0.999), steady({20, -20, 0}), 0.1);
  double level = 0;
  for (double& y : data.y) y += level += normal(1, 0.3).front();
  expect_near(posterior(data).mean, {20, -20}, 0.6);
}

TEST_P(AutomaticAtLength, ForgetsAsItIsTold) {
  const auto truth = [](double share) { return Numbers{share < 0.5 ? 2.0 : -2.0, 0}; };
  const Data data = with_targets(features(1000, 1), truth, 0.1);
  EXPECT_NEAR(posterior(data, "square", {.forget = 0.02}).mean[0], -2, 0.05);
  expect_like(posterior(data, "square", {.forget = 1e-30}), least_squares(data), 0.01);
}

TEST_P(AutomaticAtLength, CopesWithCollinearConstantAndRareColumns) {
  for (const double last_slope : {2.0, -2.0}) {
    // A slope, all three levels of a category, a constant, and a flag that is set only at first.
    Data data = features(8000, 6);
    for (Index t = 0; t < data.rounds(); ++t) {
      const Index level = integer(0, 2);
      for (Index k = 0; k < 3; ++k) data.x[6 * t + 1 + k] = k == level ? 1 : 0;
      data.x[6 * t + 4] = 7;
      data.x[6 * t + 5] = t < 200 && t % 4 == 0 ? 1 : 0;
    }
    const auto truth = [=](double share) {
      return Numbers{share < 0.5 ? 2 : last_slope, -1, 0, 1, 0, 3, 1};
    };
    const bregot::Gaussian found = posterior(with_targets(data, truth, 0.2));
    const Numbers& m = found.mean;
    expect_near({m[0], m[1] - m[2], m[3] - m[2], found.intercept + m[2]}, {last_slope, -1, 1, 1},
                0.2);
    expect_near(m, {last_slope, -1, 0, 1, 0, 3}, 1);
    EXPECT_EQ(m[4], 0);
    EXPECT_GT(found.stddev[1], 1);  // The levels are known only by their differences.
  }
}

TEST_P(AutomaticAtLength, IsUnsureOfMoreFeaturesThanRows) {
  Numbers truth(41);
  truth[0] = 3;
  const bregot::Gaussian found = posterior(with_targets(features(25, 40), steady(truth), 0.1));
  EXPECT_EQ(std::ranges::max(found.mean), found.mean[0]);
  for (std::size_t k = 0; k < 40; ++k) {
    EXPECT_NEAR(found.mean[k], truth[k], std::min(3 * found.stddev[k], 3.0)) << k;
  }
}

TEST_P(AutomaticAtLength, SeparatesLabelsThatAPlaneSeparates) {
  Data data = features(5000, 2);
  for (Index t = 0; t < data.rounds(); ++t) data.y[t] = std::copysign(1, data.x[2 * t]);
  for (const std::string loss : {"logistic", "hinge"}) {
    const Fit found = fit(data, {{}}, {.loss = bregot::Loss::parse(loss)});
    EXPECT_LT(found.accounts[0].forecast_loss, 0.04 * 5000);
    EXPECT_LT(std::fabs(found.posteriors[0].mean[1]), found.posteriors[0].mean[0] / 50);
  }
}

TEST_P(AutomaticAtLength, MissingCellsDoNotBiasCorrelatedFeatures) {
  Data data = with_targets(features(3000, 3, 0.999), steady({20, -20, 1, 5}), 0.1);
  const Numbers draws = uniform(std::ssize(data.x));
  for (std::size_t i = 0; i < data.x.size(); ++i) {
    if (i == 0 || draws[i] < 0.1) data.x[i] = NAN;
  }
  expect_near(means_of(posterior(data)), {20, -20, 1, 5}, 0.5);
}

TEST_P(AutomaticAtLength, SeesNoDriftInExactData) {
  Data data = features(3000, 2);
  for (Index t = 0; t < data.rounds(); ++t) data.y[t] = forecast_by({2, -3, 1}, data, t);
  const bregot::Gaussian found = posterior(data);
  expect_near(means_of(found), {2, -3, 1}, tolerance());
  EXPECT_FALSE(found.drifts);
}

BREGOT_ON_EVERY_TARGET(Automatic);
BREGOT_ON_EVERY_TARGET(AutomaticAtLength);

}  // namespace
}  // namespace variational
