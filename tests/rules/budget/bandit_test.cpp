// Bandit feedback and the averaged weights.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/rules/budget/reference.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/refusal.hpp"

namespace {

using namespace harness;
using reference::Vector;

class Bandit : public Suite {};
BREGOT_ON_EVERY_TARGET(Bandit);

TEST_P(Bandit, LearnsFromTheWeightedLossOfTheDraw) {
  const Numbers criteria{1, 2, 3, 5, 8, 13};
  const Rounds data = losses(8, 1, 6);
  for (const double budget : {3.0, HUGE_VAL}) {
    const Outcome got =
        replay(data, {}, {.seed = 3, .criteria = criteria, .budgets = {budget}, .bandit = true});
    reference::Budgeted slow({"tsallis:0.5"}, criteria, std::min(budget, 100.0));
    double mixture_loss = 0;
    double mean = data.values[got.draws[0]];
    double least = mean;
    double deviation = 0;
    double peak = 0;
    for (Index t = 0; t < data.rounds; ++t) {
      ASSERT_LT(l1_distance(row_of(got.played, t, 6), slow.weights),
                GetParam().single ? 3e-4 : 1e-10);
      for (Index i = 0; i < 6; ++i) mixture_loss += got.played[6 * t + i] * data.values[6 * t + i];
      Vector estimate(6);
      double loss = data.values[6 * t + got.draws[t]];
      if (peak > 0) loss = std::clamp(loss, mean - 2 * peak, mean + 2 * peak);
      peak = std::max(peak, std::fabs(loss - mean));
      const double baseline = std::max(mean - 1.5 * deviation, least);
      const auto weight = slow.weights[got.draws[t]];
      const auto most_gain =
          std::isinf(slow.rate) ? HUGE_VALL : 0.5L / std::sqrt(weight) / slow.rate;
      if (t >= 2) estimate[got.draws[t]] = std::max((loss - baseline) / weight, -most_gain);
      slow.learn(estimate);
      deviation += (std::fabs(loss - mean) - deviation) / static_cast<double>(t + 1);
      mean += (loss - mean) / static_cast<double>(t + 1);
      least = std::min(least, loss);
    }
    EXPECT_NEAR(got.accounts[0].mixture_loss, mixture_loss, 64 * epsilon());
    EXPECT_FALSE(got.accounts[0].regret_bound);
  }
}

TEST_P(Bandit, TheDrawnValueAloneGivesTheSameWeightsAsTheTable) {
  const Numbers criteria{1, 2, 3, 5, 8};
  Rounds data = forecasts(6, 2, 5, "square");
  add_sleepers(data, 0.2, false);
  const std::vector<bregot::Rule> rules{{}, bregot::Transport{bregot::absolute_cost(criteria)}};
  for (const bregot::Rule& rule : rules) {
    const bregot::AggregatorOptions options{
        .batch = 2, .loss = bregot::square_loss(), .bandit = true};
    const Outcome table = replay(data, rule, options);
    in_precision([&]<class Real>(Real) {
      bregot::Aggregator<Real> mix(context(), 5, rule, options);
      const std::vector<Real> awake(data.awake.begin(), data.awake.end());
      const std::vector<Real> targets(data.targets.begin(), data.targets.end());
      std::vector<Real> seen;
      double paid = 0;
      for (Index t = 0; t < data.rounds; ++t) {
        const bregot::View<const Real> now(awake.data() + 10 * t, {2, 5});
        const std::vector<Index> draws = mix.draw(now).to_vector();
        for (const Index b : {0, 1}) seen.push_back(Real(data.values[10 * t + 5 * b + draws[b]]));
        paid += std::pow(seen[2 * t] - targets[2 * t], 2);
        mix.update({.targets = {targets.data() + 2 * t, {2}},
                    .awake = now,
                    .drawn = {seen.data() + 2 * t, {2}}});
      }
      const std::vector<Real> weights = mix.weights().to_vector();
      EXPECT_EQ(Numbers(weights.begin(), weights.end()), table.weights);
      EXPECT_NEAR(mix.account().mixture_loss, paid, 16 * epsilon() * paid);
      EXPECT_EQ(mix.account().drawn_loss, table.accounts[0].drawn_loss);

      bregot::Aggregator<Real> again(context(), 5, rule, options);
      again.replay({.targets = bregot::view(targets, {6, 2}),
                    .awake = bregot::view(awake, {6, 2, 5}),
                    .drawn = bregot::view(seen, {6, 2})});
      EXPECT_EQ(again.weights().to_vector(), weights);
      std::vector<Real> mixed(seen.size());
      EXPECT_THROW(again.replay({.targets = bregot::view(targets, {6, 2}),
                                 .drawn = bregot::view(seen, {6, 2})},
                                {.forecasts = bregot::view(mixed, {6, 2})}),
                   bregot::ArgumentError);
    });
  }
}

TEST_P(Bandit, ABadLossSkipsTheRound) {
  in_precision([&]<class Real>(Real) {
    bregot::Aggregator<Real> mix(context(), 3, {}, {.bandit = true});
    const std::vector<Real> before = mix.weights().to_vector();
    const Index draw = mix.draw().item();
    mix.update({.drawn = std::vector<Real>{NAN}});
    const std::vector<bregot::Status> statuses = mix.statuses();
    ASSERT_EQ(statuses.size(), 1U);
    EXPECT_EQ(statuses[0].learner, draw);
    EXPECT_THROW(mix.check(), bregot::DataError);
    EXPECT_EQ(mix.weights().to_vector(), before);
  });
}

TEST_P(Bandit, TheOffsetAndScaleOfTheLossesChangeNoWeight) {
  const Numbers criteria{1, 2, 3, 5};
  Rounds data = losses(simulated() ? 6 : 60, 1, 4);
  for (double& loss : data.values) loss = std::round(64 * loss) / 64;
  for (const bregot::Rule& rule :
       {bregot::Rule(), bregot::Rule(bregot::Leader{}),
        bregot::Rule(bregot::Transport{bregot::absolute_cost(criteria)})}) {
    const Outcome want = replay(data, rule, {.bandit = true});
    for (const auto& [scale, offset] : {std::pair{16.0, 200.0}, {0.125, -1.0}}) {
      Rounds moved = data;
      for (double& loss : moved.values) loss = scale * loss + offset;
      const Outcome got = replay(moved, rule, {.bandit = true});
      EXPECT_EQ(got.draws, want.draws);
      EXPECT_LT(max_distance(got.played, want.played), GetParam().single ? 1e-3 : 1e-9);
    }
  }
}

TEST_P(Bandit, FeedbackGoesToTheLearnerThatWasDrawnOrIsRefused) {
  in_precision([&]<class Real>(Real) {
    const std::vector<Real> loss{1};
    const std::vector<Real> awake{0, 0, 1, 1};
    bregot::Aggregator<Real> mix(context(), 4, {}, {.bandit = true});
    const Index ran = mix.draw(awake).item();
    EXPECT_TRUE(refused([&] { mix.update({.drawn = loss}); }, {"awake", "give both"}));
    mix.update({.awake = std::vector<Real>{1, 1, 0, 0}, .drawn = loss});
    EXPECT_EQ(mix.statuses().at(0).cause, bregot::Cause::not_drawn);
    EXPECT_EQ(mix.statuses().at(0).value, ran);
    mix.clear_statuses();
    EXPECT_TRUE(refused([&] { mix.update({.drawn = loss}); }, {"nothing was drawn"}));

    // Two requests are in flight when a third is sent.
    for (const Real earlier : {1, 2})
      mix.update({.drawn = std::vector{earlier}, .learner = mix.draw()});
    static_cast<void>(mix.draw());
    const std::vector<Index> second = mix.draw().to_vector();
    mix.update({.drawn = loss});
    static_cast<void>(mix.draw());
    EXPECT_TRUE(refused([&] { mix.update({.drawn = loss}); }, {"earlier", "`learner`"}));
    mix.update({.drawn = std::vector<Real>{3}, .learner = second});
    const std::vector<Real> weights = mix.weights().to_vector();
    EXPECT_EQ(std::ranges::min_element(weights) - weights.begin(), second[0]);
    mix.update({.drawn = loss, .learner = std::vector<Index>{4}});
    EXPECT_THROW(mix.check(), bregot::DataError);
  });
}

TEST(BanditAccount, FindsTheBestLearnerFarFromZero) {
  std::mt19937_64 random(3);
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    bregot::Aggregator<double> mix(bregot::Context::cpu(), 4, {}, {.seed = seed, .bandit = true});
    const Numbers latencies{206, 200, 208, 210};
    double lost = 0;
    for (int round = 0; round < 2000; ++round) {
      const double latency = latencies[mix.draw().item()];
      lost += latency - 200;
      mix.update({.drawn = Numbers{std::normal_distribution(latency, 4.0)(random)}});
    }
    EXPECT_EQ(mix.account().best_learner, 1);
    EXPECT_LT(lost, 2000 * 6 / 5);  // Equal weights lose 6 a round.
  }
}

