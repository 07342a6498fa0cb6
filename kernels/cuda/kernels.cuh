// The kernels: the shared mathematics, run by each shape of team.
#pragma once

#include "kernels/common/variants.hpp"
#include "kernels/cuda/row_teams.cuh"
#include "kernels/rounds/rounds.hpp"
#include "kernels/simplex/normalise.hpp"

namespace bregot::detail::gpu {

/// How many blocks of `threads` the compiler must make room for on a processor. Left to itself, it
/// spends registers on work that it hoists out of rare paths.
template <class Variant>
constexpr int least_blocks(int threads, bool in_registers) {
  using Job = typename Variant::Job;
  constexpr int aim = Limits<Job>::resident_threads;
  if (Variant::extended) return 1;
  if (Limits<Job>::rounds) return Variant::plain || !in_registers ? aim / threads : 1;
  if (Variant::weighted) return aim / 2 / threads;
  // Doubles spill a little at the aim, which pays only where the next step down is to half of it.
  return (sizeof(typename Job::Real) == 8 && 4 * threads <= aim ? aim / 4 * 3 : aim) / threads;
}

template <class Variant, class Group, int Threads, class Job = typename Variant::Job>
__global__ __launch_bounds__(Threads, least_blocks<Variant>(Threads, true)) void in_registers(
    const __grid_constant__ Job job, const __grid_constant__ Launch<typename Job::Real> launch) {
  using Team = RegisterTeam<Job, Group>;
  typename Team::Registers registers[Limits<Job>::packs];
  Team team(job, launch, registers);
  run<Variant>(team, job, team.share(job.problems));
}

template <class Variant, class Team, class Job = typename Variant::Job,
          int Threads = Limits<Job>::memory_threads>
__global__ __launch_bounds__(Threads, least_blocks<Variant>(Threads, false)) void in_memory(
    const __grid_constant__ Job job, const __grid_constant__ Launch<typename Job::Real> launch) {
  Team team(job, launch);
  run<Variant>(team, job, team.share(job.problems));
}

template <class Variant, class Job = typename Variant::Job>
const void* memory_kernel_of(Regime regime) {
  return reinterpret_cast<const void*>(regime == Regime::shared
                                           ? &in_memory<Variant, SharedTeam<Job>>
                                           : &in_memory<Variant, GridTeam<Job>>);
}

}  // namespace bregot::detail::gpu
