// A round's losses, as a panel needs them. Each member finds its own signal, so this is `observe`
// without one. It changes no state either.

namespace bregot::detail::BREGOT_TARGET::panel {

template <class Real>
struct Review {
  Observation<Real> seen;
  Real size;  ///< ⟨played, |values|⟩
};

/// Fills `loss`, in which a sleeper has the mixture's.
template <class Team, class Real>
BREGOT_FN Review<Real> review(Team& team, const Field<Team> field, typename Team::Column played,
                              const RunningTotals& running, const Play<Real>& play,
                              const LossAt<Real> loss, bool forecasting) {
  const Real forecast = play.mixture;
  const Real even = 1 / larger(play.awake, smallest<Real>);
  const auto pass = [=](auto at, bool sleepers, auto loss_of) BREGOT_LAMBDA {
    const auto x =
        sleepers ? select(at(field.wake) > 0, at(field.value), forecast) : at(field.value);
    const auto paid = loss_of(x);
    at.set(field.loss, paid);
    return std::array{at(played) * paid, (sleepers ? at(field.wake) * x : x) * even,
                      at(played) * abs(x), abs(paid)};
  };
  const auto loss_of = [=](Pack<Real> x) BREGOT_LAMBDA { return forecasting ? loss(x) : x; };
  const auto square = [y = loss.y](auto x) BREGOT_LAMBDA { return (x - y) * (x - y); };
  const bool usual =
      Team::minds_branches && !field.sleepers && forecasting && loss.kind == LossKind::square;
  const auto [mixture_loss, uniform, size, most] =
      usual ? team.template reduce<3>(unrolled([=](auto at) { return pass(at, false, square); }))
            : team.template reduce<3>([=](auto at) { return pass(at, field.sleepers, loss_of); });

  Observation<Real> seen{.mixture_loss = mixture_loss};
  seen.paid = first(loss_of(forecast));
  seen.uniform_loss = first(loss_of(uniform));
  seen.magnitude = play.partly_awake ? larger(most, std::fabs(seen.paid)) : most;
  seen.check(running, mixture_loss + seen.paid + seen.uniform_loss);
  return {seen, size};
}

}  // namespace bregot::detail::BREGOT_TARGET::panel
