// Groups, levels and budgets together, and the states of them that version 1 wrote.

#include "harness.hpp"

namespace bregot::test {
namespace {

using CommandSeries = Command;

void expect_same_results(Object found, Object expected) {
  // Version 1 kept no count of a learner's sleep, which here decides the best by a hair.
  if (expected.has("budget") && expected.word("group") == "shop12") {
    found.words.erase("best_learner");
    expected.words.erase("best_learner");
    for (const char* key : {"best_loss", "regret"}) expected.numbers.erase(key);
  }
  EXPECT_EQ(found.words, expected.words);
  for (const auto& [key, numbers] : expected.numbers) {
    EXPECT_TRUE(near(found.numbers.at(key), numbers, 1e-9)) << key;
  }
  ASSERT_EQ(found.runs.size(), expected.runs.size());
}

// Never rewrite these files: they stand for what users have stored. Each has learned the first half
// of its table, and read the learners' file from a pipe, so that it holds no path.
TEST_F(CommandSeries, FilesOfVersion1ResumeAsIfUnbroken) {
  ASSERT_EQ(shell("cp '" FIXTURES "'/* .").status, 0);
  const std::string groups = "run groups.csv --target y --group shop ";
  const std::string priced = groups + "--learners learners.csv --criterion joules ";
  for (const auto& [state, line] : std::map<std::string, std::string>{
           {"groups", groups + "--rule ml-poly --report groups.html"},
           {"budgets", priced + "--rule leader --budget 1.5,2.5"},
           {"levels", "run levels.csv --target y --quantiles header --rule boa"},
           {"labels",
            "fit labels.csv --target label --loss logistic --rule sva,ngvi --covariance full "
            "--best off"}}) {
    SCOPED_TRACE(state);
    // Its table has points beside quantiles, which a new run would calibrate.
    const Object whole = json("bregot " + line + (state == "levels" ? " --calibrate off" : ""));
    // The first run migrates the file, and the second reads what that saved.
    for (int pass = 0; pass < 2; ++pass) {
      const Object resumed = json(joined({"bregot ", line, " --state ", state, ".state"}));
      EXPECT_TRUE(holds(resumed.notes, {"skipped"}));
      expect_same_results(resumed, whole);
      for (std::size_t run = 0; run < whole.runs.size(); ++run) {
        expect_same_results(resumed.runs.at(run), whole.runs[run]);
      }
    }
  }
  EXPECT_TRUE(holds(read("groups.html"), {"shop31", "first 32 of 40", "2024-03-01"}));
}

// It goes on with a baseline, which an unbroken run has had from the start, so the two differ. The
// figures are the release's own.
TEST_F(CommandSeries, ABanditOfVersion1GoesOnFromWhereItWas) {
  ASSERT_EQ(shell("cp '" FIXTURES "'/* . && head -81 groups.csv > half.csv").status, 0);
  const auto sums_after = [&](const std::string& table) {
    const Object resumed =
        json("bregot run " + table +
             " --target y --group shop --learners learners.csv --criterion joules "
             "--feedback bandit --seed 7 --state bandit.state");
    Numbers sums(3);
    for (const Object& run : resumed.runs) {
      sums[0] += run.number("rounds");
      sums[1] += run.number("drawn_loss");
      sums[2] += run.number("weights");
    }
    return sums;
  };
  for (int pass = 0; pass < 2; ++pass)
    EXPECT_TRUE(near(sums_after("half.csv"), {80, 93.96336499999998, 16.134157187163616}, 1e-9));
  EXPECT_EQ(sums_after("groups.csv")[0], 160);
}

TEST_F(CommandSeries, QuantilesShareOneBudget) {
  write("t.csv", "y,a,b,c\n" + forecast_rows(0, 30) + ",1,2,3\n");
  write("l.csv", "name,joules\na,3\nb,2\nc,1\n");
  const std::string run =
      "bregot run t.csv --target y --quantiles 0.1,0.9 --learners l.csv --criterion joules "
      "--budget 1.5";
  const Object result = json(run + " --trace d.csv --weights w.csv");
  EXPECT_EQ(result.number("budget"), 1.5);
  ASSERT_EQ(result.numbers.at("max_criterion").size(), 2U);
  for (const double most : result.numbers.at("max_criterion")) EXPECT_LE(most, 1.5 + 1e-9);
  EXPECT_EQ(result.words.at("best_learner"), (Words{"c", "c"}));
  EXPECT_EQ(read_rows("d.csv").at(0), (Words{"round", "forecast@0.1", "forecast@0.9"}));
  EXPECT_EQ(read_rows("w.csv").at(0), (Words{"round", "level", "a", "b", "c"}));
  EXPECT_TRUE(holds(shell(run).out, {"1.5, a cap", "coverage", "spend", "level 0.1   level 0.9"}));
  EXPECT_TRUE(holds(shell(run + " --report -").out, {"at level 0.1", "at level 0.9"}));
}

TEST_F(CommandSeries, MedianForecastsRowsWithoutATargetFromTheirOwnValues) {
  write("t.csv", "g,y,a,b,c,d\nu,1,1,2,3,4\nv,1,1,2,3,4\nu,,9,1,,5\nv,,,7,2,3\n");
  const Object result = json("bregot run t.csv --target y --group g --rule median --weights w.csv");
  EXPECT_EQ(result.runs.at(0).number("forecasts"), 5);
  EXPECT_EQ(result.runs.at(1).number("forecasts"), 3);
  EXPECT_EQ(read_column("w.csv", "d").at(2), 1);
  // No weights can be known before the next forecasts.
  const std::string summary = shell("bregot run t.csv --target y --group g --rule median").out;
  EXPECT_NE(summary.find("heaviest prior"), std::string::npos) << summary;
}

}  // namespace
}  // namespace bregot::test
