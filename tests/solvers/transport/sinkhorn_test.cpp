// Sinkhorn's solver and its divergences.

#include <algorithm>
#include <cmath>

#include "tests/solvers/transport/fixture.hpp"

namespace {

using namespace harness;
using bregot::Cause;
using exact::Number;

constexpr double inf = HUGE_VAL;

class Sinkhorn : public TransportSuite {
 protected:
  static double tolerance() { return by_precision(1e-5, 1e-9); }

  /// Solves, and checks the conditions that make each answer optimal, which need no second solver.
  Couplings check(const Geometry& space, const Numbers& target, const Numbers& source,
                  const bregot::SinkhornOptions& options = {}, const Numbers& start = {}) {
    SCOPED_TRACE(space.label());
    Couplings got = couple(space, target, source, options, start);
    EXPECT_TRUE(got.statuses.empty()) << got.statuses[0].message();
    EXPECT_EQ(got.reports.size(), got.values.size());
    for (Index b = 0; b < std::ssize(got.values); ++b) {
      check_problem(space, shared_row(target, b, space.targets()),
                    shared_row(source, b, space.sources()), got, b,
                    options.tolerance.value_or(tolerance()));
    }
    return got;
  }

  /// The same, and against the reference's own solution.
  void compare(const Geometry& space, const Numbers& target, const Numbers& source) {
    const Couplings got = check(space, target, source);
    SCOPED_TRACE(space.label());
    const Index m = space.targets();
    const Index n = space.sources();
    const auto want = exact::sinkhorn(space.kernel, exact::normalised(row_of(target, 0, m)),
                                      exact::normalised(row_of(source, 0, n)));
    EXPECT_NEAR(got.values[0], want.value, tolerance());
    EXPECT_LT(l1_distance(row_of(got.plans, 0, m * n), want.plan), 20 * tolerance());
    // The potentials share a free constant, and are defined also where a marginal is 0.
    for (Index k = 0; k < m * n; ++k) {
      ASSERT_NEAR(got.f[k / n] + got.g[k % n], want.f[k / n] + want.g[k % n], 100 * tolerance());
    }
  }

