// Problems on which the plain form of each solver stalls or misjudges.

#include <cmath>

#include "tests/solvers/transport/fixture.hpp"

namespace {

using namespace harness;

constexpr double inf = HUGE_VAL;

class HardCases : public TransportSuite {
 protected:
  static double true_gap(const Geometry& space, const Numbers& losses, const Numbers& prior,
                         const Steps& got) {
    return static_cast<double>(
        exact::certify(space.kernel, row_of(losses, 0, space.targets()),
                       exact::normalised(row_of(prior, 0, space.sources())),
                       exact::normalised(row_of(got.weights, 0, space.targets())))
            .gap);
  }
};

TEST_P(HardCases, AnnealingDoesNotMistakeItsLargerValuesForInfeasibility) {
  const Geometry space = from_table({1, inf, inf, inf, 1, inf, inf, inf, 0}, 3, 0x1p-10);
  const Numbers both{0.5, 0.5 - 0x1p-7, 0x1p-7};
  double value = 1 - 0x1p-7;
  for (const double mass : both) value -= space.alpha() * mass * std::log(mass);
  const Couplings got = couple(space, both, both, {.accelerate = false});
  EXPECT_TRUE(got.statuses.empty());
  EXPECT_NEAR(got.values[0], value, 1e-6);
}

TEST_P(HardCases, AMarginalAgainstItselfTakesAFewIterations) {
  for (const Kind kind : some({Kind::absolute, Kind::increase, Kind::squared})) {
    const Numbers both = distribution(60);
    const Couplings got = couple(geometry(kind, 1e-3, 60), both, both);
    EXPECT_TRUE(got.reports[0].converged);
    EXPECT_LE(got.reports[0].iterations, 40);
  }
}

TEST_P(HardCases, APotentialCrossesAPlateauInStrides) {
  // The little mass that must move waits for the potentials to differ by 1,000 α.
  const Couplings got = couple(zero_one(2, 0x1p-10), {0.5 + 0x1p-12, 0.5 - 0x1p-12}, {0.5, 0.5},
                               {.max_iterations = 500, .anneal = false});
  EXPECT_TRUE(got.reports[0].converged);
  EXPECT_NEAR(got.plans[1], 0x1p-12, by_precision(1e-5, 1e-9));
}

TEST_P(HardCases, AGaussianSourceWithTailsFarBelowTheTolerance) {
  const Index size = simulated() ? 15 : 101;
  Numbers places;
  Numbers prior;
  for (Index i = 0; i < size; ++i) {
    places.push_back(20.0 * static_cast<double>(i) / static_cast<double>(size - 1) - 10);
    prior.push_back(rounded(std::exp(-places.back() * places.back() / 2)));
  }
  const Geometry space = on_criteria(Kind::squared, 0.5, places);
  const Numbers losses(size, 0);
  const Steps got = step(space, losses, prior);
  EXPECT_TRUE(got.reports[0].converged);
  EXPECT_LE(true_gap(space, losses, prior, got), got.reports[0].gap + 1e-13);
  // The Gaussian's rate-distortion function gives a distortion of α / 2, at a rate of log 2.
  if (size > 100) {
    EXPECT_NEAR(got.values[0], 0.25 + 0.5 * std::log(2.0), 1e-6);
  }
}

TEST_P(HardCases, ASubnormalMassKeepsALearnerThatServesIt) {
  const Geometry space = on_criteria(Kind::absolute, 1e-3, {0, 1});
  const Numbers prior{3, rounded(1e-40)};
  const Steps got = step(space, {0, 0}, prior);
  EXPECT_TRUE(got.reports[0].converged);
  EXPECT_LE(true_gap(space, {0, 0}, prior, got), got.reports[0].gap + 1e-15);
}

TEST_P(HardCases, TheGapOwnsUpToDigitsLostBehindForbiddenMoves) {
  // Two sources cannot reach the best learner, so how far behind it they are changes no weight.
  const Geometry space = from_table({0, inf, inf, inf, 0, 0.1, inf, 0.1, 0}, 3, 0.05);
  const Numbers prior{0.25, 0.5, 0.25};
  for (const double behind : {0x1p20, 0x1p30, 0x1p50}) {
    const Steps got = step(space, {0, behind, behind}, prior, {.max_iterations = 30});
    EXPECT_LE(true_gap(space, {0, 0, 0}, prior, got), got.reports[0].gap) << behind;
    EXPECT_EQ(got.reports[0].converged, behind < 0x1p50) << behind;
  }
}

TEST(Solvers, SayWhichAlphaAndToleranceTheyUse) {
  const auto context = bregot::Context::cpu();
  const bregot::Cost cost = bregot::absolute_cost(Numbers{0, 40});
  const bregot::Sinkhorn<float> sinkhorn(context, cost);
  EXPECT_EQ(sinkhorn.alpha(), 2);
  EXPECT_FLOAT_EQ(static_cast<float>(sinkhorn.tolerance()), 1e-5F);
  EXPECT_EQ(bregot::TransportStep<double>(context, cost).tolerance(), 2e-10);
}

BREGOT_ON_EVERY_TARGET(HardCases);
BREGOT_IN_BATCHED_STEPS(HardCases);

}  // namespace
