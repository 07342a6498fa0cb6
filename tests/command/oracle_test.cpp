// `bregot oracle`, on tables whose answers are known in closed form.

#include <cmath>

#include "harness.hpp"

namespace bregot::test {
namespace {

class CommandOracle : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    write("t.csv", "date,y,a,b\n2020-01-01,2,1,5\n2020-01-02,2,3,-1\n2020-01-03,4,2,2\n");
    write("losses.csv", "a,b\n0,1\n0,1\n3,0\n1,0\n0,0.5\n");
  }

  const std::string oracle = "bregot oracle t.csv --target y ";
};

TEST_F(CommandOracle, FindsEachKindOfMixture) {
  const Object expert = json(oracle + "--kind expert");
  EXPECT_EQ(expert.word("best_learner"), "a");
  EXPECT_EQ(expert.numbers.at("weights"), (Numbers{1, 0}));
  EXPECT_EQ(expert.numbers.at("learner_losses"), (Numbers{6, 22}));

  const Object convex = json(oracle);
  EXPECT_EQ(convex.word("kind"), "convex");
  EXPECT_EQ(convex.number("rounds"), 3);
  EXPECT_EQ(convex.number("converged"), 1);
  EXPECT_EQ(convex.number("best_loss"), 6);
  EXPECT_NEAR(convex.number("forecast_loss"), 4, 1e-9);
  EXPECT_TRUE(near(convex.numbers.at("weights"), {0.75, 0.25}, 1e-8));

  EXPECT_TRUE(near(json(oracle + "--kind linear").numbers.at("weights"), {1, 1.0 / 3}));
  EXPECT_NEAR(json(oracle + "--loss absolute").number("forecast_loss"), 2, 1e-8);
  EXPECT_EQ(json(oracle + "--ignore a").number("forecast_loss"), 22);
  EXPECT_TRUE(holds(shell(oracle).out, {"convex mixture", "RMSE", "best learner: a", "75.0%"}));
}

TEST_F(CommandOracle, GivesAPathAsSegments) {
  const std::string line = "bregot oracle losses.csv --kind switches:";
  const Object result = json(line + "1 --trace trace.csv");
  EXPECT_EQ(result.number("mixture_loss"), 0.5);
  EXPECT_FALSE(result.has("weights") || result.has("forecast_loss"));
  ASSERT_EQ(result.runs.size(), 2);
  EXPECT_EQ(result.runs[1].word("learner"), "b");
  EXPECT_EQ(result.runs[1].number("first_round"), 3);
  EXPECT_EQ(result.runs[1].number("last_round"), 5);
  EXPECT_EQ(read("trace.csv"),
            "round,learner,loss,line\n1,a,0,2\n2,a,0,3\n3,b,0,4\n4,b,0,5\n5,b,0.5,6\n");
  EXPECT_EQ(json(line + "1000000000000").numbers.at("losses_by_switches"), (Numbers{2.5, 0.5, 0}));
  EXPECT_TRUE(
      holds(shell(line + "9").out, {"at most 9 switches", "path, 2 switches", "with 1 switch"}));
}

TEST_F(CommandOracle, RebalancingGainsWhereNoStockDoes) {
  write("t.csv", "cash,stock\n" + repeated("1,2\n1,0.5\n", 5));
  const Object result = json("bregot oracle t.csv --loss log-wealth");
  EXPECT_NEAR(result.number("wealth"), std::pow(1.125, 5), 1e-9);
  EXPECT_NEAR(result.number("best_wealth"), 1, 1e-12);
}

TEST_F(CommandOracle, SaysWhatItMakesOfEmptyCells) {
  write("t.csv", "y,a,b,c,never\n2,1,3,,NA\n7,,,,NA\n5,4,4,5,NA\n,1,1,1,NA\n");
  const Object result = json(oracle + "--kind expert --trace trace.csv");
  EXPECT_EQ(result.word("best_learner"), "c");
  EXPECT_EQ(result.number("idle_rounds"), 1);
  EXPECT_EQ(result.number("rows_without_target"), 1);
  EXPECT_TRUE(holds(result.notes, {"1 row without a target", "line 5", "never chosen: 'never'"}));
  EXPECT_EQ(read("trace.csv"), "round,forecast,loss,line\n1,2,0,2\n2,,,3\n3,5,0,4\n");
}

TEST_F(CommandOracle, RunsOnTheCpuWhateverIsAsked) {
  const Object result = json(oracle + "--device cuda --precision f32");
  EXPECT_EQ(result.word("device"), "cpu");
  EXPECT_TRUE(holds(result.notes, {"on the CPU", "in f64"}));
  EXPECT_EQ(json(oracle + "--threads 2").number("forecast_loss"), result.number("forecast_loss"));
}

TEST_F(CommandOracle, RefusesBadUsageAndInput) {
  EXPECT_TRUE(refuses(oracle + "--kind best", {"--kind", "switches:M", "'best'"}));
  EXPECT_TRUE(refuses(oracle + "--kind switches:-1", {"whole number", "'-1'"}));
  EXPECT_TRUE(refuses(oracle + "--rule boa", {"--rule", "bregot oracle --help"}));
  EXPECT_TRUE(refuses(oracle + "--loss log-wealth", {"--target"}));
  EXPECT_TRUE(refuses(oracle + "--trace t.csv", {"--trace"}));
  EXPECT_TRUE(refuses("bregot oracle losses.csv --loss absolute", {"--target"}));
  EXPECT_TRUE(refuses("bregot oracle losses.csv --kind linear", {"without bound"}));
  write("t.csv", "y,a\n1,0.5\n0,2\n");
  EXPECT_TRUE(refuses(oracle + "--loss percentage", {"line 3", "column 'y'"}));
  EXPECT_TRUE(refuses(oracle + "--loss log", {"line 3", "column 'a'", "probability"}));
  write("t.csv", "y,a\n,1\n");
  EXPECT_TRUE(refuses(oracle, {"no rows with a target"}));
}

}  // namespace
}  // namespace bregot::test
