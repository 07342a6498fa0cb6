// --budget and --feedback, against closed forms and the files of the same run.

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "harness.hpp"

namespace bregot::test {
namespace {

class CommandBudget : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    write("t.csv", "small,large\n" + repeated("0.75,0.25\n", 40));
    write("l.csv", "name,joules,start\nlarge,5,1\nsmall,1,0\n");
  }

  static std::string run(const std::string& options) {
    return "bregot run t.csv --learners l.csv --criterion joules " + options;
  }

  /// In how many rounds of a trace the large learner was drawn.
  [[nodiscard]] double large_draws(const std::string& trace) const {
    return static_cast<double>(
        std::ranges::count(read_rows(trace), "large", [](const Words& row) { return row[1]; }));
  }
};

TEST_F(CommandBudget, EveryRuleSpendsItAllOnTheBetterLearner) {
  // A budget of 2 leaves room for a quarter of the large learner.
  for (const char* rule : {"", "--divergence hellinger", "--rule mirror --rate 1",
                           "--cost increase --alpha 100 --rate 1", "--precision f32"}) {
    SCOPED_TRACE(rule);
    const Object result = json(run("--budget 2 ") + rule);
    EXPECT_EQ(result.number("budget"), 2);
    EXPECT_TRUE(near(result.numbers.at("weights"), {0.75, 0.25}, 1e-5));
    EXPECT_NEAR(result.number("mixture_loss"), 25, 1e-4);
    EXPECT_NEAR(result.number("mean_criterion"), 2, 1e-5);
    EXPECT_NEAR(result.number("max_criterion"), 2, 1e-5);
  }
}

TEST_F(CommandBudget, TheBestAreThoseWithinIt) {
  const Object result = json(run("--budget 4 --rate 1"));
  EXPECT_EQ(result.word("best_learner"), "small");
  EXPECT_EQ(result.number("best_loss"), 30);
  EXPECT_TRUE(near(result.numbers.at("best_mixture"), {0.25, 0.75}));
  EXPECT_NEAR(result.number("best_mixture_loss"), 15, 1e-12);
  // The weight of the large learner is 1/2, then a sigmoid of 1/2 and of 1, and then the cap.
  const double shortfall = 2.25 - 0.5 - 1 / (1 + std::exp(-0.5)) - 1 / (1 + std::exp(-1));
  EXPECT_NEAR(result.number("mixture_regret"), 0.5 * shortfall, 1e-8);
  EXPECT_LE(result.number("mixture_regret"), result.number("mixture_regret_bound"));
  EXPECT_EQ(json(run("--budget 5")).word("best_learner"), "large");
  EXPECT_TRUE(holds(shell(run("--budget 4 --rate 1")).out,
                    {"Budget   4, a cap", "best affordable: small", "best mixture in budget",
                     "  draws", "Regret to best mixture", "every affordable learner"}));
}

TEST_F(CommandBudget, TheDrawsReportedAreThoseOfTheTrace) {
  for (const char* options : {"--budget 2", "--feedback bandit", "--budget 2 --feedback bandit"}) {
    SCOPED_TRACE(options);
    const std::string line = run("--seed 3 ") + options;
    const Object result = json(line + " --trace d.csv");
    const double large = large_draws("d.csv");
    ASSERT_GT(large, 0);
    EXPECT_NEAR(result.number("drawn_loss"), 30 - 0.5 * large, 1e-12);
    EXPECT_NEAR(result.number("mean_drawn_criterion"), 1 + 4 * large / 40, 1e-12);
    EXPECT_NEAR(result.number("max_drawn_criterion"), 5, 1e-12);
    EXPECT_EQ(shell(line).out, shell(line + " --trace d.csv").out);
  }
  EXPECT_NE(json(run("--budget 2 --seed 1")).number("drawn_loss"),
            json(run("--budget 2 --seed 3")).number("drawn_loss"));
  EXPECT_FALSE(json(run("")).has("drawn_loss"));
}

