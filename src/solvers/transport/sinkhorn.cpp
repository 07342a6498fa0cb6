#include "bregot/sinkhorn.hpp"

#include "src/solvers/transport/sinkhorn_job.hpp"
#include "src/solvers/transport/solver.hpp"

namespace bregot {

using namespace detail;

template <Precision Real>
struct [[gnu::visibility("hidden")]] Sinkhorn<Real>::State : TransportSolver {
  using TransportSolver::TransportSolver;

  /// It moves each marginal onto itself too, which takes the costs within each side.
  void prepare_divergence() {
    if (divergence_ready) return;
    const CostModel& model = cost();
    if (model.kind == CostKind::matrix) {
      require(model.one_set && model.is_self_cost(),
              "this table looks like the costs between two sets of points, and the divergence also "
              "needs those within each set. Give both sets' points to a cost such as the squared "
              "one, or give the table of all points against all, with a diagonal of 0, and pad "
              "rho and pi with zeros");
    } else if (!model.one_set) {
      set_debiased_cost(Access::cost(std::make_shared<const CostModel>(model.with_shared_places())),
                        std::is_same_v<Real, float>);
    }
    divergence_ready = true;
  }

  bool divergence_ready = false;
};

template <Precision Real>
Sinkhorn<Real>::Sinkhorn(const Context& context, const Cost& cost, const SinkhornOptions& options) {
  require_iterations(options.max_iterations);
  const auto describe = [&](const DeviceCost& on_device) {
    return sinkhorn_job<Real>(on_device, options);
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
  state_->prepare_divergence();
  state_->template run<Real>({.task = Task::debiased,
                              .on_targets = {rho, "rho"},
                              .on_sources = {pi, "pi"},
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
