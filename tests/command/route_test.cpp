// `bregot route`, on logs and tables as people write them.

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "harness.hpp"

namespace bregot::test {
namespace {

struct Call {
  std::string id, time, tokens, model, loss, cost;
};

/// Uniform draws among models whose names look like the same number.
std::vector<Call> calls() {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  std::vector<Call> all;
  for (int row = 0; row < 1200; ++row) {
    const bool large = random() % 2 == 0;
    const bool wrong = random() % 10 < (large ? 1U : 4U);
    const auto two_digits = [](int number) { return std::to_string(100 + number).substr(1); };
    all.push_back({std::to_string(row + 1),
                   "2025-03-01T10:" + two_digits(row / 60) + ':' + two_digits(row % 60),
                   std::to_string(random() % 900), large ? "3.10" : "3.1",
                   row % 4 == 0 ? "" : std::to_string(int{wrong}), large ? "4" : "1"});
  }
  return all;
}

std::string log_of(const std::vector<Call>& rows, const std::string& loss = "loss") {
  std::string text = "id,timestamp,tokens,model,probability," + loss + ",cost\n";
  for (const Call& it : rows) {
    text += joined(
        {it.id, ",", it.time, ",", it.tokens, ",", it.model, ",0.5,", it.loss, ",", it.cost, "\n"});
  }
  return text;
}

class CommandRoute : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    write("log.csv", log_of(calls()));
    write("table.csv",
          "id,a,b,a|cost,b|cost\n1,0,1,1,3\n2,0,0,1,3\n3,,,1,3\n4,0,1,1,3\n5,1,1,1,3\n");
  }

  /// The log with one change.
  void write_changed(const std::function<void(Call&)>& change, const std::string& loss = "loss") {
    std::vector<Call> rows = calls();
    std::ranges::for_each(rows, change);
    write("other.csv", log_of(rows, loss));
  }
  [[nodiscard]] std::string result(const std::string& file, const std::string& more = "") const {
    const Finished done = shell("bregot route " + file + " --budget 2 --json " + more);
    EXPECT_EQ(done.status, 0) << done.err;
    return done.out;
  }
};

TEST_F(CommandRoute, EstimatesEachBudgetFromALog) {
  const Object found = json("bregot route log.csv --budget 1,2.5,9");
  EXPECT_EQ(found.word("kind"), "log");
  EXPECT_EQ(found.number("requests"), 1200);
  EXPECT_EQ(found.number("losses"), 900);
  const Numbers expected = {0.4, 0.25, 0.1};
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Numbers& interval = found.runs.at(i).numbers.at("loss_interval");
    EXPECT_LT(interval.at(0), expected[i]);
    EXPECT_GT(interval.at(1), expected[i]);
    EXPECT_LT(interval[1] - interval[0], 0.11);
  }
  EXPECT_NEAR(found.runs.at(1).number("spend"), 2.5, 0.05);
  EXPECT_TRUE(holds(shell("bregot route log.csv").out,
                    {"900 judged calls", "95% interval", "as logged", "  3.1 ", "  3.10 "}));
}

TEST_F(CommandRoute, TakesOnlyTheFeaturesThatAreListed) {
  const Finished plain = shell("bregot route log.csv");
  EXPECT_TRUE(holds(plain.out, {"Features   none"}));
  EXPECT_TRUE(holds(plain.err, {"nor as features: 'id', 'tokens'", "two models"}));
  EXPECT_EQ(json("bregot route log.csv --features tokens").words.at("features"), Words{"tokens"});
  EXPECT_TRUE(refuses("bregot route log.csv --features tokens,loss", {"'loss'", "known before"}));
  EXPECT_TRUE(refuses("bregot route log.csv --features tokens:model", {"'model'"}));
}

TEST_F(CommandRoute, ReadsScoresAndTruths) {
  const std::string clean = result("log.csv");
  const auto spelled = [](const std::string& right, const std::string& wrong) {
    return [=](Call& it) { it.loss = it.loss.empty() ? "NA" : (it.loss == "0" ? right : wrong); };
  };
  write_changed(spelled("False", "True"));
  EXPECT_EQ(result("other.csv"), clean);
  write_changed(spelled("yes", "no"), "Correct");
  EXPECT_EQ(result("other.csv"), clean);
  EXPECT_TRUE(refuses("bregot route other.csv --loss Correct", {"give --score 'Correct'"}));
  write_changed(spelled("100", "0"), "accuracy");
  EXPECT_TRUE(holds(shell("bregot route other.csv").err, {"line 3", "--range"}));
  EXPECT_NEAR(json("bregot route other.csv --budget 2 --range 0:100").runs.at(0).number("loss"),
              100 * json("bregot route log.csv --budget 2").runs.at(0).number("loss"), 1e-6);
}

TEST_F(CommandRoute, TakesRowsInTimeOrder) {
  std::vector<Call> rows = calls();
  std::ranges::sort(rows, {}, [](const Call& it) { return it.model + it.tokens + it.id; });
  write("other.csv", log_of(rows));
  EXPECT_EQ(result("other.csv"), result("log.csv"));
  EXPECT_EQ(result("- < other.csv", "--time id"), result("log.csv"));
  EXPECT_TRUE(holds(shell("bregot route other.csv --time none").err, {"sorted", "--time COL"}));
}

