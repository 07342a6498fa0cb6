// --interval, --debias and calibrated quantiles.

#include <algorithm>
#include <cmath>
#include <random>
#include <sstream>

#include "harness.hpp"

namespace bregot::test {
namespace {

class CommandIntervals : public Command {
 protected:
  /// Rows `first` to `end` of each group, with targets before `known`. The three forecasts are all
  /// about 2 too low, and the errors' size has a cycle of four rows.
  static std::string table(int first, int end, int known = 1 << 30, const Words& groups = {""}) {
    std::ostringstream text;
    text << (groups[0].empty() ? "" : "g,") << "t,y,a,b,c\n";
    std::mt19937 random(7);
    const auto noise = [&] { return static_cast<double>(random() % 2001) / 1000 - 1; };
    for (int row = 0; row < end; ++row) {
      for (const std::string& group : groups) {
        const double mean = 20 + 5 * std::sin(0.05 * row);
        const Numbers cells = {mean + 2 + (1 + row % 4) * noise(), mean + 0.3 * noise(),
                               mean + 0.5 * noise(), mean + noise()};
        if (row < first) continue;
        text << group << (group.empty() ? "" : ",") << row + 1 << ',';
        if (row < known) text << cells[0];
        text << ',' << cells[1] << ',' << cells[2] << ',' << cells[3] << '\n';
      }
    }
    return text.str();
  }

  static Numbers last(const Numbers& all, int count) { return {all.end() - count, all.end()}; }

