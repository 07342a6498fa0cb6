// The guard of `Auto`, and the best learner among sleepers.

#include <algorithm>
#include <limits>

#include "tests/rules/forecast/fixture.hpp"

namespace {

using namespace harness;
using namespace bregot;

double median_of(Numbers values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Whether each forecast is wild, as docs/forecasting.md defines it, where only a minority is and
/// no other learner becomes a suspect.
std::vector<bool> wild_by_formula(const Rounds& data, Index block) {
  std::vector<bool> wild;
  double record = 0;
  double issued = 0;
  for (Index t = 0; t < data.rounds; ++t) {
    if (t % block == 0) issued = std::exchange(record, 0.99 * record);
    Numbers row = part_of(data, t, 1).values;
    std::erase_if(row, [](double x) { return std::isnan(x) || std::fabs(x) > 1000; });
    const double centre = median_of(row);
    double nearest = HUGE_VAL;
    for (double& x : row) {
      nearest = std::min(nearest, std::fabs(x - data.targets[t]));
      x = std::fabs(x - centre);
    }
    const double radius = std::max(4 * issued, (t - t % block < 4 ? 50 : 10) * median_of(row));
    for (const double x : part_of(data, t, 1).values)
      wild.push_back(std::fabs(x - centre) > radius);
    const double damping = record > 0 ? std::min(1.0, 4 * record / nearest) : 1;
    record = std::max(record, damping * std::fabs(data.targets[t] - centre));
  }
  return wild;
}

double rmse_from(Index first, const Numbers& forecasts, const Rounds& data) {
  double sum = 0;
  for (Index t = first; t < data.rounds; ++t) sum += std::pow(forecasts[t] - data.targets[t], 2);
  return std::sqrt(sum / static_cast<double>(data.rounds - first));
}

/// `learner` gives kW where the target is in MW, in every `step`-th round from `first`.
void change_unit(Rounds& data, Index learner, Index first = 0, Index step = 1) {
  for (Index t = first; t < data.rounds; t += step) {
    double& x = data.values[t * data.learners + learner];
    x = static_cast<float>(1000 * (x + 20));
  }
}

class Guard : public Forecasting {
 protected:
  [[nodiscard]] Index rounds() const { return simulated() ? 14 : 200; }

  void expect_the_formula(Rounds data, Index block) {
    change_unit(data, 1, 2, 3);
    change_unit(data, data.learners - 1, 4);
    data.targets[3] = 4096;
    data.values[5 * data.learners] = NAN;
    const std::vector<bool> wild = wild_by_formula(data, block);
    const Outcome got =
        replay(data, Auto{}, {.loss = square_loss(), .block = block, .allow_missing = true});
    std::vector<Index> counts(data.learners);
    for (Index k = 0; k < std::ssize(wild); ++k) {
      if (wild[k]) ++counts[k % data.learners];
      EXPECT_EQ(got.played[k] == 0, wild[k] || std::isnan(data.values[k])) << k;
    }
    EXPECT_EQ(counts.back(), data.rounds - 4);
    for (const auto& [learner, count] : got.accounts[0].set_aside) counts[learner] -= count;
    EXPECT_EQ(counts, std::vector<Index>(data.learners));
  }
};
BREGOT_ON_EVERY_TARGET(Guard);

TEST_P(Guard, OnEveryTeam) { expect_the_formula(contest(6, simulated() ? 70 : 5001), 1); }

TEST_P(Guard, SetsAsideWhatTheFormulaDoes) {
  expect_the_formula(contest(rounds(), 6), 1);
  expect_the_formula(contest(rounds(), 7), 3);
}

/// The guard mostly decides from brackets of its two medians, and must agree with the medians.
TEST_P(Guard, IsExactNextToTheRadius) {
  for (const Index learners : {3, 4, 9, 10, 64, 301}) {
    if (simulated() && learners != 10) continue;
    // Four rounds set the record, and may make the first learner a suspect. The fifth is the test.
    const Index batch = simulated() ? 12 : 192;
    Rounds data{5, batch, learners, Numbers(4 * batch * learners), Numbers(5 * batch)};
    std::vector<Index> counts(batch * learners);
    for (Index problem = 0; problem < batch; ++problem) {
      const double record = static_cast<double>(problem % 3) / 2;
      const bool suspect = problem / 12 % 2 == 1;
      for (Index t = 0; t < 4; ++t) {
        data.targets[t * batch + problem] = record;
        if (suspect) data.values[(t * batch + problem) * learners] = 4096;
      }
      // Skewed or not, and with few ties or many.
      const double grain = problem / 24 % 2 == 0 ? 0x1p-8 : 0.5;
      Numbers row = normal(learners);
      for (double& x : row) x = grain * std::round((problem / 48 % 2 == 0 ? x : x * x / 2) / grain);
      const auto allowed = [&] {
        Numbers distances(row.begin() + (suspect ? 1 : 0), row.end());
        const double centre = median_of(distances);
        for (double& x : distances) x = std::fabs(x - centre);
        return std::pair(centre, std::max(4 * record, 10 * median_of(distances)));
      };
      // The first learner moves to just within the radius, onto it, just beyond it or far beyond.
      const double side = problem < 96 ? 1 : -1;
      const double step = std::array{-0x1p-8, 0.0, 0x1p-8, 512.0}.at(problem / 3 % 4);
      row[0] = 1000 * side;
      row[0] = allowed().first + side * (allowed().second + step);
      const auto [centre, radius] = allowed();
      for (Index i = 0; i < learners; ++i) {
        counts[problem * learners + i] =
            (std::fabs(row[i] - centre) > radius ? 1 : 0) + (suspect && i == 0 ? 4 : 0);
      }
      data.values.insert(data.values.end(), row.begin(), row.end());
    }
    const Outcome got = replay(data, Auto{}, square());
    for (Index problem = 0; problem < batch; ++problem) {
      std::vector<Index> aside(learners);
      for (const auto& [learner, count] : got.accounts[problem].set_aside) aside[learner] = count;
      EXPECT_TRUE(
          std::ranges::equal(aside, std::span(counts).subspan(problem * learners, learners)))
          << learners << " learners, problem " << problem;
    }
  }
}

TEST_P(Guard, FindsTheMedianOfSubnormalForecasts) {
  constexpr double least_normal = std::numeric_limits<float>::min();
  Rounds data = contest(simulated() ? 6 : 40, 8);
  for (double& x : data.values) x = uniform(1, -2, 2)[0] * least_normal;
  std::ranges::fill(data.targets, 0);
  for (const Rule& rule : {Rule(Auto{}), Rule(Median{}), Rule(TrimmedMean{})})
    EXPECT_EQ(replay(data, rule, square()).accounts[0].rounds, data.rounds);

  Rounds row = contest(1, 5);
  row.values = {least_normal / 8, least_normal / 4, least_normal / 2, 1, 2};
  EXPECT_NEAR(replay(row, Median{}, square()).forecasts[0], 0, least_normal);
}

TEST_P(Guard, AForecasterInOtherUnitsCostsNothing) {
  const Rounds clean = contest(rounds(), 5);
  Rounds spoiled = clean;
  Rounds absent = clean;
  change_unit(spoiled, 0);
  for (Index t = 0; t < clean.rounds; ++t) absent.values[5 * t] = NAN;
  const Outcome got = replay(spoiled, Auto{}, square());
  const Outcome want = replay(absent, Auto{}, {.loss = square_loss(), .allow_missing = true});
  EXPECT_LT(rmse_from(0, got.forecasts, clean), 1.05 * rmse_from(0, want.forecasts, clean));
  EXPECT_EQ(got.weights[0], 0);

  // The account still has its real losses.
  double total = 0;
  for (Index t = 0; t < clean.rounds; ++t)
    total += std::pow(spoiled.values[5 * t] - clean.targets[t], 2);
  EXPECT_NEAR(got.learner_losses[0][0], total, 1e-5 * total);
  EXPECT_GT(got.accounts[0].uniform_loss, total / 30);
}

TEST_P(Guard, HalfOfTheLearnersOrMoreMayBeWild) {
  // Nothing tells who is right in the first round, nor when a majority has just turned wild.
  for (const auto& [learners, wild, first, caught] : {std::array{2, 1, 0, 1},
                                                      {2, 1, 6, 0},
                                                      {4, 2, 0, 1},
                                                      {4, 2, 6, 0},
                                                      {3, 2, 0, 1},
                                                      {3, 2, 6, 7}}) {
    Rounds data = contest(rounds(), learners);
    for (Index i = 0; i < wild; ++i) change_unit(data, i, first);
    EXPECT_LT(rmse_from(caught, replay(data, Auto{}, square()).forecasts, data), 2)
        << wild << " of " << learners << " from round " << first;
  }
}

TEST_P(Guard, GapsMayLeaveTheWildOneWithOneOther) {
  Rounds data = contest(rounds(), 4);
  change_unit(data, 0);
  for (Index t = 1; t < data.rounds; t += 3) data.values[4 * t + 1] = data.values[4 * t + 2] = NAN;
  for (const Index block : {1, 3}) {
    const Outcome got =
        replay(data, Auto{}, {.loss = square_loss(), .block = block, .allow_missing = true});
    EXPECT_LT(rmse_from(block, got.forecasts, data), 2) << block;
  }
}

TEST_P(Guard, EveryLearnerMayHaveSpikes) {
  for (const Index learners : {2, 3}) {
    Rounds data = contest(rounds(), learners);
    for (Index i = 0; i < learners; ++i) change_unit(data, i, 5 + 3 * i, 20);
    EXPECT_LT(rmse_from(0, replay(data, Auto{}, square()).forecasts, data), 2) << learners;
  }
}

TEST_P(Guard, AForecastIsThatOfTheReplay) {
  Rounds data = contest(simulated() ? 6 : 40, 4);
  change_unit(data, 2, 1, 2);
  EXPECT_EQ(round_by_round(data, Auto{}, square()).forecasts,
            replay(data, Auto{}, square()).forecasts);
}

/// On a long row, a replay on the CPU looks for each median near the last, and a single round
/// cannot.
TEST_P(Guard, EarlierMediansChangeNoResult) {
  if (simulated()) GTEST_SKIP() << "only the CPU keeps them";
  for (const Index learners : {300, 301}) {
    Rounds data{60, 1, learners, normal(60 * learners), Numbers(60)};
    // Heavy tails, then many ties too, and then another size.
    for (Index k = 0; k < std::ssize(data.values); ++k) {
      const Index t = k / learners;
      const double grain = t < 20 ? 0x1p-12 : 0x1p-4;
      double& x = data.values[k];
      x = (t < 40 ? grain : 64 * grain) * std::round(x * (1 + x * x / 3) / grain);
    }
    const Outcome got = replay(data, Auto{}, square());
    EXPECT_FALSE(got.accounts[0].set_aside.empty());
    EXPECT_EQ(round_by_round(data, Auto{}, square()).forecasts, got.forecasts);
  }
}

TEST_P(Guard, UnitsOriginAndOrderChangeNothing) {
  Rounds data = contest(rounds(), 5);
  change_unit(data, 3, 2, 5);
  Rounds other = data;
  for (Index t = 0; t < data.rounds; ++t) {
    other.targets[t] = rounded(data.targets[t] / 64 - 0.03125);
    for (Index i = 0; i < 5; ++i)
      other.values[5 * t + 4 - i] = rounded(data.values[5 * t + i] / 64 - 0.03125);
  }
  Numbers back = replay(other, Auto{}, square()).forecasts;
  for (double& forecast : back) forecast = 64 * forecast + 2;
  EXPECT_LT(max_distance(back, replay(data, Auto{}, square()).forecasts), 100 * tolerance());
}

TEST_P(Guard, ResumesBitForBit) {
  Rounds data = contest(simulated() ? 9 : 30, 2);
  change_unit(data, 1);
  in_precision([&]<class Real>(Real) {
    Aggregator<Real> going(context(), 2, Auto{}, {.loss = square_loss(), .block = 2});
    feed(going, part_of(data, 0, 7));
    Aggregator<Real> resumed(context(), going.checkpoint());
    const Rounds rest = part_of(data, 7, data.rounds - 7);
    EXPECT_EQ(feed(resumed, rest), feed(going, rest));
    EXPECT_EQ(resumed.account().set_aside.at(0).rounds, data.rounds - 2);
  });
}

TEST(GuardAfterVersion1, ArmsItselfWithinEightRounds) {
  Aggregator<double> mix(Context::cpu(), Checkpoint::load(FIXTURES "/auto-f64.bregot"));
  const Numbers forecasts{1, 1.25, 0.75, 1.5, 0.5};
  for (int round = 0; round < 8; ++round) mix.update(forecasts, 1.125);
  EXPECT_LT(mix.forecast(Numbers{1, 1.25, 750, 1.5, 0.5}).to_vector()[0], 1.5);
}

class BestLearner : public Forecasting {
 protected:
  /// The rows hold errors, and NaN for a sleeper.
  Index best_of(const std::vector<Numbers>& rows, const Rule& rule) {
    Rounds data{std::ssize(rows), 1, std::ssize(rows[0]), {}, Numbers(rows.size())};
    for (const Numbers& row : rows) data.values.insert(data.values.end(), row.begin(), row.end());
    return replay(data, rule, {.loss = square_loss(), .allow_missing = true})
        .accounts[0]
        .best_learner;
  }
};
BREGOT_ON_EVERY_TARGET(BestLearner);

TEST_P(BestLearner, OnEveryTeam) {
  const auto table = [](const Numbers& early, const Numbers& late) {
    std::vector rows(11, late);
    std::fill_n(rows.begin(), 5, early);
    return rows;
  };
  // The errors cancel, so the mixture beats every learner that plays.
  for (const Rule& rule : {Rule(Uniform{}), Rule(Leader{.rate = 0.001})}) {
    EXPECT_EQ(best_of(table({NAN, 1, -1.25}, {NAN, 1, -1.25}), rule), 1) << "never awake";
    EXPECT_EQ(best_of(table({1.5, 1, -1.25}, {NAN, 1, -1.25}), rule), 1) << "retired";
    EXPECT_EQ(best_of(table({2, 1, -1.25, 40}, {NAN, 1, -1.25, NAN}), rule), 1) << "a poor mixture";
    EXPECT_EQ(best_of(table({0.5, 0.125, -0.375}, {NAN, 1, -2}), rule), 1) << "an easy round";
    EXPECT_EQ(best_of(table({NAN, 1, -1.25}, {0.5, 1, -1.25}), rule), 0) << "a better newcomer";
    EXPECT_EQ(best_of(table({NAN, 1, 40}, {1.0625, 1, 40}), rule), 1) << "a worse newcomer";
  }
}

TEST(BestLearnerInHindsight, IsNoSleeperThatErredMost) {
  Numbers values;
  Numbers awake;
  for (int t = 0; t < 20; ++t) {
    values.insert(values.end(), {3, 1, -1.25});
    awake.insert(awake.end(), {t == 0 ? 1.0 : 0.0, 1, 1});
  }
  const Numbers targets(20);
  const Oracle best = best_learner({.values = view(std::as_const(values), {20, 3}),
                                    .targets = targets,
                                    .awake = view(std::as_const(awake), {20, 3}),
                                    .loss = square_loss()});
  EXPECT_EQ(best.best_learner, 1);
  EXPECT_EQ(best.loss, 20);
}

}  // namespace
