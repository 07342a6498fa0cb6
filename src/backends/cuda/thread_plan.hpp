// Decides whether each problem gets one thread, and lays that launch out.
#pragma once

#include "kernels/cuda/thread_launch.hpp"
#include "src/backends/cuda/launch_planner.hpp"

namespace bregot::detail::gpu {

/// False if larger teams suit the job better.
template <class Job, class Real = typename Job::Real>
bool plan_threads(LaunchPlanner<Real>& planner, const Job& job) {
  // Up to this length a thread is no slower than a warp, even for a lone problem. Longer rows need
  // a batch that fills the card.
  constexpr Index short_row = 16;
  constexpr Index longest_row = 64;
  const Card& card = planner.card();
  const Index warps_each = divide_up(job.problems, Index{warp_size} * card.processors);
  const bool fills_card = job.problems >= Index{warp_size} * card.processors;
  if (card.forced || job.learners > (fills_card ? longest_row : short_row)) return false;

  const void* kernel = thread_kernel_for(job);
  const Index room = planner.reserve_shared(kernel);
  const ThreadMemory memory = thread_memory(job);
  constexpr Index warp_bytes = Index{warp_size} * pack_bytes;
  if (memory.scratch * warp_bytes > room) return false;
  // The state stays on chip unless that would leave a processor too few warps to hide their waits.
  const Index all_bytes = (memory.scratch + memory.state) * warp_bytes;
  const bool on_chip = memory.state == 0 || all_bytes * std::min<Index>(warps_each, 8) <= room;
  planner.in_warps(kernel, warp_size, 1, on_chip ? all_bytes : memory.scratch * warp_bytes);
  if (on_chip) return true;
  planner.limit_blocks(planner.resident_blocks());
  planner.allocate_scratch(job.problems,
                           divide_up(Index{memory.state} * pack_bytes, planner.column_bytes()));
  return true;
}

}  // namespace bregot::detail::gpu
