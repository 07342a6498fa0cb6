#include <cmath>
#include <limits>

#include "bregot/layers.hpp"
#include "kernels/layers/normaliser_job.hpp"
#include "src/core/access.hpp"
#include "src/solvers/layers/resident.hpp"
#include "src/solvers/prior.hpp"

namespace bregot {

using namespace detail;

namespace {

/// One call's job, from the arguments that all tasks have.
template <class Real>
class RowsCall {
 public:
  RowsCall(const Context& context, const NormaliserLayerOptions& options, LayerTask task,
           const Layout& shape, const NormaliserParameters<Real>& parameters)
      : backend_(Access::backend(context).get()) {
    require(shape.rank() == 2, "a layer takes [rows, p] scores and weights, not {} axes",
            shape.rank());
    job.task = task;
    job.problems = shape.extent(0);
    job.learners = shape.extent(1);
    job.entmax = options.entmax;
    job.ignored = static_cast<Real>(options.ignored_target);
    describe(options.divergence, parameters);
    if (options.entmax) job.geometry.scale = 1;
  }

  NormaliserLayerJob<Real> job;

  template <class T>
  [[nodiscard]] Table<T> rows(const View<T>& view, std::string_view name) const {
    require(view.given(), "{}: they are missing", name);
    return bind(view, {{problem_axis, learner_axis}}, name);
  }
  template <class T>
  [[nodiscard]] Table<T> scalars(const View<T>& view, std::string_view name) const {
    require(view.given(), "{}: they are missing", name);
    return bind(view, {{problem_axis}}, name);
  }

  void take_targets(const View<const Real>& targets) {
    require(job.geometry.q > 0,
            "a divergence with s = −log x has no Fenchel–Young loss, since "
            "every target is infinitely far away");
    require(job.learners >= 1, "a loss needs at least one class");
    require(job.learners <= Index{1} << std::numeric_limits<Real>::digits,
            "{} classes are more than this precision can tell apart", job.learners);
    job.targets = scalars(targets, "targets");
    for (Index row = 0; row < readable_rows(job.targets); ++row) {
      const Real k = job.targets.at(0, row);
      require(
          k == job.ignored || (k >= 0 && k < static_cast<Real>(job.learners) && k == std::floor(k)),
          "the target of row {} (counting from 0) is {}, but must be a class from 0 to {}, or "
          "{} to ignore the row",
          row, k, job.learners - 1, job.ignored);
    }
  }

  void take_gradients(const NormaliserGradients<Real>& gradients) {
    job.output = rows(gradients.scores, "the scores' gradients");
    job.reference_gradient =
        bind(gradients.reference, {{problem_axis, learner_axis}}, "the reference's gradients");
    job.exponent_gradient = bind(gradients.exponents, {{problem_axis}}, "the exponents' gradients");
    require((job.geometry.reference || !job.reference_gradient) &&
                (job.exponents || !job.exponent_gradient),
            "a gradient is wanted for a reference or exponents that were not given");
  }

  void run() const {
    if (job.problems > 0 && job.learners > 0) {
      backend_->prepare(job)->run(job);
    } else {
      require(!job.exponent_gradient, "rows without scores have no gradient in their exponents");
    }
  }

 private:
  template <class T>
  [[nodiscard]] Table<T> bind(const View<T>& view, std::initializer_list<Axes> shapes,
                              std::string_view name) const {
    // Rows without scores have stride 0, which an output may not have otherwise.
    if (job.learners == 0 && view.layout().size() == 0) return {};
    return resident(*backend_, view, shapes, {1, job.problems, job.learners}, name,
                    {"", "rows", "p"});
  }

  /// How many distinct rows the host can check without a wait.
  [[nodiscard]] Index readable_rows(const Table<const Real>& table) const {
    if (!table || backend_->device() != Device::cpu) return 0;
    return table.problem_stride == 0 ? 1 : job.problems;
  }

