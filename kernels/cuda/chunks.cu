// The steps between the sweeps of a replay that is parallel in time. They touch a row for each
// chunk, not for each round. They are written by hand because CUB's scans of floating-point numbers
// keep no fixed order, and the rest is this library's state.

#include "kernels/cuda/chunks.hpp"

#include "kernels/cuda/groups.cuh"

// After the GPU's packs.
#include "kernels/common/elementary.hpp"

namespace bregot::detail::gpu {
namespace {

/// A chunk runs again if its starting gap, and so its rate, has moved by more than this share.
template <class Real>
constexpr double gap_tolerance = by_precision<Real>(0x1p-20, 0x1p-42);

/// The threads of a block, on the indices below some count.
class Block {
 public:
  BREGOT_FN Block() : group_(Launch<double>{}) {}

  BREGOT_FN bool leads() const { return threadIdx.x == 0; }

  template <class Work>
  BREGOT_FN void each(Index count, Work work) const {
    for (int i = threadIdx.x; i < count; i += chunk_threads) work(i);
  }

  /// `terms(i)` is an array, of which the first `Sums` are summed and the rest give their maximum.
  template <int Sums, class Terms>
  BREGOT_FN auto reduce(Index count, Terms terms) {
    using Values = decltype(terms(0));
    Reduction<Sums, typename Values::value_type, std::tuple_size_v<Values>> total;
    each(count, [&](int i) {
      const Values values = terms(i);
      total.fold([&](int k) { return values[k]; });
    });
    group_.combine(total);
    return total.values;
  }

 private:
  BlockGroup group_;
};

/// One problem's row of running sums, with their rounding errors in float.
template <class Real>
struct SumRow {
  static constexpr bool compensated = RoundsJob<Real>::compensated;

  BREGOT_FN SumRow(const Table<Real>& sums, const Table<Real>& sum_errors, Index problem)
      : values(&sums.at(0, problem)), errors(compensated ? &sum_errors.at(0, problem) : nullptr) {}

  BREGOT_FN double operator[](int i) const {
    return compensated ? double{values[i]} + errors[i] : values[i];
  }
  /// Returns the rounded sum.
  BREGOT_FN Real set(int i, double sum) const {
    const auto rounded = static_cast<Real>(sum);
    values[i] = rounded;
    if constexpr (compensated) errors[i] = static_cast<Real>(sum - rounded);
    return rounded;
  }

