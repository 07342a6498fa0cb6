// Running out of device memory is a clear error that changes nothing, and memory is not given back
// while it is still read. A real card is not filled, since other tests may be using it.

#include <cuda_runtime_api.h>

#include <optional>

#include "tests/backends/cuda/fixture.hpp"
#include "tests/support/refusal.hpp"

namespace {

using namespace bregot;
using harness::refused;

/// Takes all of the device's free memory but `left` bytes, as another library might.
class Shortage {
 public:
  Shortage(const Context& context, std::size_t left) {
    context.synchronize();
    std::size_t free = 0;
    std::size_t total = 0;
    EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
    EXPECT_EQ(cudaMalloc(&taken_, free - left), cudaSuccess);
  }
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  ~Shortage() { cudaFree(taken_); }

 private:
  void* taken_ = nullptr;
};

class CudaMemory : public harness::CountedCudaTest {
 protected:
  static constexpr Index learners = 300;

  static Aggregator<float> make(const Rule& rule) {
    return {gpu(), learners, rule, {.loss = square_loss()}};
  }
  static std::size_t free_bytes() {
    gpu().synchronize();
    std::size_t free = 0;
    std::size_t total = 0;
    cudaMemGetInfo(&free, &total);
    return free;
  }
};

TEST_F(CudaMemory, AConstructionOrALoadThatFailsAtAnyPointLeaksNothing) {
  for (const Rule& rule : std::vector<Rule>{Leader{}, Auto{}, Mirror{}, Ridge{1}}) {
    const Checkpoint saved = make(rule).checkpoint();
    const std::size_t before = free_bytes();
    int failures = 0;
    for (std::size_t left = 0;; left += left / 4 + 64, ++failures) {
      const Shortage shortage(gpu(), left);
      const bool made = !refused<MemoryError>([&] { return make(rule); }, {"cannot allocate"});
      gpu().synchronize();
      const auto load = [&] { return Aggregator<float>(gpu(), saved); };
      ASSERT_EQ(refused<MemoryError>(load, {"cannot allocate"}), !made) << left;
      if (made) break;
    }
    EXPECT_GT(failures, 10);
    EXPECT_EQ(free_bytes(), before);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  }
}

TEST_F(CudaMemory, AReplayTakesShorterTilesOrElseLearnsNothing) {
  constexpr Index rounds = 9;
  constexpr Index batch = 14;
  const std::vector<float> losses = wave<float>(rounds * batch * learners).to_vector();
  const std::vector<float> awake(losses.size(), 1);
  const Layout by_row{rounds, batch, learners};
  // Each table then needs room for its transposition too.
  const Layout by_column = Layout::strided({rounds, batch, learners}, {batch * learners, 1, batch});
  const auto replay = [&](Aggregator<float>& mix, const Layout& layout) {
    std::vector<float> trace(losses.size());
    mix.replay({.values = {losses.data(), layout}, .awake = {awake.data(), layout}},
               {.weights = {trace.data(), layout}});
    return std::pair(trace, mix.checkpoint().to_bytes());
  };
  Aggregator<float> undisturbed(gpu(), learners, MlPoly{}, {.batch = batch});
  Aggregator<float> mix(gpu(), learners, MlPoly{}, {.batch = batch});
  const auto expected = replay(undisturbed, by_row);
  {
    const Shortage shortage(gpu(), 1000);
    EXPECT_TRUE(replay(mix, by_row) == expected);
    EXPECT_TRUE(refused<MemoryError>([&] { return replay(mix, by_column); },
                                     {"cannot allocate", "bytes on"}));
    EXPECT_TRUE(mix.checkpoint().to_bytes() == expected.second);
    mix.restore(undisturbed.checkpoint());  // Which needs no memory.
  }
  EXPECT_TRUE(replay(mix, by_column) == replay(undisturbed, by_column));
}

TEST_F(CudaMemory, ASeriesBatchThatRunsOutInACallCountsTheRowsThatItLearned) {
  const SeriesSettings settings{{"a", "b"}, MlPoly{}, {.levels = {0.2, 0.8}}};
  const std::vector<Index> series{0, 0, 1, 0, 1};
  const std::vector<float> values{1, 4, 2, 3, 5, 6, NAN, 7, 8, 9};
  const std::vector<float> targets{2, 1, 5, 3, 0};
  const auto replay = [&](SeriesBatch<float>& batch, Index first, Index end) {
    batch.replay({.series = std::span(series).subspan(first, end - first),
                  .values = {&values[2 * first], {end - first, 2}},
                  .targets = {&targets[first], {end - first}}});
  };
  SeriesBatch<float> undisturbed(gpu(), settings);
  SeriesBatch<float> batch(gpu(), settings);
  for (SeriesBatch<float>* each : {&undisturbed, &batch}) {
    each->add_series("x");
    each->add_series("y");
    replay(*each, 0, 1);
  }
  {
    const Shortage shortage(gpu(), 0);  // The second series has no place yet.
    EXPECT_TRUE(refused<MemoryError>([&] { replay(batch, 1, 5); }, {"cannot allocate"}));
  }
  replay(undisturbed, 1, 2);
  EXPECT_EQ(batch.totals()[0].rounds, 2);
  EXPECT_EQ(batch.totals()[1].rounds, 0);
  EXPECT_TRUE(batch.checkpoint().to_bytes() == undisturbed.checkpoint().to_bytes());
  replay(undisturbed, 2, 5);
  replay(batch, 2, 5);
  EXPECT_TRUE(batch.checkpoint().to_bytes() == undisturbed.checkpoint().to_bytes());
}

TEST_F(CudaMemory, WhatADestroyedObjectHeldServesTheNext) {
  const auto large = [] { return Aggregator<float>(gpu(), 1000, Leader{}, {.batch = 150}); };
  const std::size_t before = free_bytes();
  std::optional<Aggregator<float>> held = large();
  const Shortage shortage(gpu(), (before - free_bytes()) / 4);
  EXPECT_TRUE(refused<MemoryError>(large, {"MiB for a batch of 150"}));
  held.reset();
  EXPECT_EQ(large().batch(), 150);
}

TEST_F(CudaMemory, AnArrayOutlastsTheWorkThatReadsItOnAnotherStream) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  {
    Aggregator<float> mix(Context::cuda({.stream = stream}), 2);
    {
      const Array<float> losses(gpu(), std::vector<float>{1, 2});
      gpu().synchronize();
      mix.update(losses);
    }
    gpu().synchronize();
    EXPECT_EQ(mix.learner_losses(), (std::vector<double>{1, 2}));
  }
  cudaStreamDestroy(stream);
}

}  // namespace
