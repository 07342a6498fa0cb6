// The rows of a table, in memory or on disk, for solvers that pass over them many times.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "src/solvers/oracle/linear_model/store.hpp"
#include "src/solvers/oracle/linear_model/vectors.hpp"

namespace bregot::hindsight {

/// Each row is `width` numbers and then a target. The work done on them is counted, in
/// multiplications rather than seconds so that results repeat.
class Design {
 public:
  using OpenStore = std::function<std::unique_ptr<ScratchStorage>()>;

  explicit Design(std::size_t width, OpenStore open = open_memory)
      : width_(width), open_(std::move(open)), store_(open_()) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t width() const { return width_; }

  /// Another store of the kind that holds the rows.
  [[nodiscard]] Store open_store() const { return Store(open_()); }

  void append(Values rows) {
    store_.write(rows_ * (width_ + 1), rows);
    rows_ += rows.size() / (width_ + 1);
  }

  /// Calls `visit(features, target)` for each row, in order.
  template <class Visit>
  void pass(const Visit& visit) {
    const std::size_t stride = width_ + 1;
    for (std::size_t first = 0; first < rows_; first += rows_in_block(stride)) {
      block_.resize(std::min(rows_in_block(stride), rows_ - first) * stride);
      store_.read(first * stride, std::span(block_));
      for (Values rest = block_; !rest.empty(); rest = rest.subspan(stride)) {
        visit(rest.first(width_), rest[width_]);
      }
    }
    spend(pass_cost * static_cast<double>(rows_ * stride));
  }

  /// Replaces each row with one of `width` features, which is no more than before.
  /// `change(features, target, new_features)` returns the new target.
  template <class Change>
  void rewrite(std::size_t width, const Change& change) {
    Vector changed(rows_in_block(width + 1) * (width + 1));
    std::size_t filled = 0;
    std::size_t written = 0;
    const auto flush = [&] {
      store_.write(written, std::span(changed).first(filled));
      written += filled;
      filled = 0;
    };
    pass([&](Values features, double target) {
      changed[filled + width] = change(features, target, std::span(changed).subspan(filled, width));
      filled += width + 1;
      if (filled == changed.size()) flush();
    });
    flush();
    width_ = width;
  }

  void allow(double work) { work_left_ = work; }
  void spend(double work) { work_left_ -= work; }
  [[nodiscard]] bool exhausted() const { return work_left_ < 0; }

 private:
  static constexpr double pass_cost = 5;  // For each number: fetching it, and a product or two.

  /// Enough to pay for a call into the system, and few enough to stay in the cache.
  static std::size_t rows_in_block(std::size_t stride) {
    return std::clamp<std::size_t>((std::size_t{1} << 17U) / stride, 1, 4096);
  }

  std::size_t width_;
  std::size_t rows_ = 0;
  OpenStore open_;
  Store store_;
  Vector block_;
  double work_left_ = std::numeric_limits<double>::infinity();
};

/// What a solver keeps about each row of a design, stored as the rows are.
template <class State>
class RowStates {
 public:
  /// Each state starts as `start(features, target)`.
  template <class Start>
  RowStates(Design& design, const Start& start) : design_(&design), store_(design.open_store()) {
    walk<false, true>(
        [&](Values features, double target, State& state) { state = start(features, target); });
  }

  /// Calls `visit(features, state)` for each row, and keeps its changes to the state.
  template <class Visit>
  void update(const Visit& visit) {
    walk<true, true>([&](Values features, double, State& state) { visit(features, state); });
  }
  /// The same without changes.
  template <class Visit>
  void read(const Visit& visit) {
    walk<true, false>([&](Values features, double, const State& state) { visit(features, state); });
  }

 private:
  template <bool Load, bool Save, class Visit>
  void walk(const Visit& visit) {
    std::size_t row = 0;
    design_->pass([&](Values features, double target) {
      const std::size_t place = row % block_rows;
      if (place == 0) {
        block_.resize(std::min(block_rows, design_->rows() - row));
        if (Load) store_.read(row, std::span(block_));
      }
      visit(features, target, block_[place]);
      if (Save && place + 1 == block_.size()) store_.write(row - place, std::span(block_));
      ++row;
    });
  }

  static constexpr std::size_t block_rows = 2048;

  Design* design_;
  Store store_;
  std::vector<State> block_;
};

}  // namespace bregot::hindsight
