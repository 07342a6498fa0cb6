// The four transport rules against the reference, round by round and in their accounts.

#include <algorithm>
#include <cmath>

#include "tests/solvers/transport/fixture.hpp"

namespace {

using namespace harness;
using bregot::Cause;
using exact::Rule;
using Case = exact::Setup;

constexpr double inf = HUGE_VAL;

class Rules : public TransportSuite {
 protected:
  /// A step's gap fixes its weights only to about the gap's square root.
  static double tolerance(Rule rule) {
    return solves_steps(rule) ? by_precision(3e-3, 3e-5) : by_precision(3e-5, 1e-10);
  }
  /// A rate at which a round of losses in [0, 1] moves the weights, but not to a vertex.
  static double rate_for(Rule rule) { return rule == Rule::tracking ? 1.5 : 0.125; }
  [[nodiscard]] Index rounds() const { return simulated() ? 3 : 8; }

  void check(const Geometry& space, const Case& setup, const Rounds& data) const {
    const Outcome got = replay(data, rule_of(space, setup), options_for(setup));
    ASSERT_TRUE(got.statuses.empty()) << space.label() << ": " << got.statuses[0].message();
    for (Index b = 0; b < data.batch; ++b) check_problem(space, setup, data, got, b);
  }

  /// A round without a draw was idle or skipped, and the reference must agree or be told.
  static void check_problem(const Geometry& space, const Case& setup, const Rounds& data,
                            const Outcome& got, Index b, Index skipped = -1) {
    SCOPED_TRACE(space.label() + ", rule " + std::to_string(static_cast<int>(setup.rule)) + " at " +
                 std::to_string(setup.rate));
    const Index p = data.learners;
    exact::Aggregator want(space.kernel, setup);
    for (Index t = 0; t < data.rounds; ++t) {
      if (t == skipped) continue;
      const Index row = t * data.batch + b;
      const Vector awake = data.awake.empty() ? Vector(p, 1) : row_of(data.awake, row, p);
      ASSERT_LT(l1_distance(row_of(got.played, row, p), want.play(awake)), tolerance(setup.rule))
          << "round " << t;
      want.update(row_of(data.values, row, p), data.targets.empty() ? 0 : data.targets[row], awake,
                  static_cast<std::size_t>(got.draws[row]));
    }
    EXPECT_LT(l1_distance(row_of(got.weights, b, p), want.play(Vector(p, 1))),
              tolerance(setup.rule));
    EXPECT_EQ(got.accounts[b].rounds, data.rounds);
    check_account(space, setup, got.accounts[b], want, data.awake.empty());
  }

