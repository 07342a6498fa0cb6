#include "tests/rules/calibration/fixture.hpp"

namespace harness {
namespace {

using namespace bregot;

auto making(const AggregatorOptions& options) {
  return [=] { return Aggregator<double>(Context::cpu(), 3, Auto{}, options); };
}

TEST(CalibrationOptions, ALevelLiesBetweenZeroAndOne) {
  for (const double level : {0.0, 1.0, 90.0, -0.5, std::nan("")}) {
    EXPECT_TRUE(refused(making({.loss = square_loss(), .intervals = {level}}),
                        {"interval", "between 0 and 1"}));
  }
  EXPECT_TRUE(refused(making({.loss = square_loss(), .intervals = {0.9, 0.8}}), {"must rise"}));
  EXPECT_TRUE(refused(making({.loss = square_loss(), .intervals = Numbers(65, 0.5)}), {"64"}));
}

TEST(CalibrationOptions, BothNeedPointForecastsInTheTargetsUnit) {
  for (const bool debias : {false, true}) {
    const auto with = [&](AggregatorOptions options) {
      options.debias = debias;
      if (!debias) options.intervals = {0.9};
      return making(options);
    };
    const char* name = debias ? "debias" : "interval";
    EXPECT_TRUE(refused(with({}), {name, "losses"}));
    EXPECT_TRUE(refused(with({.loss = logistic_loss()}), {name, "logistic"}));
    EXPECT_TRUE(refused(with({.loss = log_wealth_loss()}), {name, "log-wealth"}));
    EXPECT_TRUE(refused(with({.loss = square_loss(), .bandit = true}), {name, "bandit"}));
    EXPECT_TRUE(refused(with({.levels = {0.5}}), {name, "levels"}));
  }
  EXPECT_TRUE(refused(making({.loss = square_loss(), .calibrate = true}), {"calibrate", "levels"}));
}

TEST(CalibrationOptions, OutputsNeedTheirOption) {
  auto mix = making({.loss = square_loss()})();
  const Numbers values{1, 2, 3};
  const Numbers targets{2};
  Numbers output(1);
  const Feedback<double> round{view(values, {1, 3}), targets};
  EXPECT_TRUE(refused([&] { return mix.interval(values); }, {"option intervals"}));
  EXPECT_TRUE(refused([&] { mix.replay(round, {.lower = output}); }, {"option intervals"}));
  EXPECT_TRUE(refused([&] { mix.replay(round, {.corrections = output}); }, {"option debias"}));
  EXPECT_EQ(mix.account().rounds, 0);
}

TEST(CalibrationOptions, ARoundOfABlockNeedsItsPlace) {
  auto mix = making({.loss = square_loss(), .block = 4, .debias = true})();
  const Numbers values{1, 2, 3};
  EXPECT_TRUE(refused([&] { return mix.forecast(values); }, {"ahead", "blocks"}));
  const std::vector<Index> ahead{-1};
  EXPECT_TRUE(refused([&] { return mix.forecast(values, {}, ahead); }, {"ahead", "-1"}));
}

TEST(CalibrationOptions, ACheckpointKeepsThem) {
  auto mix = making({.loss = square_loss(), .intervals = {0.9}})();
  const Checkpoint saved = mix.checkpoint();
  EXPECT_EQ(Aggregator<double>(Context::cpu(), saved).options().intervals, Numbers{0.9});
  EXPECT_TRUE(refused([&] { making({.loss = square_loss()})().restore(saved); },
                      {"intervals is 0.9 in the checkpoint"}));
}

}  // namespace
}  // namespace harness
