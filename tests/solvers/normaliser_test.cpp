// The normaliser against the reference and against its own optimality conditions.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/harness.hpp"

namespace {

using namespace harness;
using bregot::Divergence;
using bregot::Method;
using reference::Number;
using reference::Vector;

class Normaliser : public Suite {
 protected:
  /// w as the reference wants it, from the option that the library gets.
  static Vector weights_of(const std::string& name, const Numbers& given, Index learners) {
    Vector w = given.empty() ? Vector(learners, 1) : row_of(given, 0, learners);
    if (given.empty() && !reference::Generator(name).weighted) return w;
    const Number sum = std::accumulate(w.begin(), w.end(), Number{0});
    for (Number& weight : w) weight /= sum;
    return w;
  }

  /// The weights lie on the simplex, and between those that scores moved by rounding would give.
  /// For q > 2 no fixed tolerance would do, as the weights are not Lipschitz in the scores.
  static void expect_optimal(const std::string& name, const Vector& scores, const Vector& w,
                             const Vector& weights, Number constant) {
    const reference::Generator generator(name);
    EXPECT_NEAR(std::accumulate(weights.begin(), weights.end(), Number{0}), 1, 64 * epsilon());
    Number top = -HUGE_VALL;
    for (std::size_t i = 0; i < w.size(); ++i) top = w[i] > 0 ? std::max(top, scores[i]) : top;
    for (std::size_t i = 0; i < w.size(); ++i) {
      if (w[i] == 0 || std::isinf(scores[i])) {
        ASSERT_EQ(weights[i], 0) << "learner " << i;
        continue;
      }
      const Number dual = scores[i] + constant;
      const Number slack =
          32 * epsilon() * (1 + std::abs(top) + std::abs(constant) + (top - scores[i]));
      const Number tiny = GetParam().single ? 1e-36 : 1e-300;
      ASSERT_GE(
          weights[i],
          std::max<Number>(w[i] * generator.psi(dual - slack) * (1 - 64 * epsilon()) - tiny, 0))
          << "learner " << i;
      ASSERT_LE(weights[i], w[i] * generator.psi(dual + slack) * (1 + 64 * epsilon()) + tiny)
          << "learner " << i;
    }
  }

