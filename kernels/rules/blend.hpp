// From the members' weights to those that are played.

namespace bregot::detail::BREGOT_TARGET::panel {

/// Sums over the learners, each as far as it is awake.
template <class Real>
struct Attendance {
  Real count;
  Real prior;
};

/// Makes a u · factor + a π · fallback + a · level out of a member's weights u.
template <class Real>
struct Scale {
  Real factor = 1;
  Real fallback = 0;
  Real level = 0;
};

/// Renormalises. A member that has no weight on the awake plays the prior, or else equal weights.
template <class Real>
BREGOT_HOT Scale<Real> renormalising(Real mass, const Attendance<Real> awake) {
  constexpr Real faint = smallest<Real> / epsilon<Real>;
  if (mass > faint) return {1 / mass};
  if (awake.prior >= smallest<Real>) return {0, 1 / awake.prior};
  return {0, 0, 1 / larger(awake.count, smallest<Real>)};
}

/// For weights that took no heed of who is awake. `linear` ones keep their sum, as if each sleeper
/// had forecast the mean of the awake.
template <class Team, class Real>
BREGOT_FN Scale<Real> scale_of(Team& team, const Field<Team> field, typename Team::Column weights,
                               bool linear, const Attendance<Real> awake) {
  const auto [mass, asleep] = team.template reduce<2>([=](auto at) {
    const auto weight = field.awake(at, at(weights));
    return std::array{weight, at(weights) - weight};
  });
  if (!linear) return renormalising(mass, awake);
  return {1, 0, asleep / larger(awake.count, smallest<Real>)};
}

/// One member's part in the weights played.
template <class Team>
struct Part {
  typename Team::Column played;
  typename Team::Real share;
  bool first;  ///< `played` holds nothing yet.
};

/// Adds a member's part, and returns the member's forecast and the sum of its weights.
template <class Team, class Real>
BREGOT_FN std::array<Real, 2> blend(Team& team, const Field<Team> field,
                                    typename Team::Column weights, const Scale<Real> scale,
                                    bool masked, const Part<Team> part) {
  const bool scaled_only = scale.fallback == 0 && scale.level == 0;
  return reduce_field<2>(team, field, [=](auto at, const Field<Team>& f) {
    auto weight = at(weights) * scale.factor;
    if (!scaled_only) weight = weight + fma(f.prior_of(at), scale.fallback, scale.level);
    if (!masked) weight = f.awake(at, weight);
    at.set(part.played,
           part.first ? weight * part.share : fma(weight, part.share, at(part.played)));
    return std::array{weight * f.if_awake(at, at(f.value)), weight};
  });
}

}  // namespace bregot::detail::BREGOT_TARGET::panel
