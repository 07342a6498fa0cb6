// Sinkhorn's iterations. Only x = f / α is iterated, since a sweep finds the best g on its way.

namespace bregot::detail::BREGOT_TARGET {

/// A transport problem and its solution: f = −α log d and g = −α log u.
struct Matching {
  const double* target;
  const double* source;

  BREGOT_HOT static double* log_target(const Desk& desk) { return desk.solver_column(0); }
  BREGOT_HOT static double* log_u(const Desk& desk) { return desk.solver_column(1); }
  BREGOT_HOT static double* log_d(const Desk& desk) { return desk.solver_column(2); }
  BREGOT_HOT static double* iterate(const Desk& desk) { return desk.solver_column(3); }
  BREGOT_HOT static double* image(const Desk& desk) { return desk.solver_column(4); }
  BREGOT_HOT static double* exponents(const Desk& desk) { return desk.solver_column(5); }
  BREGOT_HOT static double* history(const Desk& desk) { return desk.solver_column(6); }
};
static_assert(6 + Anderson::columns == Workbench::sinkhorn_columns);

/// What a sweep says about x. Values are in units of α.
struct Trial {
  double error;       ///< Of the target marginal at x. At its image, the source's is no larger.
  double value;       ///< The dual value at x.
  double next_value;  ///< At its image.
  double magnitude;   ///< The largest potential of a point with mass.
};

BREGOT_APART Trial try_potential(Desk& desk, const double* target, const Sources sources) {
  Gang& gang = desk.gang;
  const double* log_target = Matching::log_target(desk);
  const double* x = Matching::iterate(desk);
  double* v = Matching::exponents(desk);
  double* log_u = Matching::log_u(desk);
  double* log_d = Matching::log_d(desk);
  double* image = Matching::image(desk);
  gang.each(desk.targets(), [=](auto at) { at.set(v, at(x) + at(log_target)); });
  sweep(desk, v, sources, log_u, log_d);
  const auto at_targets = [=](auto at) BREGOT_LAMBDA {
    const Lane mass = at(target);
    const Lane t = select(mass > 0, -at(log_d), 0);
    at.set(image, t);
    const Lane marginal = select(mass > 0, capped_exp(at(v) - t), 0);
    return std::array{abs(marginal - mass), mass * at(x), mass * t, abs(t)};
  };
  const auto at_sources = [=](auto at) BREGOT_LAMBDA {
    const Lane g = select(at(sources.mass) > 0, at(log_u), 0);
    return std::array{at(sources.mass) * g, abs(g)};
  };
  const auto both = gang.reduce_both<3, 1>(desk.targets(), at_targets, desk.sources(), at_sources);
  const auto [error, here, next, most] = both.first;
  const auto [pulled, deepest] = both.second;
  return {error, here - pulled, next - pulled, larger(most, deepest)};
}

/// Iterates at the desk's α until the error is within `tolerance` or `outcome` has had `limit`
/// iterations. The value is infinite if there is no coupling.
BREGOT_APART void iterate_at(Desk& desk, const double* target, const Sources sources,
                             double tolerance, Index limit, Outcome& outcome) {
  Gang& gang = desk.gang;
  double* x = Matching::iterate(desk);
  const double* image = Matching::image(desk);
  const double reach = desk.cost.range / desk.alpha + 50;
  const double kernel_noise = desk.cost.single ? epsilon<float> : epsilon<double>;
  // No coupling costs more, since its divergence is at most the entropy of either marginal.
  const double entropy = std::log(static_cast<double>(desk.targets()));
  const double ceiling =
      desk.cost.forbids ? desk.cost.largest + desk.alpha * (entropy + 1) : infinity<double>;
  Anderson anderson(Matching::history(desk), desk.cost.pitch, desk.targets(), target);
  double best = 0;
  while (true) {
    const Trial trial = try_potential(desk, target, sources);
    ++outcome.iterations;
    outcome.residual = trial.error;
    outcome.value = trial.next_value * desk.alpha;
    outcome.converged = trial.error <= tolerance;
    // A dual value above every coupling's cost proves that there is none.
    if (trial.magnitude > endless || outcome.value > ceiling) {
      outcome = {infinity<double>, infinity<double>, outcome.iterations};
      return;
    }
    if (outcome.converged || outcome.iterations >= limit) return;

    const double noise = kernel_noise + 4 * epsilon<double> * trial.magnitude;
    if (anderson.leapt() && !(trial.value >= best - noise)) {
      anderson.retreat(gang, x);
    } else if (desk.job.accelerate && outcome.iterations + 1 < limit) {
      best = trial.value;
      anderson.advance(gang, image, reach, x);
    } else {
      copy(gang, desk.targets(), image, x);
    }
  }
}

/// For a distribution against itself under a symmetric cost. Then f and g are equal but for the
/// tilt, and their mean converges in a few steps at any α, where plain iterations can take
/// millions.
BREGOT_APART void iterate_mean(Desk& desk, const Sources sources, Outcome& outcome) {
  constexpr Index most = 60;
  const Lean lean(desk, 1);
  const double* log_u = Matching::log_u(desk);
  double* x = Matching::iterate(desk);
  desk.use_alpha(desk.cost.alpha);
  desk.gang.each(desk.targets(), [=](auto at) { at.set(x, lean(at)); });
  while (true) {
    iterate_at(desk, sources.mass, sources, desk.job.tolerance, 0, outcome);
    const bool spent = outcome.iterations == most || outcome.iterations == desk.job.max_iterations;
    if (outcome.converged || spent || !is_finite(outcome.value)) return;
    desk.gang.each(desk.targets(), [=](auto at) {
      at.set(x, select(at(sources.mass) > 0, (at(x) - at(log_u)) * 0.5 + lean(at), 0));
    });
  }
}

/// W_α of two distributions. If `warm`, the iterate holds a start.
BREGOT_APART Outcome match(Desk& desk, const Matching matching, bool warm) {
  Gang& gang = desk.gang;
  const TransportJob& job = desk.job;
  const CostPlan& cost = desk.cost;
  double* x = Matching::iterate(desk);
  const Sources sources = sources_of(desk, matching.source);
  take_logs(gang, desk.targets(), matching.target, Matching::log_target(desk));
  Outcome outcome;
  const auto difference = [=](auto at) { return abs(at(matching.target) - at(matching.source)); };
  if (cost.symmetric && job.accelerate && !warm && sum_of(gang, desk.targets(), difference) == 0) {
    iterate_mean(desk, sources, outcome);
    if (outcome.converged || outcome.iterations == job.max_iterations) return outcome;
  }
  if (!warm) fill(gang, desk.targets(), 0, x);
  if (job.anneal && !warm && cost.range > 300 * cost.alpha) {
    // Mass that a stage leaves in the wrong place is ever slower to move, so a smaller final α
    // needs tighter stages.
    const double tolerance = clamp(50 * cost.alpha / cost.range, job.tolerance, 1e-2);
    const Index limit = job.max_iterations - job.max_iterations / 4 - 1;
    double alpha = cost.range / 30;
    while (alpha > 2 * cost.alpha && outcome.iterations < limit) {
      desk.use_alpha(alpha);
      iterate_at(desk, matching.target, sources, tolerance, limit, outcome);
      if (!is_finite(outcome.value)) return outcome;
      const bool last = alpha <= 8 * cost.alpha || outcome.iterations >= limit;
      const double next = last ? cost.alpha : alpha / 4;
      scale(gang, desk.targets(), Matching::image(desk), alpha / next, x);
      alpha = next;
    }
  }
  desk.use_alpha(cost.alpha);
  iterate_at(desk, matching.target, sources, job.tolerance, job.max_iterations, outcome);
  return outcome;
}

/// Gives the sources without mass their potential too.
BREGOT_APART void complete_sources(Desk& desk, const Matching matching) {
  if (count_positive(desk.gang, desk.sources(), matching.source) == desk.sources()) return;
  double* ones = Matching::history(desk);
  fill(desk.gang, desk.sources(), 1, ones);
  desk.kernel = {};
  sweep(desk, Matching::exponents(desk), sources_of(desk, ones), Matching::log_u(desk), nullptr);
}

/// Writes `mass` times the coupling.
BREGOT_APART void write_plan(Desk& desk, const Matching matching, double mass) {
  const LogKernel kernel(desk);
  const Side targets = desk.cost.targets;
  const Side sources = desk.cost.sources;
  const Output plan = desk.job.plan;
  const Index problem = desk.problem;
  const double* log_u = Matching::log_u(desk);
  const double* log_d = Matching::log_d(desk);
  double* log_y = Matching::history(desk);
  if (mass > 0) {
    desk.gang.each(desk.sources(), [=](auto at) {
      const Lane weight = at(matching.source);
      at.set(log_y, select(weight > 0, log_or_nil(weight) - at(log_u), nil));
    });
  }
  desk.gang.rows(targets.count, sources.count, [=](auto& crew, Index target) {
    const Index i = targets.place(target);
    const double weight = mass > 0 ? mass * matching.target[i] : 0;
    crew.indices(sources.count, [=](Index source) {
      const Index j = sources.place(source);
      const double share = weight > 0 ? std::exp(kernel(i, j) + log_y[j] - log_d[i]) : 0;
      plan.put(problem, source, weight * share, target);
    });
  });
}

}  // namespace bregot::detail::BREGOT_TARGET
