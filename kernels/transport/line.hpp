// The kernel of a piecewise-linear cost, in O(p). With C = slope |d| + tilt d, the tilt only scales
// rows and columns, and the rest is two first-order recurrences over the sorted places.
#if defined(BREGOT_TRANSPORT_LINE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_LINE_HPP
#undef BREGOT_TRANSPORT_LINE_HPP
#else
#define BREGOT_TRANSPORT_LINE_HPP
#endif

#include "kernels/transport/columns.hpp"
#include "kernels/transport/scan.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The factors by which mass crosses the edge below each place, going up and going down.
struct Decays {
  const double* up;
  const double* down;

  [[nodiscard]] BREGOT_HOT Decays transposed() const { return {down, up}; }
};

/// out_j = Σ_i x_i times the decays from i to j. `out` must not be `x`.
BREGOT_APART void spread(TransportTeam& team, Index size, Decays decays, const double* x,
                         double* out) {
  const double* up = decays.up;
  const double* down = decays.down;
  team.scan(
      size, Direction::up, [=](Index i) { return Affine{up[i], x[i]}; },
      [=](Index i, double /*before*/, double after) { out[i] = after; });
  team.scan(
      size, Direction::down, [=](Index i) { return Affine{down[i], down[i] * x[i]}; },
      [=](Index i, double before, double /*after*/) { out[i] += before; });
}

/// exp(v_i − slope |d| / α − top_j) as own_i times the decays from i to j, where top_j is the
/// largest exponent that reaches j. So every factor is at most 1, and every j gets a 1 from
/// someone.
struct Absorbed {
  double* up;
  double* down;
  double* own;  ///< Holds v at first.
  double* top;

  [[nodiscard]] BREGOT_HOT Decays decays() const { return {up, down}; }
};

BREGOT_APART void absorb(Workspace& workspace, const Absorbed line) {
  const Index size = workspace.targets();
  const double* steps = workspace.cost.steps;
  const double inverse = 1 / workspace.alpha;
  workspace.team.scan(
      size, Direction::up, [=](Index i) { return Envelope{steps[i] * inverse, line.own[i]}; },
      [=](Index i, double /*before*/, double after) { line.up[i] = after; });
  workspace.team.scan(
      size, Direction::down,
      [=](Index i) { return Envelope{i + 1 < size ? steps[i + 1] * inverse : 0, line.up[i]}; },
      [=](Index i, double /*before*/, double after) { line.top[i] = after; });
  // From the rounded tops, so that their errors cancel along the line.
  workspace.team.indices(
      size, [=](Index i) { line.down[i] = i > 0 ? line.top[i] - line.top[i - 1] : 0; });
  workspace.team.each(size, [=](auto at) {
    const Lane rise = at(line.down);
    const Lane step = at(steps) * inverse;
    at.set(line.up, exp(min(-rise - step, 1)));
    at.set(line.down, exp(min(rise - step, 1)));
    at.set(line.own, exp(at(line.own) - at(line.top)));
  });
}

/// The cost's own decays, if K is too flat to underflow.
BREGOT_HOT const double* fixed_decays(const Workspace& workspace) {
  return workspace.alpha == workspace.cost.alpha ? workspace.cost.decays : nullptr;
}

/// The tilt's share of an exponent, at each place.
struct Lean {
  const double* places;
  double tilt;

  BREGOT_HOT Lean(const Workspace& workspace, double sign)
      : places(workspace.cost.targets.points), tilt(sign * workspace.cost.tilt / workspace.alpha) {}
  template <class At>
  BREGOT_HOT Lane operator()(At at) const {
    return tilt != 0 ? at(places) * tilt : Lane(0);
  }
};

/// Spreads exp(in − lean − top) by the fixed decays, and returns the top that it chose.
BREGOT_APART double spread_exponentials(Workspace& workspace, const double* in, const Lean lean,
                                        double* out) {
  const Index size = workspace.targets();
  double* x = workspace.cost_column(0);
  const double top = max_of(workspace.team, size, [=](auto at) { return at(in) - lean(at); });
  workspace.team.each(size, [=](auto at) { at.set(x, capped_exp(at(in) - lean(at) - top)); });
  spread(workspace.team, size, {workspace.cost.decays, workspace.cost.decays}, x, out);
  return top;
}

/// out_j = log Σ_i exp(in_i − (slope |d| + sign · tilt · (place_i − place_j)) / α).
BREGOT_APART void blur_line(Workspace& workspace, const double* in, double sign, double* out) {
  TransportTeam& team = workspace.team;
  const Index size = workspace.targets();
  const Lean lean(workspace, sign);
  const Absorbed line{workspace.cost_column(0), workspace.cost_column(1), workspace.cost_column(2),
                      workspace.cost_column(3)};
  const bool fixed = fixed_decays(workspace) != nullptr;
  double top = 0;
  if (fixed) {
    top = spread_exponentials(workspace, in, lean, out);
  } else {
    team.each(size, [=](auto at) { at.set(line.own, at(in) - lean(at)); });
    absorb(workspace, line);
    spread(team, size, line.decays(), line.own, out);
  }
  team.each(size, [=](auto at) {
    at.set(out, log_or_nil(at(out)) + (fixed ? Lane(top) : at(line.top)) + lean(at));
  });
}

/// A sweep by the fixed decays, which needs no logarithm between its halves.
BREGOT_APART void sweep_line(Workspace& workspace, const double* v, const double* mass,
                             double* log_u, double* log_d) {
  const Index size = workspace.targets();
  const Lean lean(workspace, 1);
  double* y = workspace.cost_column(0);
  const double top = spread_exponentials(workspace, v, lean, log_u);
  workspace.team.each(size, [=](auto at) {
    at.set(y, at(mass) / at(log_u));
    at.set(log_u, log(at(log_u)) + top + lean(at));
  });
  if (log_d == nullptr) return;
  spread(workspace.team, size, {workspace.cost.decays, workspace.cost.decays}, y, log_d);
  workspace.team.each(size,
                      [=](auto at) { at.set(log_d, log_or_nil(at(log_d)) - top - lean(at)); });
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
