// How much memory is available, on made-up copies of /proc and /sys, and what a job is said to
// need.

#include "src/core/memory.hpp"

#include <gtest/gtest.h>
#include <malloc.h>

#include <bregot/rule_table.hpp>
#include <bregot/series_batch.hpp>
#include <fstream>

#include "tests/support/refusal.hpp"

namespace {

using namespace bregot;
using harness::refused;

class AvailableMemory : public testing::Test {
 protected:
  void SetUp() override {
    write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    3000 kB\nSwapFree: 1000 kB\n");
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& name, const std::string& text) const {
    create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text;
  }
  [[nodiscard]] double available() const { return detail::available_host_memory(root_); }

 private:
  std::filesystem::path root_ = testing::TempDir() + "bregot-root-" + std::to_string(::getpid());
};

TEST_F(AvailableMemory, IsWhatTheMachineHasFreeWithItsSwap) { EXPECT_EQ(available(), 4000 * 1024); }

TEST_F(AvailableMemory, IsAtMostWhatAnyGroupAboveLeaves) {
  write("proc/self/cgroup", "0::/jobs/mine\n");
  write("sys/fs/cgroup/jobs/mine/memory.max", "max\n");
  write("sys/fs/cgroup/jobs/memory.max", "5000\n");
  write("sys/fs/cgroup/jobs/memory.current", "4000\n");
  write("sys/fs/cgroup/jobs/memory.stat", "anon 3700\ninactive_file 200\nactive_file 100\n");
  EXPECT_EQ(available(), 1300);
}

TEST_F(AvailableMemory, FollowsVersion1OfControlGroupsInAContainer) {
  write("proc/self/cgroup", "5:cpu:/docker/abc\n4:memory:/docker/abc\n0::/\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  write("sys/fs/cgroup/memory/memory.usage_in_bytes", "4000\n");
  write("sys/fs/cgroup/memory/memory.stat", "inactive_file 7\ntotal_inactive_file 200\n");
  EXPECT_EQ(available(), 1200);
}

double allocated() {
  const struct mallinfo2 heap = ::mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

std::vector<std::string> learners() { return {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j"}; }

TEST(MemoryEstimate, IsCloseToWhatSeriesTake) {
  if (allocated() == 0) GTEST_SKIP() << "this allocator keeps no count";
  constexpr Index series = 512;
  const Cost cost = absolute_cost(std::vector<double>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
  const AggregatorOptions square{.loss = square_loss()};
  for (const auto& [rule, options] : std::vector<std::pair<Rule, AggregatorOptions>>{
           {Auto{}, {.levels = {0.1, 0.5, 0.9}}},
           {Boa{}, {.loss = square_loss(), .delay = 24}},
           {Ridge{}, square},
           {Tracking{cost}, square}}) {
    SeriesBatch<double> batch(Context::cpu({.threads = 1}), {learners(), rule, options});
    for (Index k = 0; k < series; ++k) batch.add_series(std::to_string(k));
    const double estimate = batch.memory_estimate(series, true);
    const double before = allocated();
    const Checkpoint saved = batch.checkpoint();
    // The estimate counts the results too.
    const std::vector<Account> accounts = batch.accounts();
    const std::vector<double> weights = batch.weights();
    const double taken = allocated() - before;
    EXPECT_GT(estimate, 0.75 * taken) << rule_info(rule).name;
    EXPECT_LT(estimate, 1.25 * taken) << rule_info(rule).name;
  }
}

TEST(MemoryEstimate, RefusesSeriesThatCannotFitAndChangesNothing) {
  // Each takes 31 MB, for the weights of the rounds that wait for their targets.
  SeriesBatch<double> batch(Context::cpu({.threads = 1}),
                            {learners(), Boa{}, {.loss = square_loss(), .delay = 240'000}});
  constexpr Index rows = 200'000;
  std::vector<std::string> names(rows);
  for (Index row = 0; row < rows; ++row) names[row] = std::to_string(row);
  const std::vector<double> values(rows * 10, 1);
  const std::vector<double> targets(rows, 1);
  const auto replay = [&] {
    return batch.replay({.names = names, .values = view(values, {rows, 10}), .targets = targets});
  };
  EXPECT_TRUE(refused<MemoryError>(replay, {"GiB for 200000 series", "available"}));
  EXPECT_EQ(batch.series().size(), 0);
}

}  // namespace
