// A team's way through its share of a job.

namespace bregot::detail::BREGOT_TARGET::vi {

/// A team's own columns.
template <class Real>
struct Scratch {
  Real* columns;
  Index pitch;
  bool on_chip;  ///< Faster than the state's own memory, so worth a copy.
};

template <class Squad, class Real>
BREGOT_FN void start(Squad& squad, const VariationalJob<Real>& job, Index problem) {
  using Job = VariationalJob<Real>;
  const Configuration<Real>& configuration = job.configurations[problem];
  const Real s = configuration.prior_scale;
  Real* const state = job.state_of(problem);
  squad.indices(job.pitch, [&](Index k) BREGOT_LAMBDA {
    if (configuration.update != Update::oga) state[Job::sigma_slot * job.pitch + k] = s;
    if (configuration.update == Update::ngvi) state[Job::sum_slot * job.pitch + k] = 1 / (s * s);
    if (job.roots != nullptr && k < job.coordinates()) job.root_of(problem)[k * job.pitch + k] = s;
  });
}

template <class Squad, class Real>
BREGOT_HOT void run(Squad& squad, const VariationalJob<Real>& job, Share share,
                    const Scratch<Real> scratch) {
  using Job = VariationalJob<Real>;
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    if (job.task == VariationalTask::start) {
      start(squad, job, problem);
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
          copy_column(squad, columns.size, home + slot * job.pitch, columns.slot(slot));
        } else {
          copy_column(squad, columns.size, columns.slot(slot), home + slot * job.pitch);
        }
      }
    };

    carry(false);
    if (job.task == VariationalTask::draw) {
      draw(squad, job, problem, state.rounds, columns);
    } else if (job.task == VariationalTask::follow) {
      follow(squad, job, problem, configuration, state, columns);
    } else {
      LinearRounds<Squad, Real>(squad, job, problem, configuration, state, columns).run();
    }
    squad.sync();  // Everyone has read the state, and is done with the scratch columns.
    if (job.task == VariationalTask::draw || job.task == VariationalTask::predict) continue;
    carry(true);
    if (squad.leads()) job.scalars[problem] = state;
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::vi
