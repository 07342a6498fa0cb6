#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/rules/budget/reference.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/refusal.hpp"

namespace {

using namespace harness;
using reference::Vector;

class Budget : public Suite {
 protected:
  /// Losses that favour the dear learners, so that the budget binds.
  Rounds tempting(Index rounds, Index batch, const Numbers& criteria, double pull = 0.1) {
    Rounds data = losses(rounds, batch, std::ssize(criteria));
    for (std::size_t k = 0; k < data.values.size(); ++k) {
      data.values[k] = rounded(data.values[k] - pull * criteria[k % criteria.size()]);
    }
    return data;
  }

  /// The most that any row of `weights` spends, in long double.
  static double most_spent(const Numbers& weights, const Numbers& criteria) {
    long double most = -HUGE_VALL;
    for (Index row = 0; row < std::ssize(weights) / std::ssize(criteria); ++row) {
      const Vector rho = row_of(weights, row, std::ssize(criteria));
      const long double mass = std::accumulate(rho.begin(), rho.end(), 0.0L);
      if (mass == 0) continue;
      const long double spend = std::inner_product(rho.begin(), rho.end(), criteria.begin(), 0.0L);
      if (!(spend / mass <= most)) most = spend / mass;
    }
    return static_cast<double>(most);
  }

  static bregot::Rule rule_for(const reference::Setup& setup, const Numbers& criteria,
                               double alpha) {
    if (alpha == 0) return rule_of(setup);
    return bregot::Transport{bregot::absolute_cost(criteria), alpha,
                             setup.rate > 0 ? bregot::Rate(setup.rate) : bregot::Rate()};
  }

