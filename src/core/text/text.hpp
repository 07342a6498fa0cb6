// Small operations on UTF-8 text.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace bregot::detail {

inline constexpr std::string_view no_break_space = "\xC2\xA0";

/// Without the spaces, tabs and no-break spaces at its ends.
inline std::string_view trim(std::string_view text) {
  while (!text.empty()) {
    if (text.front() == ' ' || text.front() == '\t') {
      text.remove_prefix(1);
    } else if (text.back() == ' ' || text.back() == '\t') {
      text.remove_suffix(1);
    } else if (text.starts_with(no_break_space)) {
      text.remove_prefix(no_break_space.size());
    } else if (text.ends_with(no_break_space)) {
      text.remove_suffix(no_break_space.size());
    } else {
      break;
    }
  }
  return text;
}

bool is_utf8(std::string_view text);

/// The same for all spellings that differ only in letter case, or in how accents are stored.
std::string fold_case(std::string_view text);

/// Letter by letter. Stored states depend on how this sorts, which is not how `fold_case` does.
std::string upper_case(std::string_view text);

/// In columns of a terminal.
std::size_t width(std::string_view text);

/// Fit for one line of a terminal: without control characters, and cut in the middle if long.
std::string printable(std::string_view text, std::size_t most = 60);

/// `printable`, between single quotes.
std::string quote(std::string_view text);

/// "'a', 'b', 'c'", or the first few and how many more there are.
std::string quote_all(std::span<const std::string> names);

/// "1 round" or "1,200 rounds".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace bregot::detail
