// How the CUDA back end uses the runtime: streams, graphs, staging, waits and errors.

#include <cuda_runtime_api.h>

#include <cmath>
#include <numeric>

#include "tests/backends/cuda/fixture.hpp"
#include "tests/support/refusal.hpp"

namespace {

using namespace bregot;
using harness::refused;
using Floats = std::vector<float>;

class CudaRuntime : public harness::CudaTest {};
class CudaCounts : public harness::CountedCudaTest {};

/// A stream that does not wait for stream 0, so work queued on the wrong one shows.
struct Stream {
  Stream() { EXPECT_EQ(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking), cudaSuccess); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(handle); }

  cudaStream_t handle = nullptr;
};

TEST_F(CudaRuntime, WorkIsOrderedOnTheCallersStream) {
  const Stream stream;
  const Context gpu = Context::cuda({.stream = stream.handle});
  Aggregator<float> mix(gpu, 2, Leader{euclidean(), 1});
  const Array<float> source(gpu, Floats{1, 0});
  Array<float> storage(gpu, 2);
  const View<float> buffer = storage;
  const auto copy = [&](const float* from) {
    return cudaMemcpyAsync(buffer.data(), from, 8, cudaMemcpyDeviceToDevice, stream.handle);
  };
  ASSERT_EQ(copy(View<const float>(source).data()), cudaSuccess);
  mix.update(buffer);
  ASSERT_EQ(copy(mix.weights().data()), cudaSuccess);
  EXPECT_NEAR(storage.to_vector()[1], 0.75, 1e-6);
}

TEST_F(CudaRuntime, ARoundCanBeCapturedInAGraph) {
  const Stream stream;
  const Context gpu = Context::cuda({.stream = stream.handle});
  Aggregator<float> mix(gpu, 2);
  const Array<float> losses(gpu, Floats{1, 2});
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeGlobal), cudaSuccess);
  mix.update(losses);
  EXPECT_TRUE(refused([&] { mix.update(Floats{1, 2}); }, {"capture"}));
  ASSERT_EQ(cudaStreamEndCapture(stream.handle, &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&runnable, graph, 0), cudaSuccess);
  for (int round = 0; round < 3; ++round) cudaGraphLaunch(runnable, stream.handle);
  EXPECT_EQ(mix.learner_losses(), (std::vector<double>{3, 6}));
  cudaGraphExecDestroy(runnable);
  cudaGraphDestroy(graph);
}

TEST_F(CudaRuntime, HostTablesLargerThanTheStagingAreaGoInTiles) {
  constexpr Index rows = 300;  // 10 MB in, 10 MB out.
  constexpr Index learners = 4096;
  std::vector<double> table(rows * learners);
  std::vector<double> reference(table.size());
  for (std::size_t i = 0; i < table.size(); ++i) {
    table[i] = static_cast<double>(i % 101) / 100;
    reference[i] = static_cast<double>(1 + i % 13);
  }
  table[table.size() - 3] = NAN;
  const auto run = [&](const Context& context) {
    const Layout layout{rows, learners};
    std::vector<double> output(2 * table.size());
    Normaliser<double> normaliser(context, rows, learners,
                                  {.reference = reference, .on_bad_data = OnBadData::record});
    normaliser.solve(view(table, layout), {output.data(), layout});
    EXPECT_EQ(normaliser.statuses().at(0).problem, rows - 1);
    Aggregator<double> mix(context, learners, Leader{.rate = 1},
                           {.on_bad_data = OnBadData::record});
    mix.replay({view(table, layout)}, {.weights = {output.data() + table.size(), layout}});
    EXPECT_EQ(mix.statuses().at(0).round, rows - 1);
    return output;
  };
  EXPECT_LT(harness::max_distance(run(Context::cuda()), run(Context::cpu())), 1e-14);
}

TEST_F(CudaRuntime, AViewOnTheWrongSideIsRefused) {
  const Context gpu = Context::cuda();
  Aggregator<float> mix(gpu, 2);
  const Floats host(2);
  const Array<float> device(gpu, 2);
  const float* pointer = View<const float>(device).data();
  EXPECT_TRUE(refused([&] { mix.update(View<const float>(host.data(), {2}, Device::cuda)); },
                      {"values", "host memory"}));
  EXPECT_TRUE(refused([&] { mix.update(View<const float>(pointer, {2})); }, {"device memory"}));
  EXPECT_TRUE(refused([] { return Context::cuda({.device = 99}); }, {"device 99"}));
  EXPECT_EQ(mix.account().rounds, 0);
}

TEST_F(CudaRuntime, TheContextSurvivesRunningOutOfMemory) {
  const Context gpu = Context::cuda();
  EXPECT_TRUE(refused<MemoryError>([&] { return Aggregator<float>(gpu, Index{1} << 40); },
                                   {"GiB for a batch of 1 with 1099511627776 learners"}));
  EXPECT_TRUE(refused<MemoryError>([&] { return Array<float>(gpu, Index{1} << 40); },
                                   {"4398046511104 bytes"}));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_EQ(Aggregator<float>(gpu, 2).forecast(Floats{1, 3}).item(), 2);
}

TEST_F(CudaRuntime, TheProgramsOwnFailedAllocationDoesNotFailAnEnsemble) {
  const auto fail = [] {
    void* memory = nullptr;
    EXPECT_EQ(cudaMalloc(&memory, std::size_t{1} << 50U), cudaErrorMemoryAllocation);
  };
  const Context gpu = Context::cuda();
  const auto set = LearnerSet<float>::draws(gpu, {.learners = 9, .features = 1});
  const std::vector<double> levels{0.5};
  const float median = Ensemble<float>(set).quantiles(Floats{1}, levels).item();
  fail();
  Ensemble<float> mix(set);
  fail();
  EXPECT_EQ(mix.quantiles(Floats{1}, levels).item(), median);
}

TEST_F(CudaCounts, RoundsNeitherAllocateNorWaitAndEachCallIsOneLaunch) {
  const Context gpu = Context::cuda();
  for (const bool adaptive : {false, true}) {
    for (const Index learners : {10, 1000, 3000, 20000}) {
      Aggregator<float> mix(gpu, learners, adaptive ? Rule(Boa{}) : Rule(Leader{}),
                            {.batch = 2, .loss = square_loss()});
      Floats host(3 * learners);
      std::iota(host.begin(), host.end(), 0.0F);
      const Array<float> table(gpu, host);
      const Array<float> targets(gpu, 3);
      const View<const float> row(host.data(), {learners});
      const Floats awake(learners, 1);
      gpu.synchronize();
      const auto costs = [&] {
        return count("host_syncs") + count("malloc_calls") + count("malloc_async_calls") +
               count("malloc_host_calls") + count("d2h_copies");
      };
      const Index costs_before = costs();
      const Index launches_before = count("launches");
      static_cast<void>(mix.weights());
      static_cast<void>(mix.draw(awake));
      static_cast<void>(mix.forecast(row));
      mix.update(row, 1);
      mix.replay({view(table, {3, learners}), targets});
      EXPECT_EQ(costs(), costs_before) << learners;
      EXPECT_EQ(mix.account(1).rounds, 4);
      // Only a forecasting rule needs a launch for `weights`.
      EXPECT_EQ(count("launches") - launches_before, adaptive ? 5 : 4) << learners;
    }
  }
}

}  // namespace
