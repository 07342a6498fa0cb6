// Results for people.
#pragma once

#include <string>
#include <vector>

#include "bregot/context.hpp"
#include "layout.hpp"
#include "run.hpp"
#include "settings.hpp"

namespace bregot::command {

/// What was run, as pairs of a heading and a text.
std::vector<Row> facts(const RunSettings& settings, const Outcome& outcome);

/// One screen, however many learners there are; with several budgets, a line for each.
std::string summary(const RunSettings& settings, const Outcome& outcome);
std::string summary(const Capabilities& machine);

}  // namespace bregot::command
