// What the default rule makes of wild forecasts, sleepers, sorted classes and prices.

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "harness.hpp"

namespace bregot::test {
namespace {

class Defaults : public Command {};

/// A target near 500, and three forecasts. `first` makes the first one from its sound value.
template <class First>
std::string forecasts(First first) {
  std::ostringstream text;
  text << "y,vendor,gam,trees\n";
  for (int t = 0; t < 100; ++t) {
    const double y = 500 + 20 * std::sin(t / 7.0);
    text << y << ',' << first(t, y + 3 * std::sin(5.1 * t + 1)) << ',' << y + std::sin(2.3 * t + 1)
         << ',' << y + 1.2 * std::cos(3.7 * t) << '\n';
  }
  return text.str();
}

TEST_F(Defaults, TheSummaryAndTheReportNameWhoWasSetAside) {
  write("t.csv", forecasts([](int, double x) { return std::to_string(1000 * x); }));
  const Finished run = shell("bregot run t.csv --target y --report r.html --state s");
  EXPECT_TRUE(holds(run.out, {"Set aside", "  vendor                                       100"}));
  EXPECT_TRUE(holds(read("r.html"), {"vendor in 100 rounds"}));

  // The names hold when the columns come in another order.
  write("next.csv", "trees,gam,y,vendor\n510.5,509.25,510.125,511000.5\n");
  EXPECT_TRUE(
      holds(shell("bregot run next.csv --state s --json").out, {R"("set_aside":{"vendor":101})"}));
  const Object alone = json("bregot run t.csv --target y --ignore vendor");
  const Object all = json("bregot run t.csv --target y");
  EXPECT_LT(all.number("rmse"), 1.05 * alone.number("rmse"));
  EXPECT_EQ(all.numbers.at("weights").at(0), 0);
}

TEST_F(Defaults, ALearnerThatRetiredIsNotTheBest) {
  write("t.csv", forecasts([](int t, double x) { return t < 8 ? std::to_string(x) : ""; }));
  EXPECT_EQ(json("bregot run t.csv --target y").word("best_learner"), "gam");
  EXPECT_EQ(json("bregot oracle t.csv --target y --kind expert").word("best_learner"), "gam");
}

TEST_F(Defaults, FitShufflesRowsThatAreSortedByClass) {
  std::string mixed;
  std::array<std::string, 2> by_class;
  for (int t = 1; t <= 2400; ++t) {
    const double x = 2 * std::sin(1.7 * t);
    const bool yes = std::fmod(0.6180339887 * t, 1) < 1 / (1 + std::exp(-2 * x));
    const std::string row = std::to_string(x) + (yes ? ",yes\n" : ",no\n");
    mixed += row;
    by_class.at(yes ? 1 : 0) += row;
  }
  write("mixed.csv", "size,y\n" + mixed);
  write("sorted.csv", "size,y\n" + by_class[0] + by_class[1]);
  const std::string options = " --target y --loss logistic";
  const Object want = json("bregot fit mixed.csv" + options);
  EXPECT_EQ(want.notes, "");
  const Object found = json("cat sorted.csv | bregot fit - --trace t.csv --state s" + options);
  EXPECT_NEAR(found.number("mean"), want.number("mean"), 0.1);
  EXPECT_NEAR(found.number("intercept"), want.number("intercept"), 0.1);
  EXPECT_TRUE(found.has("stddev"));
  EXPECT_TRUE(std::ranges::is_sorted(read_column("t.csv", "line")));
  EXPECT_EQ(json("bregot fit sorted.csv --state s").number("rounds"), 2400);
  EXPECT_GT(json("bregot fit sorted.csv --time none" + options).number("intercept"), 1);
}

TEST_F(Defaults, PricesAreRefusedUnderLogWealth) {
  const auto table = [](auto cell) {
    std::ostringstream text;
    text << "a,b,c\n";
    for (int t = 0; t < 200; ++t)
      text << cell(t, 0) << ',' << cell(t, 1) << ',' << cell(t, 2) << '\n';
    return text.str();
  };
  const auto price = [](int t, int i) {
    return std::exp(0.003 * t + 0.01 * std::sin(t * (i + 2)));
  };
  write("from-one.csv", table(price));
  write("dollars.csv", table([&](int t, int i) { return price(t, i) * std::pow(40, i) / 2; }));
  write("currencies.csv",
        table([](int t, int i) { return 0.9 + 0.2 * i + 0.01 * std::sin(t / 9.0); }));
  write("day.csv", "a,b,c\n101.5,33.2,58.75\n");
  for (const std::string name : {"from-one.csv", "dollars.csv", "currencies.csv", "day.csv"}) {
    EXPECT_TRUE(refuses("bregot run --loss log-wealth " + name, {"prices", "divide"}));
    EXPECT_TRUE(refuses("bregot oracle --loss log-wealth " + name, {"prices", "divide"}));
  }
  write("relatives.csv", table([&](int t, int i) { return price(t + 1, i) / price(t, i); }));
  EXPECT_GT(json("bregot run relatives.csv --loss log-wealth").number("wealth"), 1.5);
  write("years.csv", table([](int t, int i) { return 1.2 + 0.03 * std::sin(t * (i + 2)); }));
  EXPECT_GT(json("bregot run years.csv --loss log-wealth").number("wealth"), 1e15);
}

}  // namespace
}  // namespace bregot::test
