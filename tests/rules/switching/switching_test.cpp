// Coupled draws: their law, their cost, and their place in an aggregator's state.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/harness.hpp"
#include "tests/support/refusal.hpp"

namespace {

using namespace bregot;
using harness::Numbers;
using harness::Outcome;
using harness::refused;
using harness::Rounds;
using Draws = std::vector<Index>;

constexpr Index learners = 5;

Numbers places() { return {3, 0.5, 8, 1, 2}; }

/// Asymmetric, no metric, and with a charge for staying.
Cost uneven_cost(Index size = learners) {
  Numbers table;
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j)
      table.push_back(i == j ? 0.25 : static_cast<double>(1 + (3 * i + 5 * j) % 7));
  }
  return matrix_cost(view(table, {size, size}));
}

auto draw_totals(const Account& account) {
  return std::tuple(account.switches, account.switching_cost, account.planned_switching_cost,
                    account.drawn_loss);
}

/// The same rounds for every problem of a batch, which then differ only in their draws.
Rounds repeated(const Rounds& one, Index batch) {
  Rounds all{one.rounds, batch, one.learners};
  for (Index k = 0; k < one.rounds * batch; ++k) {
    const Index first = k / batch * one.learners;
    std::copy_n(&one.values[first], one.learners, std::back_inserter(all.values));
    if (!one.awake.empty())
      std::copy_n(&one.awake[first], one.learners, std::back_inserter(all.awake));
  }
  return all;
}

