#include "src/backends/cpu/learner_runner.hpp"

#include <cstdlib>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "src/core/require.hpp"

namespace bregot::detail {
namespace {

/// Fewer multiplications than this do not pay for waking a thread.
constexpr Index product_grain = 65536;
/// With fewer rounds than this, BLAS spends longer packing the parameters than multiplying them.
constexpr Index blas_rows = 8;

/// Whether jobs like `job_template` should look for OpenBLAS, whose sizes are 32 bits wide. With
/// AVX2 or AVX-512 the kernel's own product is faster, since a panel needs no packing.
template <class Real>
bool wants_blas(const LearnerJob<Real>& job_template, const InstructionSet& instructions) {
  const char* found = std::getenv("BREGOT_BLAS");
  const std::string_view setting = found == nullptr || *found == '\0' ? "on" : found;
  require(setting == "on" || setting == "off", "BREGOT_BLAS is '{}', not on or off", setting);
  const SetPlan<Real>& set = job_template.set;
  const bool baseline = instructions.index == 2;
  return setting == "on" && baseline && job_template.step == SetStep::evaluate &&
         set.kind == SetKind::dense &&
         std::max(set.row_size(), set.input_pitch()) <= std::numeric_limits<int>::max();
}

template <class Real>
class LearnerRunner final : public Runner<LearnerJob<Real>> {
 public:
  LearnerRunner(const LearnerJob<Real>& job_template, const InstructionSet& set, int threads)
      : kernel_(learner_kernel<Real>(set)),
        gemm_(wants_blas(job_template, set) && job_template.rows >= blas_rows ? find_gemm<Real>()
                                                                              : nullptr),
        threads_(threads),
        // A search takes 2 KiB, and a large batch has work enough with one for each problem.
        levels_at_once_(std::clamp<Index>(512 / job_template.problems, 1, 8)) {
    if (job_template.step != SetStep::select) return;
    selections_.resize(static_cast<std::size_t>(job_template.problems * levels_at_once_));
  }

  void run(const LearnerJob<Real>& job) override {
    if (job.step == SetStep::select) return select(job);
    const bool by_blas = gemm_ != nullptr && job.step == SetStep::evaluate && job.rows >= blas_rows;
    std::optional<SerialBlas> serial;
    if (by_blas) serial.emplace();
    run_pass(job, {.gemm = by_blas ? gemm_ : nullptr});
  }

 private:
  void select(const LearnerJob<Real>& job) {
    for (Index first = 0; first < job.outputs; first += levels_at_once_) {
      LearnerJob<Real> part = job;
      part.outputs = part.width = std::min(levels_at_once_, job.outputs - first);
      part.levels = job.levels.subspan(static_cast<std::size_t>(first));
      part.output.data += first * job.output.learner_stride;
      for (int digit = 0; digit < Selection::digits<Real>; ++digit) {
        run_pass(part, {.selections = selections_.data(), .digit = digit});
        run_pass(part, {.selections = selections_.data(), .digit = digit, .narrows = true});
      }
    }
  }

  void run_pass(const LearnerJob<Real>& job, const LearnerPass<Real>& pass) {
    job_ = &job;
    pass_ = pass;
    const Index wanted = pass.narrows ? 1 : work_of(job) / product_grain;
    in_parallel(static_cast<int>(std::clamp<Index>(wanted, 1, threads_)), &work, this);
  }

  static Index work_of(const LearnerJob<Real>& job) {
    const SetPlan<Real>& set = job.set;
    switch (job.step) {
      case SetStep::arrange:
      case SetStep::draw:
        return 8 * job.items * set.classes * set.depth;
      case SetStep::screen:
        return job.rows * set.features;
      case SetStep::evaluate:
        return job.rows * set.row_size() * (set.depth + 4);
      case SetStep::finish:
      case SetStep::deliver:
        return 4 * job.rows * set.row_size();
      case SetStep::sum:
      case SetStep::select:
        return job.problems * job.outputs * set.learners;
      default:
        return 0;
    }
  }

  static void work(void* context, ThreadRank thread) {
    const auto& self = *static_cast<const LearnerRunner*>(context);
    self.kernel_(*self.job_, self.pass_, thread);
  }

  LearnerKernel<Real> kernel_;
  Gemm<Real>* gemm_;
  int threads_;
  Index levels_at_once_;
  std::vector<Selection> selections_;
  const LearnerJob<Real>* job_ = nullptr;
  LearnerPass<Real> pass_;
};

}  // namespace

template <class Real>
std::unique_ptr<Runner<LearnerJob<Real>>> cpu_learner_runner(const LearnerJob<Real>& job_template,
                                                             const InstructionSet& set,
                                                             int threads) {
  return std::make_unique<LearnerRunner<Real>>(job_template, set, threads);
}

template std::unique_ptr<Runner<LearnerJob<float>>> cpu_learner_runner(const LearnerJob<float>&,
                                                                       const InstructionSet&, int);
template std::unique_ptr<Runner<LearnerJob<double>>> cpu_learner_runner(const LearnerJob<double>&,
                                                                        const InstructionSet&, int);

}  // namespace bregot::detail
