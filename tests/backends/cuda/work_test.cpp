// The work of each hot path, as the simulator counts it: launches, passes over rows that do not fit
// on chip, and instructions. The ceilings are about a tenth above what nvcc 13.0 gives, so that a
// change which slows a kernel shows without a GPU.

#include <cstdio>

#include "tests/backends/cuda/fixture.hpp"

namespace {

using namespace bregot;

class CudaWork : public harness::CountedCudaTest {
 protected:
  /// How much `work` adds to a counter.
  template <class Work>
  [[nodiscard]] double spent(const char* counter, Work work) const {
    gpu().synchronize();
    const Index before = count(counter);
    work();
    gpu().synchronize();
    return static_cast<double>(count(counter) - before);
  }

  static void expect_within(const std::string& what, double found, double ceiling) {
    std::printf("%-44s %8.2f\n", what.c_str(), found);
    EXPECT_GT(found, 0) << what;
    EXPECT_LE(found, ceiling) << what;
  }

  /// For each score.
  [[nodiscard]] double normalising(const char* counter, Index rows, Index learners,
                                   const Divergence& divergence) const {
    Normaliser<float> normaliser(gpu(), rows, learners, {divergence});
    const Array<float> scores = wave<float>(rows * learners);
    Array<float> weights(gpu(), rows * learners);
    const auto solve = [&] {
      normaliser.solve(view(scores, {rows, learners}), view(weights, {rows, learners}));
    };
    return spent(counter, solve) / static_cast<double>(rows * learners);
  }

  /// For each learner-round, beyond what a call costs.
  [[nodiscard]] double replaying(const char* counter, Index batch, Index learners,
                                 const Rule& rule) const {
    Aggregator<float> mix(gpu(), learners, rule, {.batch = batch, .loss = square_loss()});
    const auto replay = [&](Index rounds) {
      const Array<float> forecasts = wave<float>(rounds * batch * learners);
      const Array<float> targets = wave<float>(rounds * batch);
      return spent(counter, [&] {
        mix.replay({view(forecasts, {rounds, batch, learners}), view(targets, {rounds, batch})});
      });
    };
    replay(2);  // The first rounds take paths of their own.
    const double three = replay(3);
    return (three - replay(1)) / static_cast<double>(2 * batch * learners);
  }
};

TEST_F(CudaWork, ARoundTakesAtMostTwoLaunches) {
  const Cost cost = absolute_cost(wave<double>(20).to_vector());
  const std::vector<std::tuple<std::string, Rule, double>> rules{
      {"auto", Auto{}, 1},
      {"leader", Leader{}, 1},
      {"mirror at a fixed rate", Mirror{.rate = 1}, 1},
      {"mirror, tuned", Mirror{}, 2},
      {"ml-poly", MlPoly{}, 1},
      {"fixed-share", FixedShare{}, 1},
      {"transport", Transport{cost}, 2},
      {"transport-leader", TransportLeader{.cost = cost, .rate = 1}, 2}};
  const Array<float> forecasts = wave<float>(20);
  const Array<float> target = wave<float>(1);
  for (const auto& [name, rule, launches] : rules) {
    Aggregator<float> mix(gpu(), 20, rule, {.loss = square_loss()});
    const auto update = [&] { mix.update({forecasts, target}); };
    EXPECT_EQ(spent("launches", update), launches) << name;
    EXPECT_EQ(spent("host_syncs", update), spent("host_syncs", [] {})) << name;
  }
}

TEST_F(CudaWork, LongRowsAreReadAFewTimes) {
  constexpr Index size = 100000;
  const auto reads = [&](const Divergence& divergence) {
    return normalising("global_load_bytes", 1, size, divergence) / sizeof(float);
  };
  expect_within("reads of a row, kl", reads(kl()), 2.2);
  expect_within("reads of a row, euclidean", reads(euclidean()), 2.3);
  expect_within("reads of a row, tsallis:1.25", reads(tsallis(1.25)), 5.5);
  const auto columns = [&](const Rule& rule) {
    return (replaying("global_load_bytes", 1, size / 4, rule) +
            replaying("global_store_bytes", 1, size / 4, rule)) /
           sizeof(float);
  };
  expect_within("columns a round, leader", columns(Leader{.rate = 0.01}), 1.2);
  expect_within("columns a round, ml-poly", columns(MlPoly{}), 26);
}

TEST_F(CudaWork, InstructionsForEachLearner) {
  const char* const counter = "thread_instructions";
  expect_within("normalise kl", normalising(counter, 16, 256, kl()), 42);
  expect_within("normalise euclidean", normalising(counter, 16, 256, euclidean()), 128);
  expect_within("normalise tsallis:1.25", normalising(counter, 16, 256, tsallis(1.25)), 197);
  expect_within("leader, in a warp", replaying(counter, 8, 128, Leader{.rate = 0.01}), 170);
  expect_within("leader, in a block", replaying(counter, 1, 1024, Leader{.rate = 0.01}), 171);
  expect_within("leader, automatic rate", replaying(counter, 8, 128, Leader{}), 197);
  expect_within("leader, euclidean", replaying(counter, 8, 128, Leader{euclidean()}), 383);
  expect_within("ml-poly", replaying(counter, 1, 1024, MlPoly{}), 372);
  expect_within("auto", replaying(counter, 1, 1024, Auto{}), 1650);
}

}  // namespace
