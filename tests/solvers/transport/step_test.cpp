// The transport step, judged by its certificate recomputed in long double, and the smoothing.

#include <algorithm>
#include <cmath>

#include "kernels/transport/workspace_layout.hpp"
#include "tests/solvers/transport/fixture.hpp"

namespace {

using namespace harness;
using bregot::Cause;
using bregot::StepMethod;
using exact::Number;

constexpr double inf = HUGE_VAL;

class Step : public TransportSuite {
 protected:
  static double tolerance() { return by_precision(1e-6, 1e-10); }

  /// The methods that reach the default tolerance on any problem with this cost.
  static std::vector<StepMethod> methods(const Geometry& space) {
    const std::string name = space.cost.name();
    if (name == "matrix" || name == "squared") return {StepMethod::automatic, StepMethod::newton};
    return {StepMethod::automatic, StepMethod::newton, StepMethod::interior_point};
  }

  /// Solves, and checks that each report is true of its weights, converged or not.
  Steps audit(const Geometry& space, const Numbers& losses, const Numbers& prior = {},
              const bregot::StepSolver& solver = {}, const Numbers& start = {}) {
    SCOPED_TRACE(space.label() + ", method " + std::to_string(static_cast<int>(solver.method)));
    Steps got = step(space, losses, prior, solver, start);
    const Index n = space.sources();
    for (Index b = 0; b < std::ssize(got.values); ++b) {
      const bregot::StepReport& report = got.reports.at(b);
      const Vector h = shared_row(losses, b, space.targets());
      const Vector rho = row_of(got.weights, b, space.targets());
      EXPECT_TRUE(is_distribution(rho, 64 * epsilon()));
      const auto truth =
          exact::certify(space.kernel, h,
                         exact::normalised(prior.empty() ? Vector(n, 1) : shared_row(prior, b, n)),
                         exact::normalised(rho));
      const auto size = static_cast<double>(std::max(std::ranges::max(h), -std::ranges::min(h)));
      const double rounding = 0x1p-47 * (space.alpha() + space.cost.range() + size);
      EXPECT_LE(truth.gap, report.gap + rounding);
      EXPECT_NEAR(report.value, truth.value, rounding + 2 * epsilon() * space.alpha());
      EXPECT_EQ(got.values[b], rounded(report.value));
      if (report.converged) {
        const double asked = solver.tolerance.value_or(tolerance());
        EXPECT_LE(report.gap, std::max(asked * space.alpha(), rounding));
      }
      EXPECT_NE(report.method, StepMethod::automatic);
      EXPECT_TRUE(solver.method == StepMethod::automatic || report.method == solver.method);
    }
    const auto failures = std::ranges::count(got.reports, false, &bregot::StepReport::converged);
    EXPECT_EQ(std::ssize(got.statuses), failures);
    return got;
  }

  /// The same, and all must converge.
  Steps check(const Geometry& space, const Numbers& losses, const Numbers& prior = {},
              const bregot::StepSolver& solver = {}, const Numbers& start = {}) {
    Steps got = audit(space, losses, prior, solver, start);
    EXPECT_TRUE(got.statuses.empty())
        << space.label() << ", method " << static_cast<int>(solver.method) << ": "
        << got.statuses[0].message();
    return got;
  }

  void check_methods(const Geometry& space, const Numbers& losses, const Numbers& prior = {},
                     const Numbers& start = {}) {
    for (const StepMethod method : methods(space)) check(space, losses, prior, {method}, start);
  }

