// Weighted quantiles without sorting: each pass over the forecasts settles one byte of the answer.
#if defined(BREGOT_LEARNERS_QUANTILES_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_LEARNERS_QUANTILES_HPP
#undef BREGOT_LEARNERS_QUANTILES_HPP
#else
#define BREGOT_LEARNERS_QUANTILES_HPP
#endif

#include "kernels/learners/job.hpp"
#include "kernels/learners/sums.hpp"

namespace bregot::detail::BREGOT_TARGET::sets {

template <class Real>
using BitsOf = std::conditional_t<std::is_same_v<Real, float>, std::uint32_t, std::uint64_t>;

template <class Real>
inline constexpr BitsOf<Real> sign_bit = BitsOf<Real>{1} << (8 * sizeof(Real) - 1);

/// An integer that sorts as `x` does.
template <class Real>
BREGOT_HOT Count key_of(Real x) {
  BitsOf<Real> bits;
  memcpy(&bits, &x, sizeof x);
  return (bits & sign_bit<Real>) != 0 ? ~bits : bits | sign_bit<Real>;
}

template <class Real>
BREGOT_HOT Real value_of(Count key) {
  auto bits = static_cast<BitsOf<Real>>(key);
  bits = (bits & sign_bit<Real>) != 0 ? bits ^ sign_bit<Real> : ~bits;
  Real x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

/// Calls `add(bin, weight)` for every `step`th learner of the slab from the `first`, if its
/// forecast starts with the digits found so far.
template <class Real, class Add>
BREGOT_HOT void count_digits(const LearnerJob<Real>& job, const Slab& slab, Index first, Index step,
                             Add add) {
  const Real* const weights = job.weights + slab.problem * job.set.learners;
  const Count prefix = job.selections[slab.search].prefix;
  const int shift = (job.digits - 1 - job.digit) * Selection::digit_bits;
  for (Index i = slab.begin + first; i < slab.end; i += step) {
    const Count leading = key_of(job.tile[i]) >> shift;
    if (leading / Selection::bins != prefix) continue;
    add(leading % Selection::bins,
        static_cast<Count>(static_cast<Index>(weights[i] * Real(0x1p62))));
  }
}

/// Picks the digit, and leaves the counts at zero; after the last digit, the prefix too.
template <class Real>
BREGOT_FN void narrow(const LearnerJob<Real>& job, Index search) {
  Selection& selection = job.selections[search];
  Count rank = selection.rank;
  if (job.digit == 0) {
    Count total = 0;
    for (const Count count : selection.counts) total += count;
    // A shade less, so that rounding does not step past a level that equal weights meet exactly.
    const double level = job.levels[search % job.outputs];
    const double wanted = level * static_cast<double>(total) * (1 - 0x1p-48);
    rank = level == 1 ? total : static_cast<Count>(wanted) + 1;
  }
  Count bin = 0;
  while (bin + 1 < Selection::bins && selection.counts[bin] < rank) rank -= selection.counts[bin++];
  for (Count& count : selection.counts) count = 0;
  selection.rank = rank;
  selection.prefix = selection.prefix * Selection::bins + bin;
  if (job.digit + 1 < job.digits) return;
  put_result(job, search, value_of<Real>(selection.prefix));
  selection.prefix = 0;
}

}  // namespace bregot::detail::BREGOT_TARGET::sets

#endif
