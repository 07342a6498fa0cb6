#include "src/backends/cpu/backend.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "kernels/cpu/calibration.hpp"
#include "kernels/cpu/interleaved/interleaved.hpp"
#include "kernels/cpu/layers.hpp"
#include "kernels/rules/job.hpp"
#include "kernels/transport/cost_table.hpp"
#include "kernels/variational/job.hpp"
#include "src/backends/cpu/combine_runner.hpp"
#include "src/backends/cpu/instruction_sets.hpp"
#include "src/backends/cpu/lapack.hpp"
#include "src/backends/cpu/learner_runner.hpp"
#include "src/backends/cpu/ridge_runner.hpp"
#include "src/backends/cpu/time_parallel_runner.hpp"
#include "src/backends/cpu/transport_runner.hpp"
#include "src/core/buffer.hpp"
#include "src/core/memory.hpp"
#include "src/core/tile_copier.hpp"

namespace bregot::detail {
namespace {

/// Less work than this for a thread, in learners times rounds, does not pay for waking it.
constexpr Index grain = 16384;

template <class Job>
Kernel<Job> choose_kernel(const Job& job_template, const InstructionSet& set) {
  if constexpr (requires { job_template.custom; }) {
    if (job_template.custom.host != nullptr)
      return static_cast<const Kernel<Job>*>(job_template.custom.host)[set.index];
  }
  return kernel_for(job_template, set);
}

template <class Job>
constexpr bool can_interleave = requires(Job job) { interleaved(job); };

/// Threads take whole problems where there are enough, and otherwise work on each row together.
template <class Job>
class CpuRunner final : public Runner<Job> {
  using Real = typename Job::Real;

 public:
  CpuRunner(Backend& backend, const Job& job_template, const InstructionSet& set, int threads)
      : kernel_(choose_kernel(job_template, set)),
        threads_(threads),
        row_threads_(
            static_cast<int>(std::clamp<Index>(job_template.learners / grain, 1, threads))),
        workers_(static_cast<int>(std::min<Index>(job_template.problems, threads))),
        chunks_((job_template.learners + chunk_size - 1) / chunk_size),
        // Whole cache lines, and an odd number, so that columns do not share cache sets.
        pitch_(((job_template.learners + line - 1) / line | 1) * line) {
    if constexpr (can_interleave<Job>) {
      if (has_interleaved_shape(job_template)) {
        interleaved_ = interleaved_kernel<Job>(set);
        lane_bytes_ = interleaved_.bytes(job_template);
        lanes_ = Buffer<std::byte>::zeros(
            backend, std::min<Index>(workers_, (job_template.problems - 1) / most_interleaved + 1) *
                         lane_bytes_);
      }
    }
    if (together(job_template.problems)) workers_ = 1;
    columns_ = {backend, workers_ * columns * pitch_};
    counts_ = {backend, workers_ * (chunks_ + line)};
    partials_ = {backend, row_threads_ > 1 ? 2 * chunks_ : 0};
  }

  void run(const Job& job) override {
    job_ = &job;
    if constexpr (can_interleave<Job>) lot_ = interleaved(job) ? most_interleaved : 1;
    if (together(job.problems)) return in_parallel(row_threads_, &work_together, this);
    double work = static_cast<double>(job.problems) * static_cast<double>(job.learners + line);
    if constexpr (requires { job.rounds; }) work *= static_cast<double>(job.rounds);
    const auto most = static_cast<double>(std::min<Index>(workers_, lots()));
    in_parallel(static_cast<int>(std::clamp(work / grain, 1.0, most)), &work_apart, this);
  }

 private:
  static constexpr Index line = 64 / sizeof(Real);
  static constexpr Index columns = Job::scratch_slots + 2;

  [[nodiscard]] bool together(Index problems) const {
    // With few problems for each thread, whole ones would leave some threads idle at the end.
    return row_threads_ > problems ||
           (row_threads_ == threads_ && row_threads_ > 1 && problems < 4 * Index{threads_});
  }

  [[nodiscard]] Index lots() const { return (job_->problems + lot_ - 1) / lot_; }

  [[nodiscard]] RowWorkspace<Real> workspace(Index worker) const {
    return {columns_.data() + worker * columns * pitch_, pitch_,
            counts_.data() + worker * (chunks_ + line), partials_.data()};
  }

  static void work_together(void* context, ThreadRank thread) {
    const auto& self = *static_cast<const CpuRunner*>(context);
    self.kernel_(*self.job_, {0, self.job_->problems, 1}, self.workspace(0), thread);
  }