  void check_smoothing(const Geometry& space, const Numbers& weights) {
    SCOPED_TRACE(space.label());
    const Smoothings got = smooth(space, weights);
    const double rounding = 16 * epsilon() + 0x1p-47 * (1 + space.cost.range() / space.alpha());
    for (Index b = 0; b < std::ssize(got.log_masses); ++b) {
      auto want =
          exact::smooth(space.kernel, exact::normalised(row_of(weights, b, space.sources())));
      for (Number& weight : want.log_weights) weight = std::exp(weight);
      EXPECT_LT(l1_distance(row_of(got.weights, b, space.targets()), want.log_weights), rounding);
      EXPECT_NEAR(got.log_masses[b], want.log_mass, rounding + epsilon() * std::abs(want.log_mass));
    }
  }
};

TEST_P(Step, EveryCostAndMethod) {
  for (const Kind kind : some(every_kind)) {
    check_methods(geometry(kind, 0.05, 12), uniform(12, 0, 0.1));
    check_methods(geometry(kind, 0.02, 7, 13), uniform(7, -0.1, 0.1), uniform(13, 1, 9));
    check_methods(geometry(kind, 2, 13, 4), uniform(13, 0, 0.01), distribution(4));
  }
}

TEST_P(Step, SinkhornIterationsReachALooseTolerance) {
  for (const Kind kind : some(every_kind)) {
    check(geometry(kind, 0.1, 9, 6), uniform(9, 0, 0.2), distribution(6),
          {StepMethod::sinkhorn, simulated() ? 1e-2 : 1e-4});
  }
}

TEST_P(Step, ValueIsTheMinimumOfLossPlusTransport) {
  const Geometry space = geometry(Kind::matrix, 0.2, 6, 5);
  const Numbers h = uniform(6, 0, 0.1);
  const Numbers prior = distribution(5);
  const Steps got = check(space, h, prior);
  const Vector pi = exact::normalised(row_of(prior, 0, 5));
  const Vector best = exact::step(space.kernel, row_of(h, 0, 6), pi);
  EXPECT_NEAR(got.values[0],
              exact::dot(best, row_of(h, 0, 6)) + exact::sinkhorn(space.kernel, best, pi).value,
              tolerance());
  EXPECT_LT(l1_distance(row_of(got.weights, 0, 6), best), 10 * std::sqrt(tolerance()));
}

TEST_P(Step, BinarySourceFollowsItsRateDistortionCurve) {
  const auto entropy = [](double x) { return -x * std::log(x) - (1 - x) * std::log1p(-x); };
  constexpr double q = 0.25;
  for (const double alpha : {0.1, 0.4, 0.8, 1.0, 5.0}) {
    // The distortion grows with α until it reaches q, where the rate is 0.
    const double distortion = std::min(1 / (1 + std::exp(1 / alpha)), q);
    for (const Geometry& space :
         some({zero_one(2, alpha), on_criteria(Kind::absolute, alpha, {0, 1})})) {
      const Steps got = check(space, {0, 0}, {1 - q, q});
      EXPECT_NEAR(got.values[0], distortion + alpha * (entropy(q) - entropy(distortion)),
                  2 * alpha * tolerance());
      EXPECT_NEAR(got.weights[1], (q - distortion) / (1 - 2 * distortion), std::sqrt(tolerance()));
    }
  }
}

TEST_P(Step, ClosedFormWhereTheOptimumHasFullSupport) {
  for (const Index size : {2, 20, 33}) {
    for (const StepMethod method : {StepMethod::closed_form, StepMethod::automatic}) {
      const Steps got =
          check(zero_one(size, 0.1), uniform(3 * size, 0, 0.1), distribution(size, 3), {method});
      for (const auto& report : got.reports) EXPECT_EQ(report.method, StepMethod::closed_form);
      EXPECT_GT(std::ranges::min(got.weights), 0);
    }
  }
  // Asymmetric, so that a solve with the wrong transpose shows.
  check(from_table({0, 0.3, 0.9, 0.6, 0, 0.4, 0.35, 0.8, 0}, 3, 0.1), {0, 0.03125, 0.0625},
        {0.5, 0.25, 0.25}, {StepMethod::closed_form});
}

TEST_P(Step, ClosedFormOnALine) {
  const Index size = simulated() ? 130 : 601;
  Numbers places;  // Out of order, and four α apart, so that every learner has weight.
  for (Index i = 0; i < size; ++i) places.push_back(static_cast<double>(7 * i % size));
  const Steps got = check(on_criteria(Kind::absolute, 0.25, places), uniform(2 * size, 0, 0.05), {},
                          {StepMethod::closed_form});
  EXPECT_GT(std::ranges::min(got.weights), 0);
}

// A GPU splits the product with K⁻¹ among enough blocks to overwrite a column that is in use only
// beyond 9,000 places, which are too many to invert here.
TEST(StepWorkspace, TheClosedFormOnALongLineHasRoomForEachBlocksSums) {
  namespace detail = bregot::detail;
  using Layout = detail::WorkspaceLayout;
  constexpr Index places = 16384;
  constexpr Index blocks = 16;
  constexpr Index columns = Index{Layout::cost_columns} + Layout::task_columns +
                            Layout::step_columns + Layout::interior_columns;
  const double inverse = 1;
  const detail::TransportJob job{.task = detail::Task::step,
                                 .cost{.kind = detail::CostKind::line,
                                       .targets{places, places},
                                       .sources{places, places},
                                       .pitch = places,
                                       .row_pitch = places,
                                       .inverse = &inverse},
                                 .method = StepMethod::closed_form};
  const Layout layout = detail::plan_workspace(job, blocks);
  EXPECT_GE(layout.slabs, columns * places);
  EXPECT_LE(layout.slabs + blocks * places, layout.size);
}

TEST_P(Step, ClosedFormIsRejectedElsewhere) {
  const Geometry line = geometry(Kind::absolute, 0.1, 20);
  const Geometry singular = geometry(Kind::difference, 0.1, 20);
  for (const Geometry& space : some({line, stored(line), stored(singular), zero_one(20, 0.1)})) {
    const Numbers h = uniform(20, 0, 3);
    const Steps got = audit(space, h, {}, {StepMethod::closed_form});
    ASSERT_EQ(got.statuses.size(), 1U) << space.label();
    EXPECT_EQ(got.statuses[0].cause, Cause::unconverged);
    EXPECT_NE(check(space, h).reports[0].method, StepMethod::closed_form);
  }
}

TEST_P(Step, ClosedFormIsJudgedForEachProblemOfABatch) {
  const Steps got = check(zero_one(3, 0.1), joined({{0, 0.0625, 0}, {0, 4, 0}, {0, 0, 0.125}}));
  EXPECT_EQ(got.reports[0].method, StepMethod::closed_form);
  EXPECT_NE(got.reports[1].method, StepMethod::closed_form);
  EXPECT_EQ(got.reports[2].method, StepMethod::closed_form);
}

TEST_P(Step, LinearCostsAgreeWithTheirMatrices) {
  const Index size = simulated() ? 24 : 150;
  for (const Kind kind : some(linear_kinds)) {
    const Geometry space = geometry(kind, 0.05, size);
    const Numbers h = uniform(size, 0, 0.1);
    EXPECT_NEAR(check(space, h).values[0], check(stored(space), h).values[0], tolerance());
  }
}

TEST_P(Step, TiedCriteriaAndASingularKernel) {
  const Numbers tied{0.5, 0, 0.5, 1, 0.5 + 1e-13, 0, 0.5 - 1e-9, 1};
  for (const Kind kind : some({Kind::absolute, Kind::increase, Kind::difference, Kind::squared})) {
    check_methods(on_criteria(kind, 0.1, tied), uniform(8, 0, 0.1), distribution(8));
    check_methods(on_criteria(kind, 0.1, tied), Numbers(8, 0));
    check_methods(on_criteria(kind, 0.1, Numbers(5, 3)), {0.5, 0.25, 1, 0.25, 0.5});
  }
  check_methods(from_table({0, 1, 0.5, 0, 1, 0.5, 1, 0, 0.5}, 3, 0.25), {0, 0, 0});
}

TEST_P(Step, DiracPriorMovesAllToTheCheapestTarget) {
  for (const Kind kind : some(every_kind)) {
    const Geometry space = geometry(kind, 0.05, 9);
    const Numbers h = uniform(9);
    Vector totals;
    for (std::size_t i = 0; i < 9; ++i) totals.push_back(h[i] + space.kernel.cost(i, 4));
    const auto best = std::ranges::min_element(totals);
    for (const StepMethod method : methods(space)) {
      const Steps got = check(space, h, {0, 0, 0, 0, 2, 0, 0, 0, 0}, {method});
      EXPECT_NEAR(got.values[0], *best, tolerance());
      EXPECT_NEAR(got.weights[best - totals.begin()], 1, 1e3 * tolerance());
    }
  }
}

TEST_P(Step, PriorsThatSpanTwentyOrdersOfMagnitude) {
  Numbers prior;
  for (int k = 0; k <= 10; ++k) prior.push_back(rounded(std::pow(0.01, k)));
  for (const Kind kind : some(every_kind)) {
    for (const double alpha : some({0.03, 0.001})) {
      check_methods(geometry(kind, alpha, 11), uniform(11, 0, 0.05), prior);
    }
  }
}

TEST_P(Step, StartsAtAVertexAndAtTheAnswer) {
  for (const Kind kind : some({Kind::matrix, Kind::absolute, Kind::squared})) {
    for (const double alpha : {0.05, 1e-4}) {
      const Geometry space = geometry(kind, alpha, 6);
      const Numbers h = uniform(6, 0, 0.1);
      const Numbers vertex{0, 0, 0, 0, 0, 1};
      check_methods(space, h, {}, vertex);
      // Multiplicative updates alone could never leave it.
      check(space, h, {}, {StepMethod::sinkhorn, 1e-2}, vertex);
      const Steps cold = check(space, h, {}, {StepMethod::newton});
      EXPECT_LE(check(space, h, {}, {StepMethod::newton}, cold.weights).reports[0].iterations, 1);
    }
  }
}

TEST_P(Step, KernelColumnThatUnderflowsEntirely) {
  for (const Kind kind : some({Kind::absolute, Kind::increase, Kind::squared})) {
    const Geometry space = on_criteria(kind, 0.01, {0, 0.125, 0.25}, {0.125, -20, 0, 20});
    check_methods(space, uniform(3, 0, 0.1));
    check_methods(stored(space), uniform(3, 0, 0.1));
    check_smoothing(space, {0, 1, 0, 0});
  }
}

TEST_P(Step, ExtremeAlphasAndLosses) {
  const Index size = simulated() ? 6 : 30;
  for (const Kind kind : some(every_kind)) {
    check_methods(geometry(kind, 1e-6, size), uniform(size, 0, 0.1), distribution(size));
    check_methods(geometry(kind, 1e4, size), uniform(size, 0, 0.1));
    check(geometry(kind, 0.05, size), uniform(size, -1e6, 1e6));
    check(geometry(kind, 0.05, size), uniform(size, 1000, 1000.1));
  }
}

TEST_P(Step, ForbiddenMoves) {
  // Source 0 can only stay, however large its loss, and nobody reaches target 3.
  const Geometry space =
      from_table({0, 1, inf, inf, 0, 0.125, inf, 0.25, 0, inf, inf, inf}, 4, 0.1);
  for (const StepMethod method : methods(space)) {
    const Steps got = check(space, {50, 0, 0.125, -9}, {0.25, 0.25, 0.5}, {method});
    EXPECT_NEAR(got.weights[0], 0.25, std::sqrt(tolerance()));
    EXPECT_LE(got.weights[3], tolerance());
  }
  check_smoothing(space, {0.5, 0, 0.5});
}

TEST_P(Step, SizesAroundEveryBoundary) {
  for (const Index size : boundary_sizes()) {
    for (const Kind kind : some({Kind::matrix, linear_kinds.at(size % 3), Kind::distance})) {
      for (const Geometry& space :
           some({geometry(kind, 0.1, size, 4), geometry(kind, 0.1, 4, size)})) {
        check(space, uniform(space.targets(), 0, 0.1), distribution(space.sources()));
        check_smoothing(space, uniform(space.sources()));
      }
      if (size < 66) check(geometry(kind, 0.1, size), uniform(size, 0, 0.1));
    }
  }
}

TEST_P(Step, LongDenseRowsAndColumns) {
  const Index other = simulated() ? 3 : 19;
  for (const Index length : {2100, 8300}) {
    check(geometry(Kind::matrix, 0.1, length, other), uniform(length, 0, 0.1));
  }
  check(geometry(Kind::matrix, 0.1, other, 2100), uniform(other, 0, 0.1));
}

TEST_P(Step, HundredsOfAtoms) {
  const Index size = simulated() ? 40 : 300;
  const Geometry space = geometry(Kind::absolute, 0.1 / static_cast<double>(size), size);
  const Numbers h = uniform(size, 0, space.alpha());
  for (const StepMethod method : methods(space)) {
    const Steps got = check(space, h, {}, {method});
    EXPECT_GT(std::ranges::count_if(got.weights, [](double x) { return x > 1e-4; }), size / 2);
  }
}

TEST_P(Step, LongScans) {
  const Index size = simulated() ? 3000 : 40000;
  const Geometry space = geometry(Kind::absolute, 0.01, size);
  Numbers prior(size);
  for (const Index atom : {Index{0}, size / 3, size / 2, size - 1}) prior[atom] = 1;
  check(space, uniform(size, 0, 0.1), prior);

  // With every source in use, the reference can afford only some targets.
  const Numbers rho = uniform(size);
  const Smoothings got = smooth(space, rho);
  const Vector x = exact::logs(exact::normalised(row_of(rho, 0, size)));
  for (Index i = 0; i < size; i += size / 7) {
    EXPECT_NEAR(std::log(got.weights[i]) + got.log_masses[0], space.kernel.row(i, x),
                by_precision(1e-5, 1e-11));
  }
}

TEST_P(Step, BatchesWithSharedOrOwnInputs) {
  for (const Kind kind : some({Kind::matrix, Kind::increase, Kind::distance})) {
    const Geometry space = geometry(kind, 0.05, 7, 10);
    check(space, uniform(35, 0, 0.2), distribution(10, 5));
    check(space, uniform(7, 0, 0.2), distribution(10, 3));
    check(space, uniform(14, 0, 0.2), distribution(10), {}, distribution(7));
  }
}

TEST_P(Step, RunningOutOfIterationsIsAStatusWithItsResidual) {
  const Geometry space = geometry(Kind::absolute, 0.05, 60);
  for (const auto method : {StepMethod::sinkhorn, StepMethod::newton, StepMethod::interior_point}) {
    const Steps got =
        audit(space, uniform(60, 0, 0.1), {}, {.method = method, .max_iterations = 1});
    EXPECT_LE(got.reports[0].iterations, 1);
    ASSERT_EQ(got.statuses.size(), 1U);
    EXPECT_EQ(got.statuses[0].cause, Cause::unconverged);
    EXPECT_GT(got.statuses[0].value, 0);
  }
}

TEST_P(Step, BadDataSpoilsOnlyItsOwnProblem) {
  for (const Geometry& space : some({zero_one(2, 0.1), geometry(Kind::absolute, 0.1, 2)})) {
    const Numbers fine{0.125, 0.0625};
    const Steps got = step(space, joined({{0, NAN}, {inf, 0}, fine, fine, fine, fine, fine}),
                           joined({fine, fine, {1, -1}, {NAN, 1}, {0, 0}, fine, fine}), {},
                           joined({fine, fine, fine, fine, fine, {-1, 2}, fine}));
    const std::array causes{Cause::value,  Cause::value, Cause::weight,
                            Cause::weight, Cause::mass,  Cause::weight};
    ASSERT_EQ(got.statuses.size(), causes.size());
    for (const bregot::Status& status : got.statuses) {
      EXPECT_EQ(status.cause, causes.at(status.problem)) << status.message();
      EXPECT_FALSE(got.reports[status.problem].converged);
      EXPECT_EQ(got.values[status.problem], inf);
      EXPECT_EQ(row_of(got.weights, status.problem, 2), Vector(2, 0.5));
    }
    EXPECT_EQ(got.statuses[0].learner, 1);
    EXPECT_NEAR(got.values[6], check(space, fine, fine).values[0], tolerance());

    const Smoothings smoothed = smooth(space, joined({fine, {-1, 2}}));
    ASSERT_EQ(smoothed.statuses.size(), 1U);
    EXPECT_EQ(smoothed.statuses[0].cause, Cause::weight);
    for (const double weight : smoothed.weights) EXPECT_FALSE(std::isnan(weight));
  }
}

TEST_P(Step, Smoothing) {
  for (const Kind kind : some(every_kind)) {
    check_smoothing(geometry(kind, 0.1, 9), uniform(27, 0, 5));
    check_smoothing(geometry(kind, 1e-6, 8, 5), {0, 2, 0, 0, 1});
  }
}

// Lemma 2.3: ⟨Π(ρ), ℓ⟩ ≤ E F(λ h + α log A(ρ), ρ) / λ, where h is corrected by a draw from Π(ρ).
TEST_P(Step, EachRoundOfAlgorithm3ObeysItsInequality) {
  constexpr Index size = 5;
  constexpr double rate = 0.25;
  for (const Kind kind : some(every_kind)) {
    const Geometry space = geometry(kind, 0.1, size);
    Numbers rho = distribution(size);
    for (int round = 0; round < (simulated() ? 1 : 4); ++round) {
      const Numbers loss = normal(size, 0.25);
      Numbers h;  // One problem for each draw.
      for (const double drawn : loss) {
        for (const double own : loss) {
          h.push_back(
              rounded(rate * (own + rate / (2 * space.alpha()) * std::pow(own - drawn, 2))));
        }
      }
      const Smoothings played = smooth(space, rho);
      const Steps next = check(space, h, rho);
      const Vector weights = row_of(played.weights, 0, size);
      EXPECT_LE(rate * exact::dot(weights, row_of(loss, 0, size)),
                exact::dot(weights, row_of(next.values, 0, size)) +
                    space.alpha() * played.log_masses[0] + tolerance());
      rho.assign(next.weights.begin(), next.weights.begin() + size);
    }
  }
}

BREGOT_ON_EVERY_TARGET(Step);
BREGOT_IN_BATCHED_STEPS(Step);

}  // namespace
