// Chooses how many threads share a factor of a ridge regression, and where the factors are kept.
#pragma once

#include "kernels/cuda/ridge_launch.hpp"
#include "src/backends/cuda/launch_planner.hpp"

namespace bregot::detail::gpu {

template <class Real>
class CudaRunner<RidgeJob<Real>> final : public Runner<RidgeJob<Real>> {
  using Job = RidgeJob<Real>;

 public:
  CudaRunner(Backend& backend, const Card& card, const Job& job)
      : learning_(backend, card, job.learners), playing_(backend, card, job.learners) {
    // Every lane repeats a rotation's root and quotients, so a factor has few, unless the warp has
    // lanes to spare.
    const auto wanted = std::max<Index>(job.learners / 4, warp_size / job.factors);
    const auto most = std::min<Index>(warp_size, ridge_threads / job.factors);
    launch_.lanes =
        static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp<Index>(wanted, 1, most))));
    const Index threads = divide_up(Index{launch_.lanes} * job.factors, warp_size) * warp_size;
    playing_.in_blocks(ridge_kernel<Real>(false), threads);

    const Index rows = job.factors * (job.learners + 1);
    const Index bytes = (job.factors * job.factor_size() + rows) * Index{sizeof(double)};
    const void* on_chip = ridge_kernel<Real>(true);
    if (learning_.allows(Regime::shared) && bytes <= learning_.reserve_shared(on_chip)) {
      learning_.in_blocks(on_chip, threads, bytes);
      return;
    }
    learning_.in_blocks(ridge_kernel<Real>(false), threads);
    learning_.limit_blocks(learning_.resident_blocks());
    rows_ = {backend, learning_.teams(job.problems) * rows};
    launch_.rows = rows_.data();
  }

  void run(const Job& job) override {
    // A round that is only played reads too little of the factors to bring them on chip.
    (job.learn ? learning_ : playing_).launch_with(job, launch_);
  }

 private:
  LaunchPlanner<Real> learning_;
  LaunchPlanner<Real> playing_;
  RidgeLaunch launch_;
  Buffer<double> rows_;
};

}  // namespace bregot::detail::gpu
