// Tables as people save them give what the clean table gives.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

#include "harness.hpp"

namespace bregot::test {
namespace {

/// A way to write the losses (1200.5, −2) of "a" and (1201, 0.25) of "é".
struct Form {
  const char* name;
  std::string bytes;
  std::string options{};
  Words notes{};
  Words learners = {"a", "é"};
};

std::string utf16(std::u16string_view text, bool little_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    const auto low = static_cast<char>(unit & 0xFFU);
    const auto high = static_cast<char>(unit >> 8U);
    bytes += little_endian ? std::string{low, high} : std::string{high, low};
  }
  return bytes;
}

std::vector<Form> forms() {
  const std::string rows = "1200.5,1201\n-2,0.25\n";
  const std::string clean = "a,é\n" + rows;
  const std::u16string wide = u"a\té\r\n1200.5\t1201\r\n-2\t0.25\r\n";
  const auto led_by = [](const std::string& name, const std::string& one, const std::string& two) {
    return name + ",a,é\n" + one + ",1200.5,1201\n" + two + ",-2,0.25\n";
  };
  return {
      {"Clean", clean},
      {"MarkAndCrlf", "\uFEFFa,é\r\n1200.5,1201\r\n-2,0.25\r\n"},
      {"CarriageReturnsAndNoLastEnd", "a,é\r1200.5,1201\r-2,0.25"},
      {"BlankRows", "\n\na,é\n  \n1200.5,1201\n,\n-2,0.25\n,\n\n"},
      {"Spaces", " a , é\u00A0\n 1200.5 ,\t1201\n-2 , 0.25 \n"},
      {"Quotes", "\"a\", \"é\" \n\"1200.5\",\"1201\"\n\"-2\",\" 0.25\"\n"},
      {"OddNames", "\"a,\n\"\"b\"\"\",3\" nail\n" + rows, "", {}, {"a,\n\"b\"", "3\" nail"}},
      {"SignsAndExponents", "a,é\n+1.2005E3,1201.\n\u22122,.25\n"},
      {"Tabs", "a\té\n1200.5\t1201\n-2\t0.25\n"},
      {"Bars", "a|é\n1200.5|1201\n-2|0.25\n"},
      {"AlignedWithSpaces", "  a      é\n1200.5  1201 \n  -2   0.25\n", "--delimiter space"},
      {"ExcelSeparatorLine", "sep=;\na;é\n1200.5;1201\n-2;0.25\n"},
      {"DecimalCommas", "a;é\n1200,5;1201\n-2;0,25\n"},
      {"QuotedDecimalCommas", "a,é\n\"1200,5\",1201\n-2,\"0,25\"\n"},
      {"CommasInNames", "a,1;b,2\n1200,5;1201\n-2;0,25\n", "", {}, {"a,1", "b,2"}},
      {"ThousandsCommas", "a,é\n\"1,200.5\",\"1,201\"\n-2,0.25\n"},
      {"ThousandsPoints", "a;é\n1.200,5;1.201\n-2;0,25\n"},
      {"ThousandsSpaces", "a;é\n1\u00A0200,5;1\u202F201\n-2;0,25\n"},
      {"ThousandsApostrophes", "a;é\n1'200.5;1'201\n-2;0.25\n"},
      {"Latin1",
       "a;\xE9\n1\xA0"
       "200,5;1201\n-2;0,25\n",
       "--encoding latin1"},
      {"Windows1252", "a,\x80\n" + rows, "--encoding windows-1252", {}, {"a", "€"}},
      {"Utf16Little", utf16(u"\uFEFF" + wide, true)},
      {"Utf16BigWithoutMark", utf16(wide, false), "--encoding utf-16be"},
      {"Utf16Pairs", utf16(u"\uFEFF𝛼" + wide, true), "", {}, {"𝛼a", "é"}},
      {"TrailingDelimiters", "a,é,\n1200.5,1201,\n-2,0.25,\n"},
      {"TrailingDelimitersInRowsOnly", "a,é\n1200.5,1201,\n-2,0.25,\n"},
      {"Fenced", "```csv\n" + clean + "```\n"},
      {"Titles", "Losses,\n# Exported today\n,\n" + clean, "", {"line 4", "2 rows above"}},
      {"GivenHeaderLine", "Made by,us\n" + clean, "--header 2"},
      {"NumbersAsNames", "0.1,0.9\n" + rows, "--header 1", {}, {"0.1", "0.9"}},
      {"SomeNumbersAsNames", "a,0.9\n" + rows, "", {"line 1", "--header none"}, {"a", "0.9"}},
      {"NoHeader", rows, "--header none", {}, {"1", "2"}},
      {"Dates", led_by("when", "01.03.2024", "02.03.2024"), "", {"not as learners: 'when'"}},
      {"SerialDates", led_by("Date", "45352", "45353"), "", {"not as learners: 'Date'"}},
      {"Years", led_by("year", "2024", "2024"), "", {"not as learners: 'year'"}},
      {"PandasIndex", led_by("", "0", "1"), "", {"not as learners: 'column 1'"}},
      {"RRowNames", led_by("\"\"", "\"1\"", "\"2\""), "", {"not as learners: 'column 1'"}},
      {"Remarks", "a,é,remark\n1200.5,1201,x; y\n-2,0.25,\n", "", {"not as learners: 'remark'"}},
      {"TotalsRow",
       led_by("day", "Mon", "Tue") + "Total,1198.5,1201.25\n",
       "",
       {"line 4", "Total"}},
      {"TotalInsideIsARound", led_by("kind", "total", "part"), "", {"'kind'"}},
      {"Ignored", led_by("u,v,w", "1,2,3", "4,x,6"), "--ignore u,V --ignore w"},
      {"IgnoredRange", led_by("u,v,w", "1,2,3", "4,x,6"), "--ignore u:w"},
      {"Chosen", led_by("u,,w", "1,2,3", "4,x,6"), "--columns É --columns a"},
      {"ChosenRangeLessIgnored", led_by("u,v", "1,2", "4,x"), "--columns v:é --ignore v"},
      {"ChosenThoughNamedLikeADate", "date,é\n" + rows, "--columns date,é", {}, {"date", "é"}},
      {"RTableWithoutACorner",
       "\"a\";\"é\"\n\"1\";1200,5;1201\n\"2\";-2;0,25\n",
       "",
       {"not as learners: 'column 1'"}},
      {"TruthsBesideLosses", led_by("holiday", "TRUE", "FALSE"), "", {"learners: 'holiday'"}},
  };
}

class CommandForms : public Command, public testing::WithParamInterface<Form> {};

TEST_P(CommandForms, GiveTheCleanResult) {
  const Form& form = GetParam();
  write("t.csv", form.bytes);
  const Object result = json("bregot run t.csv --rate 0.5 " + form.options);
  EXPECT_EQ(result.words.at("learners"), form.learners);
  EXPECT_EQ(result.number("rounds"), 2);
  EXPECT_EQ(result.number("best_loss"), 1198.5);
  EXPECT_TRUE(near(result.numbers.at("weights"), exponential_weights({0, 2.75}, 0.5)));
  EXPECT_TRUE(holds(result.notes, form.notes));
  EXPECT_EQ(result.notes.empty(), form.notes.empty()) << result.notes;
}

INSTANTIATE_TEST_SUITE_P(Saved, CommandForms, testing::ValuesIn(forms()), case_name);

using CommandTables = Command;

TEST_F(CommandTables, StandardInputMayArriveAByteAtATime) {
  write("t.csv", utf16(u"\uFEFF𝛼,b\r\n1,2\r\n", true));
  const Object result = json("dd if=t.csv bs=1 status=none | bregot run -");
  EXPECT_EQ(result.word("best_learner"), "𝛼");
  EXPECT_EQ(result.number("mixture_loss"), 1.5);
}

TEST_F(CommandTables, DecimalOptionSettlesAnAmbiguousNumber) {
  write("t.csv", "a;b\n1,250;2,500\n");
  EXPECT_TRUE(refuses("bregot run t.csv", {"line 2", "'a'", "1250 or 1.25", "--decimal"}));
  EXPECT_EQ(json("bregot run t.csv --decimal comma").number("best_loss"), 1.25);
  EXPECT_EQ(json("bregot run t.csv --decimal point").number("best_loss"), 1250);
}

TEST_F(CommandTables, ThreeDecimalsBetweenCommasAreNotThousands) {
  write("t.csv", "a,b\n1.250,2.500\n");
  EXPECT_EQ(json("bregot run t.csv").number("best_loss"), 1.25);
}

TEST_F(CommandTables, DecimalMarkMayFirstShowLate) {
  write("t.csv", "a;b\n" + repeated("1;2\n", 3000) + "0,5;2\n1,250;2\n");
  EXPECT_EQ(json("bregot run t.csv").number("best_loss"), 3001.75);
}

TEST_F(CommandTables, LearnerMayFirstWakeLate) {
  write("t.csv", "a,b\n" + repeated("1,\n", 3000) + "1,0\n");
  EXPECT_EQ(json("bregot run t.csv").word("best_learner"), "b");
}

TEST_F(CommandTables, LearnerMayBeNamedLikeAnIndex) {
  write("t.csv", "week,x\n0.5,1\n0.75,0\n0.25,1\n");
  EXPECT_EQ(json("bregot run t.csv").words.at("learners"), (Words{"week", "x"}));
}

TEST_F(CommandTables, DoubtfulLearnersAreNoted) {
  write("t.csv", "n,y\n1,5\n2,3\n3,5\n4,3\n5,5\n6,3\n7,5\n8,3\n");
  EXPECT_TRUE(holds(json("bregot run t.csv").notes, {"--target y", "row numbers", "'n'"}));
}

TEST_F(CommandTables, TotalsAreFoundBeyondTheSample) {
  write("t.csv", "kind,a\n" + repeated("x,1\n", 3000) + "Total,1\nx,1\nTotal,3002\n,\n");
  EXPECT_EQ(json("bregot run t.csv").number("mixture_loss"), 3002);
}

TEST_F(CommandTables, MemoryDoesNotGrowWithTheRows) {
  const auto peak = [&](int rows) {
    const Finished finished = shell("(echo a,b,c,d; yes 0.125,0.25,0.375,0.5 | head -n " +
                                    std::to_string(rows) + ") | bregot run - --rate 1 --json");
    EXPECT_TRUE(holds(finished.out, {"\"rounds\":" + std::to_string(rows) + ','}));
    return finished.peak_kibibytes;
  };
  // A million rows are 20 MiB of text and 30 MiB of numbers.
  EXPECT_LT(peak(1'000'000), peak(20'000) + 4096);
}

TEST_F(CommandTables, CarriageReturnsMayEndAChunk) {
  // With five bytes a row, one of five chunks of 64 KiB ends between CR and LF.
  write("t.csv", "a,b\r\n" + repeated("1,2\r\n", 70000) + "1,x\r\n");
  EXPECT_TRUE(refuses("bregot run t.csv", {"line 70002", "--ignore"}));
}

TEST_F(CommandTables, FirstRowThatCannotBeNamesIsData) {
  write("t.csv", "0.5,0.25,0.75\n1,0,1\n");
  const Object result = json("bregot run t.csv");
  EXPECT_EQ(result.number("rounds"), 2);
  EXPECT_EQ(result.word("best_learner"), "2");
  EXPECT_TRUE(holds(result.notes, {"line 1", "taken as data", "--header 1"}));
  for (const char* names : {"0,1,2", "0.1,0.5,0.9", "7,3,12"}) {
    write("t.csv", names + std::string("\n1,0,1\n"));
    EXPECT_TRUE(refuses("bregot run t.csv", {"line 1", "--header none"})) << names;
  }
}

TEST_F(CommandTables, SpacesMaySeparateColumnsOrThousands) {
  write("t.csv", "my loss\n100 250\n");
  EXPECT_TRUE(refuses("bregot run t.csv", {"line 2", "--delimiter space"}));
  EXPECT_EQ(json("bregot run t.csv --delimiter space").number("best_loss"), 100);
  EXPECT_EQ(json("bregot run t.csv --delimiter semicolon").number("best_loss"), 100250);
}

TEST_F(CommandTables, DatesWrittenAsNumbersAreNoLearners) {
  write("t.csv",
        "jour,ts,a\n20240228,1709078400,1\n20240229,1709164800,1\n20240301,1709251200,1\n");
  const Object result = json("bregot run t.csv");
  EXPECT_EQ(result.words.at("learners"), Words{"a"});
  EXPECT_TRUE(holds(result.notes, {"not as learners: 'jour', 'ts'"}));
}

TEST_F(CommandTables, ChosenColumnsMustExist) {
  write("t.csv", "y,a,b\n1,2,3\n");
  EXPECT_EQ(json("bregot run t.csv --target y --columns y,b").words.at("learners"), Words{"b"});
  EXPECT_TRUE(refuses("bregot run t.csv --columns a,c", {"no column 'c' for --columns"}));
  EXPECT_TRUE(refuses("bregot run t.csv --columns b:a", {"'b:a'", "backwards"}));
  EXPECT_TRUE(refuses("bregot run t.csv --target y --columns y", {"--columns leaves no learner"}));
}

TEST_F(CommandTables, TruthsAreOnesAndZeros) {
  write("words.csv", "flag,x,y\nTRUE,1,3\nFalse,2,1\nNA,0,2\ntrue,4,5\n");
  write("numbers.csv", "flag,x,y\n1,1,3\n0,2,1\nNA,0,2\n1,4,5\n");
  EXPECT_EQ(json("bregot fit words.csv --target y").numbers.at("mean"),
            json("bregot fit numbers.csv --target y").numbers.at("mean"));
  write("wrong.csv", ",a,b\n0,True,False\n1,True,True\n");
  EXPECT_EQ(json("bregot run wrong.csv").number("best_loss"), 1);
  write("stray.csv", "x,y\n0.5,1\nTRUE,2\n");
  EXPECT_TRUE(refuses("bregot fit stray.csv --target y", {"line 3", "'TRUE' is not a number"}));
}

TEST_F(CommandTables, LearnersFileMayUseAnotherLetterCase) {
  write("t.csv", "réseau,b\n0,0\n");
  const std::string run = "bregot run t.csv --rate 1 --learners l.csv --prior column:p";
  for (const char* rows : {"RÉSEAU,3\nB,1\n", "Réseau,3\nB,9\nb,1\n", "b,1\nB,9\nréseau,3\n"}) {
    write("l.csv", std::string("name,p\n") + rows);
    EXPECT_TRUE(near(json(run).numbers.at("weights"), {0.75, 0.25})) << rows;
  }
}

TEST_F(CommandTables, ColumnsPastTheLimitAreRefused) {
  // Even in a row whose first ten million cells are empty.
  EXPECT_TRUE(refuses("(echo a; head -c 10000001 /dev/zero | tr '\\0' ,; echo 1) | bregot run -",
                      {"line 2", "limit of 10,000,000 columns"}));
}

std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                bool fortran = false, char version = 1) {
  const std::string header = "{'descr': " + type +
                             ", 'fortran_order': " + (fortran ? "True" : "False") +
                             ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY" + std::string{version, 0, static_cast<char>(header.size())} +
         std::string(version == 1 ? 1 : 3, 0) + header + data;
}

template <class Element>
std::string elements(std::initializer_list<double> values, bool big_endian = false) {
  std::string data;
  for (const double value : values) {
    auto bytes = std::bit_cast<std::array<char, sizeof(Element)>>(static_cast<Element>(value));
    if (big_endian != (std::endian::native == std::endian::big)) std::ranges::reverse(bytes);
    data.append(bytes.begin(), bytes.end());
  }
  return data;
}

TEST_F(CommandTables, ArraysOfEveryTypeAndOrderGiveOneResult) {
  const auto rows = {1., -2., 3., 4., 5., 6.};
  const auto columns = {1., 3., 5., -2., 4., 6.};
  const std::string halves =
      elements<std::uint16_t>({0x3C00, 0xC000, 0x4200, 0x4400, 0x4500, 0x4600});
  for (const std::string& bytes :
       {npy("'<f8'", "(3, 2)", elements<double>(rows)),
        npy("'>f8'", "(3, 2)", elements<double>(columns, true), true),
        npy("'<f4'", "(3, 2)", elements<float>(columns), true, 2),
        npy("'>f4'", "(3L, 2L)", elements<float>(rows, true)), npy("'<f2'", "(3, 2)", halves),
        npy("'<i8'", "(3, 2)", elements<std::int64_t>(rows), false, 3),
        npy("'>i4'", "(3, 2)", elements<std::int32_t>(rows, true)),
        npy("'<i2'", "(3, 2)", elements<std::int16_t>(rows)),
        npy("'|i1'", "(3, 2)", elements<std::int8_t>(rows))}) {
    write("t.npy", bytes);
    const Object result = json("bregot run t.npy --rate 0.5");
    EXPECT_EQ(result.number("best_loss"), 8) << bytes;
    EXPECT_TRUE(near(result.numbers.at("weights"), exponential_weights({9, 8}, 0.5)));
  }
  write("t.npy", npy("'|u1'", "(2,)", elements<std::uint8_t>({200, 1})));
  EXPECT_EQ(json("bregot run - <t.npy").number("best_loss"), 201);
}

TEST_F(CommandTables, ArrayColumnsGoByTheirNumbers) {
  write("t.npy", npy("'<f8'", "(3, 3)", elements<double>({1, NAN, 7, -1, 3, 8, 1, 0.5, 9})));
  write("t.csv", "1,,7\n-1,3,8\n1,0.5,9\n");
  for (const std::string options :
       {"run --target 3 --columns 1:2", "fit --target 1 --loss hinge"}) {
    EXPECT_EQ(json("bregot " + options + " t.npy").numbers.at("forecast_loss"),
              json("bregot " + options + " t.csv --header none").numbers.at("forecast_loss"));
  }
}

TEST_F(CommandTables, AnArraysRowsMayLackValuesInEitherPrecision) {
  const auto cells = {1., 2., 4., 3., double{NAN}, 5., 0., 7., 6.};
  write("t.csv", "1,2,4\n3,,5\n0,7,6\n");
  for (const std::string& bytes : {npy("'<f8'", "(3, 3)", elements<double>(cells)),
                                   npy("'<f4'", "(3, 3)", elements<float>(cells))}) {
    write("t.npy", bytes);
    for (const std::string run : {"bregot run --precision f32 ", "bregot run --precision f64 "}) {
      EXPECT_EQ(json(run + "t.npy").numbers.at("weights"),
                json(run + "t.csv --header none").numbers.at("weights"));
    }
  }
  write("t.npy", npy("'<f8'", "(1, 2)", elements<double>({1, 1e-60})));
  EXPECT_TRUE(refuses("bregot run t.npy --precision f32", {"column '2'", "does not fit in f32"}));
}

TEST_F(CommandTables, BadArraysAreRefused) {
  const std::string four = elements<double>({1, 2, 3, 4});
  const std::map<std::string, Words> files = {
      {npy("'<f8'", "(3, 2)", four), {"cut short", "2 of its 3 rows"}},
      {npy("'<f8'", "(2305843009213693954, 2)", four), {"cut short"}},
      {npy("'<f8'", "(1, 2)", four), {"16 bytes after its array"}},
      {npy("'<f8'", "(2, 2)", four).substr(0, 30), {"header is damaged"}},
      {npy("'<f8'", "(-2, 2)", four), {"header is damaged"}},
      {npy("'<f8'", "(2, 2)", four, false, 4), {"version 4"}},
      {npy("'<f8'", "(1, 2, 2)", four), {"3 axes"}},
      {npy("'<f8'", "(0, 2)", ""), {"is empty"}},
      {npy("'<f8'", "(1, 10000001)", four), {"limit of 10,000,000 columns"}},
      {npy("'|O'", "(2, 2)", four), {"Python objects"}},
      {npy("'<c16'", "(2,)", four), {"'<c16'"}},
      {npy("[('a', '<f8')]", "(4,)", four), {"named fields"}},
      {npy("'<f8'", "(2, 1)", elements<double>({1, HUGE_VAL})), {"row 2, column '1'", "finite"}}};
  for (const auto& [bytes, message] : files) {
    write("t.npy", bytes);
    EXPECT_TRUE(refuses("bregot run t.npy", message));
  }
  EXPECT_TRUE(refuses("cat t.npy | bregot run -", {"NumPy", "pipe"}));
  EXPECT_TRUE(refuses("bregot run t.npy --header 1", {"NumPy", "--header"}));
}

TEST_F(CommandTables, MemoryDoesNotGrowWithTheRowsOfAnArray) {
  for (const bool fortran : {false, true}) {
    const auto peak = [&](int rows) {
      // Zeros, but for a 1 in the last cell.
      write("t.npy", npy("'<i8'", "(" + std::to_string(rows) + ", 16)", "", fortran));
      write("last", elements<std::int64_t>({1}));
      const Finished finished =
          shell("head -c " + std::to_string(rows * 128 - 8) + " /dev/zero | cat - last >>t.npy; " +
                "bregot run t.npy --rate 1 --json");
      EXPECT_TRUE(holds(finished.out, {"\"mixture_loss\":0.0625"}));
      return finished.peak_kibibytes;
    };
    EXPECT_LT(peak(400'000), peak(40'000) + 8192) << fortran;  // 49 MiB against 5.
  }
}

}  // namespace
}  // namespace bregot::test