/// The least share of the last draws, over several seeds, that goes to the fastest of five models.
/// `in_flight` requests are always waiting, and the one in round `timeout` takes 200 s.
double share_of_the_fastest(std::size_t in_flight, int timeout) {
  const Numbers latencies{225, 222, 230, 215, 227};
  double least = 1;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    std::mt19937_64 random(seed);
    bregot::Aggregator<double> mix(bregot::Context::cpu(), 5, {}, {.seed = seed, .bandit = true});
    std::vector<Index> draws;
    for (int round = 0; round < 5000; ++round) {
      while (draws.size() < round + in_flight) draws.push_back(mix.draw().item());
      const Index ran = draws[round];
      const double latency = std::normal_distribution(latencies[ran], 10.0)(random);
      mix.update({.drawn = Numbers{round == timeout ? 2e5 : latency}, .learner = std::array{ran}});
    }
    least =
        std::min(least, static_cast<double>(std::count(draws.end() - 1000, draws.end(), 3)) / 1000);
  }
  return least;
}

TEST(BanditRegret, SurvivesRequestsInFlightAndOneOutlier) {
  EXPECT_GT(share_of_the_fastest(20, -1), 0.9);
  for (const int timeout : {0, 1, 2, 500})
    EXPECT_GT(share_of_the_fastest(1, timeout), 0.9) << timeout;
}

