// Jobs that do not fit in memory.

#include "harness.hpp"

namespace bregot::test {
namespace {

class CommandMemory : public Command {
 protected:
  static constexpr const char* run =
      "ulimit -v 1000000; bregot run t.csv --target y --group g --quantiles 99 --threads 1 --state "
      "s "
      "--trace d.csv";

  void write_groups(int groups) const {
    std::string table = "g,y,a,b,c\n";
    for (int row = 0; row < 3 * groups; ++row) {
      table += "shop" + std::to_string(row / 3) + ',' + forecast_rows(row, 1);
    }
    write("t.csv", table);
  }
};

TEST_F(CommandMemory, GroupsTooLargeForMemoryAreRefusedBeforeTheyFillIt) {
  write_groups(20);
  ASSERT_EQ(shell(run).status, 0);
  const Words before{read("s"), read("d.csv")};
  write_groups(5000);
  const Finished finished = shell(std::string(run) + " --rows new");
  EXPECT_EQ(finished.status, 2);
  EXPECT_TRUE(holds(finished.err, {"GiB for 5000 series", "99 levels", "MiB of memory is avail"}));
  EXPECT_LT(finished.peak_kibibytes, 400'000);
  EXPECT_EQ((Words{read("s"), read("d.csv")}), before);
}

}  // namespace
}  // namespace bregot::test
