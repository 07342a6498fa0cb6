#pragma once

#include "cases.hpp"
#include "words.hpp"

namespace bench {

/// A `floor` case.
template <class Real>
Case make_floor_case(const bregot::Context& context, const Words& words);

}  // namespace bench
