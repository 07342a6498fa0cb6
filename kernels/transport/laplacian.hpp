// Solves (L + diag(leak)) x = b, where L is the Laplacian of a weighted graph.
//
// Eliminating a node hands its edges and its leak to its neighbours, and a pivot is the sum of
// those that it has left. Nothing is subtracted, so weights of any range keep their digits, which
// they would not in the Cholesky factors of LAPACK or cuSOLVER.
#if defined(BREGOT_TRANSPORT_LAPLACIAN_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_LAPLACIAN_HPP
#undef BREGOT_TRANSPORT_LAPLACIAN_HPP
#else
#define BREGOT_TRANSPORT_LAPLACIAN_HPP
#endif

#include "kernels/common/prelude.hpp"
#include "kernels/transport/columns.hpp"

namespace bregot::detail::BREGOT_TARGET {

struct GraphNodes {
  Index count;
  double* leak;  ///< Positive.
  double* x;     ///< Holds b at first.
  double* pivots;
};

/// Row k has the weights of the edges to the nodes before k.
struct GraphEdges {
  double* weights;
  Index pitch;

  [[nodiscard]] BREGOT_HOT double* row(Index k) const { return weights + k * pitch; }
};

/// Gives node i its share of an eliminated node, whose edges are `lost`.
template <class Team>
BREGOT_HOT void inherit(Team& part, const GraphNodes nodes, const GraphEdges edges, Index i,
                        const double* lost, double pivot, double leak, double pull) {
  if (lost[i] == 0) return;
  const double share = lost[i] / pivot;
  double* own = edges.row(i);
  part.each(i, [=](auto at) { at.set(own, fma(at(lost), share, at(own))); });
  if (!part.leads()) return;
  nodes.leak[i] += share * leak;
  nodes.x[i] += share * pull;
}

/// Destroys the edges and the leaks. It drops edges that are negligible beside the leaks, which
/// keeps a sparse graph cheap.
BREGOT_APART void solve_laplacian(TransportTeam& team, const GraphNodes nodes,
                                  const GraphEdges edges) {
  team.sync();
  for (Index k = nodes.count - 1; k >= 0; --k) {
    double* row = edges.row(k);
    const double leak = nodes.leak[k];
    const double pull = nodes.x[k];
    const double degree = sum_of(team, k, [=](auto at) {
      const Lane weight = select(at(row) > min(at(nodes.leak), leak) * 1e-6, at(row), 0);
      at.set(row, weight);
      return weight;
    });
    const double pivot = leak + degree;
    if (team.leads()) nodes.pivots[k] = pivot;
    team.rows(k, k / 2,
              [=](auto& part, Index i) { inherit(part, nodes, edges, i, row, pivot, leak, pull); });
  }
  for (Index k = 0; k < nodes.count; ++k) {
    const double* row = edges.row(k);
    const double pull = sum_of(team, k, [=](auto at) { return at(row) * at(nodes.x); });
    team.alone([=] { nodes.x[k] = (nodes.x[k] + pull) / nodes.pivots[k]; });
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
