#pragma once

#include "src/core/operand.hpp"

namespace bregot::detail {

/// Throws if the first rows of the first problem are prices, where `log-wealth` needs each price
/// over the one before. A table on a device is passed over, since reading it would wait.
template <Precision Real>
void refuse_prices(const Operand<const Real>& values);

}  // namespace bregot::detail
