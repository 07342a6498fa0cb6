#include <thrust/device_vector.h>

#include <cmath>

#include "tests/backends/cuda/fixture.hpp"

namespace {

class CudaThrust : public harness::CudaTest {};

TEST_F(CudaThrust, DeviceVectorsAreViews) {
  const auto gpu = bregot::Context::cuda();
  const thrust::device_vector<float> losses(std::vector<float>{0, 1, 0, 1});
  thrust::device_vector<float> row(std::vector<float>{1, 0});
  EXPECT_EQ(bregot::View<const float>(losses).device(), bregot::Device::cuda);

  bregot::Aggregator<float> mix(gpu, 2, bregot::Leader{.rate = std::log(3)});
  mix.replay(bregot::view(losses, {2, 2}));
  mix.update(row);
  EXPECT_NEAR(mix.weights().to_vector()[0], 0.75, 1e-6);

  bregot::Normaliser<float>(gpu, 1, 2, {bregot::euclidean()}).solve(row, row);
  EXPECT_NEAR(static_cast<float>(row[0]), 0.75, 1e-6);
}

}  // namespace