 private:
  static void check_problem(const Geometry& space, const Vector& target, const Vector& source,
                            const Couplings& got, Index b, double asked) {
    const bregot::SinkhornReport& report = got.reports.at(b);
    const Vector rho = exact::normalised(target);
    const Vector pi = exact::normalised(source);
    const Number mass = exact::sum(source);
    const double scale = 1 + space.cost.range();
    const double spread = scale / space.alpha();
    EXPECT_TRUE(report.converged);
    EXPECT_LE(report.marginal_error, std::max(asked, 16 * epsilon() * spread));

    Vector plan = row_of(got.plans, b, space.targets() * space.sources());
    for (Number& entry : plan) entry /= mass;
    EXPECT_GE(std::ranges::min(plan), 0);
    const double rounding = 4 * epsilon() + 0x1p-48 * spread;
    EXPECT_LE(exact::marginal_error(plan, rho, pi), report.marginal_error + rounding);

    const auto implied = exact::coupling(space.kernel, rho, pi, row_of(got.f, b, space.targets()),
                                         row_of(got.g, b, space.sources()));
    EXPECT_LT(l1_distance(plan, implied.plan), 16 * epsilon() * (1 + spread));
    EXPECT_NEAR(report.value / mass, implied.value,
                16 * epsilon() * scale + report.marginal_error * space.alpha());
    EXPECT_EQ(got.values[b], rounded(report.value));
  }
};

TEST_P(Sinkhorn, EveryCostAgainstTheReference) {
  for (const Kind kind : some(every_kind)) {
    compare(geometry(kind, 0.1, 9), distribution(9), distribution(9));
    compare(geometry(kind, 0.25, 5, 12), distribution(5), distribution(12));
    compare(geometry(kind, 8, 11, 3), distribution(11), distribution(3));
  }
}

TEST_P(Sinkhorn, ZerosInTheMarginals) {
  for (const Kind kind : some(every_kind)) {
    const Geometry space = geometry(kind, 0.125, 6, 5);
    compare(space, {0, 0.25, 0, 0.5, 0.25, 0}, {0.5, 0, 0.125, 0.375, 0});
    compare(space, {0, 0, 0, 0, 0, 1}, {0, 1, 0, 0, 0});
  }
}

TEST_P(Sinkhorn, ValuesAndPlansGrowWithTheMass) {
  const Geometry space = geometry(Kind::matrix, 0.1, 3, 2);
  const double unit = check(space, {0.25, 0.25, 0.5}, {0.75, 0.25}).values[0];
  for (const double mass : {0x1p-60, 12.0, 0x1p60}) {
    const Couplings got = check(space, {mass / 4, mass / 4, mass / 2}, {0.75 * mass, mass / 4});
    EXPECT_NEAR(got.values[0] / mass, unit, tolerance());
  }
}

TEST_P(Sinkhorn, BatchesWithSharedOrOwnMarginals) {
  for (const Kind kind : some({Kind::matrix, Kind::increase, Kind::distance})) {
    const Geometry space = geometry(kind, 0.1, 7, 10);
    check(space, distribution(7, 5), distribution(10, 5));
    check(space, distribution(7), distribution(10, 3), {.batch = 8});
    check(space, distribution(7, 2), distribution(10));
  }
}

TEST_P(Sinkhorn, SizesAroundEveryBoundary) {
  for (const Index size : boundary_sizes()) {
    for (const Kind kind : some({Kind::matrix, linear_kinds.at(size % 3), Kind::distance})) {
      check(geometry(kind, 0.5, size, 3), distribution(size), distribution(3));
      check(geometry(kind, 0.5, 3, size), distribution(3), distribution(size));
      if (size < 66) check(geometry(kind, 0.5, size), distribution(size), distribution(size));
    }
  }
}

TEST_P(Sinkhorn, LongDenseRowsAndColumns) {
  const Index other = simulated() ? 5 : 37;
  for (const Index length : {2100, 4103}) {
    check(geometry(Kind::matrix, 0.1, length, other), distribution(length), distribution(other));
  }
  check(geometry(Kind::matrix, 0.1, other, 2100), distribution(other), distribution(2100));
}

TEST_P(Sinkhorn, SmallAlpha) {
  const Index size = simulated() ? 5 : 12;
  for (const Kind kind : some(every_kind)) {
    for (const double alpha : {1e-3, by_precision(1e-4, 1e-6)}) {
      if (simulated() && alpha == 1e-3) continue;
      check(geometry(kind, alpha, size, size + 1), distribution(size), distribution(size + 1));
    }
  }
}

TEST_P(Sinkhorn, SmallAlphaApproachesTheEarthMoversDistance) {
  // On a line it is the area between the two distribution functions.
  const double distance = 0.25 * 0.375 + 0.25 * 0.375 + 0.5 * 0.25;
  const double alpha = by_precision(1e-4, 1e-6);
  const Couplings got = check(on_criteria(Kind::absolute, alpha, {0, 0.25, 0.5, 1}),
                              {0.5, 0.25, 0.125, 0.125}, {0.125, 0.25, 0.25, 0.375});
  EXPECT_GT(got.values[0], distance - tolerance());
  EXPECT_LT(got.values[0], distance + alpha * std::log(4) + tolerance());
}

TEST_P(Sinkhorn, KernelColumnThatUnderflowsEntirely) {
  for (const Kind kind : some({Kind::absolute, Kind::squared})) {
    const Geometry space = on_criteria(kind, 0.01, {0, 0.125, 0.25}, {0.125, 10, 0});
    check(space, distribution(3), distribution(3));
    check(stored(space), distribution(3), distribution(3), {.anneal = false});
  }
}

TEST_P(Sinkhorn, LinearCostsAgreeWithTheirMatrices) {
  Numbers criteria = uniform(40);
  std::fill_n(criteria.begin() + 5, 10, criteria[0]);
  const Numbers rho = distribution(40);
  const Numbers pi = distribution(40);
  for (const Kind kind : some(linear_kinds)) {
    const Geometry space = on_criteria(kind, 0.1, criteria);
    EXPECT_NEAR(check(space, rho, pi).values[0], check(stored(space), rho, pi).values[0],
                tolerance());
  }
}

TEST_P(Sinkhorn, AnnealingAndAccelerationChangeOnlyTheIterations) {
  const Geometry space = geometry(Kind::squared, 0.02, 10, 8);
  const Numbers rho = distribution(10);
  const Numbers pi = distribution(8);
  const Couplings plain = check(space, rho, pi, {.anneal = false, .accelerate = false});
  const Couplings annealed = check(space, rho, pi, {.accelerate = false});
  const Couplings accelerated = check(space, rho, pi, {.anneal = false});
  EXPECT_NEAR(annealed.values[0], plain.values[0], tolerance());
  EXPECT_NEAR(accelerated.values[0], plain.values[0], tolerance());
  EXPECT_LT(accelerated.reports[0].iterations, plain.reports[0].iterations);
  const Couplings loose = check(space, rho, pi, {.tolerance = 1e-2, .accelerate = false});
  EXPECT_LT(loose.reports[0].iterations, annealed.reports[0].iterations);
}

TEST_P(Sinkhorn, WarmStart) {
  for (const Kind kind : some({Kind::matrix, Kind::absolute})) {
    const Geometry space = geometry(kind, 0.03, 10, 8);
    const Numbers rho = distribution(10);
    const Numbers pi = distribution(8);
    const Couplings cold = check(space, rho, pi);
    const Couplings warm = check(space, rho, pi, {}, cold.f);
    EXPECT_LT(2 * warm.reports[0].iterations, cold.reports[0].iterations);
    const Couplings misled = check(space, rho, pi, {}, normal(10, 30));
    EXPECT_NEAR(misled.values[0], cold.values[0], tolerance());
  }
}

TEST_P(Sinkhorn, ForbiddenMovesCarryNoMass) {
  const Geometry space = from_table({0, inf, 0.5, 0.25, 0, inf, inf, 0.75, 0}, 3, 0.25);
  compare(space, {0.25, 0.25, 0.5}, {0.375, 0.25, 0.375});
  const Couplings got = couple(space, {0.25, 0.25, 0.5}, {0.375, 0.25, 0.375});
  for (const Index k : {1, 5, 6}) EXPECT_EQ(got.plans[k], 0);
}

TEST_P(Sinkhorn, InfeasibleProblemsAreTold) {
  // Nobody reaches target 2, and only source 0 reaches target 0.
  const Geometry space = from_table({0, inf, 0.5, 0, inf, inf}, 3, 0.25);
  const Couplings got =
      couple(space, joined({{0.25, 0.25, 0.5}, {0.25, 0.75, 0}, {0.75, 0.25, 0}}), {0.5, 0.5});
  ASSERT_EQ(got.statuses.size(), 2U);
  for (const bregot::Status& status : got.statuses) {
    EXPECT_NE(status.problem, 1);
    EXPECT_EQ(status.cause, Cause::infeasible) << status.message();
    EXPECT_FALSE(got.reports[status.problem].converged);
    EXPECT_EQ(got.values[status.problem], inf);
  }
  EXPECT_TRUE(got.reports[1].converged);
  for (const double x : joined({got.f, got.g, got.plans})) ASSERT_FALSE(std::isnan(x));
}

TEST_P(Sinkhorn, RunningOutOfIterationsIsAStatusWithItsResidual) {
  const Numbers rho = distribution(12);
  const Numbers pi = distribution(12);
  for (const Kind kind : some({Kind::matrix, Kind::absolute})) {
    for (const bool anneal : some({false, true})) {
      const Couplings got =
          couple(geometry(kind, 1e-3, 12), rho, pi, {.max_iterations = 3, .anneal = anneal});
      const bregot::SinkhornReport& report = got.reports[0];
      EXPECT_FALSE(report.converged);
      EXPECT_LE(report.iterations, 3);
      EXPECT_TRUE(std::isfinite(report.value));
      EXPECT_LE(
          exact::marginal_error(row_of(got.plans, 0, 144), row_of(rho, 0, 12), row_of(pi, 0, 12)),
          report.marginal_error + tolerance());
      ASSERT_EQ(got.statuses.size(), 1U);
      EXPECT_EQ(got.statuses[0].cause, Cause::unconverged);
      EXPECT_FLOAT_EQ(got.statuses[0].value, report.marginal_error);
    }
  }
}

TEST_P(Sinkhorn, BadMarginalsSpoilOnlyTheirOwnProblem) {
  const Geometry space = geometry(Kind::matrix, 0.25, 2, 3);
  const Numbers pi{0.25, 0.25, 0.5};
  const Couplings got =
      couple(space, joined({{1.5, -0.5}, {NAN, 1}, {0.5, inf}, {0, 0}, {1, 1}, {0.25, 0.75}}), pi);
  const std::array causes{Cause::weight, Cause::weight, Cause::weight, Cause::mass,
                          Cause::unequal_mass};
  ASSERT_EQ(got.statuses.size(), causes.size());
  for (const bregot::Status& status : got.statuses) {
    EXPECT_EQ(status.cause, causes.at(status.problem)) << status.message();
    EXPECT_TRUE(status.from_solver);
    EXPECT_FALSE(got.reports[status.problem].converged);
    EXPECT_EQ(got.values[status.problem], inf);
  }
  EXPECT_EQ(got.statuses[0].learner, 1);
  EXPECT_EQ(got.statuses[0].value, -0.5);
  EXPECT_EQ(std::max(got.statuses[4].value, 1 / got.statuses[4].value), 2);
  EXPECT_NEAR(got.values[5], check(space, {0.25, 0.75}, pi).values[0], tolerance());
  for (const double x : joined({got.f, got.g, got.plans})) ASSERT_FALSE(std::isnan(x));
}

TEST_P(Sinkhorn, DebiasedDivergence) {
  for (const Kind kind : some(every_kind)) {
    Numbers table = uniform(36, -0.25, 0.75);
    for (Index i = 0; i < 6; ++i) table[7 * i] = 0;  // That of a set to itself.
    const Geometry space =
        kind == Kind::matrix ? from_table(table, 6, 0.2) : geometry(kind, 0.2, 6);
    const Numbers pi = distribution(6);
    const Numbers rho = joined({{0.5, 0, 0, 0.25, 0.125, 0.125}, pi});
    const Couplings got = diverge(space, rho, pi);
    const Vector x = row_of(rho, 0, 6);
    const Vector y = exact::normalised(row_of(pi, 0, 6));
    const auto w = [&](const Vector& a, const Vector& b) {
      return exact::sinkhorn(space.kernel, a, b).value;
    };
    EXPECT_NEAR(got.values[0], w(x, y) - (w(x, x) + w(y, y)) / 2, tolerance()) << space.label();
    EXPECT_NEAR(got.values[1], 0, tolerance()) << space.label();
    EXPECT_TRUE(got.reports.at(1).converged && got.statuses.empty());
    EXPECT_EQ(got.values[0], rounded(got.reports[0].value));
  }
}

TEST_P(Sinkhorn, BregmanDivergence) {
  for (const Kind kind : some(every_kind)) {
    const Geometry space = geometry(kind, 0.2, 4, 7);
    const Numbers pi{0.125, 0, 0.5, 0.375};  // Its zero needs the potential off the support.
    const Numbers rho = joined({{0.5, 0.25, 0, 0.25}, pi});
    const Numbers anchor = distribution(7);
    const Couplings got = diverge(space, rho, pi, anchor);
    const Vector x = row_of(rho, 0, 4);
    const Vector y = row_of(pi, 0, 4);
    const Vector z = exact::normalised(row_of(anchor, 0, 7));
    const exact::Coupled base = exact::sinkhorn(space.kernel, y, z);
    const Number want = exact::sinkhorn(space.kernel, x, z).value - base.value -
                        exact::dot(x, base.f) + exact::dot(y, base.f);
    EXPECT_NEAR(got.values[0], want, 10 * tolerance()) << space.label();
    EXPECT_NEAR(got.values[1], 0, tolerance()) << space.label();
    EXPECT_TRUE(got.reports.at(1).converged && got.statuses.empty());
  }
}

BREGOT_ON_EVERY_TARGET(Sinkhorn);

}  // namespace
