// The forecasting rules and the meta-rules that combine them: formulas, invariances and bad input.

#include <algorithm>
#include <numeric>

#include "tests/rules/forecast/fixture.hpp"

namespace {

using namespace harness;
using namespace bregot;
using reference::Forecaster;

Rule rule_for(const Forecaster& settings) {
  const double forget = settings.forget;
  if (settings.rule == "ml-poly") return MlPoly{forget};
  if (settings.rule == "boa") return Boa{forget};
  if (settings.rule == "ml-prod") return MlProd{forget};
  if (settings.rule == "ml-ewa") return MlEwa{forget};
  if (settings.rule == "ogd") return Ogd{forget};
  if (settings.rule == "uniform") return Uniform{};
  return FixedShare{settings.rate, settings.share, forget};
}

std::vector<Forecaster> forecasters(bool gradient, double forget) {
  return {{"ml-poly", gradient, forget},
          {"boa", gradient, forget},
          {"ml-prod", gradient, forget},
          {"ml-ewa", gradient, forget},
          {"ogd", gradient, forget},
          {"uniform", gradient},
          {"fixed-share", gradient, 0, 0.25, 0.125},
          {"fixed-share", gradient, forget, 0.25, 0}};
}

class Rules : public Forecasting {
 protected:
  void expect_formulas(const Rounds& data, const std::string& loss, bool gradient, double forget,
                       const Numbers& prior = {}) {
    AggregatorOptions options{.prior = prior};
    if (!loss.empty()) options = {.prior = prior, .loss = Loss::parse(loss), .gradient = gradient};
    for (const Forecaster& settings : forecasters(gradient, forget)) {
      SCOPED_TRACE(testing::Message() << settings.rule << " " << loss << ", gradient " << gradient
                                      << ", forget " << forget);
      const Outcome got = replay(data, rule_for(settings), options);
      const auto want = reference::forecast(settings, data, loss, prior);
      for (Index t = 0; t < data.rounds; ++t) {
        ASSERT_LT(l1_distance(row_of(got.played, t * data.batch, data.learners), want.played[t]),
                  tolerance())
            << t;
      }
      EXPECT_LT(l1_distance(row_of(got.weights, 0, data.learners), want.weights), tolerance());
      const Account& account = got.accounts[0];
      const auto paid = static_cast<double>(want.paid);
      EXPECT_NEAR(account.forecast_loss.value_or(account.mixture_loss), paid,
                  tolerance() * (1 + std::fabs(paid)));
      EXPECT_FALSE(account.gap || account.regret_bound);
    }
  }

