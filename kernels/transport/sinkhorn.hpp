// Sinkhorn's iterations. Only x = f / α is iterated, since a sweep finds the best g on its way.
#if defined(BREGOT_TRANSPORT_SINKHORN_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_SINKHORN_HPP
#undef BREGOT_TRANSPORT_SINKHORN_HPP
#else
#define BREGOT_TRANSPORT_SINKHORN_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/transport/anderson.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/dual_newton.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/line.hpp"
#include "kernels/transport/product.hpp"
#include "kernels/transport/schedule.hpp"
#include "kernels/transport/softmin.hpp"
#include "kernels/transport/sweep.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// A transport problem and its solution: f = −α log d and g = −α log u.
struct Matching {
  const double* target;
  const double* source;

  BREGOT_HOT static double* log_target(const Workspace& workspace) {
    return workspace.solver_column(0);
  }
  BREGOT_HOT static double* log_u(const Workspace& workspace) { return workspace.solver_column(1); }
  BREGOT_HOT static double* log_d(const Workspace& workspace) { return workspace.solver_column(2); }
  BREGOT_HOT static double* iterate(const Workspace& workspace) {
    return workspace.solver_column(3);
  }
  BREGOT_HOT static double* image(const Workspace& workspace) { return workspace.solver_column(4); }
  BREGOT_HOT static double* exponents(const Workspace& workspace) {
    return workspace.solver_column(5);
  }
  BREGOT_HOT static double* history(const Workspace& workspace) {
    return workspace.solver_column(6);
  }
};
static_assert(6 + Anderson::columns == WorkspaceLayout::sinkhorn_columns);

/// What a sweep says about x. Values are in units of α.
struct Trial {
  double error;       ///< Of the target marginal at x. At its image, the source's is no larger.
  double value;       ///< The dual value at x.
  double next_value;  ///< At its image.
  double magnitude;   ///< The largest potential of a point with mass.
};

BREGOT_APART Trial try_potential(Workspace& workspace, const double* target,
                                 const Sources& sources) {
  TransportTeam& team = workspace.team;
  const double* log_target = Matching::log_target(workspace);
  const double* x = Matching::iterate(workspace);
  double* v = Matching::exponents(workspace);
  double* log_u = Matching::log_u(workspace);
  double* log_d = Matching::log_d(workspace);
  double* image = Matching::image(workspace);
  team.each(workspace.targets(), [=](auto at) { at.set(v, at(x) + at(log_target)); });
  sweep(workspace, v, sources, log_u, log_d);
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
  const auto both =
      team.reduce_both<3, 1>(workspace.targets(), at_targets, workspace.sources(), at_sources);
  const auto [error, here, next, most] = both.first;
  const auto [pulled, deepest] = both.second;
  return {error, here - pulled, next - pulled, larger(most, deepest)};
}

/// A solve at the workspace's α. It ends when the error is within `tolerance`, or after `limit`
/// iterations in all.
struct Stage {
  const double* target;
  Sources sources;
  double tolerance;
  Index limit;
};

/// Counts the trial in `outcome`, and says whether the stage is over. The value is infinite if
/// there is no coupling.
BREGOT_FN bool ends_with(const Workspace& workspace, const Stage& stage, const Trial& trial,
                         Outcome& outcome) {
  ++outcome.iterations;
  outcome.residual = trial.error;
  outcome.value = trial.next_value * workspace.alpha;
  outcome.converged = trial.error <= stage.tolerance;
  // No coupling costs more, since its divergence is at most the entropy of either marginal.
  const double ceiling =
      workspace.cost.forbids
          ? workspace.cost.largest +
                workspace.alpha * (std::log(static_cast<double>(workspace.targets())) + 1)
          : infinity<double>;
  // A dual value above every coupling's cost proves that there is none.
  if (trial.magnitude > endless || outcome.value > ceiling) {
    outcome = {infinity<double>, infinity<double>, outcome.iterations};
    return true;
  }
  return outcome.converged || outcome.iterations >= stage.limit;
}

/// Whether the dual value is below `before` by more than rounding.
BREGOT_HOT bool fell(const Workspace& workspace, const Trial& trial, double before) {
  const double kernel_noise = workspace.cost.single ? epsilon<float> : epsilon<double>;
  return !(trial.value >= before - (kernel_noise + 4 * epsilon<double> * trial.magnitude));
}

