// The GPU's row teams: a group of threads, with the row in registers or in memory. Each thread
// keeps the same packs of a row throughout, so passes need no barrier between them.
#pragma once

#include "kernels/cuda/access.cuh"
#include "kernels/cuda/groups.cuh"

namespace bregot::detail::gpu {

/// One pack's place in a row. Only its first `count` lanes exist.
template <class Real, class Int>
struct Place {
  Int index;
  int count;

  BREGOT_FN Mask<Real> before(Index learner) const {
    const Int ahead = static_cast<Int>(learner) - index;
    return by_lane<Mask<Real>>([&](int k) { return k < ahead; });
  }
  BREGOT_FN void fetch_ahead() const {}  // Other warps hide the latency.

  template <class T, class Terms>
  BREGOT_FN void fold(T& reduction, const Terms& terms) const {
    repeat<pack_width<Real>>([&](int lane) BREGOT_LAMBDA {
      if (lane < count) reduction.fold([&](int k) { return terms[k][lane]; });
    });
  }
};

/// The solver's view of a row. Packing the survivors would cost a GPU more than it saves.
template <class Team>
struct WholeRow {
  using Real = typename Team::Real;

  Team& team;
  typename Team::Column scores;
  typename Team::Column weights;
  bool weighted;

  BREGOT_FN void keep_from(Real /*cut_off*/) const {}

  template <int Count, class Terms>
  BREGOT_FN std::array<Real, Count> sum(Terms terms) const {
    return team.template reduce<Count>(
        [&](auto at) { return terms(at(scores), weighted ? at(weights) : Pack<Real>(1)); });
  }
};

/// What does not depend on where the row is kept.
template <class Derived, class R, class Group>
class TeamOf {
 public:
  using Real = R;
  static constexpr bool minds_branches = false;
  static constexpr bool minds_traffic = false;
  static constexpr bool checks_missing_late = false;

  BREGOT_FN bool leads() const { return group_.rank() == 0; }
  BREGOT_FN Share share(Index problems) const { return {group_.team(), problems, group_.teams()}; }
  static BREGOT_FN void raise(int* flag) { atomicOr(flag, 1); }
  BREGOT_FN void expect(Row<const Real> /*input*/, Row<Real> /*output*/) const {}
  BREGOT_FN void expect(const Real& scalar) const { prefetch(&scalar); }

  template <class T>
  BREGOT_FN T read(const T& from) const {
    return read_together(group_.lanes(), from);
  }
  /// A copy to work on through many rounds.
  BREGOT_FN RunningTotals hold(const RunningTotals& from) const { return read(from); }
  template <class T>
  BREGOT_FN void write(T& to, const T& record) const {
    if (group_.rank() < warp_size) write_together(group_.lanes(), to, record);
  }

  template <class Pass>
  BREGOT_FN void each(Pass pass) {
    self().visit(0, self().size(), pass, [] {});
  }

  template <class Column, class Work>
  BREGOT_FN void each_learner(Column column, Work work) {
    each([&](auto at) BREGOT_LAMBDA {
      const Pack<Real> values = at(column);
      repeat<width>([&](int lane) BREGOT_LAMBDA {
        if (lane < at.count) work(Index{at.index} + lane, values[lane]);
      });
    });
  }

  /// `pass` returns an array of packs: the first `Sums` are summed, and of the rest the maximum is
  /// taken. Packs that lie outside [begin, end) may be left out.
  template <int Sums, class Pass>
  BREGOT_FN auto reduce(Index begin, Index end, Pass pass) {
    using Terms = decltype(pass(std::declval<typename Derived::Cursor>()));
    Reduction<Sums, Real, std::tuple_size_v<Terms>> total, recent;
    const auto flush = [&]() BREGOT_LAMBDA {
      total.fold([&](int k) { return recent.values[k]; });
      recent = {};
    };
    self().visit(begin, end, [&](auto at) BREGOT_LAMBDA { at.fold(recent, pass(at)); }, flush);
    if constexpr (Derived::flushes) {
      flush();
    } else {
      total = recent;
    }
    group_.combine(total);
    return total.values;
  }
  template <int Sums, class Pass>
  BREGOT_FN auto reduce(Pass pass) {
    return reduce<Sums>(0, self().size(), pass);
  }

  template <class Column>
  BREGOT_FN WholeRow<Derived> active_set(Column scores, Column weights, bool weighted) {
    return {self(), scores, weights, weighted};
  }

 protected:
  static constexpr int width = pack_width<Real>;

  template <class Plan>
  BREGOT_FN explicit TeamOf(const Plan& plan) : group_(plan) {}
  BREGOT_FN Derived& self() { return static_cast<Derived&>(*this); }

