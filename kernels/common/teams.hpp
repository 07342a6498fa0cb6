// The two kinds of team. A *team* is the threads that work on one problem. Its members all run the
// same code and get the same bits from every reduction, so they take the same branches.
//
// A *column* has one value for each learner. A *pass* is called with a cursor `at` for each pack of
// a row: `at(column)` reads the pack, and `at.set(column, pack)` writes it. The pass of a reduction
// returns an array of packs, of which the first `Sums` are summed and the rest give their maximum.
#if defined(BREGOT_COMMON_TEAMS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_COMMON_TEAMS_HPP
#undef BREGOT_COMMON_TEAMS_HPP
#else
#define BREGOT_COMMON_TEAMS_HPP
#endif

#include <concepts>

#include "kernels/common/prelude.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// Stands for any pass in the concepts.
template <class Real>
struct SomePass {
  template <class At>
  BREGOT_HOT std::array<Pack<Real>, 1> operator()(At /*at*/) const {
    return {Real(0)};
  }
};

/// Stands for any work on indices, or on a smaller team.
struct SomeWork {
  template <class... Arguments>
  BREGOT_HOT bool operator()(const Arguments&... /*arguments*/) const {
    return false;
  }
};

template <class Team>
concept AnyTeam = requires(Team& team, int* flag) {
  typename Team::Real;
  { team.leads() } -> std::same_as<bool>;  // For one member, which writes the scalars.
  Team::raise(flag);                       // Sets a flag that other teams may set too.
};

/// Owns one row of a fixed length, whose columns are in numbered slots and may be in registers.
/// Each member keeps the same packs throughout, so passes need no barrier between them.
template <class Team, class Real = typename Team::Real>
concept RowTeam =
    AnyTeam<Team> &&
    requires(Team& team, typename Team::Column column, Row<const Real> input, Row<Real> output,
             RunningTotals totals, SomePass<Real> pass, SomeWork work) {
      { team.size() } -> std::same_as<Index>;
      { team.scratch(0) } -> std::same_as<typename Team::Column>;
      { team.load(input, 0) } -> std::same_as<typename Team::Column>;
      { team.stage(output, 0) } -> std::same_as<typename Team::Column>;  // For a later `store`.
      team.store(column, output);
      team.expect(input, output);  // A hint to fetch these next.

      team.each(pass);
      team.each_learner(column, work);  // Calls `work(i, value)`, always on the member that has i.
      { team.template reduce<1>(pass) } -> std::same_as<std::array<Real, 1>>;
      { team.template reduce<1>(0, 1, pass) } -> std::same_as<std::array<Real, 1>>;  // Of a part.
      team.active_set(column, column, true);  // The scores that can still have weight.

      // Scalars of the whole row. `hold` gives a copy to keep through many rounds.
      { team.read(totals) } -> std::same_as<RunningTotals>;
      { team.hold(totals) } -> std::convertible_to<RunningTotals>;
      team.write(totals, totals);
    };

/// A row team whose columns are in memory, so that its members can see each other's.
template <class Team>
concept RowTeamInMemory = RowTeam<Team> && requires(Team& team, SomeWork work,
                                                    typename Team::Column column,
                                                    const typename Team::Real* values) {
  { team.column(values) } -> std::same_as<typename Team::Column>;  // Which lies as this team's do.
  team.element(column, 0);  // A reference to one learner's value.
  // A contiguous row of so many values: where it lies if the team can use that, or else in
  // `column`.
  { team.fetch(values, 1, column) } -> std::same_as<typename Team::Column>;
  team.sync();
  team.on_short_row(1, work);  // Runs `work(smaller_team)` on a short row, between two barriers.
};

/// Works on arrays of any length in memory, which are padded to whole packs. `each` and `reduce`
/// need no barrier between them while the length stays the same; the rest have one on both sides.
template <class Team, class Real = typename Team::Real>
concept ArrayTeam =
    AnyTeam<Team> && requires(Team& team, Index size, SomePass<Real> pass, SomeWork work) {
      team.sync();
      team.each(size, pass);
      { team.template reduce<1>(size, pass) } -> std::same_as<std::array<Real, 1>>;
      // For a length of whole packs, which spares the CPU a second copy of the pass.
      team.each_padded(size, pass);
      { team.template reduce_padded<1>(size, pass) } -> std::same_as<std::array<Real, 1>>;
      // The same for a short array, by each thread or warp for itself.
      { team.template reduce_short<1>(size, pass) } -> std::same_as<std::array<Real, 1>>;

      team.indices(size, work);  // Calls `work(i)`, which may read out of order.
      team.alone(work);          // Has one member call `work()`.
      { team.any(size, work) } -> std::same_as<bool>;
      team.rows(size, size, work);  // Calls `work(smaller_team, i)` for each row of a matrix.
    };

}  // namespace bregot::detail::BREGOT_TARGET

#endif
