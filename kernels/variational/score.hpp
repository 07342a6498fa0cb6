// A linear model's score for one row. What the row does to the running statistics waits in the work
// columns until the round is known to be good.
#if defined(BREGOT_VARIATIONAL_SCORE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_SCORE_HPP
#undef BREGOT_VARIATIONAL_SCORE_HPP
#else
#define BREGOT_VARIATIONAL_SCORE_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/variational/columns.hpp"
#include "kernels/variational/job.hpp"
#include "kernels/variational/moments.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

template <class Real>
struct Score {
  Real mean;  ///< In the target's own units.
  Real variance;
  Real norm;  ///< ‖x‖², of the row as the rule sees it.
  Real
      shift;  ///< The part of `mean` that the intercept is to take over from the features' centres.

  [[nodiscard]] BREGOT_HOT bool finite() const { return is_finite(mean + variance + norm); }
};

/// `x` in the first `count` lanes of the row, then `last`, then zeros.
template <class Real, class At>
BREGOT_HOT Pack<Real> ending_in(At at, Pack<Real> x, Index count, Real last) {
  if (at.index + Pack<Real>::width <= count) return x;
  return select(at.before(count), x, select(at.before(count + 1), last, 0));
}

/// Reads `count` features.
template <class Team, class Real>
BREGOT_HOT Score<Real> score_row(Team& team, const VariationalJob<Real>& job,
                                 const Configuration<Real>& configuration,
                                 const Columns<Real> columns, Row<const Real> features,
                                 Index count) {
  using P = Pack<Real>;
  const Real constant = job.intercept ? 1 : 0;
  if (!job.keeps_moments()) {
    const auto sums = team.template reduce_padded<3>(columns.size, [=](auto at) BREGOT_LAMBDA {
      const P x = ending_in(at, fetch(at, features, count), count, constant);
      at.set(columns.row(), x);
      const P scaled = x * at(columns.sigma());
      return std::array{x * at(columns.mean()), scaled * scaled, x * x};
    });
    return {sums[0], sums[1], sums[2], 0};
  }
  const bool sparse = job.sparse_entries > 0;
  const bool missing = job.allow_missing;
  const bool scales = job.standardize;
  const bool centred = job.centres_features();
  const bool carries = scales && configuration.carries();
  const bool in_full = job.roots != nullptr;
  const Real prior_scale = configuration.prior_scale;
  const auto sums = team.template reduce_padded<4>(columns.size, [=](auto at) BREGOT_LAMBDA {
    const auto [centre, spread, seen] = columns.moments();
    const Moments<P> before{at(centre), at(spread), at(seen)};
    P x = fetch(at, features, count);
    // Unless it stands for a missing value, a NaN is counted, so that it shows in the score.
    const auto counted = missing ? x <= infinity<Real> : !(abs(x) <= (sparse ? 0 : Real(-1)));
    if (missing) x = select(counted, x, before.centre);
    const Standardised<Real> result = standardise(before, x, counted, centred);
    const Moments<Real*> next = columns.next_moments();
    at.set(next.centre, result.next.centre);
    at.set(next.spread, result.next.spread);
    at.set(next.count, result.next.count);
    x = ending_in(at, scales ? result.value : x, count, constant);
    at.set(columns.row(), x);

    P mean = at(columns.mean());
    P sigma = at(columns.sigma());
    P moved = Real(0);
    if (carries) {
      const auto [growth, shift] =
          carry_between(before, result.next, centred, in_full, sigma, prior_scale);
      at.set(columns.growth(), growth);
      mean = fma(mean, growth, mean);
      sigma = fma(sigma, widening(growth, in_full), sigma);
      moved = mean * shift;
      if (in_full) {  // S is still in the old coordinates.
        at.set(columns.row(), (x + shift) * (1 + growth));
        at.set(columns.sum(), shift * (1 + growth));
      }
    }
    return std::array{x * mean, (x * sigma) * (x * sigma), x * x, moved};
  });
  return {sums[0] + sums[3], sums[1], sums[2], sums[3]};
}

/// The same for standardised rows, but by the statistics without this one, so that the score is
/// linear in it. Nothing can be learned from that.
template <class Team, class Real>
BREGOT_FN Score<Real> score_by_coefficients(Team& team, const VariationalJob<Real>& job,
                                            const Columns<Real> columns, Row<const Real> features,
                                            Index count) {
  using P = Pack<Real>;
  const bool centred = job.centres_features();
  const auto sums = team.template reduce_padded<2>(columns.size, [&](auto at) BREGOT_LAMBDA {
    const auto [centre, spread, seen] = columns.moments();
    const Moments<P> moments{at(centre), at(spread), at(seen)};
    P x = fetch(at, features, count);
    if (job.allow_missing) x = select(x <= infinity<Real>, x, moments.centre);
    if (centred) x = x - moments.centre;
    const P unit = unit_of(moments, centred);
    // The product is 0, but carries a NaN through.
    x = select(unit > smallest<Real>, quotient(x, unit), x * Real(0));
    x = ending_in(at, x, count, Real(job.intercept ? 1 : 0));
    const P scaled = x * at(columns.sigma());
    return std::array{x * at(columns.mean()), scaled * scaled};
  });
  return {sums[0], sums[1], 0, 0};
}

/// Makes the next moments the state's, and carries the posterior along with them. The intercept
/// follows `count` features, and gains `shift`.
template <class Team, class Real>
BREGOT_HOT void adopt_moments(Team& team, const VariationalJob<Real>& job,
                              const Configuration<Real>& configuration, const Columns<Real> columns,
                              Index count, Real shift) {
  using P = Pack<Real>;
  constexpr Real least = least_deviation<Real>;
  const bool carries = job.standardize && configuration.carries();
  const bool in_full = job.roots != nullptr;
  const bool has_precision = configuration.update == Update::ngvi && !in_full;
  team.each_padded(columns.size, [=](auto at) BREGOT_LAMBDA {
    const Moments<Real*> from = columns.next_moments();
    const Moments<Real*> to = columns.moments();
    at.set(to.centre, at(from.centre));
    at.set(to.spread, at(from.spread));
    at.set(to.count, at(from.count));
    if (!carries) return;
    const P growth = at(columns.growth());
    const P wider = widening(growth, in_full);
    const P mean = at(columns.mean());
    const P sigma = at(columns.sigma());
    at.set(columns.mean(), fma(mean, growth, mean) + ending_in(at, P(Real(0)), count, shift));
    at.set(columns.sigma(), max(fma(sigma, wider, sigma), least));
    if (has_precision) {
      const P precision = at(columns.sum());
      const P shrink = quotient(1, max((1 + wider) * (1 + wider), least));
      // As a small change wherever it is one, so that rounding has no bias.
      const P next =
          select(abs(wider) < Real(0.125), precision - precision * (wider * (2 + wider) * shrink),
                 precision * shrink);
      at.set(columns.sum(), min(next, 1 / (least * least)));
    }
  });
}

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
