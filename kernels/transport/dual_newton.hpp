// Newton's direction for the dual of a transport problem.
//
// The Hessian in both potentials is the Laplacian of the graph that joins target i and source j
// with the weight Λ_ij. The larger side is eliminated first, which leaves a matrix of the smaller.
#if defined(BREGOT_TRANSPORT_DUAL_NEWTON_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_DUAL_NEWTON_HPP
#undef BREGOT_TRANSPORT_DUAL_NEWTON_HPP
#else
#define BREGOT_TRANSPORT_DUAL_NEWTON_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/laplacian.hpp"
#include "kernels/transport/softmin.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The coupling Λ_ij = ρ_i π_j exp(x_i − C_ij / α − log u_j) that a sweep of x found.
struct SweptCoupling {
  const double* target;
  const double* source;
  const double* x;
  const double* log_u;
};

/// The edges of a coupling, from a node of the side that is eliminated to each that is kept.
struct CouplingGraph {
  SweptCoupling coupling;
  LogKernel kernel;
  double floor;  ///< An edge with a lower exponent is dropped.
  bool keeps_targets;
  GraphNodes kept;
  GraphNodes removed;

  [[nodiscard]] BREGOT_HOT double weight(Index i, Index j) const {
    const double mass = coupling.target[i] * coupling.source[j];
    if (mass == 0) return 0;
    const double exponent = coupling.x[i] + kernel(i, j) - coupling.log_u[j];
    return exponent > floor ? mass * std::exp(exponent) : 0;
  }
};

/// Fills a row for each of `count` removed nodes from `first` on, and their pivots.
BREGOT_APART void fill_edges(TransportTeam& team, const CouplingGraph& graph, Index first,
                             Index count, const GraphEdges rows) {
  team.rows(count, graph.kept.count, [=](auto& part, Index r) {
    const Index node = first + r;
    double* row = rows.row(r);
    part.indices(graph.kept.count, [=](Index k) {
      row[k] = graph.keeps_targets ? graph.weight(k, node) : graph.weight(node, k);
    });
    const double degree =
        part.template reduce<1>(graph.kept.count, [=](auto at) { return std::array{at(row)}; })[0];
    if (part.leads()) graph.removed.pivots[node] = graph.removed.leak[node] + degree;
  });
}

/// Leaves the graph among the kept nodes in `edges`. `rows` is scratch.
BREGOT_APART void eliminate_side(TransportTeam& team, const CouplingGraph& graph,
                                 const GraphEdges edges, const GraphEdges rows) {
  const GraphNodes kept = graph.kept;
  const GraphNodes removed = graph.removed;
  team.rows(kept.count, kept.count / 2, [=](auto& part, Index k) {
    double* row = edges.row(k);
    part.each(k, [=](auto at) { at.set(row, Lane(0)); });
  });
  for (Index first = 0; first < removed.count; first += coupling_rows) {
    const auto count = clamp<Index>(removed.count - first, 0, coupling_rows);
    fill_edges(team, graph, first, count, rows);
    team.rows(kept.count, kept.count, [=](auto& part, Index k) {
      for (Index node = first; node < first + count; ++node) {
        inherit(part, kept, edges, k, rows.row(node - first), removed.pivots[node],
                removed.leak[node], removed.x[node]);
      }
    });
  }
}

/// Finds x at the removed nodes from x at the kept ones.
BREGOT_APART void substitute_side(TransportTeam& team, const CouplingGraph& graph,
                                  const GraphEdges rows) {
  const GraphNodes kept = graph.kept;
  const GraphNodes removed = graph.removed;
  for (Index first = 0; first < removed.count; first += coupling_rows) {
    const auto count = clamp<Index>(removed.count - first, 0, coupling_rows);
    fill_edges(team, graph, first, count, rows);
    team.rows(count, kept.count, [=](auto& part, Index r) {
      const double* row = rows.row(r);
      const double pull = part.template reduce<1>(
          kept.count, [=](auto at) { return std::array{at(row) * at(kept.x)}; })[0];
      if (!part.leads()) return;
      removed.x[first + r] = (removed.x[first + r] + pull) / removed.pivots[first + r];
    });
  }
}

/// Replaces the gradient in `move` by the step in x, with `damping` times ρ added to the Hessian's
/// diagonal. `scratch` has five columns.
BREGOT_APART void find_newton_move(Workspace& workspace, const SweptCoupling coupling,
                                   double damping, double* scratch, double* move) {
  constexpr double least_leak = 1e-200;  // A point without mass has no edge either.
  TransportTeam& team = workspace.team;
  const auto column = [&](Index k) BREGOT_LAMBDA { return scratch + k * workspace.cost.pitch; };
  const GraphNodes targets{workspace.targets(), column(0), move, column(1)};
  const GraphNodes sources{workspace.sources(), column(2), column(3), column(4)};
  team.each(targets.count,
            [=](auto at) { at.set(targets.leak, max(at(coupling.target) * damping, least_leak)); });
  fill(team, sources.count, least_leak, sources.leak);
  fill(team, sources.count, 0, sources.x);

  const bool keeps_targets = targets.count <= sources.count;
  const CouplingGraph graph{coupling,
                            LogKernel(workspace),
                            std::log(1e-3 * damping),
                            keeps_targets,
                            keeps_targets ? targets : sources,
                            keeps_targets ? sources : targets};
  const GraphEdges edges{workspace.memory + workspace.layout.hessian, pitch_for(graph.kept.count)};
  const GraphEdges rows{edges.row(graph.kept.count), edges.pitch};
  eliminate_side(team, graph, edges, rows);
  team.with_cheap_barriers(graph.kept.count * graph.kept.count, [&](TransportTeam& smaller) {
    solve_laplacian(smaller, graph.kept, edges);
  });
  if (!keeps_targets) substitute_side(team, graph, rows);
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
