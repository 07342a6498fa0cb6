// How `TotalsJudge` reads rows and adds them up. totals_evidence.cpp weighs the matches.
#include "table/totals.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <tuple>

#include "table/matching.hpp"
#include "table/missing_marks.hpp"
#include "table/number_form.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr double outsize_ratio = 1.5;

/// `unit_of` in few steps, for a number without an exponent or separators.
double unit_of_plain(std::string_view cell) {
  static constexpr std::array units = {1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8};
  const auto* mark = std::ranges::find_if(cell, [](char at) { return at == '.' || at == ','; });
  const auto decimals = static_cast<std::size_t>(std::max<long>(cell.end() - mark - 1, 0));
  return units[std::min(decimals, units.size() - 1)];
}

double median_of(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Whether `value` may be the rounded `sum` of so many numbers, each rounded to `unit`.
bool is_near_sum(double value, double sum, double count, double unit) {
  const double off = std::max(std::abs(value - sum) - 0.5 - 1e-9 * std::abs(value), 0.0);
  if (off * off >= count * unit * unit) [[likely]] {
    return false;
  }
  return value != 0;
}

/// Row numbers, years or periods, of which a few may be a row of totals' own.
bool is_counter(std::span<const double> values, bool first_column) {
  std::array<std::size_t, 3> steps{};  // Down by one, none, and up by one.
  for (std::size_t row = 1; row < values.size(); ++row) {
    const double step = values[row] - values[row - 1];
    if (step == -1 || step == 0 || step == 1) ++steps[static_cast<std::size_t>(step + 1)];
  }
  const auto [fewer, more] = std::minmax(steps[0], steps[2]);
  const std::size_t others = values.size() - 1 - steps[1] - more;
  return fewer == 0 && more >= (first_column ? 1U : 3U) && 10 * others <= values.size();
}

}  // namespace

bool is_prose(std::string_view cell) {
  const auto in_word = [](char byte, bool /*wanted*/) { return is_in_word(byte); };
  return std::search_n(cell.begin(), cell.end(), 3, true, in_word) != cell.end() &&
         content_of(cell) == Content::text && !looks_like_mark(cell) && !read_truth(cell) &&
         read_time(cell).kind == TimeKind::none;
}

void Section::extend(const Section& later) {
  if (rows == 0) {
    *this = later;
    return;
  }
  for (std::size_t place = 0; place < columns.size(); ++place) {
    columns[place].sum += later.columns[place].sum;
    columns[place].count += later.columns[place].count;
    columns[place].squares += later.columns[place].squares;
    columns[place].low = std::min(columns[place].low, later.columns[place].low);
    columns[place].high = std::max(columns[place].high, later.columns[place].high);
  }
  rows += later.rows;
  group_recurs = group_recurs || later.rows > 0;
}