  void check(const std::string& name, const Numbers& scores, Index learners,
             const Numbers& given = {}, Method method = Method::automatic) const {
    SCOPED_TRACE(name + ", p = " + std::to_string(learners));
    const Solved got = normalise(scores, learners, {Divergence::parse(name), given, method});
    ASSERT_TRUE(got.statuses.empty());
    const Vector w = weights_of(name, given, learners);
    const reference::Generator generator(name);
    for (Index row = 0; row < std::ssize(got.constants); ++row) {
      const Vector y = row_of(scores, row, learners);
      const Vector weights = row_of(got.weights, row, learners);
      expect_optimal(name, y, w, weights, got.constants[row]);
      if (learners > 600) continue;
      const double tolerance =
          64 * std::pow(epsilon(), 1 / std::max(static_cast<double>(generator.q) - 1, 1.0));
      EXPECT_LT(l1_distance(weights, reference::normalise(generator, y, w).weights), tolerance);
    }
  }
};

TEST_P(Normaliser, CasesDoneByHand) {
  const auto expect = [&](const Divergence& divergence, const Numbers& scores,
                          const Numbers& weights, double constant) {
    const Solved got = normalise(scores, std::ssize(scores), {.divergence = divergence});
    EXPECT_LT(max_distance(got.weights, weights), 4 * epsilon()) << divergence.name();
    EXPECT_NEAR(got.constants[0], constant, 16 * epsilon()) << divergence.name();
  };
  expect(bregot::kl(), {0, std::log(3)}, {0.25, 0.75}, 1 - std::log(4));
  expect(bregot::euclidean(), {1, 0, -3}, {0.75, 0.25, 0}, 0.5);
  expect(bregot::itakura_saito(), {0, -2, -2}, {0.5, 0.25, 0.25}, -2);
  expect(bregot::chi2(), {1, 0}, {0.625, 0.375}, 1.5);
  expect(bregot::tsallis(3), {0.75, 0}, {0.75, 0.25}, -0.40625);
}

TEST_P(Normaliser, EveryDivergenceAtEveryScale) {
  for (const std::string& name : divergences()) {
    for (const double deviation : {1e-6, 0.03, 1.0, 300.0}) {
      check(name, normal(3 * Index{37}, deviation), 37);
    }
  }
}

TEST_P(Normaliser, ParallelBisection) {
  for (const std::string& name : divergences()) {
    check(name, normal(2 * Index{45}), 45, {}, Method::bisection);
    check(name, normal(2 * Index{6}, 0.01), 6, {}, Method::bisection);
  }
  check("chi2", normal(2 * Index{45}), 45, uniform(45), Method::bisection);
  check("tsallis:1.5", normal(5000, 0.1), 5000, {}, Method::bisection);
}

TEST_P(Normaliser, SizesAroundEveryBoundary) {
  std::vector<Index> sizes{1, 2, 3, 5, 12, 100, 1500};
  for (Index edge = 4; edge <= 16384; edge *= 2)
    sizes.insert(sizes.end(), {edge - 1, edge, edge + 1});
  sizes.insert(sizes.end(), {28000, 30000, 57000, 59000});  // Where shared memory ends.
  for (std::size_t k = 0; k < sizes.size(); ++k) {
    const Index rows = sizes[k] < 1000 ? 5 : 2;
    const Numbers scores = normal(rows * sizes[k], 0.5);
    check("kl", scores, sizes[k]);
    check(few_divergences()[1 + k % 3], scores, sizes[k]);
  }
}

TEST_P(Normaliser, UnevenReferencesWithZeros) {
  for (const std::string& name : divergences()) {
    if (name != "kl" && !reference::Generator(name).weighted) continue;
    Numbers given = normal(41, 3);
    for (double& weight : given) weight = std::exp(weight);
    given[0] = given[17] = 0;
    Numbers scores = normal(4 * Index{41}, 2);
    scores[17] = 1000;  // Above the top, but without weight.
    check(name, scores, 41, given);
  }
}

TEST_P(Normaliser, EachRowHasItsOwnReference) {
  const Numbers given = uniform(3 * Index{9}, 0.1, 1);
  const Solved got = normalise(Numbers(27, 0.5), 9, {bregot::hellinger(), given});
  for (Index row = 0; row < 3; ++row) {
    const Vector own = row_of(given, row, 9);
    const Vector expected = weights_of("hellinger", {own.begin(), own.end()}, 9);
    EXPECT_LT(l1_distance(row_of(got.weights, row, 9), expected), 16 * epsilon());
  }
}

TEST_P(Normaliser, MinusInfinityMasksAScore) {
  for (const std::string& name : divergences()) {
    Numbers scores = normal(2 * Index{19});
    for (const int i : {0, 5, 18}) scores[i] = -HUGE_VAL;
    std::fill(scores.begin() + 20, scores.end(), -HUGE_VAL);
    check(name, scores, 19);
  }
}

TEST_P(Normaliser, TiesAndHugeScores) {
  const double huge = GetParam().single ? 0x1p127 : 0x1p1023;
  for (const std::string& name : divergences()) {
    const Numbers scores{7, 7, 7, 7, huge, -huge, huge, 0, -huge, -huge, -huge, -huge};
    const Solved got = normalise(scores, 4, {Divergence::parse(name)});
    const Numbers expected{0.25, 0.25, 0.25, 0.25, 0.5, 0, 0.5, 0, 0.25, 0.25, 0.25, 0.25};
    EXPECT_LT(max_distance(got.weights, expected), 16 * epsilon()) << name;
    EXPECT_TRUE(got.statuses.empty()) << name;
  }
}

// The second weight's power is below the first's rounding, so the sum jumps past 1.
TEST_P(Normaliser, LargeExponentsKeepTheTopWeight) {
  for (const double q : {4.0, 10.0, 40.0}) {
    const double distance = q / (q - 1) * (std::pow(0.99, q - 1) - std::pow(0.01, q - 1));
    for (const Method method : {Method::automatic, Method::bisection}) {
      const Solved got = normalise({0, -distance, -5}, 3, {bregot::tsallis(q), {}, method});
      EXPECT_LT(max_distance(got.weights, Numbers{0.99, 0.01, 0}), 16 * epsilon()) << q;
    }
  }
}

// Rounding t moves thousands of tiny weights at once, and that must not reach the large one.
TEST_P(Normaliser, OneLargeWeightAmongManyTinyOnes) {
  Numbers scores(20001, -1);
  scores[7] = 0;
  const Solved got = normalise(scores, 20001, {bregot::euclidean()});
  EXPECT_NEAR(got.weights[7], 0.5 + 0.5 / 20001, 8 * epsilon());
  EXPECT_NEAR(got.weights[8] * 20001, 0.5, 64 * epsilon());
}

// The solver takes its last step unchecked where the mass is smooth, and here it is least so.
TEST_P(Normaliser, ACrowdAtTheCutOff) {
  for (const double q : {1.2, 1.33}) {
    for (const double share : {0.9, 0.97, 0.99, 0.999}) {
      Numbers scores(4000, -share * q / (q - 1));
      scores[7] = 0;
      check("tsallis:" + std::to_string(q), scores, std::ssize(scores));
    }
  }
}

TEST_P(Normaliser, RandomExponentsSizesAndScales) {
  for (int trial = 0; trial < 300; ++trial) {
    const double q = std::exp(uniform(1, -4, 1.6)[0]);
    const bool weighted = trial % 2 == 1;
    const Index learners = integer(1, 90);
    SCOPED_TRACE("trial " + std::to_string(trial));
    check((weighted ? "power:" : "tsallis:") + std::to_string(q),
          normal(2 * learners, std::exp(uniform(1, -8, 6)[0])), learners,
          weighted ? uniform(learners, 0.01, 1) : Numbers{});
  }
}

TEST_P(Normaliser, LongRowsAndLargeBatches) {
  const Index learners = 300007;
  for (const std::string& name : few_divergences()) check(name, normal(learners, 1e-3), learners);

  const Index rows = on_gpu() && !GetParam().forced.empty() ? 700 : 1000000;
  const Numbers scores = normal(2 * rows);
  const Solved got = normalise(scores, 2, {});
  Numbers expected;
  for (Index i = 0; i < 2 * rows; ++i)
    expected.push_back(1 / (1 + std::exp(scores[i ^ 1] - scores[i])));
  EXPECT_LT(max_distance(got.weights, expected), 4 * epsilon());
}

TEST_P(Normaliser, AHundredMillionScores) {
  if (!full_run() || simulated()) GTEST_SKIP() << "one of the slow extras, and never simulated";
  in_precision([&]<class Real>(Real) {
    constexpr Index learners = 100000000;
    std::vector<Real> row(learners);
    for (const auto& [divergence, step] : {std::pair{bregot::kl(), std::log(3.0)},
                                           {bregot::euclidean(), 2.0 / learners},
                                           {bregot::reverse_kl(), 4.0 / 3}}) {
      for (Index i = 0; i < learners; ++i) row[i] = static_cast<Real>(i % 2 == 0 ? 0 : step);
      bregot::Normaliser<Real>(context(), 1, learners, {divergence}).solve(row, row);
      EXPECT_NEAR(double{row.front()} * learners, 0.5, 64 * epsilon()) << divergence.name();
      EXPECT_NEAR(double{row.back()} * learners, 1.5, 192 * epsilon()) << divergence.name();
    }
  });
}

BREGOT_ON_EVERY_TARGET(Normaliser);

}  // namespace