TEST_F(CommandBudget, AListGivesWhatEachBudgetGivesAlone) {
  const Words budgets = {"4", "1", "9"};
  const Object all =
      json("cat t.csv | bregot run - --learners l.csv --criterion joules --budget 4,1,9");
  ASSERT_EQ(all.runs.size(), budgets.size());
  for (std::size_t i = 0; i < budgets.size(); ++i) {
    const Object alone = json(run("--budget " + budgets[i]));
    EXPECT_EQ(all.runs[i].word("best_learner"), alone.word("best_learner"));
    for (const char* key :
         {"budget", "weights", "mixture_loss", "best_mixture_loss", "max_criterion"}) {
      EXPECT_TRUE(near(all.runs[i].numbers.at(key), alone.numbers.at(key), 1e-9)) << key;
    }
  }
}

TEST_F(CommandBudget, RangesLandOnRoundNumbers) {
  for (const auto& [text, expected] :
       std::map<std::string, Numbers>{{"1.1:1.5:5", {1.1, 1.2, 1.3, 1.4, 1.5}},
                                      {"1:1000:4:log", {1, 10, 100, 1000}},
                                      {"'7, 1:2:2'", {7, 1, 2}}}) {
    Numbers found;
    for (const Object& one : json(run("--budget " + text)).runs)
      found.push_back(one.number("budget"));
    EXPECT_EQ(found, expected) << text;
  }
}

TEST_F(CommandBudget, TheCurveHasALineForEachBudget) {
  // The columns of the draws are left out.
  const Finished curve = shell(run("--budget 1:3:3 | awk '/small$/ {print $1, $2, $3, $6, $7}'"));
  EXPECT_EQ(curve.out, "1 1 0.75 0.75 0.75\n2 2 0.625 0.625 0.75\n3 3 0.5 0.5 0.75\n");
}

TEST_F(CommandBudget, FilesHaveARowForEachRoundAndBudget) {
  write("t.csv", "small,large\n" + repeated("0.75,0.25\n", 4100));  // More than one block.
  ASSERT_EQ(shell(run("--budget 2,3 --trace d.csv --weights w.csv")).status, 0);
  const auto trace = read_rows("d.csv");
  const auto weights = read_rows("w.csv");
  ASSERT_EQ(trace.size(), 8201);
  ASSERT_EQ(weights.size(), 8201);
  EXPECT_EQ(trace[0], (Words{"round", "budget", "draw", "mixture_loss", "criterion"}));
  EXPECT_EQ(weights[0], (Words{"round", "budget", "small", "large"}));
  const auto numbers = [&](std::size_t row) {
    Numbers cells;
    for (const std::string& cell : weights[row]) cells.push_back(std::stod(cell));
    for (const std::size_t column : {0, 1, 3, 4}) cells.push_back(std::stod(trace[row][column]));
    return cells;
  };
  EXPECT_TRUE(near(numbers(2), {1, 3, 0.5, 0.5, 1, 3, 0.5, 3}, 1e-8));
  EXPECT_TRUE(near(numbers(8199), {4100, 2, 0.75, 0.25, 4100, 2, 0.625, 2}, 1e-8));
}

TEST_F(CommandBudget, ARoundWithNobodyAffordableAwakeIsRefused) {
  write("t.csv", "y,small,large\n0,1,0\n0,NA,NA\n\n0,NA,0\n");
  for (const char* options :
       {"1.1", "9,1.1", "1.1 --cost increase", "1.1 --feedback bandit", "1.1 --precision f32"}) {
    EXPECT_TRUE(refuses(run("--target y --trace d.csv --budget ") + options,
                        {"t.csv, line 5: every awake learner costs more than the budget, 1.1\n"}))
        << options;
  }
  EXPECT_EQ(files(), (Words{"l.csv", "t.csv"}));
  EXPECT_EQ(json(run("--target y --budget 5")).number("idle_rounds"), 1);
}

TEST_F(CommandBudget, BadValuesAreQuoted) {
  for (const auto& [text, why] :
       std::map<std::string, std::string>{{"cheap", "finite number"},
                                          {"inf", "finite number"},
                                          {"1,,2", "finite number"},
                                          {"1:2", "LOW:HIGH:COUNT"},
                                          {"1:2:3:lin", "LOW:HIGH:COUNT:log"},
                                          {"2:1:3", "LOW below HIGH"},
                                          {"1:x:3", "finite numbers"},
                                          {"1:2:0.5", "whole COUNT"},
                                          {"1:2:10001", "10000"},
                                          {"1:2:10000,3", "more than 10,000"},
                                          {"0:2:3:log", "above 0"},
                                          {"2,1:3:3", "2 twice"},
                                          {"0.50", "1, for 'small'"},
                                          {"2,-1", "has -1, which affords no learner"}}) {
    EXPECT_TRUE(refuses(run("--budget " + text), {"--budget", "'" + text + "'", why}));
  }
  EXPECT_TRUE(refuses(run("--feedback partial"), {"'partial'", "'bandit'"}));
}

