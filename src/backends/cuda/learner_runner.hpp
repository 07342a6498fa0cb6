// Launches the steps of learner sets.
#pragma once

#include "kernels/cuda/learner_launch.hpp"
#include "src/backends/cuda/cublas.hpp"
#include "src/backends/cuda/launch_planner.hpp"

namespace bregot::detail::gpu {

template <class Real>
class CudaRunner<LearnerJob<Real>> final : public Runner<LearnerJob<Real>> {
  using Job = LearnerJob<Real>;

 public:
  CudaRunner(Backend& backend, const Card& card, const Job& job_template)
      : card_(card), kernels_(learner_kernels<Real>()) {
    if (job_template.step == SetStep::evaluate && job_template.set.kind == SetKind::dense) {
      blas_ = &card.libraries->blas();
    }
    if (job_template.step == SetStep::select) prepare_sort(backend, job_template);
  }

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
        return launch(kernels_.slabs, job, job.tasks() * learner_threads, 1);
      case SetStep::select:
        return select(job, "find quantiles");
      default:
        return launch(kernels_.items, job, job.items, job.step == SetStep::deliver ? job.rows : 1);
    }
  }

 private:
  static constexpr Index width = pack_bytes / sizeof(Real);

  void select(const Job& job, const char* doing) {
    cudaGetLastError();  // CUB would take an error that the program has handled for its own.
    check(select_quantiles(job, sorted_, card_.stream), doing);
  }

  void prepare_sort(Backend& backend, const Job& job) {
    select(job, "plan a sort");
    forecasts_ = {backend, job.set.learners};
    learners_ = {backend, job.set.learners};
    counts_ = {backend, job.problems * job.set.learners};
    temporary_ = {backend, static_cast<Index>(sorted_.temporary_bytes)};
    sorted_ = {forecasts_.data(), learners_.data(), counts_.data(), temporary_.data(),
               sorted_.temporary_bytes};
  }

  void evaluate(const Job& job) const {
    const SetPlan<Real>& set = job.set;
    const Matrix<const Real> models{set.parameters, set.row_size()};
    if (set.kind == SetKind::stumps) {
      launch(kernels_.packs, job, set.pitch / width, job.rows);
    } else if (set.kind == SetKind::sparse) {
      launch(kernels_.items, job, set.pitch, job.rows);
    } else if (job.rows == 1) {
      multiply_vector<Real>(*blas_, set.row_size(), set.depth, models, job.inputs, job.tile);
    } else {
      multiply<Real>(*blas_, set.row_size(), job.rows, set.depth, models,
                     {job.inputs, set.input_pitch()}, {job.tile, set.row_size()});
    }
    if (job.finish != Finish::none) launch(kernels_.packs, job, set.pitch / width, job.rows);
  }

  void launch(const void* kernel, const Job& job, Index threads, Index rows) const {
    const Index block = std::min<Index>(divide_up(threads, warp_size) * warp_size, learner_threads);
    launch_kernel(card_, kernel, {{divide_up(threads, block), rows, 1}, block}, job);
  }

  Card card_;
  LearnerKernels kernels_;
  const Cublas* blas_ = nullptr;
  SortedForecasts<Real> sorted_;
  Buffer<Real> forecasts_;
  Buffer<std::uint32_t> learners_;
  Buffer<Count> counts_;
  Buffer<std::byte> temporary_;
};

}  // namespace bregot::detail::gpu
