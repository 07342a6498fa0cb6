#include "table/numbers.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "text.hpp"

namespace bregot::command {
namespace {

constexpr double no_number = std::numeric_limits<double>::quiet_NaN();
constexpr std::string_view digits = "0123456789";

double read_plain(std::string_view text, Decimal mark) {
  const fast_float::parse_options options(fast_float::chars_format::general, symbol(mark));
  double value = 0;
  const auto result = fast_float::from_chars_advanced(text.begin(), text.end(), value, options);
  return result.ec == std::errc() && result.ptr == text.end() ? value : no_number;
}

/// Every row's date is checked for being a number, which is slow to rule out otherwise.
bool starts_like_date(std::string_view text) {
  return text.size() >= 8 && ((text[4] == '-' && text[7] == '-') || text[2] == '/' ||
                              (text[2] == '.' && text[5] == '.'));
}

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::size_t leading_digits(std::string_view text) {
  return std::min(text.find_first_not_of(digits), text.size());
}

/// The thousands separator that `text` starts with, or nothing.
std::string_view leading_separator(std::string_view text, Decimal mark) {
  const std::array<std::string_view, 7> separators = {
      mark == Decimal::point ? "," : ".", " ", "'", no_break_space, "\u202F", "\u2009", "\u2019"};
  const auto* found = std::ranges::find_if(
      separators, [&](std::string_view separator) { return text.starts_with(separator); });
  return found == separators.end() ? std::string_view() : *found;
}

/// A number without a sign whose thousands are separated. Every group after the first must have
/// three digits, so that a date or a decimal in the other convention does not pass.
double read_grouped(std::string_view text, Decimal mark) {
  std::array<char, 64> plain;
  std::size_t group = leading_digits(text);
  if (group == 0 || group > 3 || text[0] == '0' || text.size() > plain.size()) return no_number;
  const std::string_view separator = leading_separator(text.substr(group), mark);
  if (separator.empty()) return no_number;

  char* end = plain.data();
  while (true) {
    end = std::copy_n(text.begin(), group, end);
    text.remove_prefix(group);
    if (!take(text, separator)) break;
    group = leading_digits(text);
    if (group != 3) return no_number;
  }
  if (!text.empty() && text[0] != symbol(mark)) return no_number;
  end = std::ranges::copy(text, end).out;
  return read_plain({plain.data(), end}, mark);
}

}  // namespace

double read_number(std::string_view cell, Decimal mark) {
  // Of the words, only those for infinity are numbers.
  const bool word = !cell.empty() && is_letter(cell[0]) && ascii_lower(cell[0]) != 'i';
  if (word || starts_like_date(cell)) return no_number;
  if (double value = 0; read_short(cell, symbol(mark), value)) return value;
  if (const double value = read_plain(cell, mark); !std::isnan(value)) return value;

  const bool negative = take(cell, "-") || take(cell, "\u2212");
  if (!negative) take(cell, "+");
  if (cell.starts_with('-')) return no_number;
  double value = read_plain(cell, mark);
  if (std::isnan(value)) value = read_grouped(cell, mark);
  return negative ? -value : value;
}

double read_number(std::string_view cell) {
  const double value = read_number(cell, Decimal::point);
  return std::isnan(value) ? read_number(cell, Decimal::comma) : value;
}

std::optional<Decimal> decimal_shown(std::string_view cell) {
  // Only a mark before three digits can be one of thousands.
  const bool grouped = cell.size() > 4 && !is_digit(cell[cell.size() - 4]);
  if (double value = 0; !grouped && read_short(cell, '.', value)) {
    return std::ranges::find(cell, '.') == cell.end() ? std::nullopt
                                                      : std::optional(Decimal::point);
  }
  const bool point = !std::isnan(read_number(cell, Decimal::point));
  const bool comma = !std::isnan(read_number(cell, Decimal::comma));
  if (point == comma) return std::nullopt;
  return point ? Decimal::point : Decimal::comma;
}

std::optional<bool> read_truth(std::string_view cell) {
  if (cell.size() < 4 || cell.size() > 6 || cell[0] < 'A') return std::nullopt;
  if (is_one_of(cell, {"true", "vrai", "wahr"})) return true;
  if (is_one_of(cell, {"false", "faux", "falsch"})) return false;
  return std::nullopt;
}

std::optional<bool> read_answer(std::string_view cell) {
  if (is_one_of(cell, {"yes", "ja", "oui"})) return true;
  if (is_one_of(cell, {"no", "nein", "non", "nee", "nej", "nie", "off"})) return false;
  return read_truth(cell);
}

Content content_of(std::string_view cell) {
  if (double value = 0; read_short(cell, '.', value) || !std::isnan(read_number(cell))) {
    return Content::number;
  }
  const bool missing = is_one_of(cell, {"", "NA", "NaN", "#N/A", "N/A", "-NaN", "<NA>", "NULL"});
  return missing ? Content::missing : Content::text;
}

bool is_decorated_number(std::string_view cell) {
  const std::size_t first = cell.find_first_of(digits);
  if (first == std::string_view::npos) return false;
  // Letters in front make a label, such as "Q1" or "week 3".
  if (std::ranges::any_of(cell.substr(0, first), is_letter)) return false;
  return !std::isnan(read_number(cell.substr(first, cell.find_last_of(digits) + 1 - first)));
}

}  // namespace bregot::command
