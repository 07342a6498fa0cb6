// The table of rules, against what an aggregator does.

#include "tests/rules/forecast/fixture.hpp"

namespace {

using namespace bregot;
using namespace harness;

RuleSettings least_settings(const RuleInfo& info) {
  RuleSettings settings;
  if (info.takes("cost")) settings.cost = absolute_cost(ladder(3));
  if (info.takes("rate")) settings.rate = 0.5;
  return settings;
}

TEST(RuleTable, ARuleIsMadeFromWhatDerivesFromOneOrConvertsToOne) {
  struct Derived : Leader {};
  struct Convertible {
    operator Boa() const { return {}; }
  };
  EXPECT_EQ(rule_info(Derived{}).name, "leader");
  EXPECT_EQ(rule_info(Rule(Convertible{})).name, "boa");
}

TEST(RuleTable, EveryRuleKeepsItsNameAndSettingsInACheckpoint) {
  const Context cpu = Context::cpu();
  for (const RuleInfo& info : rules()) {
    for (const NumericSetting& number : numeric_settings()) {
      SCOPED_TRACE(testing::Message() << info.name << " with " << number.name);
      RuleSettings settings = least_settings(info);
      if (info.takes("share")) settings.numbers["share"] = 0;
      settings.numbers[std::string(number.name)] = 0.25;
      if (!info.takes(number.name)) {
        EXPECT_TRUE(
            refused([&] { return make_rule(info.name, settings); }, {number.name, info.name}));
        continue;
      }
      const Rule rule = make_rule(info.name, settings);
      EXPECT_EQ(rule_info(rule).name, info.name);
      EXPECT_EQ(settings_of(rule).numbers.at(std::string(number.name)), 0.25);
      Aggregator<double> mix(cpu, 3, rule, {.loss = square_loss()});
      mix.update(ladder(3), 0.5);
      const Checkpoint saved = mix.checkpoint();
      EXPECT_EQ(Aggregator<double>(cpu, saved).checkpoint().to_bytes(), saved.to_bytes());
    }
  }
}

TEST(RuleTable, TraitsSayWhatRuns) {
  for (const RuleInfo& info : rules()) {
    const auto runs = [&](const AggregatorOptions& options, bool draws = false) {
      try {
        Aggregator<double> mix(Context::cpu(), 3, make_rule(info.name, least_settings(info)),
                               options);
        return !draws || mix.draw().item() >= 0;
      } catch (const ArgumentError&) {
        return false;
      }
    };
    SCOPED_TRACE(info.name);
    const Loss square = square_loss();
    EXPECT_EQ(runs({}), !info.traits.needs_forecasts);
    EXPECT_EQ(runs({.loss = square}, true), info.traits.draws);
    EXPECT_EQ(runs({.loss = square, .bandit = true}),
              info.traits.bandit && !info.traits.needs_rate);
    EXPECT_EQ(runs({.loss = square, .criteria = ladder(3), .budgets = {1}}), info.traits.budget);
  }
}

TEST(RuleTable, NamesWhatIsWrong) {
  EXPECT_TRUE(refused([] { return make_rule("best"); }, {"'best'", "ml-poly"}));
  EXPECT_TRUE(refused([] { return make_rule("transport"); }, {"`cost`"}));
  EXPECT_TRUE(refused([] { return make_rule("boa", {.rate = 1}); }, {"`rate`", "leader"}));
  EXPECT_TRUE(refused([] { return make_rule("leader", {.numbers = {{"rate", 1}}}); }, {"'rate'"}));
}

}  // namespace
