// What a driver hands to the kernels of `NormaliserLayer`.
#pragma once

#include "kernels/common/variants.hpp"

namespace bregot::detail {

enum class LayerTask : std::uint8_t { forward, backward, loss, loss_backward };

template <class R>
struct NormaliserLayerJob {
  using Real = R;

  /// The columns that a team holds. Outputs replace inputs, but never the reference.
  enum Slot : std::uint8_t { value_slot, weight_slot, reference_slot, slots };
  /// The forward pass finds its weights in place of the scores.
  static constexpr int forward_reference_slot = weight_slot;
  static constexpr int scratch_slots = slots;

  LayerTask task = LayerTask::forward;
  Index problems = 0;
  Index learners = 0;
  Geometry<Real> geometry{};      ///< Its reference is the caller's, which may have any sum.
  Table<const Real> exponents{};  ///< Each row's q, in place of the geometry's.
  bool entmax = false;            ///< s″(1) is 1, and not q.

  Table<const Real> scores{};
  Table<const Real> weights{};
  Table<const Real> cotangents{};  ///< Of the weights, or of the losses.
  Table<const Real> targets{};
  Real ignored = 0;  ///< The target of rows without a loss.

  Table<Real> output{};  ///< The weights, the losses or the scores' gradient.
  Table<Real> reference_gradient{};
  Table<Real> exponent_gradient{};

  [[nodiscard]] constexpr int slots_used() const {
    return (task == LayerTask::forward ? 1 : 2) + (geometry.reference ? 1 : 0);
  }
  /// Whether a row may need a column of its own: the reference, scaled to sum 1.
  [[nodiscard]] constexpr bool needs_scratch() const { return bool{geometry.reference}; }
  /// Softmax, sparsemax or 1.5-entmax, whose derivatives need no logarithm.
  [[nodiscard]] constexpr bool elementary() const {
    return !exponents && !geometry.reference && geometry.form <= Form::square;
  }
};

template <class Real, LayerTask Task, Form Known = Form::any, bool Weighted = true>
struct LayerVariant : Variant<NormaliserLayerJob<Real>, Known, Weighted> {
  static constexpr LayerTask task = Task;
};

/// Calls `use` with the variant that runs `job`.
template <class Real, class Use>
auto with_variant(const NormaliserLayerJob<Real>& job, Use use) {
  using enum LayerTask;
  if (job.task == backward) return use(LayerVariant<Real, backward>{});
  if (job.task == loss) return use(LayerVariant<Real, loss>{});
  if (job.task == loss_backward) return use(LayerVariant<Real, loss_backward>{});
  const Form form = job.geometry.form;
  if (form == Form::entropy) return use(LayerVariant<Real, forward, Form::entropy>{});
  if (!job.elementary()) return use(LayerVariant<Real, forward>{});
  return form == Form::linear ? use(LayerVariant<Real, forward, Form::linear, false>{})
                              : use(LayerVariant<Real, forward, Form::square, false>{});
}

}  // namespace bregot::detail
