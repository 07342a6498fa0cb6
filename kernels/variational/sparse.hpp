// Sparse rows. A round works on a copy of the coordinates that its row lists. Where the rule moves
// the others too, the row is spread out instead.
#if defined(BREGOT_VARIATIONAL_SPARSE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_SPARSE_HPP
#undef BREGOT_VARIATIONAL_SPARSE_HPP
#else
#define BREGOT_VARIATIONAL_SPARSE_HPP
#endif

#include "kernels/variational/columns.hpp"
#include "kernels/variational/job.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

template <class Real>
struct SparseRow {
  Row<const Index> indices;
  Row<const Real> values;
  Index size;
  Index features;
  bool readable;  ///< Its offsets are in order and in range.

  [[nodiscard]] BREGOT_HOT Index index(Index k) const { return indices.data[k * indices.stride]; }
  [[nodiscard]] BREGOT_HOT Real value(Index k) const { return values.data[k * values.stride]; }
  [[nodiscard]] BREGOT_HOT bool misplaced(Index k) const {
    return index(k) >= features || index(k) < 0 || (k > 0 && index(k) <= index(k - 1));
  }
};

template <class Real>
BREGOT_HOT SparseRow<Real> sparse_row(const VariationalJob<Real>& job, Index round) {
  const Index begin = job.begins ? job.begins.at(round, 0) : 0;
  const Index end = job.ends ? job.ends.at(round, 0) : job.entry_count;
  const bool inside = begin >= 0 && begin <= end && end <= job.entry_count;
  const Index first = inside ? begin : 0;
  const Index size = inside ? end - begin : -1;
  return {{job.indices.data + first * job.indices.stride, job.indices.stride},
          {job.entries.data + first * job.entries.stride, job.entries.stride},
          size,
          job.features,
          inside && size <= job.sparse_entries};
}

template <class Team, class Real>
BREGOT_HOT bool is_sound(Team& team, const SparseRow<Real> row) {
  return row.readable && !team.any(row.size, [=](Index k) { return row.misplaced(k); });
}

/// Copies the state of the row's coordinates, then the intercept's, from `home`. The padding
/// repeats that last one.
template <class Team, class Real>
BREGOT_FN void gather(Team& team, const VariationalJob<Real>& job, Update update,
                      const SparseRow<Real> row, const Real* home, const Columns<Real> columns) {
  team.indices(columns.size, [&](Index k) BREGOT_LAMBDA {
    const Real* const from = home + (k < row.size ? row.index(k) : job.features);
    BREGOT_UNROLL
    for (int slot = 0; slot < VariationalJob<Real>::state_slots; ++slot) {
      if (is_used(job, update, slot)) columns.slot(slot)[k] = from[slot * job.pitch];
    }
  });
}

template <class Team, class Real>
BREGOT_FN void scatter(Team& team, const VariationalJob<Real>& job, Update update,
                       const SparseRow<Real> row, Real* home, const Columns<Real> columns) {
  team.indices(row.size + (job.intercept ? 1 : 0), [&](Index k) BREGOT_LAMBDA {
    Real* const to = home + (k < row.size ? row.index(k) : job.features);
    BREGOT_UNROLL
    for (int slot = 0; slot < VariationalJob<Real>::state_slots; ++slot) {
      if (is_used(job, update, slot)) to[slot * job.pitch] = columns.slot(slot)[k];
    }
  });
}

template <class Team, class Real>
BREGOT_FN void spread(Team& team, const SparseRow<Real> row, const Columns<Real> columns) {
  team.each_padded(columns.size, [=](auto at) { at.set(columns.row(), Pack<Real>(Real(0))); });
  team.indices(row.size, [=](Index k) { columns.row()[row.index(k)] = row.value(k); });
}

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
