// `bregot combine` on CSV files. python/tests/test_combine_command.py has Parquet.

#include <algorithm>

#include "harness.hpp"

namespace bregot::test {
namespace {

constexpr const char* hub_header =
    "reference_date,target,horizon,target_end_date,location,output_type,output_type_id,value\n";

std::string day_in_january(int day) {
  return std::string(day < 10 ? "2024-01-0" : "2024-01-") + std::to_string(day);
}

/// A team's quantiles at two horizons, of which the middle one is `middle`.
std::string submission(int day, int middle) {
  std::string text = hub_header;
  for (const int horizon : {-1, 1}) {
    for (const auto& [level, offset] : {std::pair("0.25", -2), {"0.5", 0}, {"0.75", 2}}) {
      text += joined({day_in_january(day), ",cases,", std::to_string(horizon), ",",
                      day_in_january(day + horizon), ",06,quantile,", level, ",",
                      std::to_string(middle + offset), ".5\n"});
    }
  }
  return text;
}

constexpr const char* backtest =
    "unique_id,ds,cutoff,y,ets,arima,theta\n"
    "007,2,1,10,9.5,12,20\n"
    "007,3,2,11,10.25,13,21\n"
    "007,4,3,,11.125,14,\n";

class Combine : public Command {
 protected:
  /// The teams forecast 100, 110 and 150 on each of these days, and 101 happens.
  void make_hub(int first, int last) const {
    ASSERT_EQ(shell("mkdir -p hub/A-a hub/B-b hub/C-c").status, 0);
    for (int day = first; day <= last; ++day) {
      for (const auto& [team, middle] : {std::pair("A-a", 100), {"B-b", 110}, {"C-c", 150}})
        write(joined({"hub/", team, "/", day_in_january(day), ".csv"}), submission(day, middle));
    }
    std::string truth = "as_of,target,target_end_date,location,observation\n";
    for (int day = 1; day < last; ++day)
      truth += joined({day_in_january(day + 1), ",cases,", day_in_january(day), ",06,101\n"});
    write("truth.csv", truth);
  }