  const std::string run = "bregot run t.csv --target y --time t --rule ml-poly ";
};

TEST_F(CommandIntervals, TheJsonScoresTheIntervalsOfTheTrace) {
  write("t.csv", table(0, 1500));
  const Numbers targets = read_column("t.csv", "y");
  for (const std::string options : {"", "--precision f32", "--block 4 --delay 2", "--debias"}) {
    SCOPED_TRACE(options);
    const Object result = json(run + "--interval 0.9 --trace d.csv " + options);
    const Numbers lower = read_column("d.csv", "lower");
    const Numbers upper = read_column("d.csv", "upper");
    EXPECT_EQ(lower[0], -HUGE_VAL);
    EXPECT_EQ(upper[0], HUGE_VAL);
    double rounds = 0;
    double covered = 0;
    double width = 0;
    double beyond = 0;
    for (std::size_t row = 0; row < targets.size(); ++row) {
      if (std::isinf(lower[row])) continue;
      const double miss = std::max({lower[row] - targets[row], targets[row] - upper[row], 0.0});
      ++rounds;
      covered += miss == 0 ? 1 : 0;
      width += upper[row] - lower[row];
      beyond += miss;
    }
    const Object& scores = result.intervals.at(0);
    EXPECT_EQ(scores.number("level"), 0.9);
    EXPECT_EQ(scores.number("rounds"), rounds);
    EXPECT_EQ(scores.number("coverage"), covered / rounds);
    EXPECT_EQ(result.number("coverage"), covered / rounds);
    EXPECT_NEAR(covered / rounds, 0.9, 0.03);
    EXPECT_NEAR(scores.number("mean_width"), width / rounds, 1e-4);
    EXPECT_NEAR(scores.number("mean_score"), (width + 20 * beyond) / rounds, 1e-4);
  }
}

TEST_F(CommandIntervals, SeveralLevelsRiseAndNest) {
  write("t.csv", table(0, 300, 299));
  const Object result = json(run + "--interval 0.95,0.5 --debias --trace d.csv");
  EXPECT_EQ(read_rows("d.csv").at(0),
            (Words{"round", "t", "draw", "mixture_loss", "forecast", "lower@0.5", "upper@0.5",
                   "lower@0.95", "upper@0.95", "correction"}));
  EXPECT_TRUE(near(result.numbers.at("coverage"), {0.5, 0.95}, 0.05));
  Numbers ends;
  for (const char* column : {"lower@0.95", "lower@0.5", "forecast", "upper@0.5", "upper@0.95"})
    ends.push_back(read_column("d.csv", column).back());
  EXPECT_TRUE(std::ranges::is_sorted(ends));
  EXPECT_EQ(result.numbers.at("forecast_lower"), (Numbers{ends[1], ends[0]}));
  EXPECT_EQ(result.numbers.at("forecast_upper"), (Numbers{ends[3], ends[4]}));
}

TEST_F(CommandIntervals, AreUnboundedBeforeATargetAndEmptyWithNobodyAwake) {
  write("t.csv", "lower,y,a,b\nu,1,2,4\nv,1,NA,NA\nw,,2,4\n");
  const std::string line = "bregot run t.csv --target y --rule uniform --interval 0.9";
  const Finished finished = shell(line + " --debias --trace d.csv");
  EXPECT_TRUE(holds(finished.out, {"the 90% interval has no score yet"}));
  EXPECT_TRUE(holds(read("d.csv"), {"round,table_lower,", ",3,-inf,inf,0\n2,v,,,,,,\n"}));
  EXPECT_TRUE(holds(shell(line + " --json").out, {R"("coverage":null)", R"("mean_width":null)"}));

  write("t.csv", "y,a,b\n,2,4\n");
  EXPECT_TRUE(holds(shell(line + " --state s --json").out,
                    {R"("forecasts":[3.0],"forecast_lower":[null],"forecast_upper":[null])"}));
}

TEST_F(CommandIntervals, TheCorrectionIsWhatTheForecastGained) {
  write("t.csv", table(0, 600));
  const std::string line = "bregot run t.csv --target y --time t --rule leader --trace d.csv";
  const Object plain = json(line);
  const Numbers mixtures = read_column("d.csv", "forecast");
  const Object result = json(line + " --debias");
  Numbers uncorrected = read_column("d.csv", "forecast");
  const Numbers corrections = read_column("d.csv", "correction");
  for (std::size_t row = 0; row < mixtures.size(); ++row) uncorrected[row] -= corrections[row];
  EXPECT_TRUE(near(uncorrected, mixtures));
  EXPECT_NEAR(result.number("uncorrected_loss"), plain.number("forecast_loss"), 1e-8);
  EXPECT_LT(result.number("forecast_loss"), 0.6 * plain.number("forecast_loss"));
  EXPECT_TRUE(plain.has("regret_bound") && !plain.has("uncorrected_loss"));
  EXPECT_FALSE(result.has("regret_bound") || result.has("coverage"));
  std::ostringstream gain;
  gain << "took the RMSE from " << plain.number("rmse") << " to " << result.number("rmse");
  EXPECT_TRUE(holds(shell(line + " --debias").out, {gain.str(), "mixture, uncorrected"}));
}

TEST_F(CommandIntervals, ABlockAheadGetsWhatItIsChargedLater) {
  // The rows without a target are more than the command reads at once.
  const std::string line = run + "--group g --block 9000 --interval 0.9 --debias --trace ";
  write("t.csv", table(0, 27'000, 18'000, {"p", "q"}));
  const Object ahead = json(line + "ahead.csv");
  write("t.csv", table(0, 27'000, 27'000, {"p", "q"}));
  ASSERT_EQ(shell(line + "later.csv").status, 0);
  for (const char* column : {"forecast", "lower", "upper", "correction"}) {
    EXPECT_TRUE(read_column("ahead.csv", column) == read_column("later.csv", column)) << column;
  }
  EXPECT_EQ(ahead.runs.at(1).numbers.at("forecast_upper").back(),
            read_column("later.csv", "upper").back());
}

TEST_F(CommandIntervals, ABlockAfterADelayGetsWhatItIsChargedLater) {
  const std::string line = run + "--block 4 --delay 2 --interval 0.9 --debias --trace ";
  write("t.csv", table(0, 204, 198));
  ASSERT_EQ(shell(line + "ahead.csv").status, 0);
  write("t.csv", table(0, 204));
  ASSERT_EQ(shell(line + "later.csv").status, 0);
  for (const char* column : {"forecast", "lower", "upper"}) {
    EXPECT_EQ(last(read_column("ahead.csv", column), 4), last(read_column("later.csv", column), 4));
  }
}

TEST_F(CommandIntervals, GroupsAndBudgetsHaveTheirOwnAndTotals) {
  write("t.csv", table(0, 200, 199, {"p", "q"}));
  write("l.csv", "name,joules\na,3\nb,2\nc,1\n");
  const std::string line =
      "bregot run t.csv --target y --time t --group g --interval 0.8 --debias --learners l.csv "
      "--criterion joules --budget ";
  const Object both = json(line + "1.2,3");
  ASSERT_EQ(both.runs.size(), 4U);
  for (std::size_t place = 0; const char* budget : {"1.2", "3"}) {
    const Object alone = json(line + budget);
    for (const char* key : {"coverage", "forecast_lower", "forecast_upper", "uncorrected_loss"})
      EXPECT_TRUE(near(both.runs[2 + place].numbers.at(key), alone.runs[1].numbers.at(key), 1e-8));
    const auto sum = [&](const char* key) {
      return alone.runs[0].number(key) + alone.runs[1].number(key);
    };
    EXPECT_DOUBLE_EQ(alone.number("coverage"), sum("coverage") / 2);
    EXPECT_DOUBLE_EQ(alone.number("uncorrected_loss"), sum("uncorrected_loss"));
    EXPECT_EQ(alone.intervals.at(0).number("rounds"), 2 * 198);
    EXPECT_DOUBLE_EQ(both.numbers.at("coverage").at(place++), alone.number("coverage"));
  }
  EXPECT_TRUE(holds(shell(line + "1.2,3").out,
                    {"In all groups, at budget 1.2, the 80% interval covered ", " of 396 targets",
                     "budget 3 ", " 80% interval\n  p, 200 "}));
}

TEST_F(CommandIntervals, AStateGoesOnAsOneRunDoes) {
  const std::string options = "--group g --block 4 --interval 0.8,0.95 --debias ";
  const std::string again = "bregot run t.csv --state s --trace d.csv --report r.html";
  const Words groups = {"p", "q"};
  write("t.csv", table(0, 404, 400, groups));
  const Object whole = json(run + options + "--trace whole.csv --report whole.html");

  // The first table has a wrong target, which the second corrects.
  std::string first = table(0, 304, 300, groups);
  first.insert(first.find("\nq,290,") + 7, "1");
  write("t.csv", first);
  ASSERT_EQ(shell(run + options + "--state s --report r.html").status, 0);
  write("t.csv", table(280, 404, 400, groups));
  for (const char* flags : {"", " --interval 0.95,.8 --debias"}) {
    const Object resumed = json(again + flags);
    EXPECT_EQ(resumed.numbers, whole.numbers);
    for (const char* key : {"coverage", "forecasts", "forecast_lower", "forecast_upper"})
      EXPECT_EQ(resumed.runs.at(1).numbers.at(key), whole.runs.at(1).numbers.at(key)) << key;
    EXPECT_EQ(last(read_column("d.csv", "upper@0.95"), 8),
              last(read_column("whole.csv", "upper@0.95"), 8));
    const auto band_card = [&](const char* file) {
      const std::string page = read(file);
      const std::size_t start = page.rfind("<h2>Forecasts and intervals");
      return page.substr(start, page.find("</figure>", start) - start);
    };
    EXPECT_TRUE(band_card("r.html") == band_card("whole.html"));
  }
}

TEST_F(CommandIntervals, NewLearnersAndGroupsJoinAState) {
  write("t.csv", table(0, 200, 200, {"p"}));
  ASSERT_EQ(shell("cut -d, -f1-5 t.csv | bregot run - --target y --time t --group g --interval 0.9 "
                  "--debias --state s --report r.html")
                .status,
            0);
  write("t.csv", table(200, 400, 400, {"p", "q"}));
  const Object result = json("bregot run t.csv --state s --report r.html");
  EXPECT_EQ(result.runs.at(0).words.at("learners"), (Words{"a", "b", "c"}));
  EXPECT_EQ(result.runs.at(0).intervals.at(0).number("rounds"), 399);
  EXPECT_EQ(result.runs.at(1).intervals.at(0).number("rounds"), 199);
  EXPECT_TRUE(holds(read("r.html"), {"these last 300 rounds", "these last 200 rounds"}));
}

TEST_F(CommandIntervals, AStateKeepsItsOptions) {
  write("t.csv", table(0, 20));
  ASSERT_EQ(shell(run + "--state plain && " + run + "--state s --interval 0.9").status, 0);
  EXPECT_TRUE(refuses(run + "--state plain --interval 0.9",
                      {"started without --interval", "with --interval 0.9;", "a new state"}));
  EXPECT_TRUE(refuses(run + "--state s --interval 0.8", {"with --interval 0.9", "--interval 0.8"}));
  EXPECT_TRUE(refuses(run + "--state s --debias", {"started without --debias", "with --debias;"}));
}

TEST_F(CommandIntervals, OverlappingHorizonsGetANoteAndNoCoverage) {
  write("t.csv",
        "origin,date,y,a,b\n2024-03-10,2024-03-11,5,4,7\n2024-03-10,2024-03-12,6,3,8\n"
        "2024-03-11,2024-03-12,6,5,9\n2024-03-11,2024-03-13,4,6,2\n2024-03-13,2024-03-14,,5,3\n");
  const Object result = json("bregot run t.csv --target y --interval 0.9 --state s");
  EXPECT_TRUE(holds(result.notes, {"errors that looked ahead"}));
  EXPECT_FALSE(result.has("coverage"));
  EXPECT_LT(result.number("forecast_lower"), result.number("forecasts"));
  EXPECT_FALSE(holds(json("bregot run t.csv --target y --state plain").notes, {"looked ahead"}));
}

TEST_F(CommandIntervals, BadFlagsAreNamedBeforeAnyOutputIsTouched) {
  write("t.csv", table(0, 5));
  write("d.csv", "old");
  for (const auto& [flags, words] : std::map<std::string, Words>{
           {"--target y --interval 90", {"--interval", "between 0 and 1", "write 0.9"}},
           {"--target y --interval 0.8,97.5%", {"--interval", "write 0.975"}},
           {"--target y --interval 0", {"--interval", "not '0'"}},
           {"--target y --interval 1", {"--interval", "not '1'"}},
           {"--target y --interval=-0.5", {"--interval", "not '-0.5'"}},
           {"--target y --interval nan", {"--interval", "not 'nan'"}},
           {"--target y --interval 0.9,", {"--interval", "not '0.9,'"}},
           {"--target y --interval 0.9,.9", {"--interval", "0.9 twice"}},
           {"--interval 0.9", {"--interval", "--target", "losses"}},
           {"--debias", {"--debias", "--target", "losses"}},
           {"--target y --interval 0.9 --quantiles 3", {"--interval", "--quantiles"}},
           {"--target y --debias --feedback bandit", {"--debias", "--feedback bandit"}},
           {"--target y --interval 0.9 --loss log", {"--interval", "the loss log"}},
           {"--target y --calibrate on", {"--calibrate", "--quantiles"}},
           {"--target y --quantiles 3 --calibrate yes", {"--calibrate", "'on'", "'yes'"}}}) {
    EXPECT_TRUE(refuses("bregot run t.csv --trace d.csv --state s " + flags, words)) << flags;
    EXPECT_EQ(files(), (Words{"d.csv", "t.csv"}));
    EXPECT_EQ(read("d.csv"), "old");
  }
}

TEST_F(CommandIntervals, QuantilesOfPointForecastsAreCalibrated) {
  write("t.csv", table(0, 1500));
  for (const auto& [flag, levels] :
       std::map<std::string, Numbers>{{"0.05,0.5,0.95", {0.05, 0.5, 0.95}}, {"0.9", {0.9}}}) {
    const std::string line = run + "--quantiles " + flag;
    const Object result = json(line);
    EXPECT_EQ(result.number("calibrated"), 1);
    EXPECT_TRUE(near(result.numbers.at("coverage"), levels, 0.03));
    EXPECT_TRUE(holds(shell(line).out, {"quantiles are calibrated"}));
    const Object off = json(line + " --calibrate off");
    EXPECT_EQ(off.number("calibrated"), 0);
    EXPECT_LT(off.numbers.at("coverage").back(), 0.3);
    EXPECT_FALSE(holds(shell(line + " --calibrate off").out, {"calibrated"}));
  }
}

TEST_F(CommandIntervals, QuantileForecastsAreWidenedOnRequest) {
  std::string rows = table(0, 1500);
  write("t.csv", rows.replace(0, rows.find('\n'), "t,y,m@0.1,m@0.5,m@0.9"));
  for (const std::string levels : {"header", "0.9"}) {
    const Object plain = json(run + "--quantiles " + levels);
    EXPECT_EQ(plain.number("calibrated"), 0);
    EXPECT_LT(plain.numbers.at("coverage").back(), 0.3);
    const Object widened = json(run + "--calibrate on --quantiles " + levels);
    EXPECT_EQ(widened.number("calibrated"), 1);
    EXPECT_NEAR(widened.numbers.at("coverage").back(), 0.9, 0.04);
  }
}

TEST_F(CommandIntervals, PointForecastsBesideQuantilesAreCalibrated) {
  std::string rows = table(0, 1500);
  write("t.csv", rows.replace(0, rows.find('\n'), "t,y,m@0.1,m@0.9,point"));
  const std::string line = run + "--quantiles header";
  EXPECT_TRUE(near(json(line).numbers.at("coverage"), {0.1, 0.9}, 0.05));
  EXPECT_EQ(json(line + " --calibrate off").number("calibrated"), 0);
}

TEST_F(CommandIntervals, AStateOfPointsStaysCalibratedWhenQuantilesJoin) {
  write("t.csv", table(0, 100));
  ASSERT_EQ(shell(run + "--quantiles 0.1,0.9 --state s").status, 0);
  std::string rows = table(100, 1500);
  write("t.csv", rows.replace(0, rows.find('\n'), "t,y,a,other@0.1,other@0.9"));
  EXPECT_TRUE(near(json("bregot run t.csv --state s").numbers.at("coverage"), {0.1, 0.9}, 0.05));
}

TEST_F(CommandIntervals, AStateDecidesWhetherASingleLevelIsCalibrated) {
  write("t.csv", table(0, 200));
  const Object whole = json(run + "--quantiles 0.9");
  write("t.csv", table(0, 100));
  ASSERT_EQ(shell(run + "--quantiles 0.9 --state s").status, 0);
  // Without the option in it, as in a state that an earlier release saved.
  ASSERT_EQ(shell("sed '1s/,a,b,c/,a@0.9,b@0.9,c@0.9/' t.csv | bregot run - --target y --time t "
                  "--quantiles 0.9 --state unset")
                .status,
            0);
  write("t.csv", table(100, 200));
  EXPECT_EQ(json("bregot run t.csv --state s").numbers.at("crps"), whole.numbers.at("crps"));
  EXPECT_EQ(json("bregot run t.csv --state unset").number("calibrated"), 0);
}

TEST_F(CommandIntervals, AStateCanStopCalibratingForGood) {
  write("t.csv", table(0, 201));
  const Object plain = json(run + "--quantiles 3 --calibrate off");
  write("t.csv", table(0, 1));
  ASSERT_EQ(json(run + "--quantiles 3 --state s").number("calibrated"), 1);
  write("t.csv", table(1, 100));
  ASSERT_EQ(shell("bregot run t.csv --state s --calibrate off").status, 0);
  write("t.csv", table(100, 201));
  EXPECT_EQ(json("bregot run t.csv --state s").numbers.at("crps"), plain.numbers.at("crps"));
}

TEST_F(CommandIntervals, TenTimesTheRowsTakeTheSameMemory) {
  const std::string rows = forecast_rows(0, 20'000);
  write("short.csv", "y,a,b,c\n" + rows);
  ASSERT_EQ(
      shell(
          "cp short.csv long.csv; for i in 1 2 3 4 5 6 7 8 9; do sed 1d short.csv; done >>long.csv")
          .status,
      0);
  const auto peak = [&](const std::string& file) {
    const Finished finished = shell(
        "exec bregot run - --target y --rule ml-poly --interval 0.8,0.95 --debias --trace "
        "/dev/null --report r.html <" +
        file);
    EXPECT_EQ(finished.status, 0) << finished.err;
    return finished.peak_kibibytes;
  };
  EXPECT_LT(peak("long.csv"), peak("short.csv") + 1500);
}

}  // namespace
}  // namespace bregot::test
