// Takes a batch of transport steps under one stored kernel through the same iterations together, so
// that each product with K or K⁻¹ is one call of cuBLAS for all of them.
#pragma once

#include "kernels/cuda/step_batch_launch.hpp"
#include "src/backends/cuda/cublas.hpp"
#include "src/backends/cuda/launch_kernel.hpp"

namespace bregot::detail::gpu {

class StepBatch {
 public:
  /// Whether the job's method and cost allow it, and the batch is large enough to gain.
  static bool suits(const Card& card, const TransportJob& job, const WorkspaceLayout& general) {
    const CostPlan& cost = job.cost;
    if (job.task != Task::step || cost.kernel.rows == nullptr) return false;
    const bool shares_kernel = general.own_kernel == 0 && sweep_size(cost) <= most_transposed;
    if (cost.inverse == nullptr && (general.most_atoms == 0 || !shares_kernel)) return false;
    if (card.forced) return card.forced == Regime::warp;
    return job.problems >= 32 && job.problems * sweep_size(cost) >= 1 << 21;
  }

  StepBatch(Backend& backend, const Card& card, const TransportJob& job,
            const WorkspaceLayout& general)
      : card_(card),
        blas_(&card.libraries->blas()),
        layout_(plan_batched_workspace(job.cost, general)),
        steps_(backend, std::clamp<Index>(card.forced ? 3 : workspace_budget / layout_.size, 1,
                                          job.problems)),
        memory_(Buffer<double>::zeros(backend, steps_.size() * layout_.size)),
        head_starts_(backend, job.problems) {
    if (job.cost.inverse == nullptr) transpose(backend, job.cost);
  }

  /// The most problems that one call of `run` takes. Under a forced regime it is small, so that
  /// small batches come in parts too.
  [[nodiscard]] Index capacity() const { return steps_.size(); }
  /// How far each problem has come. The transport kernel must then go on with those not concluded.
  [[nodiscard]] const HeadStart* head_starts() const { return head_starts_.data(); }

  /// Queues the work on the job's problems from `first` on.
  void run(TransportJob job, Index first) const {
    const OnDevice scope(card_.device);
    const bool closed = job.cost.inverse != nullptr;
    job.problems -= first;
    const auto launch = [&](StepPhase phase) {
      launch_kernel(card_, closed ? closed_form_batch_kernel() : newton_batch_kernel(),
                    {{job.problems, 1, 1}, warp_size}, job,
                    StepBatchLaunch{phase, first, layout_, memory_.data(), steps_.data(),
                                    head_starts_.data(), transposed_.data()});
    };
    const auto* kernel = static_cast<const double*>(job.cost.kernel.rows);
    launch(StepPhase::begin);
    if (closed) {
      multiply_all(job, job.cost.inverse, CUBLAS_OP_T);
      launch(StepPhase::divide);
      multiply_all(job, job.cost.inverse, CUBLAS_OP_N);
      launch(StepPhase::weigh);
      multiply_all(job, kernel, CUBLAS_OP_T);
      launch(StepPhase::sum);
    }
    for (int turn = 0; turn < (closed ? 1 : newton_turns); ++turn) {
      multiply_all(job, kernel, CUBLAS_OP_N);
      launch(StepPhase::judge);
    }
  }

 private:
  /// The host cannot ask who is done without waiting, so it queues as many certificates as nearly
  /// all problems need.
  static constexpr int newton_turns = 24;
  /// Beyond this, one warp is too few for a Newton step.
  static constexpr Index most_atoms = 96;
  /// The most entries of a kernel that is stored a second time.
  static constexpr Index most_transposed = Index{1} << 24;

  static WorkspaceLayout plan_batched_workspace(const CostPlan& cost,
                                                const WorkspaceLayout& general) {
    constexpr Index columns = WorkspaceLayout::cost_columns + Index{WorkspaceLayout::task_columns} +
                              WorkspaceLayout::step_columns + WorkspaceLayout::newton_columns;
    const Index atoms = cost.inverse != nullptr ? 0 : std::min(general.most_atoms, most_atoms);
    return {.tableau = columns * cost.pitch,
            .most_atoms = atoms,
            .size = columns * cost.pitch + tableau_size(atoms)};
  }

  void transpose(Backend& backend, const CostPlan& cost) {
    transposed_ = Buffer<double>::zeros(backend, cost.targets.places * cost.pitch);
    const double one = 1;
    const double zero = 0;
    const auto pitch = static_cast<int>(cost.pitch);
    (*blas_)(BREGOT_SYMBOL(cublasDgeam), CUBLAS_OP_T, CUBLAS_OP_N,
             static_cast<int>(cost.sources.places), static_cast<int>(cost.targets.places), &one,
             static_cast<const double*>(cost.kernel.rows), static_cast<int>(cost.row_pitch), &zero,
             transposed_.data(), pitch, transposed_.data(), pitch);
  }

  /// Multiplies each problem's operand by a matrix that has a column for each source.
  void multiply_all(const TransportJob& job, const double* matrix,
                    cublasOperation_t operation) const {
    const CostPlan& cost = job.cost;
    const auto column = [&](BatchColumn name) {
      return memory_.data() + static_cast<Index>(name) * cost.pitch;
    };
    const bool onto_targets = operation == CUBLAS_OP_N;
    multiply<double>(
        *blas_, (onto_targets ? cost.targets : cost.sources).places, job.problems,
        (onto_targets ? cost.sources : cost.targets).places, {matrix, cost.row_pitch, operation},
        {column(BatchColumn::operand), layout_.size}, {column(BatchColumn::product), layout_.size});
  }

  Card card_;
  const Cublas* blas_;
  WorkspaceLayout layout_;
  Buffer<BatchedStep> steps_;
  Buffer<double> memory_;
  Buffer<HeadStart> head_starts_;
  Buffer<double> transposed_;
};

}  // namespace bregot::detail::gpu
