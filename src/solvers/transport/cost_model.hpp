// A cost, laid out as the kernel reads it.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "bregot/cost.hpp"
#include "kernels/transport/job.hpp"
#include "src/core/buffer.hpp"

namespace bregot::detail {

/// A table's costs, [sources, row pitch], in the memory of the back end that copied them.
class CostEntries {
 public:
  CostEntries(std::shared_ptr<Backend> backend, Index size)
      : backend_(std::move(backend)), entries_(Buffer<double>::zeros(*backend_, size)) {}

  [[nodiscard]] const Backend& backend() const { return *backend_; }
  [[nodiscard]] double* data() const { return entries_.data(); }
  /// The first call waits, if they are on a device.
  [[nodiscard]] std::span<const double> on_host() const;

 private:
  std::shared_ptr<Backend> backend_;
  Buffer<double> entries_;
  mutable std::once_flag downloaded_;
  mutable std::vector<double> host_copy_;
};

class CostModel {
 public:
  struct Points {
    Index count = 0;
    std::vector<int> ranks;           ///< Empty if the places are the caller's indices.
    std::vector<int> order;           ///< The reverse; -1 at the places of the other side.
    std::vector<double> coordinates;  ///< [dimensions, pitch]

    [[nodiscard]] Index place(Index i) const {
      return ranks.empty() ? i : ranks[static_cast<std::size_t>(i)];
    }
  };

  std::string name;
  CostKind kind = CostKind::matrix;
  Points targets;
  Points sources;
  bool one_set = false;     ///< The targets are the sources.
  bool symmetric = false;   ///< But for a tilt.
  Index shared_places = 0;  ///< The length of one list that holds both sides, or else 0.
  Index dimensions = 0;
  double slope = 0;
  double tilt = 0;
  std::shared_ptr<const CostEntries> entries;
  std::vector<double> criteria;  ///< The targets', as they were given, for checkpoints.

  double least = 0;         ///< No cost is lower.
  double largest = 0;       ///< No finite cost is higher.
  double largest_stay = 0;  ///< The largest size of a cost on a square table's diagonal.
  bool forbids = false;

  [[nodiscard]] Index places(const Points& side) const {
    return shared_places > 0 ? shared_places : side.count;
  }
  [[nodiscard]] Index pitch() const {
    return pitch_for(std::max(places(targets), places(sources)));
  }
  /// Rows that are a multiple of 4 KiB apart would compete for the same sets of a cache.
  [[nodiscard]] Index row_pitch() const {
    const Index tight = pitch_for(places(targets));
    return tight % 512 == 0 ? tight + 32 : tight;
  }

  /// By the caller's indices.
  [[nodiscard]] double at(Index target, Index source) const;
  /// Whether a square table can be the cost of a set of points to itself, and not to another set.
  [[nodiscard]] bool is_self_cost() const;
  /// The same cost on criteria with both sides in one list of places, so that mass can also move
  /// within each side.
  [[nodiscard]] CostModel with_shared_places() const;
  /// The median over the learners of the least that moving costs more than staying, where it costs
  /// more at all; or else 0. The targets must be the sources.
  [[nodiscard]] double neighbour_cost() const;
  /// The largest Σ_j π_j C_ij over the targets, with `largest` for a forbidden move. `prior` is by
  /// place. Takes O(p) unless the cost is a matrix.
  [[nodiscard]] double farthest(std::span<const double> prior) const;
};

}  // namespace bregot::detail
