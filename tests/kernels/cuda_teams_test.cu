// The reductions, scans and barriers of the GPU's teams, in each group of threads.

#include "kernels/cuda/transport_team.cuh"
#include "tests/kernels/team_checks.hpp"

namespace bregot::detail::gpu {

BREGOT_FN Index member() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class Real, class Group>
__global__ void register_team(const TeamJob<Real> job,
                              const __grid_constant__ Launch<Real> launch) {
  using Team = RegisterTeam<TeamJob<Real>, Group>;
  typename Team::Registers registers[Limits<TeamJob<Real>>::packs];
  Team team(job, launch, registers);
  check_row_team(team, job, member());
}

template <class Real, class Team>
__global__ void memory_team(const TeamJob<Real> job, const __grid_constant__ Launch<Real> launch) {
  Team team(job, launch);
  check_row_team(team, job, member());
}

template <class Real, class Group>
__global__ void array_team(const TeamJob<Real> job, const __grid_constant__ Launch<Real> launch) {
  Group group(launch);
  GpuArrayTeam<Real, Group> team(group);
  check_array_team(team, job, member());
}

__global__ void scanning_team(const TeamJob<double> job,
                              const __grid_constant__ Launch<double> launch) {
  TransportGroup group(launch);
  GpuTransportTeam team(group, launch.scratch);
  check_scan(team, job, member());
}

namespace {

/// A copy of a vector on the device, which goes back into it at the end of the scope.
template <class T>
class Mirrored {
 public:
  explicit Mirrored(std::vector<T>& host) : host_(host) {
    EXPECT_EQ(cudaMalloc(&data, bytes()), cudaSuccess);
    EXPECT_EQ(cudaMemcpy(data, host.data(), bytes(), cudaMemcpyHostToDevice), cudaSuccess);
  }
  Mirrored(const Mirrored&) = delete;
  ~Mirrored() {
    EXPECT_EQ(cudaMemcpy(host_.data(), data, bytes(), cudaMemcpyDeviceToHost), cudaSuccess);
    cudaFree(data);
  }

  T* data = nullptr;

 private:
  std::size_t bytes() const { return host_.size() * sizeof(T); }

  std::vector<T>& host_;
};

/// Runs one team of `blocks` times `threads`.
template <class Real>
TeamCase<Real> launched(void (*kernel)(TeamJob<Real>, Launch<Real>), Index size, int threads,
                        int blocks = 1) {
  TeamCase<Real> row(size, threads * blocks);
  std::vector<Real> partials(2 * blocks * widest_reduction);
  std::vector<Real> maps(blocks * sizeof(MapRoom) / sizeof(Real));
  std::vector<Barrier> barriers(1);
  {
    const Mirrored input(row.input), output(row.output), spare(row.spare), sums(partials),
        scratch(maps);
    const Mirrored results(row.results);
    const Mirrored barrier(barriers);
    TeamJob<Real> job{size, input.data, output.data, spare.data, results.data};
    Launch<Real> launch{.lanes = std::min(threads, warp_size),
                        .blocks = blocks,
                        .teams = 1,
                        .pitch = (size + 7) / 8 * 8,
                        .scratch = scratch.data,
                        .partials = sums.data,
                        .barriers = barrier.data};
    void* arguments[] = {&job, &launch};
    EXPECT_EQ(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(kernel), blocks, threads,
                                          arguments, 40 * 1024, nullptr),
              cudaSuccess);
  }
  return row;
}

template <class Real>
class CudaTeams : public testing::Test {
 protected:
  void SetUp() override {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) GTEST_SKIP() << "no CUDA device";
  }
};
using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(CudaTeams, Precisions);

TYPED_TEST(CudaTeams, PartsOfAWarp) {
  using Real = TypeParam;
  for (const int lanes : {1, 2, 4, 8, 16, 32}) {
    for (const Index size : {1, 3 * lanes + 1, 4 * pack_width<Real> * lanes}) {
      SCOPED_TRACE(testing::Message() << size << " values, " << lanes << " lanes");
      launched(register_team<Real, WarpGroup>, size, lanes).expect_reduced();
      launched(memory_team<Real, GridTeam<TeamJob<Real>, WarpGroup>>, size, lanes).expect_reduced();
      launched(array_team<Real, WarpGroup>, size, lanes).expect_reduced();
    }
  }
}

TYPED_TEST(CudaTeams, Blocks) {
  using Real = TypeParam;
  for (const int threads : {64, 96, 160, 256}) {
    for (const Index size : {1, 33, 7 * threads + 1}) {
      SCOPED_TRACE(testing::Message() << size << " values, " << threads << " threads");
      launched(register_team<Real, BlockGroup>, size, threads).expect_reduced();
      launched(memory_team<Real, SharedTeam<TeamJob<Real>>>, size, threads).expect_reduced();
    }
  }
}

TYPED_TEST(CudaTeams, Grids) {
  using Real = TypeParam;
  for (const int blocks : {1, 2, 3}) {
    for (const Index size : {1, 33, 1000, 5003}) {
      SCOPED_TRACE(testing::Message() << size << " values, " << blocks << " blocks");
      launched(memory_team<Real, GridTeam<TeamJob<Real>>>, size, 96, blocks).expect_reduced();
      launched(array_team<Real, GridGroup<Real>>, size, 96, blocks).expect_reduced();
      if constexpr (std::is_same_v<Real, double>) {
        for (const int threads : {32, 96})
          launched(scanning_team, size, threads, blocks).expect_scanned();
      }
    }
  }
}

}  // namespace
}  // namespace bregot::detail::gpu
