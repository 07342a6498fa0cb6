// Bad and ambiguous input ends with status 2 and a message that says where and why.

#include <string>

#include "harness.hpp"

namespace bregot::test {
namespace {

using namespace std::string_literals;

struct BadFile {
  const char* name;
  std::string bytes;
  Words message;
  std::string options{};
};

std::vector<BadFile> bad_tables() {
  const std::string forecasts = "--target y --loss ";
  return {
      {"Empty", " \n,\n", {"is empty"}},
      {"OnlyAHeader", "a,b\n", {"no rows"}},
      {"NothingButMissing", "a,b\nNA,NA\n", {"no learner has a number"}},
      {"NoHeader", "1,2\n3,4\n", {"line 1", "--header"}},
      {"DataIsNotSkippedAsATitle", "2024-03-01,1,\n2024-03-02,3,4\n5,6,7\n", {"no name"}},
      {"HeaderLinePastTheEnd", "a\n1\n", {"line 9", "--header"}, "--header 9"},
      {"TwoHeaders", "left,right\na,b\n1,2\n", {"line 2", "--header 2"}},
      {"Word", "a,b\n1,2\n\noops,2\n", {"line 4", "column 'a'", "'oops'"}},
      {"WordInTheFirstRow", "a,b\n1,oops\n1,2\n", {"line 2", "column 'b'", "'oops'"}},
      {"WordAfterAQuotedLineEnd", "\"a\nb\",c\n1,2\n1,x\n", {"line 4", "column 'c'"}},
      {"LateWord", "a,b\r\n" + repeated("1,2\r\n", 70000) + "1,2x\r\n", {"line 70002", "'2x'"}},
      {"Infinity", "a,b\n1,2\n1,-inf\n", {"line 3", "column 'b'", "finite"}},
      {"TooLarge", "a,b\n1,1e999\n", {"line 2", "column 'b'", "1e999"}},
      {"TooLargeForFloat", "a,b\n1,1e39\n", {"line 2", "'b'", "f32"}, "--precision f32"},
      {"TooSmallForFloat", "a,b\n1e-50,1\n", {"line 2", "'a'", "f32"}, "--precision f32"},
      {"Percentages", "a,b\n1,5%\n2,7%\n", {"line 2", "column 'b'", "'5%'"}},
      {"MixedDecimals", "a;b\n0,5;1,5\n0.5;2\n", {"line 3", "column 'a'", "--decimal"}},
      {"PointsThatMayBeThousands", "a;b\n1.250;7\n", {"line 2", "--decimal"}},
      {"BadGroups", "a,b\n0.5,1\n\"1,23,4.5\",1\n", {"line 3", "not a number"}},
      {"OneColumnOfDecimalCommas", "a\n0,5\n0,7\n", {"line 2", "--delimiter"}},
      {"LongRow", "a,b\n1,2\n1,2,3\n", {"line 3", "3 cells", "2 columns"}},
      {"ShiftedRow", "a,b\n1,2\n1,,\n", {"line 3", "3 cells"}},
      {"ShortRow", "a,b\n1,2\n1\n", {"line 3", "1 cell,"}},
      {"OpenQuote", "a,b\n1,\"2\n3,4\n", {"line 2", "quote"}},
      {"TextAfterAQuote", "a,b\n1,2\n\"1\"2,3\n", {"line 3", "not a number"}},
      {"SameName", "a,b,a\n1,2,3\n", {"columns 1 and 3", "'a'"}},
      {"UnnamedColumn", "a,,b\n1,2,3\n", {"column 2", "--ignore 2"}},
      {"LabelsTurnToNumbers",
       "a,b\n" + repeated("1,closed\n", 2000) + "1,2\n",
       {"line 2002", "'b'"}},
      {"SpacesAsDelimiter", "a b\n1 2\n", {"--delimiter"}},
      {"Workbook", "PK\x03\x04....", {"workbook", "CSV"}},
      {"Binary", "abc,d\n1,\0\n"s, {"line 2", "not text"}},
      {"CutUtf16",
       "\xFF\xFE"
       "a\0\n\0"
       "1\0"
       "2"s,
       {"UTF-16"}},
      {"UnknownTarget", "y,a\n1,2\n", {"'load'", "'y', 'a'"}, "--target load"},
      {"TwoTargets", "y,a,y\n1,2,3\n", {"column 1 or 3"}, "--target y"},
      {"UnknownIgnored", "a,b\n1,2\n", {"'c'", "--ignore"}, "--ignore c"},
      {"OnlyATarget", "y\n1\n", {"no column of numbers"}, "--target y"},
      {"NoTargetAtAll", "y,a\n,2\nNA,2\n", {"no row has a target", "'y'"}, "--target y"},
      {"BadLabel", "a,y\n1,1\n1,0.5\n", {"line 3", "column 'y'", "0.5"}, forecasts + "hinge"},
      {"LateZeroTarget",
       "Title\ny,a\n" + repeated("1,2\n\n", 9000) + "0,2\n1,2\n",
       {"line 18003", "column 'y'"},
       forecasts + "percentage"},
      {"Overflow", "y,a,b\n1,2,3\n1,2,1e200\n", {"line 3"}, "--target y"},
  };
}

class CommandBadTable : public Command, public testing::WithParamInterface<BadFile> {};

TEST_P(CommandBadTable, IsRefused) {
  write("t.csv", GetParam().bytes);
  Words message = GetParam().message;
  message.emplace_back("t.csv");
  EXPECT_TRUE(refuses("bregot run t.csv " + GetParam().options, message));
}

INSTANTIATE_TEST_SUITE_P(Saved, CommandBadTable, testing::ValuesIn(bad_tables()), case_name);

using CommandRefusals = Command;

TEST_F(CommandRefusals, LearnersFileMustGiveEachLearnerOnePrior) {
  write("t.csv", "a,b\n1,2\n");
  const std::string run = "bregot run t.csv --learners l.csv --prior column:p";
  const std::map<std::string, Words> files = {
      {"name,p\na,1\nb,-1\n", {"l.csv, line 3, column 'p'", "-1"}},
      {"name,p\na,1\nb,\n", {"l.csv, line 3, column 'p'", "missing"}},
      {"name,p\na,1\nb,1\na,2\n", {"l.csv, line 4", "line 2"}},
      {"name,p\na,1\n", {"l.csv", "'b'"}},
      {"name,p\na,0\nb,0\n", {"l.csv", "0 for every learner"}},
      {"name,q\na,1\nb,1\n", {"l.csv", "no column 'p'"}},
      {"name;p\na;1,000\nb;3\n", {"l.csv, line 2", "--learners-decimal"}}};
  for (const auto& [bytes, message] : files) {
    write("l.csv", bytes);
    EXPECT_TRUE(refuses(run, message)) << bytes;
  }
}

TEST_F(CommandRefusals, TableMustBeAFile) {
  EXPECT_TRUE(refuses("bregot run absent.csv", {"absent.csv", "No such file"}));
  EXPECT_TRUE(refuses("bregot run .", {"folder"}));
  EXPECT_TRUE(refuses("bregot run -", {"standard input is empty"}));
}

TEST_F(CommandRefusals, EndlessLineStopsAtTheLimit) {
  EXPECT_TRUE(refuses("tr '\\0' 1 </dev/zero | bregot run -", {"line 1", "256 MiB"}));
}

}  // namespace
}  // namespace bregot::test
