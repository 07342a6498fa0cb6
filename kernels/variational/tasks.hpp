// A squad's way through its share of a job.

namespace bregot::detail::BREGOT_TARGET::vi {

/// A squad's own columns.
template <class Real>
struct Scratch {
  Real* columns;
  Index pitch;
  bool on_chip;  ///< Faster than the state's own memory, so worth a copy.
};

template <class Squad, class Real>
BREGOT_FN void start(Squad& squad, const VariationalJob<Real>& job, Index problem) {
  using Job = VariationalJob<Real>;
  const Recipe<Real>& recipe = job.recipes[problem];
  const Real s = recipe.prior_scale;
  Real* const state = job.state_of(problem);
  squad.indices(job.pitch, [&](Index k) BREGOT_LAMBDA {
    if (recipe.update != Update::oga) state[Job::sigma_slot * job.pitch + k] = s;
    if (recipe.update == Update::ngvi) state[Job::sum_slot * job.pitch + k] = 1 / (s * s);
    if (job.roots != nullptr && k < job.coordinates()) job.root_of(problem)[k * job.pitch + k] = s;
  });
}

template <class Squad, class Real>
BREGOT_HOT void run(Squad& squad, const VariationalJob<Real>& job, Share share,
                    const Scratch<Real> scratch) {
  using Job = VariationalJob<Real>;
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    if (job.chore == Chore::start) {
      start(squad, job, problem);
      continue;
    }
    const Recipe<Real> recipe = job.recipes[problem];
    Standing<Real> standing = job.standings[problem];
    Real* const home = job.state_of(problem);
    const bool away = scratch.on_chip || job.gathers;
    const Columns<Real> columns{away ? scratch.columns + Job::work_slots * scratch.pitch : home,
                                scratch.columns, static_cast<int>(away ? scratch.pitch : job.pitch),
                                static_cast<int>(scratch.pitch), whole_packs<Real>(job.learners)};
    const auto carry = [&](bool out) BREGOT_LAMBDA {
      for (int slot = 0; slot < Job::state_slots && scratch.on_chip && !job.gathers; ++slot) {
        if (!is_used(job, recipe.update, slot)) continue;
        if (out) {
          copy_column(squad, columns.size, home + slot * job.pitch, columns.slot(slot));
        } else {
          copy_column(squad, columns.size, columns.slot(slot), home + slot * job.pitch);
        }
      }
    };

    carry(false);
    if (job.chore == Chore::draw) {
      draw(squad, job, problem, standing.rounds, columns);
    } else if (job.chore == Chore::follow) {
      follow(squad, job, problem, recipe, standing, columns);
    } else {
      LinearRounds<Squad, Real>(squad, job, problem, recipe, standing, columns).run();
    }
    squad.sync();  // Everyone has read the standing, and is done with the scratch columns.
    if (job.chore == Chore::draw || job.chore == Chore::predict) continue;
    carry(true);
    if (squad.leads()) job.standings[problem] = standing;
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::vi
