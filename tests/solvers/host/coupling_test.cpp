#include "src/solvers/transport/coupling.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <new>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "tests/support/allocations.hpp"
#include "tests/support/refusal.hpp"

namespace {

using namespace bregot;
using detail::DrawCoupling;
using harness::refused;
using Vector = std::vector<double>;
using Random = std::mt19937_64;

Vector uniform(Random& random, Index count, double low = 0, double high = 1) {
  Vector values(count);
  for (double& value : values) value = std::uniform_real_distribution(low, high)(random);
  return values;
}

Cost table(Index size, const std::function<double(Index, Index)>& entry) {
  Vector costs(size * size);
  for (Index k = 0; k < size * size; ++k) costs[k] = entry(k / size, k % size);
  return matrix_cost(view(costs, {size, size}));
}

/// Every kind, with tables that are metrics, asymmetric, full of ties, or charge for staying.
std::vector<Cost> costs_of(Random& random, Index size) {
  const Vector x = uniform(random, size, -3, 3);
  const Vector y = uniform(random, size);
  const Vector cloud = uniform(random, 3 * size);
  const Vector noise = uniform(random, size * size, -1, 1);
  Vector tied = x;
  for (double& value : tied) value = std::round(value);
  return {
      absolute_cost(x),
      absolute_cost(tied),
      increase_cost(x),
      signed_cost(x),
      squared_cost(x),
      squared_cost(tied),
      squared_cost(view(cloud, {size, 3})),
      table(size, [&](Index i, Index j) { return std::hypot(x[i] - x[j], y[i] - y[j]); }),
      table(size, [&](Index i, Index j) { return std::sqrt(std::fabs(x[i] - x[j])); }),
      table(size, [&](Index i, Index j) { return i == j ? 0 : y[i]; }),
      table(size, [&](Index i, Index j) { return i == j ? 0 : 1 + noise[i * size + j]; }),
      table(size, [&](Index i, Index j) { return noise[i * size + j]; }),
      table(size, [&](Index i, Index j) { return std::round(1.5 * noise[i * size + j]); }),
      table(size, [](Index i, Index j) { return i == j ? 1 : 0; }),
      table(size, [](Index, Index) { return 2; }),
  };
}

Vector normalised(Vector weights) {
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= sum;
  return weights;
}

/// Even, spread over 300 orders of magnitude, or with zeros.
Vector weights_of(Random& random, Index size, int kind) {
  Vector weights = uniform(random, size);
  for (double& weight : weights) {
    if (kind == 1) weight = std::pow(10, -300 * std::pow(weight, 4));
    if (kind == 2 && weight < 0.6) weight = 0;
  }
  weights[random() % size] = 1;
  return normalised(weights);
}

/// The whole plan, from each learner's `step`. It checks the marginals and the cost on the way.
struct Plan {
  Plan(const Cost& cost, const Vector& from, const Vector& to) {
    DrawCoupling coupling(cost);
    const Index size = coupling.size();
    Vector reached(size);
    double paid = 0;
    for (Index last = 0; last < size; ++last) {
      Vector& next = laws.emplace_back(size, NAN);
      value = coupling.step(from, to, last, next);
      EXPECT_NEAR(std::accumulate(next.begin(), next.end(), 0.0), 1, 1e-14);
      for (Index i = 0; i < size; ++i) {
        EXPECT_TRUE(next[i] == 0 || (next[i] > 0 && to[i] > 0)) << next[i];
        EXPECT_EQ(coupling.cost(last, i), cost(i, last));
        reached[i] += from[last] * next[i];
        paid += from[last] * next[i] * cost(i, last);
      }
      moved += from[last] * (1 - next[last]);
    }
    for (Index i = 0; i < size; ++i) EXPECT_NEAR(reached[i], to[i], 1e-14);
    EXPECT_NEAR(value, paid, 1e-13 * (1 + cost.range()));
  }

