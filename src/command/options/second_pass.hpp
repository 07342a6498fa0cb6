#pragma once

#include "options/arguments.hpp"

namespace bregot::command {

/// Sets `arguments` up to start over, and sort the rows first. False if that cannot be done, as an
/// input or an output is a stream.
bool prepare_second_pass(Arguments& arguments);

}  // namespace bregot::command
