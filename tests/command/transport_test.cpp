// Criteria, the priors made from them and the rules with a cost, against closed forms.

#include <cmath>

#include "harness.hpp"

namespace bregot::test {
namespace {

class CommandTransport : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    write("t.csv", "small,large\n1,0\n2,0\n");
    write("l.csv", "name,joules,error,start\nlarge,3,0.25,0\nsmall,1,0.75,1\n");
  }

  static std::string run(const std::string& options) {
    return "bregot run t.csv --learners l.csv --criterion joules " + options;
  }
};

TEST_F(CommandTransport, CostAloneMeansTheTransportRule) {
  // From a prior with one atom, the rule is exponential weights on losses plus costs, over α.
  for (const auto& [name, cost] : std::map<std::string, double>{
           {"absolute", 2}, {"increase", 2}, {"signed", 2}, {"squared", 4}}) {
    const Object result = json(run("--prior column:start --alpha 2 --rate 0.5 --cost " + name));
    EXPECT_TRUE(near(result.numbers.at("weights"), exponential_weights({1.5, cost}, 0.5))) << name;
    EXPECT_TRUE(result.has("gap") && result.has("regret_bound"));
    EXPECT_EQ(result.number("alpha"), 2);
  }
  EXPECT_EQ(shell(run("--cost increase --json")).out,
            shell(run("--cost increase --rule transport --rate auto --json")).out);
}

TEST_F(CommandTransport, CostsDifferOnTheWayDown) {
  for (const auto& [name, cost] :
       std::map<std::string, double>{{"absolute", 2}, {"increase", 0}, {"signed", -2}}) {
    const Object result =
        json(run("--error error --prior tradeoff:0 --alpha 1 --rate 1 --cost " + name));
    EXPECT_TRUE(near(result.numbers.at("weights"), exponential_weights({3 + cost, 0}, 1))) << name;
  }
}

TEST_F(CommandTransport, AlphaComesFromTheRangeOfTheCost) {
  EXPECT_DOUBLE_EQ(json(run("--cost squared")).number("alpha"), 4.0 / 20);
  EXPECT_FALSE(json(run("")).has("alpha"));
}

TEST_F(CommandTransport, TrackingSpreadsItsWeightsAfterEachRound) {
  write("t.csv", "small,large\n1,0\n");
  const Numbers kept = exponential_weights({1, 0}, 3);
  const Numbers moves = exponential_weights({0, 2}, 1);
  const double small = kept[0] * moves[0] + kept[1] * moves[1];
  const Object result = json(run("--cost absolute --alpha 1 --rule tracking --rate 3"));
  EXPECT_TRUE(near(result.numbers.at("weights"), {small, 1 - small}));
}

TEST_F(CommandTransport, SaysWhenTheSignedCostStopsARuleFromLearning) {
  const std::string warning = "do not depend on the losses";
  EXPECT_NE(shell(run("--cost signed --rule tracking --rate 1")).err.find(warning),
            std::string::npos);
  EXPECT_EQ(shell(run("--cost signed")).err.find(warning), std::string::npos);
}

TEST_F(CommandTransport, ProximalForgetsWhatLeaderAddsUp) {
  // The move costs 2, which neither round's gain pays for, but both together do.
  const std::string line =
      run("--prior column:start --cost absolute --alpha 1 --rate 0.8 --correction none --rule ");
  const Object proximal = json(line + "transport-proximal");
  const Object leader = json(line + "transport-leader");
  EXPECT_TRUE(near(proximal.numbers.at("weights"), exponential_weights({0, 2}, 1), 1e-6));
  EXPECT_TRUE(near(leader.numbers.at("weights"), exponential_weights({2, 0}, 1), 1e-6));
  EXPECT_NEAR(proximal.number("transport_residual"), (0.8 + 1.6 - 2) / 0.8, 1e-8);
  EXPECT_FALSE(leader.has("transport_residual"));
  for (const Object& result : {proximal, leader}) {
    EXPECT_FALSE(result.has("gap") || result.has("regret_bound"));
    EXPECT_NEAR(result.number("log_smoothing_mass"), 2 * std::log1p(std::exp(-2)), 1e-6);
  }
}

TEST_F(CommandTransport, RulesThatTakeStepsAreCorrectedByDefault) {
  for (const std::string rule : {"transport-proximal", "transport-leader"}) {
    const std::string line = run("--cost absolute --alpha 4 --rate 0.1 --json --rule " + rule);
    const Finished finished = shell(line + " --seed 3");
    EXPECT_EQ(finished.status, 0);
    EXPECT_EQ(finished.out, shell(line + " --seed 3 --correction quadratic").out);
    EXPECT_NE(finished.out, shell(line + " --correction none").out);
  }
}

