// Cards with a time limit on kernels, or without cooperative launches. This program defines some of
// the runtime's functions, to change what the card says of itself and to see what it is given.

#include <cuda_runtime_api.h>

#include <map>
#include <set>

#include "tests/backends/cuda/fixture.hpp"

namespace {

struct Interception {
  std::map<cudaDeviceAttr, int> attributes;
  int cooperative_launches = 0;
  std::set<std::pair<cudaMemcpyKind, cudaStream_t>> copies;
};
Interception* interception = nullptr;  // NOLINT(*-avoid-non-const-global-variables)

}  // namespace

#define BREGOT_RUNTIME(function) \
  reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  if (interception == nullptr || !interception->attributes.contains(attribute))
    return BREGOT_RUNTIME(cudaDeviceGetAttribute)(value, attribute, device);
  *value = interception->attributes.at(attribute);
  return cudaSuccess;
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared, cudaStream_t stream) {
  if (interception != nullptr) ++interception->cooperative_launches;
  return BREGOT_RUNTIME(cudaLaunchCooperativeKernel)(kernel, grid, block, arguments, shared,
                                                     stream);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (interception != nullptr) interception->copies.emplace(kind, stream);
  return BREGOT_RUNTIME(cudaMemcpyAsync)(to, from, bytes, kind, stream);
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace {

using namespace bregot;

class CudaCard : public harness::CountedCudaTest {
 protected:
  CudaCard() { interception = &seen; }
  void TearDown() override { interception = nullptr; }

  Context card_with(cudaDeviceAttr attribute, int value) {
    seen.attributes = {{attribute, value}};
    return Context::cuda();
  }

  Interception seen;
};

TEST_F(CudaCard, WithATimeLimitAReplayIsCutIntoShortLaunches) {
  constexpr Index rounds = 2100;
  const Array<float> losses = wave<float>(rounds * 3);
  const std::vector<Index> lengths{rounds - 10};
  const Array<Index> ends(gpu(), lengths);
  const auto replay = [&](int limited, Index launches) {
    const Context context = card_with(cudaDevAttrKernelExecTimeout, limited);
    Aggregator<float> mix(context, 3, MlPoly{});
    context.synchronize();
    const Index before = count("launches");
    mix.replay({.values = view(losses, {rounds, 3}), .lengths = ends});
    EXPECT_EQ(mix.account().rounds, lengths[0]);
    EXPECT_EQ(count("launches") - before, launches);
    return mix.weights().to_vector();
  };
  EXPECT_EQ(replay(1, 3), replay(0, 1));
}

// The time limit makes the tiles small enough to simulate several.
TEST_F(CudaCard, TilesOfAFrameAndOfItsTraceAreCopiedBesideTheKernels) {
  constexpr Index rounds = 3200;
  constexpr Index learners = 4;
  const std::vector<double> frame = wave<double>(rounds * (learners + 1)).to_vector();
  const Layout by_column = Layout::strided({rounds, learners}, {1, rounds});
  const auto replay = [&](const Context& context) {
    Aggregator<double> mix(context, learners, Leader{.rate = 0.1}, {.loss = square_loss()});
    std::vector<double> trace(frame.size());
    seen.copies.clear();
    mix.replay(
        {{frame.data(), by_column}, {&frame[rounds * learners], {rounds}}},
        {.forecasts = {&trace[rounds * learners], {rounds}}, .weights = {trace.data(), by_column}});
    return trace;
  };
  const std::vector<double> expected = replay(Context::cpu());
  EXPECT_LT(harness::max_distance(replay(card_with(cudaDevAttrKernelExecTimeout, 1)), expected),
            1e-9);
  // Only the statuses come by the context's own stream.
  EXPECT_FALSE(seen.copies.contains({cudaMemcpyHostToDevice, nullptr}));
  EXPECT_EQ(seen.copies.size(), 3U);
}

TEST_F(CudaCard, WithoutCooperativeLaunchesABlockTakesAWholeRow) {
  constexpr Index learners = 40000;
  const Array<double> losses = wave<double>(learners);
  const auto learn = [&](int cooperative) {
    Aggregator<double> mix(card_with(cudaDevAttrCooperativeLaunch, cooperative), learners,
                           MlPoly{});
    mix.update(losses);
    return mix.weights().to_vector();
  };
  const std::vector<double> alone = learn(0);
  EXPECT_EQ(seen.cooperative_launches, 0);
  EXPECT_LT(harness::max_distance(alone, learn(1)), 1e-15);
  EXPECT_GT(seen.cooperative_launches, 0);
}

}  // namespace
