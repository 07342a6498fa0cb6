#include "bregot/bregman_step.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include "bregot/normaliser.hpp"
#include "bregot/priors.hpp"
#include "tests/support/refusal.hpp"

namespace {

using bregot::bregman_step;
using bregot::BregmanProblem;
using bregot::BregmanResult;
using bregot::Potential;
using harness::refused;
using Vector = std::vector<double>;
using Weights = std::span<const double>;
using Wide = long double;

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Vector uniform_numbers(std::size_t count, unsigned seed, double low = 0, double high = 1) {
  std::mt19937 random(seed);
  Vector numbers(count);
  for (double& number : numbers) number = low + (high - low) * std::ldexp(random(), -32);
  return numbers;
}

Vector distribution(std::size_t p, unsigned seed) {
  Vector weights = uniform_numbers(p, seed, -5, 0);
  double sum = 0;
  for (double& weight : weights) sum += weight = std::exp(weight);
  for (double& weight : weights) weight /= sum;
  return weights;
}

/// Φ(ρ) = `separable` Σ s(ρ_i) + |Fρ|² / 2, for s of the exponent q, in any precision.
struct Model {
  double q = 1;
  double separable = 1;
  std::vector<Vector> factors{};

  template <class Real>
  // NOLINTNEXTLINE(modernize-use-nodiscard): most callers want only the gradient.
  Real evaluate(Weights rho, std::span<Real> gradient) const {
    Real value = 0;
    for (std::size_t i = 0; i < rho.size(); ++i) {
      const Real x = rho[i];
      if (q == 0) {
        value -= separable * std::log(x);
        gradient[i] = -separable / x;
      } else if (q == 1) {
        value += x > 0 ? separable * x * std::log(x) : 0;
        gradient[i] = separable * (std::log(x) + 1);
      } else {
        value += separable * (std::pow(x, Real{q}) - x) / (q - 1);
        gradient[i] = separable * (q * std::pow(x, Real{q} - 1) - 1) / (q - 1);
      }
    }
    for (const Vector& factor : factors) {
      const double* row = factor.data();
      Real along = 0;
      for (std::size_t i = 0; i < rho.size(); ++i) along += Real{row[i]} * rho[i];
      value += along * along / 2;
      for (std::size_t i = 0; i < rho.size(); ++i) gradient[i] += along * row[i];
    }
    return value;
  }

