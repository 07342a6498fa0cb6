// The forecasts for the rows after the last target, for people.
#pragma once

#include <string>

#include "bregot/report.hpp"
#include "run/run.hpp"
#include "run/settings.hpp"

namespace bregot::command {

/// A table below an empty line; nothing if there is no forecast.
std::string pending_forecasts(const RunSettings& settings, const Outcome& outcome);

/// The same, as facts of a report.
void add_pending_forecasts(ReportText& text, const RunSettings& settings, const Outcome& outcome);

}  // namespace bregot::command
