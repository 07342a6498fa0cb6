// Names in any script: how they are matched, and how they are shown.

#include <string>

#include "harness.hpp"

namespace bregot::test {
namespace {

using CommandText = Command;

TEST_F(CommandText, NamesMatchInAnyCaseAndComposition) {
  write("t.csv", "Straße,Модель,e\u0301,ısı,other\n1,2,3,4,5\n");
  EXPECT_EQ(json("bregot run t.csv --columns STRASSE,мОДЕЛЬ,É,ISI").words.at("learners"),
            (Words{"Straße", "Модель", "e\u0301", "ısı"}));
  EXPECT_TRUE(refuses("bregot run t.csv --columns e", {"'e'", "--columns"}));
  EXPECT_TRUE(refuses("bregot run t.csv --columns \xFF", {"'\xFF'", "--columns"}));
}

TEST_F(CommandText, SummaryAlignsByWidthOnATerminal) {
  // Each name takes four columns.
  write("t.csv", "abcd,東京,cafe\u0301\n1,1,1\n");
  const std::string out = shell("bregot run t.csv").out;
  const auto after = [&](const std::string& name) {
    const std::size_t start = out.rfind(name) + name.size();
    return out.substr(start, out.find('\n', start) - start);
  };
  EXPECT_TRUE(holds(after("abcd"), {"  ", "33"}));
  EXPECT_EQ(after("東京"), after("abcd"));
  EXPECT_EQ(after("cafe\u0301"), after("abcd"));
}

TEST_F(CommandText, LongCellIsCutBetweenCharacters) {
  write("t.csv", "a,b\n1,2\n1,x" + repeated("東", 50) + "\u009By\n");
  EXPECT_TRUE(refuses("bregot run t.csv",
                      {"'x" + repeated("東", 13) + "..." + repeated("東", 13) + " y'"}));
}

}  // namespace
}  // namespace bregot::test
