// The scores that can still have weight, packed at the start of each chunk, so that the solver's
// passes skip the rest.
#if defined(BREGOT_CPU_ACTIVE_SET_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_ACTIVE_SET_HPP
#undef BREGOT_CPU_ACTIVE_SET_HPP
#else
#define BREGOT_CPU_ACTIVE_SET_HPP
#endif

#include "kernels/cpu/pack.hpp"
#include "kernels/cpu/row_team.hpp"
#include "kernels/cpu/squeeze.hpp"
#include "kernels/cpu/threads.hpp"
#include "kernels/cpu/wide.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
class ActiveSet {
  using P = Pack<Real>;

 public:
  /// Starts as the whole row. `weights` may be null.
  BREGOT_HOT ActiveSet(CpuRowTeam<Real>& team, const Real* scores, const Real* weights)
      : team_(team), scores_(scores), weights_(weights) {}

  BREGOT_PASS void keep_from(Real cut_off) {
    const RowWorkspace<Real>& workspace = team_.workspace_;
    Real* const scores = workspace.columns + team_.scratch_slots_ * workspace.pitch;
    Real* const weights = scores + workspace.pitch;
    const Real* const old_scores = scores_;
    const Real* const old_weights = weights_;
    const Real* const next = team_.next_input_;
    for (Index chunk = team_.first_chunk_; chunk < team_.end_chunk_; ++chunk) {
      const auto [begin, end] = span(chunk);
      Index kept = begin;
      // In place after the first time: a store reaches no further than the pack just read.
      const auto sift = [&](auto at) BREGOT_LAMBDA {
        at.fetch_input();
        const P y = at(old_scores);
        const auto keep = at.or_else(y, not_a_number<Real>) >= cut_off;
        if (old_weights != nullptr) squeeze(at(old_weights), keep, weights + kept);
        kept += squeeze(y, keep, scores + kept);
      };
      Index index = begin;
      _Pragma("GCC unroll 4") for (; index + P::width <= end; index += P::width)
          sift(Cursor<Real, true>{index, 0, next, {}});
      if (index < end) sift(Cursor<Real, false>{index, end - index, next, {}});
      workspace.counts[chunk] = kept - begin;
    }
    scores_ = scores;
    if (weights_ != nullptr) weights_ = weights;
    packed_ = true;
  }

  /// Sums the `Count` packs that `terms(score, weight)` returns.
  template <int Count, class Terms>
  BREGOT_HOT std::array<Real, Count> sum(const Terms terms) {
    const Real* const scores = scores_;
    const Real* const weights = weights_;
    if (packed_) fetch_some_output();
    return team_.template reduce_chunks<Count, unroll_mode_of<Terms, Real>>(
        [=](auto at) {
          at.fetch_input();
          return terms(at(scores), weights != nullptr ? at(weights) : decltype(at(scores))(1));
        },
        [this](Index chunk) BREGOT_LAMBDA { return span(chunk); });
  }

 private:
  [[nodiscard]] BREGOT_HOT std::array<Index, 2> span(Index chunk) const {
    const Index begin = chunk * chunk_size;
    return {begin, packed_ ? begin + team_.workspace_.counts[chunk]
                           : std::min(begin + chunk_size, team_.size_)};
  }

  /// A pass over a few scores mostly waits on its own results, so memory can work meanwhile.
  BREGOT_HOT void fetch_some_output() {
    const Index count = std::min<Index>(768 / sizeof(Real), team_.size_ - fetched_);
    prefetch<true>(team_.next_output_, fetched_, count);
    fetched_ += count;
  }

  CpuRowTeam<Real>& team_;
  const Real* scores_;
  const Real* weights_;
  Index fetched_ = 0;
  bool packed_ = false;
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
