// The values of options, from their text.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bregot/error.hpp"
#include "diagnostics.hpp"
#include "options/arguments.hpp"
#include "text.hpp"

namespace bregot::command {

template <class T>
using Choices = std::initializer_list<std::pair<std::string_view, T>>;

/// The value that the option's word stands for, if it was given.
template <class T>
std::optional<T> choose(std::string_view option, const Given& given, Choices<T> choices) {
  if (!given) return std::nullopt;
  std::vector<std::string> words;
  for (const auto& [word, value] : choices) {
    if (word == *given) return value;
    words.emplace_back(word);
  }
  throw InputError("{} must be one of {}, not {}", option, quote_all(words), quote(*given));
}

template <class T>
std::optional<T> parse_all(std::string_view text) {
  T value{};
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && stop == text.end() ? std::optional(value) : std::nullopt;
}

inline std::optional<double> parse_finite(std::string_view text) {
  const auto value = parse_all<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

/// The pieces between separators, trimmed.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return pieces;
}

template <class T>
T whole_number(std::string_view option, std::string_view text, T least) {
  if (const auto value = parse_all<T>(text); value && *value >= least) return *value;
  throw InputError("{} must be a whole number from {} to {}, not {}", option, least,
                   std::numeric_limits<T>::max(), quote(text));
}

inline std::optional<double> above_zero(std::string_view option, const Given& given) {
  if (!given) return std::nullopt;
  if (const auto value = parse_finite(*given); value && *value > 0) return value;
  throw InputError("{} must be a finite number above 0, not {}", option, quote(*given));
}

inline std::optional<double> parse_forget(const Given& given) {
  if (!given) return std::nullopt;
  if (const auto value = parse_finite(*given); value && *value >= 0 && *value < 1) return value;
  throw InputError("--forget must be at least 0 and below 1, not {}", quote(*given));
}

/// A divergence or a loss, by the library's own list of names.
template <class T>
T parse_named(std::string_view option, const Given& given) {
  try {
    return given ? T::parse(*given) : T();
  } catch (const ArgumentError& error) {
    throw InputError("{}: {}", option, error.what());
  }
}

inline void refuse_unused(std::string_view option, bool given, std::string_view unless) {
  if (given) throw InputError("{} has no effect {}", option, unless);
}

}  // namespace bregot::command
