// Batches of steps and long lines, which a GPU solves by other means, against the CPU.

#include <algorithm>
#include <cmath>

#include "tests/solvers/transport/fixture.hpp"

namespace {

using namespace harness;
using bregot::StepMethod;

class AgainstTheCpu : public TransportSuite {
 protected:
  /// Solves on both, and checks that they end alike.
  std::pair<Steps, Steps> both(const Geometry& space, const Numbers& losses,
                               const Numbers& prior = {}, const bregot::StepSolver& solver = {}) {
    SCOPED_TRACE(space.label());
    const Steps got = step(space, losses, prior, solver);
    const bregot::Context gpu = std::exchange(context_, bregot::Context::cpu());
    const Steps want = step(space, losses, prior, solver);
    context_ = gpu;
    EXPECT_EQ(got.statuses.size(), want.statuses.size());
    for (std::size_t b = 0; b < want.reports.size(); ++b) {
      const bregot::StepReport& report = got.reports.at(b);
      EXPECT_EQ(report.converged, want.reports[b].converged) << b;
      EXPECT_EQ(report.method, want.reports[b].method) << b;
      if (!report.converged) continue;
      EXPECT_NEAR(report.value, want.reports[b].value, report.gap + want.reports[b].gap + 1e-14)
          << b;
    }
    return {got, want};
  }
};

using StepBatches = AgainstTheCpu;

TEST_P(StepBatches, NewtonTakesAsManyIterations) {
  for (const Kind kind : {Kind::matrix, Kind::distance}) {
    const auto [got, want] =
        both(geometry(kind, 0.05, 41, 29), uniform(Index{4} * 41, 0, 0.1), distribution(29, 4));
    EXPECT_TRUE(got.statuses.empty());
    for (std::size_t b = 0; b < 4; ++b) {
      EXPECT_NEAR(got.reports[b].iterations, want.reports[b].iterations, 1) << b;
    }
  }
}

TEST_P(StepBatches, ASupportTooLargeForAWarpIsHandedOn) {
  // Nearly every learner has weight, but K is not dominant, so the closed form is not tried.
  constexpr Index size = 100;
  Numbers losses = uniform(size, 0, 0.001);
  losses.resize(2 * size, 3);
  losses.back() = 0;
  const auto [got, want] = both(zero_one(size, 0.25), losses);
  EXPECT_TRUE(got.statuses.empty());
  EXPECT_EQ(std::count(got.weights.begin(), got.weights.begin() + size, 0), 0);
  EXPECT_EQ(got.weights.back(), 1);
}

TEST_P(StepBatches, BadDataAndUnderflowLeaveTheOthersAlone) {
  for (const double alpha : {0.1, 0.9}) {  // With and without the closed form.
    const Numbers fine{0, 0.0625, 0.125, 0};
    const Numbers losses = joined({fine, {0, NAN, 0, 0}, {0, 1e4, 1e30, 0}, fine});
    const auto [got, want] = both(zero_one(4, alpha), losses);
    ASSERT_EQ(got.statuses.size(), 1U);
    EXPECT_EQ(got.statuses[0].problem, 1);
    EXPECT_EQ(row_of(got.weights, 0, 4), row_of(got.weights, 3, 4));
  }
}

TEST_P(StepBatches, TheLimitOnIterationsHoldsAcrossKernels) {
  const auto [got, want] =
      both(geometry(Kind::matrix, 0.05, 30), uniform(60, 0, 0.1), {}, {.max_iterations = 2});
  EXPECT_EQ(got.statuses.size(), 2U);
  for (std::size_t b = 0; b < 2; ++b) {
    EXPECT_EQ(got.reports[b].iterations, 2);
    EXPECT_NEAR(got.reports[b].value, want.reports[b].value, 1e-9);
  }
}

TEST_P(StepBatches, EarlierCallsChangeNoBit) {
  for (const Geometry& space : {zero_one(9, 0.1), geometry(Kind::matrix, 0.1, 9)}) {
    const Numbers losses = uniform(18, 0, 0.1);
    const Numbers others = joined({uniform(18, 0, 9), Numbers(9, NAN)});
    const auto solving = [&](bool after_others) {
      bregot::TransportStep<double> steps(context(), space.cost,
                                          {0.1, 3, {}, bregot::OnBadData::record});
      Numbers weights(27);
      if (after_others) steps.solve({bregot::view(others, {3, 9})}, bregot::view(weights, {3, 9}));
      weights.resize(18);
      steps.solve({bregot::view(losses, {2, 9})}, bregot::view(weights, {2, 9}));
      return weights;
    };
    EXPECT_EQ(solving(true), solving(false));
  }
}

BREGOT_IN_BATCHED_STEPS(StepBatches);

using ScannedFactors = AgainstTheCpu;

// Factors that had lost digits would cost iterations, or stall the method.
TEST_P(ScannedFactors, TakeAsManyIterationsAsThoseInOrder) {
  const Index size = simulated() ? 330 : 20000;
  Numbers tails(size);
  for (double& mass : tails) mass = std::exp(-40 * uniform(1)[0]);
  Numbers ties = uniform(size);
  for (double& place : ties) place = std::round(20 * place) / 20;
  const std::vector<std::pair<Geometry, Numbers>> cases{
      {geometry(Kind::absolute, 1e-3, size), {}},
      {geometry(Kind::increase, 0.03, size), tails},
      {on_criteria(Kind::absolute, 10, ties), {}}};
  for (const auto& [space, prior] : cases) {
    const auto [got, want] =
        both(space, uniform(size, 0, 0.1), prior, {StepMethod::interior_point});
    EXPECT_TRUE(got.reports[0].converged);
    EXPECT_NEAR(got.reports[0].iterations, want.reports[0].iterations, 1) << space.label();
  }
}

INSTANTIATE_TEST_SUITE_P(, ScannedFactors,
                         testing::Values(Target{bregot::Device::cuda, "", false},
                                         Target{bregot::Device::cuda, "grid", false}),
                         name_of);

}  // namespace
