#include "bregot/learner_set.hpp"

#include <limits>
#include <utility>

#include "src/core/access.hpp"
#include "src/models/learners/evaluator.hpp"
#include "src/models/learners/set_data.hpp"

namespace bregot {
namespace detail {
namespace {

/// Learners in a CPU's panel: in float an odd number of cache lines, so that its rows share no set.
constexpr Index cpu_panel = 11 * learner_grain;

constexpr Index round_up(Index x, Index step) { return (x + step - 1) / step * step; }

template <class Real>
SetPlan<Real> with_panels(SetPlan<Real> plan, Device device) {
  require(plan.learners >= 1, "the number of learners must be at least 1, not {}", plan.learners);
  require(plan.features >= 1 && plan.features < std::numeric_limits<std::int32_t>::max(),
          "the number of features must be at least 1 and below 2^31, not {}", plan.features);
  require(plan.link <= Link::exp, "there is no link {}", static_cast<int>(plan.link));
  constexpr Index most = Index{1} << 50;  // Leaves room for padding, tiles and sizes in bytes.
  require(plan.learners <= most / plan.classes / plan.depth,
          "{} learners with {} x {} parameters are more than any memory holds", plan.learners,
          plan.classes, plan.depth);
  // On a GPU rows start on cache lines.
  plan.panel = device == Device::cpu ? std::min(round_up(plan.learners, learner_grain), cpu_panel)
                                     : round_up(plan.learners, 2 * learner_grain);
  plan.pitch = round_up(plan.learners, plan.panel);
  return plan;
}

}  // namespace

template <class Real>
SetData<Real>::SetData(Context home, const SetPlan<Real>& shape)
    : context(std::move(home)),
      plan(with_panels(shape, context.device())),
      parameters(backend(), plan.row_size() * plan.depth) {
  plan.parameters = parameters.data();
}

template <class Real>
SetData<Real>::~SetData() = default;

template <class Real>
Backend& SetData<Real>::backend() const {
  return *Access::backend(context);
}

template <class Real>
std::vector<Real> SetData<Real>::parameters_of(Index learner) const {
  const Buffer<Real> values(backend(), plan.classes * plan.depth);
  const LearnerJob<Real> job{.set = plan,
                             .step = SetStep::extract,
                             .first = learner,
                             .items = values.size(),
                             .output = {values.data()}};
  backend().prepare(job)->run(job);
  return values.read();
}

template <class Real>
void SetData<Real>::evaluate(View<const Real> features, View<Real> forecasts) const {
  const std::scoped_lock lock(mutex_);
  if (!tabulator_) tabulator_ = std::make_unique<Tabulator<Real>>(backend(), plan);
  tabulator_->evaluate(features, forecasts);
}

template class SetData<float>;
template class SetData<double>;

}  // namespace detail

using namespace detail;

template <Precision Real>
LearnerSet<Real>::LearnerSet(std::shared_ptr<const SetData<Real>> data) : data_(std::move(data)) {}

template <Precision Real>
LearnerSet<Real> LearnerSet<Real>::linear(const Context& context,
                                          const LinearModels<Real>& models) {
  return LearnerSet(DenseSets<Real>::linear(context, models));
}

template <Precision Real>
LearnerSet<Real> LearnerSet<Real>::multiclass(const Context& context,
                                              const MulticlassModels<Real>& models) {
  return LearnerSet(DenseSets<Real>::multiclass(context, models));
}

template <Precision Real>
LearnerSet<Real> LearnerSet<Real>::stumps(const Context& context, const Stumps<Real>& stumps) {
  return LearnerSet(IndexedSets<Real>::stumps(context, stumps));
}

template <Precision Real>
LearnerSet<Real> LearnerSet<Real>::sparse(const Context& context,
                                          const SparseModels<Real>& models) {
  return LearnerSet(IndexedSets<Real>::sparse(context, models));
}

template <Precision Real>
LearnerSet<Real> LearnerSet<Real>::draws(const Context& context, const PriorDraws& prior) {
  return LearnerSet(DenseSets<Real>::draws(context, prior));
}

template <Precision Real>
Index LearnerSet<Real>::learners() const noexcept {
  return data_->plan.learners;
}

template <Precision Real>
Index LearnerSet<Real>::features() const noexcept {
  return data_->plan.features;
}

template <Precision Real>
Index LearnerSet<Real>::classes() const noexcept {
  return data_->plan.classes > 1 ? data_->plan.classes : 0;
}

template <Precision Real>
std::vector<double> LearnerSet<Real>::criteria() const {
  const SetKind kind = data_->plan.kind;
  std::vector<double> used(data_->features_used.begin(), data_->features_used.end());
  used.resize(static_cast<std::size_t>(learners()),
              kind == SetKind::stumps ? 1 : static_cast<double>(features()));
  return used;
}

template <Precision Real>
std::vector<Real> LearnerSet<Real>::parameters(Index learner) const {
  require(data_->plan.kind == SetKind::dense,
          "parameters: stumps and sparse models have no vector of parameters");
  require(learner >= 0 && learner < learners(), "there is no learner {} in a set of {}", learner,
          learners());
  return data_->parameters_of(learner);
}

template <Precision Real>
void LearnerSet<Real>::evaluate(View<const Real> features, View<Real> forecasts) const {
  data_->evaluate(features, forecasts);
}

template class LearnerSet<float>;
template class LearnerSet<double>;

}  // namespace bregot
