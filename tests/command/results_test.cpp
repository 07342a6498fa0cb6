// The numbers that `bregot run` reports, against closed forms.

#include <cmath>
#include <numbers>

#include "harness.hpp"

namespace bregot::test {
namespace {

using CommandResults = Command;

constexpr const char* two_rounds = "ann,bob\n1,0\n0,3\n";

TEST_F(CommandResults, FixedRateGivesExponentialWeightsAndTheirAccount) {
  write("t.csv", two_rounds);
  const Object result = json("bregot run t.csv --rate 0.5");
  const double paid = 0.5 + 3 * exponential_weights({1, 0}, 0.5)[1];
  const double gap = paid + 2 * std::log((std::exp(-0.5) + std::exp(-1.5)) / 2);
  const double gap_bound = 0.5 * (1 + 9) / 8;
  const std::map<std::string, Numbers> expected = {
      {"rounds", {2}},
      {"idle_rounds", {0}},
      {"weights", exponential_weights({1, 3}, 0.5)},
      {"mixture_loss", {paid}},
      {"mean_loss", {paid / 2}},
      {"uniform_loss", {2}},
      {"best_loss", {1}},
      {"regret", {paid - 1}},
      {"regret_bound", {2 * std::numbers::ln2 + gap}},
      {"a_priori_bound", {2 * std::numbers::ln2 + gap_bound}},
      {"gap", {gap}},
      {"gap_bound", {gap_bound}},
      {"rate", {0.5}}};
  for (const auto& [key, value] : expected) EXPECT_TRUE(near(result.numbers.at(key), value)) << key;
  EXPECT_EQ(result.numbers.size(), expected.size());
  const std::map<std::string, Words> words = {
      {"learners", {"ann", "bob"}}, {"best_learner", {"ann"}}, {"device", {"cpu"}}};
  EXPECT_EQ(result.words, words);
  EXPECT_EQ(result.notes, "");
}

TEST_F(CommandResults, AutomaticRateIsTheRadiusOverTheGap) {
  write("t.csv", "ann,bob\n1,0\n");
  const Object result = json("bregot run t.csv --rule leader");
  EXPECT_NEAR(result.number("rate"), 2 * std::numbers::ln2, 1e-12);
  EXPECT_TRUE(near(result.numbers.at("weights"), {0.2, 0.8}));
}

TEST_F(CommandResults, InfiniteRateIsNull) {
  write("t.csv", "ann,bob\n1,1\n");
  EXPECT_TRUE(std::isnan(json("bregot run t.csv --rule leader").number("rate")));
}

TEST_F(CommandResults, MirrorForgetsWhatWasClampedAndLeaderDoesNot) {
  write("t.csv", "a,b\n4,0\n0,2\n");
  const std::string run = "bregot run t.csv --divergence euclidean --rate 1";
  EXPECT_TRUE(near(json(run + " --rule mirror").numbers.at("weights"), {0.5, 0.5}));
  EXPECT_TRUE(near(json(run).numbers.at("weights"), {0, 1}));
}

TEST_F(CommandResults, ForecastsLearnFromTheGradientUnlessItIsOff) {
  write("t.csv", "low,y,high\n1,2,5\n");  // The mixture forecasts 3, where the slope is 2.
  const std::string run = "bregot run t.csv --target y --rate 0.25";
  const Object result = json(run);
  EXPECT_EQ(result.words.at("learners"), (Words{"low", "high"}));
  EXPECT_DOUBLE_EQ(result.number("forecast_loss"), 1);
  EXPECT_DOUBLE_EQ(result.number("mixture_loss"), 5);
  EXPECT_TRUE(near(result.numbers.at("weights"), exponential_weights({2, 10}, 0.25)));
  EXPECT_TRUE(near(json(run + " --loss absolute --gradient off").numbers.at("weights"),
                   exponential_weights({1, 3}, 0.25)));
  EXPECT_NEAR(json(run + " --loss pinball:0.9").number("forecast_loss"), 0.1, 1e-12);
}

TEST_F(CommandResults, QuadraticCorrectionCentresOnTheSeededDraw) {
  write("t.csv", "ann,bob\n2,0\n");
  std::map<std::string, int> draws;
  for (int seed = 0; seed < 12; ++seed) {
    const Object result = json("bregot run t.csv --rate 0.5 --correction quadratic --trace d.csv " +
                               ("--seed " + std::to_string(seed)));
    const std::string draw = read_rows("d.csv").at(1).at(1);
    ++draws[draw];
    const Numbers learned = draw == "ann" ? Numbers{2, 1} : Numbers{3, 0};
    EXPECT_TRUE(near(result.numbers.at("weights"), exponential_weights(learned, 0.5)));
    EXPECT_FALSE(result.has("regret_bound"));
  }
  EXPECT_EQ(draws.size(), 2U);
}

TEST_F(CommandResults, SleeperIsChargedWhatTheMixturePaid) {
  for (const std::string missing : {"", "NA", "NaN", "nan", "#N/A", "n/a", "\"\""}) {
    write("t.csv", "a,b,c\n1,3," + missing + "\nNA,NA,NA\n");
    const Object result = json("bregot run t.csv --rate 1");
    EXPECT_TRUE(near(result.numbers.at("weights"), exponential_weights({1, 3, 2}, 1))) << missing;
    EXPECT_EQ(result.number("idle_rounds"), 1);
    EXPECT_TRUE(holds(result.notes, {"asleep in every round", "'c'"}));
  }
}

TEST_F(CommandResults, OneSleeperInALongTableAffectsOnlyItsRound) {
  const std::string rows = repeated("1,2\n", 5000);
  write("t.csv", "a,b\n" + rows + "7,\n" + rows + rows);
  const Object result = json("bregot run t.csv --rate 1e-4 --threads 1");
  EXPECT_EQ(result.number("rounds"), 15001);
  EXPECT_EQ(result.number("best_loss"), 15007);
  EXPECT_TRUE(near(result.numbers.at("weights"), exponential_weights({15007, 30007}, 1e-4), 1e-10));
}

TEST_F(CommandResults, PriorIsMatchedByName) {
  write("t.csv", two_rounds);
  for (const char* learners :
       {"name,note,trust\nbob,new,3\ncy,,NA\nann,old,1\n",
        "Models;\r\n\r\nName;Trust\r\nann;0,5\r\nbob;1,5\r\n", ",name,trust\n0,ann,1\n1,bob,3\n"}) {
    write("l.csv", learners);
    const Object result = json("bregot run t.csv --rate 1 --learners l.csv --prior column:trust");
    EXPECT_TRUE(near(result.numbers.at("weights"), exponential_weights({1, 3}, 1, {1, 3})))
        << learners;
  }
}

TEST_F(CommandResults, SinglePrecisionGivesFloats) {
  write("t.csv", two_rounds);
  const Numbers weights = json("bregot run t.csv --rate 1 --precision f32").numbers.at("weights");
  EXPECT_TRUE(near(weights, exponential_weights({1, 3}, 1), 1e-6));
  EXPECT_EQ(weights[0], static_cast<float>(weights[0]));
}

TEST_F(CommandResults, CudaGivesExponentialWeights) {
  if (const Object machine = json("bregot info"); !machine.has("cuda_devices")) {
    GTEST_SKIP() << machine.word("cuda_problem");
  }
  write("t.csv", two_rounds);
  const Object result = json("bregot run t.csv --rate 1 --device cuda --weights w.csv");
  EXPECT_EQ(result.word("device"), "cuda");
  EXPECT_TRUE(near(result.numbers.at("weights"), exponential_weights({1, 3}, 1)));
  EXPECT_NEAR(std::stod(read_rows("w.csv").at(2).at(1)), exponential_weights({1, 0}, 1)[0], 1e-12);
}

TEST_F(CommandResults, SummaryComparesTheMixtureWithItsRivals) {
  // The mixture forecasts 3, and then nearly 1; the uniform mix forecasts 3 twice.
  write("t.csv", "y,low,high\n1,1,5\n1,1,5\n");
  const Finished finished = shell("bregot run t.csv --target y --rate 10 | tr -s ' '");
  EXPECT_TRUE(holds(finished.out, {"2 learners, 2 rounds", "square loss", "leader, kl divergence",
                                   "Loss total per round RMSE\n", " mixture 4 2 1.41421\n",
                                   " best learner: low 0 0 0\n", " uniform mix 8 4 2\n",
                                   "Regret 4\n", "bound on this run", "Rate 10 ",
                                   " low 100.0% 0 ####################\n high <0.0001% 32\n"}));
}

TEST_F(CommandResults, SummaryOfOneLearnerHasNoOddNumbers) {
  write("t.csv", "only\n2\n");
  const std::string summary = shell("bregot run t.csv | tr -s ' '").out;
  EXPECT_TRUE(holds(summary, {"1 learner, 1 round", "Regret 0\n", " only 100.0% 2 #"}));
  EXPECT_FALSE(holds(summary, {"nan"}));
}

TEST_F(CommandResults, SummaryOfManyLearnersFitsOneScreen) {
  constexpr int others = 200'000;
  std::string table;
  for (int i = 0; i < others; ++i) table += "m" + std::to_string(i) + ',';
  write("t.csv", table + "winner\n" + repeated("1,", others) + "0\n");
  const std::string summary = shell("bregot run t.csv --rate 1 | tr -s ' '").out;
  EXPECT_TRUE(holds(summary, {"200,001 learners", "total loss\n winner 0.0014% 0\n m0 0.0005% 1\n",
                              " 199,993 others 100.0%"}));
  EXPECT_LT(summary.size(), 1000U);
}

}  // namespace
}  // namespace bregot::test
