// The work of Sinkhorn's batched iterations, as the simulator counts it, and tables of costs that
// stay on the device.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>

#include "tests/backends/cuda/fixture.hpp"
#include "tests/support/refusal.hpp"

namespace {

using namespace bregot;
using Floats = std::vector<float>;

/// Rows of positive weights with one sum.
Floats marginals(Index rows, Index size, Index phase) {
  Floats weights;
  for (Index k = 0; k < rows * size; ++k) {
    weights.push_back(static_cast<float>(1 + (k / size + phase + k % size) % 4));
  }
  return weights;
}

class CudaWorkSinkhorn : public harness::CountedCudaTest {
 protected:
  template <class Work>
  [[nodiscard]] std::vector<double> spent(const std::vector<const char*>& counters,
                                          Work work) const {
    gpu().synchronize();
    std::vector<double> amounts;
    amounts.reserve(counters.size());
    for (const char* counter : counters) amounts.push_back(-static_cast<double>(count(counter)));
    work();
    for (std::size_t k = 0; k < counters.size(); ++k)
      amounts[k] += static_cast<double>(count(counters[k]));
    return amounts;
  }

  /// What iteration number `last` adds to each counter.
  [[nodiscard]] std::vector<double> iteration(const std::vector<const char*>& counters,
                                              const Context& context, const Cost& cost, Index batch,
                                              Index last) const {
    const Array<float> rho(context, marginals(batch, cost.targets(), 0));
    const Array<float> pi(context, marginals(batch, cost.sources(), 1));
    const auto solving = [&](Index iterations) {
      Sinkhorn<float> solver(context, cost,
                             {.batch = batch,
                              .tolerance = 1e-300,
                              .max_iterations = iterations,
                              .on_bad_data = OnBadData::record});
      return spent(counters, [&] {
        solver.solve({view(rho, {batch, cost.targets()}), view(pi, {batch, cost.sources()})});
        EXPECT_EQ(solver.reports().back().iterations, iterations);
      });
    };
    std::vector<double> amounts = solving(last);
    std::ranges::transform(amounts, solving(last - 1), amounts.begin(), std::minus());
    return amounts;
  }

  static Cost distances(Index targets, Index sources) {
    const std::vector<double> points = wave<double>(3 * (targets + sources)).to_vector();
    return squared_cost({points.data(), {targets, 3}}, {points.data() + 3 * targets, {sources, 3}});
  }

  static Context forcing(const char* regime, cudaStream_t stream = nullptr) {
    setenv("BREGOT_CUDA_REGIME", regime, 1);
    Context context = Context::cuda({.stream = stream});
    unsetenv("BREGOT_CUDA_REGIME");
    return context;
  }

  static void expect_within(const char* what, double found, double ceiling) {
    std::printf("%-44s %8.2f\n", what, found);
    EXPECT_GT(found, 0) << what;
    EXPECT_LE(found, ceiling) << what;
  }
};

TEST_F(CudaWorkSinkhorn, AnIterationOfABatchIsTwoProductsAndAFewPassesOverTheMarginals) {
  constexpr Index batch = 32;
  constexpr Index size = 512;
  const auto found = iteration({"library_calls", "host_syncs", "global_load_bytes",
                                "global_store_bytes", "thread_instructions"},
                               gpu(), distances(size, size), batch, 9);
  EXPECT_EQ(found[0], 2);
  EXPECT_EQ(found[1], 0);
  expect_within("rows read or written, Sinkhorn batch",
                (found[2] + found[3]) / (batch * size * sizeof(float)), 40);
  expect_within("instructions a point, Sinkhorn batch", found[4] / (batch * size), 410);
}

TEST_F(CudaWorkSinkhorn, ShortRowsTakeOneWarp) {
  const auto found = iteration({"warp_instructions"}, forcing("block"), distances(64, 64), 4, 9);
  expect_within("lane slots an entry, Sinkhorn at p = 64", 32 * found[0] / (4 * 64 * 64), 20);
}

TEST_F(CudaWorkSinkhorn, CloudsTakeADozenInstructionsForEachPair) {
  constexpr Index size = 1024;
  const auto found =
      iteration({"warp_instructions", "fp64_ops"}, forcing("shared"), distances(size, size), 1, 2);
  expect_within("lane slots a pair and product, clouds", 32 * found[0] / (2 * size * size), 14);
  EXPECT_LT(found[1] / (size * size), 0.01);
}

TEST_F(CudaWorkSinkhorn, ARepeatedCallAllocatesNothingAndWaitsTwice) {
  constexpr Index batch = 4;
  constexpr Index size = 64;
  Sinkhorn<float> solver(forcing("block"), distances(size, size), {.batch = batch});
  const Floats rho = marginals(batch, size, 0);
  const Floats pi = marginals(batch, size, 1);
  Floats values(batch), f(rho.size()), g(pi.size());
  const auto call = [&] {
    solver.solve({view(rho, {batch, size}), view(pi, {batch, size})},
                 {values, view(f, {batch, size}), view(g, {batch, size})});
    EXPECT_TRUE(solver.reports().back().converged);
  };
  call();
  const auto found =
      spent({"malloc_calls", "malloc_async_calls", "malloc_host_calls", "host_syncs"}, call);
  EXPECT_EQ(found[0] + found[1] + found[2], 0);
  EXPECT_LE(found[3], 2);
}

TEST_F(CudaWorkSinkhorn, AGraphCapturesABatchAsOneLaunch) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  {
    const Context context = forcing("block", stream);
    Sinkhorn<float> solver(context, distances(8, 8), {.batch = 4});
    const Array<float> rho(context, marginals(4, 8, 0));
    const Array<float> pi(context, marginals(4, 8, 1));
    const auto solve = [&] { solver.solve({view(rho, {4, 8}), view(pi, {4, 8})}); };
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    solve();
    ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    ASSERT_EQ(cudaGraphInstantiate(&runnable, graph, 0), cudaSuccess);
    context.synchronize();
    double value = 0;
    const auto launch = [&] {
      cudaGraphLaunch(runnable, stream);
      value = solver.reports()[3].value;
    };
    EXPECT_EQ(spent({"launches"}, launch)[0], 1);
    solve();
    EXPECT_NEAR(solver.reports()[3].value, value, 1e-5 * value);
    cudaGraphExecDestroy(runnable);
    cudaGraphDestroy(graph);
  }
  cudaStreamDestroy(stream);
}

