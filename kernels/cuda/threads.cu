// The kernels that give each problem one thread, since no library runs such a recurrence. The build
// compiles this file once for each BREGOT_JOB.

#include "kernels/common/variants.hpp"
#include "kernels/cuda/thread_launch.hpp"
#include "kernels/cuda/thread_team.cuh"

// Inlined, the search for a price keeps the running totals in registers and needs no stack.
#undef BREGOT_APART
#define BREGOT_APART BREGOT_FN

#include "kernels/rounds/rounds.hpp"
#include "kernels/rules/meta_rounds.hpp"

namespace bregot::detail::gpu {

/// Padding takes part in the arithmetic, so it must hold numbers.
template <class Real>
BREGOT_FN void clear_shared(int packs) {
  auto* const own = reinterpret_cast<Pack<Real>*>(ThreadTeam<Real>::own(dynamic_shared<Real>()));
  for (int k = 0; k < packs; ++k) own[k * warp_size] = Real(0);
}

template <class Variant, class Job = typename Variant::Job, class Real = typename Job::Real>
__global__ __launch_bounds__(warp_size, 1) void rounds_in_threads(
    const __grid_constant__ Job job, const __grid_constant__ Launch<Real> /*launch*/) {
  clear_shared<Real>(thread_memory(job).scratch);
  ThreadTeam<Real> team(job.learners);
  run<Variant>(team, job, team.share(job.problems));
}

/// A thread's interleaved copy of the state of a problem's forecasting rules.
template <class Real>
class HeldMixture {
  using Team = ThreadTeam<Real>;

 public:
  BREGOT_FN HeldMixture(const MetaJob<Real>& job, const Launch<Real>& launch, const Team& team)
      : job_(job) {
    constexpr int pack_pitch = warp_size * pack_width<Real>;
    const ThreadMemory memory = thread_memory(job);
    Real* next = Team::own(launch.scratch == nullptr
                               ? dynamic_shared<Real>() + memory.scratch * pack_pitch
                               : launch.scratch + Index{blockIdx.x} * memory.state * pack_pitch);
    const auto take = [&](Index count, Index pitch) {
      next += count * pitch;
      return next - count * pitch;
    };
    state.pitch = Team::pitch(static_cast<int>(job.learners));
    state.meta_pitch = Team::pitch(job.size);
    state.meta_scratch = team.scratch(job.slots_used());
    state.base_arrays = take(job.base_rows().count, state.pitch);
    state.guard_arrays = take(job.guard_rows().count, state.pitch);
    state.prior = job.origin ? take(1, state.pitch) : nullptr;
    state.meta_arrays = take(job.most_arrays, state.meta_pitch);
    state.meta_prior = job.meta_prior == nullptr
                           ? nullptr
                           : Team::fetch(job.meta_prior, job.size, take(1, state.meta_pitch));
    state.scalars = reinterpret_cast<RuleScalars*>(next);
    state.scalar_stride = warp_size;
  }

  BREGOT_FN void load(Index problem) {
    const rules::MixtureState<Real> stored = rules::state_in_job(job_, problem);
    each_row(problem,
             [](Real* row, Index length, Real* column) { Team::fetch(row, length, column); });
    if (job_.origin) Team::fetch(stored.prior, job_.learners, Team::column(state.prior));
    for (int rule = 0; rule <= job_.size; ++rule)
      state.scalars[rule * warp_size] = stored.scalars[rule];
    state.guard_scalars = stored.guard_scalars;
  }

  BREGOT_FN void store(Index problem) const {
    RuleScalars* const stored = rules::state_in_job(job_, problem).scalars;
    each_row(problem,
             [](Real* row, Index length, Real* column) { Team(length).store(column, {row}); });
    for (int rule = 0; rule <= job_.size; ++rule) stored[rule] = state.scalars[rule * warp_size];
  }

  rules::MixtureState<Real> state{};

 private:
  template <class Visit>
  BREGOT_FN void each_row(Index problem, const Visit visit) const {
    const auto visit_all = [&](const StateRows<Real> rows, Real* columns, Index pitch) {
#pragma unroll 1
      for (Index k = 0; k < rows.count; ++k)
        visit(rows.of(problem) + k * rows.pitch, rows.length, columns + k * pitch);
    };
    visit_all(job_.base_rows(), state.base_arrays, state.pitch);
    visit_all(job_.meta_rows(), state.meta_arrays, state.meta_pitch);
    visit_all(job_.guard_rows(), state.guard_arrays, state.pitch);
  }

  const MetaJob<Real>& job_;
};

template <class Real>
__global__ __launch_bounds__(warp_size, 1) void meta_rounds_in_threads(
    const __grid_constant__ MetaJob<Real> job, const __grid_constant__ Launch<Real> launch) {
  clear_shared<Real>(thread_memory(job).scratch);
  ThreadTeam<Real> team(job.learners);
  HeldMixture<Real> held(job, launch, team);
  const Share share = team.share(job.problems);
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    const Index rounds = job.rounds_of(problem);
    if (rounds == 0) continue;
    held.load(problem);
    rules::MetaRounds<ThreadTeam<Real>>(team, job, problem, held.state).run(rounds);
    if (job.learn) held.store(problem);
  }
}

template <class Job>
const void* thread_kernel_for([[maybe_unused]] const Job& job_template) {
  using Real = typename Job::Real;
  if constexpr (std::is_same_v<Job, MetaJob<Real>>) {
    return reinterpret_cast<const void*>(&meta_rounds_in_threads<Real>);
  } else {
    return with_variant(job_template, []<class General>(General) {
      return reinterpret_cast<const void*>(&rounds_in_threads<Extended<General>>);
    });
  }
}

template const void* thread_kernel_for(const BREGOT_JOB&);

}  // namespace bregot::detail::gpu
