// Numbers as people write them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace bregot::command {

/// The decimal mark. The other of the two may then separate thousands.
enum class Decimal : std::uint8_t { point, comma };

inline Decimal other(Decimal mark) {
  return mark == Decimal::point ? Decimal::comma : Decimal::point;
}

inline std::string_view name_of(Decimal mark) { return mark == Decimal::point ? "point" : "comma"; }

inline char symbol(Decimal mark) { return mark == Decimal::point ? '.' : ','; }

/// The commonest cells, faster than `read_number` and with its result: a minus sign, up to 15
/// digits and `mark` among them, which may be 0 for none. Both the digits and their power of ten
/// are exact doubles, so one division rounds correctly. False for any other cell.
[[gnu::always_inline]] inline bool read_short(std::string_view cell, char mark, double& value) {
  static constexpr double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  const bool negative = cell.starts_with('-');
  cell.remove_prefix(negative ? 1 : 0);
  if (cell.empty() || cell.size() > 15) return false;
  std::int64_t digits = 0;
  std::size_t at = 0;
  const auto take_digits = [&] {
    for (; at < cell.size() && cell[at] >= '0' && cell[at] <= '9'; ++at) {
      digits = 10 * digits + (cell[at] - '0');
    }
    return at == cell.size();
  };
  if (take_digits()) {
    value = static_cast<double>(digits);
  } else {
    const std::size_t decimals = cell.size() - at - 1;
    if (at == 0 || cell[at] != mark) return false;
    ++at;
    if (!take_digits()) return false;
    value = static_cast<double>(digits) / powers[decimals];
  }
  if (negative) value = -value;
  return true;
}

/// The number that the whole of `cell` spells, which may be infinite; NaN if it spells none.
double read_number(std::string_view cell, Decimal mark);

/// The same under a decimal point, or else under a decimal comma.
double read_number(std::string_view cell);

/// The one decimal mark under which `cell` is a number, if there is just one.
std::optional<Decimal> decimal_shown(std::string_view cell);

/// TRUE or FALSE, as spreadsheets, R and pandas write them.
std::optional<bool> read_truth(std::string_view cell);

/// The same, or a yes or a no.
std::optional<bool> read_answer(std::string_view cell);

enum class Content : std::uint8_t {
  missing,  ///< Empty, or a word such as NA.
  number,   ///< Under either decimal mark.
  text,
};

Content content_of(std::string_view cell);

/// Text that is a number with a sign or unit round it, such as "12%" or "$4.50".
bool is_decorated_number(std::string_view cell);

}  // namespace bregot::command
