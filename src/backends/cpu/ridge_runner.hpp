// Shares the problems of a ridge regression out among threads.
#pragma once

#include <algorithm>

#include "kernels/cpu/ridge.hpp"
#include "kernels/cpu/threads.hpp"
#include "src/core/buffer.hpp"

namespace bregot::detail {

template <class Real>
class CpuRidgeRunner final : public Runner<RidgeJob<Real>> {
 public:
  CpuRidgeRunner(Backend& backend, const RidgeJob<Real>& job_template, int threads)
      : workers_(std::min<Index>(job_template.problems, threads)),
        pitch_(job_template.learners + 16),  // So that two rows share no cache line.
        rows_(backend, workers_ * pitch_) {}

  void run(const RidgeJob<Real>& job) override {
    job_ = &job;
    // Fewer entries than this to rotate do not pay for waking a thread.
    constexpr Index entries_for_thread = 16384;
    const Index useful = job.problems * job.state_size() * job.rounds / entries_for_thread;
    in_parallel(static_cast<int>(std::clamp<Index>(useful, 1, workers_)), &work, this);
  }

 private:
  static void work(void* context, ThreadRank thread) {
    const auto& self = *static_cast<const CpuRidgeRunner*>(context);
    const auto start = [&](int rank) { return self.job_->problems * rank / thread.size; };
    run_ridge(*self.job_, {start(thread.rank), start(thread.rank + 1), 1},
              self.rows_.data() + thread.rank * self.pitch_);
  }

  Index workers_;
  Index pitch_;
  Buffer<double> rows_;
  const RidgeJob<Real>* job_ = nullptr;
};

}  // namespace bregot::detail
