// A row's own exponent and reference, and the powers of ρ / w that the derivatives are made of.
#if defined(BREGOT_LAYERS_PARAMETERS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_LAYERS_PARAMETERS_HPP
#undef BREGOT_LAYERS_PARAMETERS_HPP
#else
#define BREGOT_LAYERS_PARAMETERS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/scalars.hpp"
#include "kernels/layers/normaliser_job.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The divergence of each row in turn.
template <class Team, bool Weighted = true>
struct RowParameters {
  using Real = typename Team::Real;

  BREGOT_HOT RowParameters(Team& team, const NormaliserLayerJob<Real>& job, int reference_slot)
      : geometry(job.geometry),
        reference(team.scratch(reference_slot)),
        weighted(Weighted && job.geometry.reference) {}

  Geometry<Real> geometry;
  typename Team::Column reference;  ///< w, which sums to 1.
  bool weighted;
  Real mass = 1;  ///< The sum of the caller's reference; NaN if it has a negative entry.

  /// A reference that all rows share is read only for the first.
  BREGOT_HOT void read(Team& team, const NormaliserLayerJob<Real>& job, Index problem, bool first,
                       int reference_slot) {
    if (Weighted && job.exponents) {
      geometry.q = team.read(job.exponents.at(0, problem));
      geometry.a = geometry.q - 1;
      if (!job.entmax) geometry.scale = geometry.q;
    }
    if (weighted && (first || job.geometry.reference.problem_stride != 0))
      scale(team, team.load(job.geometry.reference.row(0, problem), reference_slot));
  }

  [[nodiscard]] BREGOT_HOT bool usable() const {
    const auto positive = [](Real x) BREGOT_LAMBDA { return x >= smallest<Real> && is_finite(x); };
    return positive(mass) && positive(geometry.scale) && geometry.q >= 0 && is_finite(geometry.q);
  }

 private:
  BREGOT_HOT void scale(Team& team, typename Team::Column given) {
    // As in `weight_floor`: the inverse of a weight, squared, stays finite.
    constexpr Real least = by_precision<Real>(0x1p-63, 0x1p-511);
    const auto [sum, lightest] = team.template reduce<1>([=](auto at) {
      const Pack<Real> w = at(given);
      return std::array{select(w >= 0, w, not_a_number<Real>), select(w > 0, -w, -infinity<Real>)};
    });
    mass = sum;
    const Real inverse = 1 / sum;
    geometry.least = larger(-lightest * inverse, least);
    team.each([=, scaled = reference](auto at) {
      const Pack<Real> w = at(given);
      at.set(scaled, select(w > 0, max(w * inverse, least), 0));
    });
  }
};

/// ρ / w for a pack of a row, and 0 where w is.
template <class Team>
struct Ratios {
  using Real = typename Team::Real;

  BREGOT_HOT Ratios(typename Team::Column row, const RowParameters<Team>& parameters)
      : weights(row),
        reference(parameters.reference),
        weighted(parameters.weighted),
        inverse_unit(1 / parameters.geometry.unit) {}

  typename Team::Column weights;
  typename Team::Column reference;
  bool weighted;
  Real inverse_unit;

  template <class At>
  BREGOT_HOT auto operator()(At at) const {
    if (!weighted) return at(weights) * inverse_unit;
    return select(at(reference) > 0, at(weights) / at(reference), 0);
  }
};

/// x^a for a positive normal x, and what the derivatives in a need of it.
template <class Real, class P>
struct Powers {
  BREGOT_HOT Powers(P x, Real exponent)
      : a(exponent), logarithm(log(x)), power(exp(min(logarithm * a, ceiling))) {}

  /// It leaves room for sums and products.
  static constexpr Real ceiling = by_precision<Real>(60, 600);

  Real a;
  P logarithm;
  P power;

  /// (x^a − 1 − a log x) / a², without cancellation near a = 0.
  [[nodiscard]] BREGOT_HOT P remainder() const {
    constexpr int terms = static_cast<int>(by_precision<Real>(7, 14));
    const P t = min(logarithm * a, ceiling);
    P series = 1;
    BREGOT_UNROLL
    for (int k = terms + 1; k > 2; --k) series = fma(series * t, 1 / static_cast<Real>(k), 1);
    const Real inverse = a == 0 ? 0 : 1 / a;
    return select(abs(t) < 0.5F, logarithm * logarithm * series * 0.5F,
                  (power - 1 - t) * (inverse * inverse));
  }
};

template <class Real, class P>
Powers(P, Real) -> Powers<Real, P>;

}  // namespace bregot::detail::BREGOT_TARGET

#endif
