// Sinkhorn without plans, where a GPU's batched iterations write the outputs themselves. The regime
// `block` forces them on any stored K, and `shared` on any points.

#include <algorithm>
#include <cmath>

#include "tests/solvers/transport/fixture.hpp"

namespace {

using namespace harness;
using bregot::Cause;

class SinkhornBatch : public TransportSuite {
 protected:
  static double tolerance() { return by_precision(1e-5, 1e-9); }

  /// The tables have a row for each problem.
  static Couplings solve(const bregot::Context& on, const Geometry& space, const Numbers& rho,
                         const Numbers& pi, bregot::SinkhornOptions options,
                         const Numbers& start = {}) {
    return in_precision([&]<class Real>(Real) {
      const Index batch = std::ssize(rho) / space.targets();
      const auto copy = [](const Numbers& all) {
        return std::vector<Real>(all.begin(), all.end());
      };
      const auto table = [&](auto& all) {
        return all.empty() ? bregot::View<Real>()
                           : bregot::view(all, {batch, std::ssize(all) / batch});
      };
      std::vector<Real> targets = copy(rho), sources = copy(pi), starts = copy(start);
      std::vector<Real> values(batch), f(rho.size()), g(pi.size());
      options.alpha = space.alpha();
      options.batch = batch;
      options.on_bad_data = bregot::OnBadData::record;
      bregot::Sinkhorn<Real> solver(on, space.cost, options);
      solver.solve({table(targets), table(sources), table(starts)}, {values, table(f), table(g)});
      return Couplings{{values.begin(), values.end()},
                       {f.begin(), f.end()},
                       {g.begin(), g.end()},
                       {},
                       solver.reports(),
                       solver.statuses()};
    });
  }

