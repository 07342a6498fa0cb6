// Newton's method on the support, for any cost: add learners whose d exceeds 1, minimise the
// quadratic model over those few, and backtrack.
#if defined(BREGOT_TRANSPORT_NEWTON_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_NEWTON_HPP
#undef BREGOT_TRANSPORT_NEWTON_HPP
#else
#define BREGOT_TRANSPORT_NEWTON_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/transport/certificate.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/product.hpp"
#include "kernels/transport/scan.hpp"
#include "kernels/transport/softmin.hpp"
#include "kernels/transport/tableau.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The learners that one iteration works on.
struct WorkingSet {
  int* list;
  Index count;
};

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
BREGOT_APART void admit(Workspace& workspace, Step& step, const WorkingSet set) {
  double* weights = step.weights;
  const double share = 0.5 / static_cast<double>(set.count);
  workspace.team.indices(set.count, [=](Index k) {
    if (weights[set.list[k]] == 0) weights[set.list[k]] = share;
  });
  rescale(workspace.team, workspace.targets(), weights);
  certify(workspace, step);
  for (int turn = 0; turn < 2 && !step.outcome.converged; ++turn) reweigh(workspace, step);
}

/// Row k is √π_j exp(v_k) K_kj / u_j over the sources with mass, so the Hessian is its Gram matrix.
struct Atoms {
  double* rows;
  Index pitch;
  Index count;
  Index length;
  double* roots;  ///< √π_j

  [[nodiscard]] BREGOT_HOT double* row(Index k) const { return rows + k * pitch; }
};

BREGOT_APART Atoms fill_atoms(Workspace& workspace, const Step& step, const WorkingSet set) {
  const Sources sources = step.sources;
  const Atoms atoms{workspace.memory + workspace.layout.atom_rows, pitch_for(sources.count),
                    set.count, sources.count,
                    workspace.solver_column(WorkspaceLayout::step_columns + 1)};
  double* offsets = workspace.solver_column(WorkspaceLayout::step_columns + 2);
  const LogKernel kernel(workspace);
  const double* log_u = step.log_u;
  const double* scores = step.scores;
  workspace.team.indices(sources.count, [=](Index c) {
    const Index j = sources.list[c];
    atoms.roots[c] = std::sqrt(sources.mass[j]);
    offsets[c] = std::log(atoms.roots[c]) - log_u[j];
  });
  workspace.team.rows(set.count, sources.count, [=](auto& part, Index k) {
    const Index i = set.list[k];
    const double score = scores[i];
    double* row = atoms.row(k);
    part.indices(atoms.length, [=](Index c) { row[c] = kernel(i, sources.list[c]); });
    part.each(atoms.length,
              [=](auto at) { at.set(row, capped_exp(at(row) + score + at(offsets))); });
  });
  return atoms;
}

/// In tiles of 2 × 3, which is as many sums as one reduction returns.
BREGOT_APART void fill_gram(TransportTeam& team, const Atoms atoms, double* gram, Index pitch) {
  const Index last = atoms.count - 1;
  team.rows((atoms.count + 1) / 2, atoms.length * atoms.count, [=](auto& part, Index pair) {
    const Index k = 2 * pair;
    const std::array<const double*, 2> own{atoms.row(k), atoms.row(k < last ? k + 1 : last)};
    for (Index first = 0; first <= k + 1; first += 3) {
      std::array<const double*, 3> other{};
      BREGOT_UNROLL
      for (int c = 0; c < 3; ++c) other[c] = atoms.row(first + c < last ? first + c : last);
      const auto sums = part.template reduce<6>(atoms.length, [=](auto at) {
        std::array<Lane, 6> terms;
        BREGOT_UNROLL
        for (int e = 0; e < 6; ++e) terms[e] = at(own[e / 3]) * at(other[e % 3]);
        return terms;
      });
      BREGOT_UNROLL
      for (int e = 0; e < 6; ++e) {
        const Index row = k + e / 3;
        const Index column = first + e % 3;
        if (!part.leads() || row > last || column > row) continue;
        gram[row * pitch + column] = gram[column * pitch + row] = sums[e];
      }
    }
  });
}

