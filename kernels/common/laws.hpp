// Draws from the laws of parameters.
#if defined(BREGOT_COMMON_LAWS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_COMMON_LAWS_HPP
#undef BREGOT_COMMON_LAWS_HPP
#else
#define BREGOT_COMMON_LAWS_HPP
#endif

#include "bregot/learner_set.hpp"
#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"

namespace bregot::detail::BREGOT_TARGET::sets {

/// A draw from the key alone, so that neither the back end nor the number of learners changes it.
BREGOT_HOT double standard_draw(Law law, std::uint64_t seed, Index learner, Index index) {
  const std::uint64_t stream = ~seed;  // Apart from an aggregator's draws under the same seed.
  for (Index counter = index * 256;; counter += 2) {
    const double u = 2 * uniform(stream, learner, counter) - 1;
    if (law == Law::uniform) return u;
    // Marsaglia's polar method: a point in the disc, whose slope is a Cauchy draw.
    const double v = 2 * uniform(stream, learner, counter + 1) - 1;
    const double square = u * u + v * v;
    if (square >= 1 || v == 0) continue;
    return law == Law::cauchy ? u / v : u * std::sqrt(-2 * std::log(square) / square);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::sets

#endif
