// Newton's method on the support, for any cost: add learners whose d exceeds 1, minimise the
// quadratic model over those few, and backtrack.
#if defined(BREGOT_TRANSPORT_NEWTON_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_NEWTON_HPP
#undef BREGOT_TRANSPORT_NEWTON_HPP
#else
#define BREGOT_TRANSPORT_NEWTON_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/transport/atoms.hpp"
#include "kernels/transport/certificate.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/newton_progress.hpp"
#include "kernels/transport/scan.hpp"
#include "kernels/transport/tableau.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The support, the learner with the largest d, and about `wanted` more. Those are spread over all
/// with d > 1 in proportion to log d, since the largest alone would be neighbours on one peak.
BREGOT_APART WorkingSet choose_learners(Workspace& workspace, const Step& step, Index wanted) {
  TransportTeam& team = workspace.team;
  const Index size = workspace.targets();
  const double* weights = step.weights;
  const double* log_d = step.log_d;
  double* marks = step.spare;
  const Index best = first_reaching(team, size, log_d, top_of(team, size, log_d));
  const double urge = sum_of(team, size, [=](auto at) {
    const Lane own = select(at(weights) > 0, 0, min(max(at(log_d), 0), 1e3));
    at.set(marks, own);
    return own;
  });
  const double density = static_cast<double>(wanted) / larger(urge, 1e-100);
  const double phase = uniform(0, 0, step.outcome.iterations);
  team.scan(
      size, Direction::up, [=](Index i) { return Affine{1, marks[i] * density}; },
      [=](Index i, double before, double after) {
        const bool drawn = marks[i] > 0 && std::floor(after + phase) > std::floor(before + phase);
        marks[i] = drawn || i == best || weights[i] > 0 ? 1 : 0;
      });
  auto* list = reinterpret_cast<int*>(workspace.solver_column(WorkspaceLayout::step_columns));
  return {list, list_above(team, size, marks, 0, list)};
}

/// Far from the optimum a Newton step only doubles a weight, so the newcomers get a share outright.
BREGOT_APART void admit(Workspace& workspace, const Step& step, const WorkingSet set) {
  double* weights = step.weights;
  const double share = 0.5 / static_cast<double>(set.count);
  workspace.team.indices(set.count, [=](Index k) {
    if (weights[set.list[k]] == 0) weights[set.list[k]] = share;
  });
  rescale(workspace.team, workspace.targets(), weights);
}

/// How far to go along `move`, whose first-order gain is `slope`. No u may fall below a hundredth:
/// the value hardly feels a source with little mass, but the certificate does.
template <class Model>
BREGOT_APART double backtrack(Workspace& workspace, const Model model, const double* move,
                              double slope) {
  TransportTeam& team = workspace.team;
  double* change =
      workspace.solver_column(WorkspaceLayout::step_columns + 3);  // Of u, relative to u.
  team.sync();
  const double fall = max_of(team, model.length, [=](auto at) {
    at.set(change, model.change(at, move));
    return -at(change);
  });
  double length = fall > 0.99 ? 0.99 / fall : 1;
  for (int turn = 0; turn < 30; ++turn, length /= 2) {
    // Only the curvature's part is summed, which keeps its digits for the smallest steps.
    const double loss = sum_of(team, model.length, [=](auto at) {
      const Lane x = at(change) * length;
      const Lane bend = select(abs(x) < 1e-5, x * x * 0.5, x - log1p(x, max(1 + x, 1e-3)));
      return model.mass(at) * bend;
    });
    if (loss <= 0.9999 * length * slope + 1e-28) break;
  }
  return length;
}

/// Returns the share of the step that it took.
template <class Model>
BREGOT_APART double newton_step(Workspace& workspace, const Step& step, const WorkingSet set,
                                const Model model) {
  TransportTeam& team = workspace.team;
  const Index pitch = pitch_for(set.count);
  double* matrix = workspace.memory + workspace.layout.tableau;
  const auto vector = [=](Index k) BREGOT_LAMBDA { return matrix + (set.count + k) * pitch; };
  const Tableau tableau{set.count, pitch,     matrix,    vector(0), vector(1),
                        vector(2), vector(3), vector(4), vector(5)};
  double* gradient = vector(6);
  double* move = vector(7);
  double* weights = step.weights;
  const double* log_d = step.log_d;
  model.fill_hessian(team, matrix, pitch);
  team.indices(set.count, [=](Index k) {
    tableau.point[k] = move[k] = weights[set.list[k]];
    tableau.aim[k] = gradient[k] = std::expm1(log_d[set.list[k]]);
  });
  team.with_cheap_barriers(set.count * set.count,
                           [&](TransportTeam& smaller) { minimise(smaller, tableau); });

  const double slope = sum_of(team, set.count, [=](auto at) {
    at.set(move, at(tableau.point) - at(move));
    return at(move) * at(gradient);
  });
  const double length = is_finite(slope) ? backtrack(workspace, model, move, slope) : 0;
  if (length > 0) {
    team.indices(set.count, [=](Index k) {
      double& weight = weights[set.list[k]];
      weight = length == 1 ? tableau.point[k] : weight + length * move[k];
    });
    rescale(team, workspace.targets(), weights);
  }
  return length;
}

/// Moves certified weights, which then need a new certificate. False, and they stay, if the solve
/// is over, the support has outgrown the workspace, or progress has stopped. `model_of(set)` gives
/// a working set's quadratic model, with the members of `Atoms` that are used here.
template <class ModelOf>
BREGOT_FN bool move_by_newton(Workspace& workspace, Step& step, NewtonProgress& progress,
                              const ModelOf model_of) {
  constexpr double far = 6;  // In log d.
  constexpr int patience = 300;
  if (step.outcome.converged) return false;
  if (progress.reweighs == 0) {
    if (!step.goes_on(workspace.job) || progress.stalls >= patience) return false;
    const Index count = count_positive(workspace.team, workspace.targets(), step.weights);
    const double gap = step.outcome.residual;
    const bool gains = gap < 0.9 * progress.best_gap || count > progress.best_count;
    progress = {.best_gap = -larger(-progress.best_gap, -gap),
                .best_count = larger(progress.best_count, count),
                .stalls = (gains ? 0 : progress.stalls) + 1};
    const Index most = workspace.layout.most_atoms;
    const Index room = most < workspace.targets() ? most - count - 2 : most;
    if (room < 1) return false;
    const WorkingSet set =
        choose_learners(workspace, step, clamp(larger<Index>(count, 16), Index{1}, room));
    if (set.count > most) return false;
    ++step.outcome.iterations;
    if (gap > far) {
      admit(workspace, step, set);
      progress.reweighs = 2;
      return true;
    }
    const double length = newton_step(workspace, step, set, model_of(set));
    // Where the model was poor, some weight is off by a large factor, which this mends at once.
    if (length < 1) progress.reweighs = 1;
    if (length > 0) return true;
  }
  --progress.reweighs;
  reweigh(workspace, step);
  return true;
}

/// From the weights in place.
BREGOT_APART void solve_by_newton(Workspace& workspace, Step& step) {
  const auto model_of = [&](WorkingSet set)
                            BREGOT_LAMBDA { return fill_atoms(workspace, step, set); };
  NewtonProgress progress;
  step.outcome.method = StepMethod::newton;
  do {
    certify(workspace, step);
  } while (move_by_newton(workspace, step, progress, model_of));
  if (step.outcome.converged) drop_dust(workspace, step);
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
