// Exact Bayes, calibration, and the regret bounds.

#include <algorithm>

#include "tests/models/variational/fixture.hpp"

namespace variational {
namespace {

using bregot::Steps;

TEST_P(Variational, NgviIsExactBayesianRegression) {
  struct Case {
    Index features;
    bool full;
    double forget;
  };
  for (const auto [features, full, forget] :
       {Case{1, false, 0}, Case{6, true, 0}, Case{45, true, 0}, Case{5, true, 0.125}}) {
    const Data data = data_for("square", forget > 0 ? 8 : 20, features);
    Options options = raw("square");
    options.full_covariance = options.intercept = full;
    options.batch = 2;
    const bregot::Steps steps = full ? Steps() : Steps(0.5);
    const bregot::Gaussian found =
        fit(data, {{Update::ngvi, steps, 2, forget}}, options).posteriors[1];

    const std::size_t size = features + (full ? 1 : 0);
    Vector precision(size * size);
    Vector pull(size);
    for (std::size_t i = 0; i < size; ++i) precision[i * size + i] = 0.25;
    for (Index t = 0; t < data.rounds(); ++t) {
      Vector x = data.row(t);
      x.push_back(1);
      for (std::size_t i = 0; i < size; ++i) {
        pull[i] = (1 - forget) * pull[i] + x[i] * data.y[t];
        for (std::size_t j = 0; j < size; ++j) {
          Number& entry = precision[i * size + j];
          entry = (1 - forget) * entry + (i == j ? forget / 4 : 0) + x[i] * x[j];
        }
      }
    }
    const Vector covariance = slow::inverse(precision, size);
    Vector mean(size);
    for (std::size_t i = 0; i < size * size; ++i) mean[i / size] += covariance[i] * pull[i % size];
    Numbers means = found.mean;
    if (full) means.push_back(found.intercept);
    EXPECT_LT(relative_distance(means, mean), tolerance()) << features;
    EXPECT_NEAR(found.stddev[0], std::sqrt(covariance[0]), tolerance());
    if (full) {
      EXPECT_LT(relative_distance(found.covariance, covariance), tolerance()) << features;
    }
  }
}

TEST_P(Variational, FullCovarianceIntervalsCover) {
  // Correlated features, parameters from the prior and unit noise. With so few rows for each
  // truth, most of a prediction's variance is the posterior's.
  constexpr Index features = 6;
  constexpr Index rounds = 8;
  const Index batch = simulated() ? 60 : 1500;
  Numbers x = normal(rounds * batch * features, 2);
  Numbers y = normal(rounds * batch);
  const Numbers truths = normal(batch * features);
  for (Index i = 0; i < std::ssize(x); ++i) {
    if (i % features > 0) x[i] = rounded(0.9 * x[i - 1] + 0.3 * x[i]);
    y[i / features] += x[i] * truths[i % (batch * features)];
  }
  const double covered = in_precision([&]<class Real>(Real) {
    const std::vector<Real> rows(x.begin(), x.end());
    const std::vector<Real> targets(y.begin(), y.end());
    std::vector<Real> means(y.size());
    std::vector<Real> variances(y.size());
    Options options = raw("square");
    options.batch = batch;
    options.full_covariance = true;
    bregot::VariationalLinear<Real> learner(context(), features, {.steps = 0.5}, options);
    learner.replay(
        {bregot::view(rows, {rounds, batch, features}), bregot::view(targets, {rounds, batch})},
        {bregot::view(means, {rounds, batch}), bregot::view(variances, {rounds, batch})});
    double inside = 0;
    for (std::size_t i = 0; i < y.size(); ++i) {
      inside += std::fabs(y[i] - means[i]) < 1.644854 * std::sqrt(1 + variances[i]) ? 1 : 0;
    }
    return inside / static_cast<double>(y.size());
  });
  EXPECT_NEAR(covered, 0.9, 3.5 * std::sqrt(0.09 / static_cast<double>(rounds * batch)));
}

/// Plays against the current mean, with rows of norm 1: `opponent(t, score)` gives the target.
template <class Real, class Opponent>
std::pair<Data, double> duel(bregot::VariationalLinear<Real>& learner, Index rounds,
                             Opponent opponent) {
  Data data{2};
  double deviations = 0;
  for (Index t = 0; t < rounds; ++t) {
    const auto angle = static_cast<Real>(t % 3);
    const std::vector<Real> x{std::cos(angle), std::sin(angle)};
    const bregot::Gaussian now = learner.posterior();
    deviations += std::hypot(now.stddev[0], now.stddev[1]);
    const Real y = opponent(t, now.mean[0] * x[0] + now.mean[1] * x[1]);
    learner.update(x, y);
    data.x.insert(data.x.end(), x.begin(), x.end());
    data.y.push_back(y);
  }
  return {data, deviations};
}

/// Against the prediction always, or in runs; or against it only after agreeing for long.
double contrary(int kind, Index t, Index rounds, double score) {
  if (kind == 1) return (t / 7) % 2 == 0 ? 1 : -1;
  if (kind == 2 && t < rounds / 2) return t % 3 == 2 ? -1 : 1;
  return score > 0 ? -1 : 1;
}

TEST_P(Variational, SvaKeepsItsRegretBound) {
  const Index rounds = simulated() ? 24 : 300;
  const double rate = 1 / std::sqrt(rounds);
  for (int kind = 0; kind < 3; ++kind) {
    const std::string loss = kind == 1 ? "absolute" : "hinge";
    in_precision([&]<class Real>(Real) {
      bregot::VariationalLinear<Real> learner(context(), 2, {Update::sva, rate, 1.5}, raw(loss));
      const Data data = duel(learner, rounds, [&](Index t, double score) {
                          return static_cast<Real>(contrary(kind, t, rounds, score));
                        }).first;
      // ‖g_m‖ ≤ 1 and ‖g_σ‖ ≤ 1, so L² = 2; and 1 / α = s².
      const double slack = rate * 2 * static_cast<double>(rounds) * 1.5 * 1.5;
      for (int k = 0; k < 50; ++k) {
        const Vector mean{k % 5 * 0.5L - 1, k / 5 % 5 * 0.5L - 1};
        const Number sigma = k < 25 ? 0.25 : 1;
        const Number kl = (mean[0] * mean[0] + mean[1] * mean[1] + 2 * sigma * sigma) / 4.5L - 1 -
                          2 * std::log(sigma / 1.5L);
        Number total = 0;
        for (Index phase = 0; phase < 6; ++phase) {  // There are three rows and two targets.
          const Vector x = data.row(phase % 3);
          const double y = phase < 3 ? 1 : -1;
          const Number each =
              slow::expected(loss, y, mean[0] * x[0] + mean[1] * x[1], sigma * sigma).loss;
          for (Index t = phase % 3; t < rounds; t += 3) total += data.y[t] == y ? each : 0;
        }
        EXPECT_LE(learner.account().expected_loss, total + slack + kl / rate) << kind << " " << k;
      }
    });
  }
}

TEST_P(Variational, SvbKeepsBothItsRegretBounds) {
  const Index rounds = simulated() ? 24 : 2000;
  const auto horizon = static_cast<double>(rounds);
  for (int kind = 0; kind < 3; ++kind) {
    in_precision([&]<class Real>(Real) {
      const auto opponent = [&](Index t, double score) {
        return static_cast<Real>(contrary(kind, t, rounds, score));
      };
      const auto ball = bregot::Constraint::ball(1);
      bregot::VariationalLinear<Real> convex(context(), 2,
                                             {.update = Update::svb,
                                              .steps = Steps::lipschitz(2, 1),
                                              .prior_scale = 0.01,
                                              .constraint = ball},
                                             raw("hinge"));
      const auto [data, deviations] = duel(convex, rounds, opponent);
      // Within the ball the hinge is linear, so the best point lies along Σ y x.
      Numbers pull(2);
      for (std::size_t i = 0; i < data.x.size(); ++i) pull[i % 2] += data.y[i / 2] * data.x[i];
      EXPECT_LE(convex.account().forecast_loss - (horizon - std::hypot(pull[0], pull[1])),
                2 * std::sqrt(2 * horizon) + deviations);

      // (m − y)² on [−1, 1] has H = 2 and L = 4.
      bregot::VariationalLinear<Real> curved(context(), 1,
                                             {.update = Update::svb,
                                              .steps = Steps::strongly_convex(2),
                                              .prior_scale = 0.01,
                                              .constraint = ball},
                                             raw("square"));
      double sum = 0;
      double spread = 0;
      for (Index t = 0; t < rounds; ++t) {
        const bregot::Gaussian now = curved.posterior();
        const Real y = opponent(t, now.mean[0]);
        curved.update(std::vector<Real>{1}, y);
        sum += y;
        spread += now.stddev[0];
      }
      EXPECT_LE(curved.account().forecast_loss - (horizon - sum * sum / horizon),
                16 * (1 + std::log(horizon)) / 2 + 4 * spread);
    });
  }
}

TEST_P(Variational, DefaultsLearnWithoutTuning) {
  const Index rounds = simulated() ? 150 : 3000;
  const Data data = data_for("square", rounds, 4, 1000);
  Numbers later(updates.size());
  const Fit found = fit(data, every_rule({}), {});
  for (Index i = rounds / 2 * 5; i < rounds * 5; ++i) {
    later[i % 5] += std::pow(found.means[i] - data.y[i / 5], 2) * 2 / static_cast<double>(rounds);
  }
  // The noise has variance 0.25.
  EXPECT_LT(std::ranges::max(later), simulated() ? 0.45 : 0.3);
}

}  // namespace
}  // namespace variational