TEST_F(CommandBudget, WhatCannotGoTogetherIsRefused) {
  EXPECT_TRUE(refuses("bregot run t.csv --budget 2", {"--budget", "--criterion"}));
  for (const auto& [options, words] : std::map<std::string, Words>{
           {"--budget 2 --cost absolute --rule tracking --rate 1", {"tracking", "--budget"}},
           {"--budget 2 --prior column:start", {"budget 2", "prior"}},
           {"--feedback bandit --target small --gradient on", {"--gradient", "--feedback"}},
           {"--feedback bandit --rate 1 --correction quadratic", {"--correction", "--feedback"}},
           {"--feedback bandit --divergence chi2", {"chi2", "tsallis:0.5"}},
           {"--feedback full --seed 1", {"--seed", "--feedback bandit"}}}) {
    EXPECT_TRUE(refuses(run(options), words)) << options;
  }
}

using CommandBandit = CommandBudget;

TEST_F(CommandBandit, LearnsOnlyFromTheDraw) {
  write("t.csv", "small,large\n0,0\n0,0\n0.75,0.25\n");  // Two rows set the baseline.
  const Object result =
      json("bregot run t.csv --feedback bandit --divergence kl --rate 1 --trace d.csv");
  const Numbers estimates =
      read_rows("d.csv").back().at(1) == "large" ? Numbers{0, 0.5} : Numbers{1.5, 0};
  EXPECT_TRUE(near(result.numbers.at("weights"), exponential_weights(estimates, 1)));
  EXPECT_EQ(result.number("mixture_loss"), 0.5);
  EXPECT_EQ(result.number("best_loss"), 0.25);
  EXPECT_FALSE(result.has("regret_bound") || result.has("mean_full_criterion"));
}

TEST_F(CommandBandit, TheDefaultDivergenceIsTsallis) {
  const auto weights = [&](const std::string& options) {
    return json("bregot run t.csv --feedback bandit " + options).numbers.at("weights");
  };
  EXPECT_EQ(weights(""), weights("--divergence tsallis:0.5"));
  EXPECT_EQ(weights(""), weights("--rule leader"));
  EXPECT_NE(weights(""), weights("--divergence kl"));
  EXPECT_TRUE(holds(shell("bregot run t.csv --feedback bandit --rule mirror --rate 0.1").out,
                    {"mirror, tsallis:0.5 divergence, fixed rate, bandit feedback", "  draws"}));
}

TEST_F(CommandBandit, TurnsOffTheDefaultsThatNeedEveryLearner) {
  const Object step =
      json(run("--feedback bandit --cost absolute --rule transport-leader --rate 1"));
  EXPECT_TRUE(step.has("drawn_loss"));
  write("t.csv", "y,small,large\n1,3,2\n");
  const Object result = json("bregot run t.csv --target y --feedback bandit --trace d.csv");
  EXPECT_EQ(result.number("mixture_loss"), 2.5);
  EXPECT_FALSE(result.has("forecast_loss"));
  EXPECT_EQ(read_rows("d.csv").at(0), (Words{"round", "draw", "mixture_loss"}));
}

TEST_F(CommandBandit, SaysWhatRunningEveryAwakeLearnerWouldCost) {
  write("t.csv", "small,large\n1,0\n1,NA\nNA,NA\n");
  const std::string line = run("--feedback bandit --budget 1");
  EXPECT_EQ(json(line).number("mean_full_criterion"), 3.5);
  EXPECT_TRUE(holds(shell(line).out, {"cost 28.6% of running every learner"}));
  EXPECT_TRUE(holds(shell(line + ",2").out, {"every learner would spend 3.5 a round"}));
}

}  // namespace
}  // namespace bregot::test
