// `bregot info`, for people.
#pragma once

#include <string>

#include "bregot/context.hpp"

namespace bregot::command {

std::string summary(const Capabilities& machine);

}  // namespace bregot::command
