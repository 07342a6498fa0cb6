// Online ridge regression: the least Σ (⟨u, x⟩ − y)² + λ ‖u − π‖², for each penalty λ.
//
// Rotations add each round to a triangular factor, in p² steps, or p³ with forgetting. cuSOLVER has
// no such update, and its Cholesky of the Gram matrix would take p³ steps in every round and lose
// half the digits where learners are alike.
//
// A team works on one problem. `team.each_factor(work)` calls `work(lanes, k, row)` for each factor
// k, with threads of its own and a scratch row of p + 1 numbers; only `team.sync()` orders the work
// on different factors. The lanes have `rank`, `size`, `sync` and `sum`.
#pragma once

#include "kernels/common/prelude.hpp"
#include "kernels/rules/ridge_job.hpp"

namespace bregot::detail::regression {

/// One round's forecasts, in which a sleeper stands for the mean of the awake, and its target.
template <class Real>
class Sample {
 public:
  BREGOT_FN Sample(const RidgeJob<Real>& job, Index round, Index problem)
      : values_(job.values.row(round, problem)),
        awake_(job.awake.row(round, problem)),
        allow_missing_(job.allow_missing),
        target_(job.targets.at(round, problem)) {
    double present = 0;
    double sum = 0;
    double worst = 0;
    for (Index i = 0; i < job.learners; ++i) {
      const double loss = (given(i) - target_) * (given(i) - target_);
      if (!(wake(i) >= 0 && wake(i) <= 1 && loss <= largest<double>)) return;
      worst = std::max(worst, loss);
      present += wake(i);
      sum += wake(i) * given(i);
    }
    if (present < smallest<Real>) return;
    mean_ = sum / present;
    worst_ = worst;
  }

  /// The largest loss; infinite for a round to skip.
  [[nodiscard]] BREGOT_FN double worst() const { return worst_; }
  [[nodiscard]] BREGOT_FN double target() const { return target_; }
  BREGOT_FN double operator[](Index i) const {
    if (awake_.data == nullptr && !allow_missing_) return value(i);
    return wake(i) * given(i) + (1 - wake(i)) * mean_;
  }

 private:
  [[nodiscard]] BREGOT_FN double value(Index i) const { return values_.data[i * values_.stride]; }
  [[nodiscard]] BREGOT_FN double given(Index i) const { return wake(i) > 0 ? value(i) : target_; }
  [[nodiscard]] BREGOT_FN double wake(Index i) const {
    if (allow_missing_ && std::isnan(value(i))) return 0;
    return awake_.data == nullptr ? 1 : awake_.data[i * awake_.stride];
  }

  Row<const Real> values_;
  Row<const Real> awake_;
  bool allow_missing_;
  double target_;
  double mean_ = 0;
  double worst_ = infinity<double>;
};

/// A factor, and the lanes that work on it. Every method ends with their barrier.
template <class Lanes>
class Factor {
 public:
  BREGOT_FN Factor(const Lanes& lanes, double* entries, double* row, Index learners)
      : lanes_(lanes), entries_(entries), row_(row), size_(static_cast<int>(learners)) {}

  /// Sets it to `other` times `scale`.
  BREGOT_FN void assign(const double* other, double scale) const {
    const Index end = Index{size_} * (size_ + 2);
    for (Index k = lanes_.rank(); k < end; k += lanes_.size()) entries_[k] = other[k] * scale;
    lanes_.sync();
  }

  /// Rotates in the row `entry(k)`, which is 0 before `first` and ends with its right side.
  template <class Entry>
  BREGOT_FN void absorb(int first, Entry entry) const {
    each(first, size_ + 1, [&](int k) { row_[k] = entry(k); });
    lanes_.sync();
    for (int i = first; i < size_; ++i) {
      if (row_[i] == 0) continue;
      double* const upper = line(i);
      const double length = std::hypot(upper[i], row_[i]);
      const double cosine = upper[i] / length;
      const double sine = row_[i] / length;
      lanes_.sync();
      each(i, size_ + 1, [&](int k) {
        const double above = upper[k];
        const double below = row_[k];
        upper[k] = cosine * above + sine * below;
        row_[k] = cosine * below - sine * above;
      });
      lanes_.sync();
    }
    lanes_.sync();
  }

