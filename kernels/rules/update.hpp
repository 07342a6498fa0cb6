// A round's regrets r, which are what a rule paid less what each learner did, and the passes that
// rules share to learn from them.
#if defined(BREGOT_RULES_UPDATE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_UPDATE_HPP
#undef BREGOT_RULES_UPDATE_HPP
#else
#define BREGOT_RULES_UPDATE_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/job.hpp"
#include "kernels/simplex/losses.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

/// A round's regrets are `slope` times the column `signal`, which runs from `low` to `high`.
template <class Scalar>
struct Regrets {
  Scalar slope;
  Scalar centre;  ///< `slope` times this is what the mixture paid, as the rule sees it.
  Scalar high;
  Scalar low;

  [[nodiscard]] BREGOT_HOT Scalar widest() const { return larger(high, -low); }
};

/// What every rule is told about a round.
template <class Scalar>
struct RoundLoss {
  LossAt<Scalar> loss;
  Scalar size;  ///< Of the terms that made up the mixture, which its rounding is in proportion to.
  bool forecasting;
};

/// `forecast` is the rule's own mixture. The rates would blow up a regret, or the side of a kink,
/// that comes from rounding alone, so what is that close counts as a tie.
template <class Team, class Scalar, class Real = typename Team::Real>
BREGOT_FN Regrets<Scalar> find_regrets(Team& team, const Inputs<Team> inputs,
                                       const RoundLoss<Scalar>& round, bool gradient,
                                       Scalar forecast) {
  constexpr Real rounding = by_precision<Real>(8, 64) * epsilon<Real>;
  const LossAt<Scalar>& loss = round.loss;
  const Scalar tie = rounding * larger(round.size, abs(forecast));
  const bool linear = gradient || !round.forecasting;
  Scalar slope = 1;
  if (round.forecasting) {
    const Scalar point =
        linear ? select(abs(forecast - loss.y) <= tie, loss.y, forecast) : forecast;
    slope = clamp(loss.slope(point), -largest<Real>, largest<Real>);
  }
  const Scalar centre = linear ? forecast : loss.of(forecast);
  const auto column = linear ? inputs.value : inputs.loss;
  const Scalar noise = linear ? tie : rounding * abs(centre) + tie * abs(slope);
  const auto [high, low] = reduce_inputs<0>(team, inputs, [=](auto at, const Inputs<Team>& in) {
    auto lead = in.if_awake(at, centre - at(column));
    lead = in.awake(at, select(abs(lead) > noise, lead, 0));
    if (in.confined) lead = select(at(in.prior) > 0, lead, 0);
    at.set(in.signal, lead);
    return std::array{lead, -lead};
  });
  return {linear ? slope : Scalar(1), centre, high, -low};
}

/// How large a round is, for the rule's unit.
template <class Scalar>
struct RoundSize {
  DoubleOf<Scalar> size;
  Scalar widest;        ///< What that size is in the column `signal`.
  bool counts = false;  ///< `energy` counts the rounds, in place of adding their squared sizes.
};

/// What takes a round into the unit of the arrays.
template <class Scalar>
struct Conversion {
  Scalar past;    ///< The old unit over the new.
  Scalar signal;  ///< From the column to r.
  RealOf<Scalar> forget;
};

/// Notes a round in the rule's scalars.
template <class Scalar, class Double>
BREGOT_HOT Conversion<Scalar> convert(RuleScalarsOf<Double>& scalars, const BaseRule rule,
                                      const RoundSize<Scalar> round, Scalar slope) {
  Double size = round.size;
  Double old = scalars.peak;
  if (rule.clip > 0) {
    // The first round had none before it, so it is clipped once the second shows that it was far
    // out.
    const auto second = scalars.energy < 1 + 0x1p-20;
    old = select(second && size > 0 && size < 0x1p-10 * old, rule.clip * size, old);
    // `reach` then scales the signal down.
    size = select(old > smallest<double> && size > rule.clip * old, rule.clip * old, size);
  }
  const double keep = 1 - rule.forget;
  scalars.peak = clamp(larger(keep * old, size), smallest<double>, largest<double> / 4);
  const Double inverse = 1 / scalars.peak;
  const Double past = select(abs(old - scalars.peak) > 0, old * inverse, 1);
  const Double now = clamp(size * inverse, 0.0, 1.0);
  const Double kept = keep * past;
  scalars.energy =
      round.counts ? keep * scalars.energy + 1 : kept * kept * scalars.energy + now * now;
  const Scalar reach = select(round.widest > 0, 1 / round.widest, 0);
  return {narrowed<Scalar>(past), clamp(narrowed<Scalar>(widened(slope) * inverse), -reach, reach),
          static_cast<RealOf<Scalar>>(rule.forget)};
}

/// What a rule's `update` is told.
template <class Scalar>
struct Step {
  Regrets<Scalar> regrets;
  Conversion<Scalar> to;
  TestOf<Scalar> moved;  ///< It has learned from an earlier round.
  const Geometry<RealOf<Scalar>>& geometry;
};

/// One learner's part in an update of the sums R = Σ r and V = Σ r².
template <class P>
struct Sums {
  P keep;  ///< What is not forgotten.
  P fade;  ///< The same, times the change of unit.
  P r;
  P old_variance;
  P variance;
  P regret;
};

/// A sleeper forgets nothing, so its sums can outgrow a unit that shrinks. They stop here.
template <class Real>
inline constexpr Real largest_sum = 0x1p40;

/// Updates V, unless the rule needs no `Squares`, and stores `regret_of(at, sums)` as R.
template <bool Squares = true, class Team, class Scalar, class RegretOf>
BREGOT_HOT void update_sums(Team& team, const Inputs<Team> inputs, const RuleArrays<Team>& arrays,
                            const Conversion<Scalar> to, const RegretOf regret_of) {
  using P = PackOf<Scalar>;
  const bool spares_sleepers = inputs.sleepers && to.forget > 0;
  team.each([=, regret = arrays.regret, variance = arrays.variance](auto at) {
    constexpr auto most = largest_sum<RealOf<Scalar>>;
    Sums<P> sums;
    sums.keep = spares_sleepers ? 1 - to.forget * at(inputs.wake) : P(1 - to.forget);
    sums.fade = sums.keep * to.past;
    sums.r = at(inputs.signal) * to.signal;
    sums.old_variance = at(variance);
    sums.variance =
        min(fma(sums.old_variance, sums.fade * sums.fade, sums.r * sums.r), most * most);
    sums.regret = fma(at(regret), sums.fade, sums.r);
    at.set(regret, max(min(regret_of(at, sums), most), -most));
    if (Squares) at.set(variance, sums.variance);
  });
}

/// The same for R as it is.
template <bool Squares, class Team, class Scalar>
BREGOT_FN void add_regrets(Team& team, const Inputs<Team> inputs, const RuleArrays<Team>& arrays,
                           const Conversion<Scalar> to) {
  if (inputs.sleepers && to.forget > 0) {
    return update_sums<Squares>(team, inputs, arrays, to,
                                [](auto /*at*/, const auto& sums) { return sums.regret; });
  }
  const Scalar kept = (1 - to.forget) * to.past;
  team.each(unrolled([=, regret = arrays.regret, variance = arrays.variance](auto at) {
    const auto r = at(inputs.signal) * to.signal;
    at.set(regret, fma(at(regret), kept, r));
    if (Squares) at.set(variance, fma(at(variance), kept * kept, r * r));
  }));
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
