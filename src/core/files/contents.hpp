// Keeps a file from being replaced by one of another kind.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace bregot::detail {

/// What every checkpoint starts with.
inline constexpr std::string_view checkpoint_magic{
    "\x89"
    "BREGOT\n"};

enum class Contents : std::uint8_t { checkpoint, page, other };

/// Throws `ArgumentError` if `path` is a file that holds something other than what is `coming`.
void require_replaceable(const std::string& path, Contents coming);

}  // namespace bregot::detail
