// A batch of transport steps under one stored kernel, a warp for each. cuBLAS multiplies by K and
// by K⁻¹ for the whole batch, and these kernels do what lies between the products.
//
// They serve the usual case. A problem with bad data, a large support or sums near underflow is
// left to the transport kernel, with the weights that it has reached.

#include "kernels/cuda/kernel_rows.cuh"
#include "kernels/cuda/step_batch_launch.hpp"

#undef BREGOT_TARGET
#define BREGOT_TARGET gpu::batched
// These kernels have no sweep of their own, so they are small enough to inline whole, with no
// stack.
#undef BREGOT_APART
#define BREGOT_APART BREGOT_FN

namespace bregot::detail::gpu::batched {

using TransportTeam = GpuTransportTeam<OneWarp>;
constexpr Served served{.lines = false, .float_kernels = false};

}  // namespace bregot::detail::gpu::batched

#include "kernels/transport/step_tasks.hpp"

namespace bregot::detail::gpu::batched {

/// A smaller sum may have lost terms to underflow, and its inverse square may overflow.
constexpr double least_sum = 1e-130;

/// One problem, during one kernel.
class Problem {
 public:
  BREGOT_FN Problem(TransportTeam& team, const TransportJob& job, const StepBatchLaunch& launch)
      : launch_(launch),
        workspace_(team, job, launch.layout, launch.memory + blockIdx.x * launch.layout.size),
        data_(step_data(workspace_)),
        step_(step_in(workspace_, data_.prior, data_.weights)),
        kept_(launch.steps[blockIdx.x]) {
    workspace_.begin(launch.first + blockIdx.x);
  }

  /// Each of these two returns whether the problem runs on.
  BREGOT_FN bool advance_closed_form() {
    const StepPhase phase = launch_.phase;
    TransportTeam& team = workspace_.team;
    double* operand = column(BatchColumn::operand);
    const double* product = column(BatchColumn::product);
    if (phase == StepPhase::begin) {
      if (!begin(StepMethod::closed_form)) return false;
      const bool forced = workspace_.job.method == StepMethod::closed_form;
      if (!forced && step_.sources.count < workspace_.sources()) return false;
      step_.outcome.iterations = 1;
      fill_boost(workspace_, step_);
      copy(team, workspace_.targets(), step_.spare, operand);
      return true;
    }
    if (!resume()) return false;
    if (phase == StepPhase::divide) {
      team.each(workspace_.sources(), [=, mass = step_.sources.mass](auto at) {
        at.set(operand, select(abs(at(product)) > 0, at(mass) / at(product), 0));
      });
      return true;
    }
    if (phase == StepPhase::weigh) {
      copy(team, workspace_.targets(), product, step_.weights);
      if (!apply_boost(workspace_, step_)) return false;
      team.each(workspace_.targets(),
                [=, weights = step_.weights, scale = column(BatchColumn::scale)](auto at) {
                  at.set(operand, at(weights) * at(scale));
                });
      return true;
    }
    if (phase == StepPhase::sum) return take_u([=](auto at) { return at(product); });
    if (take_d() && step_.outcome.converged) finish();
    return false;
  }

  BREGOT_FN bool advance_newton() {
    if (launch_.phase == StepPhase::begin) {
      if (!begin(StepMethod::newton)) return false;
      if (!data_.warm) start_at_least_loss(workspace_, step_);
      if (data_.warm && !is_sparse(workspace_, step_)) return false;
      if (workspace_.team.leads()) kept_.progress = {};
    } else if (!resume() || !take_d() || !move()) {
      return false;
    }
    const double* weights = step_.weights;
    leave({.iterations = step_.outcome.iterations, .iterate = weights});
    // u needs only the rows of the support, which is cheaper than a second product.
    auto* list = reinterpret_cast<int*>(workspace_.solver_column(WorkspaceLayout::step_columns));
    const KernelRows support =
        rows_of({list, list_above(workspace_.team, workspace_.targets(), weights, 0, list)});
    return take_u(
        [=](auto at) { return support.combine(at, [=](int k) { return weights[list[k]]; }); });
  }

  BREGOT_FN void suspend(bool running) {
    workspace_.team.sync();
    if (!workspace_.team.leads()) return;
    kept_.running = running;
    if (running) kept_.outcome = step_.outcome;
  }

 private:
  [[nodiscard]] BREGOT_FN double* column(BatchColumn name) const {
    return workspace_.cost_column(static_cast<int>(name));
  }

  [[nodiscard]] BREGOT_FN KernelRows rows_of(WorkingSet set) const {
    return {launch_.transposed, workspace_.cost.pitch, set.list, static_cast<int>(set.count),
            column(BatchColumn::scale)};
  }