/// How far to go along `move`, whose first-order gain is `slope`. No u may fall below a hundredth:
/// the value hardly feels a source with little mass, but the certificate does.
BREGOT_APART double backtrack(Workspace& workspace, const Atoms atoms, const double* move,
                              double slope) {
  TransportTeam& team = workspace.team;
  double* change =
      workspace.solver_column(WorkspaceLayout::step_columns + 3);  // Of u, relative to u.
  team.sync();
  const double fall = max_of(team, atoms.length, [=](auto at) {
    Lane sum = 0;
    for (Index k = 0; k < atoms.count; ++k) sum = fma(at(atoms.row(k)), move[k], sum);
    at.set(change, sum / at(atoms.roots));
    return -at(change);
  });
  double length = fall > 0.99 ? 0.99 / fall : 1;
  for (int turn = 0; turn < 30; ++turn, length /= 2) {
    // Only the curvature's part is summed, which keeps its digits for the smallest steps.
    const double loss = sum_of(team, atoms.length, [=](auto at) {
      const Lane x = at(change) * length;
      const Lane bend = select(abs(x) < 1e-5, x * x * 0.5, x - log1p(x, max(1 + x, 1e-3)));
      return at(atoms.roots) * at(atoms.roots) * bend;
    });
    if (loss <= 0.9999 * length * slope + 1e-28) break;
  }
  return length;
}

BREGOT_APART void newton_step(Workspace& workspace, Step& step, const WorkingSet set) {
  TransportTeam& team = workspace.team;
  const Atoms atoms = fill_atoms(workspace, step, set);
  const Index pitch = pitch_for(set.count);
  double* matrix = workspace.memory + workspace.layout.tableau;
  const auto vector = [=](Index k) BREGOT_LAMBDA { return matrix + (set.count + k) * pitch; };
  const Tableau tableau{set.count, pitch,     matrix,    vector(0), vector(1),
                        vector(2), vector(3), vector(4), vector(5)};
  double* gradient = vector(6);
  double* move = vector(7);
  double* weights = step.weights;
  const double* log_d = step.log_d;
  fill_gram(team, atoms, matrix, pitch);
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
  const double length = is_finite(slope) ? backtrack(workspace, atoms, move, slope) : 0;
  if (length > 0) {
    team.indices(set.count, [=](Index k) {
      double& weight = weights[set.list[k]];
      weight = length == 1 ? tableau.point[k] : weight + length * move[k];
    });
    rescale(team, workspace.targets(), weights);
    certify(workspace, step);
  }
  // Where the model was poor, some weight is off by a large factor, which this mends at once.
  if (length < 1 && !step.outcome.converged) reweigh(workspace, step);
}

/// From certified weights. Gives up if the support outgrows the workspace, or progress stops.
BREGOT_APART void solve_by_newton(Workspace& workspace, Step& step) {
  constexpr double far = 6;  // In log d.
  constexpr int patience = 300;
  const Index most = workspace.layout.most_atoms;
  double best_gap = infinity<double>;
  Index best_count = 0;
  for (int stalls = 0; step.goes_on(workspace.job) && stalls < patience; ++stalls) {
    const Index count = count_positive(workspace.team, workspace.targets(), step.weights);
    if (step.outcome.residual < 0.9 * best_gap || count > best_count) stalls = 0;
    best_gap = -larger(-best_gap, -step.outcome.residual);
    best_count = larger(best_count, count);
    const Index room = most < workspace.targets() ? most - count - 2 : most;
    if (room < 1) return;
    const WorkingSet set =
        choose_learners(workspace, step, clamp(larger<Index>(count, 16), Index{1}, room));
    if (set.count > most) return;
    step.outcome.method = StepMethod::newton;
    ++step.outcome.iterations;
    if (step.outcome.residual > far) {
      admit(workspace, step, set);
    } else {
      newton_step(workspace, step, set);
    }
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
