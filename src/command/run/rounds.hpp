#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "output/carried.hpp"
#include "run/awake_file.hpp"
#include "run/levels.hpp"
#include "run/series.hpp"
#include "run/settings.hpp"
#include "state/state_file.hpp"
#include "table/code_check.hpp"
#include "table/columns.hpp"
#include "table/table.hpp"
#include "table/time_order.hpp"

namespace bregot::command {

/// Rows of a table that follow each other in time.
template <Precision Real>
struct Block {
  std::vector<std::size_t> lines;
  std::vector<Index> series;
  std::vector<Real> values;        ///< [rows, copies, learners]; NaN where a cell is empty.
  std::vector<Real> awake;         ///< Likewise; empty without --awake.
  std::vector<Real> targets;       ///< Empty without --target.
  CarriedCells carried;            ///< Filled only for output files.
  std::vector<std::string> times;  ///< Filled only for charts.
  std::vector<std::string> pending_labels;  ///< Of the rows without a target, for people.
};

/// Reads a table with one column a learner and one row a round, a block at a time.
class RoundReader {
 public:
  /// Both must outlast it.
  RoundReader(const RunSettings& settings, StateFile* state);
  /// Goes on from the series of `batch`. With a state, it passes over the rows that were learned.
  template <Precision Real>
  void start(SeriesBatch<Real>& batch);

  [[nodiscard]] const LearnerColumns& learners() const { return learners_; }
  /// In the order of their first rows. Without --group there is one.
  [[nodiscard]] std::vector<Series>& series() { return series_; }
  [[nodiscard]] const std::string& source() const { return table_.source(); }
  /// Whether the rows come in another order than the table's.
  [[nodiscard]] bool rearranges() const { return order_.rearranges(); }
  /// The header of `Block::carried`.
  [[nodiscard]] std::string carried_names() const { return carried_header(table_, carried_); }

  /// Replaces `block` with up to `most` more rows, reusing its memory, and adds their new series to
  /// `batch`. False at the end.
  template <Precision Real>
  bool read(Block<Real>& block, std::size_t most, SeriesBatch<Real>& batch);

  /// Throws the library's complaint about the row on `line`, in the file's terms.
  [[noreturn]] void refuse(const Status& status, std::size_t line) const;

 private:
  void watch_repeats(const KeyIndex& groups, std::span<const SeriesTotals> totals);
  template <Precision Real>
  Index series_of_row(SeriesBatch<Real>& batch);
  template <Precision Real>
  void append_row(Block<Real>& block, SeriesBatch<Real>& batch);
  template <Precision Real>
  void append_values(Block<Real>& block);
  void count_row(Series& series, bool has_target);
  void finish();
  void note_sleepers() const;

  const RunSettings* settings_;
  StateFile* state_;
  Table table_;
  std::optional<std::size_t> group_;
  Columns columns_;
  LearnerColumns learners_;
  CodeCheck codes_;
  std::vector<std::size_t> numbers_;  // The inputs, then the target.
  std::vector<std::size_t> carried_;  // The labels, then the group.
  TimeOrder order_;
  std::optional<AwakeFile> awake_;
  std::optional<Repeats> repeats_;
  bool screened_ = false;  // It has seen all rows, before they were sorted.

  std::vector<Series> series_;
  std::vector<std::size_t> rows_asleep_;  // For each column of `learners_`.
  std::size_t rows_ = 0;                  // Less those passed over.
  bool any_row_ = false;
  bool any_target_ = false;
  std::size_t gaps_ = 0;  // Runs of rows without a target that a round followed.
  std::size_t first_gap_line_ = 0;
};

}  // namespace bregot::command
