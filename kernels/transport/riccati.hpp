// (A D Aᵀ + S) x = b in O(p), for an absorbed kernel A on a line and positive diagonals D and S.
//
// The system minimises ½ Σ D u² + ½ Σ S x² − ⟨b, x⟩ with u = Aᵀ x. The places below an edge feel
// the rest only through the mass R that comes down across it and the price φ of the mass that goes
// up, so eliminating them leaves a quadratic form in two numbers. This is the banded LDLᵀ of the
// system, arranged so that every pivot is a sum of positive terms. It never inverts K, and so it
// needs no care for tied criteria, a kernel of rank one, or small α, as a banded solver would.
#if defined(BREGOT_TRANSPORT_RICCATI_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_RICCATI_HPP
#undef BREGOT_TRANSPORT_RICCATI_HPP
#else
#define BREGOT_TRANSPORT_RICCATI_HPP
#endif

#include "kernels/transport/elimination.hpp"
#include "kernels/transport/line.hpp"
#include "kernels/transport/scan.hpp"

namespace bregot::detail::BREGOT_TARGET {

struct Riccati {
  static constexpr int columns = 5;

  Index size;
  Absorbed line;
  const double* curvature;  ///< D
  const double* barrier;    ///< S

  // For each place, once those below it are eliminated:
  double* yield;      ///< How much the mass going up gives way to φ, before this place's u counts.
  double* damping;    ///< 1 / (1 + D · yield)
  double* echo;       ///< How much u rises with R.
  double* stiffness;  ///< The curvature in R.
  double* inverse;    ///< Of the pivot for x.
};

/// The factors of all places, by a scan of their eliminations.
BREGOT_APART void factor(TransportTeam& team, const Riccati r) {
  const auto place = [=](Index i) BREGOT_LAMBDA {
    return Elimination{r.line.up[i], r.line.down[i], r.line.own[i], r.curvature[i], r.barrier[i]};
  };
  team.scan(r.size, Direction::up, place, [=](Index i, Form below, Form /*after*/) BREGOT_LAMBDA {
    const Elimination::Factors found = place(i).factors(below);
    r.yield[i] = found.form.yield;
    r.damping[i] = found.damping;
    r.echo[i] = found.form.echo;
    r.stiffness[i] = found.form.stiffness;
    r.inverse[i] = found.inverse;
  });
}

/// Replaces b by x, and fills u = Aᵀ x. Both halves are linear recurrences in two numbers.
BREGOT_APART void substitute(TransportTeam& team, const Riccati r, double* x, double* u) {
  // Going up, with R = φ = 0: the force on R, and the mass that goes up.
  const auto rise = [=](Index i, Pair below) BREGOT_LAMBDA {
    const double mass = below.second * r.line.up[i];
    const double force = below.first * r.line.down[i] + r.curvature[i] * r.echo[i] * mass;
    return Pair{force, mass};
  };
  team.scan(
      r.size, Direction::up,
      [=](Index i) {
        const double own = r.line.own[i];
        const double give = own * r.inverse[i];
        const double pushed = give * x[i];
        const double kept = r.barrier[i] * r.inverse[i];
        const double lost = give * own * r.echo[i];
        const Pair by_force = rise(i, {1, 0});
        const Pair by_mass = rise(i, {0, 1});
        return Affine2{{kept * by_force.first, -lost * by_force.first},
                       {kept * by_mass.first, r.damping[i] * by_mass.second - lost * by_mass.first},
                       {r.stiffness[i] * pushed, r.echo[i] * pushed}};
      },
      [=](Index i, Pair below, Pair /*after*/) {
        const Pair here = rise(i, below);
        x[i] = (x[i] - r.line.own[i] * here.first) * r.inverse[i];
        u[i] = here.second;
      });

  // Going down: x and u, from the R and φ above.
  const auto settle = [=](Index i, Pair above, double own_x, double mass) BREGOT_LAMBDA {
    const double own = r.line.own[i];
    const double pull = r.stiffness[i] * above.first + r.echo[i] * above.second;
    const double kept = r.barrier[i] * r.inverse[i];
    const double falling =
        kept * above.first + own * (own_x - own * r.inverse[i] * r.echo[i] * above.second);
    const double level = r.echo[i] * falling + r.damping[i] * (mass - r.yield[i] * above.second);
    const double price = r.damping[i] * (above.second + r.curvature[i] * mass) +
                         r.curvature[i] * r.echo[i] * falling;
    return std::array{Pair{own_x - own * r.inverse[i] * pull, level},
                      Pair{falling * r.line.down[i], price * r.line.up[i]}};
  };
  team.scan(
      r.size, Direction::down,
      [=](Index i) {
        return Affine2{settle(i, {1, 0}, 0, 0)[1], settle(i, {0, 1}, 0, 0)[1],
                       settle(i, {0, 0}, x[i], u[i])[1]};
      },
      [=](Index i, Pair above, Pair /*after*/) {
        const Pair solved = settle(i, above, x[i], u[i])[0];
        x[i] = solved.first;
        u[i] = solved.second;
      });
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
