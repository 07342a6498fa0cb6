// Runs a long replay of a few problems parallel in time.
//
// The rounds are cut into as many chunks as the card has room for, and a *sweep* runs them as a
// batch. The first sweep starts each chunk from nothing, which gives its sums. A scan of those
// gives H before each chunk, and at a fixed rate the second sweep is then the replay. The automatic
// rate also needs the gap before each chunk, which further sweeps correct until none moves.
//
// The host queues every launch that may be needed, and the device decides which have work: a chunk
// that has settled gets no rounds, and nor does the last launch, which runs in order, unless the
// sweeps were given up.
#pragma once

#include "kernels/cuda/chunks.hpp"
#include "kernels/rounds/time_parallel.hpp"
#include "src/backends/cuda/row_runner.hpp"

namespace bregot::detail::gpu {

template <class Real>
class TimeParallelRunner final : public Runner<RoundsJob<Real>> {
  using Job = RoundsJob<Real>;

 public:
  /// Whether long replays would take at most half the time that they take in order.
  static bool gains(const Card& card, const Job& job) {
    const Index usual_sweeps = job.automatic ? 8 : 2;
    return can_be_time_parallel(job) && job.learners <= longest_row &&
           2 * usual_sweeps * job.problems <= room_for_chunks(card, job);
  }

  TimeParallelRunner(Backend& backend, const Card& card, const Job& job)
      : card_(card),
        room_(room_for_chunks(card, job)),
        columns_(backend, (Job::compensated ? 5 : 3) * room_ * job.learners),
        sums_(backend, (room_ + 1) * job.learners),
        running_(backend, room_),
        statuses_(backend, room_),
        raised_(Buffer<int>::zeros(backend, 1)),
        lengths_(backend, room_ + job.problems),
        chunks_(backend, room_),
        in_order_(backend, card, job),
        sweeper_(backend, card, sweep_of(cut(job, 0), room_)) {}

  void run(const Job& job) override {
    // A draw depends on the problem's number, which a chunk does not have.
    if (job.rounds < fewest_time_parallel_rounds * job.problems || !job.learn || job.traced_draws ||
        !can_be_time_parallel(job)) {
      return in_order_.run(job);
    }
    for (Index problem = 0; problem < job.problems; ++problem) run_sweeps(cut(job, problem));
    Job rest = job;
    rest.first_round = 0;
    rest.lengths = {rounds_left(), 0, 1};
    in_order_.run(rest);
  }

 private:
  /// A longer row leaves room for too few chunks.
  static constexpr Index longest_row = 4096;
  /// A chunk's state is several rows, which should be little beside its losses.
  static constexpr Index shortest_chunk = 32;
  /// Twice what any data tried has needed.
  static constexpr int most_sweeps = 16;

  /// As many as the card runs at once, but enough that the last few do not set the time.
  static Index room_for_chunks(const Card& card, const Job& job) {
    const Index row_threads =
        divide_up(job.learners * Index{sizeof(Real)}, Index{Limits<Job>::packs} * pack_bytes);
    const Index each = Limits<Job>::resident_threads / power_of_two(row_threads);
    return std::clamp<Index>(card.processors * std::max<Index>(each, 1), 32, most_chunks);
  }

  [[nodiscard]] Index* rounds_left() const { return lengths_.data() + room_; }

  [[nodiscard]] ChunksJob<Real> cut(const Job& job, Index problem) const {
    const auto table = [&](Index column) {
      return Table<Real>{columns_.data() + column * room_ * job.learners, 0, job.learners, 1};
    };
    return {.whole = job,
            .problem = problem,
            .chunk_rounds = std::max(divide_up(job.rounds, room_), shortest_chunk),
            .state = {.weights = table(0),
                      .sums = table(1),
                      .sum_errors = Job::compensated ? table(3) : Table<Real>{},
                      .totals = table(2),
                      .total_errors = Job::compensated ? table(4) : Table<Real>{},
                      .running = running_.data()},
            .statuses = statuses_.data(),
            .lengths = lengths_.data(),
            .chunks = chunks_.data(),
            .start_sums = sums_.data(),
            .end_totals = sums_.data() + room_ * job.learners,
            .rounds_left = rounds_left()};
  }

  /// The job whose problems are the chunks.
  [[nodiscard]] Job sweep_of(const ChunksJob<Real>& job, Index chunks) const {
    Job sweep = single_problem(job.whole, job.problem, job.state, {job.statuses, raised_.data()});
    for_round_tables(
        sweep, [&](auto& table) { table.problem_stride = job.chunk_rounds * table.round_stride; });
    sweep.problems = chunks;
    sweep.rounds = job.chunk_rounds;
    sweep.lengths = {job.lengths, 0, 1};
    return sweep;
  }

  void run_sweeps(ChunksJob<Real> job) {
    const Index chunks = divide_up(job.whole.rounds, job.chunk_rounds);
    const Job sweep = sweep_of(job, chunks);
    Job untraced = sweep;
    static_cast<RoundTrace<Real>&>(untraced) = {};

    launch(kernels_.clear, chunks, job);
    sweeper_.run(untraced);
    launch(kernels_.scan, divide_up(sweep.learners, warp_size), job);
    for (; job.sweep < (sweep.automatic ? most_sweeps : 1); ++job.sweep) {
      if (sweep.automatic) launch(kernels_.correct_gaps, 1, job);
      launch(kernels_.restart, chunks, job);
      sweeper_.run(sweep);
    }
    if (sweep.automatic) launch(kernels_.correct_gaps, 1, job);
    launch(kernels_.commit, 1, job);
  }

  void launch(const void* kernel, Index blocks, const ChunksJob<Real>& job) const {
    launch_kernel(card_, kernel, {{blocks, 1, 1}, chunk_threads}, job);
  }

  Card card_;
  ChunkKernels kernels_ = chunk_kernels<Real>();
  Index room_;  // For so many chunks.
  Buffer<Real> columns_;
  Buffer<double> sums_;
  Buffer<RunningTotals> running_;
  Buffer<Status> statuses_;
  Buffer<int> raised_;
  Buffer<Index> lengths_;
  Buffer<Chunk> chunks_;
  CudaRunner<Job> in_order_;
  CudaRunner<Job> sweeper_;
};

}  // namespace bregot::detail::gpu
