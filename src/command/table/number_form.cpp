#include "table/number_form.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "text.hpp"

namespace bregot::command {
namespace {

/// The digits of a plain number, before and after its mark.
struct Digits {
  std::string_view whole, decimals;
  bool marked = false;
};

std::optional<Digits> digits_of(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const auto* mark = std::ranges::find_if_not(cell, is_digit);
  if (mark == cell.begin() || (!is_digit(cell.back()) && mark + 1 != cell.end())) return {};
  if (mark == cell.end()) return Digits{cell, {}};
  if (*mark != '.' && *mark != ',') return {};
  return Digits{{cell.begin(), mark}, {mark + 1, cell.end()}, true};
}

}  // namespace

double unit_of(std::string_view cell, std::optional<Decimal> decimal, bool significant) {
  double unit = 1;
  if (const std::size_t exponent = cell.find_first_of("eE"); exponent != std::string_view::npos) {
    unit = std::pow(10, read_number(cell.substr(exponent + 1), Decimal::point));
    cell = cell.substr(0, exponent);
  }
  const std::size_t mark = cell.rfind(symbol(decimal.value_or(Decimal::point)));
  for (std::size_t at = std::min(mark, cell.size()) + 1; at < cell.size(); ++at) unit *= 0.1;
  for (; significant && !cell.empty() && (cell.back() == '0' || !is_digit(cell.back()));
       cell.remove_suffix(1)) {
    if (cell.back() == '0') unit *= 10;
  }
  return unit;
}

void NumberForm::add(std::string_view cell) {
  dashed_ = dashed_ || cell == "-";
  const std::optional<Digits> digits = digits_of(cell);
  if (!digits) return;
  const auto [whole, decimals, marked] = *digits;
  ++count_;
  if (whole.size() < fewest_digits_) least_lead_ = '9';
  if (whole.size() <= fewest_digits_) least_lead_ = std::min(least_lead_, whole[0]);
  fewest_digits_ = std::min(fewest_digits_, whole.size());
  fewest_decimals_ = std::min(fewest_decimals_, decimals.size());
  most_decimals_ = std::max(most_decimals_, decimals.size());
  padded_ = padded_ || decimals.ends_with('0');
  negative_ = negative_ || cell[0] == '-';
}

bool NumberForm::is_cut(std::string_view cell) const {
  // Where zeros at the end are left off, one number in ten is shorter, and 60 rows would show one.
  constexpr std::size_t few_rows = 5;
  constexpr std::size_t many_rows = 60;
  if (count_ < few_rows) return false;
  if (cell == "-") return negative_ && !dashed_;
  const std::optional<Digits> digits = digits_of(cell);
  if (!digits) return false;
  const auto [whole, decimals, marked] = *digits;
  if (marked && decimals.empty()) return fewest_decimals_ > 0 || most_decimals_ > 0;
  const bool fixed = fewest_decimals_ == most_decimals_ && (padded_ || count_ >= many_rows);
  if (decimals.size() + (fixed ? 1 : 3) <= fewest_decimals_) return true;
  if (!marked && padded_ && fewest_decimals_ > 0) return true;  // The others end in ".0".
  if (marked || whole == "0" || whole.size() >= fewest_digits_) return false;
  // 998 may well follow numbers from 1,000 up, but not 102, nor 998 after numbers from 5,000 up.
  return whole.size() + 1 < fewest_digits_ || whole[0] < '3' || least_lead_ > '2';
}

}  // namespace bregot::command
