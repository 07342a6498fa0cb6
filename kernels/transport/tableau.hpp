// Non-negative least squares by principal pivoting: min ½ δᵀ G δ − gᵀ δ with x + δ ≥ 0.
//
// Freeing or pinning a variable is one rank-one update of the tableau, which all of a team can
// share, where updating a Cholesky factor is a chain. It solves for the move δ, so what the updates
// lose to rounding is regained by the next Newton step. LAPACK and cuSOLVER have no solver with
// bounds, and their Cholesky would have to factor anew for each variable that is freed or pinned.
#if defined(BREGOT_TRANSPORT_TABLEAU_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_TABLEAU_HPP
#undef BREGOT_TRANSPORT_TABLEAU_HPP
#else
#define BREGOT_TRANSPORT_TABLEAU_HPP
#endif

#include "kernels/common/prelude.hpp"
#include "kernels/transport/columns.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// Added to G's diagonal, relatively and absolutely. Neighbouring learners make G nearly singular.
inline constexpr double ridge = 1e-11;

struct Tableau {
  Index size;
  Index pitch;
  double*
      matrix;  ///< G at first; then −G⁻¹ among the free, and its Schur complement among the rest.
  double* point;     ///< x + δ
  double* aim;       ///< For the free, the move to their optimum; for the rest, the pull on them.
  double* is_free;   ///< 1 or 0.
  double* diagonal;  ///< Of `matrix`.
  double* floor;     ///< Pivots below it are rounding.
  double* spare;
};

/// Frees variable k if it is pinned, and the reverse.
BREGOT_APART void pivot(TransportTeam& team, const Tableau& tableau, Index k) {
  const Tableau t = tableau;
  const double* row = t.matrix + k * t.pitch;
  team.sync();
  const double inverse = 1 / row[k];
  const double aim = t.aim[k];
  const double sign = t.is_free[k] > 0 ? -1 : 1;
  team.each(t.size, [=](auto at) { at.set(t.spare, at(row)); });
  team.rows(t.size, t.size, [=](auto& part, Index i) {
    double* own = t.matrix + i * t.pitch;
    const double share = t.spare[i] * inverse;
    if (i == k) {
      part.each(t.size, [=](auto at) { at.set(own, at(t.spare) * (sign * inverse)); });
    } else if (share != 0) {
      part.each(t.size, [=](auto at) { at.set(own, fma(at(t.spare), -share, at(own))); });
    }
  });
  team.indices(t.size, [=](Index i) {
    const double share = t.spare[i] * inverse;
    t.matrix[i * t.pitch + k] = i == k ? -inverse : sign * share;
    t.diagonal[i] = t.matrix[i * t.pitch + i];
    t.aim[i] = i == k ? sign * aim * inverse : t.aim[i] - share * aim;
    if (i == k) t.is_free[i] = sign > 0 ? 1 : 0;
  });
}

/// Moves the free variables towards their optimum. Returns the one that reaches 0 first, or -1.
BREGOT_FN Index advance_free(TransportTeam& team, const Tableau t) {
  const double nearest = max_of(team, t.size, [=](auto at) {
    const auto blocks = at(t.is_free) > 0 && at(t.point) + at(t.aim) < 0;
    const Lane distance = select(blocks, at(t.point) / select(blocks, at(t.aim), 1), -2);
    at.set(t.spare, distance);
    return distance;
  });
  const bool blocked = nearest >= -1;
  const Index k = blocked ? first_reaching(team, t.size, t.spare, nearest) : -1;
  const double length = blocked ? -nearest : 1;
  team.each(t.size, [=](auto at) {
    const Lane move = at(t.is_free) * at(t.aim) * length;
    const auto stopped = at.before(k + 1) && !at.before(k);
    at.set(t.point, select(stopped, 0, max(at(t.point) + move, 0)));
    at.set(t.aim, at(t.aim) - move);
  });
  return k;
}

/// The pinned variable that would gain the most from being freed, or -1.
BREGOT_FN Index most_pulled(TransportTeam& team, const Tableau t) {
  const double most = max_of(team, t.size, [=](auto at) {
    const auto gains = at(t.is_free) < 1 && at(t.aim) > 1e-14 && at(t.diagonal) > at(t.floor);
    const Lane gain = select(gains, at(t.aim) * at(t.aim) / select(gains, at(t.diagonal), 1), 0);
    at.set(t.spare, gain);
    return gain;
  });
  return most > 0 ? first_reaching(team, t.size, t.spare, most) : -1;
}

/// From G in `matrix`, x in `point` and g in `aim`, leaves x + δ in `point`.
BREGOT_APART void minimise(TransportTeam& team, const Tableau& t) {
  team.indices(t.size, [t](Index i) {
    double& entry = t.matrix[i * t.pitch + i];
    t.floor[i] = ridge * (entry + 1) / 10;
    t.diagonal[i] = entry += ridge * (entry + 1);
    t.is_free[i] = 0;
  });
  for (Index k = 0; k < t.size; ++k) {
    if (t.point[k] > 0 && t.diagonal[k] > t.floor[k]) pivot(team, t, k);
  }
  team.sync();
  for (Index turn = 0; turn < 4 * t.size + 10; ++turn) {
    Index k = advance_free(team, t);
    if (k < 0) k = most_pulled(team, t);
    if (k < 0) return;
    pivot(team, t, k);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
