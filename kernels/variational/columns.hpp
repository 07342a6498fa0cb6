// Where a problem's columns are while a team works on it.
#if defined(BREGOT_VARIATIONAL_COLUMNS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_COLUMNS_HPP
#undef BREGOT_VARIATIONAL_COLUMNS_HPP
#else
#define BREGOT_VARIATIONAL_COLUMNS_HPP
#endif

#include "kernels/common/search.hpp"
#include "kernels/variational/job.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

/// Passes run over whole packs. A coordinate past the end has the feature 0, so it stays as it is.
template <class Real>
BREGOT_HOT Index whole_packs(Index size) {
  constexpr Index width = Pack<Real>::width;
  return (size + width - 1) / width * width;
}

template <class Real>
struct Columns {
  using Job = VariationalJob<Real>;

  Real* state;  ///< In place, or a team's copy.
  Real* work;
  int state_pitch;
  int work_pitch;
  Index size;  ///< Whole packs.

  [[nodiscard]] BREGOT_HOT Real* slot(int k) const { return state + Index{k} * state_pitch; }
  [[nodiscard]] BREGOT_HOT Real* mean() const { return slot(Job::mean_slot); }
  [[nodiscard]] BREGOT_HOT Real* sigma() const { return slot(Job::sigma_slot); }
  [[nodiscard]] BREGOT_HOT Real* free() const { return slot(Job::free_slot); }
  [[nodiscard]] BREGOT_HOT Real* sum() const { return slot(Job::sum_slot); }
  [[nodiscard]] BREGOT_HOT Moments<Real*> moments() const {
    return {slot(Job::centre_slot), slot(Job::spread_slot), slot(Job::count_slot)};
  }

  /// The row as the rule sees it.
  [[nodiscard]] BREGOT_HOT Real* row() const { return work; }
  /// Three more, which hold the next moments until the round is known to be good.
  [[nodiscard]] BREGOT_HOT Real* spare(int k) const { return work + Index{k + 1} * work_pitch; }
  [[nodiscard]] BREGOT_HOT Moments<Real*> next_moments() const {
    return {spare(0), spare(1), spare(2)};
  }
  /// The factor, less 1, that takes a coordinate to its next scale.
  [[nodiscard]] BREGOT_HOT Real* growth() const { return spare(3); }
  /// In its place under `auto`: the row in the present units.
  [[nodiscard]] BREGOT_HOT Real* scaled() const { return spare(3); }
};

/// Whether a problem keeps anything in this slot of its state.
template <class Real>
BREGOT_HOT bool is_used(const VariationalJob<Real>& job, Update update, int slot) {
  using Job = VariationalJob<Real>;
  if (update == Update::automatic) return slot >= Job::centre_slot;
  if (slot >= Job::centre_slot) return job.keeps_moments();
  if (slot == Job::free_slot) return update == Update::sva;
  return slot != Job::sum_slot || update == Update::sva || update == Update::ngvi;
}

template <class Team, class Real>
BREGOT_HOT void copy_column(Team& team, Index size, Real* to, const Real* from) {
  team.each_padded(size, [=](auto at) { at.set(to, at(from)); });
}

/// Leaves the details to `diagnose()`, which only the leader calls, and only for the bad data
/// that the status keeps.
template <class Team, class Diagnose>
BREGOT_HOT void note(Team& team, const StatusArrays& log, Index problem, Index round,
                     Diagnose diagnose) {
  if (!team.leads()) return;
  report(team, log, problem, round, log.statuses[problem].count == 0 ? diagnose() : RoundStatus{});
}

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
