// --switching and --switching-matrix.

#include "harness.hpp"

namespace bregot::test {
namespace {

class CommandSwitching : public Command {
 protected:
  static constexpr const char* criterion = " --learners l.csv --criterion joules";

  void SetUp() override {
    Command::SetUp();
    // At a high rate, every round after the first has one sure draw: a, b, b, a.
    write("t.csv", "a,b\n0,1\n2,0\n0,0\n0,2\n0,0\n");
    write("l.csv", "name,joules\na,1\nb,4\nc,2\n");
    write("c.csv", ",b,a,c\na,2,0,1\nb,0,5,1\nc,1,1,0\n");
  }
};

TEST_F(CommandSwitching, TheTraceAndTheTotalsAreOfTheSameDraws) {
  const Object result =
      json("bregot run t.csv --rate 1000 --switching-matrix c.csv --seed 4 --trace trace.csv");
  const std::vector<Words> rows = read_rows("trace.csv");
  Words draws;
  for (std::size_t row = 2; row < rows.size(); ++row) draws.push_back(rows[row].at(1));
  EXPECT_EQ(draws, (Words{"a", "b", "b", "a"}));
  const double from_b = rows.at(1).at(1) == "b" ? 1 : 0;
  EXPECT_EQ(result.number("switches"), 2 + from_b);
  EXPECT_EQ(result.number("switching_cost"), 7 + 2 * from_b);
  EXPECT_EQ(result.number("planned_switching_cost"), 8);
  EXPECT_EQ(result.number("drawn_loss"), 4 + from_b);
  EXPECT_FALSE(json("bregot run t.csv").has("switches"));
}

TEST_F(CommandSwitching, TheSummaryHasARowForEachBudget) {
  const std::string run =
      std::string("bregot run t.csv --rate 1000 --switching increase") + criterion;
  EXPECT_EQ(json(run).number("planned_switching_cost"), 3);
  EXPECT_TRUE(holds(shell(run).out, {"increase in 'joules'", "expected cost", "  total"}));
  EXPECT_TRUE(
      holds(shell(run + " --budget 2,3").out, {"  budget 2", "  budget 3", "can spend more"}));
}

TEST_F(CommandSwitching, AStateGoesOnWithItsLastDrawAndTakesNewcomers) {
  write("all.csv",
        "day,a,b,c\n2024-01-01,0,1,\n2024-01-02,2,0,\n2024-01-03,1,1,0\n2024-01-04,0,2,1\n");
  write("1.csv", "day,a,b\n2024-01-01,0,1\n2024-01-02,2,0\n");
  write("2.csv", "day,a,b,c\n2024-01-03,1,1,0\n2024-01-04,0,2,1\n");
  for (const std::string& flags : {std::string(" --switching-matrix c.csv"),
                                   std::string(" --switching squared") + criterion}) {
    const Object whole = json("rm -f s; bregot run all.csv --rule ml-poly" + flags);
    EXPECT_EQ(shell("bregot run 1.csv --rule ml-poly --state s" + flags).status, 0);
    const Object parts = json("bregot run 2.csv --state s --report r.html");
    for (const char* key : {"switches", "switching_cost", "planned_switching_cost", "drawn_loss"})
      EXPECT_NEAR(parts.number(key), whole.number(key), 1e-12) << key << flags;
  }
  EXPECT_EQ(shell("rm s; bregot run 1.csv --state s").status, 0);
  EXPECT_TRUE(refuses("bregot run 2.csv --state s --switching-matrix c.csv", {"switching"}));
}

TEST_F(CommandSwitching, WhatCannotWorkIsRefused) {
  const std::string run = "bregot run t.csv --switching-matrix c.csv";
  EXPECT_TRUE(refuses("bregot run t.csv --switching absolute", {"--criterion COL"}));
  EXPECT_TRUE(refuses(run + " --switching absolute", {"not both"}));
  EXPECT_TRUE(refuses(run + " --feedback bandit", {"--feedback bandit", "--switching"}));
  EXPECT_TRUE(refuses(run + " --trace c.csv", {"--switching-matrix"}));
  write("c.csv", ",a,b\na,0,inf\nb,1,0\n");
  EXPECT_TRUE(refuses(run, {"forbids a move", "large finite cost"}));
}

}  // namespace
}  // namespace bregot::test
