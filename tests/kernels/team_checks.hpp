// What the tests have each team do. Like the mathematics, it is written once for every back end.
// Every member writes its own results, so that the host can see that they agree.
#if defined(BREGOT_TEAM_CHECKS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TEAM_CHECKS_HPP
#undef BREGOT_TEAM_CHECKS_HPP
#else
#define BREGOT_TEAM_CHECKS_HPP
#endif

#include "kernels/common/search.hpp"
#include "kernels/common/teams.hpp"
#include "kernels/transport/scan.hpp"
#include "tests/kernels/team_case.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <RowTeam Team, class Real>
BREGOT_FN void check_row_team(Team& team, const TeamJob<Real>& job, Index member) {
  const auto x = team.load(Row<const Real>{job.input}, 0);
  const auto doubled = team.stage(Row<Real>{job.output}, 1);
  team.each([=](auto at) { at.set(doubled, at(x) * 2); });
  team.store(doubled, Row<Real>{job.output});

  TeamResults& results = job.results[member];
  // Reductions in a row, since each reuses the memory of the last but one.
  for (int repeat = 0; repeat < 3; ++repeat) {
    const auto found = team.template reduce<2>([=](auto at) {
      return std::array{at(x) + Real(repeat), at(x) * Real(0.1), at(x), -at(x)};
    });
    results.sum += found[0] - repeat * job.learners;
    results.rounded_sum = found[1];
    results.most = found[2];
    results.least = -found[3];
  }
  results.sum /= 3;
  results.last = pick(team, x, job.learners - 1);
}

template <ArrayTeam Team, class Real>
BREGOT_FN void check_array_team(Team& team, const TeamJob<Real>& job, Index member) {
  const Real* const x = job.input;
  Real* const out = job.output;
  const Index size = job.learners;
  TeamResults& results = job.results[member];
  const auto found = team.template reduce<2>(
      size, [=](auto at) { return std::array{at(x), at(x) * Real(0.1), at(x), -at(x)}; });
  results = {found[0], found[1], found[2], -found[3], 0};

  // Each turn reads what other members wrote in the one before, so a missing barrier shows.
  Real* const spare = job.spare;
  team.each(size, [=](auto at) { at.set(out, at(x)); });
  for (int turn = 0; turn < 4; ++turn) {
    team.indices(size, [=](Index i) { spare[i] = out[size - 1 - i]; });
    team.each(size, [=](auto at) { at.set(out, at(spare)); });
  }
  team.alone([=] { spare[0] = out[size - 1]; });
  const bool has_last = team.any(size, [=](Index i) { return i + 1 == size && x[i] == spare[0]; });
  if (has_last && !team.any(size, [=](Index i) { return x[i] > 1000; })) results.last = spare[0];
  team.rows(size, 1, [=](auto& part, Index i) {
    if (part.leads()) out[i] *= 2;
  });
}

/// Leaves the sums from the front in `output`, and from the back in `spare`.
template <class Team>
BREGOT_FN void check_scan(Team& team, const TeamJob<double>& job, Index member) {
  const auto add = [x = job.input](Index i) { return Affine{1, x[i]}; };
  TeamResults& results = job.results[member];
  results.sum = team.scan(job.learners, Direction::up, add,
                          [out = job.output](Index i, double, double after) { out[i] = after; });
  // Maps that do not commute: only the last one's value is left.
  results.last = team.scan(
      job.learners, Direction::up, [x = job.input](Index i) { return Affine{0, x[i]}; },
      [](Index, double, double) {});
  team.scan(job.learners, Direction::down, add,
            [out = job.spare](Index i, double before, double) { out[i] = before; });
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
