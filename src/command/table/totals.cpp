// A match counts by how unlikely it is to come by chance, in bits: the logarithm of how far the
// number could have been off, over how far it may be off. So zeros and ones, constants and round
// numbers count for little.
#include "table/totals.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <tuple>

#include "table/matching.hpp"
#include "table/missing_marks.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr double bits_with_a_word = 3;
constexpr double bits_without_a_key = 8;
constexpr double bits_among_gaps = 24;  // Where rows often lack their key.
constexpr double bits_at_an_end = 16;
constexpr double bits_anywhere = 32;
constexpr double bits_of_a_mismatch = 8;
constexpr double outsize_ratio = 1.5;

/// The value of a number's last digit; with `significant`, of its last that is not 0.
double unit_of(std::string_view cell, std::optional<Decimal> decimal, bool significant = false) {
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

/// The same in few steps, for a number without an exponent or separators.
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

double bits_of(double ratio) { return ratio > 1 ? std::log2(ratio) : 0; }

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
    columns[place].largest = std::max(columns[place].largest, later.columns[place].largest);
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
                      std::min(std::floor(bits_of(scale.step / scale.unit)), 6.0),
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
    if (std::isnan(numbers[place])) continue;
    Section::Totals& totals = section.columns[place];
    totals.sum += numbers[place];
    totals.count += 1;
    totals.largest = std::max(totals.largest, std::abs(numbers[place]));
  }
  if (section.rows++ == 0) {
    for (const Key& key : keys_) section.first_keys.emplace_back(cells[key.column]);
    if (group_) section.first_group = cells[*group_];
  } else if (group_ && !section.group_recurs) {
    section.group_recurs = cells[*group_] == section.first_group;
  }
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
      const double off = std::abs(value - sum) - 0.5 - 1e-9 * std::abs(value);
      if (off < 0 || off * off < count * scale.unit * scale.unit) {
        if (value != 0 && std::abs(value) != own.largest) return true;
      }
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

std::optional<TotalsJudge::Match> TotalsJudge::match(std::string_view cell, double value,
                                                     const Scale& scale,
                                                     const Section::Totals& totals) const {
  const double size = std::abs(value);
  const double mean = totals.sum / totals.count;
  const double tolerance = unit_of(cell, decimal_) / 2 + 1e-9 * size;
  const double roundness = std::max(unit_of(cell, decimal_, true), 2 * tolerance);
  const bool telling = value != 0 && (size != totals.largest || totals.count == 1);
  // A spreadsheet adds up the digits that it does not show, too.
  for (const double hidden : {0.0, scale.unit * std::sqrt(totals.count)}) {
    const double width = roundness + 2 * hidden;
    if (std::abs(value - totals.sum) <= tolerance + hidden) {
      const double reach = std::max(scale.step, totals.count > 1 ? std::abs(value - mean) : size);
      const double bits = bits_of(reach / width) + 3 * bits_of(size / (totals.largest + hidden));
      return Match{.sum_bits = telling ? bits : 0};
    }
    if (std::abs(value - mean) <= tolerance + hidden / totals.count) {
      return Match{.mean_bits = telling ? bits_of(scale.step / roundness) : 0};
    }
  }
  return std::nullopt;
}

/// In hierarchical data, a series is the sum of the others at each time.
bool TotalsJudge::is_another_series(Cells cells, const Section& section) const {
  if (group_ && (dated_ || !section.group_recurs)) return true;
  for (std::size_t place = 0; place < keys_.size(); ++place) {
    if (cells[keys_[place].column] != section.first_keys[place]) return false;
  }
  return !keys_.empty();
}

Evidence TotalsJudge::weigh(Cells cells, const SummedNumbers& numbers,
                            const Section& section) const {
  Match total;
  double matches = 0;
  double mismatches = 0;
  for (std::size_t place = 0; place < summed_.size(); ++place) {
    const double value = numbers[place];
    if (std::isnan(value) || section.columns[place].count == 0) continue;
    const auto found = match(cells[summed_[place]], value, scales_[place], section.columns[place]);
    ++(found ? matches : mismatches);
    const auto before = std::span(numbers).first(place);
    if (!found || std::ranges::count(before, value) > 0) continue;  // A copy adds nothing.
    total.sum_bits += found->sum_bits;
    total.mean_bits += found->mean_bits;
  }
  if (matches <= mismatches) return Evidence::none;
  const double sum_bits = total.sum_bits - bits_of_a_mismatch * mismatches;
  const double bits = sum_bits + total.mean_bits;
  if (lacks_key(cells)) {
    const bool word = has_word_for_key(cells);
    if (word && matches == static_cast<double>(summed_.size())) return Evidence::anywhere;
    const double needed =
        word ? bits_with_a_word : (gaps_ > 4 ? bits_among_gaps : bits_without_a_key);
    return bits >= needed ? Evidence::anywhere : Evidence::none;
  }
  // The third row of a straight line through zero is the sum of the first two.
  if (section.rows < (labelled_ ? 2U : 3U) || is_another_series(cells, section))
    return Evidence::none;
  if (sum_bits >= bits_anywhere) return Evidence::anywhere;
  return (dated_ ? sum_bits : bits) >= bits_at_an_end ? Evidence::at_an_end : Evidence::none;
}

}  // namespace bregot::command