  /// Checks that the potentials give plans with the right marginals, which makes them optimal, and
  /// that they, the statuses and the work are the CPU's.
  Couplings check(const Geometry& space, const Numbers& rho, const Numbers& pi,
                  const bregot::SinkhornOptions& options = {}, const Numbers& start = {}) {
    SCOPED_TRACE(space.label());
    Couplings got = solve(context(), space, rho, pi, options, start);
    const Couplings want = solve(bregot::Context::cpu(), space, rho, pi, options, start);
    const Index m = space.targets();
    const Index n = space.sources();
    const double rounding = 4 * epsilon() * (1 + space.cost.range() / space.alpha());
    Index iterations = 0;
    Index cpu_iterations = 0;
    for (Index b = 0; b < std::ssize(want.reports); ++b) {
      const bregot::SinkhornReport& report = got.reports.at(b);
      EXPECT_EQ(report.converged, want.reports[b].converged) << b;
      iterations += report.iterations;
      cpu_iterations += want.reports[b].iterations;
      if (!std::isfinite(want.values[b])) continue;
      const Vector target = exact::normalised(row_of(rho, b, m));
      const Vector source = exact::normalised(row_of(pi, b, n));
      const auto implied =
          exact::coupling(space.kernel, target, source, row_of(got.f, b, m), row_of(got.g, b, n));
      EXPECT_LE(exact::marginal_error(implied.plan, target, source),
                report.marginal_error + rounding)
          << b;
      EXPECT_NEAR(got.values[b], want.values[b], tolerance() * (1 + std::abs(want.values[b]))) << b;
      // Also where a marginal is 0.
      for (Index k = 0; k < std::max(m, n); ++k) {
        const auto sum = [&](const Couplings& of) {
          return of.f[b * m + k % m] + of.g[b * n + k % n];
        };
        EXPECT_NEAR(sum(got), sum(want), 200 * tolerance()) << b << ", " << k;
      }
    }
    EXPECT_LE(iterations, cpu_iterations * 3 / 2);
    EXPECT_EQ(got.statuses.size(), want.statuses.size());
    for (std::size_t k = 0; k < std::min(got.statuses.size(), want.statuses.size()); ++k) {
      EXPECT_EQ(got.statuses[k].problem, want.statuses[k].problem);
      EXPECT_EQ(got.statuses[k].cause, want.statuses[k].cause);
    }
    return got;
  }
};

TEST_P(SinkhornBatch, RectanglesOfEveryDenseCost) {
  for (const Kind kind : {Kind::matrix, Kind::squared, Kind::distance}) {
    check(geometry(kind, 0.05, 17, 30), distribution(17, 3), distribution(30, 3));
    check(geometry(kind, 0.5, 1, 2), distribution(1, 2), distribution(2, 2));
  }
}

TEST_P(SinkhornBatch, SeveralBlocksOfRowsAndTilesOfColumns) {
  check(geometry(Kind::distance, 0.1, 531, 19), distribution(531, 2), distribution(19, 2));
}

TEST_P(SinkhornBatch, AnnealsOrStabilisesAtASmallAlpha) {
  check(geometry(Kind::distance, 2e-3, 24, 20), distribution(24, 2), distribution(20, 2));
  // Only the second problem's scalings leave the range of a double.
  check(on_criteria(Kind::squared, 1e-3, {0, 0.03125, 1}), {0.5, 0.25, 0.25, 0.75, 0.125, 0.125},
        {0.25, 0.5, 0.25, 0.125, 0.125, 0.75});
}

TEST_P(SinkhornBatch, PointsWithoutMassGetTheirPotentials) {
  const Numbers rho{0, 0.25, 0.75, 0, 0.5, 0.5, rounded(1e-42), 0};
  const Numbers pi{0.5, 0, 0.5, 0, 0, 1, 0, 0};
  for (const double far : {0.5, 3.0}) {  // K underflows for the second.
    check(on_criteria(Kind::squared, 0x1p-7, {0, 0.125, 0.25, far}), rho, pi);
  }
}

TEST_P(SinkhornBatch, EachProblemEndsInItsOwnWay) {
  const Geometry space = on_criteria(Kind::squared, 0.01, {0, 0.25, 0.5, 1});
  const Numbers rho =
      joined({{1, 0, 0, 0}, {2, 1, 1, 4}, {NAN, 1, 0, 0}, {1, 1, 1, 1}, {4, 2, 1, 1}});
  const Numbers pi = joined({{0, 0, 1, 0}, {2, 1, 1, 4}, {1, 0, 0, 0}, {1, 1, 1, 0}, {1, 1, 1, 5}});
  EXPECT_EQ(check(space, rho, pi).statuses.size(), 2U);
  const Couplings cut = check(space, rho, pi, {.max_iterations = 2});
  EXPECT_TRUE(cut.reports[0].converged);
  EXPECT_EQ(cut.reports[4].iterations, 2);
  EXPECT_EQ(cut.statuses.back().cause, Cause::unconverged);
  EXPECT_EQ(cut.statuses.back().value, cut.reports[4].marginal_error);
}

TEST_P(SinkhornBatch, StartsFromGivenPotentialsAndRepeatsItsBits) {
  const Geometry space = geometry(Kind::distance, 0.03, 12, 9);
  const Numbers rho = distribution(12, 2);
  const Numbers pi = distribution(9, 2);
  const Couplings cold = check(space, rho, pi);
  EXPECT_EQ(solve(context(), space, rho, pi, {}).f, cold.f);
  EXPECT_LE(solve(context(), space, rho, pi, {}, cold.f).reports[1].iterations, 2);
  check(space, rho, pi, {.accelerate = false}, normal(24, 0.1));
}

TEST_P(SinkhornBatch, ReachesAToleranceBelowItsPrecisionOrSaysSo) {
  const Geometry space = geometry(Kind::distance, 0.1, 6, 5);
  const Couplings got = solve(context(), space, distribution(6), distribution(5),
                              {.tolerance = 1e-300, .max_iterations = 150});
  EXPECT_LT(got.reports[0].marginal_error, 8 * epsilon());
  EXPECT_EQ(got.reports[0].converged, got.statuses.empty());
  EXPECT_TRUE(got.reports[0].converged || got.reports[0].iterations == 150);
}

BREGOT_ON_EVERY_TARGET(SinkhornBatch);

}  // namespace
