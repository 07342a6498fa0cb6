// Evaluates a set a tile of rounds at a time, so that memory does not grow with their number.
#pragma once

#include "kernels/learners/job.hpp"
#include "src/core/staging.hpp"
#include "src/core/status_log.hpp"

namespace bregot::detail {

template <class Real>
class Evaluator {
 public:
  Evaluator(Backend& backend, const SetPlan<Real>& set);

  /// [d], or with `many` [T, d].
  [[nodiscard]] Operand<const Real> features(const View<const Real>& view, bool many) const;

  /// Calls `use(first)` for each tile of the rounds, once `job` has its values and `other.table`
  /// points at its part of `other`. Without features, the tile holds its one round already.
  template <class T, class Use>
  void in_tiles(Index rounds, const Operand<const Real>& features, Binding<T> other, Use use) {
    Index done = 0;
    const auto run_staged = [&](Index count) {
      const Table<T> staged = other.table;
      for (const Index end = done + count; done < end; done += job.rows) {
        job.rows = std::min(tile_rows_, end - done);
        fill(features.data != nullptr);
        use(done);
        if (done + job.rows == end) continue;
        job.features.data += job.rows * job.features.round_stride;
        other.table.data += job.rows * other.table.round_stride;
      }
      other.table = staged;  // From where an output is fetched.
    };
    staging_.in_tiles(round_axis, rounds, run_staged, Binding{features, job.features}, other);
  }

  /// The most rounds in a tile.
  [[nodiscard]] Index tile_rows() const { return tile_rows_; }
  /// Runs one step of `job`.
  void run(SetStep step, Index items = 0);
  /// The tile's forecasts or losses, [rows, p].
  [[nodiscard]] View<const Real> values() const;

  LearnerJob<Real> job;

 private:
  void fill(bool from_features);

  Backend* backend_;
  Index tile_rows_;
  Buffer<Real> inputs_;
  Buffer<Real> tile_;
  Staging staging_;
  std::unique_ptr<Runner<LearnerJob<Real>>> runner_;
};

/// What turns a set's margins into forecasts, or into the logarithms of its probabilities.
template <class Real>
Finish forecast_finish(const SetPlan<Real>& set) {
  if (set.classes > 1) return Finish::log_probabilities;
  return set.link == Link::identity ? Finish::none : Finish::link;
}

/// `LearnerSet::evaluate`, with its workspace.
template <class Real>
class Tabulator {
 public:
  Tabulator(Backend& backend, const SetPlan<Real>& set);
  void evaluate(View<const Real> features, View<Real> forecasts);

 private:
  StatusLog status_log_;
  Evaluator<Real> evaluator_;
};

}  // namespace bregot::detail
