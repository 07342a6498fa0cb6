#include "src/core/text/text.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

namespace bregot::detail {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

struct Character {
  std::string_view bytes;
  utf8proc_int32_t code = -1;  // Negative for a byte that is not UTF-8, as a path may have.

  [[nodiscard]] std::size_t width() const { return code < 0 ? 1 : utf8proc_charwidth(code); }
};

/// Removes the first code point from `text`, which is not empty.
Character take_character(std::string_view& text) {
  Character first;
  const utf8proc_ssize_t size = utf8proc_iterate(bytes_of(text), std::ssize(text), &first.code);
  first.bytes = text.substr(0, size > 0 ? size : 1);
  text.remove_prefix(first.bytes.size());
  return first;
}

/// In upper case, and then mapped as `options` say. Text that is not UTF-8 stays as it is.
std::string map_upper_case(std::string_view text, int options) {
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size = utf8proc_map_custom(
      bytes_of(text), std::ssize(text), &mapped, static_cast<utf8proc_option_t>(options),
      [](utf8proc_int32_t code, void*) { return utf8proc_toupper(code); }, nullptr);
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  return size < 0 ? std::string(text) : std::string(mapped, mapped + size);
}

}  // namespace

bool is_utf8(std::string_view text) {
  // Nearly every line is ASCII, and this loop vectorises.
  unsigned char all = 0;
  for (const char byte : text) all |= static_cast<unsigned char>(byte);
  while (all >= 0x80 && !text.empty()) {
    if (static_cast<unsigned char>(text.front()) < 0x80) {
      text.remove_prefix(1);
    } else if (take_character(text).code < 0) {
      return false;
    }
  }
  return true;
}

std::string upper_case(std::string_view text) { return map_upper_case(text, 0); }

std::string fold_case(std::string_view text) {
  return map_upper_case(text, UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE);
}

std::size_t width(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty()) columns += take_character(text).width();
  return columns;
}

std::string printable(std::string_view text, std::size_t most) {
  // Characters of no width count too, or there would be no limit to them.
  const auto size = [](const Character& one) { return std::max<std::size_t>(one.width(), 1); };
  std::size_t total = 0;
  for (std::string_view rest = text; !rest.empty();) total += size(take_character(rest));
  // Names in a family tend to differ at their ends, so both ends stay.
  const std::size_t kept = (most - 3) / 2;
  std::string shown;
  for (std::size_t end = 0; !text.empty();) {
    const Character next = take_character(text);
    const std::size_t start = std::exchange(end, end + size(next));
    if (total <= most || end <= kept || start >= total - kept) {
      shown += utf8proc_category(next.code) == UTF8PROC_CATEGORY_CC ? " " : next.bytes;
    } else if (start <= kept) {
      shown += "...";
    }
  }
  return shown;
}

std::string quote(std::string_view text) { return fmt::format("'{}'", printable(text)); }

std::string quote_all(std::span<const std::string> names) {
  const std::size_t shown = std::min<std::size_t>(names.size(), 10);
  std::string list;
  for (const std::string& name : names.first(shown)) {
    if (!list.empty()) list += ", ";
    list += quote(name);
  }
  if (shown < names.size()) list += fmt::format(" and {} more", names.size() - shown);
  return list;
}

std::string counted(std::size_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return fmt::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

}  // namespace bregot::detail
