// Which way the times of a table run.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "table/time_columns.hpp"

namespace bregot::command {

/// How to put a table's rows in time order.
struct Arrangement {
  enum class Kind : std::uint8_t {
    standing,  ///< They are in order, or nothing says that they are not.
    reversed,
    sorted,
    rival_columns,   ///< Several columns would sort them, each in another way.
    rival_readings,  ///< So would the day and the month, whichever is taken to come first.
  };

  Kind kind = Kind::standing;
  const TimeColumn* time = nullptr;  ///< Null if no column is the time.
  std::size_t reading = 0;
  bool ties_fall = false;  ///< Whether rows of one time are likelier to be newest first too.
  bool shuffled = false;   ///< Whether the times fall about as often as they rise.
  bool moves = true;       ///< Whether any step has shown a direction.
};

/// Counts the steps of some columns from each row to the next of its series.
class Trends {
 public:
  /// `table` and `columns` must outlast it.
  Trends(const Table& table, std::span<const TimeColumn> columns);

  /// Takes in a row by `cell_of(column)`, and returns whether any time fell.
  template <class CellOf>
  bool add(std::size_t series, const CellOf& cell_of) {
    const std::size_t count = columns_.size();
    if (last_.size() < (series + 1) * count) last_.resize((series + 1) * count);
    bool fell = false;
    for (std::size_t place = 0; place < count; ++place) {
      fell |= step(place, cell_of(columns_[place].column), last_[series * count + place]);
    }
    if (count > 1) compare_columns();
    return fell;
  }

  [[nodiscard]] Arrangement arrangement() const;

 private:
  struct Steps {
    std::size_t rises = 0;
    std::size_t falls = 0;
    bool possible = true;  // Every time so far can be read this way.

    [[nodiscard]] bool shuffled() const { return falls >= 4 && 2 * falls >= rises; }
  };
  struct Trend {
    std::array<Steps, 3> readings;
    int direction = 0;             // Of the latest step.
    bool steady = false;           // It has risen for long under some reading, and never fallen.
    bool readings_differ = false;  // Those with the day and the month first, at some step.
    bool differs = false;          // From an earlier column of its rank, at some step.
  };
  /// A series' latest time in one column.
  struct Latest {
    std::string text;
    std::optional<Instants> instants;  // Read only when they are needed.
  };

  bool step(std::size_t place, std::string_view cell, Latest& latest);
  void compare_columns();
  [[nodiscard]] Arrangement arrangement_by(std::size_t place) const;
  [[nodiscard]] bool moves(std::size_t place) const;
  [[nodiscard]] Arrangement choose(std::span<const std::size_t> places) const;

  const Table* table_;
  std::span<const TimeColumn> columns_;
  std::vector<Trend> trends_;
  std::vector<Latest> last_;  // [series, columns]
};

}  // namespace bregot::command