  [[nodiscard]] Potential potential() const {
    return {[*this](Weights rho) {
              Vector unused(rho.size());
              return evaluate<double>(rho, unused);
            },
            [*this](Weights rho, std::span<double> out) { evaluate(rho, out); }};
  }
};

/// Factors whose sizes fall evenly, in the logarithm, from 3 to 3 · `last`.
std::vector<Vector> factors(std::size_t p, unsigned count, double last) {
  std::vector<Vector> rows;
  for (unsigned k = 0; k < count; ++k) {
    const double size = 3 * std::pow(last, k / (count - 1.0));
    rows.push_back(uniform_numbers(p, 100 + k, -size, size));
  }
  return rows;
}

/// Recomputes feasibility, the value and the gap in long double, trying every pair of learners for
/// the best mixture within the budget. The prior must be given.
void expect_true_report(const Model& model, const BregmanProblem& problem,
                        const BregmanResult& result) {
  const Vector& rho = result.weights;
  const std::size_t p = rho.size();
  ASSERT_EQ(p, problem.losses.size());
  ASSERT_GE(std::ranges::min(rho), 0);
  const Wide mass = std::accumulate(rho.begin(), rho.end(), Wide{0});
  EXPECT_LT(std::abs(mass - 1), 4e-15);

  std::vector<Wide> g(p);
  std::vector<Wide> at_prior(p);
  Wide value = model.evaluate<Wide>(rho, g) - model.evaluate<Wide>(problem.prior, at_prior);
  Wide mean = 0;
  Wide least = std::numeric_limits<Wide>::infinity();
  Wide spend = 0;
  for (std::size_t i = 0; i < p; ++i) {
    const Wide loss = Wide{problem.rate} * problem.losses[i];
    g[i] += loss - at_prior[i];
    value += rho[i] * loss - at_prior[i] * (Wide{rho[i]} - problem.prior[i]);
    mean += rho[i] * g[i] / mass;
    if (problem.budget) spend += Wide{rho[i]} * problem.criteria[i];
  }
  const double budget = problem.budget.value_or(inf);
  for (std::size_t i = 0; i < p; ++i) {
    if (problem.budget && problem.criteria[i] > budget) continue;
    least = std::min(least, g[i]);
    for (std::size_t j = 0; problem.budget && j < p; ++j) {
      if (problem.criteria[j] <= budget) continue;
      const Wide cheap = problem.criteria[i];
      least =
          std::min(least, g[i] + (g[j] - g[i]) * (budget - cheap) / (problem.criteria[j] - cheap));
    }
  }
  EXPECT_LE(spend, budget + 4e-15 * std::abs(budget));
  const double rounding = 1e-11 + 1e-13 * std::abs(static_cast<double>(mean));
  EXPECT_NEAR(result.gap, static_cast<double>(mean - least), rounding);
  EXPECT_NEAR(result.value, static_cast<double>(value), 1e-11 * (1 + std::abs(result.value)));
  EXPECT_EQ(result.converged, result.gap <= result.tolerance);
}

BregmanResult expect_solved(const Model& model, const BregmanProblem& problem) {
  BregmanResult result = bregman_step(model.potential(), problem);
  EXPECT_TRUE(result.converged) << "gap " << result.gap;
  EXPECT_LE(result.tolerance, 1e-9);
  EXPECT_LE(result.iterations, 60);
  expect_true_report(model, problem, result);
  return result;
}

/// The closed form of the step, for a separable model.
Vector normalised(const Model& model, Weights prior, Weights losses, double rate) {
  Vector scores(prior.size());
  model.evaluate<double>(prior, scores);
  for (std::size_t i = 0; i < scores.size(); ++i) scores[i] -= rate * losses[i];
  const auto divergence = model.q == 0 ? bregot::itakura_saito() : bregot::tsallis(model.q);
  bregot::Normaliser<double> normaliser(bregot::Context::cpu({.threads = 1}), 1, std::ssize(prior),
                                        {.divergence = divergence});
  Vector weights(scores.size());
  normaliser.solve(scores, weights);
  return weights;
}

double distance(const Vector& a, const Vector& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::abs(a[i] - b[i]);
  return sum;
}

TEST(BregmanStep, AgreesWithTheNormaliserOnSeparablePotentials) {
  for (const double q : {0.0, 0.5, 1.0, 1.5, 2.0, 3.0}) {
    for (const std::size_t p : {1, 2, 7, 100}) {
      for (const double rate : {0.0, 0.01, 1.0, 300.0}) {
        SCOPED_TRACE(testing::Message() << "q " << q << ", p " << p << ", rate " << rate);
        const Vector prior = distribution(p, 1);
        const Vector losses = uniform_numbers(p, 2, -1, 1);
        const auto result = expect_solved({q}, {.losses = losses, .prior = prior, .rate = rate});
        const Vector expected = normalised({q}, prior, losses, rate);
        EXPECT_LT(distance(result.weights, expected), 1e-7);
        if (q > 1) {
          EXPECT_EQ(std::ranges::count(result.weights, 0.0), std::ranges::count(expected, 0.0));
        }
      }
    }
  }
}

TEST(BregmanStep, MirrorUnderEntropyKeepsTheDigitsOfTinyWeights) {
  const Potential entropy = Model{}.potential();
  Vector weights(3, 1.0 / 3);
  // The second learner falls to 1e-174, long after the gap has ceased to see it, and comes back.
  for (const double sign : {1, -1}) {
    const Vector losses{0, sign * 40, 0};
    for (int round = 0; round < 10; ++round) {
      const auto next = bregman_step(entropy, {.losses = losses, .prior = weights});
      ASSERT_TRUE(next.converged);
      weights = next.weights;
    }
    EXPECT_NEAR(std::log(weights[1] / weights[0]), sign > 0 ? -400 : 0, 1e-4);
  }
}

TEST(BregmanStep, AWeightThatUnderflowsStaysPositiveAndAZeroInThePriorStaysZero) {
  const Vector losses{0, 1e6, -5, 1};
  const Vector prior{2, 2, 0, 2};
  const auto result = bregman_step(Model{}.potential(), {.losses = losses, .prior = prior});
  ASSERT_TRUE(result.converged);
  EXPECT_NEAR(result.weights[0], 1 / (1 + std::exp(-1)), 1e-10);
  EXPECT_GT(result.weights[1], 0);
  EXPECT_LT(result.weights[1], 1e-299);
  EXPECT_EQ(result.weights[2], 0);
  // Where the gradient is finite at 0, the learner is free to gain weight.
  EXPECT_EQ(bregman_step(Model{2}.potential(), {.losses = losses, .prior = prior}).weights,
            (Vector{0, 0, 1, 0}));
}

TEST(BregmanStep, CertifiesCoupledPotentialsWithAndWithoutABudget) {
  constexpr std::size_t p = 40;
  const Vector prior = distribution(p, 3);
  const Vector losses = uniform_numbers(p, 4);
  Vector criteria = uniform_numbers(p, 5, 1, 2);
  for (std::size_t i = 0; i < p; ++i) criteria[i] /= losses[i] + 0.01;
  const double cheapest = std::ranges::min(criteria);
  for (const Model& model : {Model{1, 1, factors(p, 4, 1)}, Model{1, 1e-5, factors(p, 8, 0.01)},
                             Model{0, 1e-3, factors(p, 4, 1)}, Model{2, 1e-8, factors(p, 4, 1)},
                             Model{2, 1e-10, factors(p, 12, 1e-4)}}) {
    for (const double rate : {1e-4, 0.1, 100.0}) {
      SCOPED_TRACE(testing::Message()
                   << "q " << model.q << " by " << model.separable << ", rate " << rate);
      BregmanProblem problem{.losses = losses, .prior = prior, .rate = rate};
      double value = expect_solved(model, problem).value;
      problem.criteria = criteria;
      for (const double room : {1.0, 1e-3}) {
        problem.budget = cheapest + room;
        const double dearer = expect_solved(model, problem).value;
        EXPECT_GT(dearer, value);
        value = dearer;
      }
    }
  }
}

TEST(BregmanStep, FindsAPlantedSparseOptimumOfAnIllConditionedQuadratic) {
  constexpr std::size_t p = 1000;
  const Model model{2, 1e-7, factors(p, 6, 0.1)};  // The condition number is about 1e10.
  const Vector prior(p, 1.0 / p);
  Vector planted(p);
  for (const std::size_t i : {3, 200, 201, 640, 999}) planted[i] = 0.2;
  // Losses that make the objective's gradient 0 on the support, and positive elsewhere.
  Vector losses = uniform_numbers(p, 6, 1e-3, 1);
  Vector there(p);
  Vector here(p);
  model.evaluate<double>(planted, there);
  model.evaluate<double>(prior, here);
  for (std::size_t i = 0; i < p; ++i)
    losses[i] = (planted[i] > 0 ? 0 : losses[i]) + here[i] - there[i];

  int gradients = 0;
  Potential counted = model.potential();
  counted.gradient = [&](Weights rho, std::span<double> out) {
    ++gradients;
    model.evaluate(rho, out);
  };
  const auto result = bregman_step(counted, {.losses = losses});
  EXPECT_TRUE(result.converged);
  EXPECT_LT(distance(result.weights, planted), 1e-8);
  EXPECT_EQ(std::ranges::count(result.weights, 0.0), p - 5);
  EXPECT_LT(gradients, 500);
  std::printf("%d iterations, %d gradients, gap %.1e\n", static_cast<int>(result.iterations),
              gradients, result.gap);
}

TEST(BregmanStep, ABudgetActsAsAPriceOnTheCriteria) {
  const Vector prior = distribution(30, 7);
  const Vector losses = uniform_numbers(30, 8);
  const Vector criteria = uniform_numbers(30, 9, -1, 5);
  Vector priced = losses;
  for (std::size_t i = 0; i < 30; ++i) priced[i] += 0.4 * criteria[i];
  for (const double q : {0.0, 1.0, 2.0}) {
    const Vector expected = normalised({q}, prior, priced, 1);
    const double budget =
        std::inner_product(expected.begin(), expected.end(), criteria.begin(), 0.0);
    const auto result = expect_solved(
        {q}, {.losses = losses, .prior = prior, .criteria = criteria, .budget = budget});
    EXPECT_LT(distance(result.weights, expected), 1e-8) << q;
  }
  // With no Φ at all, it is the linear programme.
  const auto linear = expect_solved(
      {2, 0}, {.losses = losses, .prior = prior, .criteria = criteria, .budget = -0.5});
  EXPECT_LT(distance(linear.weights, bregot::budget_prior(losses, criteria, -0.5)), 1e-8);
}

TEST(BregmanStep, BudgetsAtTheEnds) {
  const Potential entropy = Model{}.potential();
  const Vector losses{1, 0, 2};
  const Vector criteria{3, 7, 3};
  const auto within = [&](double budget) {
    auto result = bregman_step(entropy, {.losses = losses, .criteria = criteria, .budget = budget});
    EXPECT_TRUE(result.converged) << budget;
    return result;
  };
  const double first = 1 / (1 + std::exp(-1));
  EXPECT_LT(distance(within(3).weights, {first, 0, 1 - first}), 1e-10);
  EXPECT_EQ(within(3).weights[1], 0);
  EXPECT_NEAR(within(3).value, -std::log((std::exp(-1) + std::exp(-2)) / 3), 1e-10);
  EXPECT_NEAR(within(3 + 0x1p-40).weights[1], 0x1p-42, 1e-13);
  const Vector free = bregman_step(entropy, {.losses = losses}).weights;
  EXPECT_EQ(within(inf).weights, free);
  EXPECT_LT(distance(within(6.9).weights, free), 1e-9);
}

TEST(BregmanStep, AWarmStartSavesIterations) {
  const Model model{2, 1e-6, factors(50, 5, 0.1)};
  const Vector prior = distribution(50, 10);
  Vector losses = uniform_numbers(50, 11);
  BregmanProblem problem{.losses = losses, .prior = prior};
  const auto cold = expect_solved(model, problem);
  problem.start = cold.weights;
  EXPECT_EQ(expect_solved(model, problem).iterations, 0);
  for (std::size_t i = 0; i < 50; i += 2) losses[i] += 1e-3;
  EXPECT_LT(expect_solved(model, problem).iterations, cold.iterations * 2 / 3);

  // A start where the gradient is infinite, and that is over the budget.
  Vector corner(50);
  corner[0] = 1;
  expect_solved(
      {}, {.losses = losses, .prior = prior, .start = corner, .criteria = corner, .budget = 0.01});
}

TEST(BregmanStep, StoppingEarlyIsAStatusWithATrueGap) {
  const Model model{1, 0.01, factors(30, 4, 1)};
  const Vector prior = distribution(30, 12);
  const Vector losses = uniform_numbers(30, 13);
  const Vector criteria = uniform_numbers(30, 14);
  const BregmanProblem problem{
      .losses = losses, .prior = prior, .criteria = criteria, .budget = 0.2};
  const double least = expect_solved(model, problem).value;
  for (const bregot::Index limit : {0, 1, 4}) {
    const auto result = bregman_step(model.potential(), problem, {.max_iterations = limit});
    EXPECT_FALSE(result.converged);
    EXPECT_EQ(result.iterations, limit);
    EXPECT_GT(result.value, least);
    EXPECT_LE(result.value - result.gap, least);
    expect_true_report(model, problem, result);
  }
  const auto loose = bregman_step(model.potential(), problem, {.tolerance = 1e-2});
  EXPECT_TRUE(loose.converged);
  EXPECT_LT(loose.iterations, expect_solved(model, problem).iterations);
  // Rounding rules this tolerance out, which is noticed long before the limit.
  const auto strict = bregman_step(model.potential(), problem, {.tolerance = 1e-30});
  EXPECT_FALSE(strict.converged);
  EXPECT_LT(strict.gap, 1e-12);
  EXPECT_LT(strict.iterations, 60);
}

TEST(BregmanStep, TheDefaultToleranceFollowsRounding) {
  const Vector prior = distribution(20, 15);
  const Vector losses = uniform_numbers(20, 16);
  const auto result =
      bregman_step(Model{1, 1e9}.potential(), {.losses = losses, .prior = prior, .rate = 1e9});
  EXPECT_TRUE(result.converged);
  EXPECT_LT(distance(result.weights, normalised({}, prior, losses, 1)), 1e-10);
}

TEST(BregmanStep, TheDefaultToleranceAllowsForAGradientThatCancels) {
  // The curvature is 1e9, but the gradient at the optimum is about 1.
  Model model{2, 1, factors(40, 4, 1)};
  for (Vector& factor : model.factors) {
    const double mean = std::accumulate(factor.begin(), factor.end(), 0.0) / 40;
    for (double& entry : factor) entry = 1e4 * (entry - mean);
  }
  const auto result = bregman_step(model.potential(), {.losses = uniform_numbers(40, 17)});
  EXPECT_TRUE(result.converged) << result.gap;
  EXPECT_LT(result.tolerance, 1e-3);
}

TEST(BregmanStep, RefusesBadArguments) {
  const Vector two{1, 2};
  const auto says = [](const BregmanProblem& problem, std::string_view words,
                       const bregot::BregmanOptions& options = {}) {
    return refused([&] { return bregman_step(Model{}.potential(), problem, options); }, {words});
  };
  EXPECT_TRUE(says({}, "at least one learner"));
  EXPECT_TRUE(says({.losses = Vector{0, inf}}, "loss of learner 1"));
  EXPECT_TRUE(says({.losses = two, .rate = 1e200}, "the limit is 1e100"));
  EXPECT_TRUE(says({.losses = two, .rate = -1}, "not -1"));
  EXPECT_TRUE(says({.losses = two, .prior = Vector{1, 1, 1}}, "prior has 3 values"));
  EXPECT_TRUE(says({.losses = two, .prior = Vector{0, 0}}, "0 for every learner"));
  EXPECT_TRUE(says({.losses = two, .start = Vector{1, -1}}, "start of learner 1"));
  EXPECT_TRUE(says({.losses = two, .criteria = two}, "no budget"));
  EXPECT_TRUE(says({.losses = two, .budget = 1}, "0 criteria"));
  EXPECT_TRUE(says({.losses = two, .criteria = two, .budget = not_a_number}, "not a number"));
  EXPECT_TRUE(
      says({.losses = two, .criteria = Vector{1, inf}, .budget = 1}, "criterion of learner 1"));
  EXPECT_TRUE(says({.losses = two, .criteria = two, .budget = 0.5}, "0.5 is below"));
  EXPECT_TRUE(says({.losses = two, .prior = Vector{0, 1}, .criteria = two, .budget = 1.5},
                   "may have weight, 2"));
  EXPECT_TRUE(says({.losses = two}, "tolerance", {.tolerance = 0}));
  EXPECT_TRUE(says({.losses = two}, "max_iterations", {.max_iterations = -1}));
}

TEST(BregmanStep, RefusesBadPotentials) {
  const Vector losses{0, 1, 3};
  const auto says = [&](const Potential& potential, std::string_view words) {
    return refused([&] { return bregman_step(potential, {.losses = losses}); }, {words});
  };
  const Potential good = Model{}.potential();
  EXPECT_TRUE(says({.value = good.value}, "needs a value and a gradient"));
  EXPECT_TRUE(
      says({[](Weights) { return not_a_number; }, good.gradient}, "value at the prior is nan"));
  EXPECT_TRUE(
      says({good.value, [](Weights, std::span<double> out) { out[0] = 0; }}, "for learner 1"));
  const auto fails_later = [&](Weights rho, std::span<double> out) {
    good.gradient(rho, out);
    if (rho[2] < 0.1) out[2] = not_a_number;
  };
  EXPECT_TRUE(says({good.value, fails_later}, "not a number for learner 2"));
  EXPECT_TRUE(says(Model{2, -1}.potential(), "not convex"));
  EXPECT_TRUE(says({Model{1, 5}.potential().value, good.gradient}, "not that of its value"));
}

}  // namespace
