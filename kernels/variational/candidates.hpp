// The regressions that the rule `auto` runs side by side, and where their state lies.
#pragma once

#include "kernels/common/prelude.hpp"
#include "kernels/variational/target_order.hpp"

namespace bregot::detail {

/// Each has a lane of a pack. The first is least squares and the second ridge regression, both
/// without forgetting. The rest follow a drift.
inline constexpr Index candidate_count = 8;
inline constexpr Index least_squares_lane = 0;
inline constexpr Index ridge_lane = 1;
inline constexpr Index first_drifting_lane = 2;

/// A score is a log-likelihood less the best candidate's. None falls below this, so that each can
/// come back.
inline constexpr double lowest_score = -10;
/// Occam's window: a weight is exp(score) less this, e⁻⁴, and at least 0. So on steady data least
/// squares has all of it.
inline constexpr double least_likelihood = 0.01831563888873418;

/// The precision that each round adds about a coefficient's present value, against rounding.
template <class Real>
inline constexpr Real rounding_anchor = by_precision<Real>(0x1p-22, 0x1p-40);

/// Precisions are in rows, for features that are divided by their range.
template <class Real>
struct CandidateSettings {
  using Lanes = std::array<Real, candidate_count>;

  alignas(64) Lanes prior;  ///< The precision of a coefficient's prior, about 0.
  Lanes anchor;  ///< The precision that forgetting leaves, about the coefficient's present value.
  Lanes forget;  ///< The share of the past that a round drops.
  Lanes level_variance;  ///< What a round adds to the intercept's variance, in the noise's.
};

/// The scalars that the candidates of one problem share.
template <class Real>
struct CandidateTotals {
  double information;    ///< The sum of the rounds' curvatures.
  Real least_curvature;  ///< For labels: the least that their mean has been, over its peak.
  Real typical_error;    ///< For numbers: the recent mean of the forecast's absolute error.
  TargetOrder<Real> order;
};

/// An upper triangle, row by row. An entry has a lane for each candidate.
template <class T>
struct Triangle {
  T* entries;
  Index side;

  [[nodiscard]] static constexpr Index size(Index side) {
    return side * (side + 1) / 2 * candidate_count;
  }
  [[nodiscard]] constexpr T* operator()(Index i, Index j) const {
    return entries + (i * side - i * (i + 1) / 2 + j) * candidate_count;
  }
};

/// One problem's state.
template <class T>
struct Candidates {
  T* values;
  Index side;  ///< The intercept, the features and the target, in this order.

  [[nodiscard]] static constexpr Index size(Index side, bool with_residuals) {
    return 2 * candidate_count + (with_residuals ? 2 : 1) * Triangle<T>::size(side);
  }
  [[nodiscard]] constexpr T* scores() const { return values; }
  /// The degrees of freedom of the residual sum of squares.
  [[nodiscard]] constexpr T* freedom() const { return values + candidate_count; }
  /// Of the weighted rows and the prior. Its last entry is the residual sum of squares.
  [[nodiscard]] constexpr Triangle<T> factor() const {
    return {values + 2 * candidate_count, side};
  }
  /// Of the rows times their residuals, for the sandwich estimator. Only for the square loss.
  [[nodiscard]] constexpr Triangle<T> residual_factor() const {
    return {factor().entries + Triangle<T>::size(side), side};
  }
};

/// What one problem keeps only within a round.
template <class T>
struct CandidateWork {
  T* values;
  Index side;

  [[nodiscard]] static constexpr Index size(Index side, bool with_missing) {
    return (3 + 2 * side) * candidate_count + (with_missing ? Triangle<T>::size(side) : 0);
  }
  [[nodiscard]] constexpr T* means() const { return values; }
  [[nodiscard]] constexpr T* leverages() const { return values + candidate_count; }
  /// The share of its weight that a row with missing features keeps.
  [[nodiscard]] constexpr T* trust() const { return values + 2 * candidate_count; }
  /// The scaled row, with each candidate's own values for the missing features.
  [[nodiscard]] constexpr T* row() const { return values + 3 * candidate_count; }
  [[nodiscard]] constexpr T* spare_row() const { return row() + side * candidate_count; }
  /// A direction for each missing feature.
  [[nodiscard]] constexpr Triangle<T> directions() const {
    return {spare_row() + side * candidate_count, side};
  }
};

}  // namespace bregot::detail