  void describe(const Divergence& divergence, const NormaliserParameters<Real>& parameters) {
    const std::string name = divergence.name();
    const bool varies = parameters.exponents.given();
    require(!varies || name.starts_with("tsallis") || name.starts_with("power"),
            "exponents: only tsallis and power have one, not {}", name);
    const bool weighted = varies ? name.starts_with("power") : divergence.weighted();
    require(!parameters.reference.given() || weighted || (!varies && divergence.exponent() == 1),
            "{} gives every term weight 1, so it would ignore the reference; use a φ-divergence",
            varies ? "tsallis" : name);
    const Distribution uniform({}, 1, std::max<Index>(job.learners, 1), 0, "reference");
    job.geometry = DeviceGeometry<Real>(*backend_, divergence, uniform, weighted).geometry;
    if (varies) take_exponents(parameters.exponents);
    if (parameters.reference.given()) take_reference(parameters.reference);
  }

  // NaN passes both checks. It comes from a diverged model, whose optimiser may skip the step.

  void take_exponents(const View<const Real>& exponents) {
    job.geometry.form = Form::general;
    job.geometry.q = 1;
    job.exponents = scalars(exponents, "exponents");
    for (Index row = 0; row < readable_rows(job.exponents); ++row) {
      const Real q = job.exponents.at(0, row);
      require(std::isnan(q) || (q > 0 && std::isfinite(q)),
              "the exponent of row {} (counting from 0) must be positive and finite, not {}", row,
              q);
    }
  }

  void take_reference(const View<const Real>& reference) {
    job.geometry.unit = job.geometry.total = 1;
    job.geometry.reference =
        bind(reference, {{learner_axis}, {problem_axis, learner_axis}}, "reference");
    for (Index row = 0; row < readable_rows(job.geometry.reference); ++row) {
      const Row<const Real> w = job.geometry.reference.row(0, row);
      bool positive = false;
      for (Index i = 0; i < job.learners; ++i) {
        const Real value = w.data[i * w.stride];
        require(!(value < 0) && !std::isinf(value),
                "reference: entry {} of row {} (counting from 0) is {}, but must be finite and not "
                "negative",
                i, row, value);
        positive = positive || value != 0;
      }
      require(positive, "reference: row {} (counting from 0) sums to 0", row);
    }
  }

  Backend* backend_;
};

}  // namespace

template <Precision Real>
void NormaliserLayer<Real>::forward(View<const Real> scores,
                                    const NormaliserParameters<Real>& parameters,
                                    View<Real> weights) const {
  RowsCall<Real> call(context_, options_, LayerTask::forward, scores.layout(), parameters);
  call.job.scores = call.rows(scores, "scores");
  call.job.output = call.rows(weights, "weights");
  call.run();
}

template <Precision Real>
void NormaliserLayer<Real>::backward(View<const Real> weights,
                                     const NormaliserParameters<Real>& parameters,
                                     View<const Real> cotangents,
                                     const NormaliserGradients<Real>& gradients) const {
  RowsCall<Real> call(context_, options_, LayerTask::backward, weights.layout(), parameters);
  call.job.weights = call.rows(weights, "weights");
  call.job.cotangents = call.rows(cotangents, "cotangents");
  call.take_gradients(gradients);
  call.run();
}

template <Precision Real>
void NormaliserLayer<Real>::loss(View<const Real> scores, View<const Real> weights,
                                 const NormaliserParameters<Real>& parameters,
                                 View<const Real> targets, View<Real> losses) const {
  RowsCall<Real> call(context_, options_, LayerTask::loss, scores.layout(), parameters);
  call.job.scores = call.rows(scores, "scores");
  call.job.weights = call.rows(weights, "weights");
  call.take_targets(targets);
  call.job.output = call.scalars(losses, "losses");
  call.run();
}

template <Precision Real>
void NormaliserLayer<Real>::loss_backward(View<const Real> weights,
                                          const NormaliserParameters<Real>& parameters,
                                          View<const Real> targets, View<const Real> cotangents,
                                          const NormaliserGradients<Real>& gradients) const {
  RowsCall<Real> call(context_, options_, LayerTask::loss_backward, weights.layout(), parameters);
  call.job.weights = call.rows(weights, "weights");
  call.take_targets(targets);
  call.job.cotangents = call.scalars(cotangents, "cotangents");
  call.take_gradients(gradients);
  call.run();
}

template class NormaliserLayer<float>;
template class NormaliserLayer<double>;

}  // namespace bregot
