// Many problems with few learners, each of which gets one thread.

#include <cstdio>
#include <random>

#include "tests/backends/cuda/fixture.hpp"

namespace {

using namespace bregot;

constexpr Index learners = 10;

struct Case {
  std::string name;
  Rule rule;
  AggregatorOptions options;
  double ceiling;  ///< Of warp instructions for each problem-round.
};

std::vector<Case> cases(Index batch) {
  const std::vector<double> criteria{0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  const Loss loss = square_loss();
  return {{"a bandit", Auto{}, {.batch = batch, .loss = loss, .bandit = true}, 190},
          {"a budget",
           Auto{},
           {.batch = batch, .loss = loss, .criteria = criteria, .budgets = {2}},
           320},
          {"ml-poly", MlPoly{}, {.batch = batch, .loss = loss}, 60},
          {"auto", Auto{}, {.batch = batch, .loss = loss}, 345},
          {"auto, late", Auto{}, {.batch = batch, .loss = loss, .delay = 2}, 430}};
}

/// Forecasts whose noise differs by learner.
template <class Real>
struct Series {
  Series(Index count, Index problems) : rounds(count), batch(problems) {
    std::mt19937_64 random(16);
    std::normal_distribution<Real> normal;
    for (Index row = 0; row < rounds * batch; ++row) {
      targets.push_back(normal(random));
      for (Index i = 0; i < learners; ++i)
        values.push_back(targets.back() +
                         normal(random) * static_cast<Real>(3 + (row % batch + i) % 7) / 10);
    }
  }

  [[nodiscard]] Feedback<Real> part(Index first, Index count) const {
    return {{&values[first * batch * learners], {count, batch, learners}},
            {&targets[first * batch], {count, batch}}};
  }

  Index rounds;
  Index batch;
  std::vector<Real> values;
  std::vector<Real> targets;
};

using CudaWorkOfSmallProblems = harness::CountedCudaTest;

TEST_F(CudaWorkOfSmallProblems, IsFewInstructionsAndNoBarrier) {
  constexpr Index batch = 256;
  constexpr Index rounds = 12;
  const Series<float> series(2 * rounds, batch);
  for (const auto& [name, rule, options, ceiling] : cases(batch)) {
    Aggregator<float> mix(gpu(), learners, rule, options);
    mix.replay(series.part(0, rounds));
    gpu().synchronize();
    const Index before = count("warp_instructions");
    const Index barriers = count("barriers");
    mix.replay(series.part(rounds, rounds));
    gpu().synchronize();
    const double each = static_cast<double>(count("warp_instructions") - before) / (batch * rounds);
    std::printf("%-44s %8.2f\n", name.c_str(), each);
    EXPECT_GT(each, 0) << name;
    EXPECT_LE(each, ceiling) << name;
    EXPECT_EQ(count("barriers"), barriers) << name;
  }
}

using CudaSmallProblems = harness::CudaTest;

TEST_F(CudaSmallProblems, AgreeWithTheCpuAndRepeatTheirBits) {
  // On few processors, the state of so many problems does not fit on chip.
  const Series<double> series(6, 301);
  for (const Case& each : cases(series.batch)) {
    const auto weights = [&](const Context& context, Index first_part) {
      Aggregator<double> mix(context, learners, each.rule, each.options);
      mix.replay(series.part(0, first_part));
      mix.replay(series.part(first_part, series.rounds - first_part));
      return mix.weights().to_vector();
    };
    const std::vector<double> found = weights(Context::cuda(), 1);
    EXPECT_LE(harness::max_distance(found, weights(Context::cpu(), 1)), 1e-9) << each.name;
    EXPECT_EQ(found, weights(Context::cuda(), 4)) << each.name;
  }
}

TEST_F(CudaSmallProblems, AgreeWithTheCpuOnLongerRows) {
  // On few processors this batch fills the card, so these rows get a thread each too.
  constexpr Index batch = 130;
  constexpr Index rounds = 4;
  const Series<double> pool(rounds * 7, batch);  // Enough values for rows of 70.
  for (const Index length : {17, 64}) {
    const Feedback<double> data{{pool.values.data(), {rounds, batch, length}},
                                {pool.targets.data(), {rounds, batch}}};
    for (const bool bandit : {false, true}) {
      const auto weights = [&](const Context& context) {
        Aggregator<double> mix(context, length, Auto{},
                               {.batch = batch, .loss = square_loss(), .bandit = bandit});
        mix.replay(data);
        return mix.weights().to_vector();
      };
      EXPECT_LE(harness::max_distance(weights(Context::cuda()), weights(Context::cpu())), 1e-9)
          << length;
    }
  }
}

}  // namespace
