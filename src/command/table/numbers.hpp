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
  const char* at = cell.begin();
  const auto take_digits = [&]() __attribute__((always_inline)) {
    for (; at != cell.end(); ++at) {
      const std::uint64_t digit = static_cast<unsigned char>(*at) - std::uint64_t{'0'};
      if (digit > 9) return false;
      digits = 10 * digits + static_cast<std::int64_t>(digit);
    }
    return true;
  };
  if (take_digits()) {
    value = static_cast<double>(digits);
  } else {
    if (at == cell.begin() || *at != mark) return false;
    const double power = powers[cell.end() - ++at];
    if (!take_digits()) return false;
    value = static_cast<double>(digits) / power;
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
