#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <utility>

#include "bregot/screening.hpp"
#include "src/core/require.hpp"
#include "src/core/wide_loops.hpp"
#include "src/screening/code_forms.hpp"
#include "src/screening/statistics.hpp"

namespace bregot {
namespace {

/// Of the values that are no codes. It starts empty.
struct ValueRange {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  [[nodiscard]] bool empty() const { return low > high; }
  /// False for NaN.
  [[nodiscard]] bool excludes(double value) const { return value < low || value > high; }
  void extend(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  void extend(const ValueRange& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
};

/// Those of some neighbouring columns over some rows, in loops that a compiler vectorises.
template <Precision Real>
class TileRanges {
 public:
  static constexpr Index width = 1024;

  BREGOT_WIDE_LOOPS void measure(const Real* first, Index stride, Index rows, Index columns) {
    std::fill_n(lows_.begin(), columns, HUGE_VALF);
    std::fill_n(highs_.begin(), columns, -HUGE_VALF);
    Index row = 0;
    for (; row + 8 <= rows; row += 8) extend<8>(first + row * stride, stride, columns);
    for (; row < rows; ++row) extend<1>(first + row * stride, stride, columns);
  }

  [[nodiscard]] bool within(Index column, const ValueRange& range) const {
    return lows_[column] >= range.low && highs_[column] <= range.high;
  }

 private:
  template <Index Rows>
  void extend(const Real* __restrict first, Index stride, Index columns) {
    for (Index column = 0; column < columns; ++column) {
      Real low = lows_[column];
      Real high = highs_[column];
      for (Index row = 0; row < Rows; ++row) {
        const Real value = first[row * stride + column];
        low = value < low ? value : low;  // Which passes over NaN.
        high = value > high ? value : high;
      }
      lows_[column] = low;
      highs_[column] = high;
    }
  }

  std::array<Real, width> lows_;
  std::array<Real, width> highs_;
};

/// The uses of one value in a column. With a count of 0, there is none.
struct Uses {
  double value = 0;
  std::size_t first_row = 0;
  std::size_t count = 0;
};

/// So many uses of a value without a code's form are no chance.
constexpr std::size_t telling_count = 3;

/// These are common codes, and common values too.
bool is_small_code(double value) { return value == -1 || value == -9; }

bool may_be_code(const Uses& uses) {
  return uses.count >= telling_count || is_small_code(uses.value);
}

/// Whether the values keep well clear of 0, so that they cannot have strayed below it.
bool stays_positive(const ValueRange& rest) { return rest.low > rest.high / 10; }

/// For a value that has a code's form. `factor` is how many times the rest it must be.
bool is_far_for_form(double value, const ValueRange& rest, double factor) {
  if (value < rest.low && value < 0) return value < 2 * factor * rest.low;
  if (value > rest.high && value > 0) return value > factor * std::max(rest.high, -rest.low);
  // It lies between 0 and the rest, as 9999 does among loads of 50,000.
  const auto [near, far] = std::minmax({std::abs(rest.low), std::abs(rest.high)});
  return near > std::abs(value) * std::max(factor, far / near / 2);
}

/// For any other value, which may well be a spike or a cap.
bool is_far_without_form(const Uses& uses, const ValueRange& rest, double factor) {
  const double size = std::max(rest.high, -rest.low);
  if (is_small_code(uses.value) && stays_positive(rest) && rest.low > -4 * factor * uses.value)
    return true;
  if (uses.count < telling_count) return false;
  if (rest.low == rest.high) return false;  // A column of two values, such as 0 and a dose.
  if (uses.value == 99) return rest.low >= 0 && 99 > 4 * factor * size;
  if (uses.value > 0) return uses.value > 80 * factor * size;
  return stays_positive(rest) ? uses.value < -rest.low / 100 : uses.value < -4 * factor * size;
}

/// Prices such as 4.99 and 19.99 may go on to 99.99.
bool holds_prices(const ValueRange& range) {
  const auto is_price = [](double value) { return fmt::format("{:g}", value).ends_with("99"); };
  return range.low > 0 && is_price(range.low) && is_price(range.high);
}

/// As the shortest text that gives this float, which is what its table held.
double as_written(float value) {
  const std::string text = fmt::format("{}", value);
  double written = 0;
  std::from_chars(text.data(), text.data() + text.size(), written);
  return written;
}

}  // namespace

class [[gnu::visibility("hidden")]] MissingCodeScreen::State {
 public:
  State(std::size_t columns, Inputs inputs)
      : inputs_(inputs), ranges_(columns + 1), extremes_(columns + 1) {}

