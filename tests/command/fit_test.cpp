// `bregot fit`: its rules, options, labels and outputs.

#include <cmath>
#include <utility>

#include "harness.hpp"

namespace bregot::test {
namespace {

class CommandFit : public Command {
 protected:
  const std::string fit = "bregot fit t.csv --target y ";
  const std::string plain = fit + "--standardize off --intercept off ";

  void SetUp() override {
    Command::SetUp();
    write("t.csv", "a,y,b\n1,2,0\n2,1,1\n-1,0,3\n0.5,3,-2\n");
  }

  /// A table whose rows have these labels.
  void write_labels(const Words& labels) const {
    std::string table = "a,y\n";
    for (std::size_t row = 0; row < labels.size(); ++row) {
      table += std::to_string(row * row % 7) + ',' + labels[row] + '\n';
    }
    write("t.csv", table);
  }
};

TEST_F(CommandFit, IsExactBayesForOneFeature) {
  // The precision goes 1/4, 5/4, 21/4, and the precision times the mean 0, 2, 4.
  write("t.csv", "x,y\n1,2\n2,1\n");
  const Object result = json(plain + "--rate 0.5 --prior-scale 2 --trace d.csv");
  EXPECT_EQ(result.word("rule"), "ngvi");
  EXPECT_EQ(result.word("device"), "cpu");
  EXPECT_EQ(result.number("rounds"), 2);
  EXPECT_EQ(result.words.at("features"), Words{"x"});
  EXPECT_TRUE(near(result.numbers.at("mean"), {16.0 / 21}));
  EXPECT_TRUE(near(result.numbers.at("stddev"), {std::sqrt(4.0 / 21)}));
  EXPECT_NEAR(result.number("forecast_loss"), 4 + 2.2 * 2.2, 1e-12);
  EXPECT_NEAR(result.number("best_loss"), 1.8, 1e-12);
  EXPECT_NEAR(result.number("regret"), 7.04, 1e-12);
  for (const char* key : {"intercept", "positive", "mistakes", "covariance", "constant"}) {
    EXPECT_FALSE(result.has(key)) << key;
  }

  const std::vector<Words> rows = read_rows("d.csv");
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ(rows[0], (Words{"round", "forecast", "stddev", "loss", "line"}));
  EXPECT_EQ(rows[1], (Words{"1", "0", "2", "4", "2"}));
  Numbers second;
  for (const std::string& cell : rows[2]) second.push_back(std::stod(cell));
  EXPECT_TRUE(near(second, {2, 3.2, std::sqrt(3.2), 4.84, 3}));
}

TEST_F(CommandFit, TheDefaultFollowsADriftAndGoesOnFromAState) {
  std::string table = "x,y\n";
  for (int row = 0; row < 600; ++row) {
    const double x = std::sin(row * row);
    const double y = (row < 300 ? 2 : -2) * x + 0.1 * std::cos(3 * row * row);
    table += std::to_string(x) + ',' + std::to_string(y) + '\n';
    if (row == 320) write("first.csv", table);
  }
  write("t.csv", table);
  const Object whole = json(fit);
  EXPECT_EQ(whole.word("rule"), "auto");
  EXPECT_EQ(whole.number("drift"), 1);
  EXPECT_NEAR(whole.number("mean"), -2, 0.05);
  EXPECT_TRUE(holds(shell(fit).out, {"Drift", "stddev"}));
  EXPECT_NEAR(json(fit + "--forget 0").number("mean"), 0, 0.3);
  EXPECT_NEAR(json(fit + "--forget 0.03 --standardize off").number("mean"), -2, 0.05);

  ASSERT_EQ(shell("bregot fit first.csv --target y --state s").status, 0);
  const Object resumed = json(fit + "--state s");
  for (const char* key : {"mean", "stddev", "intercept", "forecast_loss"}) {
    EXPECT_EQ(resumed.numbers.at(key), whole.numbers.at(key)) << key;
  }
}

TEST_F(CommandFit, TheDefaultPrintsNoIntervalsThatWouldNotCover) {
  const std::string line = fit + "--loss absolute --covariance full --report r.html";
  const Object result = json(line);
  for (const char* key : {"stddev", "intercept_stddev", "covariance"}) {
    EXPECT_FALSE(result.has(key)) << key;
  }
  EXPECT_EQ(shell(line).out.find("stddev"), std::string::npos);
  EXPECT_EQ(read("r.html").find("95% interval"), std::string::npos);
  EXPECT_TRUE(json(line + " --rule ngvi").has("stddev"));
  EXPECT_EQ(json(fit + "--covariance full").numbers.at("covariance").size(), 9U);
}

TEST_F(CommandFit, OptionsThatOnlyNgviHasChooseIt) {
  for (const char* option :
       {"--rate 0.1", "--prior-scale 2", "--radius 1", "--covariance diagonal"}) {
    const Object result = json(fit + option);
    EXPECT_EQ(result.word("rule"), "ngvi");
    EXPECT_EQ(result.numbers, json(fit + option + " --rule ngvi").numbers) << option;
  }
}

TEST_F(CommandFit, RatesAndTheRadiusReachTheRule) {
  write("t.csv", "x,y\n1,9\n1,9\n");
  const std::string oga = plain + "--rule oga --loss absolute ";
  const Object constant = json(oga + "--rate 2");
  EXPECT_DOUBLE_EQ(constant.number("mean"), 4);
  EXPECT_FALSE(constant.has("stddev"));
  EXPECT_EQ(constant.number("damped"), 0);
  EXPECT_EQ(json(oga).number("damped"), 1);
  EXPECT_NEAR(json(oga + "--rate decaying:2").number("mean"), 2 + std::sqrt(2), 1e-12);
  EXPECT_DOUBLE_EQ(json(oga + "--rate damped:3").number("mean"), 1.5);  // Twice 3 / (1 + 3).
  EXPECT_NEAR(json(oga + "--rate 2 --radius 3").number("mean"), 3, 1e-12);
  EXPECT_NEAR(json(oga + "--rate 2 --precision f32").number("mean"), 4, 1e-6);
}

TEST_F(CommandFit, FullCovarianceIsExactBayes) {
  // The precision is [[3, 1], [1, 2]], and the precision times the mean (5, 3).
  write("t.csv", "a,b,y\n1,0,2\n1,1,3\n");
  const Object result = json(plain + "--rate 0.5 --covariance full");
  EXPECT_TRUE(near(result.numbers.at("mean"), {1.4, 0.8}));
  EXPECT_TRUE(near(result.numbers.at("covariance"), {0.4, -0.2, -0.2, 0.6}));
}

TEST_F(CommandFit, TheMeansAreInTheFeaturesOwnUnits) {
  std::string table = "hour,grams,y\n";
  for (int row = 0; row < 3000; ++row) {
    const int hour = row * 7 % 24;
    const int grams = 5000 + row * 37 % 101 * 100;
    table += std::to_string(hour) + ',' + std::to_string(grams) + ',' +
             std::to_string(100 + 3 * hour - grams / 100) + '\n';
  }
  write("t.csv", table);
  const Object result = json(fit);
  ASSERT_EQ(result.words.at("features"), (Words{"hour", "grams"}));
  EXPECT_NEAR(result.numbers.at("mean")[0], 3, 0.05);
  EXPECT_NEAR(result.numbers.at("mean")[1], -0.01, 2e-4);
  EXPECT_NEAR(result.number("intercept"), 100, 2);
  EXPECT_EQ(result.number("best_loss"), 0);
}

TEST_F(CommandFit, SeveralRulesGiveWhatEachGivesAlone) {
  const std::vector<std::pair<std::string, std::string>> alone = {
      {"oga", ""},
      {"oga-el", " --prior-scale 2"},
      {"sva", " --prior-scale 2"},
      {"svb", " --prior-scale 2"},
      {"ngvi", " --prior-scale 2 --forget 0.1 --covariance full"}};
  const Object all = json(fit + "--rule all" + alone.back().second);
  ASSERT_EQ(all.runs.size(), alone.size());
  for (std::size_t i = 0; i < alone.size(); ++i) {
    const Object one = json(fit + "--rule " + alone[i].first + alone[i].second);
    EXPECT_EQ(all.runs[i].word("rule"), alone[i].first);
    ASSERT_EQ(all.runs[i].numbers.size(), one.numbers.size());
    for (const auto& [key, values] : one.numbers) {
      EXPECT_TRUE(near(all.runs[i].numbers.at(key), values, 1e-10)) << alone[i].first << ' ' << key;
    }
  }
}

TEST_F(CommandFit, TheTraceHasARowForEachRule) {
  write("t.csv", "x,y\n2,3\n");
  const Finished finished = shell(plain + "--rule ngvi,oga --covariance full --trace -");
  EXPECT_EQ(finished.out, "round,rule,forecast,stddev,loss,line\n1,ngvi,0,2,9,2\n1,oga,0,,9,2\n");
  EXPECT_TRUE(holds(finished.err, {"full covariance for ngvi", "Mean (stddev)"}));
  EXPECT_TRUE(refuses(fit + "--trace ./t.csv", {"same file"}));
}

TEST_F(CommandFit, RefusesOptionsThatMeanNothing) {
  const std::vector<std::pair<std::string, Words>> cases = {
      {"--rule oga --prior-scale 2", {"--prior-scale", "no effect"}},
      {"--rule sva,svb --forget 0.1", {"--forget", "ngvi"}},
      {"--rule svb --covariance full", {"--covariance", "ngvi"}},
      {"--covariance full --radius 1", {"--radius", "not both"}},
      {"--positive 1", {"--positive", "hinge"}},
      {"--rule leader", {"leader", "ngvi", "all"}},
      {"--rule svb,svb", {"svb twice"}},
      {"--loss percentage", {"--loss", "'logistic'"}},
      {"--rate 0", {"--rate", "'0'"}},
      {"--rate decaying:", {"--rate", "decaying:X"}},
      {"--forget 1.5", {"--forget", "'1.5'"}},
      {"--prior-scale inf", {"--prior-scale", "'inf'"}},
      {"--radius -1", {"--radius", "'-1'"}},
      {"--best maybe", {"--best", "'off'"}},
      {"--divergence kl", {"--divergence", "bregot fit --help"}},
      {"--ignore a,b", {"left for a feature"}}};
  for (const auto& [options, words] : cases) EXPECT_TRUE(refuses(fit + options, words)) << options;
  EXPECT_TRUE(refuses("bregot fit t.csv", {"--target"}));
  EXPECT_TRUE(holds(shell("bregot fit --help").out, {"--prior-scale", "bregot fit houses.csv"}));
}

TEST_F(CommandFit, RefusesTablesItCannotLearnFrom) {
  const std::vector<std::pair<std::string, Words>> cases = {
      {"a,y\n", {"no rows"}},
      {"a,y\n1,NA\n", {"no row has a target"}},
      {"a,y\nNA,1\n", {"no feature has a number"}},
      {"a,y\n1,yes\n", {"line 2, column 'y'", "--loss hinge"}},
      {"a,y\n1,1\ninf,2\n", {"line 3, column 'a'", "finite"}},
      {"a,y\n1,1\n1e60,2\n", {"line 3, column 'a'", "f32"}}};
  for (const auto& [table, words] : cases) {
    write("t.csv", table);
    EXPECT_TRUE(refuses(fit + "--precision f32", words)) << table;
  }
}

TEST_F(CommandFit, ADivergingRateNamesItsLineAndRule) {
  write("t.csv", "a,y\n" + repeated("0,0\n", 5000) + "1e150,1e150\n");
  EXPECT_TRUE(refuses(plain + "--rule oga --rate 1e100 --trace d.csv",
                      {"t.csv, line 5002", "oga", "--rate"}));
  EXPECT_EQ(files(), Words{"t.csv"});
}

TEST_F(CommandFit, AMissingFeatureIsItsRunningMean) {
  write("t.csv", "a,b,y\n1,2,1\n3,4,0\n2,5,4\n7,1,2\n0,3,9\n");
  const Object filled = json(plain + "--rule ngvi");
  write("t.csv", "a,b,y\n1,2,1\n3,4,0\n,5,4\n7,1,2\n0,NA,9\n");
  const Object gaps = json(plain + "--rule ngvi");
  EXPECT_EQ(gaps.number("missing_cells"), 2);
  for (const char* key : {"mean", "forecast_loss", "best_loss"}) {
    EXPECT_TRUE(near(gaps.numbers.at(key), filled.numbers.at(key), 1e-10)) << key;
  }
  EXPECT_TRUE(
      holds(shell(fit + "--rule ngvi").out, {"2 cells, taken as the running mean, in 'a', 'b'"}));
}

TEST_F(CommandFit, ARowWithoutATargetIsSkippedAndCounted) {
  const Object whole = json(fit);
  write("t.csv", "a,y,b\n1,2,0\n9,,9\n2,1,1\n-1,0,3\n9,NA,\n0.5,3,-2\n");
  const Object gaps = json(fit + "--trace d.csv");
  EXPECT_EQ(gaps.number("rounds"), 4);
  EXPECT_EQ(gaps.number("rows_without_target"), 2);
  EXPECT_EQ(gaps.numbers.at("mean"), whole.numbers.at("mean"));
  EXPECT_TRUE(holds(gaps.notes, {"line 3, column 'y'", "skipped"}));
  EXPECT_EQ(read_rows("d.csv").back().back(), "7");
  EXPECT_TRUE(holds(shell(fit).out, {"2 rows without a target"}));
}

TEST_F(CommandFit, ConstantFeaturesGetNoWeight) {
  write("t.csv", "same,a,zero,none,y\n,1,0,,2\n0.1,2,0,,1\n0.1,4,0,,7\n0.1,3,0,,5\n");
  const Object result = json(fit);
  EXPECT_EQ(result.words.at("constant"), (Words{"same", "zero", "none"}));
  const Numbers& mean = result.numbers.at("mean");
  EXPECT_EQ((Numbers{mean[0], mean[2], mean[3]}), (Numbers{0, 0, 0}));
  EXPECT_NEAR(result.number("best_loss"), 22.75 - 9.5 * 9.5 / 5, 1e-12);
  EXPECT_TRUE(holds(shell(fit).out, {"'same', 'zero', 'none'"}));
}

TEST_F(CommandFit, TheGreaterLabelIsPositiveWhicheverComesFirst) {
  const std::string line = fit + "--loss logistic";
  const std::vector<Words> pairs = {
      {"0", "1"},   {"9", "10"}, {"-2", "-1"},           {"no", "Yes"},
      {"no", "ja"}, {"-", "+"},  {"benign", "Malignant"}};
  for (const std::size_t first : {0, 1}) {
    const auto result_of = [&](const Words& pair) {
      write_labels({pair[first], pair[1], pair[0], pair[1 - first], pair[1]});
      return json(line);
    };
    const Object signs = result_of({"-1", "1"});
    for (const Words& pair : pairs) {
      const Object result = result_of(pair);
      EXPECT_EQ((Words{result.word("negative"), result.word("positive")}), pair);
      for (const auto& [key, values] : signs.numbers) {
        EXPECT_TRUE(near(result.numbers.at(key), values, 1e-9)) << pair[0] << ' ' << key;
      }
    }
  }
}

TEST_F(CommandFit, TheTraceWaitsForALateSecondLabel) {
  write("t.csv", "a,y\n" + repeated("1,cat\n", 9000) + "2,dog\n");
  const std::string line = plain + "--loss hinge --rule oga --rate 0.25 --best off --trace ";
  const Object result = json(line + "late.csv");
  EXPECT_EQ(result.number("mean"), -0.5);
  EXPECT_EQ(result.number("mistakes"), 2);
  EXPECT_EQ(read_rows("late.csv").at(2), (Words{"2", "-0.25", "", "0.75", "3"}));
  ASSERT_EQ(shell(line + "told.csv --positive dog").status, 0);
  EXPECT_TRUE(read("late.csv") == read("told.csv"));
}

TEST_F(CommandFit, OneLabelAgainstAllOthers) {
  const std::string line = fit + "--loss hinge ";
  write_labels({"0", "1", "0", "1", "0"});
  const Numbers mean = json(line).numbers.at("mean");
  write_labels({"1", "2", "3", "2.0", "oak"});
  EXPECT_EQ(json(line + "--positive 2").numbers.at("mean"), mean);
  EXPECT_TRUE(holds(shell(line + "--positive 2").out,
                    {"'2' is positive (2 rounds), every other label is negative"}));
  EXPECT_TRUE(refuses(line, {"line 4, column 'y'", "'3'", "hinge", "--positive"}));
  EXPECT_TRUE(refuses(line + "--positive elm", {"'elm'", "'oak'"}));

  write_labels({"No", "no"});
  EXPECT_TRUE(holds(json(line + "--trace d.csv").notes, {"same label, 'No'"}));
  EXPECT_EQ(read_rows("d.csv").size(), 3U);
}

TEST_F(CommandFit, TheSummaryKeepsTheWeightiestOfManyFeatures) {
  std::string names = "y";
  for (int k = 0; k < 100; ++k) names += ",f" + std::to_string(k);
  const std::string zeros = repeated(",0", 99);
  write("t.csv", names + '\n' + repeated("1" + zeros + ",2\n5" + zeros + ",3\n", 9));
  const std::string summary = shell(fit).out;
  EXPECT_TRUE(holds(summary, {"100 features, 18 rounds", "RMSE", "best fixed model", "  f99 ",
                              "(intercept)", "32 of 100 features"}));
  EXPECT_LT(summary.find("  f99 "), summary.find("  f0 "));
  EXPECT_EQ(summary.find("  f40 "), std::string::npos);
}

}  // namespace
}  // namespace bregot::test