// The hardest instance: one learner is better by √(p / T), too little to tell for sure. A round's
// gap is at most λ √p in the mean and R is 2 √p, so the mean regret is at most 2 Γ ≤ 4 √(p T) + ….
TEST(BanditRegret, GrowsLikeTheRootOfLearnersTimesRounds) {
  constexpr Index seeds = 8;
  std::mt19937_64 random(7);
  for (const Index learners : {4, 32}) {
    for (const Index rounds : {1000, 10000}) {
      const double root = std::sqrt(static_cast<double>(learners * rounds));
      for (const double edge : {std::min(0.4, 4 * root / static_cast<double>(rounds)), 0.4}) {
        std::vector<float> table;
        table.reserve(rounds * learners);
        for (Index k = 0; k < rounds * learners; ++k) {
          table.push_back(
              std::bernoulli_distribution(k % learners == 2 ? 0.5 - edge : 0.5)(random) ? 1 : 0);
        }
        Numbers criteria(learners, 1);
        criteria[0] = 9;
        for (const Numbers& budgets : {Numbers{}, Numbers{1.1}}) {
          bregot::Aggregator<float> mix(bregot::Context::cpu({.threads = 1}), learners, {},
                                        {.batch = budgets.empty() ? seeds : 2,
                                         .criteria = criteria,
                                         .budgets = budgets,
                                         .bandit = true});
          mix.replay(bregot::view(table, {rounds, learners}));
          double regret = 0;
          for (const bregot::Account& account : mix.accounts()) {
            regret += (account.drawn_loss.value_or(NAN) - account.best_loss) /
                      static_cast<double>(mix.batch());
          }
          // Equal weights would lose 3 √(p T) or more.
          EXPECT_LT(regret, 2 * root) << learners << " learners, " << rounds << " rounds, " << edge;
        }
      }
    }
  }
}

TEST(BanditArguments, AreRefusedWithTheCause) {
  const auto context = bregot::Context::cpu();
  using Mix = bregot::Aggregator<double>;
  const Numbers one{1};
  const Numbers two{1, 2};
  EXPECT_TRUE(refused([&] { Mix(context, 2, bregot::Leader{bregot::chi2()}, {.bandit = true}); },
                      {"chi2 cuts weights to 0"}));
  EXPECT_TRUE(refused(
      [&] {
        Mix(context, 2, {}, {.loss = bregot::square_loss(), .gradient = true, .bandit = true});
      },
      {"`gradient`", "`bandit`"}));
  EXPECT_TRUE(refused(
      [&] {
        Mix(context, 2, bregot::Leader{{}, 1, bregot::Correction::quadratic}, {.bandit = true});
      },
      {"quadratic `correction`"}));
  EXPECT_TRUE(refused([&] { Mix(context, 2).update({.drawn = one}); }, {"option bandit"}));
  EXPECT_TRUE(
      refused([&] { Mix(context, 2, {}, {.bandit = true}).update({.values = two, .drawn = one}); },
              {"not both"}));
  EXPECT_TRUE(
      refused([&] { Mix(context, 2, {}, {.batch = 2, .bandit = true}).update({.drawn = one}); },
              {"each needs a value"}));
  EXPECT_TRUE(refused([&] { (void)Mix(context, 2).averaged_weights(); }, {"option average"}));
}

class Averaging : public Suite {};
BREGOT_ON_EVERY_TARGET(Averaging);

TEST_P(Averaging, IsTheMeanOfTheWeightsPlayed) {
  const Index rounds = simulated() ? 12 : 10000;
  Rounds data = losses(rounds, 2, 7);
  add_sleepers(data, 0.2, true);
  data.awake[0] = 1;
  data.values[0] = NAN;  // A skipped round does not count.
  in_precision([&]<class Real>(Real) {
    const std::vector<Real> values(data.values.begin(), data.values.end());
    const std::vector<Real> awake(data.awake.begin(), data.awake.end());
    std::vector<Real> played(values.size());
    const bregot::Layout table{rounds, 2, 7};
    bregot::Aggregator<Real> mix(
        context(), 7, {}, {.batch = 2, .on_bad_data = bregot::OnBadData::record, .average = true});
    mix.replay({.values = bregot::view(values, table), .awake = bregot::view(awake, table)},
               {.weights = bregot::view(played, table)});
    const std::vector<Real> means = mix.averaged_weights().to_vector();
    for (Index k = 0; k < 14; ++k) {
      const bregot::Account account = mix.account(k / 7);
      long double sum = 0;
      for (Index t = 0; t < rounds; ++t) sum += played[14 * t + k];
      const Index learned = rounds - account.skipped_rounds - account.idle_rounds;
      EXPECT_NEAR(means[k], sum / learned, GetParam().single ? 1e-7 : 1e-13);
    }
  });
}

}  // namespace
