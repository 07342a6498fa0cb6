// Runs the series of a table as batches, though their number is known only at its end.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bregot/aggregator.hpp"
#include "model.hpp"
#include "played.hpp"
#include "rounds.hpp"

namespace bregot::command {

/// One batch: the lanes of `size` series, from `first` on. The last may not have come yet.
template <Precision Real>
struct Shelf {
  std::size_t first;
  std::size_t size;
  Aggregator<Real> mix;
};

/// Adds a shelf whenever the others are full. Their sizes depend only on their places, so a series
/// lands in the same batch wherever the blocks and tables end.
template <Precision Real>
class Shelves {
 public:
  /// `model` and `reader` must outlast it. Makes the first shelf, which checks the model.
  Shelves(Context context, const Model& model, const RoundReader& reader, bool grouped);

  /// Learns from the rounds of `block`, and forecasts its open rows.
  void play(const Block<Real>& block, const Wanted& wanted, Played<Real>& played);

  /// Enough for so many series.
  std::span<Shelf<Real>> holding(std::size_t series);

 private:
  /// What is left of one series' rows in the block.
  struct Queue {
    std::size_t slot;  // On its shelf.
    std::span<const std::size_t> rows;
    std::size_t taken = 0;  // By the call at hand.
  };

  void add();
  void play_next(Shelf<Real>& shelf, RowKind kind, const Block<Real>& block, const Wanted& wanted,
                 Played<Real>& played);
  std::size_t take(RowKind kind, const Block<Real>& block, std::size_t most);
  void gather(const Shelf<Real>& shelf, RowKind kind, const Block<Real>& block, std::size_t rounds);
  void replay(Shelf<Real>& shelf, Index rounds);
  void forecast(Shelf<Real>& shelf);
  void scatter(const Shelf<Real>& shelf, Played<Real>& played) const;
  [[noreturn]] void report(const DataError& error, const Block<Real>& block) const;

  Context context_;
  const Model* model_;
  const RoundReader* reader_;
  bool grouped_;
  std::size_t lanes_;
  std::size_t learners_;
  std::vector<Shelf<Real>> shelves_;

  std::vector<std::size_t> order_;  // The block's rows, by series.
  std::vector<Queue> queues_;       // Of the shelf at hand.
  // One call's arguments and results.
  std::vector<Real> values_, awake_, targets_;
  std::vector<Index> lengths_;
  Played<Real> traced_;
};

}  // namespace bregot::command
