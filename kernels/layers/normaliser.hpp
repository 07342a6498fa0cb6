// The tasks of `NormaliserLayer`.
#if defined(BREGOT_LAYERS_NORMALISER_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_LAYERS_NORMALISER_HPP
#undef BREGOT_LAYERS_NORMALISER_HPP
#else
#define BREGOT_LAYERS_NORMALISER_HPP
#endif

#include "kernels/layers/backward.hpp"
#include "kernels/layers/forward.hpp"
#include "kernels/layers/loss.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Variant, RowTeam Team, class Real>
BREGOT_FN void run(Team& team, const NormaliserLayerJob<Real>& job, Share share) {
  if constexpr (Variant::task == LayerTask::forward) run_forward<Variant>(team, job, share);
  if constexpr (Variant::task == LayerTask::backward) run_backward(team, job, share);
  if constexpr (Variant::task == LayerTask::loss) run_loss(team, job, share);
  if constexpr (Variant::task == LayerTask::loss_backward) run_loss_backward(team, job, share);
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
