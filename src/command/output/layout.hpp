// Tables and figures for a terminal.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace bregot::command {

inline constexpr std::size_t most_name_width = 35;
inline constexpr std::size_t most_listed_rows = 24;

using Row = std::vector<std::string>;

/// Lines up `rows`: the first `numbers` columns after the first to the right, the rest to the left.
std::string aligned(const std::vector<Row>& rows, std::size_t numbers);

/// Six digits, without an exponent for the large totals that square losses reach.
std::string figure(double value);

std::string percent(double share);

/// A share of `full` characters, drawn with '-' if it is negative.
std::string bar(double share, double full = 20);

/// Up to `most` of so many places, spread evenly, with both ends.
std::vector<std::size_t> evenly_spaced(std::size_t count, std::size_t most);

/// Says that a table shows only some of its rows; nothing if it shows all.
std::string cut_short(std::size_t shown, std::size_t count, std::string_view noun);

/// `text`, if there is any, as a line below a table.
std::string footnote(const std::string& text);

}  // namespace bregot::command
