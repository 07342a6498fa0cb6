// How the mathematics of learner sets reaches memory on the CPU.
#if defined(BREGOT_CPU_LEARNER_ACCESS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_LEARNER_ACCESS_HPP
#undef BREGOT_CPU_LEARNER_ACCESS_HPP
#else
#define BREGOT_CPU_LEARNER_ACCESS_HPP
#endif

#include "kernels/cpu/pack.hpp"
#include "kernels/cpu/row_team.hpp"
#include "kernels/learners/job.hpp"

namespace bregot::detail::BREGOT_TARGET::sets {

template <class Real>
BREGOT_HOT Pack<Real> load(const Real* from) {
  return hn::LoadU(typename Pack<Real>::Tag(), from);
}

template <class Real>
BREGOT_HOT void store(Real* to, Pack<Real> values) {
  hn::StoreU(values.raw, typename Pack<Real>::Tag(), to);
}

/// With zeros from lane `count` on.
template <class Real>
BREGOT_HOT Pack<Real> load_first(const Real* from, Index count) {
  if (count >= Pack<Real>::width) return load(from);
  return Cursor<Real, false>{0, count, nullptr, nullptr}(from);
}

template <class Real>
BREGOT_HOT Pack<Real> gather(const Real* from, const std::int32_t* indices) {
  const typename Pack<Real>::Tag tag;
  const auto narrow = hn::LoadU(hn::Rebind<std::int32_t, decltype(tag)>(), indices);
  if constexpr (std::is_same_v<Real, float>) {
    return hn::GatherIndex(tag, from, narrow);
  } else {
    return hn::GatherIndex(tag, from, hn::PromoteTo(hn::RebindToSigned<decltype(tag)>(), narrow));
  }
}

template <class Real>
BREGOT_HOT double lane_sum(Pack<Real> values) {
  return hn::GetLane(hn::SumOfLanes(typename Pack<Real>::Tag(), values.raw));
}

BREGOT_FN void keep_least(Count* least, Count value) {
  const std::atomic_ref<Count> shared(*least);
  Count seen = shared.load();
  while (value < seen && !shared.compare_exchange_weak(seen, value)) {
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::sets

#endif
