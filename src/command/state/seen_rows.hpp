// What a state remembers of the rows that it has learned, in room that does not grow with them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "bregot/key_index.hpp"
#include "src/core/checkpoint/list_visitor.hpp"
#include "state/dates.hpp"
#include "table/table.hpp"

namespace bregot::command {

/// What identifies a round.
struct Fingerprint {
  std::uint64_t hash = 0;
  std::size_t evidence = 0;   ///< Grows with how unlikely another round is to be the same.
  std::uint64_t numbers = 0;  ///< Of the numbers and the words alone.
  std::uint64_t labels = 0;   ///< Of the labels and the words alone.
  bool labelled = false;

  [[nodiscard]] bool telling() const;
};

/// The columns that make up a row.
struct RowShape {
  std::vector<std::size_t> numbers;  ///< In the state's order.
  std::vector<std::size_t> words;    ///< A group, a target of labels, or pairs of words.
  std::vector<std::size_t> labels;   ///< Dates and the like; the first that is a date counts.
  std::optional<std::size_t> target;
  const KeyIndex* groups = nullptr;  ///< A group counts as its series spells it.

  // Of the table's current row.
  [[nodiscard]] bool is_round(const Table& table) const;
  [[nodiscard]] Fingerprint fingerprint(Table& table) const;
  /// Whether it fits a `SeriesTotals::last_round`, in single precision.
  [[nodiscard]] bool fits(Table& table, const std::array<double, 3>& round) const;
  [[nodiscard]] std::optional<Date> date(const Table& table) const;
};

/// Consecutive rounds. Its *head* is the fewest first ones that chance is unlikely to repeat.
struct RowRange {
  std::size_t rounds = 0;
  std::uint64_t hash = 0;
  std::size_t head_rounds = 0;
  std::uint64_t head_hash = 0;
  std::size_t evidence = 0;  ///< Of the head.

  void add(const Fingerprint& round);
  [[nodiscard]] bool telling() const;
  void visit_state(detail::ListVisitor& lists) {
    lists("rounds", rounds);
    lists("hash", hash);
    lists("head_rounds", head_rounds);
    lists("head_hash", head_hash);
    lists("evidence", evidence);
  }
};

struct SeenRows {
  static constexpr std::size_t most_tables = 1000;
  static constexpr std::size_t most_recent = 4096;

  std::vector<Calendar> calendars;  ///< One for each series.
  RowRange all;
  std::vector<RowRange> tables;  ///< The latest that taught something, with the rounds skipped.
  /// `Fingerprint::numbers` and `labels` of the latest rounds.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> recent;
  std::size_t elsewhere = 0;  ///< Rounds that a program taught the state, and no table showed.

  void add(const Fingerprint& round);
  /// Leaves `most_recent` of them.
  void trim();

  /// Whether the dates alone tell which rows have been learned.
  [[nodiscard]] bool dates_suffice() const;
  void visit_state(detail::ListVisitor& lists) {
    lists("calendars", calendars);
    lists("all", all);
    lists("tables", tables);
    lists("recent", recent, "numbers", "labels");
    lists("elsewhere", elsewhere);
  }
};

}  // namespace bregot::command