TotalsJudge::TotalsJudge(const std::vector<std::vector<std::string>>& sample,
                         std::optional<Decimal> decimal, std::optional<std::size_t> group,
                         std::size_t most_summed)
    : decimal_(decimal), group_(group) {
  for (std::size_t column = 0; !sample.empty() && column < sample[0].size(); ++column) {
    if (column != group) classify(sample, column);
  }
  std::vector<std::size_t> order(numeric_.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::sort(order, std::greater(), [&](std::size_t place) {
    const Scale& scale = scales_[place];
    return std::tuple(scale.filled > 0.5,
                      std::min(std::floor(std::log2(std::max(1.0, scale.step / scale.unit))), 6.0),
                      SIZE_MAX - place);
  });
  order.resize(std::min(order.size(), most_summed));
  reorder(summed_ = numeric_, order);
  reorder(scales_, order);
  for (const std::vector<std::string>& row : sample) {
    if (std::ranges::any_of(keys_, [&](const Key& key) { return row[key.column].empty(); }))
      ++gaps_;
  }
}

void TotalsJudge::classify(const std::vector<std::vector<std::string>>& sample,
                           std::size_t column) {
  std::vector<double> values;
  std::array<std::size_t, 4> kinds{};
  Scale scale{.unit = HUGE_VAL};
  for (const std::vector<std::string>& row : sample) {
    const std::string& cell = row[column];
    if (const double value = read_number(cell, decimal_.value_or(Decimal::point));
        std::isfinite(value)) {
      values.push_back(value);
      scale.unit = std::min(scale.unit, unit_of(cell, decimal_));
    } else if (content_of(cell) == Content::text && !looks_like_mark(cell)) {
      ++kinds[static_cast<std::size_t>(read_time(cell).kind)];
    }
  }
  const std::string& middle = sample[(sample.size() - 1) / 2][column];
  const std::string usual = middle.empty() ? "0" : middle;
  const auto* commonest = std::max_element(kinds.begin() + 1, kinds.end());
  if (2 * *commonest >= sample.size() || (*commonest > 1 && 4 * *commonest >= sample.size())) {
    keys_.push_back({column, static_cast<TimeKind>(commonest - kinds.begin()), usual});
    dated_ = true;
  } else if (values.size() <= kinds[0] / 2) {
    labelled_ = labelled_ || kinds[0] > 0;
  } else if (2 * values.size() > sample.size() && is_counter(values, column == 0)) {
    keys_.push_back({column, TimeKind::none, usual});
  } else {
    std::vector<double> steps;
    for (std::size_t row = 1; row < values.size(); ++row) {
      if (values[row] != values[row - 1]) steps.push_back(std::abs(values[row] - values[row - 1]));
    }
    scale.step = median_of(steps);
    for (double& value : values) value = std::abs(value);
    scale.level = median_of(values);
    scale.filled = static_cast<double>(values.size()) / static_cast<double>(sample.size());
    numeric_.push_back(column);
    scales_.push_back(scale);
  }
}

bool TotalsJudge::is_typed(std::size_t column) const {
  return std::ranges::count(numeric_, column) + std::ranges::count(keys_, column, &Key::column) > 0;
}

SummedNumbers TotalsJudge::read(Cells cells) {
  SummedNumbers numbers;
  numbers.fill(NAN);
  const char mark = decimal_ ? symbol(*decimal_) : '\0';
  for (std::size_t place = 0; place < summed_.size(); ++place) {
    const std::string_view cell = cells[summed_[place]];
    if (read_short(cell, mark, numbers[place]) || cell.empty()) continue;
    if (!decimal_ && content_of(cell) == Content::number) {
      decimal_ = decimal_shown(cell).value_or(Decimal::point);
    }
    const double value = read_number(cell, decimal_.value_or(Decimal::point));
    numbers[place] = std::isfinite(value) ? value : NAN;
  }
  return numbers;
}

void TotalsJudge::add(Section& section, Cells cells, const SummedNumbers& numbers) const {
  for (std::size_t place = 0; place < summed_.size(); ++place) {
    if (!std::isnan(numbers[place])) section.columns[place].add(numbers[place]);
  }
  if (section.rows++ == 0) {
    for (const Key& key : keys_) section.first_keys.emplace_back(cells[key.column]);
    if (group_) section.first_group = cells[*group_];
  } else if (group_ && !section.group_recurs) {
    section.group_recurs = cells[*group_] == section.first_group;
  }
}

bool TotalsJudge::add_ordinary(Section& section, const Section& earlier, Cells cells,
                               std::span<double> by_column) const {
  const bool means_anywhere = labelled_ && !dated_;
  if (section.rows == 0 || group_ || means_anywhere || summed_.empty() || may_lack_key(cells))
    return false;
  const char mark = decimal_ ? symbol(*decimal_) : '\0';
  const std::size_t count = summed_.size();
  for (std::size_t place = 0; place < count; ++place) {
    double value = 0;
    if (!read_short(cells[summed_[place]], mark, value)) return false;
    const Section::Totals& own = section.columns[place];
    const Section::Totals& before = earlier.columns[place];
    const double unit = scales_[place].unit;
    if (is_near_sum(value, own.sum, own.count, unit) ||
        (earlier.rows > 0 &&
         is_near_sum(value, own.sum + before.sum, own.count + before.count, unit))) {
      return false;
    }
    by_column[summed_[place]] = value;
  }
  for (std::size_t place = 0; place < count; ++place) {
    section.columns[place].add(by_column[summed_[place]]);
  }
  ++section.rows;
  return true;
}

bool TotalsJudge::lacks_key(Cells cells) const {
  if (!may_lack_key(cells)) return false;
  const auto lacks = [&](const Key& key) {
    const std::string_view cell = cells[key.column];
    return key.kind == TimeKind::none ? content_of(cell) != Content::number
                                      : read_time(cell).kind != key.kind;
  };
  // A label may also take the place of the first number.
  return std::ranges::any_of(keys_, lacks) || (group_ && cells[*group_].empty()) ||
         (is_typed(0) && keys_.empty() && content_of(cells[0]) == Content::text &&
          !looks_like_mark(cells[0]));
}

bool TotalsJudge::has_word_for_key(Cells cells) const {
  const auto has_word = [&](const Key& key) {
    const std::string_view cell = cells[key.column];
    return std::ranges::any_of(cell, is_in_word) && content_of(cell) == Content::text &&
           read_time(cell).kind == TimeKind::none;
  };
  return std::ranges::any_of(keys_, has_word) ||
         (keys_.empty() && is_typed(0) && is_prose(cells[0]));
}

bool TotalsJudge::is_outsize(const SummedNumbers& numbers) const {
  bool any = false;
  for (std::size_t place = 0; place < summed_.size(); ++place) {
    const Scale& scale = scales_[place];
    if (std::abs(numbers[place]) <= outsize_ratio * scale.level) return false;
    any = any || std::abs(numbers[place]) > outsize_ratio * (scale.level + scale.step);
  }
  return any;
}

bool TotalsJudge::may_lack_key(Cells cells) const {
  for (const Key& key : keys_) {
    const std::string_view cell = cells[key.column];
    if (cell.empty() || (key.kind != TimeKind::none && cell.size() != key.usual.size()))
      return true;
    if (is_digit(cell.front()) != is_digit(key.usual.front())) return true;
    if (is_digit(cell.back()) != is_digit(key.usual.back())) return true;
  }
  return (group_ && cells[*group_].empty()) ||
         (keys_.empty() && !cells[0].empty() && !is_digit(cells[0].back()));
}

bool TotalsJudge::may_match(Cells cells, const SummedNumbers& numbers, const Section& section,
                            const Section& earlier) const {
  constexpr std::size_t probes = 2;
  for (std::size_t place = 0, probed = 0; place < summed_.size() && probed < probes; ++place) {
    const double value = numbers[place];
    if (std::isnan(value)) continue;
    ++probed;
    const Scale& scale = scales_[place];
    const Section::Totals& own = section.columns[place];
    const auto is_near = [&](double sum, double count) {
      if (is_near_sum(value, sum, count, scale.unit) && std::abs(value) != own.largest())
        return true;
      if (dated_) return false;
      const double unit = unit_of_plain(cells[summed_[place]]);
      return unit < scale.step && std::abs(value * count - sum) <= (unit + scale.unit) * count;
    };
    if (is_near(own.sum, own.count)) return true;
    const Section::Totals& before = earlier.columns[place];
    if (earlier.rows > 0 && is_near(own.sum + before.sum, own.count + before.count)) return true;
  }
  return false;
}

}  // namespace bregot::command
