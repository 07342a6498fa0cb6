// What one rule works on: the learners for a member, and the members for the chair.

namespace bregot::detail::BREGOT_TARGET::panel {

template <class Team, class Real>
BREGOT_HOT typename Team::Column column_at(const Team& team, const Real* data) {
  return team.stage(Row<Real>{const_cast<Real*>(data)}, 0);
}

/// Those who are weighed.
template <class Team>
struct Field {
  using Real = typename Team::Real;
  using Column = typename Team::Column;

  Column value;
  Column loss;
  Column wake;
  Column prior;
  // These last while one rule works.
  Column weight;
  Column signal;
  Column spare;

  Real even;  ///< 1 / p
  Real log_size;
  bool sleepers;
  bool has_prior;
  bool confined;  ///< Only with a prior.

  template <class At>
  [[nodiscard]] BREGOT_HOT auto prior_of(At at) const {
    return has_prior ? at(prior) : decltype(at(prior))(even);
  }
  /// `x` times the wakefulness.
  template <class At, class P>
  [[nodiscard]] BREGOT_HOT P awake(At at, P x) const {
    return sleepers ? at(wake) * x : x;
  }
  /// `x` for the learners that are awake at all, else 0.
  template <class At, class P>
  [[nodiscard]] BREGOT_HOT P if_awake(At at, P x) const {
    return sleepers ? select(at(wake) > 0, x, 0) : x;
  }
};

/// As `reduce_columns`: on the CPU, the pass is compiled again for everyone awake and no prior.
/// That copy is unrolled, unless the pass takes only single packs.
template <int Sums, bool AnyWidth = true, class Team, class Pass>
BREGOT_HOT auto reduce_field(Team& team, const Field<Team> field, const Pass pass) {
  if constexpr (Team::minds_branches) {
    if (!field.sleepers && !field.has_prior) {
      return team.template reduce<Sums>(unrolled<AnyWidth>([=](auto at) {
        Field<Team> usual = field;
        usual.sleepers = usual.has_prior = usual.confined = false;
        return pass(at, usual);
      }));
    }
  }
  return team.template reduce<Sums>([=](auto at) { return pass(at, field); });
}

/// One rule's state. Measuring it in the largest regret so far keeps every square in range.
template <class Team>
struct Books {
  using Real = typename Team::Real;

  /// R. For `boa` Q, for `ml_prod` Z, and for `fixed_share` and `ogd` the weights, once moved.
  typename Team::Column regret;
  typename Team::Column variance;  ///< V
  typename Team::Column third;  ///< For `ml_prod`, each learner's largest |r|; for `boa`, its rate.
  Member member;
  Record record;
  double own_rate;

  BREGOT_HOT Books(Team& team, const Real* columns, Index pitch, const Member& rule,
                   const Record& scalars, double rate)
      : regret(column_at(team, columns)),
        variance(column_at(team, columns + pitch)),
        third(column_at(team, columns + 2 * pitch)),
        member(rule),
        record(team.read(scalars)),
        own_rate(rate) {}

  /// The rate of `fixed_share` and `exponential`, in the unit of the columns.
  [[nodiscard]] BREGOT_HOT Real rate() const {
    const double rate = member.rate == 0 ? own_rate * record.peak
                                         : member.rate / std::sqrt(larger(record.energy, 0x1p-20));
    return static_cast<Real>(clamp<double>(rate, 0, largest<Real> / 4));
  }
  /// The 1 in the rate of `ml_prod`, likewise.
  [[nodiscard]] BREGOT_HOT Real one() const {
    constexpr double reach = std::is_same_v<Real, float> ? 0x1p40 : 0x1p400;
    const double peak = clamp(record.peak, 1 / reach, reach);
    return static_cast<Real>(1 / (peak * peak));
  }
};

template <class Real>
BREGOT_HOT Pack<Real> prod_rate(Pack<Real> extent, Pack<Real> variance, Real one, Real log_size) {
  return 1 / max(2 * extent, sqrt((variance + one) * (1 / log_size)));
}

}  // namespace bregot::detail::BREGOT_TARGET::panel
