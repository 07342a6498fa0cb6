// Refuses a table whose open origins would not fit in memory, before they fill it.
#pragma once

#include "src/streams/combine/forecast_table.hpp"

namespace bregot::combining {

/// Throws `MemoryError`. An origin has a cell for each task, model and level, so a small table in
/// which few models share a task can need far more than its rows.
void require_room(const ForecastTable& table, const CombinerOptions& options, Tick lag);

}  // namespace bregot::combining
