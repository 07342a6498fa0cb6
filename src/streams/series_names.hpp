// Refuses a new series whose name may be a known one, spelled otherwise.
#pragma once

#include <span>
#include <string>

#include "bregot/series_batch.hpp"
#include "src/streams/series_fields.hpp"

namespace bregot::detail {

/// Throws `SeriesNameError` if a new one of `names` is like a known or an earlier one.
void require_clear_names(const SeriesRecords& records, std::span<const std::string> names);

}  // namespace bregot::detail