TEST_F(CudaWorkSinkhorn, ATableOnTheDeviceStaysThere) {
  constexpr Index size = 200;
  const Array<float> table = wave<float>(size * size);
  const auto found = spent({"h2d_bytes", "d2h_bytes"}, [&] {
    const Sinkhorn<float> solver(gpu(),
                                 matrix_cost(gpu(), View<const float>(view(table, {size, size}))));
  });
  EXPECT_LE(found[0] + found[1], 32 * size);
}

class CudaCostTable : public harness::CudaTest {
 protected:
  Cost on_device(const Floats& table, const Layout& layout) {
    const Array<float> copy(context_, table);
    return matrix_cost(context_,
                       View<const float>(View<const float>(copy).data(), layout, Device::cuda));
  }

  void SetUp() override {
    CudaTest::SetUp();
    if (!IsSkipped()) context_ = Context::cuda();
  }

  Context context_ = Context::cpu();
};

TEST_F(CudaCostTable, EqualsTheHostsOnEveryBackEnd) {
  Floats table;
  for (int k = 0; k < 37 * 11; ++k) table.push_back(std::sin(static_cast<float>(k)));
  table[40] = HUGE_VALF;
  const Layout by_columns = Layout::of(std::array<Index, 2>{37, 11}, std::array<Index, 2>{1, 37});
  const Cost want = matrix_cost(View<const float>(table.data(), by_columns));
  const Cost got = on_device(table, by_columns);
  EXPECT_EQ(got.range(), want.range());
  for (const Context& context : {context_, Context::cuda(), Context::cpu()}) {
    const auto value = [&](const Cost& cost) {
      Sinkhorn<float> solver(context, cost, {.alpha = 0.5});
      solver.solve({Floats(37, 11), Floats(11, 37)});
      return solver.reports()[0].value;
    };
    EXPECT_EQ(value(got), value(want));
  }
  for (Index k = 0; k < 407; ++k) ASSERT_EQ(got(k % 37, k / 37), table[k]);
}

TEST_F(CudaCostTable, IsCheckedAsOnTheHost) {
  using harness::refused;
  EXPECT_TRUE(
      refused([&] { return on_device({0, 1, NAN, 0}, {2, 2}); }, {"source 0 to target 1", "nan"}));
  EXPECT_TRUE(refused([&] { return on_device({0, HUGE_VALF, 1, HUGE_VALF}, {2, 2}); },
                      {"every move from source 1"}));
  const auto diverge = [&](const Floats& table) {
    Sinkhorn<float> solver(context_, on_device(table, {2, 2}));
    solver.divergence(Floats{1, 3}, Floats{1, 3});
    return solver.reports()[0].value;
  };
  EXPECT_NEAR(diverge({0, 1, 2, 0}), 0, 1e-5);
  EXPECT_TRUE(refused([&] { return diverge({0, 1, 2, 3}); }, {"two sets of points"}));
}

}  // namespace
