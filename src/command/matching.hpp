// Matches two lists of names.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace bregot::command {

/// The place of each of `wanted` among `names`: that of the same name, or else of the only one left
/// that differs just in letter case.
std::vector<std::optional<std::size_t>> match_names(std::span<const std::string> wanted,
                                                    std::span<const std::string> names);

}  // namespace bregot::command
