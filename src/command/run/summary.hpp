// Results for people.
#pragma once

#include <string>
#include <vector>

#include "output/layout.hpp"
#include "run/run.hpp"
#include "run/settings.hpp"

namespace bregot::command {

/// What was run, as pairs of a heading and a text.
std::vector<Row> facts(const RunSettings& settings, const Outcome& outcome);

/// One screen, however many learners there are; with several budgets, a line for each.
std::string summary(const RunSettings& settings, const Outcome& outcome);

}  // namespace bregot::command
