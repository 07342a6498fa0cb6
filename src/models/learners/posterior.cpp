#include "src/models/learners/posterior.hpp"

namespace bregot::detail {

template <class Real>
Posterior<Real>::Posterior(Backend& backend, Evaluator<Real>& evaluator, Index problems)
    : evaluator_(&evaluator) {
  LearnerJob<Real>& job = evaluator.job;
  const SetPlan<Real>& set = job.set;
  // The slabs depend on the set alone, so that the order of every sum does.
  const Index step = backend.device() == Device::cpu ? set.panel : 1024;
  job.problems = problems;
  job.slab = (std::max<Index>(set.learners / 256, 4096) + step - 1) / step * step;
  job.slabs = (set.learners + job.slab - 1) / job.slab;

  const bool multiclass = set.classes > 1;
  const Index parameters = set.kind == SetKind::dense ? set.classes * set.depth : 0;
  if (multiclass) {
    const Index fitting = (Index{1} << 18) / (problems * set.classes * job.slabs);  // In 2 MiB.
    most_rows_ = std::clamp<Index>(fitting, 1, evaluator.tile_rows());
  }
  means_ = {backend, problems * parameters};
  sizes_ = {backend, problems};
  predictions_ = {backend, problems * (multiclass ? set.classes : job.most_levels)};
  partials_ = {backend,
               problems * std::max<Index>({parameters, most_rows_ * set.classes, 1}) * job.slabs};
  job.partials = partials_.data();

  LearnerJob<Real> job_template = job;
  job_template.step = multiclass ? SetStep::sum : SetStep::select;
  runner_ = backend.prepare(job_template);
}

template <class Real>
LearnerJob<Real> Posterior<Real>::job_for(const Real* weights, const Real* mixture,
                                          const Buffer<Real>& answer, Index width) const {
  LearnerJob<Real> job = evaluator_->job;
  job.weights = weights;
  job.mixture = mixture;
  job.outputs = job.width = width;
  job.output = {answer.data(), 0, width};
  return job;
}

template <class Real>
void Posterior<Real>::sum(Summand summand, LearnerJob<Real> job) const {
  job.summand = summand;
  job.step = SetStep::sum;
  runner_->run(job);
  job.step = SetStep::total;
  job.items = job.problems * job.outputs;
  runner_->run(job);
}

template <class Real>
const Buffer<Real>& Posterior<Real>::mean(const Real* weights) {
  const SetPlan<Real>& set = evaluator_->job.set;
  sum(Summand::parameters, job_for(weights, nullptr, means_, set.classes * set.depth));
  return means_;
}

template <class Real>
const Buffer<Real>& Posterior<Real>::sample_size(const Real* weights) {
  sum(Summand::weights, job_for(weights, nullptr, sizes_, 1));
  return sizes_;
}

template <class Real>
const Buffer<Real>& Posterior<Real>::probabilities(const Real* weights, const Real* mixture) {
  probabilities(weights, mixture, 0, 1, {predictions_.data(), 0, evaluator_->job.set.classes});
  return predictions_;
}

template <class Real>
void Posterior<Real>::probabilities(const Real* weights, const Real* mixture, Index first,
                                    Index rows, Table<Real> output) {
  LearnerJob<Real> job = job_for(weights, mixture, predictions_, evaluator_->job.set.classes);
  job.tile = job.tile_row(first);
  job.outputs *= rows;
  job.output = output;
  sum(Summand::probabilities, job);
}

template <class Real>
const Buffer<Real>& Posterior<Real>::quantiles(const Real* weights, const Real* mixture,
                                               std::span<const double> levels) {
  LearnerJob<Real> job = job_for(weights, mixture, predictions_, std::ssize(levels));
  job.step = SetStep::select;
  job.levels = levels;
  runner_->run(job);
  return predictions_;
}

template class Posterior<float>;
template class Posterior<double>;

}  // namespace bregot::detail
