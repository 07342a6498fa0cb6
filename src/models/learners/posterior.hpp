// Sums and quantiles under an aggregator's weights, on the device.
#pragma once

#include <span>

#include "src/models/learners/evaluator.hpp"

namespace bregot::detail {

/// Each function queues its steps. Those that return a buffer leave the answer there, row-major.
/// `weights` is [problems, p]. Where `mixture` is NaN, so is the problem's answer.
template <class Real>
class Posterior {
 public:
  Posterior(Backend& backend, Evaluator<Real>& evaluator, Index problems);

  const Buffer<Real>& mean(const Real* weights);
  const Buffer<Real>& sample_size(const Real* weights);
  // These read the first row of the evaluator's tile.
  const Buffer<Real>& probabilities(const Real* weights, const Real* mixture);
  const Buffer<Real>& quantiles(const Real* weights, const Real* mixture,
                                std::span<const double> levels);

  /// The same for `rows` of the tile from `first`, into (row, problem, class) of `output`.
  /// `mixture` is [rows, problems].
  void probabilities(const Real* weights, const Real* mixture, Index first, Index rows,
                     Table<Real> output);
  /// The most rows that it takes in one call.
  [[nodiscard]] Index most_rows() const { return most_rows_; }

 private:
  /// The evaluator's job, set to give one row of `width` results for each problem.
  [[nodiscard]] LearnerJob<Real> job_for(const Real* weights, const Real* mixture,
                                         const Buffer<Real>& answer, Index width) const;
  void sum(Summand summand, LearnerJob<Real> job) const;

  Evaluator<Real>* evaluator_;
  Index most_rows_ = 0;
  Buffer<Real> means_;
  Buffer<Real> sizes_;
  Buffer<Real> predictions_;  // Probabilities or quantiles: a set has only one of the two.
  Buffer<double> partials_;
  std::unique_ptr<Runner<LearnerJob<Real>>> runner_;
};

}  // namespace bregot::detail
