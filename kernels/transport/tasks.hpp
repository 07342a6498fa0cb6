// The public solvers' calls, from reading their inputs to writing their outputs, and the loop over
// a batch.

namespace bregot::detail::BREGOT_TARGET {

/// One sweep of zeros gives log Z, and stores the shared kernel on its way.
BREGOT_APART void prepare(Desk& desk) {
  double* zeros = desk.task_column(0);
  double* ones = desk.task_column(1);
  fill(desk.gang, desk.targets(), 0, zeros);
  fill(desk.gang, desk.sources(), 1, ones);
  desk.kernel = {};
  sweep(desk, zeros, sources_of(desk, ones), desk.cost.log_sums, desk.task_column(2));
}

/// Reads the next marginal of a problem, unless an earlier one was bad. All must have one mass.
BREGOT_APART void read_marginal(Desk& desk, const Input& input, const Side side, double* column,
                                Reading& so_far) {
  if (so_far.fault.cause != Cause::none) return;
  const Reading own = read_distribution(desk, input, side, column);
  if (own.fault.cause != Cause::none || so_far.mass == 0) {
    so_far = own;
  } else if (std::fabs(so_far.mass / own.mass - 1) > desk.job.mass_tolerance) {
    so_far.fault = {Cause::unequal_mass, -1, so_far.mass / own.mass};
  }
}

BREGOT_HOT Fault fault_of(const Reading& reading, const Outcome& outcome) {
  if (reading.fault.cause != Cause::none || is_finite(outcome.value)) return reading.fault;
  return {Cause::infeasible, -1, infinity<double>};
}

BREGOT_APART void couple(Desk& desk) {
  Gang& gang = desk.gang;
  const TransportJob& job = desk.job;
  const CostPlan& cost = desk.cost;
  const Matching matching{desk.task_column(0), desk.task_column(1)};
  Reading reading;
  read_marginal(desk, job.on_targets, cost.targets, desk.task_column(0), reading);
  read_marginal(desk, job.on_sources, cost.sources, desk.task_column(1), reading);
  Outcome outcome = failed_outcome();
  if (reading.fault.cause == Cause::none) {
    if (job.extra) {
      double* x = Matching::iterate(desk);
      const double inverse = 1 / cost.alpha;
      read_in(desk, job.extra, cost.targets, 0, x);
      // A start is only a hint, and an earlier solution has +inf for a target out of reach.
      gang.each(desk.targets(), [=](auto at) {
        const Lane start = at(x) * inverse;
        at.set(x, select(abs(start) < 1e15 && at(matching.target) > 0, start, 0));
      });
    }
    outcome = match(desk, matching, static_cast<bool>(job.extra));
  }
  const Fault fault = fault_of(reading, outcome);
  const bool solved = fault.cause == Cause::none;
  if (job.plan) write_plan(desk, matching, solved ? reading.mass : 0);
  if (solved) {
    outcome.value *= reading.mass;
    if (job.to_sources) complete_sources(desk, matching);
  } else {
    fill(gang, desk.targets(), 0, Matching::log_d(desk));
    fill(gang, desk.sources(), 0, Matching::log_u(desk));
  }
  write_logs(desk, Matching::log_d(desk), cost.targets, job.to_targets, -cost.alpha);
  write_logs(desk, Matching::log_u(desk), cost.sources, job.to_sources, -cost.alpha);
  conclude(desk, fault, outcome);
}

/// Adds `factor` times a term's value. An infeasible term makes the sum infinite.
BREGOT_HOT void add_term(Outcome& sum, double factor, const Outcome& term) {
  sum.value += is_finite(term.value) ? factor * term.value : infinity<double>;
  sum.residual = larger(sum.residual, term.residual);
  sum.iterations += term.iterations;
  sum.converged = sum.converged && term.converged;
}

/// The debiased and the Bregman divergence of ρ from π.
BREGOT_APART void compare(Desk& desk) {
  const TransportJob& job = desk.job;
  const CostPlan& cost = desk.cost;
  double* rho = desk.task_column(0);
  double* pi = desk.task_column(1);
  double* anchor = desk.task_column(2);
  Reading reading;
  read_marginal(desk, job.on_targets, cost.targets, rho, reading);
  read_marginal(desk, job.extra, cost.targets, pi, reading);
  if (job.task == Task::bregman) read_marginal(desk, job.on_sources, cost.sources, anchor, reading);
  if (reading.fault.cause != Cause::none) return conclude(desk, reading.fault, failed_outcome());

  Outcome sum{.converged = true};
  if (job.task == Task::debiased) {
    add_term(sum, 1, match(desk, {rho, pi}, false));
    add_term(sum, -0.5, match(desk, {rho, rho}, false));
    add_term(sum, -0.5, match(desk, {pi, pi}, false));
  } else {
    add_term(sum, -1, match(desk, {pi, anchor}, false));
    const double* log_d = Matching::log_d(desk);
    const double slope = mean_of(desk.gang, desk.targets(), rho, log_d) -
                         mean_of(desk.gang, desk.targets(), pi, log_d);
    if (is_finite(sum.value)) {
      sum.value += cost.alpha * slope;
      add_term(sum, 1, match(desk, {rho, anchor}, false));
    }
  }
  sum.value *= reading.mass;
  conclude(desk, fault_of(reading, sum), sum);
}

BREGOT_APART void take_step(Desk& desk) {
  const TransportJob& job = desk.job;
  const CostPlan& cost = desk.cost;
  double* losses = desk.task_column(0);
  double* prior = desk.task_column(1);
  double* weights = desk.task_column(2);
  read_in(desk, job.on_targets, cost.targets, 0, losses);
  Fault fault =
      find_bad(desk, job.on_targets, cost.targets, losses, -largest<double>, Cause::value);
  if (!job.on_sources) {
    fill_uniform(desk, cost.sources, prior);
  } else if (fault.cause == Cause::none) {
    fault = read_distribution(desk, job.on_sources, cost.sources, prior).fault;
  }
  if (job.extra && fault.cause == Cause::none) {
    fault = read_distribution(desk, job.extra, cost.targets, weights).fault;
  }

  Outcome outcome = failed_outcome();
  if (fault.cause == Cause::none) {
    if (cost.targets.places > cost.targets.count) {
      read_in(desk, job.on_targets, cost.targets, infinity<double>, losses);
    }
    const double least = -max_of(desk.gang, desk.targets(), [=](auto at) { return -at(losses); });
    outcome = solve_step(desk, losses, least, 1, prior, static_cast<bool>(job.extra), weights);
    outcome.value += least;
  } else {
    fill_uniform(desk, cost.targets, weights);
  }
  write_out(desk, weights, cost.targets, job.to_targets);
  conclude(desk, fault, outcome);
}

BREGOT_APART void take_smoothing(Desk& desk) {
  double* atoms = desk.task_column(0);
  double* weights = desk.task_column(1);
  const Fault fault = read_distribution(desk, desk.job.on_sources, desk.cost.sources, atoms).fault;
  Outcome outcome = failed_outcome();
  if (fault.cause == Cause::none) {
    outcome = {.value = smooth(desk, atoms, desk.task_column(2), weights), .converged = true};
  } else {
    fill_uniform(desk, desk.cost.targets, weights);
  }
  write_out(desk, weights, desk.cost.targets, desk.job.to_targets);
  conclude(desk, fault, outcome);
}

BREGOT_FN void run(Gang& gang, const TransportJob& job, const Workbench& bench, double* memory,
                   Share share) {
  Desk desk{gang, job, job.cost, bench, memory};
  for (desk.problem = share.first; desk.problem < share.end; desk.problem += share.step) {
    desk.use_alpha(job.cost.alpha);
    desk.products = 0;
    switch (job.task) {
      case Task::prepare:
        prepare(desk);
        break;
      case Task::sinkhorn:
        couple(desk);
        break;
      case Task::debiased:
      case Task::bregman:
        compare(desk);
        break;
      case Task::step:
        take_step(desk);
        break;
      case Task::smooth:
        take_smoothing(desk);
        break;
      case Task::start_rule:
        start_rule(desk);
        break;
      case Task::move_rule:
        move_rule(desk);
        break;
      case Task::show_logs:
        show_logs(desk);
        break;
      case Task::residual:
        find_residual(desk);
        break;
    }
  }
}

}  // namespace bregot::detail::BREGOT_TARGET
