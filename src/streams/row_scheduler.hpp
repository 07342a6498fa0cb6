// Turns interleaved rows of many series into batched calls of their aggregators, and back.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "src/streams/series_store.hpp"

namespace bregot::detail {

/// Rows of one kind can share a call.
enum class RowKind : std::uint8_t {
  plain,      ///< A round without a wakefulness, in which NaN puts a learner to sleep.
  masked,     ///< A round of a series that has needed a wakefulness.
  no_target,  ///< It is only forecast.
};

/// Between replays it keeps only memory, and the count for `SeriesRows::continues`.
template <Precision Real>
class RowScheduler {
 public:
  /// As `SeriesBatch::replay`.
  void replay(SeriesStore<Real>& store, const SeriesRows<Real>& rows, TraceRequest wanted,
              SeriesTrace<Real>& trace);

 private:
  struct Row {
    Index series;
    Index round;  // Of its series; for a row without a target, the coming one.
    RowKind kind;
    bool played = false;
    Index ahead = 0;  // The rows without a target that came since the last round of its series.
  };
  /// What `classify` changes in a series' records, as it was before the replay.
  struct EarlierRecords {
    Index series;
    Index rounds;
    double full_spend;
    std::array<double, 3> last_round;
    bool has_sleepers;
    bool masked;
  };
  /// What is left of one series' rows.
  struct Queue {
    Index slot;  // In its part.
    std::span<const Index> rows;
    Index taken = 0;  // By the call at hand.
  };
  struct BadRow {
    Index row;
    Status status;
  };

  void look_up_series();
  void classify();
  void save_records(Index series);
  void count_round(Index row, Row& facts, bool complete);
  void note_last_rounds();
  void count_only_played_rows();
  void play_all();
  void play_rows(std::span<Index> rows);
  void play_next(SeriesPart<Real>& part, RowKind kind);
  Index take(RowKind kind, Index most);
  [[nodiscard]] const Real* rows_in_place(const SeriesPart<Real>& part, RowKind kind) const;
  void gather(const SeriesPart<Real>& part, RowKind kind, Index rounds);
  void learn(SeriesPart<Real>& part, Index rounds);
  void forecast(SeriesPart<Real>& part);
  void scatter(const SeriesPart<Real>& part) const;
  void count_coverage();
  [[nodiscard]] Index row_of(Index problem, Index round) const;
  void record(const SeriesPart<Real>& part, const DataError& error);
  void raise_bad_rows() const;

  // The replay at hand.
  SeriesStore<Real>* store_ = nullptr;
  const SeriesRows<Real>* given_ = nullptr;
  TraceRequest wanted_;
  SeriesTrace<Real>* trace_ = nullptr;
  std::vector<Row> rows_;
  std::unordered_map<Index, Index> waiting_;  // The next `Row::ahead`, by series, unless it is 0.
  std::vector<EarlierRecords> earlier_;
  std::vector<bool> in_earlier_;      // By series.
  std::vector<Index> order_;          // The rows, by series between growths.
  std::vector<Queue> queues_;         // Of the part at hand.
  std::map<Index, BadRow> bad_rows_;  // The first of each problem.

  // One call's arguments and results.
  std::vector<Real> values_, awake_, targets_;
  const Real* in_place_ = nullptr;  // If given, the values, which then need no copy.
  std::vector<Index> lengths_, ahead_;
  SeriesTrace<Real> played_;
};

}  // namespace bregot::detail
