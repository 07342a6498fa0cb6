// For `bregot fit`, a column of two words is a feature of 0 and 1.

#include <string>

#include "harness.hpp"

namespace bregot::test {
namespace {

using CommandWordPairs = Command;

/// Rows whose first column has `one` from row `from` on in every third row, and otherwise `zero`.
std::string rows_with(const std::string& zero, const std::string& one, int count, int from = 0) {
  std::string table = "flag,y,a,b,c\n";
  for (int row = 0; row < count; ++row) {
    table += (row >= from && row % 3 == 0 ? one : zero) + ',' + forecast_rows(row, 1);
  }
  return table;
}

TEST_F(CommandWordPairs, EqualZerosAndOnesWhicheverWordComesFirst) {
  for (const int from : {0, 1100}) {
    write("t.csv", rows_with("0", "1", from + 20, from));
    const Numbers right = json("bregot fit t.csv --target y").numbers.at("mean");
    for (const auto& [zero, one] : std::map<std::string, std::string>{
             {"no", "yes"}, {"N", "Y"}, {"nein", "ja"}, {"female", "male"}, {"-", "+"}}) {
      write("t.csv", rows_with(zero, one, from + 20, from));
      const Object result = json("cat t.csv | bregot fit - --target y");
      EXPECT_EQ(result.numbers.at("mean"), right) << one;
      EXPECT_EQ(result.word("word_features"), "flag");
      EXPECT_EQ(result.word("words_for_1"), one);
    }
  }
  EXPECT_TRUE(holds(shell("bregot fit t.csv --target y").out, {"'flag' is 1 for 'yes'"}));
}

TEST_F(CommandWordPairs, ThirdWordAnywhereLeavesTheColumnOut) {
  write("t.csv", rows_with("red", "blue", 1100) + "green,1,2,3,4\n");
  EXPECT_EQ(json("bregot fit t.csv --target y").words.at("features"), (Words{"a", "b", "c"}));
  write("t.csv", rows_with("red", "blue", 9) + "?,1,2,3,4\nRed,2,3,4,6\n");
  EXPECT_EQ(json("bregot fit t.csv --target y").word("words_for_1"), "Red");
  EXPECT_FALSE(json("bregot fit t.csv --target y --columns a:c --state s").has("word_features"));
  EXPECT_EQ(read("s").find("blue"), std::string::npos);
}

TEST_F(CommandWordPairs, StateRemembersTheWords) {
  write("first.csv", rows_with("no", "yes", 10, 10));
  write("all.csv", rows_with("no", "yes", 30, 10));
  const std::string fit = "bregot fit --target y --best off ";
  ASSERT_EQ(json(fit + "first.csv --state s").number("rounds"), 10);
  EXPECT_EQ(json(fit + "all.csv --state s").numbers, json(fit + "all.csv").numbers);
  write("t.csv", "flag,y,a,b,c\nmaybe,1.125,2.125,3.125,4.125\n");
  EXPECT_TRUE(refuses(fit + "t.csv --state s", {"third word", "--missing 'maybe'"}));
  EXPECT_EQ(json(fit + "t.csv --state s --missing maybe").number("rounds"), 31);
}

}  // namespace
}  // namespace bregot::test