/// Whether the mean of the samples is within five standard errors of 0.
testing::AssertionResult centred(const Numbers& samples) {
  const auto count = static_cast<double>(samples.size());
  const double sum = std::accumulate(samples.begin(), samples.end(), 0.0);
  const double squares = std::inner_product(samples.begin(), samples.end(), samples.begin(), 0.0);
  // The 1 allows for an event that is too rare to have happened.
  if (std::fabs(sum) <= 5 * std::sqrt(squares + 1)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the mean is " << sum / count;
}

class Switching : public harness::Suite {
 protected:
  void expect_law_and_cost(const Rounds& data, const Rule& rule, const AggregatorOptions& options) {
    const Outcome outcome = replay(data, rule, options);
    for (Index cell = 0; cell < data.rounds * learners; ++cell) {
      Numbers surplus;
      for (Index problem = 0; problem < data.batch; ++problem) {
        const Index play = cell / learners * data.batch + problem;
        const double weight = outcome.played[play * learners + cell % learners];
        const bool drawn = outcome.draws[play] == cell % learners;
        ASSERT_TRUE(weight > 0 || !drawn);
        surplus.push_back((drawn ? 1 : 0) - weight);
      }
      EXPECT_TRUE(centred(surplus)) << "round " << cell / learners << ", " << cell % learners;
    }
    Numbers excess;
    for (const Account& account : outcome.accounts) {
      ASSERT_GT(account.planned_switching_cost, 0);
      excess.push_back(account.switching_cost.value_or(NAN) -
                       account.planned_switching_cost.value_or(NAN));
    }
    EXPECT_TRUE(centred(excess));
  }

  /// From the traced draws alone.
  static void expect_account(const Rounds& data, const Cost& cost, const Outcome& outcome,
                             Index problem) {
    Index last = -1;
    Index switches = 0;
    Numbers spent;
    double paid = 0;
    double lost = 0;
    for (Index play = problem; play < data.rounds * data.batch; play += data.batch) {
      const Index draw = outcome.draws[play];
      if (draw < 0) continue;
      if (last >= 0) paid += cost(draw, last);
      if (last >= 0 && draw != last) ++switches;
      const double value = data.values[play * learners + draw];
      lost += data.targets.empty() ? value : std::fabs(value - data.targets[play]);
      spent.push_back(places()[draw]);
      last = draw;
    }
    const Account& account = outcome.accounts[problem];
    const Spending spending = account.spending.value_or(Spending{});
    EXPECT_EQ(account.switches, switches);
    EXPECT_EQ(account.switching_cost, paid);
    EXPECT_EQ(account.drawn_loss, lost);
    EXPECT_EQ(spending.drawn_most, std::ranges::max(spent));
    EXPECT_EQ(spending.drawn_mean,
              std::accumulate(spent.begin(), spent.end(), 0.0) / static_cast<double>(spent.size()));
  }

  template <class Real>
  static Draws draws_of(Aggregator<Real>& mix, const Numbers& losses) {
    const std::vector<Real> values(losses.begin(), losses.end());
    const Index rounds = std::ssize(values) / mix.learners();
    Draws draws(rounds * mix.batch());
    mix.replay({view(values, {rounds, mix.learners()})},
               {.draws = view(draws, {rounds, mix.batch()})});
    return draws;
  }
};
BREGOT_ON_EVERY_TARGET(Switching);

TEST_P(Switching, EachDrawKeepsItsLawAndTheMeanCostIsThatOfThePlans) {
  Rounds one = losses(8, 1, learners);
  const Index batch = simulated() ? 500 : 4000;
  const Cost line = absolute_cost(places());
  expect_law_and_cost(repeated(one, batch), Leader{.rate = 2.0},
                      {.criteria = places(), .budgets = {2}, .switching = line});
  // Each problem's weights then depend on draws of its own.
  expect_law_and_cost(repeated(one, batch),
                      Leader{.rate = 4.0, .correction = Correction::quadratic},
                      {.switching = squared_cost(places())});
  add_sleepers(one, 0.3, true);
  expect_law_and_cost(repeated(one, batch), MlPoly{}, {.switching = uneven_cost()});
}

TEST_P(Switching, ThePlansCostTheDistancesBetweenTheWeights) {
  const Rounds data = losses(30, 1, learners);
  const Numbers sorted{0, 0.5, 2, 3, 7};
  const Outcome outcome = replay(data, Leader{.rate = 1.0}, {.switching = absolute_cost(sorted)});
  double distance = 0;
  for (Index round = 1; round < data.rounds; ++round) {
    double crossing = 0;
    for (Index i = 0; i + 1 < learners; ++i) {
      crossing += outcome.played[round * learners + i] - outcome.played[(round - 1) * learners + i];
      distance += std::fabs(crossing) * (sorted[i + 1] - sorted[i]);
    }
  }
  EXPECT_NEAR(outcome.accounts[0].planned_switching_cost.value_or(NAN), distance, 1000 * epsilon());
}

TEST_P(Switching, WeightsThatStandStillNeverSwitch) {
  const Rounds data = losses(50, 2, learners);
  const Outcome outcome = replay(data, Uniform{}, {.switching = absolute_cost(places())});
  EXPECT_EQ(outcome.accounts[1].switches, 0);
  EXPECT_EQ(outcome.accounts[1].planned_switching_cost, 0);
  EXPECT_EQ(outcome.draws[1], outcome.draws.back());
  EXPECT_FALSE(replay(data, Uniform{}).accounts[0].switches);
}

TEST_P(Switching, EveryRuleLearnsAsWithoutAndAccountsForItsDraws) {
  for (const RuleInfo& info : rules()) {
    if (!info.traits.draws) continue;
    SCOPED_TRACE(info.name);
    RuleSettings settings;
    if (info.takes("cost")) settings.cost = absolute_cost(places());
    if (info.traits.needs_rate) settings.rate = 0.5;
    const Rule rule = make_rule(info.name, settings);
    Rounds data = forecasts(25, 2, learners, "absolute");
    add_sleepers(data, 0.3, true);
    AggregatorOptions options{.loss = absolute_loss(), .criteria = places(), .intervals = {0.8}};
    const Outcome independent = replay(data, rule, options);
    const Cost cost = uneven_cost();
    options.switching = cost;
    const Outcome coupled = replay(data, rule, options);
    EXPECT_EQ(coupled.played, independent.played);
    EXPECT_EQ(coupled.accounts[1].intervals[0].score, independent.accounts[1].intervals[0].score);
    for (const Index problem : {0, 1}) expect_account(data, cost, coupled, problem);
  }
}

TEST_P(Switching, DrawAndUpdateAgreeWithAReplayPastIdleAndSkippedRounds) {
  const Cost cost = absolute_cost(places());
  const AggregatorOptions options{.seed = 3, .criteria = places(), .switching = cost};
  // Over a tile of rounds.
  Rounds data = losses(1100, 3, learners);
  add_sleepers(data, 0.2, true);
  std::fill_n(&data.awake[3 * data.batch * learners], learners, 0);
  const Index skipped = 5 * data.batch;
  data.awake[skipped * learners] = 1;
  data.values[skipped * learners] = HUGE_VAL;
  for (const Rule& rule : std::vector<Rule>{Leader{}, Boa{}, Transport{cost}}) {
    const Outcome whole = replay(data, rule, options);
    Outcome stepped = round_by_round(data, rule, options);
    EXPECT_EQ(whole.draws[3 * data.batch], -1);
    EXPECT_GE(std::exchange(stepped.draws[skipped], -1), 0);  // Before its data was seen.
    EXPECT_EQ(stepped.draws, whole.draws);
    EXPECT_EQ(stepped.accounts[0].switching_cost, whole.accounts[0].switching_cost);
    EXPECT_EQ(stepped.accounts[0].drawn_loss, whole.accounts[0].drawn_loss);
    expect_account(data, cost, whole, 0);
  }
}

TEST_P(Switching, AProblemDrawsByItsIdAndItsOwnRounds) {
  const Numbers values = uniform(40 * learners);
  in_precision([&]<class Real>(Real) {
    const Leader rule{.rate = 3.0};
    const std::vector<Real> all(values.begin(), values.end());
    Aggregator<Real> batch(context(), learners, rule, {.batch = 2, .switching = uneven_cost()});
    const Draws lengths{40, 25};
    batch.replay({.values = view(all, {40, learners}), .lengths = lengths});
    Aggregator<Real> alone(context(), learners, rule, {.first_id = 1, .switching = uneven_cost()});
    draws_of(alone, {values.begin(), values.begin() + 25 * learners});
    EXPECT_EQ(batch.account(1).drawn_loss, alone.account().drawn_loss);
    EXPECT_EQ(batch.account(1).switches, alone.account().switches);
    EXPECT_EQ(batch.draw().to_vector()[1], alone.draw().to_vector()[0]);
  });
}

TEST_P(Switching, TakesStridedTablesInTheDevicesMemory) {
  constexpr Index rounds = 1100;
  // The learners lie further apart than any tile is long.
  constexpr Index pitch = 4000;
  const Numbers values = uniform(rounds * learners);
  in_precision([&]<class Real>(Real) {
    const AggregatorOptions options{.batch = 2, .switching = uneven_cost()};
    Aggregator<Real> plain(context(), learners, Leader{}, options);
    const Draws expected = draws_of(plain, values);
    std::vector<Real> columns(learners * pitch);
    for (Index k = 0; k < rounds * learners; ++k)
      columns[k % learners * pitch + k / learners] = static_cast<Real>(values[k]);
    Array<Real> table(context(), columns);
    Array<Real> weights(context(), 2 * learners * pitch);
    Array<Index> draws(context(), 2 * rounds);
    const auto strided = [&]<class T>(Array<T>& array, const Layout& layout) {
      return View<T>(array.operator View<T>().data(), layout, context().device());
    };
    Aggregator<Real> mix(context(), learners, Leader{}, options);
    mix.replay({.values = strided(table, Layout::strided({rounds, learners}, {1, pitch}))},
               {.draws = strided(draws, Layout::strided({rounds, 2}, {1, rounds})),
                .weights = strided(weights, Layout::strided({rounds, 2, learners},
                                                            {1, learners * pitch, pitch}))});
    const Draws found = draws.to_vector();
    for (Index k = 0; k < 2 * rounds; ++k) ASSERT_EQ(found[k % 2 * rounds + k / 2], expected[k]);
    EXPECT_EQ(draw_totals(mix.account(1)), draw_totals(plain.account(1)));
  });
}

TEST_P(Switching, GoesOnFromACheckpointToTheSameBits) {
  const Numbers before = uniform(10 * learners);
  const Numbers after = uniform(10 * learners);
  const Numbers cloud = uniform(2 * learners);
  for (const Cost& cost :
       {increase_cost(places()), squared_cost(view(cloud, {learners, 2})), uneven_cost()}) {
    in_precision([&]<class Real>(Real) {
      const AggregatorOptions options{.batch = 2, .criteria = places(), .switching = cost};
      Aggregator<Real> mix(context(), learners, Leader{}, options);
      draws_of(mix, before);
      const Checkpoint saved = Checkpoint::from_bytes(mix.checkpoint().to_bytes());
      Aggregator<Real> opened(context(), saved);
      Aggregator<Real> restored(context(), learners, Leader{}, options);
      draws_of(restored, after);
      restored.restore(saved);
      const Draws expected = draws_of(mix, after);
      for (Aggregator<Real>* other : {&opened, &restored}) {
        EXPECT_EQ(draws_of(*other, after), expected);
        EXPECT_EQ(draw_totals(other->account(1)), draw_totals(mix.account(1)));
        EXPECT_TRUE(other->checkpoint().to_bytes() == mix.checkpoint().to_bytes());
      }
      Aggregator<Real> plain(context(), learners, Leader{}, {.batch = 2, .criteria = places()});
      EXPECT_TRUE(refused([&] { plain.restore(saved); }, {"switching", "left out here"}));
      EXPECT_TRUE(refused([&] { mix.restore(plain.checkpoint()); }, {"switching is left out"}));
    });
  }
}

TEST_P(Switching, NewcomersDrawAsIfTheyHadSlept) {
  constexpr Index rounds = 10;
  Rounds data = losses(2 * rounds, 1, learners);
  data.awake.assign(data.values.size(), 1);
  Numbers early;
  for (Index round = 0; round < rounds; ++round) {
    std::fill_n(&data.awake[round * learners + 3], 2, 0);
    std::copy_n(&data.values[round * learners], 3, std::back_inserter(early));
  }
  const Numbers late(data.values.begin() + rounds * learners, data.values.end());
  const Numbers known{3, 0.5, 8};
  for (const bool table : {false, true}) {
    const Cost cost = table ? uneven_cost() : absolute_cost(places());
    const Outcome whole = replay(data, MlPoly{}, {.criteria = places(), .switching = cost});
    in_precision([&]<class Real>(Real) {
      Aggregator<Real> mix(
          context(), 3, MlPoly{},
          {.criteria = known, .switching = table ? uneven_cost(3) : absolute_cost(known)});
      draws_of(mix, early);
      mix.add_learners(
          2, {.criteria = {1, 2}, .switching = table ? std::optional(cost) : std::nullopt});
      mix.add_problems(1);
      EXPECT_EQ(mix.account(1).switching_cost, 0);
      const Draws draws = draws_of(mix, late);
      for (Index k = 0; k < rounds; ++k) EXPECT_EQ(draws[2 * k], whole.draws[rounds + k]);
      EXPECT_EQ(mix.account().switching_cost, whole.accounts[0].switching_cost);
      Aggregator<Real> fresh(context(), learners, MlPoly{}, {.first_id = 1, .switching = cost});
      draws_of(fresh, late);
      EXPECT_EQ(mix.account(1).drawn_loss, fresh.account().drawn_loss);
    });
  }
}

TEST(SwitchingOptions, AreRefusedWithTheirReason) {
  const auto made = [](const AggregatorOptions& options, const Rule& rule = {}) {
    return [=] { return Aggregator<double>(Context::cpu(), learners, rule, options); };
  };
  const Cost cost = uneven_cost();
  EXPECT_TRUE(refused(made({.switching = uneven_cost(4)}), {"switching", "needs 5"}));
  EXPECT_TRUE(refused(made({.bandit = true, .switching = cost}), {"`bandit`", "Router"}));
  EXPECT_TRUE(refused(made({.delay = 1, .switching = cost}), {"`delay`", "Router"}));
  EXPECT_TRUE(refused(made({.block = 2, .switching = cost}), {"`block`"}));
  EXPECT_TRUE(refused(made({.levels = {0.5}, .switching = cost}), {"`levels`"}));
  EXPECT_TRUE(refused(made({.loss = square_loss(), .switching = cost}, Ridge{}), {"no draws"}));
  EXPECT_NO_THROW(validate({}, {.switching = cost}));

  Aggregator<double> mix = made({.switching = cost})();
  const std::string before = mix.checkpoint().to_bytes();
  const auto grown = [&](const NewLearners& added) {
    return [&, added] { mix.add_learners(1, added); };
  };
  EXPECT_TRUE(refused(grown({}), {"switching", "all 6 learners"}));
  EXPECT_TRUE(refused(grown({.switching = cost}), {"switching", "6 learners"}));
  EXPECT_TRUE(refused(grown({.switching = absolute_cost(Numbers(6))}), {"first 5 learners"}));
  EXPECT_TRUE(mix.checkpoint().to_bytes() == before);
  mix = made({})();
  EXPECT_TRUE(refused(grown({.switching = uneven_cost(6)}), {"no such cost"}));
}

}  // namespace
