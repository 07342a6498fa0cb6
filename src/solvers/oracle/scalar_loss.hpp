// The kernels' losses, on packs of one double.
#pragma once

#include "kernels/common/prelude.hpp"

#define BREGOT_TARGET scalar
#define BREGOT_HOT inline

namespace bregot::detail::scalar {

template <class Real>
using Pack = Real;

inline double max(double x, double y) { return std::max(x, y); }

}  // namespace bregot::detail::scalar

#include "kernels/common/scalars.hpp"
// After the scalars' functions, which stand for those of packs here.
#include "kernels/common/elementary.hpp"
#include "kernels/simplex/losses.hpp"

#undef BREGOT_HOT
#undef BREGOT_TARGET
