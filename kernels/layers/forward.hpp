// The normaliser as a layer. It has the solver of kernels/simplex/, but each row may bring its own
// exponent and reference, and no row is an error: one that is wholly masked gets zeros, and one
// with bad data NaN.
#if defined(BREGOT_LAYERS_FORWARD_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_LAYERS_FORWARD_HPP
#undef BREGOT_LAYERS_FORWARD_HPP
#else
#define BREGOT_LAYERS_FORWARD_HPP
#endif

#include "kernels/layers/parameters.hpp"
#include "kernels/simplex/normalise.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The sum of the scores that are not masked, and their number. That is NaN if one is NaN or +inf.
template <class Team, class Real = typename Team::Real>
BREGOT_FN std::array<Real, 2> count_unmasked(Team& team, typename Team::Column scores) {
  return team.template reduce<2>([=](auto at) {
    const Pack<Real> y = at(scores);
    const Pack<Real> counts = select(y > -infinity<Real>, Pack<Real>(1), 0);
    return std::array{select(counts > 0, y, 0),
                      select(y < infinity<Real>, counts, not_a_number<Real>)};
  });
}

template <class Variant, class Team, class Real>
BREGOT_FN void run_forward(Team& team, const NormaliserLayerJob<Real>& job, Share share) {
  using Job = NormaliserLayerJob<Real>;
  RowParameters<Team, Variant::weighted> parameters(team, job, Job::forward_reference_slot);
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    parameters.read(team, job, problem, problem == share.first, Job::forward_reference_slot);
    Scores<Team> row{team.load(job.scores.row(0, problem), Job::value_slot),
                     team.stage(job.output.row(0, problem), Job::value_slot), parameters.reference,
                     parameters.weighted, 0};
    if (const Index next = problem + share.step; next < share.end) {
      team.expect(job.scores.row(0, next), job.output.row(0, next));
    }
    const auto [sum, top] = team.template reduce<1>(unrolled([=](auto at) {
      const auto y = at(row.score);
      return std::array{y, row.weighted ? select(at(row.reference) > 0, y, -infinity<Real>) : y};
    }));
    row.top = top;

    // The solver starts as it would on the row without its masks. Softmax needs no start.
    const bool plain = Variant::form == Form::entropy ? sum < infinity<Real> : is_finite(sum);
    const auto length = static_cast<Real>(job.learners);
    const auto [kept, count] = plain ? std::array{sum, length} : count_unmasked(team, row.score);
    const bool bad =
        !parameters.usable() || (job.exponents && parameters.geometry.q == 0) || !is_finite(count);
    if (bad || top == -infinity<Real>) {
      team.each([=](auto at) { at.set(row.spare, Pack<Real>(bad ? not_a_number<Real> : 0)); });
    } else {
      Geometry<Real> geometry = parameters.geometry;
      // A power this near to its limit differs from the exponential by less than rounding.
      if (Variant::form == Form::any && geometry.a == 0) geometry.a = epsilon<Real> * epsilon<Real>;
      // A larger count may have been rounded down, which could put the root outside the bracket.
      if (!plain && !row.weighted && count * epsilon<Real> < 1)
        geometry.total = geometry.unit * count;
      const Generator<Real, Variant::form> generator(geometry);
      const Real spread = top - quotient(kept, count);
      const Root<Real> root =
          solve<false>(team, generator, geometry, row, first_guess(generator, geometry, spread));
      team.each(unrolled([=](auto at) {
        if constexpr (Variant::form != Form::entropy) at.fetch_ahead();
        at.set(row.spare, weight_at(generator, row, root, at));
      }));
    }
    team.store(row.spare, job.output.row(0, problem));
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
