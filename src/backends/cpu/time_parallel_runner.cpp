// Several threads on one replay, with the bits of one thread.
//
// The rounds are taken a window at a time, and each thread works on its own copy of the state.
// It adds up the losses before its own rounds, which is cheap, and then plays those. What the
// rounds add to the account is summed afterwards, in order. If any thread meets bad data or a
// missing value, the copies are dropped, and one thread runs the window.
//
// The automatic rate is left to one thread, since each rate needs nearly all of the round before.

#include "src/backends/cpu/time_parallel_runner.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "kernels/cpu/interleaved/interleaved.hpp"
#include "kernels/cpu/partial_rounds.hpp"
#include "kernels/rounds/time_parallel.hpp"
#include "src/core/buffer.hpp"

namespace bregot::detail {
namespace {

// An interleaved batch has other bits than the kernel that the threads share.
static_assert(most_time_parallel_problems < fewest_interleaved);

/// The rounds [begin, end).
struct RoundRange {
  Index begin;
  Index end;

  [[nodiscard]] Index size() const { return end - begin; }
};

template <class Real>
RoundsJob<Real> only_rounds(RoundsJob<Real> job, RoundRange rounds) {
  job.skip(rounds.begin);
  job.rounds = rounds.size();
  return job;
}

/// Calls `play(job, round)` for each of the rounds, until that returns false. The job takes that
/// one round, but has the later ones too, so that the kernel fetches the next ahead.
template <class Real, class Play>
void for_each_round(const RoundsJob<Real>& job, RoundRange rounds, Play play) {
  static constexpr Index one = 1;
  RoundsJob<Real> rest = only_rounds(job, rounds);
  rest.first_round = 0;
  rest.lengths = {&one};
  for (Index round = rounds.begin; round < rounds.end && play(rest, round); ++round) {
    if (--rest.rounds == 0) return;
    for_round_tables(rest, [](auto& table) { table.data += table.round_stride; });
  }
}

/// What a round adds to the running totals.
using RoundTerms = std::array<double, 5>;
constexpr std::array summed_totals{&RunningTotals::mixture_loss, &RunningTotals::forecast_loss,
                                   &RunningTotals::uniform_loss, &RunningTotals::gap,
                                   &RunningTotals::magnitude};

template <class Real>
class TimeParallelRunner final : public Runner<RoundsJob<Real>> {
  using Job = RoundsJob<Real>;

 public:
  /// Longer rows are split among the threads instead.
  static constexpr Index longest_row = 32767;

  TimeParallelRunner(std::unique_ptr<Runner<Job>> in_order, Backend& backend,
                     const Job& job_template, const InstructionSet& set, int threads)
      : in_order_(std::move(in_order)),
        whole_rounds_(kernel_for(job_template, set)),
        add_losses_(add_losses_for<Real>(set)),
        sharers_(std::min(threads / job_template.problems, most_sharers)),
        // Whole cache lines, and an odd number, so that columns do not share cache sets.
        pitch_(((job_template.learners + line - 1) / line | 1) * line),
        workers_(static_cast<std::size_t>(job_template.problems * sharers_)),
        progress_(static_cast<std::size_t>(job_template.problems)),
        columns_(backend, std::ssize(workers_) * columns * pitch_),
        terms_(backend, job_template.problems * window_rounds) {}

  void run(const Job& job) override {
    const bool long_enough =
        job.rounds >= fewest_rounds && job.rounds >= least_work / (job.learners + round_overhead);
    if (!long_enough || !job.learn || !can_be_time_parallel(job)) return in_order_->run(job);
    job_ = &job;
    in_parallel(static_cast<int>(job.problems * sharers_), &work, this);
  }

 private:
  static constexpr Index window_rounds = 4096;
  static constexpr Index fewest_rounds = 64;
  static constexpr Index least_work = Index{1} << 17;  // In learner-rounds.
  static constexpr Index round_overhead = 64;          // In learners.
  static constexpr Index most_sharers = 8;

  static constexpr Index line = 64 / sizeof(Real);
  static constexpr std::array state_tables{&Job::weights, &Job::sums, &Job::totals,
                                           &Job::sum_errors, &Job::total_errors};
  static constexpr Index state_columns = Job::compensated ? 5 : 3;
  static constexpr Index columns = Job::scratch_slots + state_columns;

  /// One thread's copy of a problem.
  struct alignas(128) Worker {
    Job job;
    RowWorkspace<Real> workspace;
    RunningTotals running;
    Status status;
    int raised = 0;
  };
  /// What the threads of one problem tell each other within a window.
  struct alignas(128) Progress {
    std::atomic<bool> failed;
  };

  static void work(void* context, ThreadRank thread) {
    auto& self = *static_cast<TimeParallelRunner*>(context);
    const Job& job = *self.job_;
    if (thread.size < job.problems * self.sharers_) {  // As in a forked child.
      return self.whole_rounds_(job, {thread.rank, job.problems, thread.size},
                                self.workspace(thread.rank), {});
    }
    for (Index begin = 0; begin < job.rounds; begin += window_rounds) {
      self.run_window(thread.rank, {begin, std::min(begin + window_rounds, job.rounds)});
    }
  }

  /// All threads pass the same barriers, whatever their problems' lengths.
  void run_window(Index rank, RoundRange window) {
    const Index problem = rank / sharers_;
    const Index place = rank % sharers_;
    window.end = std::clamp(job_->rounds_of(problem), window.begin, window.end);
    Worker& worker = copy_problem(rank, problem, window);
    if (place == 0) {
      // It has the true running totals, so it needs no note of each round.
      play(worker, problem, only_rounds(worker.job, share_of(0, window.size())));
    } else {
      play_later_share(worker, problem, share_of(place, window.size()));
    }
    barrier();
    if (place == sharers_ - 1) {
      if (!commit(worker, problem)) {
        whole_rounds_(only_rounds(*job_, window), {problem, problem + 1, 1}, worker.workspace, {});
      }
      progress_[problem].failed = false;
    }
    barrier();
  }

