// Tells a row of sums or means from a row of data, by its numbers.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "table/cells.hpp"
#include "table/date_cells.hpp"
#include "table/numbers.hpp"

namespace bregot::command {

/// Whether a cell has a word of three letters or more, and is neither a mark nor a date.
bool is_prose(std::string_view cell);

/// Up to so many columns are added up, which is evidence enough.
inline constexpr std::size_t most_summed_columns = 8;

/// A row's numbers in those columns; NaN where it has none.
using SummedNumbers = std::array<double, most_summed_columns>;

/// The totals of consecutive rows of data.
struct Section {
  struct Totals {
    double sum = 0;
    double count = 0;
    double squares = 0;
    double low = HUGE_VAL;
    double high = -HUGE_VAL;

    void add(double value) {
      sum += value;
      count += 1;
      squares += value * value;
      low = std::min(low, value);
      high = std::max(high, value);
    }
    [[nodiscard]] double largest() const { return std::max({high, -low, 0.0}); }
    /// Whether the numbers seem to be zeros and ones.
    [[nodiscard]] bool binary() const { return low >= 0 && high <= 1 && squares == sum; }
  };

  std::array<Totals, most_summed_columns> columns{};
  std::size_t rows = 0;
  std::vector<std::string> first_keys;  ///< The first row's dates and counters.
  std::string first_group;
  bool group_recurs = false;

  /// Adds the rows of a later section.
  void extend(const Section& later);
};

/// What a row's numbers say for its being a section's totals.
enum class Evidence : std::uint8_t {
  none,
  at_an_end,  ///< Enough for a row at the top or the bottom of the table, where chance has one try.
  anywhere,
};

/// What a row holds of a section, in every column.
struct Statistic {
  enum class Kind : std::uint8_t { least, greatest, count, sum, mean, deviation };

  Kind kind = Kind::least;
  double bits = 0;  ///< How unlikely the match is. Data repeats its extremes, so those have none.
};

/// Knows the form of a table's rows from the sample.
class TotalsJudge {
 public:
  /// `sample` has rows of the table's full width. `group` is the column of --group.
  TotalsJudge(const std::vector<std::vector<std::string>>& sample, std::optional<Decimal> decimal,
              std::optional<std::size_t> group, std::size_t most_summed);

  /// The columns that are added up.
  [[nodiscard]] const std::vector<std::size_t>& summed() const { return summed_; }
  /// The decimal mark, if one is known so far.
  [[nodiscard]] std::optional<Decimal> decimal() const { return decimal_; }
  /// Whether this column has dates, a counter or numbers, where words are out of place.
  [[nodiscard]] bool is_typed(std::size_t column) const;

  SummedNumbers read(Cells cells);
  void add(Section& section, Cells cells, const SummedNumbers& numbers) const;
  /// `read`, `may_match` and `add` at once, for a row far from the table's ends. False, with
  /// nothing added, unless it has its keys and short numbers that are no sums. Those go to
  /// `by_column`.
  bool add_ordinary(Section& section, const Section& earlier, Cells cells,
                    std::span<double> by_column) const;

  /// Whether the row lacks a date or a counter that the others have.
  [[nodiscard]] bool lacks_key(Cells cells) const;
  /// Whether it has a word in its place.
  [[nodiscard]] bool has_word_for_key(Cells cells) const;
  /// Whether all its numbers are far larger than the other rows'.
  [[nodiscard]] bool is_outsize(const SummedNumbers& numbers) const;
  /// A quick test that nearly every row of data fails. Totals of `section`, or of it with the
  /// `earlier` rows, pass it unless they lack a key.
  [[nodiscard]] bool may_match(Cells cells, const SummedNumbers& numbers, const Section& section,
                               const Section& earlier) const;
  [[nodiscard]] Evidence weigh(Cells cells, const SummedNumbers& numbers,
                               const Section& section) const;
  /// Nothing for a row that has its date.
  [[nodiscard]] std::optional<Statistic> statistic_of(Cells cells, const SummedNumbers& numbers,
                                                      const Section& section) const;

 private:
  /// A column of dates, or of whole numbers that count up or down.
  struct Key {
    std::size_t column = 0;
    TimeKind kind = TimeKind::none;  // None for a counter.
    std::string usual;               // One of its cells.
  };
  /// Of a summed column, in the sample.
  struct Scale {
    double unit = 1;    // Of its last digit.
    double step = 0;    // From one row to the next, as a rule.
    double filled = 0;  // The share of cells that have a number.
    double level = 0;   // The usual size of a number.
  };
  struct Match {
    double sum_bits = 0;
    double mean_bits = 0;
    bool exact = true;  // Without digits that the table does not show.
  };

  void classify(const std::vector<std::vector<std::string>>& sample, std::size_t column);
  [[nodiscard]] bool may_lack_key(Cells cells) const;
  [[nodiscard]] std::optional<Match> match(std::string_view cell, double value, const Scale& scale,
                                           const Section::Totals& totals) const;
  [[nodiscard]] bool is_another_series(Cells cells, const Section& section) const;

  std::optional<Decimal> decimal_;
  std::optional<std::size_t> group_;
  std::vector<Key> keys_;
  std::vector<std::size_t> numeric_;
  std::vector<std::size_t> summed_;  // The most telling of those.
  std::vector<Scale> scales_;
  std::size_t gaps_ = 0;  // Sampled rows with an empty key.
  bool dated_ = false;
  bool labelled_ = false;  // By a column of words.
};

}  // namespace bregot::command