  void expect_sound(const Outcome& outcome, Index learners) {
    for (std::size_t first = 0; first < outcome.weights.size(); first += learners) {
      const auto weights = std::span(outcome.weights).subspan(first, learners);
      EXPECT_NEAR(std::accumulate(weights.begin(), weights.end(), 0.0), 1, tolerance());
      EXPECT_GE(std::ranges::min(weights), 0);
    }
    EXPECT_TRUE(std::isfinite(outcome.accounts[0].regret));
  }
};

/// What depends on how threads share a row.
class Teams : public Rules {};

TEST_P(Rules, CaseDoneByHand) {
  // The mixture says 2 for a target of 0, so r = 4 (2 − x) = (4, 0, −4). Then it says 3 for a
  // target of 4, so r = −2 (3 − x) = (0, 4, −4). B is 16, and R / (B + V) is equal for the first
  // two.
  const Outcome got = replay({2, 1, 3, {1, 2, 3, 3, 5, 1}, {0, 4}}, MlPoly{}, square());
  EXPECT_LT(max_distance(got.forecasts, Numbers{2, 3}), 8 * epsilon());
  EXPECT_LT(max_distance(got.weights, Numbers{0.5, 0.5, 0}), tolerance());
  EXPECT_NEAR(got.accounts[0].forecast_loss.value_or(0), 5, tolerance());
}

TEST_P(Rules, FollowTheirFormulas) {
  const Rounds data = contest(simulated() ? 6 : 40, 7);
  for (const bool gradient : {true, false}) {
    for (const double forget : {0.0, 0.125}) expect_formulas(data, "square", gradient, forget);
  }
}

TEST_P(Rules, TakeEveryKindOfLoss) {
  for (const char* loss : {"", "absolute", "pinball:0.9", "log", "log-wealth"}) {
    expect_formulas(contest(simulated() ? 3 : 20, 5, loss), loss, true, 0);
  }
}

TEST_P(Teams, FollowTheFormulasWithSleepersAndAPrior) {
  for (const Index learners : {6, 70}) {
    Rounds data = contest(simulated() ? 3 : 20, learners, "square", 2);
    add_naps(data);
    const Numbers prior = uniform(learners, 0.1, 1);
    expect_formulas(data, "square", learners == 6, learners == 6 ? 0.125 : 0, prior);
  }
}

TEST_P(Teams, TheMetaRuleWeighsTheBaseRulesForecasts) {
  const Rounds data = contest(simulated() ? 4 : 25, 9);
  // Fixed Share with a share but no rate: five rates, under BOA.
  Rounds base{data.rounds, 1, 5, Numbers(data.rounds * 5), data.targets};
  std::vector<reference::Replay> replays;
  for (const double rate : {0.5, 1.0, 2.0, 4.0, 8.0}) {
    replays.push_back(
        reference::forecast({"fixed-share", true, 0.01, rate, 0.125, true, 4}, data, "square"));
    for (Index t = 0; t < data.rounds; ++t) {
      base.values[t * 5 + std::ssize(replays) - 1] =
          static_cast<double>(replays.back().forecasts[t]);
    }
  }
  // In the first round the base rules agree, and the meta-rule learns nothing.
  const auto meta =
      reference::forecast({.rule = "boa", .clip = 4}, part_of(base, 1, data.rounds - 1), "square");
  reference::Vector weights(9);
  for (std::size_t m = 0; m < replays.size(); ++m) {
    for (std::size_t j = 0; j < weights.size(); ++j)
      weights[j] += meta.weights[m] * replays[m].weights[j];
  }
  const Outcome got = replay(data, FixedShare{.share = 0.125}, square());
  EXPECT_LT(max_distance(std::span(got.forecasts).subspan(1), meta.forecasts), 30 * tolerance());
  EXPECT_LT(max_distance(got.weights, weights), 30 * tolerance());
}

TEST_P(Teams, ReplayEqualsSingleRoundsBitForBit) {
  Rounds data = contest(3, 37, "square", 2);
  add_naps(data);
  AggregatorOptions options = square();
  options.criteria = ladder(37);
  for (const Rule& rule : {Rule(Auto{}), Rule(Mirror{})}) {
    const Outcome whole = replay(data, rule, options);
    const Outcome single = round_by_round(data, rule, options);
    EXPECT_EQ(whole.weights, single.weights);
    EXPECT_EQ(whole.played, single.played);
    EXPECT_EQ(whole.forecasts, single.forecasts);
    EXPECT_EQ(whole.draws, single.draws);
    EXPECT_EQ(whole.learner_losses, single.learner_losses);
    EXPECT_GT(whole.accounts[1].spending.value_or(Spending{}).mean, 0);
  }
}

TEST_P(Rules, ColumnOrderAndUnitsChangeNothing) {
  constexpr Index learners = 11;
  for (const char* loss : {"square", "absolute"}) {
    Rounds data = contest(simulated() ? 4 : 30, learners);
    add_naps(data);
    std::vector<Index> order(learners);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    for (const auto& [name, rule] : untuned_rules()) {
      if (simulated() && loss[0] == 'a' && name != "auto") continue;
      // ML-Prod's rate has a 1 in it. A power of two leaves the data's digits alone.
      const double unit = name == "ml-prod" ? 1 : (loss[0] == 's' ? 0x1p-40 : 0x1p60);
      Rounds other = data;
      for (Index k = 0; k < std::ssize(data.values); ++k) {
        const Index from = k / learners * learners + order[k % learners];
        other.values[k] = unit * data.values[from];
        other.awake[k] = data.awake[from];
      }
      for (double& target : other.targets) target *= unit;
      const Outcome one = replay(data, rule, {.loss = Loss::parse(loss)});
      const Outcome two = replay(other, rule, {.loss = Loss::parse(loss)});
      for (Index j = 0; j < learners; ++j) {
        EXPECT_NEAR(two.weights[j], one.weights[order[j]], 30 * tolerance()) << name << " " << loss;
      }
    }
  }
}

TEST_P(Rules, DegenerateTablesGiveSoundWeights) {
  const Index rounds = simulated() ? 3 : 30;
  Rounds identical = contest(rounds, 3);
  Rounds exact = identical;
  Rounds outlier = identical;
  for (Index k = 0; k < rounds * 3; ++k) {
    identical.values[k] = identical.values[k / 3 * 3];
    exact.values[k] = exact.targets[k / 3];
  }
  outlier.values[4] = GetParam().single ? 1e17 : 1e150;
  for (const auto& [name, rule] : untuned_rules()) {
    SCOPED_TRACE(name);
    EXPECT_NEAR(replay(contest(rounds, 1), rule, square()).weights[0], 1, tolerance());
    for (const Rounds& level : {identical, exact}) {
      EXPECT_LT(max_distance(replay(level, rule, square()).weights, Numbers(3, 1.0 / 3)),
                tolerance());
    }
    const Outcome got = replay(outlier, rule, square());
    EXPECT_TRUE(got.statuses.empty());
    expect_sound(got, 3);
  }
}

TEST_P(Rules, AutoLeavesAnOutlierBehind) {
  if (simulated()) GTEST_SKIP() << "too long for a simulator";
  Rounds clean = contest(1500, 5);
  for (std::size_t k = 0; k < clean.values.size(); ++k)
    clean.values[k] += static_cast<double>(k % 5);
  const auto late_loss = [&](const Rounds& data) {
    const Numbers forecasts = replay(data, Auto{}, square()).forecasts;
    double sum = 0;
    for (Index t = 1000; t < data.rounds; ++t) sum += std::pow(forecasts[t] - data.targets[t], 2);
    return sum;
  };
  for (const Index round : {0, 10}) {
    Rounds bad_target = clean;
    Rounds bad_forecast = clean;
    bad_target.targets[round] = bad_forecast.values[round * 5] = 1e6;
    EXPECT_LT(late_loss(bad_target), 1.25 * late_loss(clean)) << round;
    EXPECT_LT(late_loss(bad_forecast), 1.25 * late_loss(clean)) << round;
  }
}

TEST(TunedRules, DoNotAmplifyRoundingOverALongRun) {
  // Each learner has a bias that drifts, which makes a fast rule swing between them.
  constexpr Index rounds = 2000;
  constexpr Index learners = 20;
  Numbers table(rounds * learners);
  const Numbers targets(rounds, 10);
  for (Index k = 0; k < std::ssize(table); ++k) {
    const auto [t, j] = std::div(k, learners);
    table[k] = 10 + std::sin(static_cast<double>(t * (j + 3)) / 500) +
               std::sin(static_cast<double>(k * k % 1009)) / 4;
  }
  for (const Rule& rule : {Rule(Auto{}), Rule(Mirror{}), Rule(FixedShare{})}) {
    std::array<Numbers, 2> forecasts{Numbers(rounds), Numbers(rounds)};
    for (const Index reversed : {0, 1}) {
      Aggregator<double> mix(Context::cpu(), learners, rule, {.loss = square_loss()});
      mix.replay({{&table[reversed * (learners - 1)],
                   Layout::strided({rounds, learners}, {learners, 1 - 2 * reversed})},
                  targets},
                 {.forecasts = forecasts.at(reversed)});
    }
    EXPECT_LT(max_distance(forecasts[0], forecasts[1]), 1e-8);
  }
}

TEST_P(Rules, ARoundOfBadDataIsNamedAndTeachesNothing) {
  struct Case {
    const char* loss;
    Numbers Rounds::* table;
    double value;
    Cause cause;
  };
  const double huge = GetParam().single ? 1e30 : 1e200;
  for (const Case& bad : {Case{"square", &Rounds::values, NAN, Cause::value},
                          Case{"square", &Rounds::values, huge, Cause::overflow},
                          Case{"square", &Rounds::awake, 2, Cause::wakefulness},
                          Case{"percentage", &Rounds::targets, 0, Cause::zero_target},
                          Case{"log", &Rounds::targets, -1, Cause::outcome},
                          Case{"log", &Rounds::values, 1.5, Cause::probability},
                          Case{"log-wealth", &Rounds::values, -0.25, Cause::price}}) {
    Rounds data = contest(3, 4, bad.loss);
    data.awake.assign(12, 1);
    const Rounds good = part_of(data, 0, 2);
    (data.*bad.table).back() = bad.value;
    for (const Rule& rule : {Rule(Boa{}), Rule(Mirror{}), Rule(Leader{})}) {
      const AggregatorOptions options{.loss = Loss::parse(bad.loss)};
      const Outcome got = replay(data, rule, options);
      ASSERT_EQ(got.statuses.size(), 1U) << bad.loss << " " << bad.value;
      const Status& status = got.statuses[0];
      EXPECT_EQ(std::tuple(status.cause, status.round, status.count), std::tuple(bad.cause, 2, 1));
      EXPECT_EQ(status.learner, bad.table == &Rounds::targets ? -1 : 3);
      EXPECT_EQ(got.weights, replay(good, rule, options).weights);
    }
  }
}

TEST_P(Rules, ARoundWithNobodyAwakeIsIdle) {
  Rounds data = contest(3, 4);
  data.awake.assign(12, 1);
  const Rounds good = part_of(data, 0, 2);
  std::fill_n(data.awake.begin() + 8, 4, 0);
  for (const Rule& rule : {Rule(Auto{}), Rule(Mirror{})}) {
    const Outcome got = replay(data, rule, square());
    EXPECT_EQ(got.accounts[0].idle_rounds, 1);
    EXPECT_TRUE(std::isnan(got.forecasts[2]) && got.statuses.empty());
    EXPECT_EQ(got.weights, replay(good, rule, square()).weights);
  }
}

TEST_P(Rules, ASureAndWrongProbabilityCostsAFiniteLoss) {
  const Outcome got = replay({1, 1, 2, {0, 1}, {1}}, Uniform{}, {.loss = log_loss()});
  EXPECT_LT(max_distance(got.learner_losses[0], Numbers{15 * std::log(10.0), 0}), 1e-5);
}

TEST_P(Rules, AutoKeepsHalfTheWealthOfEqualWeights) {
  // Each day's winner is the next day's loser.
  Rounds prices{simulated() ? 12 : 60, 1, 2};
  for (Index t = 0; t < prices.rounds; ++t)
    prices.values.insert(prices.values.end(), {t % 2 == 0 ? 2 : 0.5, t % 2 == 0 ? 0.5 : 2});
  const Account account = replay(prices, Auto{}, {.loss = log_wealth_loss()}).accounts[0];
  EXPECT_NEAR(account.uniform_loss, -static_cast<double>(prices.rounds) * std::log(1.25),
              tolerance());
  EXPECT_LT(account.forecast_loss.value_or(0), account.uniform_loss + std::log(2) + tolerance());
}

TEST_P(Rules, ALearnerWithoutPriorWeightGetsNone) {
  AggregatorOptions options = square();
  options.prior = {0, 1, 2, 1};
  const Rounds data = contest(simulated() ? 3 : 20, 4);
  for (const auto& [name, rule] : untuned_rules()) {
    const Outcome got = replay(data, rule, options);
    expect_sound(got, 4);
    if (name != "ogd" && name != "fixed-share") {
      EXPECT_EQ(got.weights[0], 0) << name;
    }
  }
}

TEST_P(Rules, TunedRulesFollowABestLearnerThatMoves) {
  if (simulated()) GTEST_SKIP() << "too long for a simulator";
  Rounds data = losses(600, 1, 6);
  for (Index t = 0; t < data.rounds; ++t) data.values[t * 6 + t / 100] *= 0.125;
  const Numbers criteria = ladder(6);
  // The best path pays about 38, and any fixed learner 256.
  for (const Rule& rule :
       {Rule(FixedShare{}), Rule(Tracking{absolute_cost(criteria)}), Rule(MlPoly{0.1})}) {
    EXPECT_LT(replay(data, rule).accounts[0].mixture_loss, 110);
  }
}

TEST_P(Rules, TunedMirrorIsNearlyAsGoodAsItsBestRate) {
  if (simulated()) GTEST_SKIP() << "too long for a simulator";
  const Rounds data = contest(1000, 10);
  double best = HUGE_VAL;
  for (const double rate : {1e-3, 1e-2, 1e-1, 1.0}) {
    best = std::min(
        best, replay(data, Mirror{.rate = rate}, square()).accounts[0].forecast_loss.value_or(0));
  }
  EXPECT_LT(replay(data, Mirror{}, square()).accounts[0].forecast_loss.value_or(HUGE_VAL),
            1.1 * best);
}

TEST_P(Rules, EachProblemOfATunedBatchIsAsAlone) {
  Rounds data = contest(3, 4, "square", 2);
  add_naps(data);
  const Numbers criteria = ladder(4);
  const Numbers priors = uniform(8, 0.1, 1);
  for (const Rule& rule :
       {Rule(Auto{}), Rule(Mirror{euclidean()}), Rule(Tracking{absolute_cost(criteria), 1.0})}) {
    const Outcome both = replay(data, rule, {.prior = priors, .loss = square_loss()});
    const Outcome second =
        replay(problem_of(data, 1), rule,
               {.prior = {priors.begin() + 4, priors.end()}, .loss = square_loss()});
    EXPECT_LT(max_distance(std::span(both.weights).subspan(4), second.weights), tolerance());
  }
}

TEST_P(Rules, AutoAndATunedMirrorKeepToABudget) {
  Rounds data = contest(simulated() ? 3 : 30, 5);
  add_naps(data);
  for (const Rule& rule : {Rule(Auto{}), Rule(Mirror{})}) {
    const Outcome got =
        replay(data, rule, {.loss = square_loss(), .criteria = ladder(5), .budgets = {0.75}});
    EXPECT_TRUE(got.statuses.empty());
    EXPECT_LE(got.accounts[0].spending.value_or(Spending{.most = 1}).most, 0.75 + 8 * epsilon());
  }
}

TEST(ForecastThreads, ChangeNoBit) {
  constexpr Index learners = 40000;
  std::vector<double> table(4 * learners);
  for (std::size_t k = 0; k < table.size(); ++k)
    table[k] = std::sin(static_cast<double>(k * k % 1009));
  const std::vector<double> targets{0.5, -0.25, 0.125, 0.75};
  const auto weights = [&](const Rule& rule, int threads) {
    Aggregator<double> mix(Context::cpu({threads}), learners, rule,
                           {.loss = square_loss(), .delay = 1});
    mix.replay({view(table, {4, learners}), targets});
    return mix.weights().to_vector();
  };
  for (const Rule& rule : {Rule(Auto{}), Rule(Ogd{}), Rule(Mirror{})})
    EXPECT_EQ(weights(rule, 1), weights(rule, 2));
}

TEST(ForecastArguments, AreRefusedByName) {
  const auto making = [](const Rule& rule, const AggregatorOptions& options = {}) {
    return [=] { return Aggregator<double>(Context::cpu(), 2, rule, options); };
  };
  EXPECT_TRUE(refused(making(Boa{1}), {"forget", "below 1"}));
  EXPECT_TRUE(refused(making(FixedShare{.share = 2}), {"share", "2"}));
  EXPECT_TRUE(refused(making(FixedShare{.forget = 0.5}), {"`share` 0"}));
  EXPECT_TRUE(refused(making(Ridge{}), {"ridge", "square"}));
  EXPECT_TRUE(refused(making(Ridge{-1}, {.loss = square_loss()}), {"penalty", "-1"}));
  EXPECT_TRUE(refused(making(MlPoly{}, {.criteria = {1, 2}, .budgets = {1}}), {"budget"}));
  EXPECT_TRUE(refused(making(MlPoly{}, {.bandit = true}), {"bandit"}));
  EXPECT_TRUE(refused(making(Leader{}, {.bandit = true, .delay = 1}), {"delay", "bandit"}));
  EXPECT_TRUE(refused(making(Auto{}, {.delay = -1}), {"delay", "-1"}));
  EXPECT_TRUE(refused(making(Auto{}, {.block = 0}), {"block", "0"}));
  EXPECT_TRUE(refused(making(Auto{}, {.levels = {0.25, 0.75}}), {"batch", "multiple"}));
  EXPECT_TRUE(refused(making(Auto{}, {.batch = 2, .levels = {0.75, 0.25}}), {"rise"}));
  EXPECT_TRUE(
      refused(making(Auto{}, {.loss = square_loss(), .levels = {0.5}}), {"levels", "square"}));
  auto portfolio = making(Auto{}, {.loss = log_wealth_loss()})();
  EXPECT_TRUE(refused([&] { portfolio.update(Numbers{1, 1}, 1); }, {"log-wealth", "none"}));
}

BREGOT_ON_EVERY_TARGET(Rules);
BREGOT_ON_EVERY_TARGET(Teams);

}  // namespace