TEST_F(CommandTransport, PriorsFromTheCriterionServeEveryRule) {
  write("t.csv", "small,large\n0,0\n");
  const std::map<std::string, Numbers> priors = {{"tradeoff:0.125", {0, 1}},
                                                 {"tradeoff:0.25", {1, 0}},
                                                 {"budget:1.5", {0.75, 0.25}},
                                                 {"budget:7", {0, 1}}};
  for (const auto& [prior, weights] : priors) {
    for (const char* rule : {"", " --rule mirror --rate 1", " --cost absolute --alpha 0.01"}) {
      const Object result = json(run("--error error --prior " + prior + rule));
      EXPECT_TRUE(near(result.numbers.at("weights"), weights)) << prior << rule;
    }
  }
}

TEST_F(CommandTransport, RuleThatCannotLeaveItsPriorGetsANote) {
  const std::string line = run("--error error --prior tradeoff:1");
  EXPECT_TRUE(holds(json(line).notes, {"only 'small'", "--cost"}));
  EXPECT_EQ(json(line + " --divergence euclidean").notes, "");
  EXPECT_EQ(json(line + " --cost increase").notes, "");
}

TEST_F(CommandTransport, BadCriteriaAreRefused) {
  EXPECT_TRUE(refuses(run("--error error --prior budget:0.5"), {"budget:0.5", "1, for 'small'"}));
  EXPECT_TRUE(refuses(run("--error wrong --prior budget:2"), {"l.csv", "'wrong' for --error"}));
  for (const std::string cell : {"", "inf", "lots"}) {
    write("l.csv", "name,joules\nsmall,1\nlarge," + cell + "\n");
    EXPECT_TRUE(refuses(run(""), {"l.csv, line 3, column 'joules'"})) << cell;
  }
}

TEST_F(CommandTransport, LearnersFileIsReadOnceSoThatItMayBeAPipe) {
  const Object result = json(
      "cat l.csv | bregot run t.csv --learners - --criterion joules --error error --prior "
      "budget:2");
  EXPECT_GT(result.number("max_criterion"), 2);
}

TEST_F(CommandTransport, CriterionCountsWhatWasPlayedOutsideIdleRounds) {
  write("t.csv", "y,small,large\n0,1,1\n0,NA,NA\n0,,1\n0,1,\n0,1,\n");
  const Object result = json(run("--target y --rule leader --trace d.csv"));
  EXPECT_EQ(result.number("max_criterion"), 3);
  EXPECT_DOUBLE_EQ(result.number("mean_criterion"), (2 + 3 + 1 + 1) / 4.0);
  EXPECT_TRUE(holds(read("d.csv"), {"round,draw,mixture_loss,forecast,criterion\n",
                                    ",1,1,2\n2,,,,\n3,large,1,1,3\n4,small,1,1,1\n"}));
  EXPECT_EQ(json(run("--target y --rule leader --precision f32")).number("max_criterion"), 3);
  EXPECT_FALSE(json("bregot run t.csv --target y").has("mean_criterion"));
}

TEST_F(CommandTransport, CriterionOfALongTableTakesLittleMemory) {
  const auto finish = [&](int rounds) {
    write("t.csv", "small,large\n" + repeated("1,\n", rounds) + repeated(",1\n", rounds));
    return shell(run("--json"));
  };
  const Finished few = finish(5000);
  const Finished many = finish(250'000);
  EXPECT_LT(many.peak_kibibytes, few.peak_kibibytes + 3000);
  EXPECT_NEAR(json(run("")).number("mean_criterion"), 2, 1e-10);
}

TEST_F(CommandTransport, SummaryShowsTheCostAndWhatWasSpent) {
  write("t.csv", "small,large\n1,\n,0\n,0\n,0\n");
  EXPECT_TRUE(holds(shell(run("--cost increase --error error --prior budget:2 | tr -s ' '")).out,
                    {"transport, automatic rate, prior from a budget of 2\n",
                     "Cost increase in 'joules', alpha 0.1 (the default)\n",
                     "Criterion: joules per round highest next\n mixture 2.5 3 ",
                     " uniform mix 2\n", "total loss criterion\n", "Gap"}));
  const std::string steps = shell(run("--cost signed --rule transport-proximal --rate 1")).out;
  EXPECT_TRUE(holds(steps, {"quadratic correction", "Transport residual"}));
  EXPECT_FALSE(holds(steps, {"Gap"}));
}

}  // namespace
}  // namespace bregot::test
