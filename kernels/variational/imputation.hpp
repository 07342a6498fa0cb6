// Missing features under the rule `auto`. Each candidate fills them in by their regression on the
// row's other features, since a plain mean would bias the coefficients of correlated ones.
#if defined(BREGOT_VARIATIONAL_IMPUTATION_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_IMPUTATION_HPP
#undef BREGOT_VARIATIONAL_IMPUTATION_HPP
#else
#define BREGOT_VARIATIONAL_IMPUTATION_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/variational/candidates.hpp"
#include "kernels/variational/triangle.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

/// The values sought are those with the least leverage. `scaled` has NaN for them, and
/// `work.row()`, which has 0, gains them. `work.spare_row()` is that row eliminated, before and
/// after. Returns the variance that they add to the residual, over the noise's.
template <class Real, class At>
BREGOT_HOT Pack<Real> impute(const Regression<Real, At> regression, const CandidateWork<Real> work,
                             const Real* scaled) {
  using P = Pack<Real>;
  const Index last = regression.last();
  const auto missing = [=](Index k) BREGOT_LAMBDA { return std::isnan(scaled[k - 1]); };
  Real* const eliminated = work.spare_row();
  P added = Real(0);
  // Gram-Schmidt from the last to the first, so that the directions fit in a triangle.
  for (Index k = last - 1; k > 0; --k) {
    if (!missing(k)) continue;
    Real* const direction = work.directions()(k, 0);
    regression.set_to_axis(direction, k);
    regression.eliminate(direction, k);
    for (Index later = k + 1; later < last; ++later) {
      if (missing(later)) regression.project_out(direction, work.directions()(later, 0), later);
    }
    const P scale = quotient(1, sqrt(regression.product(direction, direction, k)));
    for (Index j = k; j <= last; ++j) {
      regression.set(direction, j, regression.get(direction, j) * scale);
    }
    regression.project_out(eliminated, direction, k);
    added = fma(regression.get(direction, last), regression.get(direction, last), added);
  }
  for (Index k = 1; k < last; ++k) {
    if (!missing(k)) continue;
    P value = regression.get(eliminated, k);
    for (Index i = 0; i < k; ++i) {
      value = fma(regression.get(eliminated, i), regression.at(regression.factor(i, k)), value);
    }
    regression.set(work.row(), k, value);
  }
  return added / regression.at(regression.factor(last, last));
}

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
