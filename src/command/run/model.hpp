// What the settings come to once the learners are known.
#pragma once

#include "bregot/series_batch.hpp"
#include "run/levels.hpp"
#include "run/settings.hpp"

namespace bregot::command {

/// Takes the rule and its options from a state, in place of the defaults.
void adopt_model(SeriesSettings stored, RunSettings& settings);

/// Reads the files of --learners, --cost-matrix and --switching-matrix.
SeriesSettings make_model(const RunSettings& settings, const LearnerColumns& columns);

}  // namespace bregot::command
