// The margins of one panel of dense models.
#if defined(BREGOT_CPU_LEARNER_PRODUCT_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_LEARNER_PRODUCT_HPP
#undef BREGOT_CPU_LEARNER_PRODUCT_HPP
#else
#define BREGOT_CPU_LEARNER_PRODUCT_HPP
#endif

#include "kernels/cpu/learner_access.hpp"
#include "kernels/cpu/learners.hpp"
#include "kernels/cpu/pack.hpp"
#include "kernels/learners/job.hpp"

namespace bregot::detail::BREGOT_TARGET::sets {

/// Adds the terms of `Count` features, `apart` from each other from the `first`, to a row's
/// margins.
template <Index Count, class Real>
BREGOT_HOT void add_features(const SetPlan<Real>& set, const Real* panel, const Real* x,
                             Index first, Index apart, Real* margins) {
  using P = Pack<Real>;
  std::array<P, Count> factors;
  BREGOT_UNROLL
  for (Index n = 0; n < Count; ++n) factors[n] = x[first + n * apart];
  const Index gap = apart * set.depth_stride();
  const Real* from = panel + first * set.depth_stride();
  for (Index k = 0; k < set.classes; ++k, from += set.panel, margins += set.pitch) {
    for (Index i = 0; i < set.panel; i += P::width) {
      P sum = load(margins + i);
      BREGOT_UNROLL
      for (Index n = 0; n < Count; ++n) sum = fma(load(from + n * gap + i), factors[n], sum);
      store(margins + i, sum);
    }
  }
}

/// One round is bound by memory, which serves a few long streams faster than one, or than many.
template <class Real>
BREGOT_FN void multiply_row(const LearnerJob<Real>& job, Index row, Index begin) {
  constexpr Index streams = 4;
  const SetPlan<Real> set = job.set;
  const Real* const panel = set.parameters + set.place(begin);
  const Real* const x = job.input_row(row);
  Real* const margins = job.tile_row(row) + begin;
  for (Index k = 0; k < set.classes; ++k) std::fill_n(margins + k * set.pitch, set.panel, Real(0));
  const Index run = set.depth / streams;
  for (Index j = 0; j < run; ++j) add_features<streams>(set, panel, x, j, run, margins);
  for (Index j = streams * run; j < set.depth; ++j) add_features<1>(set, panel, x, j, 0, margins);
}

inline constexpr Index block_rows = 4;
inline constexpr Index block_packs = 3;

/// Twelve packs of sums, which stay in registers. With each feature it also starts to bring `pace`
/// parameters from `ahead` on into the cache.
template <class Real>
BREGOT_HOT void multiply_block(const SetPlan<Real>& set, const Real* from, const Real* x,
                               Real* margins, const Real* ahead, Index pace) {
  using P = Pack<Real>;
  std::array<P, block_rows * block_packs> sums;
  BREGOT_UNROLL
  for (P& sum : sums) sum = Real(0);
  for (Index j = 0; j < set.depth; ++j, from += set.depth_stride()) {
    prefetch<false>(ahead, j * pace, pace);
    BREGOT_UNROLL
    for (Index n = 0; n < block_rows * block_packs; ++n) {
      sums[n] = fma(load(from + n % block_packs * P::width),
                    x[n / block_packs * set.input_pitch() + j], sums[n]);
    }
  }
  BREGOT_UNROLL
  for (Index n = 0; n < block_rows * block_packs; ++n) {
    store(margins + n / block_packs * set.row_size() + n % block_packs * P::width, sums[n]);
  }
}

/// One class's margins in the first `rows`. A strip of learners stays in the first cache for all of
/// them, and the next panel arrives from memory meanwhile, at an even pace.
template <class Real>
BREGOT_FN void multiply_blocks(const LearnerJob<Real> job, Index rows, const Real* from,
                               const Real* ahead, Real* margins) {
  constexpr Index strip = block_packs * Pack<Real>::width;
  const SetPlan<Real>& set = job.set;
  const Index pace = strip * block_rows / rows;
  for (Index i = 0; i < set.panel; i += strip) {
    for (Index row = 0; row < rows; row += block_rows) {
      multiply_block(set, from + i, job.input_row(row), margins + row * set.row_size() + i, ahead,
                     pace);
      if (ahead != nullptr) ahead += pace * set.depth;
    }
  }
}

template <class Real>
BREGOT_FN void multiply_panel(const LearnerJob<Real>& job, Gemm<Real>* gemm, Index begin) {
  static_assert(learner_grain % (block_packs * Pack<Real>::width) == 0);
  const SetPlan<Real> set = job.set;
  const Index blocked = gemm != nullptr ? job.rows : job.rows / block_rows * block_rows;
  for (Index k = 0; k < set.classes && blocked > 0; ++k) {
    const Real* const from = set.parameters + set.place(begin) + k * set.panel;
    Real* const margins = job.tile + k * set.pitch + begin;
    if (gemm != nullptr) {
      gemm(blas_column_major, blas_as_is, blas_as_is, static_cast<int>(set.panel),
           static_cast<int>(job.rows), static_cast<int>(set.depth), 1, from,
           static_cast<int>(set.depth_stride()), job.inputs, static_cast<int>(set.input_pitch()), 0,
           margins, static_cast<int>(set.row_size()));
      continue;
    }
    const Index next = begin + set.panel;
    const Real* const ahead =
        next < set.pitch ? set.parameters + set.place(next) + k * set.panel * set.depth : nullptr;
    multiply_blocks(job, blocked, from, ahead, margins);
  }
  for (Index row = blocked; row < job.rows; ++row) multiply_row(job, row, begin);
}

}  // namespace bregot::detail::BREGOT_TARGET::sets

#endif
