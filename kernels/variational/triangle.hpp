// Weighted least squares, one row at a time, by Gentleman's rotations without square roots. The
// rows' cross products are Uᵀ D U, where U has a unit diagonal, and a triangle holds D in its
// place. The target is the last column. Each lane is a regression of its own, so nothing needs a
// barrier.
#if defined(BREGOT_VARIATIONAL_TRIANGLE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_TRIANGLE_HPP
#undef BREGOT_VARIATIONAL_TRIANGLE_HPP
#else
#define BREGOT_VARIATIONAL_TRIANGLE_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/variational/candidates.hpp"
#include "kernels/variational/job.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

/// One pack of the regressions of a triangle. A row has its entries from `first` on, and is 0
/// before that.
template <class Real, class At>
struct Regression {
  using P = Pack<Real>;

  At at;
  Triangle<Real> factor;

  [[nodiscard]] BREGOT_HOT Index last() const { return factor.side - 1; }
  [[nodiscard]] BREGOT_HOT P get(const Real* row, Index j) const {
    return at(row + j * candidate_count);
  }
  BREGOT_HOT void set(Real* row, Index j, P value) const {
    at.set(row + j * candidate_count, value);
  }
  BREGOT_HOT void copy(Real* to, const Real* from) const {
    for (Index j = 0; j <= last(); ++j) set(to, j, get(from, j));
  }
  BREGOT_HOT void set_to_axis(Real* row, Index first) const {
    for (Index j = first; j <= last(); ++j) set(row, j, Real(j == first ? 1 : 0));
  }

  /// Multiplies a row by U⁻¹. Its last entry becomes the residual.
  BREGOT_HOT void eliminate(Real* row, Index first) const {
    for (Index i = first; i < last(); ++i) {
      const P pivot = -get(row, i);
      const Real* const upper = factor(i, 0);
      for (Index j = i + 1; j <= last(); ++j) set(row, j, fma(pivot, get(upper, j), get(row, j)));
    }
  }

  /// Of two eliminated rows. That of a row with itself is its leverage.
  [[nodiscard]] BREGOT_HOT P product(const Real* one, const Real* other, Index first) const {
    P sum = Real(0);
    for (Index i = first; i < last(); ++i) {
      sum = fma(get(one, i), quotient(get(other, i), at(factor(i, i))), sum);
    }
    return sum;
  }

  /// Takes from an eliminated row its part along another, whose leverage is 1.
  BREGOT_HOT void project_out(Real* row, const Real* direction, Index first) const {
    const P share = -product(row, direction, first);
    for (Index j = first; j <= last(); ++j) set(row, j, fma(share, get(direction, j), get(row, j)));
  }

  /// Overwrites the row. Returns what the residual sum of squares gains.
  BREGOT_HOT P add(Real* row, Index first, P weight) const {
    for (Index i = first;; ++i) {
      Real* const upper = factor(i, 0);
      const P pivot = get(row, i);
      const P before = get(upper, i);
      const P gain = weight * pivot * pivot;
      set(upper, i, before + gain);
      if (i == last()) return gain;
      const P inverse = quotient(1, before + gain);
      const P kept = before * inverse;
      const P taken = weight * pivot * inverse;
      weight = weight * kept;
      // As a small change wherever it is one, so that rounding does not add up over the rounds.
      if (!any(gain > before)) {
        for (Index j = i + 1; j <= last(); ++j) {
          const P entry = get(upper, j);
          const P rest = fma(-pivot, entry, get(row, j));
          set(row, j, rest);
          set(upper, j, fma(taken, rest, entry));
        }
        continue;
      }
      for (Index j = i + 1; j <= last(); ++j) {
        const P entry = get(upper, j);
        const P value = get(row, j);
        set(row, j, fma(-pivot, entry, value));
        set(upper, j, fma(kept, entry, taken * value));
      }
    }
  }

  /// Multiplies the weights of all rows so far.
  BREGOT_HOT void discount(P kept) const {
    for (Index i = 0; i <= last(); ++i) {
      at.set(factor(i, i), max(at(factor(i, i)) * kept, least_deviation<Real>));
    }
  }

  /// Multiplies column k of all rows so far.
  BREGOT_HOT void rescale(Index k, Real ratio) const {
    for (Index i = 0; i < k; ++i) at.set(factor(i, k), at(factor(i, k)) * ratio);
    at.set(factor(k, k), at(factor(k, k)) * (ratio * ratio));
    for (Index j = k + 1; j <= last(); ++j) at.set(factor(k, j), at(factor(k, j)) * (1 / ratio));
  }

  /// Observes coefficient k, as 0 or as what it is now.
  BREGOT_HOT void add_prior(Real* spare, Index k, P precision, bool about_zero) const {
    P value = Real(0);
    if (!about_zero) {
      set_to_axis(spare, k);
      eliminate(spare, k);
      value = -get(spare, last());
    }
    set_to_axis(spare, k);
    set(spare, last(), value);
    add(spare, k, precision);
  }
};

template <class Real, class At>
BREGOT_HOT Regression<Real, At> regression_at(At at, Triangle<Real> factor) {
  return {at, factor};
}

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
