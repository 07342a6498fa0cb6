// The reductions, scans and barriers of the CPU's teams, on each instruction set.

#include <thread>

#include "kernels/transport/scan.hpp"
#include "tests/kernels/team_case.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/kernels/cpu_teams_test.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/array_team.hpp"
#include "tests/kernels/team_checks.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
void run_team(bool row_team, const TeamJob<Real>& job, const RowWorkspace<Real>& workspace,
              ThreadRank thread) {
  CpuRowTeam<Real> row(job.learners, 0, workspace, thread);
  CpuArrayTeam<Real, ThreadGroup<Real>> array({workspace, thread});
  row_team ? check_row_team(row, job, thread.rank) : check_array_team(array, job, thread.rank);
}

void run_forking_team(bool scans, const TeamJob<double>& job) {
  TransportTeam team({3, 1});
  scans ? check_scan(team, job, 0) : check_array_team(team, job, 0);
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {
namespace {

constexpr std::array<Index, 10> sizes{1, 2, 7, 16, 17, 65, 2047, 2048, 2049, 20001};

/// The versions that this processor runs.
template <class Function>
std::vector<Function*> usable(const std::array<Function*, 3>& versions) {
  std::vector<Function*> found{versions[2]};
  if (versions[0] != nullptr && (hwy::SupportedTargets() & HWY_AVX3) != 0)
    found.push_back(versions[0]);
  if (versions[1] != nullptr && (hwy::SupportedTargets() & HWY_AVX2) != 0)
    found.push_back(versions[1]);
  return found;
}

template <class Work>
void on_threads(int threads, Work work) {
  in_parallel(
      threads, [](void* context, ThreadRank thread) { (*static_cast<Work*>(context))(thread); },
      &work);
}

template <class Real>
void expect_reductions(bool row_team) {
  using Function = void(bool, const TeamJob<Real>&, const RowWorkspace<Real>&, ThreadRank);
  for (Function* run : usable<Function>({BREGOT_VERSIONS(run_team<Real>)})) {
    for (const Index size : sizes) {
      std::vector<TeamResults> by_threads;
      for (const int threads : {1, 2, 5}) {
        SCOPED_TRACE(testing::Message() << size << " values, " << threads << " threads");
        TeamCase<Real> row(size, threads);
        std::vector<Partial> partials(2 * (size / chunk_size + 1));
        on_threads(threads, [&](ThreadRank thread) {
          run(row_team, row.job(), {.partials = partials.data()}, thread);
        });
        row.expect_reduced();
        by_threads.push_back(row.results.front());
        EXPECT_EQ(by_threads.front(), by_threads.back()) << "the thread count changed a bit";
      }
    }
  }
}

TEST(CpuTeams, RowTeamReduces) {
  expect_reductions<float>(true);
  expect_reductions<double>(true);
}

TEST(CpuTeams, ArrayTeamReducesAndWaits) {
  expect_reductions<float>(false);
  expect_reductions<double>(false);
}

TEST(CpuTeams, ForkingTeamReducesAndScans) {
  using Function = void(bool, const TeamJob<double>&);
  for (Function* run : usable<Function>({BREGOT_VERSIONS(run_forking_team)})) {
    for (const Index size : {Index{1}, Index{17}, 3 * slab_grain}) {
      TeamCase<double> reduced(size, 1);
      run(false, reduced.job());
      reduced.expect_reduced();
      TeamCase<double> scanned(size, 1);
      run(true, scanned.job());
      scanned.expect_scanned();
    }
  }
}

TEST(CpuTeams, BarrierHoldsThreadsThatSpinOrSleep) {
  constexpr int threads = 4;
  constexpr int turns = 200;
  std::array<int, threads> reached{};
  std::array<int, threads> agreed{};
  on_threads(threads, [&](ThreadRank thread) {
    for (int turn = 1; turn <= turns; ++turn) {
      // Longer than the others spin.
      if (turn % 50 == thread.rank) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      reached.at(thread.rank) = turn;
      barrier();
      if (std::ranges::count(reached, turn) == threads) ++agreed.at(thread.rank);
      barrier();
    }
  });
  EXPECT_EQ(std::ranges::count(agreed, turns), threads);
}

}  // namespace
}  // namespace bregot::detail
#endif
