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
  static constexpr Index rounds = 12;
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

TEST_F(CudaMemory, AReplayWhoseRowsOrTraceDoNotFitLearnsNothing) {
  const Array<float> on_device = wave<float>(rounds * learners);
  const std::vector<float> on_host = on_device.to_vector();
  const std::vector<float> targets(rounds, 0.25F);
  const Layout layout{rounds, learners};
  std::vector<float> trace(on_host.size());
  const auto go_on = [&](Aggregator<float>& mix) {
    mix.replay({view(on_host, layout), targets}, {.weights = view(trace, layout)});
    return std::pair(trace, mix.checkpoint().to_bytes());
  };
  const auto start = [&](Aggregator<float>& mix) {
    mix.update(View<const float>(on_host.data(), {learners}), 1);
  };
  Aggregator<float> undisturbed = make(MlPoly{});
  Aggregator<float> mix = make(MlPoly{});
  start(undisturbed);
  start(mix);
  {
    const Shortage shortage(gpu(), 1000);
    const Checkpoint saved = mix.checkpoint();
    EXPECT_TRUE(refused<MemoryError>([&] { mix.replay({view(on_host, layout), targets}); },
                                     {"cannot allocate", "bytes on"}));
    EXPECT_TRUE(refused<MemoryError>(
        [&] { mix.replay({view(on_device, layout), targets}, {.weights = view(trace, layout)}); },
        {"cannot allocate", "bytes on"}));
    EXPECT_TRUE(mix.checkpoint().to_bytes() == saved.to_bytes());
    mix.restore(saved);  // Which needs no memory, like a single round.
    start(mix);
  }
  start(undisturbed);
  EXPECT_TRUE(go_on(mix) == go_on(undisturbed));
}

TEST_F(CudaMemory, WhatADestroyedObjectHeldServesTheNext) {
  const auto large = [] { return Aggregator<float>(gpu(), 1000, Leader{}, {.batch = 150}); };
  const std::size_t before = free_bytes();
  std::optional<Aggregator<float>> held = large();
  const Shortage shortage(gpu(), (before - free_bytes()) / 2);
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
