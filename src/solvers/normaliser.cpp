#include "bregot/normaliser.hpp"

#include "src/core/access.hpp"
#include "src/core/staging.hpp"
#include "src/core/status_log.hpp"
#include "src/solvers/prior.hpp"

namespace bregot {

using namespace detail;

namespace {

template <class Real>
DeviceGeometry<Real> geometry_of(Backend& backend, Index rows, Index learners,
                                 const NormaliserOptions& options) {
  require_sizes(rows, learners, "number of rows");
  const Divergence& divergence = options.divergence;
  const bool given = !options.reference.empty();
  require(!given || divergence.weighted() || divergence.exponent() == 1,
          "{} gives every term weight 1, so it would ignore the reference; use a φ-divergence",
          divergence.name());
  const Distribution weights(options.reference, rows, learners, weight_floor<Real>(), "reference");
  return {backend, divergence, weights, given || divergence.weighted()};
}

}  // namespace

template <Precision Real>
struct [[gnu::visibility("hidden")]] Normaliser<Real>::State {
  State(const Context& context, Index rows, Index learners, const NormaliserOptions& options)
      : backend(Access::backend(context)),
        geometry(geometry_of<Real>(*backend, rows, learners, options)),
        status_log(*backend, rows, options.on_bad_data, true),
        staging(*backend, (2 * learners + 1) * Index{sizeof(Real)}),
        job_template{.problems = rows,
                     .learners = learners,
                     .geometry = geometry.geometry,
                     .status_arrays = status_log.log(),
                     .bisect = options.method == Method::bisection},
        runner(backend->prepare(job_template)) {}

  std::shared_ptr<Backend> backend;
  DeviceGeometry<Real> geometry;
  StatusLog status_log;
  Staging staging;
  NormaliseJob<Real> job_template;
  std::unique_ptr<Runner<NormaliseJob<Real>>> runner;
};

template <Precision Real>
Normaliser<Real>::Normaliser(const Context& context, Index rows, Index learners,
                             const NormaliserOptions& options)
    : state_(std::make_unique<State>(context, rows, learners, options)) {}

template <Precision Real>
Normaliser<Real>::Normaliser(Normaliser&&) noexcept = default;
template <Precision Real>
Normaliser<Real>& Normaliser<Real>::operator=(Normaliser&&) noexcept = default;
template <Precision Real>
Normaliser<Real>::~Normaliser() = default;

template <Precision Real>
void Normaliser<Real>::solve(View<const Real> scores, View<Real> weights, View<Real> constants) {
  State& state = *state_;
  NormaliseJob<Real> job = state.job_template;
  require(scores.given() && weights.given(), "solve needs both scores and weights");
  const Index rows = scores.layout().rank() == 2 ? scores.layout().extent(0) : 1;
  require(rows <= job.problems, "scores: {} rows, but this normaliser was made for at most {}",
          rows, job.problems);
  const Triple sizes{1, rows, job.learners};
  const std::initializer_list<Axes> shapes{{learner_axis}, {problem_axis, learner_axis}};
  const Operand input(*state.backend, scores, shapes, sizes, "scores");
  const Operand output(*state.backend, weights, shapes, sizes, "weights");
  require(input.data != output.data || input.placement.strides == output.placement.strides,
          "weights: they start where the scores do, so they must have the same strides");

  const bool complete = state.staging.in_tiles(
      problem_axis, rows,
      [&](Index count) {
        job.problems = count;
        state.runner->run(job);
        job.first_row += count;
      },
      Binding{input, job.scores}, Binding{output, job.weights},
      Binding{Operand(*state.backend, constants, {{problem_axis}}, sizes, "constants"),
              job.constants});
  ++state.job_template.call;
  if (complete) check();
}

template <Precision Real>
void Normaliser<Real>::check() {
  state_->status_log.check();
}

template <Precision Real>
std::vector<Status> Normaliser<Real>::statuses() {
  return state_->status_log.statuses();
}

template <Precision Real>
void Normaliser<Real>::clear_statuses() {
  state_->status_log.clear();
}

template class Normaliser<float>;
template class Normaliser<double>;

}  // namespace bregot
