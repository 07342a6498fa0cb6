// The batched normaliser: rows of scores in, weights and constants out.
#if defined(BREGOT_SIMPLEX_NORMALISE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_SIMPLEX_NORMALISE_HPP
#undef BREGOT_SIMPLEX_NORMALISE_HPP
#else
#define BREGOT_SIMPLEX_NORMALISE_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/common/search.hpp"
#include "kernels/common/teams.hpp"
#include "kernels/simplex/generators.hpp"
#include "kernels/simplex/solve.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The t that the mean score would give if ψ were linear. Close whenever the weights are even.
template <class G, class Real>
BREGOT_HOT Real first_guess(const G& generator, const Geometry<Real>& geometry, Real spread) {
  const Real even = quotient(1, geometry.total);
  if constexpr (G::closed_form) {
    return even;
  } else {
    return even * generator.unlink(quotient(spread, generator.scale * generator.power(even)));
  }
}

/// s′(t), in whichever form keeps more digits.
template <class G, class Real>
BREGOT_HOT Real derivative(const G& generator, const Geometry<Real>& geometry, Real t) {
  if (std::fabs(generator.a) < Real(0.5)) {
    return geometry.derivative + geometry.scale * generator.link(t);
  }
  const Real factor = quotient(geometry.scale, generator.a);
  return (geometry.derivative - factor) + factor * generator.power(t);
}

/// What is wrong with a row whose sum or top is not finite. Scores of -inf and overflow are fine.
template <class Team>
BREGOT_FN RoundStatus inspect(Team& team, const Scores<Team> row) {
  using Real = typename Team::Real;
  const auto is_bad = [=](auto at) { return !(at(row.score) < infinity<Real>); };
  const auto [bad] = team.template reduce<1>(
      [=](auto at) { return std::array{select(is_bad(at), Pack<Real>(1), 0)}; });
  if (bad > 0) return find_invalid(team, Cause::score, row.score, is_bad);
  if (row.top == -infinity<Real>) return {Cause::no_score, -1, -infinity<double>};
  return {};
}

template <class Variant, RowTeam Team, class Real>
BREGOT_FN void run(Team& team, const NormaliseJob<Real>& job, Share share) {
  using Job = NormaliseJob<Real>;
  const Geometry<Real>& geometry = job.geometry;
  const Generator<Real, Variant::form> generator(geometry);
  const bool weighted = Variant::weighted && geometry.reference;
  auto reference = team.scratch(Job::reference_slot);

  for (Index problem = share.first; problem < share.end; problem += share.step) {
    if (weighted && (problem == share.first || geometry.reference.problem_stride != 0)) {
      reference =
          team.load(geometry.reference.row(0, job.first_row + problem), Job::reference_slot);
    }
    Scores<Team> row{team.load(job.scores.row(0, problem), Job::score_slot),
                     team.stage(job.weights.row(0, problem), Job::score_slot), reference, weighted,
                     0};
    if (const Index next = problem + share.step; next < share.end) {
      team.expect(job.scores.row(0, next), job.weights.row(0, next));
    }
    const auto [sum, top] = team.template reduce<1>(unrolled([=](auto at) {
      const auto y = at(row.score);
      return std::array{y, weighted ? select(at(reference) > 0, y, -infinity<Real>) : y};
    }));
    row.top = top;

    const RoundStatus status =
        is_finite(sum) && is_finite(top) ? RoundStatus{} : inspect(team, row);
    Real constant = not_a_number<Real>;
    if (status.cause == Cause::none) {
      const Real spread = top - quotient(sum, static_cast<Real>(job.learners));
      const Root<Real> root = solve<Variant::bisect>(team, generator, geometry, row,
                                                     first_guess(generator, geometry, spread));
      team.each(unrolled([=](auto at) {
        if constexpr (Variant::form != Form::entropy) at.fetch_ahead();
        at.set(row.spare, weight_at(generator, row, root, at));
      }));
      if (job.constants) constant = derivative(generator, geometry, root.ratio) - top;
    } else {
      report(team, job.status_arrays, job.first_row + problem, job.call, status);
      const Real even = quotient(geometry.unit, geometry.total);
      team.each([=](auto at) { at.set(row.spare, row.weight(at) * even); });
    }
    team.store(row.spare, job.weights.row(0, problem));
    if (job.constants && team.leads()) job.constants.at(0, problem) = constant;
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
