// A team across the grid that can hold a problem's running sums in its blocks' shared memory.
// Where a column is changes no bit: a thread has the same packs in either place.
#pragma once

#include "kernels/cuda/long_rounds_launch.hpp"
#include "kernels/cuda/row_teams.cuh"

namespace bregot::detail::gpu {

template <class R>
class HeldStateTeam : public TeamOf<HeldStateTeam<R>, R, GridGroup<R>> {
  using Base = TeamOf<HeldStateTeam, R, GridGroup<R>>;
  using Base::group_;
  using Base::width;
  static constexpr int columns = running_columns<R>;

 public:
  using Real = R;
  using Column = int;
  static constexpr bool flushes = true;

  /// H comes first, since a round uses it most.
  static constexpr Column sums = 0;
  static constexpr Column sum_errors = columns / 2 - 1;
  static constexpr Column totals = columns / 2;
  static constexpr Column total_errors = columns - 1;

  /// A pack of each column, in registers. All are read before the pass and written after it, so the
  /// loads are in flight together. The compiler drops those that the pass does not use.
  struct Packs {
    std::array<Pack<Real>, columns> of;
    bool changed = false;
  };

  struct Cursor : Place<Real, Index> {
    int cell;  ///< The pack's place in a held column.
    Packs& packs;

    BREGOT_FN Pack<Real> operator()(Column column) const { return packs.of[column]; }
    BREGOT_FN void set(Column column, Pack<Real> pack) const {
      packs.of[column] = pack;
      packs.changed = true;
    }
    BREGOT_FN Pack<Real> operator()(Row<const Real> row) const {
      return read_pack(row, is_wide(row), this->index, this->count);
    }
    BREGOT_FN void set(Row<Real> row, Pack<Real> pack) const {
      write_pack(row, is_wide(row), this->index, this->count, pack);
    }
  };

  BREGOT_FN HeldStateTeam(const RoundsJob<Real>& job, const LongRoundsLaunch<Real>& launch,
                          Index problem)
      : Base(launch.grid),
        job_(job),
        launch_(launch),
        whole_packs_((size() / width - group_.rank() + group_.size() - 1) / group_.size()),
        offset_(problem * size()) {}

  BREGOT_FN Index size() const { return job_.learners; }

  /// Brings the columns that fit to shared memory, unless they are there.
  BREGOT_FN void hold_columns() { move_columns(launch_.held_columns); }
  BREGOT_FN void store_columns() { move_columns(0); }

  using Base::expect;
  /// A row too long for shared memory would leave the cache again before its turn.
  BREGOT_FN void expect(Row<const Real> input) {
    if (launch_.held_columns > 0) this->prefetch_row(input);
  }

  /// Calls `flush` now and then, so that no float sum has more than a few hundred terms.
  template <class Pass, class Flush>
  BREGOT_FN void visit(Index /*begin*/, Index /*end*/, Pass pass, Flush flush) {
    Index index = group_.rank() * width;
    int cell = threadIdx.x;
#pragma unroll 1
    for (int done = 1; done <= whole_packs_; ++done) {
      apply(pass, {index, width}, cell);
      if (done % 32 == 0) flush();
      index += group_.size() * width;
      cell += blockDim.x;
    }
    if (index < size()) apply(pass, {index, static_cast<int>(size() - index)}, cell);
  }

 private:
  BREGOT_FN Pack<Real>* shared(Column column) const {
    return dynamic_shared<Pack<Real>>() + column * launch_.held_packs;
  }
  BREGOT_FN Row<Real> global(Column column) const {
    const Table<Real>& value = column < totals ? job_.sums : job_.totals;
    const Table<Real>& error = column < totals ? job_.sum_errors : job_.total_errors;
    return {(column == sums || column == totals ? value : error).data + offset_};
  }

  /// Calls `use(column, is_held)` for each, with just one branch if all are held.
  template <class Use>
  BREGOT_FN void each_column(Use use) const {
    if (held_ == columns) return repeat<columns>([&](int k) BREGOT_LAMBDA { use(k, true); });
    repeat<columns>([&](int k) BREGOT_LAMBDA { use(k, k < held_); });
  }

  template <class Pass>
  BREGOT_FN void apply(Pass pass, Place<Real, Index> place, int cell) const {
    Packs packs;
    const Cursor at{place, cell, packs};
    each_column([&](Column k, bool is_held) BREGOT_LAMBDA {
      packs.of[k] = is_held ? shared(k)[cell] : at(Row<const Real>{global(k).data});
    });
    pass(at);
    if (!packs.changed) return;
    each_column([&](Column k, bool is_held) BREGOT_LAMBDA {
      if (is_held) {
        shared(k)[cell] = at(k);
      } else {
        at.set(global(k), at(k));
      }
    });
  }

  BREGOT_FN void move_columns(int held) {
    if (held == held_) return;
    this->each([&](Cursor at) BREGOT_LAMBDA {
      repeat<columns>([&](int k) BREGOT_LAMBDA {
        if (k < held) shared(k)[at.cell] = at(k);
        if (k < held_) at.set(global(k), at(k));
      });
    });
    held_ = held;
  }

  const RoundsJob<Real>& job_;
  const LongRoundsLaunch<Real>& launch_;
  int whole_packs_;  // Of this thread.
  Index offset_;     // The problem's, in the state's tables.
  int held_ = 0;     // The first so many columns are in shared memory.
};

}  // namespace bregot::detail::gpu
