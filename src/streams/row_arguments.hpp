// Checks and reads the arrays of a `SeriesRows`, which may have any strides.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "bregot/series_batch.hpp"
#include "src/core/require.hpp"
#include "src/core/wide_loops.hpp"

namespace bregot::detail {

/// How many sets of p values a row has: one, or one for each variant.
template <Precision Real>
Index copies_in(const View<const Real>& table) {
  return table.layout().rank() == 3 ? table.layout().extent(1) : 1;
}

/// The learners' cells of one row, for one variant.
template <Precision Real>
class Cells {
 public:
  Cells(const View<const Real>& table, Index row, Index variant)
      : first_(table.data() + row * table.layout().stride(0) +
               (copies_in(table) > 1 ? variant * table.layout().stride(1) : 0)),
        stride_(table.layout().stride(table.layout().rank() - 1)) {}

  Real operator[](Index learner) const { return first_[learner * stride_]; }

  void copy_to(Real* place, Index count) const {
    if (stride_ == 1) return static_cast<void>(std::copy_n(first_, count, place));
    for (Index i = 0; i < count; ++i) place[i] = (*this)[i];
  }

 private:
  const Real* first_;
  Index stride_;
};

template <Precision Real>
Real target_of(const SeriesRows<Real>& rows, Index row) {
  return rows.targets.data()[row * rows.targets.layout().stride(0)];
}

/// False only if no cell is NaN. One pass over a table without gaps is faster than one for each
/// row.
template <Precision Real>
BREGOT_WIDE_LOOPS static bool may_have_missing(const View<const Real>& table) {
  const Layout& layout = table.layout();
  Index size = 1;
  for (int axis = layout.rank(); axis-- > 0; size *= layout.extent(axis)) {
    if (layout.extent(axis) > 1 && layout.stride(axis) != size) return true;
  }
  // 0 x is ±0 unless x is NaN or infinite, and a compiler vectorises a union of bits.
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  const auto bits = [cells = table.data()](Index i) { return std::bit_cast<Bits>(0 * cells[i]); };
  Bits found = 0;
  const Index half = size / 2;  // Two at a time, so that fewer unions wait for the one before.
  for (Index i = 0; i < size - half; ++i) found |= bits(i) | bits(i + half);
  return std::bit_cast<Real>(found) != 0;
}

/// Writes p values and, unless `awake` is null, their wakefulness, which is 0 for a missing one.
template <Precision Real>
void copy_row(const SeriesRows<Real>& rows, Index row, Index variant, Real* values, Real* awake) {
  const Index learners = rows.values.layout().extent(rows.values.layout().rank() - 1);
  Cells<Real>(rows.values, row, variant).copy_to(values, learners);
  if (awake == nullptr) return;
  for (Index i = 0; i < learners; ++i) awake[i] = std::isnan(values[i]) ? 0 : 1;
  if (!rows.awake.given()) return;
  const Cells<Real> given(rows.awake, row, variant);
  for (Index i = 0; i < learners; ++i) awake[i] *= given[i];
}

/// An aggregator would refuse this too, but only once earlier rows have been learned.
template <Precision Real>
void require_no_sleepers(const SeriesRows<Real>& rows, Index learners, bool missing_sleeps) {
  for (Index row = 0; row < rows.values.layout().extent(0); ++row) {
    if (rows.targets.given() && std::isnan(target_of(rows, row))) continue;
    for (Index cell = 0; cell < copies_in(rows.values) * learners; ++cell) {
      const auto at = [&](const View<const Real>& table) {
        return Cells<Real>(table, row, cell / learners)[cell % learners];
      };
      require((!rows.awake.given() || at(rows.awake) == 1) &&
                  !(missing_sleeps && std::isnan(at(rows.values))),
              "with a delay or blocks, a budget cannot be kept among sleeping learners");
    }
  }
}

/// Throws all the `ArgumentError`s of a replay. `known` is the number of series so far.
template <Precision Real>
void check_rows(const SeriesRows<Real>& rows, const TraceRequest& wanted,
                const SeriesSettings& settings, Index known) {
  const AggregatorOptions& options = settings.options;
  const Layout& shape = rows.values.layout();
  const Index learners = std::ssize(settings.learners);
  require(shape.rank() >= 2 && shape.extent(shape.rank() - 1) == learners &&
              (copies_in(rows.values) == 1 || copies_in(rows.values) == options.batch),
          "values: the shape must be [rows, {0}] or [rows, {1}, {0}]", learners, options.batch);
  const Index count = shape.extent(0);
  for (int axis = 0; axis < shape.rank() && rows.awake.given(); ++axis) {
    require(rows.awake.layout().rank() == shape.rank() &&
                rows.awake.layout().extent(axis) == shape.extent(axis),
            "awake: it must have the shape of the values");
  }
  for (const View<const Real>* table : {&rows.values, &rows.targets, &rows.awake}) {
    require(table->device() == Device::cpu, "a SeriesBatch takes its rows in host memory");
  }

  const bool forecasting = options.loss || !options.levels.empty();
  const bool targeted = options.loss ? options.loss->has_target() : forecasting;
  require(forecasting || !wanted.forecasts, "forecasts: there are none without a loss");
  require(!wanted.intervals || !options.intervals.empty(),
          "intervals: there are none without that option");
  require(!wanted.corrections || options.debias, "corrections: there are none without debias");
  require(targeted || !rows.targets.given(),
          "targets: there are none without a loss that has them");
  const Layout& targets = rows.targets.layout();
  require(!targeted || (targets.rank() == 1 && targets.extent(0) == count),
          "targets: each of the {} rows needs one, which is NaN if it is not known yet", count);

  require(rows.names.empty() || rows.series.empty(),
          "give the series by name or by number, not both");
  const Index keys = std::ssize(rows.names) + std::ssize(rows.series);
  require(keys == count || (keys == 0 && known <= 1),
          "series: each of the {} rows needs one, but there are {}", count, keys);
  for (const Index series : rows.series) {
    require(series >= 0 && series < known, "series: there is no number {} among {}", series, known);
  }
  const bool late_budget = !options.budgets.empty() && (options.delay > 0 || options.block > 1);
  if (late_budget && (rows.awake.given() || options.bandit)) {
    require_no_sleepers(rows, learners, options.bandit);
  }
}

}  // namespace bregot::detail
