#pragma once

#include <vector>

#include "kernels/cpu/dispatch.hpp"

namespace bregot::detail {

/// Those that are built in and that this processor has, best first.
std::vector<InstructionSet> instruction_sets();
/// The best one, unless BREGOT_CPU_TARGET names another.
InstructionSet chosen_instruction_set();

}  // namespace bregot::detail
