#include "bregot/transport_step.hpp"

#include "kernels/common/prelude.hpp"
#include "src/solvers/transport/solver.hpp"

namespace bregot {

using namespace detail;

template <Precision Real>
struct TransportStep<Real>::State : TransportSolver {
  using TransportSolver::TransportSolver;
};

template <Precision Real>
TransportStep<Real>::TransportStep(const Context& context, const Cost& cost,
                                   const TransportStepOptions& options) {
  // Rounding each weight to float moves every u, and their sum, by at most half of this.
  constexpr double rounding = std::is_same_v<Real, float> ? 0x1p-23 : 0;
  const auto describe = [&](DeviceCost& on_device) {
    TransportJob job = on_device.step_job(options.solver, by_precision<Real>(1e-6, 1e-10));
    require(job.tolerance > rounding,
            "the tolerance {} is below the {} that rounding the weights to float adds to the gap",
            job.tolerance, rounding);
    job.task = Task::step;
    job.rounding = rounding;
    return job;
  };
  state_ = std::make_unique<State>(context, cost, options, false, describe);
}

template <Precision Real>
TransportStep<Real>::TransportStep(TransportStep&&) noexcept = default;
template <Precision Real>
TransportStep<Real>& TransportStep<Real>::operator=(TransportStep&&) noexcept = default;
template <Precision Real>
TransportStep<Real>::~TransportStep() = default;

template <Precision Real>
double TransportStep<Real>::alpha() const noexcept {
  return state_->job_template().cost.alpha;
}

template <Precision Real>
double TransportStep<Real>::tolerance() const noexcept {
  return state_->job_template().tolerance * alpha();
}

template <Precision Real>
void TransportStep<Real>::solve(const StepProblem<Real>& problem, View<Real> weights,
                                View<Real> value) {
  require(problem.losses.given() && weights.given(), "solve needs both losses and weights");
  state_->template run<Real>({.task = Task::step,
                              .on_targets = {problem.losses, "losses"},
                              .on_sources = {problem.prior, "prior"},
                              .extra = {problem.start, "start"},
                              .values = {value, "value"},
                              .to_targets = {weights, "weights"}});
}

template <Precision Real>
void TransportStep<Real>::smooth(View<const Real> weights, View<Real> smoothed,
                                 View<Real> log_mass) {
  require(weights.given() && smoothed.given(), "smooth needs both weights and smoothed");
  state_->template run<Real>({.task = Task::smooth,
                              .on_sources = {weights, "weights"},
                              .values = {log_mass, "log_mass"},
                              .to_targets = {smoothed, "smoothed"}});
}

template <Precision Real>
std::vector<StepReport> TransportStep<Real>::reports() {
  std::vector<StepReport> reports;
  for (const Outcome& outcome : state_->outcomes()) {
    reports.push_back(
        {outcome.value, outcome.residual, outcome.iterations, outcome.method, outcome.converged});
  }
  return reports;
}

template <Precision Real>
void TransportStep<Real>::check() {
  state_->status_log().check();
}

template <Precision Real>
std::vector<Status> TransportStep<Real>::statuses() {
  return state_->status_log().statuses();
}

template <Precision Real>
void TransportStep<Real>::clear_statuses() {
  state_->status_log().clear();
}

template class TransportStep<float>;
template class TransportStep<double>;

}  // namespace bregot