  [[nodiscard]] std::string output_of(const std::string& arguments) const {
    const Finished done = shell("bregot combine " + arguments + " --output -");
    EXPECT_EQ(done.status, 0) << done.err;
    return done.out;
  }
};

TEST_F(Combine, GivesPointForecastsIntervals) {
  write("cv.csv", backtest);
  const std::string out = output_of("cv.csv --interval 0.9,0.8 --state s");
  EXPECT_TRUE(
      out.starts_with("unique_id,ds,cutoff,y,ets,arima,theta,bregot,bregot-lo-90,"
                      "bregot-lo-80,bregot-hi-80,bregot-hi-90\n"))
      << out;
  EXPECT_NE(out.find(",,,,\n007,3,"), std::string::npos) << out;
  EXPECT_EQ(output_of("cv.csv --state s"), out);
  EXPECT_NE(shell("bregot combine cv.csv --state s").out.find("in 90%"), std::string::npos);
  EXPECT_NE(shell("bregot combine cv.csv --state s --json")
                .out.find(R"("90":{"tasks":1,"covered":1.0,"width":)"),
            std::string::npos);
  EXPECT_TRUE(refuses("bregot combine cv.csv --interval 90", {"write 0.9"}));
  EXPECT_TRUE(refuses("bregot combine cv.csv --interval 0.5 --state s", {"--interval", "0.8,0.9"}));
  EXPECT_TRUE(refuses("bregot combine cv.csv --calibrate on", {"--calibrate", "--interval"}));
}

TEST_F(Combine, CalibratesAHubsQuantiles) {
  make_hub(2, 12);
  const std::string job = "hub --outcomes truth.csv";
  EXPECT_EQ(output_of(job + " --calibrate off"), output_of(job));
  EXPECT_NE(output_of(job + " --calibrate on"), output_of(job));
  EXPECT_TRUE(refuses("bregot combine hub --calibrate maybe", {"--calibrate", "'maybe'"}));
  EXPECT_TRUE(refuses("bregot combine hub --interval 0.9", {"has quantiles", "--calibrate"}));
}

TEST_F(Combine, GivesAHubRowsOfANewModel) {
  make_hub(2, 2);
  EXPECT_EQ(output_of("hub --rule median"),
            std::string("model_id,") + hub_header +
                "bregot-ensemble,2024-01-02,cases,-1,2024-01-01,06,quantile,0.25,108.5\n"
                "bregot-ensemble,2024-01-02,cases,-1,2024-01-01,06,quantile,0.5,110.5\n"
                "bregot-ensemble,2024-01-02,cases,-1,2024-01-01,06,quantile,0.75,112.5\n"
                "bregot-ensemble,2024-01-02,cases,1,2024-01-03,06,quantile,0.25,108.5\n"
                "bregot-ensemble,2024-01-02,cases,1,2024-01-03,06,quantile,0.5,110.5\n"
                "bregot-ensemble,2024-01-02,cases,1,2024-01-03,06,quantile,0.75,112.5\n");
}

TEST_F(Combine, GivesABacktestOneMoreColumn) {
  write("cv.csv", backtest);
  const std::string expected =
      "unique_id,ds,cutoff,y,ets,arima,theta,bregot\n"
      "007,2,1,10,9.5,12,20,12\n"
      "007,3,2,11,10.25,13,21,13\n"
      "007,4,3,,11.125,14,,12.5625\n";
  EXPECT_EQ(output_of("cv.csv --rule median"), expected);
  write("mixed.csv", expected);
  EXPECT_EQ(output_of("- --rule median < mixed.csv"), expected);
}

TEST_F(Combine, LearnsWhichTeamIsRight) {
  make_hub(2, 12);
  const Finished done =
      shell("bregot combine hub/ --outcomes truth.csv --weights w.csv --compare C-c");
  ASSERT_EQ(done.status, 0) << done.err;
  EXPECT_TRUE(holds(done.out, {"198 rows in 33 files", "11 origins, 1 series, 22 tasks",
                               "--output FILE", "horizon -1", "the median", "C-c"}));
  const std::vector<Words> rows = read_rows("w.csv");
  EXPECT_EQ(rows[0], (Words{"reference_date", "location", "target", "model_id", "weight"}));
  ASSERT_EQ(rows.size(), 34U);
  EXPECT_EQ(Words(rows[31].begin(), rows[31].end() - 1),
            (Words{"2024-01-12", "06", "cases", "A-a"}));
  const Numbers weights = read_column("w.csv", "weight");
  EXPECT_DOUBLE_EQ(weights[0], 1.0 / 3);
  EXPECT_GT(weights[30], 0.5);
}

TEST_F(Combine, ScoresInJson) {
  write("cv.csv", backtest);
  const Object found = json("bregot combine cv.csv --rule mean --exclude theta");
  EXPECT_EQ(found.word("metric"), "mae");
  EXPECT_EQ(found.number("origins"), 3);
  const Object& all = found.runs.at(0);
  EXPECT_EQ(all.number("tasks"), 2);
  EXPECT_DOUBLE_EQ(all.number("loss"), (0.75 + 0.625) / 2);
  EXPECT_TRUE(holds(found.word("notes"), {"as_of"}));
  EXPECT_TRUE(holds(shell("bregot combine cv.csv --rule mean --exclude theta").out,
                    {"MAE", "theta", "0.069"}));
}

TEST_F(Combine, ReadsAFolderAsTeamsLeaveIt) {
  make_hub(2, 4);
  const std::string clean = output_of("hub --outcomes truth.csv");
  write("hub/README.md", "# Submissions\n");
  write("hub/A-a/.~lock.csv", "junk");
  write("hub/A-a/metadata.yml", "team: A\n");
  // R's row names and quotes, other columns in another order, and other output types.
  write("hub/B-b/2024-01-03.csv",
        R"("","Value","location","target_end_date","reference_date","output_type_id",)"
        R"("output_type","horizon","target","remark")"
        "\r\n"
        R"("1",108.5,"06","2024-01-02","2024-01-03","0.250","quantile",-1,"cases","x"
"2",110.5,"06","2024-01-02","2024-01-03","0.5","quantile",-1,"cases","x"
"3",112.5,"06","2024-01-02","2024-01-03","0.75","quantile",-1,"cases","x"
"4",108.5,"06","2024-01-04","2024-01-03","0.25","quantile",1,"cases","x"
"5",110.5,"06","2024-01-04","2024-01-03","0.5","quantile",1,"cases","x"
"6",112.5,"06","2024-01-04","2024-01-03","0.75","quantile",1,"cases","x"
"7",0.3,"06",NA,"2024-01-03","increase","pmf",NA,"trend","x"
)");
  // A spreadsheet's title, byte-order mark, semicolons and decimal commas.
  std::string saved = submission(2, 100);
  std::ranges::replace(saved, ',', ';');
  std::ranges::replace(saved, '.', ',');
  write("hub/A-a/2024-01-02.csv", "\xEF\xBB\xBFOur forecasts\n\n" + saved);
  write("hub/C-c/late.csv", hub_header);
  ASSERT_EQ(shell("mv hub/C-c hub/model_id=C%2Dc && ln -s .. hub/B-b/up").status, 0);
  EXPECT_EQ(output_of("hub --outcomes truth.csv"), clean);
  EXPECT_EQ(output_of("hub/*/*.csv --outcomes truth.csv"), clean);
}

TEST_F(Combine, EmptiesACellInWhichTheModelsDiffer) {
  write("long.csv",
        "origin,time,model,level,value,team,end\n"
        "1,2,a,0.1,1,A,low\n1,2,b,0.1,3,B,low\n1,2,a,0.9,5,A,high\n1,2,b,0.9,7,B,high\n");
  EXPECT_EQ(output_of("long.csv --name we"),
            "origin,time,model,level,value,team,end\n1,2,we,0.1,2,,low\n1,2,we,0.9,6,,high\n");
}

TEST_F(Combine, TakesKeysButNoModelsFromPartitions) {
  ASSERT_EQ(shell("mkdir -p cv/year=2024/unique_id=a%20b").status, 0);
  write("cv/year=2024/unique_id=a%20b/part.csv", "ds,cutoff,ets,arima\n2,1,1,2\n");
  EXPECT_EQ(output_of("cv"), "unique_id,ds,cutoff,ets,arima,bregot\na b,2,1,1,2,1.5\n");
}

TEST_F(Combine, FindsAModelThatJoinsBelowTheSample) {
  std::string table = "unique_id;ds;cutoff;remark;ets;late\n";
  for (int row = 0; row < 1100; ++row) table += std::to_string(row) + ";2;1;;1,5;\n";
  write("cv.csv", table + "z;2;1;new model;1,5;2,5\n");
  EXPECT_TRUE(output_of("cv.csv").ends_with("\n1099,2,1,,1.5,,1.5\nz,2,1,new model,1.5,2.5,2\n"));
}

TEST_F(Combine, JoinsWideFilesWithOtherModels) {
  write("a.csv", "unique_id,ds,cutoff,y,ets,shop\nx,2,1,5,1,north\n");
  write("b.csv", "DS,unique_id,cutoff,arima,ets,shop\n3,x,2,4,-999,\n");
  EXPECT_EQ(output_of("a.csv b.csv --missing -999"),
            "unique_id,ds,cutoff,y,ets,shop,arima,bregot\nx,2,1,5,1,north,,1\nx,3,2,,,,4,4\n");
}

TEST_F(Combine, TakesTheColumnsThatFlagsName) {
  write("survey.csv",
        "asked,for,what,who,q,guess\n01/02/2024,01/03/2024,gdp,Ann,0.9,1\n"
        "01/02/2024,01/03/2024,gdp,Bo,0.9,2\n");
  write("actual.csv", "when,what,seen,out\n01/03/2024,gdp,3,05/03/2024\n");
  const std::string line =
      "bregot combine survey.csv --origin asked --time for --series what --model who --level q "
      "--value guess --outcomes actual.csv --outcome seen --outcome-time when --as-of out";
  EXPECT_TRUE(refuses(line, {"actual.csv line 2", "the option --time-format"}));
  const Object found = json(line + " --time-format %d/%m/%Y --name all --output out.csv");
  EXPECT_DOUBLE_EQ(found.runs.at(0).number("loss"), 2 * 0.9 * 1.5);
  EXPECT_EQ(read("out.csv"), "asked,for,what,who,q,guess\n01/02/2024,01/03/2024,gdp,all,0.9,1.5\n");
}

TEST_F(Combine, KeepsTextAsTextAndNumbersExact) {
  write("cv.csv",
        "unique_id,ds,cutoff,=m\n=1+1,-1,-2,0.30000000000000004\n\"a,\"\"b\",-1,-2,100000\n"
        "-7,-1,-2,1e-300\nNA,-1,-2,-3\n");
  EXPECT_EQ(output_of("cv.csv --rule median"),
            "unique_id,ds,cutoff,'=m,bregot\n'=1+1,-1,-2,0.30000000000000004,0.30000000000000004\n"
            "\"a,\"\"b\",-1,-2,100000,100000\n-7,-1,-2,1e-300,1e-300\nNA,-1,-2,-3,-3\n");
}

TEST_F(Combine, GoesOnFromAStateAsOneRunWould) {
  const std::string job = "hub --outcomes truth.csv --state s";
  make_hub(2, 5);
  EXPECT_EQ(shell("bregot combine " + job + " --trim 0.1 --exclude C-c").status, 0);
  make_hub(6, 20);
  EXPECT_EQ(output_of(job), output_of("hub --outcomes truth.csv --trim 0.1 --exclude C-c"));
  EXPECT_TRUE(refuses("bregot combine " + job + " --trim 0.2", {"the option --trim", "0.1"}));
  make_hub(21, 21);
  EXPECT_EQ(
      shell("bregot combine " + job + " --since 2024-01-21 --exclude '' --weights w.csv").status,
      0);
  EXPECT_EQ(read_column("w.csv", "weight").size(), 3U);
}

TEST_F(Combine, WaitsForAnotherRunOnItsState) {
  write("cv.csv", backtest);
  // The lock is held until the note shows that the run has met it.
  const Finished done = shell(
      "exec 9> s.lock && flock 9 && { bregot combine cv.csv --state s 9>&- 2> notes & } && "
      "timeout 60 sh -c 'until grep -qs waiting notes; do sleep 0.01; done' && test ! -e s && "
      "flock -u 9 && wait $! && test -s s");
  EXPECT_EQ(done.status, 0) << done.err << read("notes");
}

TEST_F(Combine, RepeatsItselfWithItsOutputsAmongItsInputs) {
  make_hub(2, 15);
  ASSERT_EQ(shell("mkdir hub/0-ours").status, 0);
  const std::string line =
      "bregot combine hub --outcomes truth.csv --state s --output hub/0-ours/all.csv "
      "--weights hub/w.csv --report hub/r.html && cat s hub/0-ours/all.csv hub/w.csv hub/r.html";
  const Finished first = shell(line);
  ASSERT_EQ(first.status, 0) << first.err;
  EXPECT_TRUE(holds(read("hub/r.html"), {"<html", "252 rows in 42 files"}));
  EXPECT_EQ(shell(line).out, first.out);

  ASSERT_EQ(shell("mkdir cv").status, 0);
  write("cv/a.csv", backtest);
  const std::string wide =
      "bregot combine cv --origin none --ignore cutoff --output cv/mixed.csv --weights cv/w.csv && "
      "cat cv/mixed.csv cv/w.csv";
  const Finished once = shell(wide);
  ASSERT_EQ(once.status, 0) << once.err;
  EXPECT_EQ(shell(wide).out, once.out);
}

TEST_F(Combine, ChangesNothingAfterBadInputOrAFailure) {
  make_hub(2, 3);
  const std::string line = "bregot combine hub --outcomes truth.csv --state s --output out.csv";
  ASSERT_EQ(shell(line).status, 0);
  const std::string before = read("s") + read("out.csv");
  make_hub(4, 4);
  EXPECT_TRUE(refuses(line + " --weights /dev/full", {"/dev/full"}, 1));
  const std::string path = "hub/B-b/2024-01-04.csv";
  const std::string keys = "2024-01-04,cases,1,2024-01-05,06,quantile,";
  const std::vector<std::pair<std::string, Words>> cases = {
      {submission(4, 110) + "\n" + keys + "0.5,7\n", {path + " line 6", path + " line 9"}},
      {submission(4, 110) + keys + "50,7\n", {path + " line 8", "output_type_id"}},
      {submission(4, 110) + keys + "0.1,1O7\n", {path + ", line 8", "'1O7'"}},
      {"reference_date,location,value\n2024-01-04,06,1\n", {path, "the option --time"}},
      {"reference_date,target_end_date,location,value\n2024-01-04,2024-01-05,06,1\n",
       {path + " has 'location', but hub/A-a/2024-01-02.csv has 'location', 'target'"}}};
  for (const auto& [text, words] : cases) {
    write(path, text);
    EXPECT_TRUE(refuses(line, words));
  }
  EXPECT_EQ(read("s") + read("out.csv"), before);
  EXPECT_EQ(files(), (Words{"hub", "out.csv", "s", "truth.csv"}));
}

TEST_F(Combine, RefusesFilesThatItWouldMisread) {
  make_hub(2, 3);
  write("other.csv", "target,target_end_date,location,observation\ncases,2024-01-03,06,1\n");
  EXPECT_TRUE(refuses("bregot combine hub --outcomes truth.csv --outcomes other.csv",
                      {"other.csv has no column, but truth.csv has 'as_of'"}));
  write("none.csv", hub_header);
  EXPECT_TRUE(refuses("bregot combine none.csv", {"no rows"}));
  EXPECT_TRUE(refuses("bregot combine - < hub/A-a/2024-01-02.csv", {"standard input", "model_id"}));
  EXPECT_TRUE(refuses("bregot combine hub absent", {"cannot read absent"}));
  EXPECT_TRUE(refuses("mkdir empty && bregot combine empty", {"empty has no CSV or Parquet"}));
  EXPECT_TRUE(refuses("bregot combine hub --output a.csv.gz", {".csv or .parquet"}));
  write("hub/A-a/2024-01-04.csv.gz", "\x1F\x8B\x08 and so on");
  EXPECT_TRUE(refuses("bregot combine hub", {"hub/A-a/2024-01-04.csv.gz", "gzip"}));
}

TEST_F(Combine, OverwritesNoInputAndNoState) {
  make_hub(2, 3);
  write("cv.csv", backtest);
  write("t.csv", "y,a,b\n1,2,3\n2,3,1\n");
  ASSERT_EQ(
      shell("bregot combine cv.csv --state c && bregot run t.csv --target y --state r").status, 0);
  const std::string line = "bregot combine hub --outcomes truth.csv ";
  EXPECT_TRUE(refuses(line + "--output hub/B-b/2024-01-03.csv", {"same file", "forecasts"}));
  EXPECT_TRUE(refuses(line + "--weights ./truth.csv", {"same file", "outcomes"}));
  EXPECT_TRUE(refuses(line + "--state new --output new", {"same file", "--state"}));
  EXPECT_TRUE(refuses(line + "--output c", {"state file"}));
  EXPECT_TRUE(refuses(line + "--state cv.csv", {"--state", "cv.csv"}));
  EXPECT_TRUE(refuses(line + "--state r", {"r was not saved by bregot combine"}));
  EXPECT_TRUE(refuses("bregot run t.csv --target y --state c", {"not saved by bregot run"}));
  EXPECT_TRUE(refuses("bregot fit t.csv --target y --state c", {"not saved by bregot fit"}));
  EXPECT_EQ(read("hub/B-b/2024-01-03.csv"), submission(3, 110));
}

}  // namespace
}  // namespace bregot::test
