// The values that describe a problem, costs and priors, and the arguments that are refused.

#include <algorithm>
#include <cmath>

#include "tests/solvers/transport/fixture.hpp"
#include "tests/support/refusal.hpp"

namespace {

using namespace bregot;
using harness::Numbers;
using harness::refused;

constexpr double inf = HUGE_VAL;

const Numbers& three() {
  static const Numbers values{0.5, 0.125, 0.375};
  return values;
}

Cost square() { return absolute_cost(three()); }
Cost oblong() { return absolute_cost(three(), Numbers{0, 1}); }

Cost two_by_two(const Numbers& costs) { return matrix_cost(view(costs, {2, 2})); }

TEST(Costs, EntriesRangesAndNames) {
  const Numbers targets{1, 4, 2};
  const Numbers sources{3, 0};
  const auto expect = [](const Cost& cost, const char* name, const Numbers& entries, double range) {
    EXPECT_EQ(cost.name(), name);
    ASSERT_EQ(cost.targets(), 3);
    ASSERT_EQ(cost.sources(), 2);
    for (Index k = 0; k < 6; ++k) EXPECT_EQ(cost(k / 2, k % 2), entries[k]) << name << " " << k;
    EXPECT_EQ(cost.range(), range) << name;
    EXPECT_DOUBLE_EQ(cost.default_alpha(), range / 20) << name;
  };
  expect(absolute_cost(targets, sources), "absolute", {2, 1, 1, 4, 1, 2}, 3);
  expect(increase_cost(targets, sources), "increase", {0, 1, 1, 4, 0, 2}, 4);
  expect(signed_cost(targets, sources), "signed", {-2, 1, 1, 4, -1, 2}, 6);
  expect(squared_cost(targets, sources), "squared", {4, 1, 1, 16, 1, 4}, 16);
  const Numbers table{-1, inf, 0, 2, 7, 3};
  const std::vector<float> transposed{-1, 0, 7, INFINITY, 2, 3};
  expect(matrix_cost(view(table, {3, 2})), "matrix", table, 8);
  expect(matrix_cost(view(transposed, Layout::strided({3, 2}, {1, 3}))), "matrix", table, 8);

  const Numbers points{0, 0, 3, 4};
  EXPECT_EQ(squared_cost(view(points, {2, 2}))(0, 1), 25);
  EXPECT_EQ(absolute_cost(Numbers{2, 2}).default_alpha(), 1);
}

TEST(Costs, KeepTheirOwnCopy) {
  Numbers values{0, 1, 2, 3};
  const Cost matrix = two_by_two(values);
  const Cost line = absolute_cost(values);
  std::ranges::fill(values, 0);
  EXPECT_EQ(matrix(1, 0), 2);
  EXPECT_EQ(line(3, 0), 3);
}

TEST(Costs, BadOnesAreRefused) {
  EXPECT_TRUE(refused([] { return two_by_two({0, NAN, 1, 0}); }, {"nan"}));
  EXPECT_TRUE(refused([] { return two_by_two({0, -inf, 1, 0}); }, {"-inf"}));
  EXPECT_TRUE(refused([] { return two_by_two({0, inf, 1, inf}); }, {"source"}));
  EXPECT_THROW(matrix_cost(View<const double>(three())), ArgumentError);
  for (const auto make : {absolute_cost, increase_cost, signed_cost, squared_cost}) {
    EXPECT_TRUE(refused([&] { return make(Numbers{0, NAN}, {}); }, {"nan"}));
    EXPECT_TRUE(refused([&] { return make(three(), Numbers{inf}); }, {"inf"}));
    EXPECT_THROW(make(Numbers{}, {}), ArgumentError);
    EXPECT_THROW(make(Numbers{-1e308, 1e308}, {}), ArgumentError);  // Their difference overflows.
  }
  const Numbers points{0, 0, 3, 4};
  EXPECT_THROW(absolute_cost(view(points, {2, 2})), ArgumentError);
  EXPECT_THROW(squared_cost(view(points, {2, 2}), three()), ArgumentError);
  EXPECT_THROW(static_cast<void>(oblong()(0, 2)), ArgumentError);
  EXPECT_THROW(static_cast<void>(oblong()(-1, 0)), ArgumentError);
}

TEST(Costs, MatrixTooLargeForMemoryIsRefusedAtOnce) {
  const double zero = 0;
  for (const Index side : {Index{1} << 22, Index{1} << 31}) {
    EXPECT_THROW(matrix_cost(View<const double>(&zero, Layout::strided({side, side}, {0, 0}))),
                 MemoryError);
  }
}

TEST(Priors, TradeoffTakesTheFirstBest) {
  const Numbers errors{0.75, 0.5, 0.25, 0.5};
  const Numbers criteria{0, 1, 3, 1};
  EXPECT_EQ(tradeoff_prior(errors, criteria, 0), (Numbers{0, 0, 1, 0}));
  EXPECT_EQ(tradeoff_prior(errors, criteria, 0.125), (Numbers{0, 1, 0, 0}));
  EXPECT_EQ(tradeoff_prior(errors, criteria, 1), (Numbers{1, 0, 0, 0}));
}

TEST(Priors, BudgetLiesOnTheLowerHull) {
  const Numbers errors{1, 0.875, 0.25,
                       0.5};  // The second is above the hull; the last is dominated.
  const Numbers criteria{1, 2, 3, 4};
  EXPECT_EQ(budget_prior(errors, criteria, 1), (Numbers{1, 0, 0, 0}));
  EXPECT_EQ(budget_prior(errors, criteria, 2.5), (Numbers{0.25, 0, 0.75, 0}));
  EXPECT_EQ(budget_prior(errors, criteria, 9), (Numbers{0, 0, 1, 0}));
}

TEST(Priors, BudgetMatchesASearchOfAllPairs) {
  std::mt19937 random(5);
  const auto draw = [&] { return static_cast<double>(random() % 8) - 2; };  // Coarse, for ties.
  for (int trial = 0; trial < 300; ++trial) {
    Numbers errors(1 + trial % 9);
    Numbers criteria(errors.size());
    std::ranges::generate(errors, draw);
    std::ranges::generate(criteria, draw);
    const double budget = std::ranges::min(criteria) + (trial % 11) / 3.0;
    double best = inf;
    for (std::size_t i = 0; i < errors.size(); ++i) {
      for (std::size_t j = 0; j < errors.size() && criteria[i] <= budget; ++j) {
        const double share =
            criteria[j] > budget ? (budget - criteria[i]) / (criteria[j] - criteria[i]) : 1;
        best = std::min(best, errors[i] + share * (errors[j] - errors[i]));
      }
    }
    const Numbers prior = budget_prior(errors, criteria, budget);
    const exact::Vector pi(prior.begin(), prior.end());
    ASSERT_TRUE(harness::is_distribution(pi, 1e-15));
    ASSERT_LE(std::ssize(prior) - std::ranges::count(prior, 0), 2);
    ASSERT_LE(exact::dot(pi, {criteria.begin(), criteria.end()}), budget + 1e-14);
    ASSERT_NEAR(exact::dot(pi, {errors.begin(), errors.end()}), best, 1e-14) << "trial " << trial;
  }
}

TEST(Priors, BadOnesAreRefused) {
  EXPECT_TRUE(refused([] { return budget_prior(three(), three(), 0.1); }, {"budget", "0.125"}));
  for (const auto make : {tradeoff_prior, budget_prior}) {
    EXPECT_THROW(make(three(), three(), NAN), ArgumentError);
    EXPECT_THROW(make(three(), Numbers{1, 2}, 1), ArgumentError);
    EXPECT_THROW(make(Numbers{0, NAN, 0}, three(), 1), ArgumentError);
    EXPECT_THROW(make(three(), Numbers{0, inf, 0}, 1), ArgumentError);
    EXPECT_THROW(make({}, {}, 1), ArgumentError);
  }
}

Sinkhorn<double> sinkhorn(const Cost& cost, const SinkhornOptions& options = {}) {
  return {Context::cpu(), cost, options};
}
TransportStep<double> steps(const Cost& cost, const TransportStepOptions& options = {}) {
  return {Context::cpu(), cost, options};
}
Aggregator<double> mix(const Rule& rule, Index learners = 3) {
  return {Context::cpu(), learners, rule};
}

TEST(TransportArguments, AlphaMustBePositiveAndFinite) {
  for (const double alpha : Numbers{0, -1, inf, NAN}) {
    EXPECT_TRUE(refused([&] { return sinkhorn(square(), {alpha}); }, {"alpha"}));
    EXPECT_TRUE(refused([&] { return steps(square(), {alpha}); }, {"alpha"}));
    for (const Rule& rule : {Rule(Transport{square(), alpha}), Rule(Tracking{square(), alpha, 1.0}),
                             Rule(TransportProximal{square(), alpha, 1.0}),
                             Rule(TransportLeader{square(), alpha, 1.0})}) {
      EXPECT_TRUE(refused([&] { return mix(rule); }, {"alpha"}));
    }
  }
}

TEST(TransportArguments, BadOptionsOfTheSolvers) {
  EXPECT_TRUE(refused([] { return sinkhorn(square(), {.batch = 0}); }, {"batch"}));
  EXPECT_TRUE(refused([] { return sinkhorn(square(), {.tolerance = -1}); }, {"tolerance"}));
  EXPECT_TRUE(refused([] { return sinkhorn(square(), {.max_iterations = -1}); }, {"iterations"}));
  EXPECT_TRUE(refused([] { return steps(square(), {.batch = 0}); }, {"batch"}));
  EXPECT_TRUE(refused([] { return steps(square(), {.solver{.tolerance = NAN}}); }, {"tolerance"}));
  EXPECT_THROW(steps(square(), {.solver{.max_iterations = -1}}), ArgumentError);
  EXPECT_THROW(steps(oblong(), {.solver{StepMethod::closed_form}}), ArgumentError);
  for (const Cost& cost : {squared_cost(three()), two_by_two({0, 1, 1, 0})}) {
    EXPECT_THROW(steps(cost, {.solver{StepMethod::interior_point}}), ArgumentError);
  }
}

TEST(TransportArguments, BadRules) {
  EXPECT_TRUE(refused([] { return mix(TransportProximal{square()}); }, {"rate"}));
  EXPECT_TRUE(
      refused([] { return mix(TransportLeader{square(), 1, {}, Correction::none}); }, {"rate"}));
  EXPECT_TRUE(
      refused([] { return mix(Transport{square(), 1, {}, Correction::quadratic}); }, {"rate"}));
  EXPECT_TRUE(refused([] { return mix(Transport{square()}, 4); }, {"3", "4"}));
  EXPECT_THROW(mix(Transport{oblong()}), ArgumentError);
}

TEST(TransportArguments, BadShapesChangeNothing) {
  const Numbers two{0.5, 0.5};
  const Numbers batch(6, 1.0 / 3);
  Numbers out(3, -1);
  Sinkhorn<double> solver = sinkhorn(oblong());
  EXPECT_THROW(solver.solve({three()}), ArgumentError);
  EXPECT_THROW(solver.solve({two, two}), ArgumentError);
  EXPECT_THROW(solver.solve({three(), two, two}), ArgumentError);
  EXPECT_THROW(solver.solve({view(batch, {2, 3}), two}), ArgumentError);
  EXPECT_THROW(solver.solve({three(), two}, {.target_potential = out, .source_potential = out}),
               ArgumentError);
  EXPECT_THROW(solver.divergence(three(), three()), ArgumentError);
  EXPECT_THROW(solver.bregman(three(), three(), three()), ArgumentError);
  TransportStep<double> step = steps(oblong());
  EXPECT_THROW(step.solve({two}, out), ArgumentError);
  EXPECT_THROW(step.solve({three(), three()}, out), ArgumentError);
  EXPECT_THROW(step.solve({view(batch, {2, 3})}, out), ArgumentError);
  EXPECT_THROW(step.solve({three()}, {}), ArgumentError);
  EXPECT_THROW(step.smooth(three(), out), ArgumentError);
  EXPECT_EQ(out, Numbers(3, -1));
}

TEST(TransportArguments, BadDataIsThrownOnceAndTheSolverGoesOn) {
  Numbers out(3);
  Sinkhorn<double> solver = sinkhorn(square());
  const Coupling<double> potential{.target_potential = out};
  EXPECT_TRUE(refused<DataError>([&] { solver.solve({three(), Numbers{1, 1, 1}}, potential); },
                                 {"call 0", "mass"}));
  solver.solve({three(), three()}, potential);
  EXPECT_TRUE(solver.reports().at(0).converged);

  TransportStep<double> step = steps(square());
  step.solve({three()}, out);
  EXPECT_TRUE(
      refused<DataError>([&] { step.solve({Numbers{0, NAN, 0}}, out); }, {"call 1", "nan"}));
  step.solve({three()}, out);
  EXPECT_TRUE(step.reports().at(0).converged);

  TransportStep<double> patient = steps(square(), {.on_bad_data = OnBadData::record});
  for (int call = 0; call < 2; ++call) patient.solve({three(), Numbers(3)}, out);
  EXPECT_EQ(patient.statuses().at(0).count, 2);
  patient.clear_statuses();
  EXPECT_TRUE(patient.statuses().empty());
}

}  // namespace
