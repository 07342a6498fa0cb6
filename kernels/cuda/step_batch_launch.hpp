// The kernels that take a batch of transport steps from one matrix product to the next, and their
// argument beside the job. Plain C++, shared with the host code.
#pragma once

#include "kernels/cuda/launch.hpp"
#include "kernels/transport/newton_progress.hpp"
#include "kernels/transport/workspace_layout.hpp"

namespace bregot::detail::gpu {

/// A problem's columns, in the place of a workspace's cost columns. With K as it is stored:
enum class BatchColumn : std::uint8_t {
  scale,      ///< s, such that u = Kᵀ (s ρ) and d = s K (π / u).
  operand,    ///< Of the next product.
  product,    ///< The last one.
  inverse,    ///< 1 / u, or 0 for a source without mass.
  curvature,  ///< π / u²
};

/// What a problem keeps between kernels, beside its columns.
struct BatchedStep {
  bool running = false;
  double least = 0;  ///< Of the losses.
  double top = 0;    ///< s is exp(v − the kernel's offset − top).
  Outcome outcome{};
  NewtonProgress progress{};
};

/// Each follows a product, but for the first. Newton's method has `begin`, and then `judge`.
enum class StepPhase : std::uint8_t {
  begin,   ///< Reads the problem.
  divide,  ///< Follows the closed form's first product with K⁻¹.
  weigh,   ///< Follows its second.
  sum,     ///< Follows the product that gives u.
  judge,   ///< Follows the product that gives d.
};

/// A launch has a block of one warp for each problem from `first` on.
struct StepBatchLaunch {
  StepPhase phase = StepPhase::begin;
  Index first = 0;
  WorkspaceLayout layout;
  double* memory = nullptr;            ///< A workspace for each block.
  BatchedStep* steps = nullptr;        ///< One for each block.
  HeadStart* head_starts = nullptr;    ///< One for each problem of the job.
  const double* transposed = nullptr;  ///< The stored kernel, with a row for each target.
};

const void* closed_form_batch_kernel();
const void* newton_batch_kernel();

}  // namespace bregot::detail::gpu
