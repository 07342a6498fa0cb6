// --state: resuming, rows that come twice, and runs that end badly. Also --report and progress.

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <iomanip>
#include <ostream>
#include <random>
#include <sstream>

#include "harness.hpp"

namespace bregot::test {
namespace {

constexpr const char* header = "y,a,b,c\n";

class CommandState : public Command {
 protected:
  /// The table of these of `forecast_rows`.
  void write_rows(const std::string& name, int first, int count) const {
    write(name, header + forecast_rows(first, count));
  }
  /// Feeds `table` to the state s.
  [[nodiscard]] Object feed(const std::string& table, const std::string& options = "") const {
    write("t.csv", table);
    return json("bregot run t.csv --target y --state s " + options);
  }
  [[nodiscard]] double rounds_after(const std::string& table) const {
    return feed(table).number("rounds");
  }
  [[nodiscard]] std::string out(const std::string& line) const {
    const Finished finished = shell(line);
    EXPECT_EQ(finished.status, 0) << line << '\n' << finished.err;
    return finished.out;
  }
};

/// Rows `first` to `last` of a table with these dates.
std::string dated(const Words& dates, int first, int last) {
  std::string table = std::string("date,") + header;
  for (int row = first; row <= last; ++row) table += dates.at(row) + ',' + forecast_rows(row, 1);
  return table;
}

struct Resumed {
  const char* name;
  std::string command;
  std::string options;
};

std::ostream& operator<<(std::ostream& stream, const Resumed& test) { return stream << test.name; }

class CommandResumed : public CommandState, public testing::WithParamInterface<Resumed> {};

// The later parts leave the options out, and the second has its columns in another order. The first
// sleeper and most groups come after the first part.
TEST_P(CommandResumed, EqualsTheUninterruptedRunBitForBit) {
  const auto& [name, command, options] = GetParam();
  std::string table = std::string("g,label,") + header;
  for (int row = 0; row < 90; ++row) {
    table +=
        "shop" + std::to_string(row < 10 ? row % 2 : row % 41) + (row % 3 > 0 ? ",no," : ",so,");
    table += row == 45 ? "5,4,,6\n" : forecast_rows(row, 1);
  }
  write("all.csv", table);
  write("l.csv", "name,joules\na,1\nb,2\nc,3\n");
  const std::string run = "bregot " + command + " - --json --trace d.csv ";
  // Without the line, which fit traces last.
  const std::string trace =
      command == "fit" ? " && sed '1d; s/,[0-9]*$//' d.csv" : " && sed 1d d.csv";
  const std::string whole = out(run + options + " <all.csv >whole" + trace);
  std::string parts = out("head -n 8 all.csv | " + run + options + " --state s >part" + trace);
  parts += out("sed -n '1p; 9,50p' all.csv | awk -F, -v OFS=, '{print $1,$2,$6,$3,$5,$4}' | " +
               run + "--state s >part" + trace);
  parts += out("sed -n '1p; 51,$p' all.csv | " + run + "--state s >part" + trace);
  EXPECT_EQ(parts, whole);
  EXPECT_EQ(read("part"), read("whole"));
}

std::vector<Resumed> resumed_cases() {
  const std::string priced = "--target y --learners l.csv --criterion joules ";
  return {{"Auto", "run", "--target y --seed 5"},
          {"Losses", "run", "--rate 0.1 --correction quadratic --precision f32"},
          {"Scheduled", "run", "--target y --rule boa --forget 0.01 --delay 2 --block 4"},
          {"Ridge", "run", "--target y --rule ridge --ignore b"},
          {"Bandit", "run", priced + "--budget 2,2.5 --feedback bandit"},
          {"Tracking", "run", priced + "--cost absolute --rule tracking"},
          {"Proximal", "run", priced + "--cost increase --rule transport-proximal --rate 0.1"},
          {"Groups", "run", "--target y --group g --rule fixed-share"},
          {"Quantiles", "run", "--target y --group g --quantiles 3 --rule ml-poly"},
          {"Fit", "fit", "--target y --rule all --covariance full --best off"},
          {"Labels", "fit", "--target label --loss logistic --best off"}};
}

INSTANTIATE_TEST_SUITE_P(Rules, CommandResumed, testing::ValuesIn(resumed_cases()), case_name);

TEST_F(CommandState, ResultsFollowTheTablesOrderAndLetterCase) {
  write("1.csv", "y,a,é\n1,1,5\n3,2,1\n");
  write("2.csv", "É,y,a\n7,2,2.5\n");
  write("all.csv", "É,y,a\n5,1,1\n1,3,2\n7,2,2.5\n");
  for (const std::string command : {"run --rule boa --weights w.csv", "fit --covariance full"}) {
    const Object whole = json("rm -f s; bregot " + command + " all.csv --target y");
    const Object parts =
        json(joined({"bregot ", command, " 1.csv --target y --state s >/dev/null; bregot ", command,
                     " 2.csv --state s"}));
    EXPECT_EQ(parts.words, whole.words);
    for (const auto& [key, numbers] : parts.numbers) {
      EXPECT_TRUE(near(numbers, whole.numbers.at(key), 1e-9)) << key;
    }
  }
  EXPECT_EQ(read_rows("w.csv").at(0), (Words{"round", "É", "a"}));
  EXPECT_LT(read_column("w.csv", "É").at(0), 0.5);
}

TEST_F(CommandState, ConflictsAreNamedAndChangeNothing) {
  write_rows("t.csv", 0, 5);
  ASSERT_EQ(json("bregot run t.csv --target y --rate 0.5 --state s").number("rounds"), 5);
  const std::string state = read("s");
  write_rows("t.csv", 5, 5);
  write("fewer.csv", "y,a,b\n1,2,3\n");
  write("bad.csv", header + forecast_rows(5, 5000) + "1,oops,2,3\n");
  write("cut", state.substr(0, state.size() / 2));
  for (const auto& [line, words] : std::map<std::string, Words>{
           {"run t.csv --state s --rate 0.2", {"--rate 0.5", "--rate 0.2"}},
           {"run t.csv --state s --loss absolute", {"loss", "--rate 0.5"}},
           {"run t.csv --state s --delay 1", {"cannot resume from s"}},
           {"run t.csv --state s --precision f32", {"--precision f64"}},
           {"run t.csv --state s --group a", {"without --group"}},
           {"fit t.csv --state s", {"bregot run"}},
           {"run fewer.csv --state s", {"fewer.csv", "other columns", "--rows new"}},
           {"run t.csv --state s --ignore C", {"--ignore", "leaves out 1 learner", "'c'", "sleep"}},
           {"run t.csv --state s --columns a", {"--columns", "'b', 'c'", "new state"}},
           {"run bad.csv --state s", {"line 5002"}},
           {"run t.csv --state s --trace s", {"same file"}},
           {"run t.csv --state cut", {"cut"}},
           {"run t.csv --state t.csv", {"t.csv"}},
           {"run t.csv --state /dev/null", {"ordinary file"}},
           {"run t.csv --rows new", {"--rows", "--state"}}}) {
    EXPECT_TRUE(refuses("bregot " + line, words)) << line;
  }
  EXPECT_EQ(read("s"), state);
  EXPECT_EQ(json("bregot run t.csv --state s --target Y --rate .50 --rule leader --loss square")
                .number("rounds"),
            10);
  EXPECT_EQ(files(), (Words{"bad.csv", "cut", "fewer.csv", "s", "t.csv"}));
}

TEST_F(CommandState, RemediesForNewAndDroppedLearnersWork) {
  ASSERT_EQ(rounds_after(header + forecast_rows(0, 5)), 5);
  EXPECT_EQ(feed("y,a,b,c,d\n1.25,2.25,3.25,,5\n", "--ignore 'd'").number("rounds"), 6);
  EXPECT_EQ(feed("y,a,b,c,d\n2.25,1.75,4.25,,6\n").words.at("learners"), (Words{"a", "b", "c"}));
}

TEST_F(CommandState, GrowingSpreadsheetIsLearnedOnceHoweverItIsDated) {
  for (const Words& dates : std::vector<Words>{
           {"2023-12-30", "2023-12-31", "2024-01-01", "2024-01-02", "2024-02-01", "2024-02-02"},
           {"1/3/2024", "2/3/2024", "3/3/2024", "1/4/2024", "2/4/2024", "13/4/2024"},
           {"3/1/24", "3/2/24", "3/3/24", "4/1/24", "4/2/24", "4/13/24"},
           {"Nov 2023", "Dec 2023", "Jan 2024", "Feb 2024", "Mar 2024", "Apr 2024"},
           {"1-May-24 12:00 AM", "1-May-24 9:00 AM", "1-May-24 12:00 PM", "1-May-24 1:00 PM",
            "1-May-24 1:00:30 PM", "2-May-24 1:00 AM"},
           {"45000", "45001", "45002", "45003", "45004", "45005"},
           {"2024-01-01", "2024-01-02", "2024-01-02", "2024-01-02", "2024-01-02", "2024-01-03"},
           {"ann", "bob", "ann", "ann", "bob", "cy"}}) {
    SCOPED_TRACE(dates[1]);
    write("all.csv", dated(dates, 0, 5));
    const Object whole = json("rm -f s; bregot run all.csv --target y");
    EXPECT_NEAR(feed(dated(dates, 0, 2) + dates[3] + ",,1,1,1\n").number("forecasts"), 1, 1e-12);
    EXPECT_EQ(rounds_after(dated(dates, 3, 3)), 4);
    EXPECT_EQ(rounds_after(dated(dates, 3, 3)), 4);
    EXPECT_EQ(rounds_after(dated(dates, 0, 2)), 4);
    const Object grown = feed(dated(dates, 0, 5));
    EXPECT_EQ(grown.numbers, whole.numbers);
    EXPECT_TRUE(holds(grown.notes, {"skipped 4 rounds", "line 5"}));
  }
}

TEST_F(CommandState, CorrectionsAndRepeatsGoByGroup) {
  const std::string top = "date,g,y,a\n";
  ASSERT_EQ(feed(top + "2024-01-01,p,1,1\n2024-01-02,p,1,1\n2024-01-03,p,1,1\n2024-01-01,q,1,1\n",
                 "--group g")
                .runs.size(),
            2U);
  const Object result = feed(top + "2024-01-02,p,9,1\n2024-01-03,p,9,1\n2024-01-04,p,3,1\n" +
                             "2024-01-01,r,1,1\n2024-01-01,q,1,1\n2024-01-02,q,1,1\n");
  Numbers rounds;
  for (const Object& run : result.runs) rounds.push_back(run.number("rounds"));
  EXPECT_EQ(rounds, (Numbers{4, 2, 1}));
  EXPECT_NEAR(result.runs.at(0).number("forecast_loss"), 64 + 64 + 4, 1e-12);
  // Groups that are absent stay, and a table may hold nothing to learn.
  EXPECT_NEAR(feed(top + "2024-01-03,q,,7\n").runs.at(1).number("forecasts"), 7, 1e-12);
  EXPECT_EQ(feed(top + "01/01/2024,p,1,1\n").runs.at(0).number("rounds"), 4);
}

/// A row for each label, whose numbers depend on the label's last word alone. A final ? leaves the
/// target out, and a final ! corrects it.
std::string labelled(const std::string& names, const Words& labels) {
  std::string table = names + ",y,a,b\n";
  for (std::string label : labels) {
    const char mark = label.back();
    if (mark == '?' || mark == '!') label.pop_back();
    const std::size_t key = std::hash<std::string>{}(label.substr(label.find_last_of(' ') + 1));
    const auto number = [&](std::size_t k) { return std::to_string(100 + (key >> 10 * k) % 900); };
    table += joined({label, ",", mark == '?' ? "" : number(mark == '!' ? 3 : 0), ",", number(1),
                     ",", number(2), "\n"});
  }
  return table;
}

TEST_F(CommandState, NoRowIsLearnedTwiceWhateverTheDates) {
  struct Case {
    std::string names;
    Words first, second;
    double rounds;
  };
  for (const Case& days : std::vector<Case>{
           {"date",
            {"2024-03-03", "2024-03-02", "2024-03-01"},
            {"2024-03-04", "2024-03-03", "2024-03-02", "2024-03-01"},
            4},
           {"date",
            {"2024-03-01", "2024-03-03", "2024-03-02"},
            {"2024-03-02", "2024-03-03", "2024-03-04"},
            4},
           {"year,month", {"2024,1", "2024,2", "2024,3"}, {"2024,2", "2024,3", "2024,4"}, 4},
           {"month", {"Jan-24", "Feb-24", "Mar-24"}, {"Mar-24", "Apr-24"}, 4},
           {"date,hour",
            {"2024-03-01,1", "2024-03-01,2"},
            {"2024-03-01,1!", "2024-03-01,2", "2024-03-01,3"},
            3},
           {"date", {"2024-03-01"}, {"2024-03-01!", "2024-03-02"}, 2},
           {"as_of,date",
            {"2024-03-03, 2024-03-01", "2024-03-03, 2024-03-02"},
            {"2024-03-04, 2024-03-01", "2024-03-04, 2024-03-02", "2024-03-04, 2024-03-03"},
            3},
           {"remark", {"x a", "x b", "x c"}, {"z b", "z c", "z d"}, 4},
           {"remark", {"a", "x b", "x c"}, {"a!", "z b", "z c", "z d"}, 4},
           {"remark", {"x a", "x b"}, {"z b", "z c"}, 3},
           {"date,hour",
            {"2024-03-01,1", "2024-03-01,2?", "2024-03-01,3"},
            {"2024-03-01,1", "2024-03-01,2", "2024-03-01,3", "2024-03-02,1"},
            4}}) {
    SCOPED_TRACE(days.second.front());
    ASSERT_EQ(out("rm -f s"), "");
    ASSERT_GT(rounds_after(labelled(days.names, days.first)), 0);
    EXPECT_EQ(rounds_after(labelled(days.names, days.second)), days.rounds);
  }
}

// Never rewrite these files: they stand for what users have stored. Each has learned the table's
// first ten rows, and has a report's history.
TEST_F(CommandState, FilesOfVersion1StillResume) {
  ASSERT_EQ(out("cp '" FIXTURES "'/* ."), "");
  EXPECT_TRUE(refuses("bregot run table.csv --state run.state --interval 0.9",
                      {"started without --interval"}));
  const Object run = json("bregot run table.csv --state run.state --report run.html");
  const Object whole = json("bregot run table.csv --target y --group shop --rule boa --delay 1");
  EXPECT_TRUE(holds(run.notes, {"skipped 10 rows"}));
  for (const std::size_t shop : {0U, 1U}) {
    for (const auto& [key, numbers] : whole.runs.at(shop).numbers) {
      EXPECT_TRUE(near(run.runs.at(shop).numbers.at(key), numbers, 1e-9)) << key;
    }
  }
  EXPECT_TRUE(
      near(json("bregot fit table.csv --state fit.state --report fit.html").numbers.at("mean"),
           json("bregot fit table.csv --target y --ignore shop --rule sva --rate 0.1")
               .numbers.at("mean"),
           1e-9));
  EXPECT_TRUE(holds(read("fit.html"), {"2024-03-02", "2024-03-08"}));
}

TEST_F(CommandState, FitKeepsItsRulesAndCannotLookBack) {
  write_rows("t.csv", 0, 5);
  EXPECT_TRUE(json("bregot fit t.csv --target y --state s").has("regret"));
  write_rows("t.csv", 5, 5);
  EXPECT_FALSE(json("bregot fit t.csv --state s").has("regret"));
  EXPECT_TRUE(refuses("bregot fit t.csv --state s --best on", {"--best on"}));
  EXPECT_TRUE(refuses("bregot fit t.csv --state s --rule ngvi,oga", {"--rule ngvi,"}));
}

TEST_F(CommandState, UndatedRowsAreSkippedOnlyIfThatIsClear) {
  for (const std::string command : {"run", "fit"}) {
    write_rows("1.csv", 0, 6);
    write_rows("2.csv", 0, 9);
    write("revised.csv", header + forecast_rows(0, 7) + "1,2,3,4\n" + forecast_rows(8, 4));
    const std::string run = joined({"bregot ", command, " --target y --state ", command});
    EXPECT_EQ(json(run + " 1.csv").number("rounds"), 6);
    EXPECT_EQ(json(run + " 1.csv").number("rounds"), 6);
    EXPECT_EQ(json("cat 2.csv | " + run + " -").number("rounds"), 9);
    EXPECT_EQ(json("cat 2.csv | " + run + " /dev/stdin").number("rounds"), 9);
    EXPECT_TRUE(refuses(run + " revised.csv", {"differs", "--rows all"}));
    EXPECT_EQ(json(run + " revised.csv --rows all").number("rounds"), 12);
    EXPECT_EQ(json(run + " 1.csv --rows new").number("rounds"), 18);
  }
  // Row numbers start again, and short rows of counts may repeat by chance.
  EXPECT_EQ(rounds_after(",y,a\n0,1,0\n1,0,0\n"), 2);
  EXPECT_EQ(rounds_after(",y,a\n0,1,0\n1,0,1\n"), 4);
  EXPECT_TRUE(refuses("bregot run t.csv --state s", {"by chance", "--rows new"}));
}

TEST_F(CommandState, RunsOnOneFileTakeTurnsAndLoseNoRows) {
  for (int part = 0; part < 6; ++part) write_rows(std::to_string(part), 500 * part, 500);
  EXPECT_EQ(out("for part in 0 1 2 3 4 5; do bregot run $part --target y --state s >/dev/null || "
                "echo failed & done; wait"),
            "");
  EXPECT_EQ(json("bregot run 0 --state s").number("rounds"), 3000);
}

TEST_F(CommandState, SignalKeepsWhatWasLearnedButNoHalfRow) {
  write_rows("all.csv", 0, 20'000);
  for (const std::string command : {"run --rule boa", "fit --best off"}) {
    const std::string run = "bregot " + command + " --target y --json ";
    // The writer ends only once bregot has taken all but a pipe's worth, which is well past its
    // sample. The last row lacks its final digits, and the pipe stays open.
    const Finished stopped =
        shell("rm -f s pipe; mkfifo pipe; " + run + "pipe --state s --trace d.csv & exec 3>pipe; " +
              "head -n 15000 all.csv | head -c -3 >&3; kill $!; wait $!");
    EXPECT_EQ(stopped.status, 128 + 15);
    EXPECT_EQ(stopped.out, "");
    EXPECT_TRUE(holds(stopped.err, {"stopped", "saved s"}));
    const std::size_t learned = read_rows("d.csv").size() - 1;
    EXPECT_GT(learned, 5000U);
    EXPECT_EQ(out(run + "all.csv --state s --trace d.csv"), out(run + "all.csv"));
    EXPECT_EQ(learned + read_rows("d.csv").size() - 1, 20'000U);
  }
}

// The state is wide, so that much of a run goes to saving it. The waits only spread the kills: any
// moment must pass.
TEST_F(CommandState, KillAtAnyMomentLosesNothing) {
  constexpr int learners = 4000;
  std::string table = "date";
  for (int learner = 0; learner < learners; ++learner) table += ",m" + std::to_string(learner);
  const std::string names = table + '\n';
  table = names;
  std::mt19937 random(7);
  const std::string run = "bregot run t.csv --rule fixed-share --state s";
  for (int day = 1; day <= 25; ++day) {
    std::string row = "2024-01-" + std::to_string(day);
    for (int learner = 0; learner < learners; ++learner) row += ',' + std::to_string(random() % 9);
    table += row + '\n';
    write("t.csv", names + row + '\n');
    const std::string wait = std::to_string(1e-5 * static_cast<double>(random() % 4000));
    EXPECT_EQ(json(joined({run, " >/dev/null 2>&1 & sleep ", wait, "; kill -9 $!; wait; ", run}))
                  .number("rounds"),
              day);
  }
  write("all.csv", table);
  EXPECT_EQ(out(run + " --json"), out("bregot run all.csv --rule fixed-share --json"));
  EXPECT_EQ(files(), (Words{"all.csv", "s", "t.csv"}));
}

TEST_F(CommandState, NextRunClearsWhatAKilledOneLeftAndKeepsLinksAndModes) {
  ASSERT_EQ(rounds_after(header + forecast_rows(0, 5)), 5);
  std::ostringstream unfinished;
  unfinished << ".bregot-" << std::hex << std::setw(16) << std::setfill('0')
             << std::hash<std::string>()("s");
  write(unfinished.str(), "half a state");
  ASSERT_EQ(shell("mkfifo pipe; bregot run pipe --rows new --state s & exec 3>pipe; kill -9 $!; "
                  "wait; rm pipe; test -e s.lock")
                .status,
            0);
  write_rows("t.csv", 5, 5);
  EXPECT_EQ(out("chmod 660 s; ln -s s link; bregot run t.csv --state link >/dev/null; "
                "stat -c '%a %F' s link"),
            "660 regular file\n777 symbolic link\n");
  EXPECT_EQ(files(), (Words{"link", "s", "t.csv"}));
  EXPECT_EQ(rounds_after(header + forecast_rows(10, 5)), 15);
}

TEST_F(CommandState, ReportsChangeNoResultAndGoOnWithTheState) {
  Words dates;
  for (int year = 1901; year <= 1940; ++year) dates.push_back(std::to_string(year) + "-01-01");
  write("1.csv", dated(dates, 0, 19));
  write("2.csv", dated(dates, 20, 29));
  write("all.csv", dated(dates, 0, 39));
  for (const std::string command : {"run --quantiles 3", "run", "fit --rule all --best off"}) {
    const std::string run = "bregot " + command + " --target y --json ";
    ASSERT_EQ(shell(joined({"rm -f s; ", run, "1.csv --state s --report r.html && ", run,
                            "2.csv --state s"}))
                  .status,
              0);
    EXPECT_EQ(out(run + "all.csv --state s --report r.html"), out(run + "all.csv"));
    EXPECT_TRUE(holds(read("r.html"), {"<svg", "all.csv", "40 rounds", "1940-01-01"}));
    EXPECT_TRUE(out(run + "all.csv --report - | sed '$d'") == read("r.html")) << command;
  }
  EXPECT_TRUE(refuses("bregot fit 1.csv --target y --report 1.csv", {"same file"}));
}

TEST_F(CommandState, ReportNamesTheFirstGroupsAsText) {
  std::string table = std::string("g,") + header;
  for (int row = 0; row < 120; ++row) {
    table += "<b>shop" + std::to_string(row % 40) + "!," + forecast_rows(row, 1);
  }
  write("t.csv", table);
  const Finished finished = shell("bregot run t.csv --target y --group g --report -");
  EXPECT_TRUE(
      holds(finished.out, {"&#60;b&#62;shop0!", "&#60;b&#62;shop31!", "first 32 of 40 groups"}));
  EXPECT_EQ(finished.out.find("<b>shop"), std::string::npos);
  EXPECT_TRUE(holds(finished.err, {"(all groups)"}));
}

TEST_F(CommandState, ReportListsTheForecastsOfRowsWithoutATarget) {
  const std::string run = "bregot run t.csv --target y --rule uniform --report -";
  write("t.csv", "date,y,a,b\n2024-03-01,1,2,3\n2024-03-02,,4,7\n<i>,,,\n");
  EXPECT_TRUE(holds(out(run), {"<dt>Forecast for 2024-03-02</dt><dd>5.5</dd>",
                               "<dt>Forecast for &#60;i&#62;</dt><dd>nobody awake</dd>"}));
  // By docs/intervals.md the bias is -0.5 and the scale 2, so 5 ± 1.28155 √(π / 2) × 2 × 2.
  EXPECT_TRUE(holds(out(run + " --quantiles 0.1,0.9"), {">0 at level 0.1, 11.4247 at level 0.9"}));
  // And 5.5 ± 1.64485 √(π / 2) × 2 × 2. Nothing has been negative, so both stop at 0.
  EXPECT_TRUE(holds(out(run + " --interval 0.9"), {"5.5 (90% interval: 0 to 13.7461)"}));
  write("t.csv", "g,y,a,b\nu,1,2,3\n" + repeated("u,,4,7\n", 30));
  EXPECT_TRUE(holds(out(run + " --group g"), {"Forecast for u, line 26<", "24 of 30 forecasts"}));
}

// The table is endless, and the run ends when its terminal has shown progress.
TEST_F(CommandState, ProgressShowsOnATerminal) {
  const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_TRUE(terminal >= 0 && ::grantpt(terminal) == 0 && ::unlockpt(terminal) == 0);
  if (terminal > 8) GTEST_SKIP() << "sh can name only the first ten descriptors";
  const std::string device = ::ptsname(terminal);
  const std::string shown =
      out("exec 9>" + device + "; { echo a,b; yes 0,1; } | bregot run - 2>&9 & " +
          "timeout 60 head -c 40 <&" + std::to_string(terminal) + "; kill $!");
  ::close(terminal);
  EXPECT_TRUE(holds(shown, {"\rbregot: ", " rows in "}));
}

TEST_F(CommandState, FullDiskLeavesTheLastState) {
  ASSERT_EQ(rounds_after(header + forecast_rows(0, 5)), 5);
  const std::string state = read("s");
  write_rows("t.csv", 5, 5);
  EXPECT_TRUE(refuses("ulimit -f 1; bregot run t.csv --state s >/dev/null", {"too large"}, 1));
  EXPECT_TRUE(refuses("bregot run t.csv --state s --trace /dev/full", {"/dev/full"}, 1));
  EXPECT_EQ(read("s"), state);
  EXPECT_EQ(files(), (Words{"s", "t.csv"}));
  EXPECT_EQ(json("bregot run t.csv --state s").number("rounds"), 10);
}

}  // namespace
}  // namespace bregot::test