  std::vector<Vector> laws;
  double value = 0;
  double moved = 0;
};

/// A plan is optimal if no cycle of exchanges makes it cheaper. This finds the cheapest one, by
/// Floyd and Warshall: a step from j to k gives j a target of k in place of its own.
long double best_exchange(const Cost& cost, const Vector& from, const Plan& plan) {
  const Index size = cost.targets();
  std::vector<long double> gain(size * size, HUGE_VALL);
  for (Index k = 0; k < size; ++k) {
    for (Index i = 0; i < size; ++i) {
      if (from[k] * plan.laws[k][i] < 1e-17) continue;
      for (Index j = 0; j < size; ++j) {
        // The margin keeps cycles that gain only by rounding from compounding.
        const long double change = 1e-14L * cost.range() + cost(i, j) - cost(i, k);
        gain[j * size + k] = std::min(gain[j * size + k], change);
      }
    }
  }
  long double best = 0;
  for (Index via = 0; via < size; ++via) {
    for (Index k = 0; k < size * size; ++k)
      gain[k] = std::min(gain[k], gain[k / size * size + via] + gain[via * size + k % size]);
  }
  for (Index j = 0; j < size; ++j) best = std::min(best, gain[j * size + j]);
  return best;
}

TEST(DrawCoupling, MovesOnlyTheSurplusInACaseDoneByHand) {
  const Plan plan(absolute_cost(Vector{0, 1, 3}), {0.5, 0.25, 0.25}, {0.25, 0.25, 0.5});
  EXPECT_EQ(plan.laws, (std::vector<Vector>{{0.5, 0, 0.5}, {0, 1, 0}, {0, 0, 1}}));
  EXPECT_EQ(plan.value, 0.75);
}

TEST(DrawCoupling, TakesTwoShortMovesWhereALongOneCostsMore) {
  const Plan plan(squared_cost(Vector{0, 1, 3}), {0.5, 0.25, 0.25}, {0.25, 0.25, 0.5});
  EXPECT_EQ(plan.laws, (std::vector<Vector>{{0.5, 0.5, 0}, {0, 0, 1}, {0, 0, 1}}));
  EXPECT_EQ(plan.value, 1.25);
}

// With weights that are sevenths, some optimal plan is a matching of seven equal parts.
TEST(DrawCoupling, CostsWhatTheBestOfAllMatchingsDoes) {
  constexpr int parts = 7;
  Random random(1);
  for (int trial = 0; trial < 24; ++trial) {
    const Index size = 1 + trial % 6;
    for (const Cost& cost : costs_of(random, size)) {
      std::vector<Index> sources(parts);
      std::vector<Index> targets(parts);
      Vector from(size);
      Vector to(size);
      for (int k = 0; k < parts; ++k) {
        from[sources[k] = static_cast<Index>(random() % size)] += 1.0 / parts;
        to[targets[k] = static_cast<Index>(random() % size)] += 1.0 / parts;
      }
      std::ranges::sort(targets);
      double best = HUGE_VAL;
      do {
        double sum = 0;
        for (int k = 0; k < parts; ++k) sum += cost(targets[k], sources[k]) / parts;
        best = std::min(best, sum);
      } while (std::ranges::next_permutation(targets).found);
      EXPECT_NEAR(Plan(cost, from, to).value, best, 1e-13) << cost.name() << ", trial " << trial;
    }
  }
}

TEST(DrawCoupling, NoExchangeImprovesAPlan) {
  Random random(2);
  for (const Index size : {2, 3, 11, 33}) {
    for (int kinds = 0; kinds < 12; ++kinds) {
      for (const Cost& cost : costs_of(random, size)) {
        const Vector from = weights_of(random, size, kinds % 3);
        Vector to = kinds < 9 ? weights_of(random, size, kinds / 3) : from;
        for (double& weight : to) weight *= uniform(random, 1, 0.99, 1.01)[0];
        const Plan plan(cost, from, normalised(to));
        EXPECT_GE(best_exchange(cost, from, plan), 0) << size << " learners, kinds " << kinds;
      }
    }
  }
}

TEST(DrawCoupling, SwitchesAsSeldomAsPossibleUnderAMetric) {
  constexpr Index size = 20;
  Random random(3);
  const Vector x = uniform(random, size, -3, 3);
  const Vector from = weights_of(random, size, 0);
  const Vector to = weights_of(random, size, 0);
  double least = 0;
  for (Index i = 0; i < size; ++i) least += std::max(from[i] - to[i], 0.0);
  for (const Cost& cost : {absolute_cost(x), increase_cost(x), signed_cost(x),
                           table(size, [&](Index i, Index j) { return std::fabs(x[i] - x[j]); }),
                           table(size, [](Index, Index) { return 0; })}) {
    EXPECT_NEAR(Plan(cost, from, to).moved, least, 1e-14) << cost.name();
    EXPECT_EQ(Plan(cost, from, from).moved, 0) << cost.name();
  }
}

TEST(DrawCoupling, DrawsFromTheNewWeightsWithoutALastDrawToFollow) {
  const Vector to{1, 0, 3};
  const Vector law{0.25, 0, 0.75};
  for (const Cost& cost : {absolute_cost(Vector{0, 1, 2}),
                           table(3, [](Index i, Index j) { return std::abs(i - j); })}) {
    DrawCoupling coupling(cost);
    Vector next(3);
    EXPECT_EQ(coupling.step(Vector(3), to, -1, next), 0);
    EXPECT_EQ(next, law);
    for (const Index last : {-1, 1, 2}) {
      next.assign(3, NAN);
      EXPECT_EQ(coupling.step(Vector{1, 1e-300, 0}, to, last, next), 1.5);
      EXPECT_EQ(next, law);
    }
  }
}

TEST(DrawCoupling, NeitherAllocatesNorRemembers) {
  constexpr Index size = 12;
  Random random(4);
  for (const Cost& cost : costs_of(random, size)) {
    DrawCoupling used(cost);
    Vector next(size);
    Vector expected(size);
    for (int step = 0; step < 18; ++step) {
      const Vector from = weights_of(random, size, step % 3);
      const Vector to = weights_of(random, size, step / 6);
      const int before = harness::allocations();
      const double value = used.step(from, to, step % size, next);
      EXPECT_EQ(harness::allocations(), before);
      EXPECT_EQ(value, DrawCoupling(cost).step(from, to, step % size, expected));
      EXPECT_GT(harness::allocations(), before);
      EXPECT_EQ(next, expected);
    }
  }
}

TEST(DrawCoupling, ATableAgreesWithTheSameCostOnALine) {
  constexpr Index size = 300;
  Random random(5);
  const Vector x = uniform(random, size);
  const Vector from = weights_of(random, size, 0);
  const Vector to = weights_of(random, size, 0);
  Vector next(size);
  for (const Cost& line : {increase_cost(x), squared_cost(x)}) {
    EXPECT_NEAR(DrawCoupling(table(size, line)).step(from, to, 0, next),
                DrawCoupling(line).step(from, to, 0, next), 1e-14);
  }
}

TEST(DrawCoupling, RefusesWhatItCannotFollow) {
  const Vector two{0, 1};
  const auto made = [](const Cost& cost) { return [=] { return DrawCoupling(cost); }; };
  EXPECT_TRUE(refused(made(absolute_cost(two, Vector{1})), {"2 targets and 1 sources"}));
  EXPECT_TRUE(refused(made(absolute_cost(two, two)), {"leave out its sources"}));
  EXPECT_TRUE(refused(made(table(2, [](Index i, Index j) { return i > j ? HUGE_VAL : 0; })),
                      {"forbids a move", "large finite cost"}));
  const Vector many(2050);
  EXPECT_TRUE(refused(made(squared_cost(view(many, {1025, 2}))), {"1024 by 1024"}));
  EXPECT_EQ(DrawCoupling(squared_cost(many)).size(), 2050);

  DrawCoupling coupling(absolute_cost(two));
  Vector next(2);
  const auto step = [&](const Vector& to, Index last) {
    return [&, to, last] { return coupling.step(two, to, last, next); };
  };
  EXPECT_TRUE(refused(step({1}, 0), {"2 learners"}));
  EXPECT_TRUE(refused(step(two, 2), {"2 learners"}));
  EXPECT_TRUE(refused(step({0, 0}, 0), {"all 0"}));
  EXPECT_TRUE(refused(step({NAN, 1}, 0), {"finite"}));
  EXPECT_TRUE(refused(step({-1, 2}, 0), {"not negative"}));
}

}  // namespace
