// The kernels' losses, on packs of one double.
#pragma once

#include "kernels/common/prelude.hpp"

#define BREGOT_TARGET scalar
#define BREGOT_HOT inline

namespace bregot::detail::scalar {

template <class Real>
using Pack = Real;

using std::abs;
using std::exp;
using std::log;
inline double max(double x, double y) { return std::max(x, y); }
inline double select(bool condition, double yes, double no) { return condition ? yes : no; }

}  // namespace bregot::detail::scalar

#include "kernels/common/elementary.hpp"
#include "kernels/simplex/losses.hpp"

#undef BREGOT_HOT
#undef BREGOT_TARGET
