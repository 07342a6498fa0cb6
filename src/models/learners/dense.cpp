// Makes the sets that are a matrix. Their parameters are arranged and checked on the device.

#include <cmath>

#include "src/core/staging.hpp"
#include "src/models/learners/set_data.hpp"

namespace bregot::detail {
namespace {

constexpr AxisNames parameter_axes{"learners", "classes", "features"};

/// Clears the panels, has `fill(runner)` run the job over them, and refuses what is not finite.
template <class Real, class Fill>
void fill_panels(SetData<Real>& data, LearnerJob<Real>& job, Fill fill) {
  Backend& backend = data.backend();
  const Count nobody = LearnerJob<Real>::no_place;
  const Buffer<Count> first_bad(backend, std::span(&nobody, 1));
  data.parameters.clear();
  job.first_bad = first_bad.data();
  fill(*backend.prepare(job));

  const Count learner = first_bad.read().front();
  if (learner == nobody) return;
  const SetPlan<Real>& plan = data.plan;
  const std::vector<Real> values = data.parameters_of(static_cast<Index>(learner));
  const auto bad = std::ranges::find_if(values, [](Real x) { return !std::isfinite(x); });
  const Index index = bad - values.begin();
  const bool intercept = index % plan.depth == plan.features;
  require(job.step != SetStep::draw,
          "with the scale {}, a parameter of learner {} overflows in this precision", job.scale,
          learner);
  refuse("{}: the value {} of learner {}{}{} is not finite",
         intercept ? "intercepts" : "coefficients", *bad, learner,
         plan.classes > 1 ? fmt::format(", class {}", index / plan.depth) : "",
         intercept ? "" : fmt::format(", feature {}", index % plan.depth));
}

template <class Real>
std::shared_ptr<SetData<Real>> arranged(const Context& context, View<const Real> coefficients,
                                        View<const Real> intercepts, Index classes, Link link) {
  const Layout& layout = coefficients.layout();
  const Index features = layout.extent(layout.rank() - 1);
  const Triple sizes{layout.extent(0), classes, features};
  auto data = std::make_shared<SetData<Real>>(
      context, SetPlan<Real>{.link = link,
                             .learners = sizes[0],
                             .features = features,
                             .classes = classes,
                             .depth = features + (intercepts.given() ? 1 : 0)});
  Backend& backend = data->backend();
  const std::initializer_list<Axes> any{{round_axis, learner_axis},
                                        {round_axis, problem_axis, learner_axis}};
  const std::initializer_list<Axes> one{{round_axis}};
  const std::initializer_list<Axes> each{{round_axis, problem_axis}};
  const Operand slopes(backend, coefficients, any, sizes, "coefficients", parameter_axes);
  const Operand shifts(backend, intercepts, classes > 1 ? each : one, sizes, "intercepts",
                       parameter_axes);
  require(!intercepts.given() || shifts.placement.extents[problem_axis] == classes,
          "intercepts: each learner has 1, but needs one for each of its {} classes", classes);

  LearnerJob<Real> job{.set = data->plan, .step = SetStep::arrange};
  Staging staging(backend, 0);
  fill_panels(*data, job, [&](Runner<LearnerJob<Real>>& runner) {
    staging.in_tiles(
        round_axis, sizes[0],
        [&](Index count) {
          job.items = count;
          runner.run(job);
          job.first += count;
        },
        Binding{slopes, job.coefficients}, Binding{shifts, job.intercepts});
  });
  return data;
}

}  // namespace

template <class Real>
auto DenseSets<Real>::linear(const Context& context, const LinearModels<Real>& models) -> Made {
  require(models.coefficients.layout().rank() == 2,
          "coefficients: the shape must be [learners, features], but the rank is {}",
          models.coefficients.layout().rank());
  return arranged(context, models.coefficients, models.intercepts, 1, models.link);
}

template <class Real>
auto DenseSets<Real>::multiclass(const Context& context, const MulticlassModels<Real>& models)
    -> Made {
  const Layout& layout = models.coefficients.layout();
  require(layout.rank() == 3,
          "coefficients: the shape must be [learners, classes, features], but the rank is {}",
          layout.rank());
  require(layout.extent(1) >= 2, "multiclass models need at least 2 classes, not {}",
          layout.extent(1));
  return arranged(context, models.coefficients, models.intercepts, layout.extent(1),
                  Link::identity);
}

template <class Real>
auto DenseSets<Real>::draws(const Context& context, const PriorDraws& prior) -> Made {
  require(prior.classes == 0 || prior.classes >= 2,
          "classes must be 0 for linear models, or at least 2, not {}", prior.classes);
  require(prior.classes == 0 || prior.link == Link::identity,
          "multiclass models have the softmax, and take no link");
  require(prior.law <= Law::uniform, "there is no law {}", static_cast<int>(prior.law));
  require(prior.scale > 0 && std::isfinite(prior.scale),
          "the scale must be positive and finite, not {}", prior.scale);
  const Index features = std::clamp<Index>(prior.features, 1, Index{1} << 31);  // Checked below.
  auto data = std::make_shared<SetData<Real>>(
      context, SetPlan<Real>{.link = prior.link,
                             .learners = prior.learners,
                             .features = prior.features,
                             .classes = std::max<Index>(prior.classes, 1),
                             .depth = features + (prior.intercept ? 1 : 0)});
  const Index size = data->plan.classes * data->plan.depth;
  require(prior.centre.empty() || std::ssize(prior.centre) == size,
          "the centre has {} values, but a learner has {} parameters", prior.centre.size(), size);
  for (std::size_t index = 0; index < prior.centre.size(); ++index) {
    require(std::fabs(prior.centre[index]) <= largest<Real>,
            "centre: the value {} at {} is not finite in this precision", prior.centre[index],
            index);
  }

  const Buffer<double> centre(data->backend(), prior.centre);
  LearnerJob<Real> job{.set = data->plan,
                       .step = SetStep::draw,
                       .items = prior.learners,
                       .law = prior.law,
                       .scale = prior.scale,
                       .centre = centre.data(),
                       .seed = prior.seed};
  fill_panels(*data, job, [&](Runner<LearnerJob<Real>>& runner) { runner.run(job); });
  return data;
}

template struct DenseSets<float>;
template struct DenseSets<double>;

}  // namespace bregot::detail
