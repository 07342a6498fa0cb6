// Runs the series of a table as batches, though their number is known only at its end.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bregot/aggregator.hpp"
#include "bregot/report.hpp"
#include "run/model.hpp"
#include "run/played.hpp"
#include "run/rounds.hpp"

namespace bregot::command {

/// One batch: the variants of `size` series, from `first` on. The last may not have come yet.
template <Precision Real>
struct Shelf {
  std::size_t first;
  std::size_t size;
  Aggregator<Real> mix;
};

/// The first shelf grows by one series at a time, up to a limit, so that it has no spare place and
/// can be reported as it is. After it, a shelf is added whenever the others are full. So a round's
/// batch depends only on the rows before it, and not on where blocks and tables end.
template <Precision Real>
class Shelves {
 public:
  /// All but `context` must outlast it. Makes the first shelf, which checks the model. A shelf that
  /// `state` has starts from there.
  Shelves(Context context, const RunSettings& settings, const Model& model,
          const RoundReader& reader, const StateFile* state);

  /// Learns from the rounds of `block`, and forecasts its rows without a target.
  void play(const Block<Real>& block, const Wanted& wanted, Played<Real>& played);

  /// Enough for so many series.
  std::span<Shelf<Real>> holding(std::size_t series);

  /// The report on the first shelf, which needs the setting `charted`.
  [[nodiscard]] std::string page(ReportText text);
  /// What that report has recorded; empty without one.
  [[nodiscard]] std::string history();

 private:
  /// What is left of one series' rows in the block.
  struct Queue {
    std::size_t slot;  // On its shelf.
    std::span<const std::size_t> rows;
    std::size_t taken = 0;  // By the call at hand.
  };

  [[nodiscard]] std::size_t at_most(std::size_t series) const;
  [[nodiscard]] AggregatorOptions options_for(std::size_t first, std::size_t size) const;
  [[nodiscard]] Shelf<Real> make(std::size_t first, std::size_t size) const;
  void add(std::size_t first, std::size_t size);
  void grow_first();
  void open_report(const std::string& history);
  void play_rows(std::span<std::size_t> rows, const Block<Real>& block, const Wanted& wanted,
                 Played<Real>& played);
  void play_next(Shelf<Real>& shelf, RowKind kind, const Block<Real>& block, const Wanted& wanted,
                 Played<Real>& played);
  std::size_t take(RowKind kind, const Block<Real>& block, std::size_t most);
  void gather(const Shelf<Real>& shelf, RowKind kind, const Block<Real>& block, std::size_t rounds);
  void replay(Shelf<Real>& shelf, const Block<Real>& block, Index rounds);
  void forecast(Shelf<Real>& shelf);
  void scatter(const Shelf<Real>& shelf, Played<Real>& played) const;
  [[nodiscard]] std::size_t row_of(Index problem, std::size_t round) const;
  [[noreturn]] void refuse(const DataError& error, const Block<Real>& block) const;

  Context context_;
  const RunSettings* settings_;
  const Model* model_;
  const RoundReader* reader_;
  const StateFile* state_;
  std::size_t variants_;
  std::size_t learners_;
  std::vector<Shelf<Real>> shelves_;
  std::optional<Report> report_;

  std::vector<std::size_t> order_;  // The block's rows, by series between growths.
  std::vector<Queue> queues_;       // Of the shelf at hand.
  // One call's arguments and results.
  std::vector<Real> values_, awake_, targets_;
  std::vector<Index> lengths_;
  Played<Real> traced_;
};

}  // namespace bregot::command
