#pragma once

#include <span>
#include <vector>

#include "src/core/dense/dense.hpp"
#include "src/solvers/oracle/linear_model/design.hpp"
#include "src/solvers/oracle/linear_model/scaling.hpp"

namespace bregot::hindsight {

/// How orthogonal columns were made from a design's own.
struct Basis {
  /// For each of the design's columns, the factor under which its rounding is that of numbers of
  /// size 1.
  Vector shares;
  /// R in the QR decomposition of the columns that were kept, each times its share.
  std::vector<detail::PivotColumn> columns;

  /// The same model on the old columns, with 0 for those that were dropped.
  [[nodiscard]] Vector restore(Vector model) const;
};

/// Replaces the columns with orthogonal ones that span the same space and have a mean square of 1,
/// so that neither units nor collinearity reach the solvers.
///
/// `scales` have been applied. A column is dropped if only the rounding of its numbers tells it
/// from the others. A row with a number beyond 1 counts as if shrunk to that size, and so stays
/// large.
Basis orthogonalise(Design& design, std::span<const Scale> scales);

}  // namespace bregot::hindsight