/// The dual's gradient at the last trial: what the targets lack of their mass.
BREGOT_APART void take_gradient(Workspace& workspace, const double* target, double* gradient) {
  const double* v = Matching::exponents(workspace);
  const double* image = Matching::image(workspace);
  workspace.team.each(workspace.targets(), [=](auto at) {
    at.set(gradient, select(at(target) > 0, at(target) - capped_exp(at(v) - at(image)), 0));
  });
}

/// Goes on from the last trial by damped Newton steps, each after a plain iteration. At a small α
/// the points fall into clusters that exchange almost no mass, and plain iterations take ever
/// longer to balance those.
BREGOT_APART void iterate_by_newton(Workspace& workspace, const Stage& stage, Outcome& outcome) {
  constexpr double shortest = 1e-6;
  double* x = Matching::iterate(workspace);
  double* origin = Matching::history(workspace);
  double* move = origin + workspace.cost.pitch;
  double* gradient = move + workspace.cost.pitch;
  const double reach = reach_of(workspace.cost, workspace.alpha);
  const auto slope = [&]() BREGOT_LAMBDA {
    take_gradient(workspace, stage.target, gradient);
    return sum_of(workspace.team, workspace.targets(),
                  [=](auto at) { return at(gradient) * at(move); });
  };
  double stride = 1;  // About how far a potential moves where the dual is flat.
  while (true) {
    copy(workspace.team, workspace.targets(), Matching::image(workspace), x);
    const Trial start = try_potential(workspace, stage.target, stage.sources);
    if (ends_with(workspace, stage, start, outcome)) return;
    take_gradient(workspace, stage.target, move);
    const SweptCoupling coupling{stage.target, stage.sources.mass, x, Matching::log_u(workspace)};
    find_newton_move(workspace, coupling, clamp(start.error / stride, 1e-30, 1.0), gradient, move);
    workspace.team.each(workspace.targets(), [=](auto at) {
      at.set(origin, at(x));
      at.set(move, max(min(at(move), reach), -reach));
    });
    const double first_slope = slope();
    double length = 1;
    while (true) {
      workspace.team.each(workspace.targets(),
                          [=](auto at) { at.set(x, fma(at(move), length, at(origin))); });
      const Trial trial = try_potential(workspace, stage.target, stage.sources);
      if (ends_with(workspace, stage, trial, outcome)) return;
      // Near the optimum the value has no digits left, but the slope still shows an overshoot.
      if (length < shortest || (!fell(workspace, trial, start.value) && slope() > -first_slope))
        break;
      length /= 3;
    }
    stride = clamp(3 * stride * length, 1e-3, reach);
  }
}

/// False if the iterations have stalled, and Newton's method should take over.
BREGOT_APART bool extrapolate(Workspace& workspace, const Stage& stage, Outcome& outcome) {
  TransportTeam& team = workspace.team;
  double* x = Matching::iterate(workspace);
  const double* image = Matching::image(workspace);
  const Index patience = larger(outcome.iterations + 20, newton_patience(workspace.cost));
  Anderson anderson(Matching::history(workspace), workspace.cost.pitch, workspace.targets(),
                    stage.target);
  double best = 0;
  while (true) {
    const Trial trial = try_potential(workspace, stage.target, stage.sources);
    if (ends_with(workspace, stage, trial, outcome)) return true;
    if (anderson.leapt() && fell(workspace, trial, best)) {
      anderson.retreat(team, x);
    } else if (workspace.layout.hessian > 0 && outcome.iterations >= patience) {
      return false;
    } else if (workspace.job.accelerate && outcome.iterations + 1 < stage.limit) {
      best = trial.value;
      anderson.advance(team, image, reach_of(workspace.cost, workspace.alpha), x);
    } else {
      copy(team, workspace.targets(), image, x);
    }
  }
}

BREGOT_FN void iterate_at(Workspace& workspace, const Stage& stage, Outcome& outcome) {
  if (!extrapolate(workspace, stage, outcome)) iterate_by_newton(workspace, stage, outcome);
}

