// What the summary says of --interval, --debias and calibrated quantiles.
#pragma once

#include <cstddef>
#include <string>

#include "run/run.hpp"
#include "run/settings.hpp"

namespace bregot::command {

/// One variant over all series. Only its rounds, its forecasts' losses and its intervals are set.
Run pooled(const Outcome& outcome, std::size_t variant);

/// As "90% interval".
std::string interval_name(double level);

/// A line for each, below an empty one; nothing if none is in use.
std::string calibration_lines(const RunSettings& settings, const Outcome& outcome);

}  // namespace bregot::command
