// `bregot route`: what routers with several budgets would do, from a log or a full table.
#pragma once

#include "options/arguments.hpp"
#include "output/output_file.hpp"

namespace bregot::command {

/// Prints the results, and only then lets the files replace old ones.
void route(const RouteArguments& given, bool json, Print print);

}  // namespace bregot::command