  static void work_apart(void* context, ThreadRank thread) {
    const auto& self = *static_cast<const CpuRunner*>(context);
    const Job& job = *self.job_;
    const auto start = [&](int rank) {
      return std::min(self.lots() * rank / thread.size * self.lot_, job.problems);
    };
    const Share share{start(thread.rank), start(thread.rank + 1), 1};
    if (self.lot_ == 1) return self.kernel_(job, share, self.workspace(thread.rank), {});
    self.interleaved_.run(job, share, self.lanes_.data() + thread.rank * self.lane_bytes_,
                          self.workspace(thread.rank), self.kernel_);
  }

  Kernel<Job> kernel_;
  InterleavedKernel<Job> interleaved_{};
  int threads_;
  int row_threads_;  // The most threads that one row keeps busy.
  int workers_;      // The most that work apart, each with a workspace.
  Index chunks_;
  Index pitch_;
  Buffer<Real> columns_;
  Buffer<Index> counts_;
  Buffer<Partial> partials_;
  Index lane_bytes_ = 0;
  Buffer<std::byte> lanes_;  // So many for each worker, if jobs may be interleaved.
  const Job* job_ = nullptr;
  Index lot_ = 1;  // Threads take so many problems at a time: more than one if interleaved.
};

class CpuBackend final : public BackendOf<CpuBackend> {
 public:
  explicit CpuBackend(int threads) : set_(chosen_instruction_set()), threads_(threads) {}

  [[nodiscard]] Device device() const noexcept override { return Device::cpu; }
  [[nodiscard]] std::string description() const override {
    return fmt::format("{}, {} thread{}", set_.name, threads_, threads_ == 1 ? "" : "s");
  }
  void synchronize() override {}

  [[nodiscard]] double available_memory() const override { return available_host_memory(); }
  void* allocate(std::size_t bytes) override {
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    const bool huge = bytes >= 4 * huge_page;
    if (huge)
      require_host_memory(static_cast<double>(bytes), fmt::format("an array of {} bytes", bytes));
    void* memory = nullptr;
    if (posix_memalign(&memory, huge ? huge_page : 64, bytes) != 0) {
      throw MemoryError(fmt::format("cannot allocate {} bytes of host memory", bytes));
    }
    if (huge) madvise(memory, bytes, MADV_HUGEPAGE);  // Only advice: failure changes nothing.
    return memory;
  }
  void release(void* memory) noexcept override { std::free(memory); }
  void zero(void* memory, std::size_t bytes) override { std::memset(memory, 0, bytes); }
  void upload(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void download(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  std::unique_ptr<TileCopier> tile_copier() override { return nullptr; }
  [[nodiscard]] std::string objection(const void* /*memory*/, Device claimed) const override {
    return claimed == Device::cpu ? "" : "it is in device memory, but the context is the CPU";
  }

  bool solve(const LinearSystem& system) override { return solve_by_lapack(system); }

  void copy_costs(const CostTable& table) override {
    constexpr Index band = 16;  // Transposing this many columns at a time uses whole cache lines.
    for (Index first = 0; first < table.sources; first += band) {
      const Index count = std::min(band, table.sources - first);
      std::array<SourceSummary, band> summaries;
      for (Index i = 0; i < table.targets; ++i) {
        for (Index k = 0; k < count; ++k) table.copy(i, first + k, summaries[k]);
      }
      std::copy_n(summaries.begin(), count, table.summaries + first);
    }
  }

  std::unique_ptr<Runner<TransportJob>> make_runner(const TransportJob& job_template) {
    return cpu_transport_runner(*this, job_template, set_, threads_);
  }
  std::unique_ptr<Runner<CombineJob>> make_runner(const CombineJob& job_template) {
    return std::make_unique<CpuCombineRunner>(*this, job_template, set_, threads_);
  }
  template <class Real>
  std::unique_ptr<Runner<LearnerJob<Real>>> make_runner(const LearnerJob<Real>& job_template) {
    return cpu_learner_runner(job_template, set_, threads_);
  }
  template <class Real>
  std::unique_ptr<Runner<RidgeJob<Real>>> make_runner(const RidgeJob<Real>& job_template) {
    return std::make_unique<CpuRidgeRunner<Real>>(*this, job_template, threads_);
  }
  template <class Real>
  std::unique_ptr<Runner<RoundsJob<Real>>> make_runner(const RoundsJob<Real>& job_template) {
    return with_time_parallel_replays<Real>(
        std::make_unique<CpuRunner<RoundsJob<Real>>>(*this, job_template, set_, threads_), *this,
        job_template, set_, threads_);
  }
  template <class Job>
  std::unique_ptr<Runner<Job>> make_runner(const Job& job_template) {
    return std::make_unique<CpuRunner<Job>>(*this, job_template, set_, threads_);
  }

 private:
  InstructionSet set_;
  int threads_;
};

}  // namespace

std::shared_ptr<Backend> open_cpu(int threads) { return std::make_shared<CpuBackend>(threads); }

}  // namespace bregot::detail
