// The `kl` normaliser for an interleaved batch. Rows with bad data go to the general kernel.
#if defined(BREGOT_CPU_INTERLEAVED_NORMALISE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_NORMALISE_HPP
#undef BREGOT_CPU_INTERLEAVED_NORMALISE_HPP
#else
#define BREGOT_CPU_INTERLEAVED_NORMALISE_HPP
#endif

#include "kernels/cpu/interleaved.hpp"
#include "kernels/cpu/interleaved_batch.hpp"
#include "kernels/cpu/pack.hpp"
#include "kernels/rounds/rounds.hpp"
#include "kernels/simplex/generators.hpp"
#include "kernels/simplex/normalise.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
class InterleavedBatch<NormaliseJob<Real>> {
 public:
  using Job = NormaliseJob<Real>;

  BREGOT_HOT InterleavedBatch(const Job& job, const RowWorkspace<Real>& workspace,
                              Kernel<Job> general)
      : job_(job), workspace_(workspace), general_(general) {
    std::fill_n(score_.begin(), job.learners, LaneVector<Real>{});
  }

  BREGOT_FN void run(Index first, Index count, bool more) {
    using At = Place<Real>;
    const Index size = job_.learners;
    const LaneSet present = leading(count);
    move_rows(present, job_.scores, 0, first, size, score_.data());
    LaneVector<Real> top = filled(-infinity<Real>);
    LaneVector<Real> sum = filled<Real>(0);
    for (Index i = 0; i < size; ++i) {
      each_pack<Real>([&](At at) BREGOT_LAMBDA {
        at.set(top, max(at(top), at(score_[i])));
        at.set(sum, at(sum) + at(score_[i]));
      });
    }
    LaneSet usual = 0;
    each_pack<Real>([&](At at) BREGOT_LAMBDA {
      usual |= present & at.lane_set(at(sum) < infinity<Real> && at(top) > -infinity<Real>);
    });

    const Index next = first + interleaved_size<Real>;
    const bool dense = job_.scores.problem_stride == size && job_.weights.problem_stride == size;
    LaneVector<Real> mass = filled<Real>(0);
    for (Index i = 0; i < size; ++i) {
      if (more && dense) {
        fetch<interleaved_size<Real>>(&job_.scores.at(0, next), i);
        fetch<interleaved_size<Real>>(&job_.weights.at(0, next), i);
      }
      each_pack<Real>([&](At at) BREGOT_LAMBDA {
        at.set(score_[i], exp(at(score_[i]) - at(top)));
        at.set(mass, at(mass) + at(score_[i]));
      });
    }
    LaneVector<Real> ratio;
    each_pack<Real>([&](At at) BREGOT_LAMBDA { at.set(ratio, 1 / at(mass)); });
    for (Index i = 0; i < size; ++i) {
      each_pack<Real>([&](At at) BREGOT_LAMBDA { at.set(score_[i], at(score_[i]) * at(ratio)); });
    }
    move_rows(usual, job_.weights, 0, first, size, score_.data());

    each_lane(job_.constants ? usual : 0, [&](Index lane) BREGOT_LAMBDA {
      job_.constants.at(0, first + lane) =
          derivative(Entropy<Real>(job_.geometry), job_.geometry, ratio[lane]) - top[lane];
    });
    each_lane(present & ~usual, [&](Index lane) BREGOT_LAMBDA {
      general_(job_, {first + lane, first + lane + 1, 1}, workspace_, {});
    });
  }

 private:
  std::array<LaneVector<Real>, longest_interleaved> score_;
  const Job& job_;
  RowWorkspace<Real> workspace_;
  Kernel<Job> general_;
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
