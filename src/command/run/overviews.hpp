// The summary's tables of groups, levels and budgets.
#pragma once

#include <string>

#include "run/run.hpp"
#include "run/settings.hpp"

namespace bregot::command {

/// What a loss is usually quoted as, RMSE or wealth; empty for the others.
std::string score_name(const RunSettings& settings);
/// That figure, for a total loss over so many rounds.
std::string score(const RunSettings& settings, double total, Index rounds);

/// A row for each of the first groups, and one for all.
std::string by_group(const RunSettings& settings, const Outcome& outcome);

/// The CRPS of a lone series, and a row for each level, or for some of many.
std::string by_level(const RunSettings& settings, const Outcome& outcome);

/// Loss against spending: a row for each budget.
std::string by_budget(const RunSettings& settings, const Outcome& outcome);

}  // namespace bregot::command
