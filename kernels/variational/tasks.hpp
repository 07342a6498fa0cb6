// A team's way through its share of a job.
#if defined(BREGOT_VARIATIONAL_TASKS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_TASKS_HPP
#undef BREGOT_VARIATIONAL_TASKS_HPP
#else
#define BREGOT_VARIATIONAL_TASKS_HPP
#endif

#include "kernels/common/teams.hpp"
#include "kernels/variational/automatic.hpp"
#include "kernels/variational/columns.hpp"
#include "kernels/variational/job.hpp"
#include "kernels/variational/linear.hpp"
#include "kernels/variational/sampling.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

/// A team's own columns.
template <class Real>
struct Scratch {
  Real* columns;
  Index pitch;
  bool on_chip;  ///< Faster than the state's own memory, so worth a copy.
};

template <class Team, class Real>
BREGOT_FN void start(Team& team, const VariationalJob<Real>& job, Index problem) {
  using Job = VariationalJob<Real>;
  const Configuration<Real>& configuration = job.configurations[problem];
  if (configuration.update == Update::automatic) return start_candidates(team, job, problem);
  const Real s = configuration.prior_scale;
  Real* const state = job.state_of(problem);
  team.indices(job.pitch, [&](Index k) BREGOT_LAMBDA {
    if (configuration.update != Update::oga) state[Job::sigma_slot * job.pitch + k] = s;
    if (configuration.update == Update::ngvi) state[Job::sum_slot * job.pitch + k] = 1 / (s * s);
    if (job.roots != nullptr && k < job.coordinates()) job.root_of(problem)[k * job.pitch + k] = s;
  });
}

/// Without `WithAuto`, the job must have no rule `auto`, which would cost the others registers.
template <bool WithAuto = true, ArrayTeam Team, class Real>
BREGOT_HOT void run(Team& team, const VariationalJob<Real>& job, Share share,
                    const Scratch<Real> scratch) {
  using Job = VariationalJob<Real>;
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    if (job.task == VariationalTask::start) {
      start(team, job, problem);
      continue;
    }
    const Configuration<Real> configuration = job.configurations[problem];
    VariationalState<Real> state = job.scalars[problem];
    Real* const home = job.state_of(problem);
    const bool away = scratch.on_chip || job.gathers;
    const Columns<Real> columns{away ? scratch.columns + Job::work_slots * scratch.pitch : home,
                                scratch.columns, static_cast<int>(away ? scratch.pitch : job.pitch),
                                static_cast<int>(scratch.pitch), whole_packs<Real>(job.learners)};
    const auto carry = [&](bool out) BREGOT_LAMBDA {
      for (int slot = 0; slot < Job::state_slots && scratch.on_chip && !job.gathers; ++slot) {
        if (!is_used(job, configuration.update, slot)) continue;
        if (out) {
          copy_column(team, columns.size, home + slot * job.pitch, columns.slot(slot));
        } else {
          copy_column(team, columns.size, columns.slot(slot), home + slot * job.pitch);
        }
      }
    };

    carry(false);
    if (job.task == VariationalTask::draw) {
      draw(team, job, problem, state.rounds, columns);
    } else if (job.task == VariationalTask::follow) {
      follow(team, job, problem, configuration, state, columns);
    } else if (WithAuto && configuration.update == Update::automatic) {
      AutomaticRounds<Team, Real>(team, job, problem, configuration, state, columns).run();
    } else {
      LinearRounds<Team, Real>(team, job, problem, configuration, state, columns).run();
    }
    team.sync();  // Everyone has read the state, and is done with the scratch columns.
    if (job.task == VariationalTask::draw || job.task == VariationalTask::predict) continue;
    carry(true);
    if (team.leads()) job.scalars[problem] = state;
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