/// For a distribution against itself under a symmetric cost. Then f and g are equal but for the
/// tilt, and their mean converges in a few steps at any α, where plain iterations can take
/// millions.
BREGOT_APART void iterate_mean(Workspace& workspace, const Sources sources, Outcome& outcome) {
  const Lean lean(workspace, 1);
  const double* log_u = Matching::log_u(workspace);
  double* x = Matching::iterate(workspace);
  workspace.use_alpha(workspace.cost.alpha);
  workspace.team.each(workspace.targets(), [=](auto at) { at.set(x, lean(at)); });
  while (true) {
    ends_with(workspace, {sources.mass, sources, workspace.job.tolerance, 0},
              try_potential(workspace, sources.mass, sources), outcome);
    const bool spent = outcome.iterations == most_mean_iterations ||
                       outcome.iterations == workspace.job.max_iterations;
    if (outcome.converged || spent || !is_finite(outcome.value)) return;
    workspace.team.each(workspace.targets(), [=](auto at) {
      at.set(x, select(at(sources.mass) > 0, (at(x) - at(log_u)) * 0.5 + lean(at), 0));
    });
  }
}

BREGOT_APART bool is_against_itself(Workspace& workspace, const Matching matching) {
  const auto difference = [=](auto at) { return abs(at(matching.target) - at(matching.source)); };
  return sum_of(workspace.team, workspace.targets(), difference) == 0;
}

/// W_α of two distributions. If `warm`, the iterate holds a start, which took `spent` iterations.
BREGOT_APART Outcome match(Workspace& workspace, const Matching matching, bool warm,
                           Index spent = 0) {
  const TransportJob& job = workspace.job;
  const CostPlan& cost = workspace.cost;
  const Annealing annealing{job};
  Stage stage{matching.target, sources_of(workspace, matching.source), annealing.tolerance(),
              annealing.limit()};
  take_logs(workspace.team, workspace.targets(), matching.target, Matching::log_target(workspace));
  Outcome outcome{.iterations = spent};
  if (cost.symmetric && job.accelerate && !warm && is_against_itself(workspace, matching)) {
    iterate_mean(workspace, stage.sources, outcome);
    if (outcome.converged || outcome.iterations == job.max_iterations) return outcome;
  }
  if (!warm) fill(workspace.team, workspace.targets(), 0, Matching::iterate(workspace));
  double alpha = warm ? cost.alpha : annealing.first_alpha(outcome.iterations);
  while (alpha > cost.alpha) {
    workspace.use_alpha(alpha);
    iterate_at(workspace, stage, outcome);
    if (!is_finite(outcome.value)) return outcome;
    const double next = annealing.alpha_after(alpha, outcome.iterations);
    scale(workspace.team, workspace.targets(), Matching::image(workspace), alpha / next,
          Matching::iterate(workspace));
    alpha = next;
  }
  workspace.use_alpha(cost.alpha);
  stage.tolerance = job.tolerance;
  stage.limit = job.max_iterations;
  iterate_at(workspace, stage, outcome);
  return outcome;
}

/// Gives the sources without mass their potential too.
BREGOT_APART void complete_sources(Workspace& workspace, const Matching matching) {
  if (count_positive(workspace.team, workspace.sources(), matching.source) == workspace.sources())
    return;
  double* ones = Matching::history(workspace);
  fill(workspace.team, workspace.sources(), 1, ones);
  workspace.kernel = {};
  sweep(workspace, Matching::exponents(workspace), sources_of(workspace, ones),
        Matching::log_u(workspace), nullptr);
}

/// Writes `mass` times the coupling.
BREGOT_APART void write_plan(Workspace& workspace, const Matching& matching, double mass) {
  const LogKernel kernel(workspace);
  const Side targets = workspace.cost.targets;
  const Side sources = workspace.cost.sources;
  const Output plan = workspace.job.plan;
  const Index problem = workspace.problem;
  const double* log_u = Matching::log_u(workspace);
  const double* log_d = Matching::log_d(workspace);
  double* log_y = Matching::history(workspace);
  if (mass > 0) {
    workspace.team.each(workspace.sources(), [=](auto at) {
      const Lane weight = at(matching.source);
      at.set(log_y, select(weight > 0, log_or_nil(weight) - at(log_u), nil));
    });
  }
  workspace.team.rows(targets.count, sources.count, [=](auto& part, Index target) {
    const Index i = targets.place(target);
    const double weight = mass > 0 ? mass * matching.target[i] : 0;
    part.indices(sources.count, [=](Index source) {
      const Index j = sources.place(source);
      const double share = weight > 0 ? std::exp(kernel(i, j) + log_y[j] - log_d[i]) : 0;
      plan.put(problem, source, weight * share, target);
    });
  });
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
