#include "bregot/sinkhorn.hpp"

#include "kernels/common/prelude.hpp"
#include "src/solvers/transport/solver.hpp"

namespace bregot {

using namespace detail;

template <Precision Real>
struct Sinkhorn<Real>::State : TransportSolver {
  using TransportSolver::TransportSolver;
};

template <Precision Real>
Sinkhorn<Real>::Sinkhorn(const Context& context, const Cost& cost, const SinkhornOptions& options) {
  require(options.max_iterations >= 1, "max_iterations must be at least 1, not {}",
          options.max_iterations);
  const auto describe = [&](const DeviceCost& on_device) {
    return TransportJob{
        .task = Task::sinkhorn,
        .cost = on_device.plan(),
        .tolerance = on_device.tolerance(options.tolerance, by_precision<Real>(1e-5, 1e-9)),
        .mass_tolerance = by_precision<Real>(1e-4, 1e-6),
        .max_iterations = options.max_iterations,
        .anneal = options.anneal,
        .accelerate = options.accelerate};
  };
  state_ = std::make_unique<State>(context, cost, options, std::is_same_v<Real, float>, describe);
}

template <Precision Real>
Sinkhorn<Real>::Sinkhorn(Sinkhorn&&) noexcept = default;
template <Precision Real>
Sinkhorn<Real>& Sinkhorn<Real>::operator=(Sinkhorn&&) noexcept = default;
template <Precision Real>
Sinkhorn<Real>::~Sinkhorn() = default;

template <Precision Real>
double Sinkhorn<Real>::alpha() const noexcept {
  return state_->job_template().cost.alpha;
}

template <Precision Real>
double Sinkhorn<Real>::tolerance() const noexcept {
  return state_->job_template().tolerance;
}

template <Precision Real>
void Sinkhorn<Real>::solve(const Marginals<Real>& marginals, const Coupling<Real>& coupling) {
  require(marginals.target.given() && marginals.source.given(), "solve needs both marginals");
  state_->template run<Real>({.task = Task::sinkhorn,
                              .on_targets = {marginals.target, "target"},
                              .on_sources = {marginals.source, "source"},
                              .extra = {marginals.start, "start"},
                              .values = {coupling.value, "value"},
                              .to_targets = {coupling.target_potential, "target_potential"},
                              .to_sources = {coupling.source_potential, "source_potential"},
                              .plan = coupling.plan});
}

template <Precision Real>
void Sinkhorn<Real>::divergence(View<const Real> rho, View<const Real> pi, View<Real> value) {
  require(rho.given() && pi.given(), "divergence needs both rho and pi");
  require(state_->cost().one_set,
          "the debiased divergence moves each marginal onto itself, so the cost's targets must be "
          "its sources");
  state_->template run<Real>({.task = Task::debiased,
                              .on_targets = {rho, "rho"},
                              .extra = {pi, "pi"},
                              .values = {value, "value"}});
}

template <Precision Real>
void Sinkhorn<Real>::bregman(View<const Real> rho, View<const Real> pi, View<const Real> anchor,
                             View<Real> value) {
  require(rho.given() && pi.given() && anchor.given(), "bregman needs rho, pi and an anchor");
  state_->template run<Real>({.task = Task::bregman,
                              .on_targets = {rho, "rho"},
                              .on_sources = {anchor, "anchor"},
                              .extra = {pi, "pi"},
                              .values = {value, "value"}});
}

template <Precision Real>
std::vector<SinkhornReport> Sinkhorn<Real>::reports() {
  std::vector<SinkhornReport> reports;
  for (const Outcome& outcome : state_->outcomes()) {
    reports.push_back({outcome.value, outcome.residual, outcome.iterations, outcome.converged});
  }
  return reports;
}

template <Precision Real>
void Sinkhorn<Real>::check() {
  state_->status_log().check();
}

template <Precision Real>
std::vector<Status> Sinkhorn<Real>::statuses() {
  return state_->status_log().statuses();
}

template <Precision Real>
void Sinkhorn<Real>::clear_statuses() {
  state_->status_log().clear();
}

template class Sinkhorn<float>;
template class Sinkhorn<double>;

}  // namespace bregot