  /// What the transport kernel will find, unless a later kernel gets further.
  BREGOT_FN void leave(const HeadStart& head) const {
    if (workspace_.team.leads()) launch_.head_starts[workspace_.problem] = head;
  }

  BREGOT_FN bool begin(StepMethod method) {
    TransportTeam& team = workspace_.team;
    leave({});
    if (read_step(workspace_, data_).cause != Cause::none) return false;
    step_ = pose_step(workspace_, data_);
    step_.outcome.method = method;
    const auto exponent = [scores = step_.scores, offsets = workspace_.kernel.target_offsets](
                              auto at) { return at(scores) - at(offsets); };
    const double top = max_of(team, workspace_.targets(), exponent);
    team.each(workspace_.targets(), [=, scale = column(BatchColumn::scale)](auto at) {
      at.set(scale, exp(exponent(at) - top));
    });
    if (team.leads()) {
      kept_.least = data_.least;
      kept_.top = top;
    }
    team.sync();
    return true;
  }

  BREGOT_FN bool resume() {
    if (!kept_.running) return false;
    step_.outcome = kept_.outcome;
    return true;
  }

  /// Fills log u from `u(at)`, and makes π / u the next operand. False if u cannot be trusted.
  template <class Sums>
  BREGOT_FN bool take_u(const Sums u) {
    const double* mass = step_.sources.mass;
    const double* offsets = workspace_.kernel.source_offsets;
    const double top = kept_.top;
    double* log_u = step_.log_u;
    double* operand = column(BatchColumn::operand);
    double* inverses = column(BatchColumn::inverse);
    double* curvature = column(BatchColumn::curvature);
    return -max_of(workspace_.team, workspace_.sources(), [=](auto at) {
      const auto counts = at(mass) > 0;
      const Lane sum = select(counts, u(at), 1);
      const Lane inverse = select(counts, 1 / max(sum, least_sum), 0);
      at.set(log_u, select(counts, log_or_nil(sum) - at(offsets) + top, 0));
      at.set(inverses, inverse);
      at.set(operand, at(mass) * inverse);
      at.set(curvature, at(mass) * inverse * inverse);
      return -sum;
    }) >= least_sum;
  }

  /// Fills log d from the last product, and the outcome. False if d cannot be trusted.
  BREGOT_FN bool take_d() {
    TransportTeam& team = workspace_.team;
    copy(team, workspace_.targets(), column(BatchColumn::product), step_.log_d);
    const Unscale unscale{step_.log_d, workspace_.kernel.target_offsets, -kept_.top};
    if (!(-team.reduce<0>(workspace_.targets(), unscale)[0] >= least_sum)) return false;
    judge(workspace_, step_);
    return true;
  }

  /// Takes Newton's method to its next weights. False if it has ended.
  BREGOT_FN bool move() {
    TransportTeam& team = workspace_.team;
    if (step_.outcome.converged) {
      const Dust is_dust(step_);
      const auto dust = [=](auto at) { return select(is_dust(at), Lane(1), 0); };
      if (max_of(team, workspace_.targets(), dust) == 0) finish();
      return false;
    }
    NewtonProgress progress = kept_.progress;
    const bool moved =
        move_by_newton(workspace_, step_, progress, [&](WorkingSet set) BREGOT_LAMBDA {
          return SharedKernelModel{rows_of(set), workspace_.sources(), step_.sources.mass,
                                   column(BatchColumn::inverse), column(BatchColumn::curvature)};
        });
    if (moved && team.leads()) kept_.progress = progress;
    return moved;
  }

  BREGOT_FN void finish() {
    data_.least = kept_.least;
    write_step(workspace_, data_, {}, outcome_of(workspace_, step_));
    leave({.concluded = true});
  }

  const StepBatchLaunch& launch_;
  Workspace workspace_;
  StepData data_;
  Step step_;
  BatchedStep& kept_;
};

/// The aim for one processor.
constexpr int resident_warps = 16;

template <StepMethod Method>
__global__ __launch_bounds__(warp_size, resident_warps) void advance(
    const __grid_constant__ TransportJob job, const __grid_constant__ StepBatchLaunch launch) {
  OneWarp warp;
  TransportTeam team(warp);
  Problem problem(team, job, launch);
  problem.suspend(Method == StepMethod::newton ? problem.advance_newton()
                                               : problem.advance_closed_form());
}

}  // namespace bregot::detail::gpu::batched

namespace bregot::detail::gpu {

const void* closed_form_batch_kernel() {
  return reinterpret_cast<const void*>(&batched::advance<StepMethod::closed_form>);
}

const void* newton_batch_kernel() {
  return reinterpret_cast<const void*>(&batched::advance<StepMethod::newton>);
}

}  // namespace bregot::detail::gpu
