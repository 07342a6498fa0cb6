// How many digits numbers are written with, which shows a file that ends in the middle of one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "table/numbers.hpp"

namespace bregot::command {

/// The value of a number's last digit; with `significant`, of its last that is not 0.
double unit_of(std::string_view cell, std::optional<Decimal> decimal, bool significant = false);

/// How the numbers of a table's last column are written.
class NumberForm {
 public:
  void add(std::string_view cell);
  /// Whether `cell` is so unlike the cells so far that it must be the start of one like them.
  [[nodiscard]] bool is_cut(std::string_view cell) const;

 private:
  std::size_t count_ = 0;
  std::size_t fewest_digits_ = SIZE_MAX;  // Before the mark.
  std::size_t fewest_decimals_ = SIZE_MAX;
  std::size_t most_decimals_ = 0;
  char least_lead_ = '9';  // The first digit of the least number that has the fewest digits.
  bool padded_ = false;    // Decimals have ended in 0, so their count is fixed.
  bool negative_ = false;
  bool dashed_ = false;  // "-" has stood alone.
};

}  // namespace bregot::command
