// From a round's regrets to a rule's next state.

namespace bregot::detail::BREGOT_TARGET::panel {

/// A round's regrets are `slope` times the column `signal`, which runs from `low` to `high`.
template <class Real>
struct Regrets {
  double slope;
  double paid;  ///< What the mixture paid, as the rule sees it.
  Real high;
  Real low;

  [[nodiscard]] BREGOT_HOT Real widest() const { return larger(high, -low); }
};

/// What every rule of a panel is told about a round.
template <class Real>
struct Verdict {
  LossAt<Real> loss;
  Real size;  ///< Of the terms that made up the mixture, which its rounding is in proportion to.
  bool forecasting;
};

/// `forecast` is the rule's own mixture. The rates would blow up a regret, or the side of a kink,
/// that comes from rounding alone, so what is that close counts as a tie.
template <class Team, class Real>
BREGOT_FN Regrets<Real> find_regrets(Team& team, const Field<Team> field,
                                     const Verdict<Real> verdict, bool gradient, Real forecast) {
  constexpr Real rounding = by_precision<Real>(8, 64) * epsilon<Real>;
  const LossAt<Real> loss = verdict.loss;
  const Real tie = rounding * larger(verdict.size, std::fabs(forecast));
  const bool linear = gradient || !verdict.forecasting;
  const bool on_target = linear && std::fabs(forecast - loss.y) <= tie;
  const Real slope = verdict.forecasting ? clamp(loss.slope(on_target ? loss.y : forecast),
                                                 -largest<Real>, largest<Real>)
                                         : 1;
  const Real centre = linear ? forecast : first(loss(Pack<Real>(forecast)));
  const auto column = linear ? field.value : field.loss;
  const Real noise = linear ? tie : rounding * std::fabs(centre) + tie * std::fabs(slope);
  const auto [high, low] = reduce_field<0>(team, field, [=](auto at, const Field<Team>& f) {
    auto lead = f.if_awake(at, centre - at(column));
    lead = f.awake(at, select(abs(lead) > noise, lead, 0));
    if (f.confined) lead = select(at(f.prior) > 0, lead, 0);
    at.set(f.signal, lead);
    return std::array{lead, -lead};
  });
  const double factor = linear ? slope : 1;
  return {factor, factor * centre, high, -low};
}

/// What takes a round into the unit of the columns.
template <class Real>
struct Conversion {
  Real past;    ///< The old unit over the new.
  Real signal;  ///< From the column to r.
  Real forget;
};

/// Notes a round of that size, which is `widest` in the column.
template <class Real>
BREGOT_HOT Conversion<Real> convert(Record& record, const Member& member, double size, double slope,
                                    Real widest) {
  const double keep = 1 - member.forget;
  // The first round had none before it, so it is clipped once the second shows that it was far out.
  const bool second = record.energy < 1 + 0x1p-20;
  if (member.clip > 0 && second && size > 0 && size < 0x1p-10 * record.peak)
    record.peak = member.clip * size;
  const double old = record.peak;
  // `reach` then scales the signal down.
  if (member.clip > 0 && old > smallest<double> && size > member.clip * old)
    size = member.clip * old;
  record.peak = clamp(larger(keep * old, size), smallest<double>, largest<double> / 4);
  const double inverse = 1 / record.peak;
  const double past = old == record.peak ? 1 : old * inverse;
  const double now = clamp(size * inverse, 0.0, 1.0);
  const double kept = keep * past;
  record.energy = member.scheme == RuleKind::ogd ? keep * record.energy + 1
                                                 : kept * kept * record.energy + now * now;
  const double reach = widest > 0 ? 1 / static_cast<double>(widest) : 0;
  return {static_cast<Real>(past), static_cast<Real>(clamp(slope * inverse, -reach, reach)),
          static_cast<Real>(member.forget)};
}

/// For the schemes that keep sums of r and r².
template <class Team, class Real>
BREGOT_FN void add_regrets(Team& team, const Field<Team> field, const Books<Team>& books,
                           const Conversion<Real> to) {
  using P = Pack<Real>;
  const RuleKind scheme = books.member.scheme;
  const auto regret = books.regret;
  const auto variance = books.variance;
  const auto third = books.third;
  const Real kept = (1 - to.forget) * to.past;
  const bool spares_sleepers = field.sleepers && to.forget > 0;
  if (!spares_sleepers && scheme == RuleKind::exponential) {
    return team.each(unrolled(
        [=](auto at) { at.set(regret, fma(at(regret), kept, at(field.signal) * to.signal)); }));
  }
  if (!spares_sleepers && (scheme == RuleKind::ml_poly || scheme == RuleKind::ml_ewa)) {
    return team.each(unrolled([=](auto at) {
      const auto r = at(field.signal) * to.signal;
      at.set(regret, fma(at(regret), kept, r));
      at.set(variance, fma(at(variance), kept * kept, r * r));
    }));
  }
  const Real one = scheme == RuleKind::ml_prod ? books.one() : 0;
  team.each([=](auto at) {
    // A sleeper forgets nothing, so its record can outgrow a unit that shrinks.
    constexpr Real most = 0x1p40;
    const P keep = spares_sleepers ? 1 - to.forget * at(field.wake) : P(1 - to.forget);
    const P fade = keep * to.past;
    const P r = at(field.signal) * to.signal;
    const P before = at(variance);
    const P after = min(fma(before * fade, fade, r * r), most * most);
    P sum = fma(at(regret), fade, r);
    if (scheme == RuleKind::boa) {
      const P rate = 1 / sqrt(max(static_cast<Real>(2.2) * after, smallest<Real>));
      at.set(third, rate);
      sum = sum - r * r * rate;
    } else if (scheme == RuleKind::ml_prod) {
      const P old_rate =
          prod_rate(at(third) * to.past, before * to.past * to.past, one, field.log_size);
      at.set(third, min(max(at(third) * fade, abs(r)), most));
      const P rate = prod_rate(at(third), after, one, field.log_size);
      sum = fma(at(regret) * keep, rate / old_rate, log1p(rate * r, fma(rate, r, 1)));
    }
    at.set(variance, after);
    at.set(regret, max(min(sum, most), -most));
  });
}

/// `best` is the signal of the largest regret.
template <class Team, class Real>
BREGOT_FN void share_out(Team& team, const Field<Team> field, const Books<Team>& books, bool moved,
                         Real to_regret, Real best) {
  const auto weights = books.regret;
  const Real rate = books.rate();
  const auto [mass] = reduce_field<1>(team, field, [=](auto at, const Field<Team>& f) {
    // The best learner may have no weight, so the others' must not all vanish.
    const auto exponent =
        max((at(f.signal) - best) * to_regret * rate, by_precision<Real>(-30, -300));
    const auto weight = (moved ? at(weights) : f.prior_of(at)) * exp(exponent);
    at.set(weights, weight);
    return std::array{weight};
  });
  const auto share = static_cast<Real>(books.member.share);
  const Real factor = (1 - share) / mass;
  team.each([=](auto at) {
    at.set(weights,
           fma(at(weights), factor, share * (field.confined ? at(field.prior) : field.even)));
  });
}

/// The Euclidean norm of the gradient, which is `paid` less the regrets.
template <class Team, class Real>
BREGOT_FN double gradient_norm(Team& team, const Field<Team> field, const Regrets<Real> regrets) {
  if (regrets.slope == 0) return 0;
  const auto centre = static_cast<Real>(regrets.paid / regrets.slope);
  const Real unit = larger(larger(std::fabs(centre), regrets.widest()), smallest<Real>);
  const Real inverse = 1 / unit;
  const auto [squares] = team.template reduce<1>([=](auto at) {
    const auto term = (centre - at(field.signal)) * inverse;
    return std::array{term * term};
  });
  return std::fabs(regrets.slope) * unit * std::sqrt(static_cast<double>(squares));
}

/// `geometry` is the Euclidean one, whose normaliser projects half the scores on the simplex.
template <class Team, class Real>
BREGOT_FN void descend(Team& team, const Field<Team> field, const Books<Team>& books, bool moved,
                       const Geometry<Real>& geometry, Real step) {
  const auto weights = books.regret;
  const auto [top, guess] = team.template reduce<0>([=](auto at) {
    const auto weight = moved ? at(weights) : field.prior_of(at);
    const auto score = 2 * fma(at(field.signal), step, weight);
    at.set(field.spare, score);
    return std::array{score, weight};
  });
  const Generator<Real, Form::linear> generator(geometry);
  const Scores<Team> row{field.spare, field.spare, field.spare, false, top};
  const Root<Real> root = solve<false>(team, generator, geometry, row, guess);
  team.each([=](auto at) { at.set(weights, weight_at(generator, row, root, at)); });
}

/// Moves the columns and `books.record`. A chair never projects, and so leaves that code out.
template <bool Projects, class Team, class Real>
BREGOT_FN void teach(Team& team, const Field<Team> field, Books<Team>& books,
                     const Geometry<Real>& geometry, const Regrets<Real> regrets) {
  const RuleKind scheme = books.member.scheme;
  const bool moved = books.record.peak > 0;
  const Real widest = regrets.widest() < smallest<Real> ? 0 : regrets.widest();
  if (!is_finite(widest)) return;
  if constexpr (Projects) {
    if (scheme == RuleKind::ogd) {
      const double norm = gradient_norm(team, field, regrets);
      // A regret is at most twice the gradient's norm.
      const auto to = convert(books.record, books.member, norm, regrets.slope, widest / 4);
      const Real step = to.signal / static_cast<Real>(std::sqrt(books.record.energy));
      return descend(team, field, books, moved, geometry, step);
    }
  }
  const auto to =
      convert(books.record, books.member, std::fabs(regrets.slope) * widest, regrets.slope, widest);
  if (scheme == RuleKind::fixed_share) {
    share_out(team, field, books, moved, to.signal, to.signal < 0 ? regrets.low : regrets.high);
  } else {
    add_regrets(team, field, books, to);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::panel
