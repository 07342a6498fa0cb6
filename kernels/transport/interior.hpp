// Mehrotra's interior-point method for the step on a line, O(p) an iteration.
//
// With A the absorbed kernel and u = Aᵀ x, the optimum has y u = π, x σ = 0 and A y + σ = 1. The
// path relaxes both products, to max(π, μ) and μ. Carrying y as a variable keeps the steps long
// when π spans many orders of magnitude.
#if defined(BREGOT_TRANSPORT_INTERIOR_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_INTERIOR_HPP
#undef BREGOT_TRANSPORT_INTERIOR_HPP
#else
#define BREGOT_TRANSPORT_INTERIOR_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/transport/certificate.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/line.hpp"
#include "kernels/transport/riccati.hpp"

namespace bregot::detail::BREGOT_TARGET {

class InteriorPoint {
 public:
  BREGOT_HOT InteriorPoint(const Workspace& workspace, const Step& step)
      : size_(workspace.targets()),
        prior_(step.sources.mass),
        memory_(workspace.interior),
        pitch_(workspace.cost.pitch) {}

  /// Absorbs the losses, and starts from equal weights and a y that is feasible.
  BREGOT_APART void start(Workspace& workspace, const double* scores) const {
    const InteriorPoint s = *this;
    TransportTeam& team = workspace.team;
    const Lean lean(workspace, 1);
    const double even = 1 / static_cast<double>(size_);
    team.each(size_, [=](auto at) { at.set(s[own], at(scores) - lean(at)); });
    absorb(workspace, line());
    fill(team, size_, even, s[x]);
    find_u(team);
    team.each(size_, [=](auto at) { at.set(s[y], s.relaxed(at, even) / at(s[u])); });
    spread(team, size_, line().decays().transposed(), s[y], s[slack]);
    const double most = max_of(team, size_, [=](auto at) { return at(s[slack]) * at(s[own]); });
    const double factor = 1 / (1.1 * most);
    team.each(size_, [=](auto at) {
      at.set(s[y], at(s[y]) * factor);
      at.set(s[slack], 1 - at(s[slack]) * at(s[own]) * factor);
    });
  }

  /// Aims at the optimum itself, and returns the duality gap of x, which that gives for free.
  BREGOT_APART double aim(TransportTeam& team) const {
    const InteriorPoint s = *this;
    const double mass = sum_of(team, size_, [=](auto at) {
      const Lane inverse = 1 / at(s[u]);
      at.set(s[y_aim], at(s.prior_) * inverse);
      at.set(s[slack_aim], 0);
      at.set(s[curvature], at(s[y]) * inverse);
      at.set(s[barrier], at(s[slack]) / at(s[x]));
      return at(s[x]);
    });
    return std::log(mass * (1 + fill_residual(team)));
  }

  /// A predictor and a corrector, after `aim`. False, and nothing moves, if rounding has taken
  /// over.
  BREGOT_APART bool advance(TransportTeam& team) const {
    const InteriorPoint s = *this;
    const Riccati system{size_,          line(),         s[curvature],   s[barrier],    s[factors],
                         s[factors + 1], s[factors + 2], s[factors + 3], s[factors + 4]};
    factor(team, system);
    substitute(team, system, s[dx], s[du]);
    const double probe = 1 / larger(steepest(team), 1.0);
    const auto [now, then] = team.reduce<2>(size_, [=](auto at) {
      return std::array{at(s[x]) * at(s[slack]),
                        fma(at(s[dx]), probe, at(s[x])) * fma(s.dslack(at), probe, at(s[slack]))};
    });
    const double ratio = then / now;
    const double mu = now / static_cast<double>(size_) * clamp(ratio * ratio * ratio, 1e-4, 1.0);
    team.each(size_, [=](auto at) {
      const Lane y_product = s.relaxed(at, mu) - probe * s.dy(at) * at(s[du]);
      const Lane x_product = mu - probe * s.dslack(at) * at(s[dx]);
      at.set(s[y_aim], y_product / at(s[u]));
      at.set(s[slack_aim], x_product / at(s[x]));
    });
    fill_residual(team);
    substitute(team, system, s[dx], s[du]);
    const double fall = steepest(team);
    if (!(fall < 1e12) || !(mu > 1e-100)) return false;
    const double length = fall > 0.99 ? 0.99 / fall : 1;
    team.each(size_, [=](auto at) {
      at.set(s[y], fma(s.dy(at), length, at(s[y])));
      at.set(s[slack], fma(s.dslack(at), length, at(s[slack])));
      at.set(s[x], fma(at(s[dx]), length, at(s[x])));
    });
    find_u(team);
    return true;
  }

