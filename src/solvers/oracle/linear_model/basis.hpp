#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "src/solvers/oracle/linear_model/design.hpp"
#include "src/solvers/oracle/linear_model/scaling.hpp"

namespace bregot::hindsight {

/// How orthogonal columns were made from a design's own.
struct Basis {
  /// A column of the design, as known from the triangle R of its QR decomposition.
  struct Column {
    std::size_t index = 0;
    double share = 1;    ///< The factor under which its rounding is that of numbers of size 1.
    Vector rest;         ///< Its column of R, less its parts along the basis so far.
    Vector coordinates;  ///< The sizes of those parts.
    double length = 0;   ///< Of `rest`.
  };

  std::size_t old_width = 0;
  std::vector<Column> columns;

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