  template <Precision Real>
  void add(const ScreenedRows<Real>& rows);
  void add_range(std::size_t column, const ValueRange& range);
  [[nodiscard]] std::vector<MissingCode> codes() const;

 private:
  /// A column's least value if it is negative, and its greatest if it is over 1. They stay outside
  /// its range while they may be codes.
  struct Extremes {
    Uses least, greatest;
  };

  template <Precision Real>
  void check_shapes(const ScreenedRows<Real>& rows) const;
  /// For a value outside its column's range, which few are.
  [[gnu::noinline]] void add_outlier(std::size_t column, double value, std::size_t row);
  [[nodiscard]] ValueRange range_beside(std::size_t column, double value) const;
  [[nodiscard]] ValueRange typical_range() const;

  Inputs inputs_;
  std::vector<ValueRange> ranges_;  // The inputs', then the target's.
  std::vector<Extremes> extremes_;
  std::map<std::pair<std::size_t, double>, Uses> formed_;  // By column and value.
  std::size_t rows_ = 0;
  bool has_earlier_rows_ = false;
  bool single_precision_ = false;
};

template <Precision Real>
void MissingCodeScreen::State::check_shapes(const ScreenedRows<Real>& rows) const {
  const Index columns = std::ssize(ranges_) - 1;
  const Index count = rows.values.layout().extent(0);
  const auto fits = [&](const View<const Real>& table, int rank, Index width) {
    const Layout& layout = table.layout();
    return table.device() == Device::cpu && layout.rank() == rank && layout.extent(0) == count &&
           layout.extent(1) == width;
  };
  detail::require(fits(rows.values, 2, columns), "values: they must be [rows, {}], on the host",
                  columns);
  detail::require(!rows.targets.given() || fits(rows.targets, 1, 1),
                  "targets: each row needs one, on the host");
  detail::require(!rows.awake.given() || fits(rows.awake, 2, columns),
                  "awake: it must be like the values");
  detail::require(rows.numbers.empty() || std::ssize(rows.numbers) == count,
                  "numbers: each row needs one");
}

template <Precision Real>
void MissingCodeScreen::State::add(const ScreenedRows<Real>& rows) {
  check_shapes(rows);
  single_precision_ = std::same_as<Real, float>;
  const Index count = rows.values.layout().extent(0);
  const Index columns = std::ssize(ranges_) - 1;
  const auto at = [](const View<const Real>& table, Index row, Index column) {
    return table.data() + row * table.layout().stride(0) + column * table.layout().stride(1);
  };
  const auto screen = [&](const Real* first, Index stride, Index column, Index from, Index to) {
    const auto place = static_cast<std::size_t>(column);
    ValueRange range = ranges_[place];
    for (Index row = from; row < to; ++row, first += stride) {
      if (!range.excludes(*first)) [[likely]] {
        continue;
      }
      if (column < columns && rows.awake.given() && *at(rows.awake, row, column) == 0) continue;
      const auto own = static_cast<std::size_t>(row);
      add_outlier(place, *first, rows.numbers.empty() ? rows_ + own : rows.numbers[own]);
      range = ranges_[place];
    }
  };
  // In tiles, so that a column at a time suits either order in memory.
  const bool by_rows = rows.values.layout().stride(1) == 1;
  const Index tile = by_rows ? 32 : 128;
  const Index stride = rows.values.layout().stride(0);
  TileRanges<Real> seen;
  for (Index from = 0; from < count; from += tile) {
    const Index to = std::min(from + tile, count);
    for (Index first = 0; first < columns; first += seen.width) {
      const Index width = std::min(seen.width, columns - first);
      if (by_rows) seen.measure(at(rows.values, from, first), stride, to - from, width);
      for (Index column = first; column < first + width; ++column) {
        if (by_rows && seen.within(column - first, ranges_[static_cast<std::size_t>(column)]))
          continue;
        screen(at(rows.values, from, column), stride, column, from, to);
      }
    }
  }
  if (rows.targets.given()) {
    screen(rows.targets.data(), rows.targets.layout().stride(0), columns, 0, count);
  }
  rows_ += static_cast<std::size_t>(count);
}

void MissingCodeScreen::State::add_outlier(std::size_t column, double value, std::size_t row) {
  ValueRange& range = ranges_[column];
  if (std::isinf(value)) return;
  if (value >= 0 && value <= 1) return range.extend(value);
  if (detail::has_code_form(value)) {
    ++formed_.try_emplace({column, value}, value, row).first->second.count;
    return;
  }
  Uses& extreme = value < 0 ? extremes_[column].least : extremes_[column].greatest;
  if (std::abs(value) < std::abs(extreme.value)) return range.extend(value);
  if (value != extreme.value) {
    if (extreme.count > 0) range.extend(extreme.value);
    extreme = {value, row};
  }
  // The range only grows, so a value that is near it is no code, and need not be counted again.
  const double reach = value > 0 || range.low <= 1 ? 2 * std::max(range.high, -range.low) : 0;
  if (++extreme.count > 1 && std::abs(value) <= reach) range.extend(value);
}

void MissingCodeScreen::State::add_range(std::size_t column, const ValueRange& range) {
  detail::require(column < ranges_.size(), "there is no column {}", column);
  ranges_[column].extend(range);
  has_earlier_rows_ = true;
}

/// Of all that a column holds but this value and those of a code's form.
ValueRange MissingCodeScreen::State::range_beside(std::size_t column, double value) const {
  ValueRange range = ranges_[column];
  for (const Uses& extreme : {extremes_[column].least, extremes_[column].greatest}) {
    if (extreme.count > 0 && extreme.value != value) range.extend(extreme.value);
  }
  return range;
}

/// Forecasts and losses are in one unit, so most columns show what any may hold.
ValueRange MissingCodeScreen::State::typical_range() const {
  std::vector<double> lows;
  std::vector<double> highs;
  for (std::size_t column = 0; column < ranges_.size(); ++column) {
    ValueRange range = ranges_[column];
    for (const Uses& extreme : {extremes_[column].least, extremes_[column].greatest}) {
      // It could be a code that many columns share.
      if (extreme.count > 0 && !may_be_code(extreme)) range.extend(extreme.value);
    }
    if (range.empty()) range = range_beside(column, 0);
    if (range.empty()) continue;
    lows.push_back(range.low);
    highs.push_back(range.high);
  }
  if (lows.empty()) return {};
  return {detail::median_of(std::move(lows)), detail::median_of(std::move(highs))};
}

std::vector<MissingCode> MissingCodeScreen::State::codes() const {
  const ValueRange typical = inputs_ == Inputs::features ? ValueRange() : typical_range();
  // A few rows say little about the range.
  const double factor = rows_ < 8 && !has_earlier_rows_ ? 10 : 2.5;
  std::vector<MissingCode> found;
  const auto judge = [&](std::size_t column, const Uses& uses, bool formed) {
    ValueRange rest = range_beside(column, uses.value);
    if (formed && uses.value > 0 && uses.value < 30 * rest.high && holds_prices(rest)) return;
    if (!formed && uses.value > 0 && rest.low == 0 && rest.high == 0) return;  // All or nothing.
    rest.extend(typical);
    // With nothing to compare, as in a day's one row of -999, the form decides.
    if (rest.empty() && formed && uses.value < 0 && inputs_ != Inputs::features) rest.extend(0);
    if (rest.empty() || !rest.excludes(uses.value)) return;
    // Whole numbers with a heavy tail do hit 999 now and then.
    const bool lone_999 = uses.count == 1 && uses.value > rest.high && uses.value < 1000;
    if (formed ? !is_far_for_form(uses.value, rest, lone_999 ? 2 * factor : factor)
               : !is_far_without_form(uses, rest, factor)) {
      return;
    }
    found.push_back({single_precision_ ? as_written(static_cast<float>(uses.value)) : uses.value,
                     column, uses.first_row, uses.count});
  };
  for (const auto& [place, uses] : formed_) judge(place.first, uses, true);
  for (std::size_t column = 0; column < extremes_.size(); ++column) {
    for (const Uses& extreme : {extremes_[column].least, extremes_[column].greatest}) {
      if (extreme.count > 0) judge(column, extreme, false);
    }
  }
  std::ranges::sort(found, {},
                    [](const MissingCode& code) { return std::pair(code.row, code.column); });
  return found;
}

MissingCodeScreen::MissingCodeScreen(std::size_t columns, Inputs inputs)
    : state_(std::make_unique<State>(columns, inputs)) {}
MissingCodeScreen::MissingCodeScreen(MissingCodeScreen&&) noexcept = default;
MissingCodeScreen& MissingCodeScreen::operator=(MissingCodeScreen&&) noexcept = default;
MissingCodeScreen::~MissingCodeScreen() = default;

void MissingCodeScreen::add(const ScreenedRows<float>& rows) { state_->add(rows); }
void MissingCodeScreen::add(const ScreenedRows<double>& rows) { state_->add(rows); }

void MissingCodeScreen::add_range(std::size_t column, double low, double high) {
  state_->add_range(column, {low, high});
}

std::vector<MissingCode> MissingCodeScreen::codes() const { return state_->codes(); }

}  // namespace bregot