  [[nodiscard]] RowWorkspace<Real> workspace(Index rank) const {
    return {.columns = columns_.data() + rank * columns * pitch_, .pitch = pitch_};
  }

  Worker& copy_problem(Index rank, Index problem, RoundRange window) {
    Worker& worker = workers_[rank];
    worker.workspace = workspace(rank);
    worker.running = job_->running[problem];
    worker.status = {};
    worker.job = single_problem(only_rounds(*job_, window), problem, {.running = &worker.running},
                                {&worker.status, &worker.raised});
    for (Index k = 0; k < state_columns; ++k) {
      Real* const copy = worker.workspace.columns + (Job::scratch_slots + k) * pitch_;
      std::copy_n(&(job_->*state_tables[k]).at(0, problem), job_->learners, copy);
      worker.job.*state_tables[k] = {copy};
    }
    return worker;
  }

  /// Later threads have more losses to add, so they play fewer rounds. The last plays at least one.
  [[nodiscard]] RoundRange share_of(Index place, Index rounds) const {
    // The time to add a round's losses over that to play it, which also bounds the gain. Long rows
    // wait on memory in either case.
    const double adding_cost = job_->learners < 256 ? 0.3 : 0.5;
    const auto before = [=](Index places) { return 1 - std::pow(1 - adding_cost, places); };
    const auto start = [&](Index k) {
      return static_cast<Index>(before(k) / before(sharers_) * static_cast<double>(rounds));
    };
    return {start(place), start(place + 1)};
  }

  [[nodiscard]] bool has_failed(Index problem) const {
    return progress_[problem].failed.load(std::memory_order_relaxed);
  }

  /// False once any thread of the problem has met bad data.
  bool play(Worker& worker, Index problem, const Job& rounds) {
    whole_rounds_(rounds, {0, 1, 1}, worker.workspace, {});
    if (worker.status.count > 0) progress_[problem].failed = true;
    return !has_failed(problem);
  }

  void play_later_share(Worker& worker, Index problem, RoundRange own) {
    for (Index begin = 0; begin < own.begin; begin += fewest_rounds) {
      if (has_failed(problem)) return;
      const RoundRange some{begin, std::min(begin + fewest_rounds, own.begin)};
      add_losses_(only_rounds(worker.job, some), worker.workspace);
    }
    RunningTotals& running = worker.running;
    running.rounds += own.begin;
    RoundTerms* const terms = terms_.data() + problem * window_rounds;
    for_each_round(worker.job, own, [&](const Job& single, Index round) {
      for (const auto total : summed_totals) running.*total = 0;
      const bool good = play(worker, problem, single);
      std::ranges::transform(summed_totals, terms[round].begin(),
                             [&](auto total) { return running.*total; });
      return good;
    });
  }

  /// Makes the last thread's copy the problem's state, unless a round in order would be refused.
  bool commit(Worker& last, Index problem) {
    if (has_failed(problem)) return false;
    const RoundTerms* const terms = terms_.data() + problem * window_rounds;
    const Index noted = share_of(1, last.job.rounds).begin;
    for (std::size_t k = 0; k < summed_totals.size(); ++k) {
      double total = workers_[problem * sharers_].running.*summed_totals[k];
      for (Index round = noted; round < last.job.rounds; ++round) total += terms[round][k];
      last.running.*summed_totals[k] = total;
    }
    if (!(last.running.magnitude < largest<Real> / 16)) return false;
    job_->running[problem] = last.running;
    for (Index k = 0; k < state_columns; ++k) {
      std::copy_n((last.job.*state_tables[k]).data, job_->learners,
                  &(job_->*state_tables[k]).at(0, problem));
    }
    return true;
  }

  std::unique_ptr<Runner<Job>> in_order_;
  Kernel<Job> whole_rounds_;
  AddLosses<Real> add_losses_;
  Index sharers_;  // The threads of each problem.
  Index pitch_;
  std::vector<Worker> workers_;
  std::vector<Progress> progress_;  // For each problem.
  Buffer<Real> columns_;
  Buffer<RoundTerms> terms_;
  const Job* job_ = nullptr;
};

}  // namespace

template <class Real>
std::unique_ptr<Runner<RoundsJob<Real>>> with_time_parallel_replays(
    std::unique_ptr<Runner<RoundsJob<Real>>> in_order, Backend& backend,
    const RoundsJob<Real>& job_template, const InstructionSet& set, int threads) {
  if (!can_be_time_parallel(job_template) || job_template.automatic ||
      threads < 2 * job_template.problems ||
      job_template.learners > TimeParallelRunner<Real>::longest_row) {
    return in_order;
  }
  return std::make_unique<TimeParallelRunner<Real>>(std::move(in_order), backend, job_template, set,
                                                    threads);
}

template std::unique_ptr<Runner<RoundsJob<float>>> with_time_parallel_replays(
    std::unique_ptr<Runner<RoundsJob<float>>>, Backend&, const RoundsJob<float>&,
    const InstructionSet&, int);
template std::unique_ptr<Runner<RoundsJob<double>>> with_time_parallel_replays(
    std::unique_ptr<Runner<RoundsJob<double>>>, Backend&, const RoundsJob<double>&,
    const InstructionSet&, int);

}  // namespace bregot::detail