  void expect_reference(const reference::Setup& setup, const Rounds& data, const Numbers& criteria,
                        const Numbers& budgets, double alpha = 0) {
    SCOPED_TRACE(testing::Message()
                 << setup.divergence << (setup.mirror ? " mirror" : "") << ", rate " << setup.rate
                 << ", alpha " << alpha << ", " << data.learners << " learners");
    auto options = options_of(setup, data.batch);
    options.criteria = criteria;
    options.budgets = budgets;
    const Outcome got = replay(data, rule_for(setup, criteria, alpha), options);
    ASSERT_TRUE(got.statuses.empty()) << got.statuses.front().message();
    const double tolerance = GetParam().single ? 3e-4 : 1e-10;
    for (Index b = 0; b < data.batch; ++b) {
      SCOPED_TRACE(testing::Message() << "budget " << budgets[b]);
      reference::Budgeted slow(setup, criteria, budgets[b], alpha);
      for (Index t = 0; t < data.rounds; ++t) {
        const Index row = t * data.batch + b;
        const Vector awake = data.awake.empty() ? Vector(criteria.size(), 1)
                                                : row_of(data.awake, row, data.learners);
        const Vector played = slow.play(awake);
        ASSERT_LT(l1_distance(row_of(got.played, row, data.learners), played), tolerance) << t;
        Vector h = row_of(data.values, row, data.learners);
        for (std::size_t i = 0; i < h.size(); ++i) h[i] = awake[i] > 0 ? h[i] : 0;
        const long double paid = std::inner_product(h.begin(), h.end(), played.begin(), 0.0L);
        for (std::size_t i = 0; i < h.size(); ++i) h[i] = awake[i] * h[i] + (1 - awake[i]) * paid;
        slow.learn(h);
      }
      EXPECT_LT(l1_distance(row_of(got.weights, b, data.learners), slow.weights), tolerance);
      EXPECT_NEAR(got.accounts[b].gap.value_or(NAN), slow.gap, tolerance * (1 + slow.gap));
      EXPECT_LE(got.accounts[b].spending.value_or(bregot::Spending{.most = HUGE_VAL}).most,
                budgets[b]);
    }
  }
};
BREGOT_ON_EVERY_TARGET(Budget);

TEST_P(Budget, CaseDoneByHand) {
  // The free learner loses more, so the dear one gets all that the budget buys.
  const Outcome got = replay({2, 1, 2, {1, 0, 1, 0}}, bregot::Leader{.rate = 1},
                             {.criteria = {0, 4}, .budgets = {1}});
  EXPECT_LT(max_distance(got.played, Numbers{0.75, 0.25, 0.75, 0.25}), 1e-5);
  const bregot::Account& account = got.accounts[0];
  EXPECT_EQ(account.best_learner, 0);
  EXPECT_NEAR(account.regret, -0.5, 1e-4);
  EXPECT_NEAR(account.best_mixture_loss.value_or(0), 1.5, 1e-12);
  EXPECT_NEAR(account.gap.value_or(NAN), 0, 1e-5);
}

TEST_P(Budget, FollowsTheDefinition) {
  const Numbers criteria = uniform(5, 1, 9);
  const double cheapest = std::ranges::min(criteria);
  for (const std::string& divergence : simulated() ? few_divergences() : divergences()) {
    if (reference::Generator(divergence).q > 2) continue;
    // One budget always binds, and the other only once the dear learners lead.
    const Numbers budgets{cheapest + 0.7,
                          std::accumulate(criteria.begin(), criteria.end(), 0.3) / 5};
    const Rounds data = tempting(4, 2, criteria, 0.04);
    expect_reference({divergence}, data, criteria, budgets);
    expect_reference({divergence, false, 0.9, false, uniform(5, 0.2, 1)}, data, criteria, budgets);
    expect_reference({divergence, true, 2.5}, data, criteria, budgets);
  }
}

TEST_P(Budget, TransportFollowsTheDefinition) {
  const Numbers criteria = uniform(7, 1, 9);
  const Numbers budgets{std::ranges::min(criteria) + 0.5, 5, 20};
  const Rounds data = tempting(5, 3, criteria);
  expect_reference({}, data, criteria, budgets, 1.5);
  expect_reference({.rate = 0.8, .prior = uniform(7)}, data, criteria, budgets, 0.3);
}

TEST_P(Budget, RowsAroundEachBoundary) {
  for (const Index learners : {2, 33, 257, 2051}) {
    const Numbers criteria = uniform(learners, 0, 8);
    const Numbers budgets{std::ranges::min(criteria) * 0.7 + std::ranges::max(criteria) * 0.3};
    const Rounds data = tempting(2, 1, criteria);
    expect_reference({.divergence = "euclidean", .rate = 0.1}, data, criteria, budgets);
    if (learners < 300) expect_reference({}, data, criteria, budgets);
  }
}

TEST_P(Budget, SleepersGetTheUpdateSolvedOverTheAwake) {
  const Numbers criteria{1, 2, 4, 6, 7, 9};
  Rounds data = tempting(6, 1, criteria);
  const Numbers values = data.values;
  add_sleepers(data, 0.3, true);
  for (Index t = 0; t < data.rounds; ++t) {
    data.awake[t * 6 + t % 2] = 1;
    data.values[t * 6 + t % 2] = values[t * 6 + t % 2];
  }
  for (const std::string divergence : {"kl", "chi2", "hellinger"}) {
    expect_reference({divergence}, data, criteria, {3});
    expect_reference({divergence, true, 1.5}, data, criteria, {3});
  }
  expect_reference({.rate = 1.5}, data, criteria, {3}, 1);
  const Outcome got = replay(data, {}, {.criteria = criteria, .budgets = {3}});
  EXPECT_LE(most_spent(got.played, criteria), 3);
  EXPECT_FALSE(got.accounts[0].regret_bound);
  EXPECT_EQ(got.played, round_by_round(data, {}, {.criteria = criteria, .budgets = {3}}).played);
}

TEST_P(Budget, RejectsARoundWithNoAffordableLearnerAwake) {
  const Numbers criteria{1, 5, 9};
  for (const double alpha : {0.0, 1.0}) {
    const bregot::Rule rule = rule_for({.rate = 1}, criteria, alpha);
    const bregot::AggregatorOptions options{.criteria = criteria, .budgets = {2}};
    const Outcome got = replay(
        {3, 1, 3, {3, 2, 1, 1, 2, 3, 0, 0, 0}, {}, {1, 1, 1, 0, 1, 1, 0, 0, 0}}, rule, options);
    ASSERT_EQ(got.statuses.size(), 1U);
    EXPECT_EQ(got.statuses[0].message(),
              "round 1, problem 0 (counting from 0): every awake learner costs more than the "
              "budget, 2");
    EXPECT_EQ(got.accounts[0].idle_rounds, 1);
    EXPECT_EQ(got.weights, replay({1, 1, 3, {3, 2, 1}}, rule, options).weights);
  }
}

TEST_P(Budget, HoldsAtEveryScale) {
  const Numbers criteria{1e-6, 3e-6, 1e-3, 0.5, 0.5, 40, 1e3};
  const Numbers budgets{1e-6, 2e-6, 0.5, 7, 999};
  const Numbers scales = simulated() ? Numbers{1e6} : Numbers{1e-12, 1, 1e6, 1e25};
  for (const std::string name : {"kl", "euclidean", "itakura-saito", "tsallis:3", "transport"}) {
    for (const double scale : scales) {
      for (const bool mirror : {false, true}) {
        if (mirror && (name == "transport" || simulated())) continue;
        SCOPED_TRACE(testing::Message() << name << ' ' << scale << ' ' << mirror);
        Rounds data = tempting(simulated() ? 2 : 30, 5, criteria, 0.002);
        for (double& value : data.values) value = rounded(value * scale);
        const bregot::Rule rule =
            name == "transport" ? rule_for({.rate = 1}, criteria, 50) : rule_of({name, mirror, 1});
        const Outcome got = replay(data, rule, {.criteria = criteria, .budgets = budgets});
        ASSERT_TRUE(got.statuses.empty());
        for (Index row = 0; row < data.rounds * 5; ++row) {
          const Numbers played(got.played.begin() + row * 7, got.played.begin() + row * 7 + 7);
          ASSERT_NEAR(std::accumulate(played.begin(), played.end(), 0.0), 1, 64 * epsilon()) << row;
          // Beyond rounding, a budget on the cheapest learner leaves the others a hair of weight.
          ASSERT_LE(most_spent(played, criteria),
                    budgets[row % 5] * (1 + 4 * epsilon()) + 1e3 * epsilon() * epsilon())
              << row;
        }
      }
    }
  }
}

TEST_P(Budget, HoldsBesideAHugeCriterion) {
  for (const double huge : {1e12, 1e20}) {
    const Numbers criteria{1, 2, huge};
    const Outcome got = replay({1, 2, 3, {0, -1, -2, 0, -1, -2}}, bregot::Leader{.rate = 1},
                               {.criteria = criteria, .budgets = {1.2, 1}});
    for (const Index b : {0, 1}) {
      const Numbers weights(got.weights.begin() + 3 * b, got.weights.begin() + 3 * b + 3);
      EXPECT_NEAR(most_spent(weights, criteria), b == 0 ? 1.2 - 1e-5 : 1,
                  b == 0 ? 1e-5 : epsilon());
    }
  }
}

TEST_P(Budget, HoldsWhenASourceCanReachOnlyADearLearner) {
  const Numbers criteria{1, 4, 2};
  const Numbers costs{0, HUGE_VAL, 0, 0, 0, 0, 0, HUGE_VAL, 0};
  for (const double rate : {1.0, 1e17}) {
    const Outcome got =
        replay({2, 1, 3, {0.5, 0, 1, 0.5, 0, 1}},
               bregot::Transport{bregot::matrix_cost(bregot::view(costs, {3, 3})), 1, rate},
               {.prior = {9, 1, 0}, .criteria = criteria, .budgets = {1.5}});
    EXPECT_LE(std::max(most_spent(got.played, criteria), most_spent(got.weights, criteria)), 1.5);
    if (rate == 1) {
      EXPECT_TRUE(got.statuses.empty());
    }
  }
}

TEST_P(Budget, StaysTightWhileADearLearnerRunsAway) {
  const Numbers criteria{1, 2, 10};
  const Index rounds = simulated() ? 50 : (on_gpu() ? 10000 : 100000);
  Rounds data{rounds, 1, 3};
  for (Index t = 0; t < rounds; ++t) data.values.insert(data.values.end(), {1, 1, 0});
  for (const std::string divergence : {"kl", "euclidean"}) {
    const Outcome got =
        replay(data, rule_of({divergence, false, 8}), {.criteria = criteria, .budgets = {4}});
    EXPECT_LT(max_distance(got.weights, Numbers{2 / 3.0, 0, 1 / 3.0}), 1e-5) << divergence;
    EXPECT_LE(most_spent(got.played, criteria), 4);
  }
}

TEST_P(Budget, RegretAgainstTheBestMixtureIsBounded) {
  const Numbers criteria{1, 2, 3, 5, 8};
  const Vector exact(criteria.begin(), criteria.end());
  const Index rounds = simulated() ? 12 : 400;
  const std::vector<bregot::Rule> rules{
      bregot::Leader{}, bregot::Leader{bregot::chi2()}, bregot::Mirror{bregot::euclidean(), 0.05},
      bregot::Leader{bregot::hellinger(), 0.2}, rule_for({}, criteria, 2)};
  for (const bregot::Rule& rule : rules) {
    in_precision([&]<class Real>(Real) {
      bregot::Aggregator<Real> mix(context(), 5, rule, {.criteria = criteria, .budgets = {2.5}});
      // The adversary hits the heaviest learner, and favours the dear ones.
      for (Index t = 0; t < rounds; ++t) {
        const std::vector<Real> weights = mix.weights().to_vector();
        std::vector<Real> round{0.3, 0.25, 0.125, 0.0625, 0};
        round[std::ranges::max_element(weights) - weights.begin()] += Real(0.5);
        mix.update(round);
      }
      const bregot::Account account = mix.account();
      const Numbers totals = mix.learner_losses();
      const auto best =
          static_cast<double>(reference::best_mixture(row_of(totals, 0, 5), exact, 2.5));
      EXPECT_NEAR(account.best_mixture_loss.value_or(0), best, 1e-9);
      EXPECT_LE(account.mixture_loss - best, account.mixture_regret_bound.value_or(-1));
      EXPECT_LE(account.regret, account.regret_bound.value_or(-HUGE_VAL));
      EXPECT_LE(account.gap.value_or(NAN), account.gap_bound.value_or(-1));
      EXPECT_LE(criteria[account.best_learner], 2.5);
    });
  }
}

TEST_P(Budget, OneThatNeverBindsChangesNothing) {
  const Numbers criteria = uniform(9, 1, 2);
  const Rounds data = losses(6, 2, 9);
  const Outcome free = replay(data, {});
  const Outcome loose = replay(data, {}, {.criteria = criteria, .budgets = {2, HUGE_VAL}});
  EXPECT_LT(max_distance(loose.played, free.played), 16 * epsilon());
}

TEST_P(Budget, ReportsWhatTheWeightsAndTheDrawsSpent) {
  const Numbers criteria{-1, 2, 4, 30};
  const Rounds data = tempting(20, 1, criteria, 0.01);
  for (const Numbers& budgets : {Numbers{}, Numbers{3}}) {
    const Outcome got = replay(data, {}, {.seed = 5, .criteria = criteria, .budgets = budgets});
    double mean = 0;
    double drawn_loss = 0;
    Numbers drawn;
    for (Index t = 0; t < 20; ++t) {
      mean +=
          std::inner_product(criteria.begin(), criteria.end(), got.played.begin() + 4 * t, 0.0) /
          20;
      drawn.push_back(criteria[got.draws[t]]);
      drawn_loss += data.values[4 * t + got.draws[t]];
    }
    const auto spending = got.accounts[0].spending.value_or(bregot::Spending{});
    const double tolerance = 256 * epsilon();
    EXPECT_NEAR(spending.mean, mean, tolerance);
    EXPECT_NEAR(spending.most, most_spent(got.played, criteria), tolerance);
    EXPECT_NEAR(spending.drawn_mean, std::accumulate(drawn.begin(), drawn.end(), 0.0) / 20,
                tolerance);
    EXPECT_NEAR(spending.drawn_most, std::ranges::max(drawn), tolerance);
    EXPECT_NEAR(got.accounts[0].drawn_loss.value_or(0), drawn_loss, 1e-12);
  }
}

TEST(BudgetArguments, AreRefusedWithTheCause) {
  const auto make = [](const bregot::Rule& rule, const bregot::AggregatorOptions& options) {
    return [=] { const bregot::Aggregator<double> mix(bregot::Context::cpu(), 2, rule, options); };
  };
  const Numbers criteria{1, 3};
  EXPECT_TRUE(refused(make({}, {.budgets = {2}}), {"needs criteria"}));
  EXPECT_TRUE(refused(make({}, {.criteria = {1, 2, 3}}), {"3 criteria, but 2 learners"}));
  EXPECT_TRUE(refused(make({}, {.criteria = {1, NAN}}), {"criterion of learner 1"}));
  EXPECT_TRUE(refused(make({}, {.criteria = criteria, .budgets = {NAN}}), {"not a number"}));
  EXPECT_TRUE(
      refused(make({}, {.criteria = criteria, .budgets = {2, 3}}), {"2 budgets for a batch of 1"}));
  EXPECT_TRUE(refused(make({}, {.batch = 2, .criteria = criteria, .budgets = {2, 0.5}}),
                      {"budget 0.5 is below the criterion of the cheapest learner, 1"}));
  EXPECT_TRUE(refused(make({}, {.prior = {0, 1}, .criteria = criteria, .budgets = {2}}),
                      {"that the prior gives weight, 3"}));
  EXPECT_TRUE(refused(make(bregot::Tracking{bregot::absolute_cost(criteria), 1, 1},
                           {.criteria = criteria, .budgets = {2}}),
                      {"tracking", "`budget`", "or transport"}));
  EXPECT_TRUE(refused(
      [] {
        return bregot::Aggregator<float>(bregot::Context::cpu(), 3, {},
                                         {.criteria = {1, 2, 1e35}, .budgets = {1.2}});
      },
      {"too far for this precision"}));
  const Numbers stuck{0, HUGE_VAL, HUGE_VAL, 0};
  EXPECT_TRUE(refused(make(bregot::Transport{bregot::matrix_cost(bregot::view(stuck, {2, 2})), 1},
                           {.criteria = criteria, .budgets = {1.5}}),
                      {"above the 2 that the forbidden moves leave"}));
  EXPECT_TRUE(refused(make(bregot::Transport{bregot::matrix_cost(bregot::view(stuck, {2, 2})), 1},
                           {.criteria = criteria, .budgets = {2}}),
                      {"by more than rounding"}));
}

}  // namespace
