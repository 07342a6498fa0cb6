#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "output/carried.hpp"
#include "run/awake_file.hpp"
#include "run/levels.hpp"
#include "run/series.hpp"
#include "run/settings.hpp"
#include "state/logged_rows.hpp"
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
  /// The rows without a target, and their labels for people.
  std::vector<std::pair<std::size_t, std::string>> pending;
  std::vector<bool> unreported;  ///< The rows that no output shows; empty without any log.
};

/// Reads a table with one column a learner and one row a round, a block at a time.
class RoundReader {
 public:
  /// Both must outlast it.
  RoundReader(const RunSettings& settings, StateFile* state);
  /// Goes on from the series of `batch`. With a state or an origin, it reads the whole table, and
  /// may take `batch` back to before the rounds that the table changes.
  template <Precision Real>
  void start(SeriesBatch<Real>& batch);

  [[nodiscard]] const LearnerColumns& learners() const { return learners_; }
  /// In the order of their first rows. Without --group there is one.
  [[nodiscard]] std::vector<Series>& series() { return series_; }
  [[nodiscard]] const std::string& source() const { return table_.source(); }
  /// Whether the rows come in another order than the table's.
  [[nodiscard]] bool rearranges() const {
    return order_.rearranges() || (logged_ && !logged_->plan().in_order);
  }
  /// Whether the rows say when they were forecast, and are played in that order.
  [[nodiscard]] bool has_origin() const { return times_.has_value(); }
  /// Null without a state or an origin.
  [[nodiscard]] LoggedRows* logged() { return logged_ ? &*logged_ : nullptr; }
  /// The header of `Block::carried`.
  [[nodiscard]] std::string carried_names() const { return carried_header(table_, carried_); }

  /// Replaces `block` with up to `most` more rows, reusing its memory, and adds their new series to
  /// `batch`. False at the end.
  template <Precision Real>
  bool read(Block<Real>& block, std::size_t most, SeriesBatch<Real>& batch);

  /// Throws the library's complaint about the row on `line`, in the file's terms.
  [[noreturn]] void refuse(const Status& status, std::size_t line) const;

 private:
  template <Precision Real>
  Index series_of_row(SeriesBatch<Real>& batch);
  template <Precision Real>
  Index take_row(SeriesBatch<Real>& batch);
  template <Precision Real>
  void log_rows(LoggedRows& logged, SeriesBatch<Real>& batch);
  void refuse_look_ahead(LoggedRows& logged) const;
  template <Precision Real>
  void append_row(Block<Real>& block, SeriesBatch<Real>& batch);
  template <Precision Real>
  void append_logged(Block<Real>& block, const LoggedRow& row);
  template <Precision Real>
  void append_awake(Block<Real>& block, std::span<const double> graded);
  template <Precision Real>
  void count_row(Block<Real>& block, bool has_target);
  void finish();
  void note_sleepers() const;

  const RunSettings* settings_;
  StateFile* state_;
  Table table_;
  std::optional<std::size_t> group_;
  Columns columns_;
  LearnerColumns learners_;
  bool adjacent_;  // Their columns follow each other in the table.
  CodeCheck codes_;
  std::vector<std::size_t> carried_;  // The labels, then the group.
  std::optional<TimePair> times_;
  TimeOrder order_;
  std::optional<AwakeFile> awake_;
  std::optional<LoggedRows> logged_;

  std::vector<Series> series_;
  std::vector<std::size_t> rows_asleep_;  // For each column of `learners_`.
  std::size_t rows_ = 0;                  // Less those passed over.
  bool any_row_ = false;
  bool any_target_ = false;
  std::size_t gaps_ = 0;  // Runs of rows without a target that a round followed.
  std::size_t first_gap_line_ = 0;
};

}  // namespace bregot::command
