// The rules that rank each round's forecasts: `median` and `trimmed-mean`.

#include <algorithm>
#include <map>
#include <numeric>

#include "tests/rules/forecast/fixture.hpp"

namespace {

using namespace bregot;
using namespace harness;

class Ranking : public Suite {
 protected:
  [[nodiscard]] Outcome one_round(const Rule& rule, const Numbers& values,
                                  const Numbers& prior = {}, const Numbers& awake = {}) const {
    return replay({1, 1, std::ssize(values), values, {0}, awake}, rule,
                  {.prior = prior, .loss = absolute_loss()});
  }
};

/// A trimmed mean by sorting. A trim of a half gives the median, which counts mass and not
/// learners.
long double trimmed_mean(const Numbers& values, const Numbers& masses, double trim) {
  struct Tie {
    long double mass = 0;
    long double size = 0;
  };
  std::map<double, Tie> sorted;
  long double total = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (masses[i] == 0) continue;
    const double size = trim < 0.5 ? 1 : masses[i];
    sorted[values[i]].mass += masses[i];
    sorted[values[i]].size += size;
    total += size;
  }
  const long double cut =
      trim < 0.5 ? std::floor(trim * static_cast<double>(total)) : total * (0.5L - 0x1p-30L);
  long double below = 0;
  long double sum = 0;
  long double mass = 0;
  for (const auto& [value, tie] : sorted) {
    const long double kept =
        std::max(std::min(below + tie.size, total - cut) - std::max(below, cut), 0.0L) / tie.size;
    sum += value * kept * tie.mass;
    mass += kept * tie.mass;
    below += tie.size;
  }
  return sum / mass;
}

TEST_P(Ranking, CasesDoneByHand) {
  EXPECT_EQ(one_round(Median{}, {9, 1, 4}).played, (Numbers{0, 0, 1}));
  EXPECT_EQ(one_round(Median{}, {9, 1, 4, 6}).played, (Numbers{0, 0, 0.5, 0.5}));
  EXPECT_EQ(one_round(Median{}, {7}).forecasts, Numbers{7});
  EXPECT_EQ(one_round(Median{}, {2, 2, 8, 9}).played, (Numbers{0.25, 0.25, 0.5, 0}));
  EXPECT_EQ(one_round(Median{}, {9, 1, 4}, {3, 1, 1}).played, (Numbers{1, 0, 0}));
  EXPECT_EQ(one_round(Median{}, {9, 1, 4, 6}, {1, 1, 1, 0}).played, (Numbers{0, 0, 1, 0}));
  EXPECT_NEAR(one_round(Median{}, {9, 1, 4, 6}, {0.1, 0.2, 0.3, 0.4}).forecasts[0], 5,
              30 * epsilon());
  EXPECT_EQ(one_round(Median{}, {9, NAN, 4}, {}, {1, 0, 1}).forecasts, Numbers{6.5});

  // As R's mean(x, trim) and SciPy's trim_mean, which drop whole forecasts.
  const Numbers six{50, 1, 2, 3, 6, -40};
  EXPECT_EQ(one_round(TrimmedMean{0.2}, six).played, (Numbers{0, 0.25, 0.25, 0.25, 0.25, 0}));
  EXPECT_EQ(one_round(TrimmedMean{0.49}, six).forecasts, Numbers{2.5});
  EXPECT_NEAR(one_round(TrimmedMean{0.1}, six).forecasts[0], 22.0 / 6, 100 * epsilon());
  EXPECT_EQ(one_round(TrimmedMean{0.4}, {5, 5, 5, 5, 1}).forecasts, Numbers{5});
}

TEST_P(Ranking, OutliersOfAnySizeGetNoWeight) {
  for (const Rule& rule : {Rule(Median{}), Rule(TrimmedMean{0.34})}) {
    for (const Numbers& prior : {Numbers{}, Numbers{0.1, 0.1, 0.1}, Numbers{1, 1, 1.5}}) {
      EXPECT_EQ(one_round(rule, {-0x1p100, 0x1p-100, 0x1p100}, prior).played, (Numbers{0, 1, 0}));
    }
    const double next = 1 + epsilon();
    EXPECT_EQ(one_round(rule, {next + epsilon(), 1, next}).played, (Numbers{0, 0, 1}));
  }
}