  /// Starts to bring a row into the cache.
  BREGOT_FN void prefetch_row(Row<const Real> row) {
    if (row.stride != 1) return;
    each([&](auto at) {
      if (at.count > 0) prefetch(row.data + at.index);
    });
  }

  Group group_;
};

/// A row's way to or from the registers, through the team's part of shared memory.
template <class Group, class T, int Packs>
struct StagedRow {
  using Real = std::remove_const_t<T>;

  BREGOT_FN StagedRow(Group team, Row<T> row, int size) : copy{team.copiers(row, size)} {
    const int shift = __ffs(team.size()) - 1;
    const bool merged = copy.group.size() != team.size();
    const int before = merged ? (copy.group.rank() >> shift) * size : 0;
    copy.far = {row.data - before, row.stride};
    copy.tile =
        dynamic_shared<Real>() + (threadIdx.x - copy.group.rank()) * (Packs * pack_width<Real>);
    copy.size = merged ? (copy.group.size() >> shift) * size : size;
    own = {copy.tile + before};
  }

  StagedCopy<Group, T> copy;
  Row<Real> own;  ///< This team's row, within the copy's tile.
};

/// Which packs of a row a thread holds. They count down from the row's end, so that only the first
/// can be partial and the others need no test for each lane.
template <class Real, int Packs>
struct Holding {
  using Held = std::array<Pack<Real>, Packs>;

  template <class Group>
  BREGOT_FN Holding(const Group& team, int row_size)
      : size(row_size), step(team.size() * pack_width<Real>), end(0) {
    BREGOT_UNROLL
    for (int k = 1; k < Packs; ++k) end += k * step < size ? step : 0;
    index = end + team.rank() * pack_width<Real>;
  }

  /// The same for the whole team. Otherwise the count is 0 or less.
  BREGOT_FN bool exists(int k) const { return k == 0 || k * step < size; }
  BREGOT_FN Place<Real, int> place(int k) const {
    return {index - k * step, k == 0 ? size - index : (exists(k) ? pack_width<Real> : 0)};
  }

  template <class T>
  BREGOT_FN Held read(Row<T> row, bool wide) const {
    Held held;
    BREGOT_UNROLL
    for (int k = 0; k < Packs; ++k) held[k] = read_pack(row, wide, place(k).index, place(k).count);
    return held;
  }
  BREGOT_FN void write(Row<Real> row, bool wide, const Held& held) const {
    BREGOT_UNROLL
    for (int k = 0; k < Packs; ++k) write_pack(row, wide, place(k).index, place(k).count, held[k]);
  }

  int size;
  int step;
  int end;
  int index;
};

// Out of line, since inlined for every column they make up most of a kernel.
template <int Packs, class Group, class Real>
__device__ __noinline__ std::array<Pack<Real>, Packs> read_staged(Group team, const Real* row,
                                                                  Index stride, int size) {
  const StagedRow<Group, const Real, Packs> staged(team, {row, stride}, size);
  staged.copy.gather();
  const auto held = Holding<Real, Packs>(team, size).read(staged.own, false);
  staged.copy.group.sync();
  return held;
}

template <int Packs, class Group, class Real>
__device__ __noinline__ void write_staged(Group team, Real* row, Index stride, int size,
                                          std::array<Pack<Real>, Packs> held) {
  const StagedRow<Group, Real, Packs> staged(team, {row, stride}, size);
  staged.copy.group.sync();
  Holding<Real, Packs>(team, size).write(staged.own, false, held);
  staged.copy.scatter();
}

/// A column is the number of its slot, which is a constant once everything is inlined.
template <class Job, class Group>
class RegisterTeam : public TeamOf<RegisterTeam<Job, Group>, typename Job::Real, Group> {
  using Base = TeamOf<RegisterTeam, typename Job::Real, Group>;
  using Base::group_;
  static constexpr int packs = Limits<Job>::packs;

 public:
  using Real = typename Job::Real;
  using Column = int;
  using Registers = Pack<Real>[Job::slots];
  static constexpr bool flushes = false;

  struct Cursor : Place<Real, int> {
    Registers& registers;

    BREGOT_FN Pack<Real> operator()(Column column) const { return registers[column]; }
    BREGOT_FN void set(Column column, Pack<Real> pack) const { registers[column] = pack; }
  };

  /// The registers lie outside, so that the compiler can tell them from the other members.
  BREGOT_FN RegisterTeam(const Job& job, const Launch<Real>& launch, Registers (&registers)[packs])
      : Base(launch),
        holding_(group_, static_cast<int>(job.learners)),
        registers_(registers),
        teams_(launch.teams) {}

  /// A step that comes with the launch takes no register.
  BREGOT_FN Share share(Index problems) const { return {group_.team(), problems, teams_}; }
  BREGOT_FN Index size() const { return holding_.size; }
  /// Cleared, or the compiler would keep the old values for paths that it cannot rule out.
  BREGOT_FN Column scratch(int slot) {
    BREGOT_UNROLL
    for (Registers& registers : registers_) registers[slot] = Real(0);
    return slot;
  }
  BREGOT_FN Column stage(Row<Real> /*row*/, int slot) const { return slot; }

