#include "src/models/learners/evaluator.hpp"

namespace bregot::detail {
namespace {

/// A tile has rounds enough to share each read of the parameters, but is at most half their size.
/// Small sets take more, up to a few MiB, to share each launch. A GPU's rounds also share one read
/// of the aggregator's state, so there a tile may take 256 MiB.
template <class Real>
Index tile_rows_for(const SetPlan<Real>& set, Device device) {
  const auto fitting = [&](Index values, Index most) {
    return std::min(values / std::max(set.row_size(), set.input_pitch()), most) / 4 * 4;
  };
  const Index on_gpu = device == Device::cpu ? 0 : fitting((Index{256} << 20) / sizeof(Real), 64);
  return std::max(
      {std::clamp<Index>(set.depth / 8 * 4, 4, 32), fitting(Index{1} << 18, 256), on_gpu});
}

}  // namespace

template <class Real>
Evaluator<Real>::Evaluator(Backend& backend, const SetPlan<Real>& set)
    : job{.set = set, .rows = tile_rows_for(set, backend.device())},
      backend_(&backend),
      tile_rows_(job.rows),
      inputs_(Buffer<Real>::zeros(backend, tile_rows_ * set.input_pitch())),
      tile_(backend, tile_rows_ * set.row_size()),
      staging_(backend, set.input_pitch() * Index{sizeof(Real)}),
      runner_(backend.prepare(job)) {
  job.inputs = inputs_.data();
  job.tile = tile_.data();
}

template <class Real>
Operand<const Real> Evaluator<Real>::features(const View<const Real>& view, bool many) const {
  require(view.given(), "features: they are missing");
  const std::initializer_list<Axes> one{{learner_axis}};
  const std::initializer_list<Axes> rows{{round_axis, learner_axis}};
  const Triple sizes{many ? view.layout().extent(0) : 1, 1, job.set.features};
  return {*backend_, view, many ? rows : one, sizes, "features", {"rounds", "", "features"}};
}

template <class Real>
void Evaluator<Real>::run(SetStep step, Index items) {
  job.step = step;
  job.items = items;
  runner_->run(job);
}

template <class Real>
void Evaluator<Real>::fill(bool from_features) {
  if (from_features) {
    run(SetStep::screen);
    run(SetStep::evaluate);
  } else if (job.finish == Finish::log_loss) {
    run(SetStep::finish);  // The logarithms of probabilities are logits too.
  }
}

template <class Real>
View<const Real> Evaluator<Real>::values() const {
  return {job.tile, Layout::strided({job.rows, job.set.learners}, {job.set.row_size(), 1}),
          backend_->device()};
}

template <class Real>
Tabulator<Real>::Tabulator(Backend& backend, const SetPlan<Real>& set)
    : status_log_(backend, 1, OnBadData::raise, false), evaluator_(backend, set) {
  evaluator_.job.status_arrays = status_log_.log();
  evaluator_.job.finish = forecast_finish(set);
}

template <class Real>
void Tabulator<Real>::evaluate(View<const Real> features, View<Real> forecasts) {
  LearnerJob<Real>& job = evaluator_.job;
  const bool many = features.layout().rank() > 1;
  const Operand<const Real> input = evaluator_.features(features, many);
  const Index rounds = input.placement.extents[round_axis];
  require(forecasts.given(), "forecasts: the table for them is missing");
  const auto table = [&](Axes axes) {
    return Operand(status_log_.backend(), forecasts, {axes},
                   {rounds, job.set.learners, job.set.classes}, "forecasts",
                   {"rounds", "learners", "classes"});
  };
  const Operand<Real> output =
      job.set.classes > 1 ? (many ? table({round_axis, problem_axis, learner_axis})
                                  : table({problem_axis, learner_axis}))
                          : (many ? table({round_axis, problem_axis}) : table({problem_axis}));
  evaluator_.in_tiles(rounds, input, Binding{output, job.output}, [&](Index first) {
    job.first = first;
    evaluator_.run(SetStep::audit, 1);
    evaluator_.run(SetStep::deliver, job.set.learners);
  });
  status_log_.check();
}

template class Evaluator<float>;
template class Evaluator<double>;
template class Tabulator<float>;
template class Tabulator<double>;

}  // namespace bregot::detail
