// The work of transport steps, as the simulator counts it. The ceilings are about a tenth above
// what nvcc 13.0 gives.

#include <cstdio>
#include <map>
#include <random>

#include "tests/backends/cuda/fixture.hpp"

namespace {

using namespace bregot;

class CudaWorkSteps : public harness::CountedCudaTest {
 protected:
  using Counts = std::map<std::string, double>;

  std::vector<double> draw(Index size, double width = 1) {
    std::vector<double> values(static_cast<std::size_t>(size));
    for (double& value : values) value = static_cast<double>(random_()) * 0x1p-32 * width;
    return values;
  }

  /// What one call of `solve` adds to the counters, and the mean of its iterations.
  Counts solving(const Cost& cost, const TransportStepOptions& options, StepMethod expected) {
    const Layout table{options.batch, cost.targets()};
    const Array<double> losses(gpu(), draw(table.size(), 0.1));
    Array<double> weights(gpu(), table.size());
    TransportStep<double> steps(gpu(), cost, options);
    Counts counts;
    const auto add = [&](double sign, std::initializer_list<const char*> names) {
      for (const char* name : names) counts[name] += sign * static_cast<double>(count(name));
    };
    const auto of_host = {"host_syncs", "malloc_calls", "malloc_async_calls"};
    const auto of_kernels = {"warp_instructions", "thread_instructions", "global_load_bytes",
                             "library_calls"};
    gpu().synchronize();
    add(-1, of_kernels);
    add(-1, of_host);
    steps.solve({view(losses, table)}, view(weights, table));
    add(1, of_host);
    for (const StepReport& report : steps.reports()) {
      EXPECT_EQ(report.method, expected);
      counts["iterations"] +=
          static_cast<double>(report.iterations) / static_cast<double>(options.batch);
    }
    add(1, of_kernels);
    EXPECT_EQ(counts["host_syncs"] + counts["malloc_calls"] + counts["malloc_async_calls"], 0);
    return counts;
  }

  static void expect_below(const char* what, double found, double ceiling) {
    std::printf("%-52s %10.2f\n", what, found);
    EXPECT_TRUE(found > 0 && found <= ceiling) << what << ": " << found << " for " << ceiling;
  }

  static constexpr Index learners = 256;
  static constexpr Index batch = 32;
  static constexpr double matrix_bytes = learners * learners * sizeof(double);

 private:
  std::mt19937 random_{1};
};

TEST_F(CudaWorkSteps, TheClosedFormOfABatchIsFourProducts) {
  std::vector<double> costs(learners * learners, 1);
  for (Index i = 0; i < learners; ++i) costs[i * learners + i] = 0;
  Counts counts = solving(matrix_cost(view(costs, {learners, learners})), {0.08, batch},
                          StepMethod::closed_form);
  EXPECT_EQ(counts["library_calls"], 4);
  expect_below("closed form, warp instructions a problem", counts["warp_instructions"] / batch,
               6500);
  expect_below("closed form, matrices that a problem reads",
               counts["global_load_bytes"] / batch / matrix_bytes, 0.17);
}

TEST_F(CudaWorkSteps, NewtonsMethodSharesItsProductsAcrossABatch) {
  const std::vector<double> points = draw(2 * learners, 0.7);
  Counts counts =
      solving(squared_cost(view(points, {learners, 2})), {0.05, batch}, StepMethod::newton);
  EXPECT_EQ(counts["library_calls"], 24);
  expect_below("Newton, warp instructions an iteration",
               counts["warp_instructions"] / batch / counts["iterations"], 20500);
}

TEST_F(CudaWorkSteps, ABatchOfShortLinesStaysOnChip) {
  constexpr Index problems = 8;
  Counts counts =
      solving(absolute_cost(draw(learners)), {0.05, problems}, StepMethod::interior_point);
  const double iterations = problems * counts["iterations"];
  expect_below("short lines, warp instructions an iteration",
               counts["warp_instructions"] / iterations, 18400);
  expect_below("short lines, columns read an iteration",
               counts["global_load_bytes"] / iterations / (learners * sizeof(double)), 18);
}

// Work that one thread did for each place would fill one lane of 32.
TEST_F(CudaWorkSteps, ALongLineKeepsTheLanesBusy) {
  constexpr Index places = 16384;
  Counts counts = solving(absolute_cost(draw(places)), {0.05, 1, {.tolerance = 1e-3}},
                          StepMethod::interior_point);
  expect_below("a long line, idle lanes of a warp",
               32 - counts["thread_instructions"] / counts["warp_instructions"], 3.6);
  expect_below("a long line, warp instructions a place and iteration",
               counts["warp_instructions"] / places / counts["iterations"], 161);
}

}  // namespace
