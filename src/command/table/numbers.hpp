// Numbers as people write them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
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

/// Reads a `cell` of four to eight bytes as one word: its digits as a whole number, and how many
/// follow `mark`. False if it holds anything else, or starts with the mark.
[[gnu::always_inline]] inline bool read_packed_digits(std::string_view cell, char mark,
                                                      std::int64_t& digits, std::size_t& decimals) {
  constexpr std::uint64_t each_byte = 0x0101'0101'0101'0101;
  std::uint32_t front = 0;
  std::uint32_t back = 0;
  std::memcpy(&front, cell.data(), 4);
  std::memcpy(&back, cell.data() + cell.size() - 4, 4);
  // The cell ends in the top byte, so that the bytes before it are leading zeros.
  const std::size_t padding = 8 * (8 - cell.size());
  std::uint64_t word =
      (std::uint64_t{front} << padding | std::uint64_t{back} << 32U) ^ ('0' * each_byte << padding);
  if (const std::uint64_t others = ((word + 0x76 * each_byte) | word) & 0x80 * each_byte) {
    decimals = static_cast<std::size_t>(std::countl_zero(others)) / 8;
    const std::size_t at = cell.size() - 1 - decimals;
    if ((others & (others - 1)) != 0 || at == 0 || cell[at] != mark) return false;
    const std::uint64_t before = (others >> 7U) - 1;
    word = (word & before) << 8U | (word & ~before << 8U);
  }
  // Neighbours merge into numbers of two, four and eight digits.
  word = (word * (10 * 0x100 + 1) >> 8U) & 0x00FF'00FF'00FF'00FF;
  word = (word * (100 * 0x1'0000 + 1) >> 16U) & 0x0000'FFFF'0000'FFFF;
  digits = static_cast<std::int64_t>(word * (10'000 * 0x1'0000'0000 + 1) >> 32U);
  return true;
}

/// The commonest cells, inline and with the result of `read_number`: a minus sign, up to 15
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
  if (std::endian::native == std::endian::little && cell.size() >= 4 && cell.size() <= 8) {
    std::size_t decimals = 0;
    if (!read_packed_digits(cell, mark, digits, decimals)) return false;
    value = static_cast<double>(digits) / powers[decimals];
  } else if (take_digits()) {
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
