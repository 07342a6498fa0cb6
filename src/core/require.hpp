#pragma once

#include <fmt/core.h>

#include <charconv>
#include <optional>
#include <string_view>
#include <utility>

#include "bregot/error.hpp"

namespace bregot::detail {

template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> message, Values&&... values) {
  throw ArgumentError(fmt::format(message, std::forward<Values>(values)...));
}

/// Throws `ArgumentError` unless the condition holds. The message is formatted only then.
template <class... Values>
void require(bool condition, fmt::format_string<Values...> message, Values&&... values) {
  if (!condition) refuse(message, std::forward<Values>(values)...);
}

/// The number in a name such as "pinball:0.9"; nothing if the name has another stem.
inline std::optional<double> parameter_of(std::string_view name, std::string_view stem) {
  const auto colon = name.find(':');
  if (name.substr(0, colon) != stem) return std::nullopt;
  const auto text = name.substr(colon == std::string_view::npos ? name.size() : colon + 1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  require(error == std::errc{} && end == text.end(),
          "'{}' needs a number after a colon, as in {}:0.5", name, stem);
  return value;
}

}  // namespace bregot::detail
