// The normaliser and Sinkhorn with their gradients, for training.
//
// A *cotangent* is the gradient of the caller's objective in an output. A backward pass turns it
// into the gradients in the inputs, by the optimality conditions. Every array must be in the
// context's memory, and no output may overlap an input. The layers have no state, so threads may
// share one.
#pragma once

#include <optional>
#include <utility>

#include "bregot/context.hpp"
#include "bregot/divergence.hpp"
#include "bregot/view.hpp"

namespace bregot {

struct NormaliserLayerOptions {
  Divergence divergence{};
  /// Multiplies the scores by s″(1), which is q. `tsallis(q)` is then entmax with α = q.
  bool entmax = false;
  Index ignored_target = -100;  ///< A row with this target has a loss and gradients of 0.
};

/// What may differ from row to row, and be learned. Each view is optional.
template <Precision Real>
struct NormaliserParameters {
  /// w, for `kl` or a φ-divergence: [p] or [rows, p]. Each row is scaled to sum 1. A 0 masks its
  /// score, and has a gradient of 0.
  View<const Real> reference{};
  /// [rows] or [1], in place of the q of `tsallis` or `power`. They must be positive, and may be 1.
  View<const Real> exponents{};
};

/// The last two are optional. They have an entry for each row, even if the rows share the input.
template <Precision Real>
struct NormaliserGradients {
  View<Real> scores{};     ///< [rows, p]
  View<Real> reference{};  ///< [rows, p]
  View<Real> exponents{};  ///< [rows]
};

/// `Normaliser` and its Fenchel–Young loss, on [rows, p] scores. Calls queue work and never wait.
///
/// A score of -inf gets weight 0, and a row of them all zeros. A row with a NaN or +inf gets NaN,
/// as under softmax. A bad reference, exponent or target is an `ArgumentError` on the CPU. A GPU
/// would have to wait for that, so there the row gets NaN.
template <Precision Real>
class BREGOT_API NormaliserLayer {
 public:
  explicit NormaliserLayer(Context context, const NormaliserLayerOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  void forward(View<const Real> scores, const NormaliserParameters<Real>& parameters,
               View<Real> weights) const;
  /// `weights` are those of `forward`, and `cotangents` has their shape.
  void backward(View<const Real> weights, const NormaliserParameters<Real>& parameters,
                View<const Real> cotangents, const NormaliserGradients<Real>& gradients) const;

  /// max over ρ of ⟨ρ − δ_k, y⟩ + Φ(δ_k) − Φ(ρ), from the weights of `forward`. `targets` has each
  /// row's index k, and `losses` is [rows] too. A row that is wholly masked has a loss of 0.
  void loss(View<const Real> scores, View<const Real> weights,
            const NormaliserParameters<Real>& parameters, View<const Real> targets,
            View<Real> losses) const;
  /// `cotangents` is [rows].
  void loss_backward(View<const Real> weights, const NormaliserParameters<Real>& parameters,
                     View<const Real> targets, View<const Real> cotangents,
                     const NormaliserGradients<Real>& gradients) const;

 private:
  Context context_;
  NormaliserLayerOptions options_;
};

struct SinkhornLayerOptions {
  double alpha = 0;  ///< It has no default, since one that followed the cost would have a gradient.
  bool debiased = false;              ///< The value is `Sinkhorn::divergence`, and not W_α.
  std::optional<double> tolerance{};  ///< As in `SinkhornOptions`.
  Index max_iterations = 10000;
};

/// B problems, under G tables or G pairs of clouds. G divides B, and each cost serves B / G
/// problems in a row. Inputs may lack their first axis, and are then shared.
template <class T>
struct SinkhornArrays {
  View<T> cost{};           ///< [G, targets, sources]
  View<T> target_points{};  ///< [G, targets, dimensions], for the squared distance.
  View<T> source_points{};  ///< [G, sources, dimensions]
  View<T> target{};         ///< ρ, [B, targets], which is scaled to sum 1. Left out: uniform.
  View<T> source{};         ///< π, [B, sources], likewise.
};

/// Sinkhorn's value or divergence. Each call allocates.
template <Precision Real>
class BREGOT_API SinkhornLayer {
 public:
  SinkhornLayer(Context context, const SinkhornLayerOptions& options)
      : context_(std::move(context)), options_(options) {}

  /// `values` is [B]. `saved` is for the backward pass: [B, 2, targets + sources], or with 6 for 2
  /// if the value is debiased. `transport_costs` is optional, and gets ⟨C, Λ⟩ for the plan between
  /// the two sides. Waits for each solve, and throws `DataError` for bad marginals or a solve that
  /// has not converged, so no gradient can come from one.
  void forward(const SinkhornArrays<const Real>& inputs, View<Real> values, View<Real> saved,
               View<Real> transport_costs = {}) const;
  /// `cotangents` is [B]. Finds the gradients that are given a view, and does not wait.
  void backward(const SinkhornArrays<const Real>& inputs, View<const Real> saved,
                View<const Real> cotangents, const SinkhornArrays<Real>& gradients) const;

 private:
  Context context_;
  SinkhornLayerOptions options_;
};

}  // namespace bregot
