// Each rule's step against its argmin, and each loss's expectation against quadrature.

#include "tests/models/variational/fixture.hpp"

namespace variational {
namespace {

using bregot::Constraint;
using bregot::Steps;

TEST_P(Variational, CaseDoneByHand) {
  // At the prior N(0, 1), with x = 2 and y = 3: η g_m = −12 / 8 and η g_σ = 8 / 8.
  const Fit found = fit({1, {2}, {3}}, every_rule(0.125), raw("square"));
  const double golden = (std::sqrt(5.0) - 1) / 2;
  const Numbers means{1.5, 1.5, 1.5, 1.5, 0.75};
  const Numbers stddevs{0, 0, golden, golden, std::sqrt(0.5)};
  for (std::size_t b = 0; b < updates.size(); ++b) {
    EXPECT_NEAR(found.posteriors[b].mean[0], means[b], 4 * epsilon());
    EXPECT_NEAR(found.posteriors[b].stddev[0], stddevs[b], 4 * epsilon());
    EXPECT_EQ(found.variances[b], b == 0 ? 0 : 4);
    EXPECT_EQ(found.accounts[b].forecast_loss, 9);
    EXPECT_EQ(found.accounts[b].expected_loss, b == 0 ? 9 : 13);
  }
}

TEST_P(Variational, EveryStepIsItsRulesArgmin) {
  Rules rules = every_rule(0.0625, 1.25);
  rules.push_back({.update = Update::ngvi, .steps = 0.0625, .prior_scale = 1.25, .forget = 0.125});
  int turn = 0;
  for (const Index features : {1, 3, 8, 17, 32, 33, 127, 130, 257, 700}) {
    for (const std::string loss : loss_names) {
      if (features > 8 && ++turn % 3 != 0) continue;
      SCOPED_TRACE(loss + " " + std::to_string(features));
      const Data data = data_for(loss, features > 40 ? 3 : 8, features, 2 / std::sqrt(features));
      const Fit found = fit(data, rules, raw(loss));
      for (std::size_t b = 0; b < rules.size(); ++b) {
        slow::Posterior wanted(features, rules[b].update, 1.25, rules[b].forget);
        Number expected_loss = 0;
        for (Index t = 0; t < data.rounds(); ++t) {
          const std::size_t at = t * rules.size() + b;
          ASSERT_NEAR(found.means[at], wanted.score(data.row(t)), 4 * tolerance());
          ASSERT_NEAR(found.variances[at], wanted.variance(data.row(t)), 4 * tolerance());
          expected_loss += wanted.learn(loss, data.row(t), data.y[t], {0.0625});
        }
        EXPECT_LT(relative_distance(found.posteriors[b].mean, wanted.mean), tolerance()) << b;
        EXPECT_LT(relative_distance(found.posteriors[b].stddev, wanted.sigma), tolerance()) << b;
        EXPECT_NEAR(found.accounts[b].expected_loss / expected_loss, 1, tolerance()) << b;
      }
    }
  }
}

TEST_P(Variational, ExpectationsMatchQuadratureFromNarrowToVeryWide) {
  // The first row sets the second's score, through a feature that is then too small to add
  // variance. The second feature is fresh, so its step shows both derivatives.
  for (const std::string loss : {"absolute", "hinge", "logistic"}) {
    for (const double deviation : {0.01, 0.5, 0.999, 1.001, 2.0, 7.0, 40.0, 1000.0}) {
      const Data data{2, {0x1p-12, 0, 0x1p-12, rounded(deviation)}, {1, -1}};
      Rules rules;
      for (const double push : {1.0, 0x1p22, 0x1p25, 0x1p27, 0x1p30}) {
        rules.push_back({Update::svb, Steps::strongly_convex(1 / push)});
      }
      const Fit before = fit({2, {data.x[0], 0}, {1}}, rules, raw(loss));
      const Fit found = fit(data, rules, raw(loss));
      for (std::size_t b = 0; b < rules.size(); ++b) {
        const double a = found.means[rules.size() + b];
        const auto wanted = slow::expected(loss, -1, a, found.variances[rules.size() + b]);
        SCOPED_TRACE(testing::Message() << loss << ", score " << a << " ± " << deviation);
        const double within = GetParam().single ? 2e-6 : 2e-11;
        const double step = found.accounts[b].rate * data.x[3];
        EXPECT_NEAR(found.accounts[b].expected_loss - before.accounts[b].expected_loss, wanted.loss,
                    within * (1 + wanted.loss));
        EXPECT_NEAR(-found.posteriors[b].mean[1] / step, wanted.by_mean, within);
        const double sigma = found.posteriors[b].stddev[1];  // k(x), so x = (1 / k − k) / 2.
        EXPECT_NEAR((1 / sigma - sigma) / (2 * step * data.x[3]), wanted.by_variance,
                    within * (1 + wanted.by_variance) + 4 * epsilon() / (step * data.x[3]));
      }
    }
  }
}

TEST_P(Variational, SchedulesAndABox) {
  Rules rules = every_rule(Steps::decaying(0.5, 3));
  rules.push_back({Update::svb, Steps::lipschitz(1, 4)});
  rules.push_back({Update::svb, Steps::strongly_convex(2)});
  for (auto& rule : rules) rule.constraint = Constraint::box(-0.125, 0.25);
  const Data data = data_for("logistic", 12, 5);
  const Fit found = fit(data, rules, raw("logistic"));
  for (std::size_t b = 0; b < rules.size(); ++b) {
    slow::Posterior wanted(5, rules[b].update, 1);
    wanted.low = -0.125;
    wanted.high = 0.25;
    for (Index t = 1; t <= data.rounds(); ++t) {
      Vector rates;
      for (const Number sigma : wanted.sigma) {
        const Number theorem = b == 5 ? 1 / (4 * std::sqrt(2.0L * t)) : 1 / (2.0L * t);
        rates.push_back(b < 5 ? 0.5L / std::sqrt(t + 3.0L) : theorem / (sigma * sigma));
      }
      wanted.learn("logistic", data.row(t - 1), data.y[t - 1], rates);
    }
    EXPECT_LT(relative_distance(found.posteriors[b].mean, wanted.mean), tolerance()) << b;
    EXPECT_LT(relative_distance(found.posteriors[b].stddev, wanted.sigma), tolerance()) << b;
  }
}

TEST_P(Variational, ABallIsMetInTheRulesOwnMetric) {
  // The first row moves no mean but makes the deviations unequal; the second leaves the ball.
  const Data start{3, {0.25, 1, 2}, {0}};
  const Data data{3, {0.25, 1, 2, 1, -1, 0.5}, {0, 40}};
  Rules rules = every_rule(0.0625);
  const Fit before = fit(start, rules, raw("square"));
  const Fit free = fit(data, rules, raw("square"));
  for (auto& rule : rules) rule.constraint = Constraint::ball(0.5);
  const Fit held = fit(data, rules, raw("square"));
  for (std::size_t b = 0; b < rules.size(); ++b) {
    const Numbers& m = held.posteriors[b].mean;
    EXPECT_NEAR(std::hypot(m[0], m[1], m[2]), 0.5, 16 * epsilon());
    // At the argmin, one multiplier of the constraint serves every coordinate.
    Numbers multipliers;
    for (std::size_t k = 0; k < 3; ++k) {
      const double sigma = (updates[b] == Update::svb ? before : free).posteriors[b].stddev[k];
      const double metric = updates[b] < Update::svb ? 1 : sigma * sigma;
      multipliers.push_back((free.posteriors[b].mean[k] / m[k] - 1) / metric);
    }
    EXPECT_LT(relative_distance(multipliers, Numbers(3, multipliers[0])), tolerance()) << b;
  }
}

TEST_P(Variational, ADampedStepNeverPassesTheTarget) {
  const Data data{2, {30, -40, 30, -40}, {5, 5}};
  const Fit found = fit(data, every_rule(Steps(1).damped()), raw("square"));
  for (std::size_t b = 0; b < 5; ++b) EXPECT_NEAR(found.means[5 + b], 5 * 5000 / 5001.0, 1e-5);
}

}  // namespace
}  // namespace variational