  /// x as a distribution on the targets.
  BREGOT_FN void export_weights(TransportTeam& team, const double* scores, double* weights) const {
    const double* from = (*this)[x];
    team.each(size_, [=](auto at) { at.set(weights, select(at(scores) > nil, at(from), 0)); });
    rescale(team, size_, weights);
  }

 private:
  enum Name : std::uint8_t {
    up,
    down,
    own,
    x,
    y,
    slack,
    u,
    curvature,
    barrier,
    dx,
    du,
    y_aim,      // The wanted y u, over u.
    slack_aim,  // The wanted x σ, over x.
    factors,
  };
  static_assert(factors + Riccati::columns == WorkspaceLayout::interior_columns);

  BREGOT_HOT double* operator[](int name) const { return memory_ + name * pitch_; }
  [[nodiscard]] BREGOT_HOT Absorbed line() const {
    return {(*this)[up], (*this)[down], (*this)[own], (*this)[dx]};
  }

  template <class At>
  [[nodiscard]] BREGOT_HOT Lane relaxed(At at, double mu) const {
    return select(at(prior_) > 0, max(at(prior_), mu), 0);
  }
  template <class At>
  [[nodiscard]] BREGOT_HOT Lane dy(At at) const {
    return at((*this)[y_aim]) - at((*this)[y]) - at((*this)[curvature]) * at((*this)[du]);
  }
  template <class At>
  [[nodiscard]] BREGOT_HOT Lane dslack(At at) const {
    return at((*this)[slack_aim]) - at((*this)[slack]) - at((*this)[barrier]) * at((*this)[dx]);
  }

  BREGOT_APART void find_u(TransportTeam& team) const {
    const InteriorPoint s = *this;
    team.each(size_, [=](auto at) { at.set(s[du], at(s[x]) * at(s[own])); });
    spread(team, size_, line().decays(), s[du], s[u]);
  }

  /// Puts the Newton system's right-hand side in `dx`, and returns its maximum.
  BREGOT_APART double fill_residual(TransportTeam& team) const {
    const InteriorPoint s = *this;
    spread(team, size_, line().decays().transposed(), s[y_aim], s[dx]);
    return max_of(team, size_, [=](auto at) {
      at.set(s[dx], fma(at(s[dx]), at(s[own]), at(s[slack_aim]) - 1));
      return at(s[dx]);
    });
  }

  /// The fastest relative fall of any variable along the move; infinite if the move is not finite.
  BREGOT_APART double steepest(TransportTeam& team) const {
    const InteriorPoint s = *this;
    const auto [sum, fall] = team.reduce<1>(size_, [=](auto at) {
      const Lane of_x = at(s[dx]) / at(s[x]);
      const Lane of_slack = s.dslack(at) / at(s[slack]);
      const Lane of_y = s.dy(at) / select(at(s[y]) > 0, at(s[y]), 1);
      return std::array{of_x + of_slack + of_y, -min(min(of_x, of_slack), of_y)};
    });
    return is_finite(sum) ? fall : infinity<double>;
  }

  Index size_;
  const double* prior_;
  double* memory_;
  Index pitch_;
};

/// Needs no start. Goes a little past the tolerance if that lets it set the dust to 0.
BREGOT_APART void solve_by_interior_point(Workspace& workspace, Step& step) {
  constexpr int most_iterations = 1000;
  constexpr int most_checks = 4;
  const TransportJob& job = workspace.job;
  const InteriorPoint point(workspace, step);
  point.start(workspace, step.scores);
  step.outcome.method = StepMethod::interior_point;
  bool stuck = false;
  for (int turn = 0, checks = 0;; ++turn) {
    const bool last =
        stuck || turn == most_iterations || step.outcome.iterations >= job.max_iterations;
    if (point.aim(workspace.team) + job.rounding <= job.tolerance || last) {
      point.export_weights(workspace.team, step.scores, step.weights);
      certify(workspace, step);
      if ((step.outcome.converged && drop_dust(workspace, step)) || ++checks == most_checks || last)
        return;
    }
    stuck = !point.advance(workspace.team);
    ++step.outcome.iterations;
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
