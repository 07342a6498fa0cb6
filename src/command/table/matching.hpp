// Matches two lists of names.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace bregot::command {

/// The place of each of `wanted` among `names`: that of the same name, or else of the only one left
/// that differs just in letter case.
std::vector<std::optional<std::size_t>> match_names(std::span<const std::string> wanted,
                                                    std::span<const std::string> names);

/// The places of `columns`, from the least to the greatest. A resumed run holds its inputs in the
/// state's order, and this gives the table's.
std::vector<std::size_t> rising_order(std::span<const std::size_t> columns);

/// Makes entry i what entry `order[i]` was. An empty list stays so.
template <class T>
void reorder(std::vector<T>& values, std::span<const std::size_t> order) {
  if (values.empty()) return;
  std::vector<T> ordered;
  ordered.reserve(order.size());
  for (const std::size_t place : order) ordered.push_back(std::move(values[place]));
  values = std::move(ordered);
}

}  // namespace bregot::command