  /// In shared memory, after the rows' tiles, since the registers are for the columns.
  BREGOT_FN RunningTotals& hold(const RunningTotals& from) const {
    Real* const end = dynamic_shared<Real>() + blockDim.x * (packs * pack_width<Real>);
    return reinterpret_cast<HeldTotals*>(end)[threadIdx.x].own = this->read(from);
  }

  using Base::expect;
  /// The normaliser has warps enough to hide the wait.
  BREGOT_FN void expect(Row<const Real> input, Row<Real> /*output*/) {
    if constexpr (Limits<Job>::rounds) this->prefetch_row(input);
  }

  BREGOT_FN Column load(Row<const Real> row, int slot) {
    const auto held = is_direct(row)
                          ? holding_.read(Row<const Real>{row.data}, true)
                          : read_staged<packs>(group_, row.data, row.stride, holding_.size);
    BREGOT_UNROLL
    for (int k = 0; k < packs; ++k) registers_[k][slot] = held[k];
    return slot;
  }

  BREGOT_FN void store(Column column, Row<Real> row) {
    std::array<Pack<Real>, packs> held;
    BREGOT_UNROLL
    for (int k = 0; k < packs; ++k) held[k] = registers_[k][column];
    if (is_direct(row)) {
      holding_.write({row.data}, true, held);
    } else {
      write_staged<packs>(group_, row.data, row.stride, holding_.size, held);
    }
  }

  /// The rounds compute on packs that do not exist too. Behind a branch, a column that is written
  /// and later read would hold its registers all the time.
  template <class Pass, class Flush>
  BREGOT_FN void visit(Index /*begin*/, Index /*end*/, Pass pass, Flush /*flush*/) {
    BREGOT_UNROLL
    for (int k = 0; k < packs; ++k) {
      if (!Limits<Job>::rounds && !holding_.exists(k)) break;
      pass(Cursor{holding_.place(k), registers_[k]});
    }
  }

 private:
  /// Short rows that share sectors with their neighbours move together with them.
  template <class T>
  BREGOT_FN bool is_direct(Row<T> row) const {
    return is_wide(row) &
           (group_.size() >= warp_size | holding_.size * sizeof(T) % sector_bytes == 0);
  }

  Holding<Real, packs> holding_;
  Registers (&registers_)[packs];
  Index teams_;
};

/// Columns in a block's shared memory, padded to whole packs. A column is the number of its slot.
template <class Job>
class SharedTeam : public TeamOf<SharedTeam<Job>, typename Job::Real, BlockGroup> {
  using Base = TeamOf<SharedTeam, typename Job::Real, BlockGroup>;
  using Base::group_;
  using Base::width;

 public:
  using Real = typename Job::Real;
  using Column = int;
  static constexpr bool flushes = false;

  struct Cursor : Place<Real, int> {
    int pitch;

    BREGOT_FN Pack<Real>& cell(Column column) const {
      return *reinterpret_cast<Pack<Real>*>(dynamic_shared<Real>() + column * pitch + this->index);
    }
    BREGOT_FN Pack<Real> operator()(Column column) const { return cell(column); }
    BREGOT_FN void set(Column column, Pack<Real> pack) const { cell(column) = pack; }
  };

  BREGOT_FN SharedTeam(const Job& job, const Launch<Real>& launch)
      : Base(launch),
        size_(static_cast<int>(job.learners)),
        pitch_(static_cast<int>(launch.pitch)) {}

  BREGOT_FN Index size() const { return size_; }
  BREGOT_FN Column scratch(int slot) const { return slot; }
  BREGOT_FN Column stage(Row<Real> /*row*/, int slot) const { return slot; }

  using Base::expect;
  BREGOT_FN void expect(Row<const Real> input, Row<Real> /*output*/) { this->prefetch_row(input); }

  BREGOT_FN Column load(Row<const Real> row, int slot) {
    if (is_wide(row)) {
      this->each([&](Cursor at) {
        if (at.count >= width) {
          __pipeline_memcpy_async(&at.cell(slot), row.data + at.index, pack_bytes);
        } else {
          at.set(slot, read_pack(Row<const Real>{row.data}, false, at.index, at.count));
        }
      });
      await_copies();
    } else {
      gather(group_, row.data, row.stride, slot * pitch_, size_);
    }
    return slot;
  }

  BREGOT_FN void store(Column column, Row<Real> row) {
    if (is_wide(row)) {
      this->each([&](Cursor at) {
        write_pack(Row<Real>{row.data}, true, at.index, at.count, at(column));
      });
    } else {
      scatter(group_, row.data, row.stride, column * pitch_, size_);
    }
  }