TEST_P(Ranking, OnEveryTeam) {
  for (const Index learners : {2, 5, 32, 33, 300, 2100}) {
    for (const bool weighted : {false, true}) {
      Rounds data = forecasts(3, 2, learners, "square");
      if (learners % 2 == 1) {
        for (double& value : data.values) value = std::round(2 * value);  // Many ties.
      }
      const Numbers prior = weighted ? uniform(learners, 0.1, 1) : Numbers();
      if (weighted && learners > 5) add_sleepers(data, 0.2, true);
      for (const double trim : {0.0, 0.2, 0.45, 0.5}) {
        const Rule rule = trim < 0.5 ? Rule(TrimmedMean{trim}) : Rule(Median{});
        const Outcome got = replay(data, rule, {.prior = prior, .loss = square_loss()});
        for (Index row = 0; row < 6; ++row) {
          const Numbers values(data.values.begin() + row * learners,
                               data.values.begin() + (row + 1) * learners);
          Numbers masses = weighted ? prior : Numbers(values.size(), 1);
          for (Index i = 0; i < learners && !data.awake.empty(); ++i)
            masses[i] *= data.awake[row * learners + i];
          EXPECT_NEAR(got.forecasts[row], static_cast<double>(trimmed_mean(values, masses, trim)),
                      trim < 0.5 ? 300 * epsilon() : 1e-6)
              << learners << " learners, trim " << trim << ", weighted " << weighted;
        }
      }
    }
  }
}

TEST_P(Ranking, NeedNoDelayAndNameBadData) {
  Rounds data = forecasts(6, 1, 5, "square");
  data.values[7] = HUGE_VAL;
  data.values[11] = NAN;
  for (const Rule& rule : {Rule(Median{}), Rule(TrimmedMean{})}) {
    const Outcome prompt = replay(data, rule, {.loss = square_loss()});
    ASSERT_EQ(prompt.statuses.size(), 1U);
    EXPECT_EQ(prompt.statuses[0].learner, 2);
    EXPECT_EQ(prompt.accounts[0].skipped_rounds, 2);
    EXPECT_EQ(prompt.played,
              replay(data, rule, {.loss = square_loss(), .delay = 2, .block = 3}).played);
  }
}

TEST(RankingApi, WeightsNeedTheForecastsAndTheStateIsSaved) {
  const Context cpu = Context::cpu();
  const Numbers values{9, 1, 4, 6};
  Aggregator<double> mix(cpu, 4, TrimmedMean{0.25}, {.loss = square_loss()});
  mix.update(values, 3);
  Aggregator<double> resumed(cpu, Checkpoint::from_bytes(mix.checkpoint().to_bytes()));
  EXPECT_EQ(resumed.account().forecast_loss, 4);
  EXPECT_EQ(resumed.weights().to_vector(), Numbers(4, 0.25));
  EXPECT_EQ(resumed.weights({}, values).to_vector(), (Numbers{0, 0, 0.5, 0.5}));
  EXPECT_GE(resumed.draw({}, values).item(), 2);

  Aggregator<double> other(cpu, 4, TrimmedMean{}, {.loss = square_loss()});
  EXPECT_TRUE(refused([&] { other.restore(mix.checkpoint()); }, {"trim", "0.25"}));
  // The median of a round's losses, or of its prices, is known only afterwards.
  EXPECT_TRUE(refused([] { validate(Median{}, {}); }, {"median", "target"}));
  EXPECT_TRUE(refused([] { validate(Median{}, {.loss = log_wealth_loss()}); }, {"target"}));
  EXPECT_TRUE(
      refused([] { validate(TrimmedMean{0.5}, {.loss = square_loss()}); }, {"trim", "0.5"}));
}

TEST(RankingApi, AnEnsembleHasNoPosteriorMean) {
  const Numbers slopes{1, 2, 100};
  Ensemble<double> ensemble(
      LearnerSet<double>::linear(Context::cpu(), {.coefficients = view(slopes, {3, 1})}), Median{});
  EXPECT_EQ(ensemble.forecast(Numbers{2}).item(), 4);
  EXPECT_TRUE(refused([&] { static_cast<void>(ensemble.posterior_mean()); }, {"median"}));
}

BREGOT_ON_EVERY_TARGET(Ranking);

}  // namespace
