// From a rule's state to its weights.

namespace bregot::detail::BREGOT_TARGET::panel {

/// Gives the learners whose regret has always been 0 their prior, as `boa` has no rate for them.
template <class Team, class Real>
BREGOT_FN Real admit_newcomers(Team& team, const Field<Team> field, const Books<Team>& books,
                               Real mass) {
  const auto variance = books.variance;
  const auto [seasoned] = team.template reduce<1>([=](auto at) {
    return std::array{select(at(variance) > 0, field.awake(at, field.prior_of(at)), 0)};
  });
  const Real factor = mass > smallest<Real> ? seasoned / mass : 0;
  return team.template reduce<1>([=](auto at) {
    const auto weight = select(at(variance) > 0, at(field.weight) * factor, field.prior_of(at));
    at.set(field.weight, weight);
    return std::array{field.awake(at, weight)};
  })[0];
}

/// For the schemes whose weights are π f exp(s), measured from the top score among the awake.
template <class Team, class Real = typename Team::Real>
BREGOT_FN Real weigh_scores(Team& team, const Field<Team> field, const Books<Team>& books) {
  using P = Pack<Real>;
  const RuleKind scheme = books.member.scheme;
  const auto regret = books.regret;
  const auto variance = books.variance;
  const auto third = books.third;
  const Real one = scheme == RuleKind::ml_prod ? books.one() : 0;
  const auto [top, newcomers] =
      reduce_field<0, false>(team, field, [=](auto at, const Field<Team>& f) {
        P factor = f.prior_of(at);
        P score = at(regret);
        P newcomer = 0;
        if (scheme == RuleKind::boa) {
          const P rate = at(third);
          newcomer = select(at(variance) > 0, 0, factor);
          factor = select(at(variance) > 0, factor * rate, 0);
          score = score * rate;
        } else if (scheme == RuleKind::ml_ewa) {
          score = select(at(variance) > 0,
                         score * sqrt(f.log_size / max(at(variance), 64 * smallest<Real>)), 0);
        } else if (scheme == RuleKind::ml_prod) {
          factor = factor * prod_rate(at(third), at(variance), one, f.log_size);
        }
        at.set(f.weight, factor);
        at.set(f.spare, score);
        return std::array{select(f.awake(at, factor) > 0, score, -largest<Real> / 4), newcomer};
      });
  const Real speed = scheme == RuleKind::exponential ? books.rate() : 1;
  const Real mass = reduce_field<1>(team, field, [=, top = top](auto at, const Field<Team>& f) {
    at.fetch_ahead();
    const auto weight = at(f.weight) * exp(min(at(f.spare) - top, 0) * speed);
    at.set(f.weight, weight);
    return std::array{f.awake(at, weight)};
  })[0];
  return newcomers > 0 ? admit_newcomers(team, field, books, mass) : mass;
}

/// Fills `weight` with the rule's weights up to a factor, and returns their sum over the awake.
template <class Team, class Real = typename Team::Real>
BREGOT_FN Real weigh(Team& team, const Field<Team> field, const Books<Team>& books) {
  const RuleKind scheme = books.member.scheme;
  if (scheme >= RuleKind::exponential) return weigh_scores(team, field, books);
  const auto regret = books.regret;
  const auto variance = books.variance;
  if (scheme == RuleKind::ml_poly) {
    return reduce_field<1>(team, field, [=](auto at, const Field<Team>& f) {
      at.fetch_ahead();
      // A regret that is positive only by rounding would take all the weight.
      auto weight = select(at(regret) > 32 * epsilon<Real>, at(regret), 0) / (1 + at(variance));
      if (f.has_prior) weight = weight * at(f.prior);
      at.set(f.weight, weight);
      return std::array{f.awake(at, weight)};
    })[0];
  }
  const bool moved = scheme != RuleKind::uniform && books.record.peak > 0;
  return reduce_field<1>(team, field, [=](auto at, const Field<Team>& f) {
    at.fetch_ahead();
    const auto weight = moved ? at(regret) : f.prior_of(at);
    at.set(f.weight, weight);
    return std::array{f.awake(at, weight)};
  })[0];
}

}  // namespace bregot::detail::BREGOT_TARGET::panel
