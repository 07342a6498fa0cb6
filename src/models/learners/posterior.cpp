#include "src/models/learners/posterior.hpp"

namespace bregot::detail {

template <class Real>
Posterior<Real>::Posterior(Backend& backend, Evaluator<Real>& evaluator, Index problems,
                           Index most_levels)
    : evaluator_(&evaluator),
      // A search takes 2 KiB, and a large batch has work enough with one for each problem.
      levels_at_once_(std::clamp<Index>(512 / problems, 1, LearnerJob<Real>::most_levels)) {
  LearnerJob<Real>& job = evaluator.job;
  const SetPlan<Real>& set = job.set;
  // The slabs depend on the set alone, so that the order of every sum does.
  const Index step = backend.device() == Device::cpu ? set.panel : 1024;
  job.problems = problems;
  job.slab = (std::max<Index>(set.learners / 256, 4096) + step - 1) / step * step;
  job.slabs = (set.learners + job.slab - 1) / job.slab;

  const Index parameters = set.kind == SetKind::dense ? set.classes * set.depth : 0;
  means_ = {backend, problems * parameters};
  sizes_ = {backend, problems};
  predictions_ = {backend, problems * (set.classes > 1 ? set.classes : most_levels)};
  partials_ = {backend, problems * std::max<Index>(parameters, 1) * job.slabs};
  if (set.classes == 1) selections_ = Buffer<Selection>::zeros(backend, problems * levels_at_once_);
  job.partials = partials_.data();
  job.selections = selections_.data();
}

template <class Real>
void Posterior<Real>::sum(Summand summand, const Real* weights, const Real* mixture,
                          const Buffer<Real>& answer) {
  LearnerJob<Real>& job = evaluator_->job;
  job.summand = summand;
  job.weights = weights;
  job.mixture = mixture;
  job.outputs = answer.size() / job.problems;
  job.output = {answer.data(), 0, job.outputs};
  evaluator_->run(SetStep::sum);
  evaluator_->run(SetStep::total, answer.size());
}

template <class Real>
const Buffer<Real>& Posterior<Real>::mean(const Real* weights) {
  sum(Summand::parameters, weights, nullptr, means_);
  return means_;
}

template <class Real>
const Buffer<Real>& Posterior<Real>::sample_size(const Real* weights) {
  sum(Summand::weights, weights, nullptr, sizes_);
  return sizes_;
}

template <class Real>
const Buffer<Real>& Posterior<Real>::probabilities(const Real* weights, const Real* mixture) {
  sum(Summand::probabilities, weights, mixture, predictions_);
  return predictions_;
}

template <class Real>
const Buffer<Real>& Posterior<Real>::quantiles(const Real* weights, const Real* mixture,
                                               std::span<const double> levels) {
  LearnerJob<Real>& job = evaluator_->job;
  job.weights = weights;
  job.mixture = mixture;
  const Index count = std::ssize(levels);
  for (Index first = 0; first < count; first += levels_at_once_) {
    job.outputs = std::min(levels_at_once_, count - first);
    job.output = {predictions_.data() + first, 0, count};
    std::copy_n(levels.begin() + first, job.outputs, job.levels.begin());
    for (job.digit = 0; job.digit < job.digits; ++job.digit) {
      evaluator_->run(SetStep::count);
      evaluator_->run(SetStep::narrow, job.problems * job.outputs);
    }
  }
  return predictions_;
}

template class Posterior<float>;
template class Posterior<double>;

}  // namespace bregot::detail
