#pragma once

#include <memory>
#include <string>

#include "bregot/view.hpp"

namespace bregot {

class Context;

namespace detail {
class CostModel;
struct Access;
}  // namespace detail

/// C(i, j), the cost of moving mass from source j to target i. It copies its data, never
/// changes, and is cheap to copy.
class BREGOT_API Cost {
 public:
  [[nodiscard]] Index targets() const noexcept;
  [[nodiscard]] Index sources() const noexcept;
  [[nodiscard]] double operator()(Index target, Index source) const;

  /// The largest finite cost less the least. For `squared_cost`, the bound that the criteria's
  /// bounding box gives.
  [[nodiscard]] double range() const noexcept;
  /// The α used where none is given: a twentieth of the range, or 1 if that is 0.
  [[nodiscard]] double default_alpha() const noexcept;
  /// "matrix", "absolute", "increase", "signed" or "squared".
  [[nodiscard]] std::string name() const;

 private:
  friend detail::Access;
  explicit Cost(std::shared_ptr<const detail::CostModel> model);

  std::shared_ptr<const detail::CostModel> model_;
};

/// From a table [targets, sources]. It may be asymmetric or negative, and +inf forbids a move; but
/// every source needs a target that it may move to.
BREGOT_API Cost matrix_cost(View<const double> costs);
BREGOT_API Cost matrix_cost(View<const float> costs);
/// The same from a table that may be on the context's device. The copy then stays there, for that
/// context's solvers, and the context's stream must outlive the cost. Waits.
BREGOT_API Cost matrix_cost(const Context& context, View<const double> costs);
BREGOT_API Cost matrix_cost(const Context& context, View<const float> costs);

// Costs of d, the target's criterion less the source's. Without `sources`, the targets are the
// sources too. The first three take O(p) time and memory wherever they are used.

/// |d|
BREGOT_API Cost absolute_cost(View<const double> criteria, View<const double> sources = {});
/// max(d, 0)
BREGOT_API Cost increase_cost(View<const double> criteria, View<const double> sources = {});
/// d
BREGOT_API Cost signed_cost(View<const double> criteria, View<const double> sources = {});
/// d², or with criteria of shape [p, dimensions], the squared distance.
BREGOT_API Cost squared_cost(View<const double> criteria, View<const double> sources = {});

}  // namespace bregot