TEST_F(CommandRoute, NeedsEveryModelsCost) {
  write_changed([](Call& it) { it.cost = ""; });
  EXPECT_TRUE(holds(shell("bregot route other.csv").err, {"'3.1'", "--usual-cost"}));
  const auto loss = [&](const std::string& more) {
    return json("bregot route --budget 2 " + more).runs.at(0).number("loss");
  };
  EXPECT_NEAR(loss("other.csv --usual-cost 3.1=1,3.10=4"), loss("log.csv"), 0.01);
}

TEST_F(CommandRoute, GivesNoEstimateForAModelThatNeverRan) {
  write_changed([](Call& it) { it.loss = it.model == "3.1" ? it.loss : ""; });
  const Object found = json("bregot route other.csv --budget 50");
  EXPECT_TRUE(std::isnan(found.runs.at(0).number("loss")));
  EXPECT_TRUE(holds(found.runs.at(0).word("warning"), {"no estimate", "none of '3.10'"}));
  EXPECT_TRUE(holds(shell("bregot route log.csv --budget 50 --usual-cost huge=20").out,
                    {"huge", "0.00 to 1.00"}));
}

TEST_F(CommandRoute, ReplaysAFullTable) {
  const Object found = json("bregot route table.csv --score '*' --cost '*|cost' --budget 2");
  EXPECT_EQ(found.word("kind"), "table");
  EXPECT_EQ(found.number("requests"), 4);
  EXPECT_TRUE(holds(found.notes, {"left out 1 row"}));
  EXPECT_EQ(found.runs.at(0).number("best_mixture"), 0.5);
  EXPECT_EQ(found.runs.at(1).word("model"), "a");
  EXPECT_EQ(found.runs.at(1).number("loss"), 0.75);
  EXPECT_EQ(found.runs.size(), 3);

  write("named.csv",
        "id,loss_a,loss_b,a_cost,b_cost\n1,1,0,1,3\n2,1,1,1,3\n4,1,0,1,3\n5,0,0,1,3\n");
  const std::string same = result("table.csv", "--score '*' --usual-cost a=1,b=3");
  EXPECT_EQ(result("named.csv"), same);
  write("turned.csv", "b_cost,loss_b,a_cost,loss_a\n3,0,1,1\n3,1,1,1\n3,0,1,1\n3,0,1,0\n");
  EXPECT_EQ(result("turned.csv"), same);
}

TEST_F(CommandRoute, SaysWhatIsWrong) {
  write("long.csv", "request,model,loss,cost\n1,a,0,1\n1,b,1,2\n");
  EXPECT_TRUE(refuses("bregot route long.csv", {"--probability", "pivot"}));
  write("zero.csv", "model,prob,loss,cost\na,0.5,0,1\nb,0.000,1,2\n");
  EXPECT_TRUE(refuses("bregot route zero.csv", {"line 3", "without rounding"}));
  write("gap.csv", "model,prob,loss,cost\na,0.5,0,1\n,0.5,1,2\n");
  EXPECT_TRUE(refuses("bregot route gap.csv", {"line 3", "model is missing"}));
  write("words.csv", "language,model,prob,loss,cost\nen,a,0.5,0,1\nfr,b,0.5,1,2\n");
  EXPECT_TRUE(refuses("bregot route words.csv --features language", {"'language'", "'en'"}));
  const std::string line = R"({"model":"a","probability":0.5,"loss":1})";
  write("log.jsonl", line + '\n' + line + '\n');
  EXPECT_TRUE(refuses("bregot route log.jsonl", {"JSON", "CSV"}));
  EXPECT_TRUE(refuses("bregot route table.csv", {"--loss", "--score"}));
  EXPECT_TRUE(refuses("bregot route log.csv --delay 3", {"--delay", "full table"}));
  EXPECT_TRUE(refuses("bregot route log.csv --usual-cost a", {"--usual-cost", "small=0.1"}));
  EXPECT_TRUE(refuses("bregot route log.csv --save r.bregot", {"one --budget"}));
}

TEST_F(CommandRoute, WritesItsFilesAndLosesNoOthers) {
  const std::string save = "bregot route log.csv --features tokens --budget 2 --save ";
  ASSERT_EQ(shell(save + "r.bregot --report r.html").status, 0);
  EXPECT_TRUE(holds(read("r.html"), {"Loss against cost", "as logged"}));
  EXPECT_EQ(shell(save + "r.bregot --report r.html").status, 0);
  const std::string table = read("table.csv");
  EXPECT_TRUE(refuses("bregot route --report table.csv log.csv", {"no HTML page"}));
  EXPECT_EQ(read("table.csv"), table);
  for (const char* command : {"run", "fit --target a", "combine"}) {
    EXPECT_TRUE(refuses(std::string("bregot ") + command + " table.csv --state r.bregot",
                        {"router's checkpoint", "Router.load"}));
  }
  EXPECT_TRUE(refuses("bregot oracle r.bregot", {"router's checkpoint"}));

  ASSERT_EQ(shell("bregot run table.csv --state run.state").status, 0);
  const std::string state = read("run.state");
  EXPECT_TRUE(refuses(save + "run.state", {"would be lost"}));
  EXPECT_TRUE(refuses(save + "table.csv", {"would be lost"}));
  EXPECT_TRUE(refuses(save + "log.csv", {"same file"}));
  EXPECT_TRUE(refuses(save + "x --report x", {"same file"}));
  EXPECT_TRUE(refuses(save + "r2.bregot --range 2:3 --report r2.html", {"outside the range"}));
  EXPECT_EQ(read("run.state"), state);
  EXPECT_EQ(std::ranges::count(files(), "r2.bregot") + std::ranges::count(files(), "r2.html"), 0);
}

}  // namespace
}  // namespace bregot::test
