// Sums and quantiles under an aggregator's weights, on the device.
#pragma once

#include <span>

#include "src/models/learners/evaluator.hpp"

namespace bregot::detail {

/// Each function queues its steps, and returns the buffer that will hold the answer, row-major.
/// `weights` is [problems, p]. Where `mixture` is NaN, so is the problem's answer.
template <class Real>
class Posterior {
 public:
  Posterior(Backend& backend, Evaluator<Real>& evaluator, Index problems, Index most_levels);

  const Buffer<Real>& mean(const Real* weights);
  const Buffer<Real>& sample_size(const Real* weights);
  // These read the first row of the evaluator's tile.
  const Buffer<Real>& probabilities(const Real* weights, const Real* mixture);
  const Buffer<Real>& quantiles(const Real* weights, const Real* mixture,
                                std::span<const double> levels);

 private:
  void sum(Summand summand, const Real* weights, const Real* mixture, const Buffer<Real>& answer);

  Evaluator<Real>* evaluator_;
  Index levels_at_once_;
  Buffer<Real> means_;
  Buffer<Real> sizes_;
  Buffer<Real> predictions_;  // Probabilities or quantiles: a set has only one of the two.
  Buffer<double> partials_;
  Buffer<Selection> selections_;
};

}  // namespace bregot::detail
