// A backward pass reads each input once and writes each output once, in the simulator's counts of
// 32-byte sectors.

#include <cstdio>

#include "tests/backends/cuda/fixture.hpp"

namespace {

using namespace bregot;

class CudaLayerTraffic : public harness::CountedCudaTest {
 protected:
  /// The sectors that `work` moves, over those of so many floats. It must not wait.
  template <class Work>
  [[nodiscard]] double traffic(const std::string& what, Index floats, Work work) const {
    const auto sectors = [&] {
      gpu().synchronize();
      return count("global_load_sectors") + count("global_store_sectors");
    };
    const Index before = sectors();
    const Index waits = count("host_syncs");
    work();
    EXPECT_EQ(count("host_syncs"), waits) << what;
    const double ratio = static_cast<double>(sectors() - before) * 8 / static_cast<double>(floats);
    std::printf("%-40s %.3f\n", what.c_str(), ratio);
    return ratio;
  }
};

TEST_F(CudaLayerTraffic, TheNormaliser) {
  for (const Index p : {128, 500, 1024, 20000}) {
    const Index rows = p > 5000 ? 4 : 32;
    const Layout table{rows, p};
    const Array<float> scores = wave<float>(rows * p);
    const Array<float> exponents(gpu(), std::vector<float>(rows, 1.3F));
    const Array<float> targets(gpu(), rows);
    Array<float> weights(gpu(), rows * p);
    Array<float> gradient(gpu(), rows * p);
    Array<float> in_exponents(gpu(), rows);
    for (const double q : {1.0, 1.5, 2.0, 1.3}) {
      const NormaliserLayer<float> layer(gpu(), {tsallis(q), true});
      NormaliserParameters<float> parameters;
      NormaliserGradients<float> gradients{view(gradient, table)};
      if (q == 1.3) {
        parameters.exponents = exponents;
        gradients.exponents = in_exponents;
      }
      const auto expect_lean = [&](const std::string& pass, Index arrays, auto work) {
        const std::string what = pass + ", " + tsallis(q).name() + ", p = " + std::to_string(p);
        const double ratio = traffic(what, arrays * rows * p, work);
        EXPECT_TRUE(ratio >= 1 && ratio <= 1.15) << what;
      };
      expect_lean("forward", 2,
                  [&] { layer.forward(view(scores, table), parameters, view(weights, table)); });
      expect_lean("backward", 3, [&] {
        layer.backward(view(weights, table), parameters, view(scores, table), gradients);
      });
      expect_lean("loss backward", 2, [&] {
        layer.loss_backward(view(weights, table), parameters, targets, exponents, gradients);
      });
    }
  }
}

TEST_F(CudaLayerTraffic, SinkhornUnderATable) {
  constexpr Index n = 512;
  const Array<float> cost = wave<float>(n * n);
  Array<float> gradient(gpu(), n * n);
  Array<float> saved(gpu(), 4 * n);
  Array<float> value(gpu(), 1);
  const SinkhornLayer<float> layer(gpu(), {.alpha = 2});
  layer.forward({view(cost, {n, n})}, value, view(saved, {1, 2, 2 * n}));
  // Beside the table, the potentials are read in double for every eight rows.
  const double ratio = traffic("Sinkhorn backward", 2 * n * n, [&] {
    layer.backward({view(cost, {n, n})}, view(saved, {1, 2, 2 * n}), value,
                   {view(gradient, {n, n})});
  });
  EXPECT_TRUE(ratio >= 1 && ratio <= 1.25);
}

}  // namespace
