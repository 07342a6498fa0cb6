// The forecasting rules and real schedules: late and empty targets, groups, wakefulness, quantiles.

#include <algorithm>
#include <cmath>

#include "harness.hpp"

namespace bregot::test {
namespace {

using CommandForecasts = Command;

TEST_F(CommandForecasts, EachRuleIsItsOwnAndHasNoGap) {
  write("t.csv", "y,a,b,c\n" + forecast_rows(0, 40));
  Numbers losses;
  for (const std::string rule :
       {"fixed-share", "fixed-share --share 0.3", "fixed-share --share 0 --rate 0.1",
        "fixed-share --share 0 --rate 0.1 --forget 0.1", "boa", "boa --forget 0.1", "ml-poly",
        "ml-poly --forget 0.1", "ml-prod", "ml-ewa", "ogd", "ridge", "ridge --ridge 3", "uniform",
        "mirror"}) {
    const Object result = json("bregot run t.csv --target y --rule " + rule);
    EXPECT_FALSE(result.has("gap")) << rule;
    EXPECT_DOUBLE_EQ(result.number("rmse"), std::sqrt(result.number("forecast_loss") / 40));
    EXPECT_EQ(std::ranges::count(losses, result.number("forecast_loss")), 0) << rule;
    losses.push_back(result.number("forecast_loss"));
  }
  EXPECT_FALSE(json("bregot run t.csv --target y --rule boa").has("rate"));
}

TEST_F(CommandForecasts, FixedShareMixesExponentialWeightsWithTheUniform) {
  write("t.csv", "a,b\n1,3\n");
  const Numbers plain = exponential_weights({1, 3}, 0.5);
  EXPECT_TRUE(
      near(json("bregot run t.csv --rule fixed-share --rate 0.5 --share 0.2").numbers.at("weights"),
           {0.1 + 0.8 * plain[0], 0.1 + 0.8 * plain[1]}));
}

TEST_F(CommandForecasts, RidgeHasSignedWeightsAndNoDraws) {
  write("t.csv", "y,a,b\n-4,1,0\n");
  const std::string run = "bregot run t.csv --target y --rule ridge --ridge 1";
  const Object result = json(run + " --trace d.csv");
  EXPECT_TRUE(near(result.numbers.at("weights"), {-1.75, 0.5}));
  EXPECT_EQ(read_rows("d.csv").at(0), (Words{"round", "mixture_loss", "forecast"}));
  EXPECT_TRUE(holds(shell(run).out, {"penalty 1", "-1.75"}));
}

TEST_F(CommandForecasts, LogLossScoresProbabilities) {
  write("t.csv", "y,a,b\n1,0.2,0.6\n");
  const std::string run = "bregot run t.csv --target y --loss log";
  EXPECT_NEAR(json(run).number("forecast_loss"), -std::log(0.4), 1e-12);
  write("t.csv", "y,a,b\n1,0.2,0.6\n0,0.5,60\n");
  EXPECT_TRUE(refuses(run, {"line 3", "column 'b'"}));
}

TEST_F(CommandForecasts, LogWealthIsAPortfolio) {
  write("t.csv", "cash,stock\n1,2\n1,0.5\n");
  const std::string run = "bregot run t.csv --loss log-wealth --rule mirror --rate 0.3";
  const Object result = json(run);
  const Numbers second = exponential_weights({-1 / 1.5, -2 / 1.5}, 0.3);
  EXPECT_NEAR(result.number("wealth"), 1.5 * (second[0] + 0.5 * second[1]), 1e-12);
  EXPECT_NEAR(result.number("uniform_wealth"), 1.125, 1e-12);
  EXPECT_NEAR(result.number("best_wealth"), 1, 1e-12);
  EXPECT_TRUE(holds(shell(run).out, {"wealth", "1.125"}));
}

TEST_F(CommandForecasts, DelayAndBlocksPlayOlderWeights) {
  write("t.csv", "a,b\n" + repeated("0,1\n", 5));
  for (const auto& [option, known] : std::map<std::string, Numbers>{
           {"--delay 2", {0, 0, 0, 1, 2}}, {"--block 2", {0, 0, 2, 2, 4}}}) {
    EXPECT_FALSE(json("bregot run t.csv --rate 1 --weights w.csv " + option).has("gap"));
    Numbers expected;
    for (const double rounds : known) expected.push_back(exponential_weights({0, rounds}, 1)[1]);
    EXPECT_TRUE(near(read_column("w.csv", "b"), expected)) << option;
  }
}

TEST_F(CommandForecasts, RowsWithoutATargetAreForecastAndTeachNothing) {
  write("t.csv", "date,y,a,b\nMon,0,0,1\nTue,,2,4\nWed,0,0,1\nThu,,10,20\nFri,NA,7,\nSat,,,\n");
  const std::string run = "bregot run t.csv --target y --gradient off --rate 1";
  const Object result = json(run + " --trace d.csv --weights w.csv");
  EXPECT_EQ(result.number("rounds"), 2);
  EXPECT_EQ(result.number("rows_without_target"), 4);
  const Numbers weights = exponential_weights({0, 2}, 1);
  EXPECT_TRUE(near(result.numbers.at("weights"), weights));
  const Numbers& forecasts = result.numbers.at("forecasts");
  EXPECT_TRUE(near({forecasts.at(0), forecasts.at(1)}, {10 + 10 * weights[1], 7}));
  EXPECT_TRUE(std::isnan(forecasts.at(2)));
  EXPECT_EQ(result.words.at("forecast_labels"), (Words{"Thu", "Fri", "Sat"}));
  EXPECT_EQ(result.numbers.at("forecast_lines"), (Numbers{5, 6, 7}));
  EXPECT_TRUE(holds(result.notes, {"line 3", "teaches nothing"}));

  EXPECT_NEAR(read_column("d.csv", "forecast").at(1), 2 + 2 * exponential_weights({0, 1}, 1)[1],
              1e-12);
  const std::vector<Words> rows = read_rows("d.csv");
  EXPECT_EQ(rows.at(3).at(0), "2");
  EXPECT_EQ(rows.at(5), (Words{"", "Fri", "a", "", "7"}));
  EXPECT_EQ(read_rows("w.csv").at(5), (Words{"", "Fri", "1", "0"}));
  EXPECT_TRUE(holds(shell(run + " | tr -s ' '").out, {"4 rows without a target", " Fri 7\n"}));
  EXPECT_TRUE(refuses(run + " --block 2", {"line 3", "line 4", "--block"}));
}

TEST_F(CommandForecasts, BanditForecastsWithTheLearnerDrawn) {
  write("t.csv", "y,a,b\n0,0,1\n,10,20\n");
  const Object result = json("bregot run t.csv --target y --feedback bandit --trace d.csv");
  EXPECT_EQ(result.number("forecasts"), read_rows("d.csv").at(2).at(1) == "a" ? 10 : 20);
}

class CommandGroups : public Command, public testing::WithParamInterface<const char*> {};

// Seventy groups fill three batches. They differ in length, some have sleepers, and some end in a
// row without a target.
TEST_P(CommandGroups, EachEqualsItsSeriesAlone) {
  constexpr int groups = 70;
  std::vector<Words> series(groups);
  for (int group = 0; group < groups; ++group) {
    for (int row = 0; row < 3 + group % 10; ++row) {
      std::string cells = forecast_rows(100 * group + row, 1);
      if (group % 3 == 0 && row == 1) cells = "1,2,,0\n";
      if (group % 2 == 0 && row == 2 + group % 10) cells = ",1,2,4\n";
      series[group].push_back(std::to_string(group + 7) + ',' + cells);
    }
  }
  const std::string header = "shop,y,a,b,c\n";
  std::string stacked = header;
  std::string woven = header;
  for (const Words& rows : series) {
    for (const std::string& row : rows) stacked += row;
  }
  for (std::size_t row = 0; row < series.back().size(); ++row) {
    for (const Words& rows : series) woven += row < rows.size() ? rows[row] : "";
  }
  write("stacked.csv", stacked);
  write("woven.csv", woven);
  write("l.csv", "name,joules\na,1\nb,2\nc,3\n");
  const std::string run = std::string("bregot run - --target y ") + GetParam();
  const Object all = json("<woven.csv " + run + " --group shop --trace d.csv");
  const std::size_t variants = all.runs.size() / groups;
  const std::string summary = run + " --group shop | sed 's/line [0-9 ]* //' | tr -s ' '";
  EXPECT_EQ(shell("<stacked.csv " + summary).out, shell("<woven.csv " + summary).out);
  Numbers shops;
  for (const double shop : read_column("woven.csv", "shop"))
    shops.insert(shops.end(), variants, shop);
  EXPECT_EQ(read_column("d.csv", "shop"), shops);

  for (const std::size_t group : {0, 9, 36, 69}) {
    const std::string name = std::to_string(group + 7);
    const Object alone = json(joined(
        {"grep -E '^(shop|", name, "),' woven.csv | ", run, " --ignore shop --trace e.csv"}));
    const Object& expected = variants > 1 ? alone.runs.back() : alone;
    const Object& found = all.runs.at((group + 1) * variants - 1);
    EXPECT_EQ(found.word("group"), name);
    for (const auto& [key, numbers] : expected.numbers) {
      if (key == "forecast_lines" || key.find("drawn") != std::string::npos) continue;
      EXPECT_TRUE(near(found.numbers.at(key), numbers, 1e-9)) << name << ' ' << key;
    }
    ASSERT_EQ(shell("grep -E '^[a-z0-9]*,(shop|" + name + "),' d.csv >own.csv").status, 0);
    const std::string column = alone.has("levels") ? "forecast@0.75" : "forecast";
    EXPECT_TRUE(near(read_column("own.csv", column), read_column("e.csv", column), 1e-9)) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(Rules, CommandGroups,
                         testing::Values("--rule auto", "--rule boa --delay 1 --block 2",
                                         "--rule ridge", "--rule ml-poly --quantiles 3",
                                         "--learners l.csv --criterion joules --budget 1.5,2.5"));

TEST_F(CommandForecasts, BadRowOfAGroupIsFoundByItsLine) {
  write("t.csv", "g,y,a\n" + repeated("p,1,2\nq,1,2\n", 3000) + "p,1,2\nq,0,2\np,0,2\n");
  EXPECT_TRUE(refuses("bregot run t.csv --target y --group g --loss percentage",
                      {"line 6003", "column 'y'"}));
  write("t.csv", "g,a\np,1\n,2\n");
  EXPECT_TRUE(refuses("bregot run t.csv --group g", {"line 3", "group"}));
}

TEST_F(CommandForecasts, WakefulnessScalesTheWeights) {
  write("t.csv", "y,a,b,c\n0,0,0,0\n0,0,0,\n,3,6,9\n");
  write("awake.csv", "C,a\n0.5,0.5\n1,0.25\n,0.5\n");
  const std::string run = "bregot run t.csv --target y --rule uniform --awake awake.csv";
  EXPECT_NEAR(json(run + " --weights w.csv").number("forecasts"), 5, 1e-12);
  EXPECT_TRUE(near(read_column("w.csv", "a"), {0.25, 0.2, 1.0 / 3}));
  for (const auto& [file, words] :
       std::map<std::string, Words>{{"a\n1\n1.5\n1\n", {"awake.csv, line 3", "1.5"}},
                                    {"a\n1\n1\n", {"t.csv, line 4", "awake.csv"}},
                                    {"a\n1\n1\n1\n1\n", {"awake.csv, line 5"}},
                                    {"a,a\n1,1\n", {"two columns", "'a'"}},
                                    {"d\n1\n", {"named after a learner"}}}) {
    write("awake.csv", file);
    EXPECT_TRUE(refuses(run, words)) << file;
  }
}

TEST_F(CommandForecasts, QuantilesAreSortedAndScored) {
  write("t.csv", "y,m@0.75,point,m@.25\n3,2,4,8\n,6,2,0\n");
  for (const std::string levels : {"header", "0.75,0.25"}) {
    const std::string run = "bregot run t.csv --target y --rule uniform --quantiles " + levels;
    const Object result = json(run + " --trace d.csv --weights w.csv");
    EXPECT_EQ(result.words.at("learners"), (Words{"m", "point"}));
    EXPECT_EQ(result.numbers.at("levels"), (Numbers{0.25, 0.75}));
    EXPECT_EQ(read("d.csv"), "round,forecast@0.25,forecast@0.75\n1,3,6\n,1,4\n");
    EXPECT_EQ(read_rows("w.csv").at(2), (Words{"1", "0.75", "0.5", "0.5"}));
    EXPECT_TRUE(near(result.numbers.at("quantile_loss"), {0, 0.75}));
    EXPECT_NEAR(result.number("crps"), 0.75, 1e-12);
    EXPECT_EQ(result.numbers.at("coverage"), (Numbers{1, 1}));
    EXPECT_EQ(result.numbers.at("forecasts"), (Numbers{1, 4}));
    EXPECT_TRUE(holds(shell(run).out, {"CRPS   0.75 per round", "level 0.25"}));
  }
  EXPECT_TRUE(refuses("bregot run t.csv --target y --quantiles 3", {"'m@0.5'"}));
  write("t.csv", "y,m,m@0.5\n1,2,3\n");
  EXPECT_TRUE(refuses("bregot run t.csv --target y --quantiles 1", {"'m' and 'm@0.5'"}));
  write("t.csv", "y,m@50\n1,2\n");
  EXPECT_TRUE(refuses("bregot run t.csv --target y --quantiles 1", {"'m@50'", "between"}));
}

TEST_F(CommandForecasts, EachLevelLearnsUnderItsPinballLoss) {
  write("t.csv", "y,a,b,c\n" + forecast_rows(0, 30));
  const std::string run = "bregot run t.csv --target y --rule boa ";
  const Numbers all = json(run + "--quantiles 9").numbers.at("weights");
  ASSERT_EQ(all.size(), 27U);
  EXPECT_TRUE(
      near({all.end() - 3, all.end()}, json(run + "--loss pinball:0.9").numbers.at("weights")));
}

TEST_F(CommandForecasts, DatesAndLabelsReachTheOutputsAsText) {
  write("t.csv", ",round,date,y,a\n-1,5,=now(),1,1\n");
  ASSERT_EQ(shell("bregot run t.csv --target y --rule leader --trace d.csv --weights w.csv && "
                  "bregot fit t.csv --target y --trace f.csv")
                .status,
            0);
  EXPECT_EQ(read("w.csv"), "round,label,table_round,date,a\n1,-1,5,'=now(),1\n");
  EXPECT_TRUE(holds(read("d.csv"), {"date,draw", "\n1,-1,5,'=now(),a,"}));
  EXPECT_TRUE(holds(read("f.csv"), {"date,forecast", "\n1,-1,5,'=now(),"}));
}

TEST_F(CommandForecasts, TenTimesTheRowsTakeTheSameMemory) {
  // Enough that the short table already fills the buffers.
  const std::string rows = repeated("Mon,p,1,2,3\nMon,q,2,,1\nMon,r,,1,1\n", 10'000);
  write("short.csv", "day,g,y,a,b\n" + rows);
  write("long.csv", "day,g,y,a,b\n" + repeated(rows, 10));
  for (const std::string command :
       {"run - --group g --rule ml-poly --weights /dev/null", "fit - --best off"}) {
    const auto peak = [&](const std::string& file) {
      const Finished finished =
          shell(joined({"exec bregot ", command, " --target y --trace /dev/null <", file}));
      EXPECT_EQ(finished.status, 0) << finished.err;
      return finished.peak_kibibytes;
    };
    EXPECT_LT(peak("long.csv"), peak("short.csv") + 1500) << command;
  }
}

}  // namespace
}  // namespace bregot::test
