// `bregot combine`: reads keyed forecasts and outcomes, calls `Combiner`, and writes its results.
#pragma once

#include "options/arguments.hpp"
#include "output/output_file.hpp"

namespace bregot::command {

/// No file is replaced before all are written and the results are printed, and the state last.
void combine(const CombineArguments& given, bool json, Print print);

}  // namespace bregot::command
