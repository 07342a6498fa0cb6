#pragma once

#include <algorithm>
#include <cstddef>

namespace bregot::command {

/// How many rounds of so many cells to take at a time: enough to pay for a call into the library
/// or the system, and few enough to stay in the cache.
inline std::size_t rounds_in_block(std::size_t cells) {
  constexpr std::size_t block_cells = std::size_t{1} << 17;
  constexpr std::size_t most_rounds = 4096;
  return std::clamp<std::size_t>(block_cells / cells, 1, most_rounds);
}

}  // namespace bregot::command
