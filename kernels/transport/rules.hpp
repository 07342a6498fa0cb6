// The transport rules' next weights. The rounds job has already played, observed and added up the
// losses, and has left the signal h − min h.

namespace bregot::detail::BREGOT_TARGET {

/// One problem's state.
struct Voyage {
  const double* prior;
  double* sums;     ///< H − min H
  double* weights;  ///< To play.
  double* logs;     ///< Of those, which keep their ratios where the weights underflow.
  double* atoms;    ///< ρ before smoothing.
  Course course;
  double rate;
  double gap;
  bool stalled = false;  ///< No price met the budget in this round.

  BREGOT_HOT explicit Voyage(const Desk& desk)
      : prior(desk.job.rule.prior.row(0, desk.problem).data),
        sums(column(desk, TransportRulePlan::sums)),
        weights(column(desk, TransportRulePlan::weights)),
        logs(column(desk, TransportRulePlan::logs)),
        atoms(column(desk, TransportRulePlan::atoms)),
        course(desk.job.rule.courses[desk.problem]),
        rate(desk.job.rule.progress[desk.problem].rate),
        gap(desk.job.rule.progress[desk.problem].gap) {}

 private:
  BREGOT_HOT static double* column(const Desk& desk, int k) {
    return desk.job.rule.state + (desk.problem * TransportRulePlan::columns + k) * desk.cost.pitch;
  }
};

/// A round's signal, as the rules see it.
struct Signal {
  const double* values;
  double paid;   ///< ⟨weights, h⟩
  double range;  ///< max h, since min h is 0.
  double least;  ///< min (H + h), which is still to be subtracted from `sums`.
};

/// A gap found as a difference of logarithms, for an exponent of `speed` · h.
BREGOT_HOT double bounded_gap(double gap, double speed, double range) {
  // So slow a move is lost in the rounding, and Hoeffding's bound is the better answer.
  if (speed * range < 1e-6) return clamp(gap, 0.0, speed * range * range / 8);
  return clamp(gap, 0.0, range);
}

BREGOT_HOT double speed_in_use(const Desk& desk, const Voyage& voyage) {
  return is_finite(voyage.rate) ? speed_of(desk, voyage.rate) : 0;
}

/// Sets the weights from the logarithms `from`, plus `v` unless it is null.
BREGOT_APART void play_logs(Desk& desk, const Voyage& voyage, const double* from, const double* v) {
  double* logs = voyage.logs;
  double* weights = voyage.weights;
  const double sum = sum_of(desk.gang, desk.targets(), [=](auto at) {
    at.set(logs, v != nullptr ? max(at(from) + at(v), nil) : at(from));
    at.set(weights, capped_exp(at(logs)));
    return at(weights);
  });
  // It is 1 but for the rounding of the exponents, which matters only if they are large.
  if (std::fabs(sum - 1) > 8 * epsilon<double>) {
    normalise_logs(desk.gang, desk.targets(), logs, weights);
  }
}

/// `spread_prior` within the budget. The change of price goes into H, as for the other rules.
BREGOT_APART double spread_within_budget(Desk& desk, Voyage& voyage, const Sources sources,
                                         double range) {
  Course& course = voyage.course;
  double* sums = voyage.sums;
  double* logs = desk.task_column(3);
  const double speed = speed_in_use(desk, voyage);
  const Toll toll =
      sweep_within_budget(desk, {sums, speed, speed * course.price, speed * range, nullptr},
                          sources, course.give, logs);
  if (!toll.met) {
    // The last weights are within the budget, so they stay.
    const Index round = desk.job.rule.progress[desk.problem].rounds - 1;
    if (!voyage.stalled) note(desk, round, {}, {.residual = infinity<double>});
    voyage.stalled = true;
    return course.potential;
  }
  play_logs(desk, voyage, logs, nullptr);
  course.give = toll.give;
  course.potential = toll.potential;
  if (toll.change == 0 || speed == 0) return toll.potential;

  const double* costs = desk.job.rule.costs.row(0, desk.problem).data;
  const double raise =
      clamp(toll.change / speed, -course.price, largest<double> / 16 - course.price);
  const auto priced = [=](auto at) BREGOT_LAMBDA { return fma(at(costs), raise, at(sums)); };
  const double least = -max_of(desk.gang, desk.targets(), [=](auto at) { return -priced(at); });
  desk.gang.each(desk.targets(), [=](auto at) { at.set(sums, priced(at) - least); });
  course.price = toll.free ? 0 : course.price + raise;
  course.potential += speed * least;
  return toll.potential;
}

/// Sweeps v = −λ H / α, and returns Σ π_j log u_j, which it also notes for the next round. With
/// `play`, also sets the weights, exp(v) d. `range` is that of the round's signal.
BREGOT_APART double spread_prior(Desk& desk, Voyage& voyage, const Sources sources, bool play,
                                 double range) {
  if (is_capped(desk)) return spread_within_budget(desk, voyage, sources, range);
  const double* sums = voyage.sums;
  double* v = desk.task_column(1);
  double* log_u = desk.task_column(2);
  const double speed = speed_in_use(desk, voyage);
  desk.gang.each(desk.targets(), [=](auto at) { at.set(v, max(at(sums) * -speed, least_score)); });
  sweep(desk, v, sources, log_u, play ? voyage.logs : nullptr);
  if (play) play_logs(desk, voyage, voyage.logs, v);
  return voyage.course.potential = mean_of(desk.gang, desk.targets(), voyage.prior, log_u);
}

BREGOT_APART void move_transport(Desk& desk, Voyage& voyage, const Signal signal) {
  const bool automatic = desk.job.rule.automatic;
  const Sources sources = sources_of(desk, voyage.prior);
  // At an infinite rate the rounds job has found the gap, which needs no kernel.
  if (is_finite(voyage.rate)) {
    const double speed = voyage.rate / desk.alpha;
    const double before = voyage.course.potential;
    const double potential = spread_prior(desk, voyage, sources, !automatic, signal.range);
    const double mixed = signal.least - (potential - before) / speed;
    voyage.gap += bounded_gap(signal.paid - mixed, speed, signal.range);
  }
  if (!automatic || voyage.gap == 0) return;
  voyage.rate = clamp(voyage.course.radius / voyage.gap, smallest<double>, largest<double>);
  spread_prior(desk, voyage, sources, true, signal.range);
}

BREGOT_APART void move_tracking(Desk& desk, Voyage& voyage, const Signal signal) {
  Gang& gang = desk.gang;
  const Index size = desk.targets();
  const double* logs = voyage.logs;
  const double* log_sums = desk.cost.log_sums;
  const double rate = voyage.rate;
  double* v = desk.task_column(1);
  gang.each(size,
            [=](auto at) { at.set(v, at(logs) + max(at(signal.values) * -rate, least_score)); });
  const double log_sum = normalise_logs(gang, size, v, voyage.weights);
  voyage.gap += bounded_gap(signal.paid + log_sum / rate, rate, signal.range);
  gang.each(size, [=](auto at) { at.set(v, at(v) - at(log_sums)); });
  push(desk, v, voyage.logs);
  normalise_logs(gang, size, voyage.logs, voyage.weights);
}

BREGOT_APART void move_by_step(Desk& desk, Voyage& voyage, const Signal signal, Index round) {
  const Index size = desk.targets();
  Course& course = voyage.course;
  Outcome outcome;
  if (desk.job.rule.kind == TransportRuleKind::proximal) {
    double* before = desk.task_column(1);
    copy(desk.gang, size, voyage.atoms, before);
    const bool warm = course.learned > 0 || count_positive(desk.gang, size, before) <= few_sources;
    outcome = solve_step(desk, signal.values, 0, voyage.rate, before, warm, voyage.atoms);
    course.step_sum += outcome.value - voyage.rate * signal.least;
  } else {
    outcome = solve_step(desk, voyage.sums, 0, voyage.rate, voyage.prior, course.learned > 0,
                         voyage.atoms);
  }
  note(desk, round, {}, outcome);
  course.log_mass_sum += course.log_mass;
  course.log_mass = smooth(desk, voyage.atoms, voyage.logs, voyage.weights);
}

/// Writes the weights where the rounds job plays them from, and the scalars back.
BREGOT_FN void publish(Desk& desk, const Voyage& voyage) {
  write_out(desk, voyage.weights, desk.cost.targets, desk.job.to_targets);
  if (!desk.gang.leads()) return;
  desk.job.rule.courses[desk.problem] = voyage.course;
  desk.job.rule.progress[desk.problem].rate = voyage.rate;
  desk.job.rule.progress[desk.problem].gap = voyage.gap;
}

BREGOT_APART void start_rule(Desk& desk) {
  Voyage voyage(desk);
  const Index size = desk.targets();
  switch (desk.job.rule.kind) {
    case TransportRuleKind::transport:
      spread_prior(desk, voyage, sources_of(desk, voyage.prior), true, 0);
      break;
    case TransportRuleKind::tracking:
      copy(desk.gang, size, voyage.prior, voyage.weights);
      take_logs(desk.gang, size, voyage.prior, voyage.logs);
      break;
    default:
      copy(desk.gang, size, voyage.prior, voyage.atoms);
      voyage.course.log_mass = smooth(desk, voyage.atoms, voyage.logs, voyage.weights);
  }
  publish(desk, voyage);
}

BREGOT_APART void move_rule(Desk& desk) {
  Gang& gang = desk.gang;
  Voyage voyage(desk);
  const Progress& progress = desk.job.rule.progress[desk.problem];
  const Index learned = progress.learned();
  if (learned == voyage.course.learned) return;

  const Index size = desk.targets();
  double* h = desk.task_column(0);
  double* sums = voyage.sums;
  const double* weights = voyage.weights;
  read_in(desk, desk.job.on_targets, desk.cost.targets, 0, h);
  const auto [paid, high, low, lead] = gang.reduce<1>(size, [=](auto at) {
    return std::array{at(weights) * at(h), at(h), -at(h), -(at(sums) + at(h))};
  });
  // Rounding can leave a sleeper's signal just below 0, or everyone's above it.
  const double least = -lead;
  const double floor = -low;
  gang.each(size, [=](auto at) {
    at.set(sums, at(sums) + at(h) - least);
    if (floor != 0) at.set(h, at(h) - floor);
  });
  const Signal signal{h, paid - floor, high - floor, least - floor};
  switch (desk.job.rule.kind) {
    case TransportRuleKind::transport:
      move_transport(desk, voyage, signal);
      break;
    case TransportRuleKind::tracking:
      move_tracking(desk, voyage, signal);
      break;
    default:
      move_by_step(desk, voyage, signal, progress.rounds - 1);
  }
  voyage.course.learned = learned;
  publish(desk, voyage);
}

/// Measured from the largest among the awake, so that a float keeps their digits; and finite, so
/// that a learner whose weight is 0 for now is not ruled out for good.
BREGOT_APART void show_logs(Desk& desk) {
  const Voyage voyage(desk);
  double* logs = voyage.logs;
  double* column = desk.task_column(0);
  read_in(desk, desk.job.extra, desk.cost.targets, 0, column, desk.job.fan);
  if (is_capped(desk) && needs_new_price(desk, column)) {
    logs = desk.task_column(3);
    const double speed = speed_in_use(desk, voyage);
    const double price = speed * voyage.course.price;
    sweep_within_budget(desk, {voyage.sums, speed, price, price, column},
                        sources_of(desk, voyage.prior), voyage.course.give, logs);
  }
  const double top = max_of(desk.gang, desk.targets(),
                            [=](auto at) { return select(at(column) > 0, at(logs), nil); });
  desk.gang.each(desk.targets(),
                 [=](auto at) { at.set(column, min(max(at(logs) - top, -1e30), 0)); });
  write_out(desk, column, desk.cost.targets, desk.job.to_targets);
}

/// Δ_T, which takes one more step: for λ H_T, from the prior.
BREGOT_APART void find_residual(Desk& desk) {
  const Voyage voyage(desk);
  Outcome outcome{.converged = true};
  if (voyage.course.learned > 0) {
    outcome =
        solve_step(desk, voyage.sums, 0, voyage.rate, voyage.prior, false, desk.task_column(1));
  }
  note(desk, desk.job.rule.progress[desk.problem].rounds - 1, {}, outcome);
  outcome.value = (voyage.course.step_sum - outcome.value) / voyage.rate;
  if (desk.gang.leads()) desk.job.outcomes[desk.problem] = outcome;
}

}  // namespace bregot::detail::BREGOT_TARGET
