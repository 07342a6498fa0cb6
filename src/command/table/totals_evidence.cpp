// A match counts by how unlikely it is to come by chance, in bits: the logarithm of how far the
// number could have been off, over how far it may be off. So zeros and ones, constants and round
// numbers count for little.
#include <algorithm>
#include <cmath>
#include <span>

#include "table/number_form.hpp"
#include "table/totals.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr double bits_with_a_word = 3;
constexpr double bits_without_a_key = 8;
constexpr double bits_among_gaps = 24;  // Where rows often lack their key.
constexpr double bits_at_an_end = 16;
constexpr double bits_anywhere = 32;
constexpr double bits_of_a_mismatch = 8;
constexpr double bits_unlike_binary = 8;

double bits_of(double ratio) { return ratio > 1 ? std::log2(ratio) : 0; }

}  // namespace

std::optional<TotalsJudge::Match> TotalsJudge::match(std::string_view cell, double value,
                                                     const Scale& scale,
                                                     const Section::Totals& totals) const {
  const double size = std::abs(value);
  const double mean = totals.sum / totals.count;
  const double tolerance = unit_of(cell, decimal_) / 2 + 1e-9 * size;
  const double roundness = std::max(unit_of(cell, decimal_, true), 2 * tolerance);
  const bool telling = value != 0 && (size != totals.largest() || totals.count == 1);
  // A spreadsheet adds up the digits that it does not show, too.
  for (const double hidden : {0.0, scale.unit * std::sqrt(totals.count)}) {
    const double width = roundness + 2 * hidden;
    if (std::abs(value - totals.sum) <= tolerance + hidden) {
      const double reach = std::max(scale.step, totals.count > 1 ? std::abs(value - mean) : size);
      const double bits = bits_of(reach / width) + 3 * bits_of(size / (totals.largest() + hidden));
      return Match{.sum_bits = telling ? bits : 0, .exact = hidden == 0};
    }
    if (std::abs(value - mean) <= tolerance + hidden / totals.count) {
      return Match{.mean_bits = telling ? bits_of(scale.step / roundness) : 0,
                   .exact = hidden == 0};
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
  double unlike_binary = 0;  // Values other than 0 and 1, below a column of those.
  for (std::size_t place = 0; place < summed_.size(); ++place) {
    const double value = numbers[place];
    if (std::isnan(value) || section.columns[place].count == 0) continue;
    const auto found = match(cells[summed_[place]], value, scales_[place], section.columns[place]);
    ++(found ? matches : mismatches);
    total.exact = total.exact && found && found->exact;
    if (section.columns[place].binary() && value != 0 && value != 1) ++unlike_binary;
    const auto before = std::span(numbers).first(place);
    if (!found || std::ranges::count(before, value) > 0) continue;  // A copy adds nothing.
    total.sum_bits += found->sum_bits;
    total.mean_bits += found->mean_bits;
  }
  if (matches <= mismatches) return Evidence::none;
  const double sum_bits = total.sum_bits - bits_of_a_mismatch * mismatches;
  const bool complete = matches == static_cast<double>(summed_.size());
  double bits = sum_bits + total.mean_bits;
  if (complete && total.exact && section.rows >= 3)
    bits += bits_unlike_binary * std::min(unlike_binary, 2.0);
  if (lacks_key(cells)) {
    const bool word = has_word_for_key(cells);
    if (word && complete) return Evidence::anywhere;
    const double needed =
        word ? bits_with_a_word : (gaps_ > 4 ? bits_among_gaps : bits_without_a_key);
    return bits >= needed ? Evidence::anywhere : Evidence::none;
  }
  // The third row of a straight line through zero is the sum of the first two.
  if (section.rows < (labelled_ ? 2U : 3U) || is_another_series(cells, section))
    return Evidence::none;
  // Without a label, a row at the means may be a wave's crossing of its middle.
  if ((labelled_ && !dated_ ? bits : sum_bits) >= bits_anywhere) return Evidence::anywhere;
  // A few small numbers say little, so there the label decides.
  if (complete && total.exact &&
      is_one_of(cells[0], {"total", "totals", "grand total", "sum", "mean", "average"}))
    return Evidence::at_an_end;
  return (dated_ ? sum_bits : bits) >= bits_at_an_end ? Evidence::at_an_end : Evidence::none;
}

std::optional<Statistic> TotalsJudge::statistic_of(Cells cells, const SummedNumbers& numbers,
                                                   const Section& section) const {
  using enum Statistic::Kind;
  if (group_ || section.rows < 3 || (!keys_.empty() && !lacks_key(cells))) return std::nullopt;
  const auto matched = [&](Statistic::Kind kind, const auto& of) -> std::optional<Statistic> {
    Statistic found{kind};
    bool varies = false;
    for (std::size_t place = 0; place < summed_.size(); ++place) {
      const Section::Totals& totals = section.columns[place];
      if (totals.count < 2) continue;
      const std::string_view cell = cells[summed_[place]];
      const double value = numbers[place];
      const double tolerance =
          kind < sum ? 0 : 0.51 * unit_of(cell, decimal_) + 1e-9 * std::abs(value);
      if (!(std::abs(value - of(totals)) <= tolerance)) return std::nullopt;
      varies = varies || totals.low < totals.high;
      if (kind >= sum && std::ranges::count(std::span(numbers).first(place), value) == 0) {
        found.bits += bits_of(scales_[place].step / unit_of(cell, decimal_, true));
      }
    }
    return varies ? std::optional(found) : std::nullopt;
  };
  using Column = const Section::Totals&;
  const auto deviation_with = [](double lost) {  // Degrees of freedom.
    return [=](Column its) {
      return std::sqrt(std::max(its.squares - its.sum * its.sum / its.count, 0.0) /
                       (its.count - lost));
    };
  };
  for (const std::optional<Statistic>& found :
       {matched(least, [](Column its) { return its.low; }),
        matched(greatest, [](Column its) { return its.high; }),
        matched(count, [](Column its) { return its.count; }),
        matched(sum, [](Column its) { return its.sum; }),
        matched(mean, [](Column its) { return its.sum / its.count; }),
        matched(deviation, deviation_with(1)), matched(deviation, deviation_with(0))}) {
    if (found) return found;
  }
  return std::nullopt;
}

}  // namespace bregot::command
