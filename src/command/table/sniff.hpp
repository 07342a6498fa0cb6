// What the first records of a file tell about its form.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "table/cells.hpp"
#include "table/records.hpp"

namespace bregot::command {

/// The usual delimiter that leaves the least text that is not a number.
char sniff_delimiter(std::span<const Record> sample);

/// Whether the last record is one cell that spaces would cut into several numbers, such as
/// "100 250", and the first is cut by them too.
bool may_be_spaced(std::span<const Record> sample, char delimiter);

/// The record that holds one of `names`, or else the one that names the most columns of numbers,
/// before the first that is plainly data. Nothing if no record names any.
std::optional<std::size_t> sniff_header(std::span<const Record> sample, char delimiter,
                                        std::span<const std::string> names);

/// Whether a first record of numbers is plainly data. Whole numbers or numbers in order could be
/// names: pandas' 0, 1, 2, or years, levels or rates.
bool is_plainly_data(Cells cells);

}  // namespace bregot::command
