// The `kl` normaliser for an interleaved batch. Rows with bad data go to the general kernel.
#if defined(BREGOT_CPU_INTERLEAVED_NORMALISE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_NORMALISE_HPP
#undef BREGOT_CPU_INTERLEAVED_NORMALISE_HPP
#else
#define BREGOT_CPU_INTERLEAVED_NORMALISE_HPP
#endif

#include "kernels/cpu/dispatch.hpp"
#include "kernels/cpu/interleaved/team.hpp"
#include "kernels/cpu/interleaved/transpose.hpp"
#include "kernels/simplex/generators.hpp"
#include "kernels/simplex/normalise.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
class InterleavedNormaliser {
  using Job = NormaliseJob<Real>;
  using Scalar = Lanes<Real>;

 public:
  BREGOT_HOT InterleavedNormaliser(const Job& job, Arena& arena,
                                   const RowWorkspace<Real>& workspace, Kernel<Job> general)
      : job_(job), team_(job.learners, 1, arena), workspace_(workspace), general_(general) {}

  /// Takes `count` rows from `first` on. With `more`, a whole batch follows.
  BREGOT_FN void run(Index first, Index count, bool more) {
    constexpr Index lanes = lane_count<Real>;
    const Index size = job_.learners;
    const LaneSet present = leading(count);
    Scalar* const score = team_.scratch(0);
    move_rows(present, job_.scores, 0, first, size, score);
    auto [sum, top] =
        team_.template reduce<1>([=](auto at) { return std::array{at(score), at(score)}; });
    const LaneSet usual = present & where(sum < infinity<Real> && top > -infinity<Real>);

    const bool fetches =
        more && job_.scores.problem_stride == size && job_.weights.problem_stride == size;
    const Real* const next_scores = fetches ? &job_.scores.at(0, first + lanes) : nullptr;
    const Real* const next_weights = fetches ? &job_.weights.at(0, first + lanes) : nullptr;
    Scalar ratio = 1 / team_.template reduce<1>([=, top = top](auto at) {
      prefetch<false>(next_scores, at.index * lanes, lanes);
      prefetch<true>(next_weights, at.index * lanes, lanes);
      at.set(score, exp(at(score) - top));
      return std::array{at(score)};
    })[0];
    team_.each([=](auto at) { at.set(score, at(score) * ratio); });
    move_rows(usual, job_.weights, 0, first, size, score);

    each_lane(job_.constants ? usual : 0, [&, &top = top](Index lane) BREGOT_LAMBDA {
      job_.constants.at(0, first + lane) =
          derivative(Entropy<Real>(job_.geometry), job_.geometry, lane_of(ratio, lane)) -
          lane_of(top, lane);
    });
    each_lane(present & ~usual, [&](Index lane) BREGOT_LAMBDA {
      general_(job_, {first + lane, first + lane + 1, 1}, workspace_, {});
    });
  }

 private:
  const Job& job_;
  InterleavedTeam<Real> team_;
  RowWorkspace<Real> workspace_;
  Kernel<Job> general_;
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
