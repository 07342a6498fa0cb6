#pragma once

#include <string>
#include <vector>

#include "fit/fit.hpp"
#include "fit/settings.hpp"
#include "output/layout.hpp"

namespace bregot::command {

/// What was run, as pairs of a heading and a text.
std::vector<Row> facts(const FitSettings& settings, const FitOutcome& outcome);

/// The results for people, of a length that does not grow with the features.
std::string summary(const FitSettings& settings, const FitOutcome& outcome);

}  // namespace bregot::command
