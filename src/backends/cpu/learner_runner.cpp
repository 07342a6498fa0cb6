#include "src/backends/cpu/learner_runner.hpp"

#include <optional>

#include "src/core/blas_switch.hpp"

namespace bregot::detail {
namespace {

/// Fewer multiplications than this do not pay for waking a thread.
constexpr Index product_grain = 65536;
/// With fewer rounds than this, BLAS spends longer packing the parameters than multiplying them.
constexpr Index blas_rows = 8;

template <class Real>
class LearnerRunner final : public Runner<LearnerJob<Real>> {
 public:
  LearnerRunner(const LearnerJob<Real>& job_template, const InstructionSet& set, int threads)
      : kernel_(learner_kernel<Real>(set)),
        gemm_(wants_blas(job_template) && job_template.rows >= blas_rows ? find_gemm<Real>()
                                                                         : nullptr),
        threads_(threads) {}

  void run(const LearnerJob<Real>& job) override {
    job_ = &job;
    std::optional<SerialBlas> serial;
    if (gemm_for(job) != nullptr) serial.emplace();
    in_parallel(static_cast<int>(std::clamp<Index>(work_of(job) / product_grain, 1, threads_)),
                &work, this);
  }

 private:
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
      case SetStep::count:
        return job.problems * job.outputs * set.learners;
      default:
        return 0;
    }
  }

  [[nodiscard]] Gemm<Real>* gemm_for(const LearnerJob<Real>& job) const {
    return job.step == SetStep::evaluate && job.rows >= blas_rows ? gemm_ : nullptr;
  }

  static void work(void* context, ThreadRank thread) {
    const auto& self = *static_cast<const LearnerRunner*>(context);
    self.kernel_(*self.job_, self.gemm_for(*self.job_), thread);
  }

  LearnerKernel<Real> kernel_;
  Gemm<Real>* gemm_;
  int threads_;
  const LearnerJob<Real>* job_ = nullptr;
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
