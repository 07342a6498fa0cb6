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
template <class Real>
struct Regrets {
  double slope;
  double paid;  ///< What the mixture paid, as the rule sees it.
  Real high;
  Real low;

  [[nodiscard]] BREGOT_HOT Real widest() const { return larger(high, -low); }
};

/// What every rule is told about a round.
template <class Real>
struct RoundLoss {
  LossAt<Real> loss;
  Real size;  ///< Of the terms that made up the mixture, which its rounding is in proportion to.
  bool forecasting;
};

/// `forecast` is the rule's own mixture. The rates would blow up a regret, or the side of a kink,
/// that comes from rounding alone, so what is that close counts as a tie.
template <class Team, class Real>
BREGOT_FN Regrets<Real> find_regrets(Team& team, const Inputs<Team> inputs,
                                     const RoundLoss<Real> round, bool gradient, Real forecast) {
  constexpr Real rounding = by_precision<Real>(8, 64) * epsilon<Real>;
  const LossAt<Real> loss = round.loss;
  const Real tie = rounding * larger(round.size, std::fabs(forecast));
  const bool linear = gradient || !round.forecasting;
  const bool on_target = linear && std::fabs(forecast - loss.y) <= tie;
  const Real slope = round.forecasting ? clamp(loss.slope(on_target ? loss.y : forecast),
                                               -largest<Real>, largest<Real>)
                                       : 1;
  const Real centre = linear ? forecast : first(loss(Pack<Real>(forecast)));
  const auto column = linear ? inputs.value : inputs.loss;
  const Real noise = linear ? tie : rounding * std::fabs(centre) + tie * std::fabs(slope);
  const auto [high, low] = reduce_inputs<0>(team, inputs, [=](auto at, const Inputs<Team>& in) {
    auto lead = in.if_awake(at, centre - at(column));
    lead = in.awake(at, select(abs(lead) > noise, lead, 0));
    if (in.confined) lead = select(at(in.prior) > 0, lead, 0);
    at.set(in.signal, lead);
    return std::array{lead, -lead};
  });
  const double factor = linear ? slope : 1;
  return {factor, factor * centre, high, -low};
}

/// How large a round is, for the rule's unit.
template <class Real>
struct RoundSize {
  double size;
  Real widest;          ///< What that size is in the column `signal`.
  bool counts = false;  ///< `energy` counts the rounds, in place of adding their squared sizes.
};

/// What takes a round into the unit of the arrays.
template <class Real>
struct Conversion {
  Real past;    ///< The old unit over the new.
  Real signal;  ///< From the column to r.
  Real forget;
};

/// Notes a round in the rule's scalars.
template <class Real>
BREGOT_HOT Conversion<Real> convert(RuleScalars& scalars, const BaseRule rule,
                                    const RoundSize<Real> round, double slope) {
  double size = round.size;
  const double keep = 1 - rule.forget;
  // The first round had none before it, so it is clipped once the second shows that it was far out.
  const bool second = scalars.energy < 1 + 0x1p-20;
  if (rule.clip > 0 && second && size > 0 && size < 0x1p-10 * scalars.peak)
    scalars.peak = rule.clip * size;
  const double old = scalars.peak;
  // `reach` then scales the signal down.
  if (rule.clip > 0 && old > smallest<double> && size > rule.clip * old) size = rule.clip * old;
  scalars.peak = clamp(larger(keep * old, size), smallest<double>, largest<double> / 4);
  const double inverse = 1 / scalars.peak;
  const double past = old == scalars.peak ? 1 : old * inverse;
  const double now = clamp(size * inverse, 0.0, 1.0);
  const double kept = keep * past;
  scalars.energy =
      round.counts ? keep * scalars.energy + 1 : kept * kept * scalars.energy + now * now;
  const double reach = round.widest > 0 ? 1 / static_cast<double>(round.widest) : 0;
  return {static_cast<Real>(past), static_cast<Real>(clamp(slope * inverse, -reach, reach)),
          static_cast<Real>(rule.forget)};
}

/// What a rule's `update` is told.
template <class Real>
struct Step {
  Regrets<Real> regrets;
  Conversion<Real> to;
  bool moved;  ///< It has learned from an earlier round.
  const Geometry<Real>& geometry;
};

/// One learner's part in an update of the sums R = Σ r and V = Σ r².
template <class Real>
struct Sums {
  Pack<Real> keep;  ///< What is not forgotten.
  Pack<Real> fade;  ///< The same, times the change of unit.
  Pack<Real> r;
  Pack<Real> old_variance;
  Pack<Real> variance;
  Pack<Real> regret;
};

/// A sleeper forgets nothing, so its sums can outgrow a unit that shrinks. They stop here.
template <class Real>
inline constexpr Real largest_sum = 0x1p40;

/// Updates V, and stores `regret_of(at, sums)` as R.
template <class Team, class Real, class RegretOf>
BREGOT_HOT void update_sums(Team& team, const Inputs<Team> inputs, const RuleArrays<Team>& arrays,
                            const Conversion<Real> to, const RegretOf regret_of) {
  const bool spares_sleepers = inputs.sleepers && to.forget > 0;
  team.each([=, regret = arrays.regret, variance = arrays.variance](auto at) {
    constexpr Real most = largest_sum<Real>;
    Sums<Real> sums;
    sums.keep = spares_sleepers ? 1 - to.forget * at(inputs.wake) : Pack<Real>(1 - to.forget);
    sums.fade = sums.keep * to.past;
    sums.r = at(inputs.signal) * to.signal;
    sums.old_variance = at(variance);
    sums.variance =
        min(fma(sums.old_variance * sums.fade, sums.fade, sums.r * sums.r), most * most);
    sums.regret = fma(at(regret), sums.fade, sums.r);
    at.set(regret, max(min(regret_of(at, sums), most), -most));
    at.set(variance, sums.variance);
  });
}

/// The same for R and V as they are. Without `Squares`, V may be left out.
template <bool Squares, class Team, class Real>
BREGOT_FN void add_regrets(Team& team, const Inputs<Team> inputs, const RuleArrays<Team>& arrays,
                           const Conversion<Real> to) {
  if (inputs.sleepers && to.forget > 0) {
    return update_sums(team, inputs, arrays, to,
                       [](auto /*at*/, const Sums<Real>& sums) { return sums.regret; });
  }
  const Real kept = (1 - to.forget) * to.past;
  team.each(unrolled([=, regret = arrays.regret, variance = arrays.variance](auto at) {
    const auto r = at(inputs.signal) * to.signal;
    at.set(regret, fma(at(regret), kept, r));
    if (Squares) at.set(variance, fma(at(variance), kept * kept, r * r));
  }));
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