  Real* values;
  Real* errors;
};

template <class Real>
BREGOT_FN SumRow<Real> sums_of(const RuleState<Real>& state, Index problem) {
  return {state.sums, state.sum_errors, problem};
}

template <class Real>
BREGOT_FN SumRow<Real> totals_of(const RuleState<Real>& state, Index problem) {
  return {state.totals, state.total_errors, problem};
}

template <class Real>
BREGOT_FN Index length_of(const ChunksJob<Real>& job, Index chunk) {
  return clamp<Index>(job.whole.rounds_of(job.problem) - chunk * job.chunk_rounds, 0,
                      job.chunk_rounds);
}

/// How many chunks have any rounds.
template <class Real>
BREGOT_FN int chunks_in_use(const ChunksJob<Real>& job) {
  return static_cast<int>((job.whole.rounds_of(job.problem) + job.chunk_rounds - 1) /
                          job.chunk_rounds);
}

/// Gives a chunk an empty account, and the weights that follow from `sum(i)`, which is H − min H.
template <class Real, class Sum>
BREGOT_FN void start_chunk(Block& block, const ChunksJob<Real>& job, Index chunk, double gap,
                           double rate, Sum sum) {
  const Index learners = job.whole.learners;
  const Real rate_in_use = rate == infinity<double> ? 0 : static_cast<Real>(rate);
  Real* const weights = &job.state.weights.at(0, chunk);
  const auto [mass] = block.reduce<1>(learners, [&](int i) {
    totals_of(job.state, chunk).set(i, 0);
    weights[i] = std::exp(-rate_in_use * sums_of(job.state, chunk).set(i, sum(i)));
    return std::array{weights[i]};
  });
  const Real ratio = 1 / mass;
  block.each(learners, [&](int i) { weights[i] *= ratio; });
  if (!block.leads()) return;
  const RunningTotals& before = job.whole.running[job.problem];
  job.state.running[chunk] = {.rounds = before.rounds + chunk * job.chunk_rounds,
                              .gap = gap,
                              .rate = rate,
                              .radius = before.radius,
                              .ratio = ratio};
  job.statuses[chunk] = {};
}

/// A fixed rate stays infinite through the first sweep, which then takes no exponentials. The
/// automatic one runs, for a first guess at each chunk's gap.
template <class Real>
__global__ __launch_bounds__(chunk_threads) void clear(
    const __grid_constant__ ChunksJob<Real> job) {
  Block block;
  const Index chunk = blockIdx.x;
  start_chunk(block, job, chunk, 0, infinity<double>, [](int /*learner*/) { return 0.0; });
  if (!block.leads()) return;
  job.lengths[chunk] = length_of(job, chunk);
  job.chunks[chunk] = {};
}

/// A lane has a learner, and a warp a run of the chunks.
template <class Real>
__global__ __launch_bounds__(chunk_threads) void scan(const __grid_constant__ ChunksJob<Real> job) {
  constexpr int warps = chunk_threads / warp_size;
  __shared__ double run_sums[warps][warp_size];
  __shared__ double run_totals[warps][warp_size];
  const int lane = threadIdx.x % warp_size;
  const int warp = threadIdx.x / warp_size;
  const int learner = blockIdx.x * warp_size + lane;
  const bool exists = learner < job.whole.learners;
  const int chunks = chunks_in_use(job);
  const int begin = chunks * warp / warps;
  const int end = exists ? chunks * (warp + 1) / warps : begin;

  double sum = 0;
  double total = 0;
#pragma unroll 8
  for (int chunk = begin; chunk < end; ++chunk) {
    sum += sums_of(job.state, chunk)[learner];
    total += totals_of(job.state, chunk)[learner];
  }
  run_sums[warp][lane] = sum;
  run_totals[warp][lane] = total;
  __syncthreads();
  if (!exists) return;

  sum = sums_of<Real>(job.whole, job.problem)[learner];
  for (int earlier = 0; earlier < warp; ++earlier) {
    sum += run_sums[earlier][lane];
    total += run_totals[earlier][lane];
  }
  if (warp == warps - 1) {
    job.end_totals[learner] = totals_of<Real>(job.whole, job.problem)[learner] + total;
  }
  // All of a group's loads come before its stores, so that they are in flight together.
  constexpr int group = 8;
  for (int first = begin; first < end; first += group) {
    std::array<double, group> terms;
    repeat<group>(
        [&](int k) { terms[k] = first + k < end ? sums_of(job.state, first + k)[learner] : 0; });
    repeat<group>([&](int k) {
      if (first + k < end) job.start_sums[(first + k) * job.whole.learners + learner] = sum;
      sum += terms[k];
    });
  }
}

/// Notes where a chunk's last run took the gap. Two runs from the true H give a secant.
BREGOT_FN void note_run(Chunk& chunk, double end_gap, bool has_secant) {
  if (has_secant) {
    const double start_gap = chunk.next_gap;
    chunk.sensitivity = clamp((end_gap - chunk.end_gap) / (start_gap - chunk.start_gap) *
                                  ((end_gap + chunk.end_gap) / (start_gap + chunk.start_gap)),
                              0.0, 2.0);
  }
  chunk.start_gap = chunk.next_gap;
  chunk.end_gap = end_gap;
}

/// A round's gap is about proportional to the rate R / Γ, so what a chunk adds to Γ² hardly depends
/// on where Γ starts. This follows Γ² through the chunks, taking each as linear in it.
template <class Real>
__global__ __launch_bounds__(chunk_threads) void correct_gaps(
    const __grid_constant__ ChunksJob<Real> job) {
  __shared__ struct {
    double start, end, sensitivity, corrected;
  } runs[most_chunks];
  const Block block;
  const int chunks = chunks_in_use(job);
  bool any_ran = false;
  block.each(chunks, [&](int k) {
    Chunk& chunk = job.chunks[k];
    if (job.lengths[k] > 0) {
      note_run(chunk, job.state.running[k].gap, job.sweep > 1);
      any_ran = true;
    }
    runs[k] = {chunk.start_gap, chunk.end_gap, chunk.sensitivity, 0};
  });
  if (!__syncthreads_or(any_ran)) return;

  if (block.leads()) {
    double gap = job.whole.running[job.problem].gap;
    for (int k = 0; k < chunks; ++k) {
      const auto [start, end, sensitivity, unset] = runs[k];
      runs[k].corrected = gap;
      const double change = sensitivity * ((gap - start) / end) * ((gap + start) / end);
      gap = larger(end * std::sqrt(1 + change), gap);  // Γ never falls. NaN leaves it too.
    }
  }
  __syncthreads();

  block.each(chunks, [&](int k) {
    const double start = runs[k].start;
    const bool settled =
        job.sweep > 0 && std::fabs(runs[k].corrected - start) <= gap_tolerance<Real> * start;
    job.lengths[k] = settled ? 0 : length_of(job, k);
    job.chunks[k].next_gap = runs[k].corrected;
  });
}

template <class Real>
__global__ __launch_bounds__(chunk_threads) void restart(
    const __grid_constant__ ChunksJob<Real> job) {
  const Index chunk = blockIdx.x;
  if (job.lengths[chunk] == 0) return;
  Block block;
  if (job.sweep == 0 && block.leads()) job.chunks[chunk].skipped = job.state.running[chunk].skipped;

  const RunningTotals& before = job.whole.running[job.problem];
  const double gap = job.chunks[chunk].next_gap;
  double rate = before.rate;
  if (job.whole.automatic) {
    rate = gap == 0 ? infinity<double>
                    : clamp<double>(before.radius / gap, smallest<Real>, largest<Real>);
  }
  const double* const sums = job.start_sums + chunk * job.whole.learners;
  const double least =
      -block.reduce<0>(job.whole.learners, [=](int i) { return std::array{-sums[i]}; })[0];
  start_chunk(block, job, chunk, gap, rate, [=](int i) { return sums[i] - least; });
}

/// The problem's running totals after all the chunks.
template <class Real>
BREGOT_FN RunningTotals add_accounts(Block& block, const ChunksJob<Real>& job, int chunks) {
  const RunningTotals& before = job.whole.running[job.problem];
  const RunningTotals* const parts = job.state.running;
  const auto sums = block.reduce<6>(chunks, [=](int k) {
    const RunningTotals& part = parts[k];
    return std::array{part.mixture_loss, part.forecast_loss, part.uniform_loss, part.gap,
                      part.range_sum,    part.magnitude,     part.range_max};
  });
  const double widest = larger(before.range_max, sums[6]);
  const auto variation_of = [=](const RunningTotals& part) {
    const double share = widest > 0 ? part.range_max / widest : 0;
    return part.variation * share * share;
  };
  const auto [variation, skipped] = block.reduce<2>(chunks, [=](int k) {
    return std::array{variation_of(parts[k]), static_cast<double>(parts[k].skipped)};
  });

  RunningTotals after = parts[chunks - 1];
  after.idle = before.idle;
  after.skipped = before.skipped + static_cast<Index>(skipped);
  after.mixture_loss = before.mixture_loss + sums[0];
  after.forecast_loss = before.forecast_loss + sums[1];
  after.uniform_loss = before.uniform_loss + sums[2];
  if (!job.whole.automatic) after.gap = before.gap + sums[3];
  after.range_sum = before.range_sum + sums[4];
  after.magnitude = before.magnitude + sums[5];
  after.range_max = widest;
  after.variation = variation_of(before) + variation;
  return after;
}

/// Adds `count` bad rounds to the problem's status, of which `first` is the earliest.
template <class Real>
BREGOT_FN void report_bad_rounds(const ChunksJob<Real>& job, const Status& first, Index count) {
  Status& kept = job.whole.status_arrays.statuses[job.problem];
  if (kept.count == 0) {
    kept = first;
    kept.problem = job.problem;
    kept.count = 0;
  }
  kept.count += count;
  atomicOr(job.whole.status_arrays.raised, 1);
}

/// Gives the problem up, with its state as it was, if the rounds in order might do something else.
template <class Real>
__global__ __launch_bounds__(chunk_threads) void commit(
    const __grid_constant__ ChunksJob<Real> job) {
  Block block;
  const RoundsJob<Real>& whole = job.whole;
  const int chunks = chunks_in_use(job);
  if (block.leads()) job.rounds_left[job.problem] = 0;
  if (chunks == 0) return;

  const RunningTotals after = add_accounts(block, job, chunks);
  const Index bad_rounds = after.skipped - whole.running[job.problem].skipped;
  const auto [unsettled, minus_first_bad] = block.reduce<1>(chunks, [&](int k) {
    const Index skipped = job.state.running[k].skipped;
    const bool moved = (whole.automatic && job.lengths[k] > 0) || skipped != job.chunks[k].skipped;
    return std::array{moved ? 1.0 : 0.0, skipped > 0 ? -k : -infinity<double>};
  });
  const bool may_have_sleepers = whole.allow_missing && bad_rounds > 0;
  const bool near_overflow = !(after.magnitude < largest<Real> / 32);
  if (unsettled > 0 || may_have_sleepers || near_overflow) {
    if (block.leads()) job.rounds_left[job.problem] = whole.rounds_of(job.problem);
    return;
  }

  block.each(whole.learners, [&](int i) {
    (&whole.weights.at(0, job.problem))[i] = (&job.state.weights.at(0, chunks - 1))[i];
    const SumRow<Real> from = sums_of(job.state, chunks - 1);
    const SumRow<Real> to = sums_of<Real>(whole, job.problem);
    to.values[i] = from.values[i];
    if constexpr (SumRow<Real>::compensated) to.errors[i] = from.errors[i];
    totals_of<Real>(whole, job.problem).set(i, job.end_totals[i]);
  });
  if (!block.leads()) return;
  whole.running[job.problem] = after;
  if (bad_rounds > 0) {
    report_bad_rounds(job, job.statuses[static_cast<int>(-minus_first_bad)], bad_rounds);
  }
}

}  // namespace

template <class Real>
ChunkKernels chunk_kernels() {
  const auto address = [](auto* kernel) { return reinterpret_cast<const void*>(kernel); };
  return {address(&clear<Real>), address(&scan<Real>), address(&correct_gaps<Real>),
          address(&restart<Real>), address(&commit<Real>)};
}

template ChunkKernels chunk_kernels<float>();
template ChunkKernels chunk_kernels<double>();

}  // namespace bregot::detail::gpu
