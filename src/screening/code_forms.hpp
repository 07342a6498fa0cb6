#pragma once

namespace bregot::detail {

/// Whether programs and surveys write this number for a missing value, and data seldom hits it by
/// chance: a run of nines such as -99.9, the limit of a type, or a huge power of ten.
bool has_code_form(double value);

}  // namespace bregot::detail
