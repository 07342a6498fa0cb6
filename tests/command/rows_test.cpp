// Which rows and cells of a table are data: marks, totals, text below the table, quotes and cuts.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <string>

#include "days.hpp"
#include "harness.hpp"

namespace bregot::test {
namespace {

std::string header() { return "date,y,a,b\n"; }

std::string fixed(double value) {
  std::string text(32, ' ');
  text.resize(static_cast<std::size_t>(std::snprintf(text.data(), text.size(), "%.2f", value)));
  return text;
}

/// Dated rows of a target and two forecasts, and the cells of their sums and means.
struct Sheet {
  Words rows;
  std::string sums, means;

  explicit Sheet(int count, int first = 0) {
    std::mt19937 random(static_cast<unsigned>(first + 1));
    Numbers totals(3);
    for (int row = first; row < first + count; ++row) {
      std::string& text = rows.emplace_back(day(row));
      for (double& total : totals) {
        const double value = static_cast<double>(10'000 + random() % 5000) / 100;
        text += ',' + fixed(value);
        total += value;
      }
      text += '\n';
    }
    for (const double total : totals) {
      sums += ',' + fixed(total);
      means += ',' + fixed(total / count);
    }
    sums += '\n';
    means += '\n';
  }
  [[nodiscard]] std::string text() const { return joined(rows); }
};

/// Without the first cell of each line.
std::string undated(const std::string& table) {
  std::string text;
  for (std::size_t start = 0; start < table.size(); start = table.find('\n', start) + 1) {
    const std::size_t cell = table.find(',', start) + 1;
    text += table.substr(cell, table.find('\n', start) + 1 - cell);
  }
  return text;
}

class CommandRows : public Command {
 protected:
  [[nodiscard]] Object run(const std::string& table, const std::string& options = "") const {
    write("t.csv", table);
    return json("bregot run t.csv --target y --rule ml-poly " + options);
  }
  [[nodiscard]] Numbers loss(const std::string& table, const std::string& options = "") const {
    const Object result = run(table, options);
    return {result.number("rounds"), result.number("forecast_loss")};
  }
  [[nodiscard]] testing::AssertionResult refused(const std::string& table,
                                                 const Words& words) const {
    write("t.csv", table);
    return refuses("bregot run t.csv --target y", words);
  }
};

TEST_F(CommandRows, MarksAreMissingWhereverTheyFirstStand) {
  for (const int before : {0, 1200}) {
    const auto table = [&](const std::string& mark) {
      return joined({header(), Sheet(before).text(), day(2000), ",1.5,", mark, ",2.5\n", day(2001),
                     ",3.5,2.5,1\n", day(2002), ",", mark, ",2.5,4\n"});
    };
    const Object blank = run(table(""));
    for (const std::string mark : {"-", "ND", "n/e", ".", "?", "..", ":", "—", "#DIV/0!", "н/д"}) {
      const Object marked = run(table(mark));
      EXPECT_EQ(marked.numbers, blank.numbers) << mark;
      EXPECT_TRUE(holds(marked.notes, {"'" + mark + "' is taken as a missing value"}));
    }
    for (const std::string command : {"fit", "oracle"}) {
      EXPECT_EQ(json("bregot " + command + " t.csv --target y").number("rounds"), before + 2);
    }
  }
}

TEST_F(CommandRows, LearnerMayHaveOnlyMarksAtFirst) {
  const auto table = [](const std::string& mark) {
    return "y,a,b\n" + repeated("1,2," + mark + "\n", 1100) + "1,2,1\n1,2,1\n";
  };
  EXPECT_EQ(run(table("-")).numbers, run(table("")).numbers);
}

TEST_F(CommandRows, TyposWordsAndUnitsAreNoMarks) {
  for (const std::string cell : {"12.3.4", "1O", "12 kW", "O", "x", "more", "no", "\""}) {
    EXPECT_TRUE(refused(joined({header(), Sheet(9).text(), day(9), ",1,", cell, ",2\n"}),
                        {"line 11", "column 'a'"}));
  }
  EXPECT_TRUE(refused(header() + ",MW,MW,MW\n" + Sheet(9).text(), {"line 2", "units"}));
  EXPECT_TRUE(refused("y,a,b\n%,-,kW\n1,2,3\n", {"line 2", "units"}));
  EXPECT_EQ(loss("y,a,b\n1,x,3\n1,x,2\n1,1,5\n"), loss("y,a,b\n1,,3\n1,,2\n1,1,5\n"));
}

TEST_F(CommandRows, GivenMarksMatchAnySpellingAndAreRemembered) {
  const Object blank = run("y,a,b\n1,,2\n2,3,\n,1,3\n");
  const std::string marked = "y,a,b\n1,-999.0,2\n2,3,Closed\n-9.99e2,1,3\n";
  EXPECT_EQ(run(marked, "--missing -999 --missing open,closed --state s").numbers, blank.numbers);
  EXPECT_EQ(run("y,a,b\n5.125,6.125,-999\n", "--state s").number("forecast_loss"),
            blank.number("forecast_loss") + 1);

  const std::string form = "{'descr': '<i2', 'fortran_order': False, 'shape': (1, 2), }\n";
  write(
      "t.npy",
      joined(
          {{"\x93NUMPY\1\0", 8}, {static_cast<char>(form.size()), 0}, form, {"\x19\xFC\7\0", 4}}));
  EXPECT_EQ(json("bregot run t.npy --missing -999").number("mixture_loss"), 7);
}

TEST_F(CommandRows, TextBelowTheTableIsSkipped) {
  for (const int count : {3, 1200}) {
    const std::string table = header() + Sheet(count).text();
    const Numbers plain = loss(table);
    for (const std::string footer :
         {"Provisional figures.\n", "Source: the operator,,,\n", "\nRows,48\nMade 2024-03-01\n",
          "Figures from 2020 to 2024, as of today, with, or without, warranty", "(3 rows)\n",
          "Rows:,48,,\nExported,2024-03-01,,\n"}) {
      EXPECT_EQ(loss(table + footer), plain) << footer;
    }
  }
  EXPECT_TRUE(refused(header() + Sheet(3).text() + "A remark\n" + Sheet(3, 3).text(), {"line 5"}));
  EXPECT_TRUE(refused(header() + Sheet(3).text() + day(3) + ",1\n", {"line 5", "2 cells"}));
}

TEST_F(CommandRows, LineWithTheNameOfAnOptionIsTheHeader) {
  const std::string table = "y,1,2,3,4\n4.5,4,,5,3\n2.5,2,1,3,5\n";
  EXPECT_EQ(run("y\n" + table).words.at("learners"), (Words{"1", "2", "3", "4"}));
  EXPECT_EQ(loss(table), loss(table, "--header 1"));
  EXPECT_EQ(loss("load,model,model\ny,a,b\n1,2,4\n"), (Numbers{1, 4}));
}

TEST_F(CommandRows, TotalsAreKnownByTheirNumbers) {
  for (const int count : {12, 1200}) {
    const Sheet sheet(count);
    const Numbers plain = loss(header() + sheet.text());
    for (const std::string& rows :
         {sheet.text() + "Gesamt" + sheet.sums, sheet.text() + sheet.means,
          sheet.text() + "合計" + sheet.sums + "Ø" + sheet.means + "Provisional figures\n",
          "All" + sheet.sums + sheet.text(), sheet.sums + sheet.means + sheet.text()}) {
      EXPECT_EQ(loss(header() + rows), plain)
          << rows.substr(0, 50) << rows.substr(rows.size() - 90);
    }
    for (const std::string& rows :
         {sheet.text() + sheet.sums, sheet.text() + sheet.means,
          sheet.text() + sheet.means + sheet.sums, sheet.sums + sheet.text()}) {
      EXPECT_EQ(loss(undated(header() + rows)), plain) << rows.substr(rows.size() - 90);
    }
  }
}

TEST_F(CommandRows, BlockOfStatisticsNeedsNoDatesOrLabels) {
  for (const int count : {6, 3000}) {
    std::mt19937 random(5);
    std::string table = "y,a,b\n";
    std::vector<Numbers> columns(3);
    for (int cell = 0; cell < 3 * count; ++cell) {
      const double value = static_cast<double>(10'000 + random() % 500'000) / 100;
      columns.at(cell % 3).push_back(value);
      table += fixed(value) + (cell % 3 < 2 ? ',' : '\n');
    }
    const auto row = [&](const auto& of) {
      return joined(
          {fixed(of(columns[0])), ",", fixed(of(columns[1])), ",", fixed(of(columns[2])), "\n"});
    };
    const auto mean_of = [&](const Numbers& its) {
      return std::reduce(its.begin(), its.end()) / count;
    };
    const std::string least = row([](const Numbers& its) { return std::ranges::min(its); });
    const std::string most = row([](const Numbers& its) { return std::ranges::max(its); });
    const std::string mean = row(mean_of);
    const std::string deviation = row([&](const Numbers& its) {
      const double squares = std::inner_product(its.begin(), its.end(), its.begin(), 0.0);
      return std::sqrt((squares - count * std::pow(mean_of(its), 2)) / (count - 1));
    });
    const Numbers plain = loss(table);
    EXPECT_EQ(loss(joined({table, least, most, mean, deviation})), plain);
    EXPECT_EQ(loss(joined({table, mean, "2500,2600,2400\n", deviation, "The end\n"})), plain);
    EXPECT_EQ(loss(joined({table, least, most})).at(0), count + 2);
  }
}

TEST_F(CommandRows, FewZerosAndOnesHaveTotalsToo) {
  const std::string table = "item,y,a,b\np,1,0,1\nq,0,1,1\nr,1,1,0\ns,1,0,0\nt,0,1,1\n";
  EXPECT_EQ(loss(table + "Gesamt,3,3,3\n"), loss(table));
  EXPECT_EQ(loss("item,y,a,b\np,1,0,0\nq,0,1,0\nTotal,1,1,0\n").at(0), 2);
  EXPECT_EQ(loss("item,y,a,b\np,1,0,0\nq,0,1,0\nr,1,1,0\n").at(0), 3);
  EXPECT_EQ(loss("item,y,a,b\np,1,0,0\nq,0,1,0\nTotal,0,1,1\n").at(0), 3);
}

TEST_F(CommandRows, NumbersOfAnyLengthAndPaddingAreReadExactly) {
  std::mt19937 random(6);
  std::string table = "label,a,more\n";
  Numbers expected;
  for (int row = 0; row < 3000; ++row) {
    std::string cell = std::to_string(random()).substr(0, 1 + random() % 9);
    if (random() % 4 > 0) cell.insert(1 + random() % cell.size(), ".");
    if (random() % 3 == 0) cell.insert(0, "-");
    expected.push_back(std::stod(cell));
    table += joined({std::string(1 + random() % 130, 'q'), random() % 3 == 0 ? ", " : ",", cell,
                     random() % 3 == 0 ? "\u00A0," : ",", "word\n"});
  }
  write("t.csv", table);
  ASSERT_EQ(json("bregot run t.csv --rule uniform --missing none --trace d.csv").number("rounds"),
            3000);
  EXPECT_EQ(read_column("d.csv", "mixture_loss"), expected);
  for (const std::string cell : {"1.2.3", "12:34", "1/234", "123é4", "12-34"}) {
    EXPECT_TRUE(refused("y,a\n1.5,2.5\n2.5,1.5\n1.5," + cell + '\n', {"is not a number"})) << cell;
  }
}

TEST_F(CommandRows, SubtotalsMayStandBelowOrAboveTheirRows) {
  const Sheet first(7);
  const Sheet second(1100, 7);
  const Numbers plain = loss(header() + first.text() + second.text());
  const std::string below =
      joined({header(), first.text(), first.sums, second.text(), second.sums});
  EXPECT_EQ(loss(below), plain);
  EXPECT_EQ(loss(undated(below)), plain);
  EXPECT_EQ(loss(joined(
                {header(), "Part", first.sums, first.text(), "Part", second.sums, second.text()})),
            plain);
  EXPECT_EQ(loss(header() + Sheet(1).text() + "Total" + Sheet(1).sums).at(0), 1);
}

TEST_F(CommandRows, GroupsMayHaveTheirTotalsAmongOtherStatisticsAtTheEnd) {
  const Sheet north(9);
  const Sheet south(9, 1);
  std::string table = "g," + header();
  for (std::size_t row = 0; row < 9; ++row)
    table += "N," + north.rows[row] + "S," + south.rows[row];
  const Object result = run(
      joined({table, "N,Max,150,150,150\nN,Sum", north.sums, "S,Mean", south.means}), "--group g");
  EXPECT_EQ(result.runs.at(0).number("rounds"), 9);
  EXPECT_EQ(result.runs.at(1).number("rounds"), 9);
}

TEST_F(CommandRows, SeriesThatIsTheSumOfTheOthersKeepsItsRows) {
  for (const std::string& time : {day(0), std::string("week one")}) {
    const Sheet parts(3);
    const std::string table = joined({"g,", header(), "N,", time, parts.rows[0].substr(10), "S,",
                                      time, parts.rows[1].substr(10), "W,", time,
                                      parts.rows[2].substr(10), "Total,", time, parts.sums});
    EXPECT_EQ(run(table, "--group g").runs.size(), 4U);
  }
}

TEST_F(CommandRows, ChanceMakesNoTotals) {
  std::mt19937 random(3);
  for (const Words& values : std::vector<Words>{
           {"0", "1"}, {"0", "0", "0.6931"}, {"0.25"}, {"1", "2", "3"}, {"0", "500", "1000"}}) {
    for (const int count : {2, 3, 4, 6, 300}) {
      std::string table = "y,a,b\n";
      for (int cell = 1; cell <= 3 * count; ++cell) {
        table += values[random() % values.size()] + (cell % 3 > 0 ? ',' : '\n');
      }
      EXPECT_EQ(run(table).number("rounds"), count) << table;
    }
  }
  EXPECT_EQ(loss("y,a,b\n1.234,1.357,1.111\n2.468,2.714,2.222\n3.702,4.071,3.333\n").at(0), 3);
}

TEST_F(CommandRows, RowsThatOftenLackTheirDateAreNoMeansByChance) {
  std::mt19937 random(4);
  std::string table = "date,y,a\n";
  for (int row = 0; row < 3000; ++row) {
    const auto value = 100 + random() % 60;
    table += joined({row % 3 == 0 ? day(row) : "", ",", std::to_string(value), ",",
                     std::to_string(value + random() % 3), "\n"});
  }
  EXPECT_EQ(run(table).number("rounds"), 3000);
}

TEST_F(CommandRows, DittoMarksAndStrayQuotesSwallowNoRows) {
  const Sheet sheet(11);
  const auto table = [&](const Words& remarks) {
    std::string text = "date,y,a,b,remark\n";
    for (std::size_t row = 0; row < sheet.rows.size(); ++row) {
      const std::string& cells = sheet.rows[row];
      text += cells.substr(0, cells.size() - 1) + ',' + remarks[row % remarks.size()] + '\n';
    }
    return text;
  };
  const Numbers plain = loss(header() + sheet.text());
  for (const Words& remarks : std::vector<Words>{{"\""},
                                                 {"fine", "\"", "\""},
                                                 {"\"about", "fine", "12\" pipe"},
                                                 {"\"two, or\nthree, lines, of, text, here\""}}) {
    EXPECT_EQ(loss(table(remarks)), plain) << remarks.back();
  }
  EXPECT_TRUE(refused(table({"\"well, yes", "fine", "12\""}), {"line 2", "row on line 3"}));
  write("t.csv", "g,y,a\np,1,2\n\",1,2\n\",1,3\n");
  EXPECT_TRUE(refuses("bregot run t.csv --target y --group g", {"line 3", "ditto"}));
}

TEST_F(CommandRows, LastLineThatIsCutWithinANumberIsRefused) {
  const std::string table = header() + Sheet(40).text();
  EXPECT_EQ(loss(table.substr(0, table.size() - 1)), loss(table));
  for (std::size_t lost = 2; lost <= 6; ++lost) {
    const std::string cut = table.substr(0, table.size() - lost);
    EXPECT_TRUE(refused(cut, {"line 41", "cut short"})) << lost;
    EXPECT_EQ(run(cut + '\n').number("rounds"), 40);
  }
  EXPECT_TRUE(refused("y,a\n" + repeated("7000,7023\n7100,7090\n", 9) + "7000,70", {"cut short"}));
  EXPECT_EQ(loss("y,a\n" + repeated("1000,1023\n1100,1090\n", 9) + "1000,998").at(0), 19);
  EXPECT_EQ(loss("y,a\n" + repeated("1,1.25\n3,3.17\n", 5) + "2,2.5").at(0), 11);
  EXPECT_TRUE(refused("y,a\n" + repeated("1,12.0\n3,13.17\n", 5) + "2,12", {"cut short"}));
}

}  // namespace
}  // namespace bregot::test
