// A program's own generator and loss, as the rounds see them. Only bregot/experimental includes it,
// after a `map_lanes` that applies a scalar function to each lane of some packs.
#if defined(BREGOT_ROUNDS_CUSTOM_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_ROUNDS_CUSTOM_HPP
#undef BREGOT_ROUNDS_CUSTOM_HPP
#else
#define BREGOT_ROUNDS_CUSTOM_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/rounds/gap.hpp"
#include "kernels/rounds/learn.hpp"
#include "kernels/rounds/rounds.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/simplex/generators.hpp"
#include "kernels/simplex/losses.hpp"
#include "kernels/simplex/normalise.hpp"
#include "kernels/simplex/solve.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// To the solver it looks like `Power` with a = 0, whose steps are in log t; its slope is t itself.
template <class Real, class S>
struct CustomGenerator {
  using P = Pack<Real>;
  static constexpr bool closed_form = false;
  static constexpr bool custom = true;
  static constexpr int orders = 2;
  static constexpr Real a = 0;
  static constexpr Real scale = 1;

  BREGOT_HOT explicit CustomGenerator(const S& given) : s(given), floor(derivative(0)) {}

  S s;
  Real floor;  ///< s′(0)

  [[nodiscard]] BREGOT_HOT Real derivative(Real x) const { return static_cast<Real>(s.slope(x)); }
  [[nodiscard]] BREGOT_HOT bool cuts_off() const { return floor > -infinity<Real>; }
  [[nodiscard]] BREGOT_HOT Real psi(Real y) const {
    return y > floor ? clamp<Real>(static_cast<Real>(s.inverse(y)), 0, largest<Real>) : 0;
  }
  /// ψ′ where ψ is x.
  [[nodiscard]] BREGOT_HOT Real give(Real x) const {
    return x > 0 ? clamp<Real>(1 / static_cast<Real>(s.curvature(x)), 0, largest<Real>) : 0;
  }

  [[nodiscard]] BREGOT_HOT Real power(Real t) const {
    return clamp(t / give(t), smallest<Real>, largest<Real>);
  }
  [[nodiscard]] BREGOT_HOT Real link(Real x) const { return std::log(x); }
  [[nodiscard]] BREGOT_HOT Real unlink(Real z) const { return std::exp(z); }
  [[nodiscard]] BREGOT_HOT Real slope(Real t) const { return t; }
  [[nodiscard]] BREGOT_HOT Real noise(Real t, Real scores) const {
    const Real growth = 1 + (scores + std::fabs(derivative(t))) / power(t);
    return clamp<Real>(8 * epsilon<Real> * growth, 0, 0x1p-10);
  }

  /// ψ and ψ′ at z below the top, over their values there.
  [[nodiscard]] BREGOT_HOT std::array<P, 3> terms(Real t, P z) const {
    const Real top = derivative(t);
    const P x = map_lanes([&](Real below) BREGOT_LAMBDA { return psi(top + below); }, z);
    return {x * (1 / t),
            map_lanes([&](Real at) BREGOT_LAMBDA { return give(at); }, x) * (1 / give(t)), 0};
  }

  /// ∫ (ψ(u) − ψ(from)) du over `move` from `from`: one learner's term of λ · gap, before its w.
  [[nodiscard]] BREGOT_HOT Real gap_term(Real from, Real move) const {
    const Real before = psi(from);
    const Real after = psi(from + move);
    if (before == 0 && after == 0) return 0;
    if (std::fabs(after - before) < series_reach<Real> * before) {
      // The closed form would cancel, and Simpson's rule is exact to the third order.
      return move * move * (give(before) + 2 * give(psi(from + move / 2))) / 6;
    }
    return (from + move) * (after - before) + static_cast<Real>(s.value(before) - s.value(after));
  }
};

template <class Team, class Real, class S>
BREGOT_FN double step(Team& team, const CustomGenerator<Real, S> generator,
                      const RoundsJob<Real>& job, const Columns<Team>& columns,
                      const RunningTotals& running, const Move<Team> update) {
  const Real rate = rate_in_use<Real>(running);
  const auto least = static_cast<Real>(running.least);
  const auto top = static_cast<Real>(running.top);
  const Solution<Team> solution = update.solution;
  const Real before = generator.derivative(update.old_ratio);
  const Real after = generator.derivative(solution.root.ratio);
  const Real shift = (after - before) + (update.old_top - top);
  const bool forgiving = job.mirror && generator.cuts_off();
  const Real cut_off = solution.row.top - (after - generator.floor);
  const auto [sum] = team.template reduce<1>([=](auto at) {
    at.set(columns.weight, weight_at(generator, solution.row, solution.root, at));
    if (forgiving) forgive(columns, at, cut_off, top - solution.row.top, rate, least);
    const auto term = map_lanes(
        [&](Real from, Real move) BREGOT_LAMBDA { return generator.gap_term(from, move); },
        at(columns.base) + before, fma(least - at(columns.signal), rate, shift));
    return std::array{columns.if_allowed(at, solution.row.weigh(term, solution.row.weight(at)), 0)};
  });
  return static_cast<double>(sum) * job.geometry.unit / rate;
}

/// As `LossAt`.
template <class Real, class L>
struct CustomLossAt {
  L loss;
  Real y;

  [[nodiscard]] BREGOT_HOT Cause status() const {
    if (!is_finite(y)) return Cause::target;
    if constexpr (requires { loss.allows(y); }) {
      if (!loss.allows(y)) return Cause::refused_target;
    }
    return Cause::none;
  }
  BREGOT_HOT Pack<Real> operator()(Pack<Real> forecasts) const {
    return map_lanes([&](Real x) BREGOT_LAMBDA { return static_cast<Real>(loss.value(x, y)); },
                     forecasts);
  }
  [[nodiscard]] BREGOT_HOT Real slope(Real x) const { return static_cast<Real>(loss.slope(x, y)); }
};

template <class L>
struct CustomLosses {
  L loss;

  template <class Real>
  BREGOT_HOT CustomLossAt<Real, L> operator()(const RoundsJob<Real>& /*job*/, Index /*source*/,
                                              Real target) const {
    return {loss, target};
  }
};

template <class Variant, class Team, class Real>
BREGOT_FN void run_custom(Team& team, const RoundsJob<Real>& job, Share share) {
  using Custom = typename Variant::Custom;
  const Custom custom = *static_cast<const Custom*>(job.custom.parameters);
  const auto generator = [&]() BREGOT_LAMBDA {
    if constexpr (Custom::has_generator) {
      return CustomGenerator<Real, decltype(custom.generator)>(custom.generator);
    } else {
      return Generator<Real, Variant::form>(job.geometry);
    }
  }();
  if constexpr (Custom::has_loss) {
    run_problems<false, true>(team, generator, CustomLosses<decltype(custom.loss)>{custom.loss},
                              job, share);
  } else {
    run_problems<false, true>(team, generator, BuiltInLosses{}, job, share);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
