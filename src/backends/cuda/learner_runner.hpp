// Launches the steps of learner sets.
#pragma once

#include "kernels/cuda/learner_launch.hpp"
#include "src/backends/cuda/cublas.hpp"
#include "src/backends/cuda/launch_planner.hpp"
#include "src/core/blas_switch.hpp"

namespace bregot::detail::gpu {

template <class Real>
class CudaRunner<LearnerJob<Real>> final : public Runner<LearnerJob<Real>> {
  using Job = LearnerJob<Real>;

 public:
  CudaRunner(Backend& /*backend*/, const Card& card, const Job& job_template)
      : card_(card),
        kernels_(learner_kernels<Real>()),
        blas_(wants_blas(job_template) ? &card.libraries->blas() : nullptr) {}

  void run(const Job& job) override {
    const OnDevice scope(card_.device);
    switch (job.step) {
      case SetStep::screen:
        return launch(kernels_.screen, job, std::min<Index>(job.set.features, learner_threads),
                      job.rows);
      case SetStep::evaluate:
        return evaluate(job);
      case SetStep::finish:
        return launch(kernels_.packs, job, job.set.pitch / width, job.rows);
      case SetStep::sum:
      case SetStep::count:
        return launch(kernels_.slabs, job, job.tasks() * learner_threads, 1);
      default:
        return launch(kernels_.items, job, job.items, job.step == SetStep::deliver ? job.rows : 1);
    }
  }

 private:
  static constexpr Index width = pack_bytes / sizeof(Real);

  void evaluate(const Job& job) const {
    const SetPlan<Real>& set = job.set;
    // A thread goes down a whole column, which suits one round unless columns are few and long.
    const bool by_column = job.rows == 1 && (set.depth <= 128 || set.row_size() >= (1 << 17));
    bool finished = job.finish == Finish::none;
    if (set.kind == SetKind::stumps) {
      launch(kernels_.packs, job, set.pitch / width, job.rows);
    } else if (set.kind == SetKind::sparse) {
      launch(kernels_.items, job, set.pitch, job.rows);
    } else if (blas_ != nullptr && !by_column) {
      multiply<Real>(*blas_, set.row_size(), job.rows, set.depth, {set.parameters, set.row_size()},
                     {job.inputs, set.input_pitch()}, {job.tile, set.row_size()});
    } else {
      launch(kernels_.multiply, job, set.row_size() / width, job.rows);
      finished = set.classes == 1;
    }
    if (!finished) launch(kernels_.packs, job, set.pitch / width, job.rows);
  }

  void launch(const void* kernel, const Job& job, Index threads, Index rows) const {
    const Index block =
        std::min<Index>((threads + warp_size - 1) / warp_size * warp_size, learner_threads);
    const dim3 grid(static_cast<unsigned>((threads + block - 1) / block),
                    static_cast<unsigned>(rows));
    void* argument = const_cast<Job*>(&job);
    check(cudaLaunchKernel(kernel, grid, dim3(static_cast<unsigned>(block)), &argument, 0,
                           card_.stream),
          "launch a kernel");
  }

  Card card_;
  LearnerKernels kernels_;
  const Cublas* blas_;
};

}  // namespace bregot::detail::gpu
