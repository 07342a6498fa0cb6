// The rounds for a program's own mathematics, once for each instruction set. Highway includes this
// file again for each, so it has no guard.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/custom_target.hpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/target.hpp"

HWY_BEFORE_NAMESPACE();

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
BREGOT_HOT auto lanes_of(Pack<Real> x) {
  std::array<Real, Pack<Real>::width> lanes;
  hn::StoreU(x.raw, typename Pack<Real>::Tag(), lanes.data());
  return lanes;
}

template <class Function, class Real, class... More>
BREGOT_HOT Pack<Real> map_lanes(const Function function, Pack<Real> x, More... more) {
  auto lanes = lanes_of(x);
  [&](const auto... others) BREGOT_LAMBDA {
    for (std::size_t k = 0; k < lanes.size(); ++k) lanes[k] = function(lanes[k], others[k]...);
  }(lanes_of(more)...);
  return hn::LoadU(typename Pack<Real>::Tag(), lanes.data());
}

}  // namespace bregot::detail::BREGOT_TARGET

#include "kernels/rounds/custom.hpp"

HWY_AFTER_NAMESPACE();
