// The guard's medians in an interleaved batch. A search would go on until its slowest lane ends, so
// sorting all lanes together is several times faster.
#if defined(BREGOT_CPU_INTERLEAVED_MIDDLE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_MIDDLE_HPP
#undef BREGOT_CPU_INTERLEAVED_MIDDLE_HPP
#else
#define BREGOT_CPU_INTERLEAVED_MIDDLE_HPP
#endif

#include "kernels/cpu/interleaved/team.hpp"
#include "kernels/cpu/sorting_network.hpp"
#include "kernels/rules/order_statistics.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

/// Overloads that of order_statistics.hpp, and has its results. It overwrites the column `signal`.
template <class Real>
BREGOT_FN Bracket<Lanes<Real>> find_middle(InterleavedTeam<Real>& team,
                                           const Inputs<InterleavedTeam<Real>> inputs,
                                           const Extent<Lanes<Real>> extent,
                                           TestOf<Lanes<Real>> wanted) {
  using Scalar = Lanes<Real>;
  Bracket<Scalar> middle{extent.least, extent.least};
  if (!any(wanted)) return middle;
  Scalar* const row = inputs.signal;
  team.each([=](auto at) {
    at.set(row, if_counted(inputs, at, flushed_value(inputs, at), infinity<Real>));
  });
  merge_exchange(team.size(), [=](Index i, Index j) BREGOT_LAMBDA {
    const Scalar least = min(row[i], row[j]);
    row[j] = max(row[i], row[j]);
    row[i] = least;
  });
  // Each lane has its own count, and so its own middle places.
  const Scalar half = select(wanted, extent.count / 2, -1);
  for (Index k = 0; 2 * k <= team.size(); ++k) {
    const auto place = static_cast<Real>(k);
    middle.low = select(half > place, row[k], middle.low);
    middle.high = select(half >= place, row[k], middle.high);
  }
  return middle;
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