  template <class Pass, class Flush>
  BREGOT_FN void visit(Index /*begin*/, Index /*end*/, Pass pass, Flush /*flush*/) {
#pragma unroll 1
    for (int index = group_.rank() * width; index < size_; index += group_.size() * width) {
      pass(Cursor{{index, size_ - index}, pitch_});
    }
  }

 private:
  static __device__ __noinline__ void gather(BlockGroup block, const Real* row, Index stride,
                                             int offset, int size) {
    Real* const tile = dynamic_shared<Real>() + offset;
    block.sync();  // The last pack's owner may still be using the padding.
    if (block.rank() < (-size & (width - 1))) tile[size + block.rank()] = 0;
    StagedCopy<BlockGroup, const Real>{block, {row, stride}, tile, size}.gather();
  }
  static __device__ __noinline__ void scatter(BlockGroup block, Real* row, Index stride, int offset,
                                              int size) {
    StagedCopy<BlockGroup, Real>{block, {row, stride}, dynamic_shared<Real>() + offset, size}
        .scatter();
  }

  int size_;
  int pitch_;
};

/// Columns in global memory, each the row itself where it can be.
template <class Job, class Group = GridGroup<typename Job::Real>>
class GridTeam : public TeamOf<GridTeam<Job, Group>, typename Job::Real, Group> {
  using Base = TeamOf<GridTeam, typename Job::Real, Group>;
  using Base::group_;
  using Base::width;

 public:
  using Real = typename Job::Real;
  using Column = Row<Real>;
  static constexpr bool flushes = true;
  static constexpr bool minds_traffic = true;

  struct Cursor : Place<Real, Index> {
    BREGOT_FN Pack<Real> operator()(Column column) const {
      if (is_whole(column)) return *reinterpret_cast<const Pack<Real>*>(column.data + this->index);
      return read_narrow(column.data + this->index * column.stride, column.stride, this->count);
    }
    BREGOT_FN void set(Column column, Pack<Real> pack) const {
      if (is_whole(column)) {
        *reinterpret_cast<Pack<Real>*>(column.data + this->index) = pack;
      } else {
        write_narrow(column.data + this->index * column.stride, column.stride, this->count, pack);
      }
    }
    BREGOT_FN bool is_whole(Column column) const {
      return is_wide(column) & (this->count == width);
    }
  };

  BREGOT_FN GridTeam(const Job& job, const Launch<Real>& launch)
      : Base(launch), size_(job.learners), launch_(launch) {}
  BREGOT_FN GridTeam(Group group, Index size, const Launch<Real>& launch)
      : Base(group), size_(size), launch_(launch) {}

  BREGOT_FN Index size() const { return size_; }

  BREGOT_FN void sync() const { group_.sync(); }
  /// Has the first warp call `work(team)` for a short row of its own, between two barriers.
  template <class Work>
  BREGOT_FN void on_short_row(Index size, const Work work) const {
    sync();
    if (group_.rank() < warp_size) {
      GridTeam<Job, WarpGroup> smaller(group_.lanes(), size, launch_);
      work(smaller);
    }
    sync();
  }

  BREGOT_FN Column scratch(int slot) const {
    return {launch_.scratch + (group_.team() * Job::scratch_slots + slot) * launch_.pitch};
  }
  static BREGOT_FN Column column(const Real* values) { return {const_cast<Real*>(values)}; }
  static BREGOT_FN Real& element(Column column, Index learner) { return column.data[learner]; }
  static BREGOT_FN Column fetch(const Real* values, Index /*length*/, Column /*spare*/) {
    return column(values);
  }
  BREGOT_FN Column stage(Row<Real> row, int /*slot*/) const { return row; }
  BREGOT_FN Column load(Row<const Real> row, int /*slot*/) const {
    return {const_cast<Real*>(row.data), row.stride};
  }
  BREGOT_FN void store(Column column, Row<Real> row) {
    if (column.data != row.data) this->each([&](Cursor at) { at.set(row, at(column)); });
  }

  /// Calls `flush` now and then, so that no float sum has more than a few hundred terms.
  template <class Pass, class Flush>
  BREGOT_FN void visit(Index begin, Index end, Pass pass, Flush flush) {
    const Index step = Index{group_.size()} * width;
    Index index = Index{group_.rank()} * width;
    if (begin > 0) index += begin / step * step;
#pragma unroll 1
    for (int done = 1; index < end; index += step, ++done) {
      pass(Cursor{{index, size_ - index < width ? static_cast<int>(size_ - index) : width}});
      if (done % 32 == 0) flush();
    }
  }

 private:
  Index size_;
  const Launch<Real>& launch_;
};

}  // namespace bregot::detail::gpu