  /// Finds the weights less the prior.
  BREGOT_FN void solve() const {
    double* const moved = line(size_);
    for (int i = size_ - 1; i >= 0; --i) {
      const double* const upper = line(i);
      double rest = lanes_.rank() == 0 ? upper[size_] : 0;
      each(i + 1, size_, [&](int k) { rest -= upper[k] * moved[k]; });
      rest = lanes_.sum(rest);
      if (lanes_.rank() == 0) moved[i] = rest / upper[i];
      lanes_.sync();
    }
  }

  template <class Real, class Prior>
  BREGOT_FN void write_weights(Real* weights, Prior prior) const {
    each(0, size_, [&](int k) { weights[k] = static_cast<Real>(prior(k) + line(size_)[k]); });
    lanes_.sync();
  }

 private:
  [[nodiscard]] BREGOT_FN double* line(int i) const { return entries_ + Index{i} * (size_ + 1); }

  template <class Work>
  BREGOT_FN void each(int first, int end, Work work) const {
    for (int k = first + lanes_.rank(); k < end; k += lanes_.size()) work(k);
  }

  Lanes lanes_;
  double* entries_;
  double* row_;
  int size_;
};

/// Moves the unit of the penalties, and returns whether it has.
template <class Real>
BREGOT_FN bool follow_unit(const RidgeJob<Real>& job, const Sample<Real>& sample,
                           RidgeScalars& scalars) {
  if (!job.relative) {
    const bool first = scalars.unit == 0;
    scalars.unit = 1;
    return first;
  }
  double mean_loss = 0;
  for (Index i = 0; i < job.learners; ++i) {
    const double error = sample[i] - sample.target();
    mean_loss += error * error / static_cast<double>(job.learners);
  }
  if (mean_loss == 0) return false;
  // Steps this long soon leave an outlier or a quiet start behind, and still settle.
  scalars.log_error += (std::log(mean_loss) / 2 - scalars.log_error) / std::sqrt(++scalars.count);
  const double usual = std::exp(scalars.log_error);
  // A new unit costs p³, so it waits until it is off by about a step of the grid.
  if (usual < 3 * scalars.unit && 3 * usual > scalars.unit) return false;
  scalars.unit = usual;
  return true;
}

/// Runs one problem's rounds on its `factors`. Every member keeps its own copy of the scalars.
template <class Team, class Real>
BREGOT_FN void run(const Team& team, const RidgeJob<Real>& job, Index problem, double* factors,
                   RidgeScalars& scalars) {
  const double even = 1 / static_cast<double>(job.learners);
  const auto prior = [&](Index i) { return job.prior ? job.prior.row(0, problem).data[i] : even; };
  const auto each_factor = [&](auto work) {
    team.each_factor([&](const auto& lanes, int k, double* row) {
      work(Factor(lanes, factors + k * job.factor_size(), row, job.learners), k);
    });
  };
  const double keep = std::sqrt(1 - job.forget);
  const Index rounds = job.rounds_of(problem);
  for (Index round = 0; round < rounds; ++round) {
    each_factor([&](const auto& factor, int k) {
      if (k == 0) return;
      factor.write_weights(job.weights.row(round, problem * (job.factors - 1) + k - 1).data, prior);
    });
    if (!job.learn) continue;
    const Sample<Real> sample(job, round, problem);
    // The test by which the meta-rule skips a round.
    if (!(scalars.magnitude + sample.worst() < largest<Real> / 16)) continue;
    scalars.magnitude += sample.worst();

    // The factors with a penalty either take the round too, or are made anew from the first.
    const bool anew = follow_unit(job, sample, scalars) || job.forget > 0;
    const bool exact = scalars.unit == 0;  // Every forecast has been, and the prior will do.
    double residual = sample.target();
    for (Index i = 0; i < job.learners; ++i) residual -= prior(i) * sample[i];
    each_factor([&](const auto& factor, int k) {
      if (k == 0 ? !anew && !job.relative : anew || exact) return;
      if (keep < 1) factor.assign(factors, keep);
      factor.absorb(0, [&](int i) { return i < job.learners ? sample[i] : residual; });
    });
    if (exact) continue;
    if (anew) team.sync();
    each_factor([&](const auto& factor, int k) {
      if (k == 0) return;
      if (anew) {
        factor.assign(factors, 1);
        const double root = scalars.unit * std::sqrt(job.penalties[k - 1]);
        for (int i = 0; i < job.learners; ++i) {
          factor.absorb(i, [&](int j) { return j == i ? root : 0; });
        }
      }
      factor.solve();
    });
    if (anew) team.sync();
  }
}

}  // namespace bregot::detail::regression
