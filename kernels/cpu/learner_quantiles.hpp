// Weighted quantiles without sorting: each pass over the forecasts settles one byte of the answer.
#if defined(BREGOT_CPU_LEARNER_QUANTILES_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_LEARNER_QUANTILES_HPP
#undef BREGOT_CPU_LEARNER_QUANTILES_HPP
#else
#define BREGOT_CPU_LEARNER_QUANTILES_HPP
#endif

#include "kernels/cpu/learners.hpp"
#include "kernels/learners/quantiles.hpp"
#include "kernels/learners/sums.hpp"

namespace bregot::detail::BREGOT_TARGET::sets {

template <class Real>
using BitsOf = std::conditional_t<std::is_same_v<Real, float>, std::uint32_t, std::uint64_t>;

template <class Real>
inline constexpr BitsOf<Real> sign_bit = BitsOf<Real>{1} << (8 * sizeof(Real) - 1);

/// An integer that sorts as `x` does.
template <class Real>
BREGOT_HOT Count key_of(Real x) {
  const auto bits = std::bit_cast<BitsOf<Real>>(x);
  return (bits & sign_bit<Real>) != 0 ? ~bits : bits | sign_bit<Real>;
}

template <class Real>
BREGOT_HOT Real value_of(Count key) {
  const auto bits = static_cast<BitsOf<Real>>(key);
  return std::bit_cast<Real>((bits & sign_bit<Real>) != 0 ? bits ^ sign_bit<Real> : ~bits);
}

/// Adds up the weight at each value of the digit, among the slab's forecasts that start with the
/// digits found so far.
template <class Real>
BREGOT_FN void count_digits(const LearnerJob<Real>& job, const Slab slab, int digit,
                            Selection& selection) {
  const Real* const weights = job.weights + slab.problem * job.set.learners;
  const Count prefix = selection.prefix;
  const int shift = (Selection::digits<Real> - 1 - digit) * Selection::digit_bits;
  std::array<Count, Selection::bins> counts{};
  for (Index i = slab.begin; i < slab.end; ++i) {
    const Count leading = key_of(job.tile[i]) >> shift;
    if (leading / Selection::bins != prefix) continue;
    counts[leading % Selection::bins] += count_of(weights[i]);
  }
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    if (counts[bin] > 0) std::atomic_ref(selection.counts[bin]) += counts[bin];
  }
}

/// Picks the digit, and leaves the counts at zero; after the last digit, the prefix too.
template <class Real>
BREGOT_FN void narrow(const LearnerJob<Real>& job, Index search, int digit, Selection& selection) {
  Count rank = selection.rank;
  if (digit == 0) {
    Count total = 0;
    for (const Count count : selection.counts) total += count;
    rank = rank_of(job.levels[search % job.outputs], total);
  }
  Count bin = 0;
  while (bin + 1 < Selection::bins && selection.counts[bin] < rank) rank -= selection.counts[bin++];
  selection.counts = {};
  selection.rank = rank;
  selection.prefix = selection.prefix * Selection::bins + bin;
  if (digit + 1 < Selection::digits<Real>) return;
  put_result(job, search, value_of<Real>(selection.prefix));
  selection.prefix = 0;
}

}  // namespace bregot::detail::BREGOT_TARGET::sets

#endif