 private:
  static void check_account(const Geometry& space, const Case& setup,
                            const bregot::Account& account, const exact::Aggregator& want,
                            bool all_awake) {
    const auto expect_close = [&](const char* what, std::optional<double> value,
                                  exact::Number expected) {
      EXPECT_NEAR(value.value_or(NAN), expected, tolerance(setup.rule) * (1 + std::abs(expected)))
          << what;
    };
    expect_close("mixture", account.mixture_loss, want.mixture_loss);
    expect_close("paid", account.forecast_loss.value_or(account.mixture_loss), want.paid);
    expect_close("regret", account.regret, want.paid - std::ranges::min(want.totals));
    expect_close("1 / rate", 1 / account.rate, 1 / want.rate);
    EXPECT_EQ(account.transport_residual.has_value(), setup.rule == Rule::proximal);
    EXPECT_EQ(account.log_smoothing_mass.has_value(), solves_steps(setup.rule));
    if (solves_steps(setup.rule)) {
      EXPECT_FALSE(account.gap || account.regret_bound || account.gap_bound ||
                   account.a_priori_bound);
      expect_close("log A", account.log_smoothing_mass, want.log_mass);
      if (setup.rule == Rule::proximal) {
        expect_close("residual", account.transport_residual, want.residual());
      }
      return;
    }

    expect_close("gap", account.gap, want.gap);
    EXPECT_LE(account.gap.value_or(NAN), account.gap_bound.value_or(NAN) + tolerance(setup.rule));
    if (setup.rate > 0 && all_awake) {
      const double heat = setup.rate / (setup.rule == Rule::transport ? space.alpha() : 1);
      expect_close("gap bound", account.gap_bound, heat * want.squared_ranges / 8);
    }
    const exact::Number price = want.price_of(account.best_learner);
    if (setup.corrected || std::isinf(price)) {
      EXPECT_FALSE(account.regret_bound || account.a_priori_bound);
      return;
    }
    expect_close("regret bound", account.regret_bound, price + want.gap);
    expect_close("a priori", account.a_priori_bound, price + account.gap_bound.value_or(NAN));
    EXPECT_LE(account.regret, price + want.gap + tolerance(setup.rule));
  }
};

TEST_P(Rules, EveryRuleAndCost) {
  for (const Kind kind : some(every_kind)) {
    const Geometry space = geometry(kind, 0.125, 7);
    const Rounds data = losses(rounds(), 2, 7);
    const Numbers prior = uniform(7, 0.1, 1);
    for (const Rule rule : some(every_rule))
      check(space, {rule, rate_for(rule), false, prior}, data);
    check(space, {.prior = prior}, data);
    check(space, {}, data);
  }
}

TEST_P(Rules, PriorsWithZerosAndTiedCriteria) {
  for (const Kind kind : some({Kind::absolute, Kind::increase, Kind::squared})) {
    const Geometry space = on_criteria(kind, 0.125, {0.5, 0, 0.5, 1, 0.25, 0});
    const Rounds data = losses(rounds(), 1, 6);
    for (const Numbers& prior : {Numbers{1, 0, 2, 0, 0, 3}, Numbers{0, 0, 0, 1, 0, 0}}) {
      for (const Rule rule : some(every_rule))
        check(space, {rule, rate_for(rule), false, prior}, data);
      check(space, {.prior = prior}, data);
    }
  }
}

TEST_P(Rules, KernelsThatUnderflow) {
  for (const Kind kind : some(every_kind)) {
    const Geometry space = geometry(kind, 0x1p-13, 6);
    const Rounds data = losses(rounds(), 1, 6);
    check(space, {Rule::transport, 0x1p-13}, data);
    check(space, {Rule::tracking, 1.5}, data);
    check(space, {Rule::proximal, 0.125}, data);
    check(space, {Rule::leader, 0.125}, data);
  }
}

TEST_P(Rules, ForbiddenMoves) {
  // Learner 3 can be left but not reached.
  const Geometry space = from_table(
      {0, 0.25, inf, 0.125, 0.125, 0, 0.25, inf, inf, 0.125, 0, inf, inf, inf, inf, 0}, 4, 0.125);
  const Rounds data = losses(rounds(), 2, 4);
  for (const Rule rule : some(every_rule)) {
    check(space, {rule, rate_for(rule)}, data);
    check(space, {rule, rate_for(rule), false, {1, 0, 0, 0}}, data);
  }
  const Outcome got = replay(data, rule_of(space, {}));
  EXPECT_TRUE(is_distribution(row_of(got.weights, 0, 4), 16 * epsilon()));
  EXPECT_TRUE(std::isfinite(got.accounts[0].rate) && got.accounts[0].rate > 0);
}

TEST_P(Rules, ForecastsWithAndWithoutTheGradientTrick) {
  const Geometry space = geometry(Kind::absolute, 0.25, 6);
  const Rounds data = forecasts(rounds(), 2, 6, "square");
  for (const bool gradient : some({true, false})) {
    for (const Rule rule : some(every_rule)) {
      check(space, {rule, rate_for(rule) / 4, false, {}, true, gradient}, data);
    }
    check(space, {.forecasts = true, .gradient = gradient}, data);
  }
}

TEST_P(Rules, SleepersAndGradedWakefulness) {
  for (const bool graded : some({false, true})) {
    // Sleepers tie in h, so under a cost with free moves a step would have many answers.
    const Geometry space = geometry(graded ? Kind::matrix : Kind::absolute, 0.25, 5);
    Rounds table = losses(rounds(), 2, 5);
    Rounds series = forecasts(rounds(), 1, 5, "square");
    add_sleepers(table, 0.4, graded);
    add_sleepers(series, 0.3, graded);
    std::fill_n(table.awake.begin() + 10, 5, 0);  // An idle round.
    for (const Rule rule : some(every_rule)) {
      check(space, {rule, rate_for(rule)}, table);
      check(space, {rule, rate_for(rule) / 4, false, {}, true, graded}, series);
    }
    check(space, {}, table);
  }
}

TEST_P(Rules, OnlyUnderflowedLearnersAreAwake) {
  // The last two are 2,000 α from the prior's atom, and 2 α from each other.
  const Geometry line = on_criteria(Kind::absolute, 0x1p-11, {0, 0x1p-11, 1, 1 + 0x1p-10});
  Rounds data = losses(3, 1, 4);
  data.awake = {1, 1, 1, 1, 0, 0, 1, 1, 0, 0, 0.5, 1};
  for (const Geometry& space : some({line, stored(line)})) {
    for (const Rule rule : some(every_rule)) {
      check(space, {rule, rule == Rule::tracking ? 1 : 0x1p-11, false, {1, 0, 0, 0}}, data);
    }
  }
}

TEST_P(Rules, QuadraticCorrection) {
  const Geometry space = geometry(Kind::squared, 0.125, 6);
  const Rounds table = losses(rounds(), 2, 6);
  Rounds series = forecasts(rounds(), 1, 6, "square");
  add_sleepers(series, 0.3, true);
  for (const Rule rule : some({Rule::transport, Rule::proximal, Rule::leader})) {
    check(space, {rule, 0.125, true}, table);
    check(space, {rule, 0x1p-6, true, {}, true}, series);
  }
}

TEST_P(Rules, AlphaAndTheCorrectionHaveDefaults) {
  Geometry space = geometry(Kind::absolute, 1, 5);
  space.kernel.alpha = space.cost.range() / 20;
  const Rounds data = losses(3, 1, 5);
  const auto expect = [&](const bregot::Rule& rule, const Case& setup) {
    check_problem(space, setup, data, replay(data, rule), 0);
  };
  expect(bregot::Transport{space.cost}, {});
  expect(bregot::Tracking{space.cost, {}, 1.0}, {Rule::tracking, 1});
  expect(bregot::TransportProximal{space.cost, {}, 0.0625}, {Rule::proximal, 0.0625, true});
  expect(bregot::TransportLeader{space.cost, {}, 0.0625}, {Rule::leader, 0.0625, true});
}

TEST_P(Rules, EachProblemHasItsOwnRateAndPrior) {
  const Numbers rates{0.03125, 0.125, 0.5};
  const std::array<Numbers, 3> priors{{{1, 2, 3, 4, 5}, {0, 0, 1, 0, 0}, {4, 0, 0, 1, 1}}};
  for (const Kind kind : some({Kind::matrix, Kind::absolute})) {
    const Geometry space = geometry(kind, 0.125, 5);
    const Rounds data = losses(rounds(), 3, 5);
    for (const Rule rule : some(every_rule)) {
      const Outcome got = replay(data, rule_of(space, {rule}, rates),
                                 {.prior = joined({priors[0], priors[1], priors[2]})});
      for (Index b = 0; b < 3; ++b) {
        check_problem(space, {rule, rates[b], false, priors.at(b)}, data, got, b);
      }
    }
  }
}

TEST_P(Rules, ReplayEqualsRoundByRound) {
  const Geometry space = geometry(Kind::increase, 0.125, 6);
  Rounds data = forecasts(rounds(), 2, 6, "square");
  add_sleepers(data, 0.3, true);
  for (const Rule rule : some(every_rule)) {
    const Case setup{rule, 0x1p-5, rule != Rule::tracking, {}, true};
    const Outcome whole = replay(data, rule_of(space, setup), options_for(setup));
    const Outcome parts = round_by_round(data, rule_of(space, setup), options_for(setup));
    EXPECT_EQ(whole.draws, parts.draws);
    EXPECT_LT(max_distance(whole.played, parts.played), 64 * epsilon());
    EXPECT_LT(max_distance(whole.weights, parts.weights), 64 * epsilon());
    EXPECT_NEAR(whole.accounts[1].regret, parts.accounts[1].regret, 1024 * epsilon());
  }
}

TEST_P(Rules, BadDataSkipsOneRoundOfOneProblem) {
  Rounds data = losses(4, 3, 5);
  data.values[(1 * 3 + 2) * 5 + 3] = NAN;
  for (const Kind kind : some({Kind::matrix, Kind::absolute})) {
    const Geometry space = geometry(kind, 0.125, 5);
    for (const Rule rule : some(every_rule)) {
      const Case setup{rule, rate_for(rule)};
      const Outcome got = replay(data, rule_of(space, setup));
      ASSERT_EQ(got.statuses.size(), 1U);
      const bregot::Status& status = got.statuses[0];
      EXPECT_EQ(std::tie(status.cause, status.round, status.problem, status.learner),
                std::tuple(Cause::value, 1, 2, 3));
      EXPECT_EQ(got.accounts[2].skipped_rounds, 1);
      for (Index b = 0; b < 3; ++b) check_problem(space, setup, data, got, b, b == 2 ? 1 : -1);
    }
  }
}

TEST_P(Rules, UnconvergedStepIsReportedButItsRoundCounts) {
  const Geometry space = geometry(Kind::squared, 0.05, 9);
  const bregot::StepSolver hasty{.method = bregot::StepMethod::sinkhorn, .max_iterations = 2};
  constexpr auto none = bregot::Correction::none;
  for (const bregot::Rule& rule :
       {bregot::Rule(bregot::TransportProximal{space.cost, 0.05, 0.1, none, hasty}),
        bregot::Rule(bregot::TransportLeader{space.cost, 0.05, 0.1, none, hasty})}) {
    const Outcome got = replay(losses(3, 1, 9), rule);
    ASSERT_EQ(got.statuses.size(), 1U);
    EXPECT_EQ(got.statuses[0].cause, Cause::unconverged);
    EXPECT_EQ(got.statuses[0].round, 0);
    EXPECT_GT(got.statuses[0].value, 0);
    EXPECT_EQ(got.accounts[0].skipped_rounds, 0);
    EXPECT_NEAR(got.accounts[0].mixture_loss, exact::sum(row_of(got.mixture_losses, 0, 3)), 1e-5);
    EXPECT_TRUE(is_distribution(row_of(got.weights, 0, 9), 16 * epsilon()));
  }
}

TEST_P(Rules, SizesAroundEveryBoundary) {
  for (const Index size : boundary_sizes()) {
    // The reference takes O(p²) for a round, and O(p³) for a step.
    if (size > 257) break;
    Numbers prior(size);
    for (Index i = size - 1; i >= 0; i -= 1 + size / 8) prior[i] = 1;
    const Rounds data = losses(2, 1, size);
    for (const Kind kind :
         some({linear_kinds.at(size % 3), size % 2 == 0 ? Kind::matrix : Kind::squared})) {
      const Geometry space = geometry(kind, 0.125, size);
      check(space, {Rule::transport, 0.125, false, prior}, data);
      if (size < 130) check(space, {Rule::tracking, 1.5}, data);
      if (size < 34) check(space, {size % 3 == 0 ? Rule::leader : Rule::proximal, 0.125}, data);
    }
  }
}

TEST_P(Rules, LinearCostsAgreeWithTheirMatrices) {
  for (const Rule rule : some(every_rule)) {
    const Index size = (solves_steps(rule) ? 300 : 1030) / (simulated() ? 7 : 1);
    const Rounds data = losses(3, 1, size);
    const Geometry space = geometry(Kind::absolute, 0.05, size);
    const Geometry matrix = stored(space);
    const Case setup{rule, rule == Rule::transport ? 0 : rate_for(rule)};
    EXPECT_LT(l1_distance(row_of(replay(data, rule_of(space, setup)).weights, 0, size),
                          row_of(replay(data, rule_of(matrix, setup)).weights, 0, size)),
              tolerance(rule));
  }
}

BREGOT_ON_EVERY_TARGET(Rules);

}  // namespace
