#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "bregot/status.hpp"
#include "output/carried.hpp"
#include "run/awake_file.hpp"
#include "run/levels.hpp"
#include "run/series.hpp"
#include "run/settings.hpp"
#include "state/state_file.hpp"
#include "table/columns.hpp"
#include "table/table.hpp"

namespace bregot::command {

/// How a row goes to the library. Wakefulness of all ones may round otherwise than none, so the
/// choice depends only on the series so far, and not on where a block or a table ends.
enum class RowKind : std::uint8_t {
  plain,      ///< A round before the series' first sleeper.
  masked,     ///< Any other round.
  no_target,  ///< It has no target, so it is only forecast.
};

struct RowFacts {
  std::size_t line = 0;
  std::size_t series = 0;
  std::size_t round = 0;  ///< Of its series, from 0; for a row without a target, the coming one.
  RowKind kind = RowKind::plain;
};

/// Consecutive rows of a table.
template <Precision Real>
struct Block {
  std::size_t width = 0;  ///< Of a row of `values` and `awake`: [copies, learners].
  std::vector<RowFacts> rows;
  std::vector<Real> values;
  std::vector<Real> awake;    ///< Filled only for the rows that are not plain.
  std::vector<Real> targets;  ///< Empty without a target.
  CarriedCells carried;       ///< Filled only for output files.
  std::vector<std::string>
      labels;  ///< For people; empty unless the row lacks a target or is charted.

  [[nodiscard]] std::span<const Real> values_of(std::size_t row) const {
    return std::span(values).subspan(row * width, width);
  }
  [[nodiscard]] std::span<const Real> awake_of(std::size_t row) const {
    return std::span(awake).subspan(row * width, width);
  }
};

/// Reads a table with one column a learner and one row a round, a block at a time.
class RoundReader {
 public:
  /// Both must outlast it. With a `state`, it goes on from that one's series, and passes over the
  /// rows that it has learned.
  RoundReader(const RunSettings& settings, StateFile* state);

  [[nodiscard]] const LearnerColumns& learners() const { return learners_; }
  /// In the order of their first rows. Without --group there is one.
  [[nodiscard]] std::vector<Series>& series() { return series_; }
  [[nodiscard]] const std::vector<Series>& series() const { return series_; }
  [[nodiscard]] const std::string& source() const { return table_.source(); }
  /// The header of `Block::carried`.
  [[nodiscard]] std::string carried_names() const { return carried_header(table_, carried_); }

  /// Replaces `block` with up to `most` more rows, reusing its memory. False at the end.
  template <Precision Real>
  bool read(Block<Real>& block, std::size_t most);

  /// Throws the library's complaint about the row on `line`, in the file's terms.
  [[noreturn]] void refuse(const Status& status, std::size_t line) const;

 private:
  std::size_t find_series();
  template <Precision Real>
  void append_row(Block<Real>& block);
  template <Precision Real>
  bool append_values(Block<Real>& block);
  void count_row(RowFacts& row, bool no_target, bool sleepers);
  void finish();
  void note_sleepers() const;

  const RunSettings* settings_;
  Table table_;
  std::optional<std::size_t> group_;
  Columns columns_;
  LearnerColumns learners_;
  std::vector<std::size_t> carried_;  // The labels, then the group.
  std::optional<AwakeFile> awake_;
  std::optional<Repeats> repeats_;
  bool resumed_ = false;

  std::vector<Series> series_;
  std::unordered_map<std::string, std::size_t> places_;  // Of the series, by name.
  std::vector<std::size_t> rows_asleep_;                 // For each column of `learners_`.
  std::size_t rows_ = 0;                                 // Less those passed over.
  bool any_row_ = false;
  std::size_t gaps_ = 0;  // Runs of rows without a target that a round followed.
  std::size_t first_gap_line_ = 0;
};

}  // namespace bregot::command
