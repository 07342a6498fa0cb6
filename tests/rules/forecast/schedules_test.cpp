// Delays, blocks, series of unequal length and grids of levels.

#include <algorithm>
#include <numbers>

#include "tests/rules/forecast/fixture.hpp"

namespace {

using namespace harness;
using namespace bregot;

class Schedules : public Forecasting {};

TEST_P(Schedules, ARoundIsChargedForTheWeightsThatForecastIt) {
  const Rounds data = contest(simulated() ? 8 : 24, 5);
  const Numbers criteria = ladder(5);
  for (const Rule& rule :
       {Rule(MlPoly{}), Rule(Leader{}), Rule(Transport{absolute_cost(criteria)})}) {
    const Outcome prompt = replay(data, rule, square());
    for (const auto& [delay, block] : {std::pair{1, 1}, {0, 3}, {4, 3}, {2, 2}, {40, 1}}) {
      if (simulated() && block != 3) continue;
      const Outcome late =
          replay(data, rule, {.loss = square_loss(), .delay = delay, .block = block});
      double paid = 0;
      for (Index t = 0; t < data.rounds; ++t) {
        const Index known = std::max<Index>(t / block * block - delay, 0);
        EXPECT_LT(l1_distance(row_of(late.played, t, 5), row_of(prompt.played, known, 5)),
                  tolerance())
            << "delay " << delay << ", block " << block << ", round " << t;
        paid += std::pow(late.forecasts[t] - data.targets[t], 2);
      }
      EXPECT_NEAR(late.accounts[0].forecast_loss.value_or(0), paid, paid * tolerance());
      EXPECT_LT(max_distance(late.weights, prompt.weights), tolerance());
      EXPECT_FALSE(late.accounts[0].gap);
    }
  }
}

TEST_P(Schedules, TheAccountHasWhatALiveProgramIssued) {
  constexpr Index delay = 2;
  Rounds data = contest(simulated() ? 5 : 20, 4);
  add_naps(data);
  for (const Rule& rule : {Rule(FixedShare{.share = 0.125}), Rule(Mirror{})}) {
    in_precision([&]<class Real>(Real) {
      Aggregator<Real> mix(context(), 4, rule, {.loss = square_loss(), .delay = delay});
      const std::vector<Real> values(data.values.begin(), data.values.end());
      const std::vector<Real> awake(data.awake.begin(), data.awake.end());
      Numbers issued;
      Numbers charged;
      for (Index t = 0; t < data.rounds; ++t) {
        issued.push_back(mix.forecast({&values[t * 4], {4}}, {&awake[t * 4], {4}}).item());
        if (t >= delay) charged.push_back(feed(mix, part_of(data, t - delay, 1))[0]);
      }
      issued.resize(charged.size());
      EXPECT_LT(max_distance(issued, charged), tolerance());
    });
  }
}

TEST_P(Schedules, NoForecastDependsOnATargetThatHasNotArrived) {
  Rounds data = contest(7, 4);
  const AggregatorOptions options{.loss = square_loss(), .delay = 1, .block = 2};
  const Numbers before = replay(data, Auto{}, options).forecasts;
  data.targets[3] += 8;  // Known from round 5 on, so first used by the block of round 6.
  const Numbers after = replay(data, Auto{}, options).forecasts;
  EXPECT_TRUE(std::equal(before.begin(), before.end() - 1, after.begin()));
  EXPECT_NE(before.back(), after.back());
}

TEST_P(Schedules, SeriesOfUnequalLengthAreAsAlone) {
  Rounds data = contest(4, 3, "square", 3);
  const std::vector<Index> lengths{2, 0, 9};
  for (Index t = 2; t < 4; ++t) data.targets[t * 3] = data.targets[t * 3 + 1] = NAN;
  const Numbers criteria = ladder(3);
  for (const Rule& rule :
       {Rule(Boa{}), Rule(Leader{}), Rule(Mirror{}), Rule(Transport{absolute_cost(criteria)})}) {
    in_precision([&]<class Real>(Real) {
      Aggregator<Real> mix(context(), 3, rule, {.batch = 3, .loss = square_loss()});
      feed(mix, data, lengths);
      const auto weights = mix.weights().to_vector();
      for (const Index b : {0, 1, 2}) {
        const Index rounds = std::min<Index>(lengths[b], 4);
        EXPECT_EQ(mix.account(b).rounds, rounds);
        const Numbers alone =
            rounds == 0 ? Numbers{}
                        : replay(part_of(problem_of(data, b), 0, rounds), rule, square()).weights;
        for (Index j = 0; j < std::ssize(alone); ++j)
          EXPECT_NEAR(weights[b * 3 + j], alone[j], tolerance());
      }
    });
  }
}

TEST_P(Schedules, LevelsAreSortedAndScored) {
  const Numbers levels{0.375, 0.5, 0.875};
  // Each level has other learners, so their forecasts cross.
  Rounds data = contest(simulated() ? 3 : 30, 4, "square", 6);
  for (Index k = 0; k < std::ssize(data.targets); ++k) data.targets[k] = data.targets[k / 3 * 3];
  for (const Rule& rule : {Rule(Boa{}), Rule(Leader{})}) {
    const Outcome got = replay(data, rule, {.levels = levels});
    std::vector<Outcome> alone;
    for (Index b = 3; b < 6; ++b)
      alone.push_back(replay(problem_of(data, b), rule, {.loss = pinball_loss(levels[b - 3])}));
    Numbers losses(3);
    bool crossed = false;
    for (Index t = 0; t < data.rounds; ++t) {
      Numbers quantiles{alone[0].forecasts[t], alone[1].forecasts[t], alone[2].forecasts[t]};
      crossed = crossed || !std::ranges::is_sorted(quantiles);
      std::ranges::sort(quantiles);
      EXPECT_LT(max_distance(std::span(got.forecasts).subspan(t * 6 + 3, 3), quantiles),
                tolerance());
      for (std::size_t k = 0; k < 3; ++k) {
        const double error = quantiles[k] - data.targets[t * 6 + 3];
        losses[k] += ((error > 0 ? 1 : 0) - levels[k]) * error;
      }
    }
    EXPECT_TRUE(crossed);
    const double crps = 2 * (0.5 * losses[0] + 0.5 * losses[1] + 0.5 * losses[2]) / 1.5;
    for (std::size_t k = 0; k < 3; ++k) {
      EXPECT_NEAR(got.accounts[3 + k].quantile_loss.value_or(0), losses[k],
                  losses[k] * tolerance());
      EXPECT_NEAR(got.accounts[3 + k].crps.value_or(0), crps, crps * tolerance());
    }
    const Outcome live = round_by_round(data, rule, {.levels = levels});
    EXPECT_EQ(live.forecasts, got.forecasts);
    EXPECT_EQ(live.accounts[0].crps, got.accounts[0].crps);
  }
}

TEST(Levels, LearnTheQuantilesOfTheTarget) {
  constexpr Index rounds = 4000;
  const Numbers levels{0.1, 0.5, 0.9};
  const Numbers ends{0, 1};
  Numbers targets(rounds);
  for (Index t = 0; t < rounds; ++t)
    targets[t] = std::fmod(static_cast<double>(t) * std::numbers::phi, 1.0);
  Aggregator<double> mix(Context::cpu(), 2, Auto{}, {.batch = 3, .levels = levels});
  mix.replay({{ends.data(), Layout::strided({rounds, 2}, {0, 1})}, targets});
  EXPECT_LT(max_distance(mix.forecast(ends).to_vector(), levels), 0.05);
  // The true quantiles of a uniform target pay τ (1 − τ) / 2.
  const double least = 2 * (0.5 * 0.045 + 0.8 * 0.125 + 0.5 * 0.045) / 1.8;
  EXPECT_NEAR(mix.account(1).crps.value_or(0) / rounds, least, 0.05 * least);
}

BREGOT_ON_EVERY_TARGET(Schedules);

}  // namespace
