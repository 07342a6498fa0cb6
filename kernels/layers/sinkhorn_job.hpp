// What a driver hands to the kernel of `SinkhornLayer`, which works before and after the solver.
#pragma once

#include <array>

#include "kernels/common/jobs.hpp"

namespace bregot::detail {

/// A task's *items* are shared out among the teams. Side 0 is the targets, and side 1 the sources.
enum class SinkhornLayerTask : std::uint8_t {
  read_weights,     ///< For each problem and side.
  read_points,      ///< For each cost, side and dimension.
  take_potentials,  ///< For each problem and side. It also finds the marginals' gradients.
  row_costs,        ///< For each problem and target.
  conclude,         ///< For each problem.
  table_gradient,   ///< For each cost and `gradient_rows` targets.
  point_gradient,   ///< For each cost and point of one side.
};

/// So many rows of a table's gradient are found together, from one reading of the potentials.
inline constexpr int gradient_rows = 8;
/// So many entries of a plan's row are held at a time.
inline constexpr Index plan_tile = 512;

/// The value is a sum of *terms* W_α: the targets against the sources and, in the divergence, each
/// side against itself. Term t has the potentials 2t, over its targets, and 2t + 1.
template <class R>
struct SinkhornLayerJob {
  using Real = R;
  /// For the CPU's runner: an item is never split among threads, and is about this much work.
  static constexpr Index learners = plan_tile;
  static constexpr int scratch_slots = 0;
  /// A problem's columns. The first two kinds have one for each side.
  enum Column : std::uint8_t { weights = 0, slopes = 2, costs = 4, means, potentials };

  SinkhornLayerTask task = SinkhornLayerTask::read_weights;
  Index problems = 0;  ///< The task's items.
  int side = 0;        ///< For `point_gradient`.

  int terms = 1;
  Index fan = 1;  ///< So many problems in a row share a cost.
  std::array<Index, 2> sizes{};
  Index dimensions = 0;
  double alpha = 1;
  Table<const Real> table{};
  std::array<Table<const Real>, 2> points{};
  std::array<Table<const Real>, 2> marginals{};

  Index pitch = 0;
  double* columns = nullptr;      ///< [problems, `columns_each`, pitch], which start as zeros.
  double* coordinates = nullptr;  ///< [costs, 2, dimensions, pitch]

  Table<Real> values{};
  Table<Real> transport_costs{};
  Table<Real> to_save{};
  Table<const Real> saved{};
  Table<const Real> cotangents{};
  Table<Real> table_gradient{};
  std::array<Table<Real>, 2> point_gradients{};
  std::array<Table<Real>, 2> marginal_gradients{};

  static constexpr int side_of(int potential) { return potential < 2 ? potential : potential / 4; }
  static constexpr double factor_of(int term) { return term == 0 ? 1 : -0.5; }

  [[nodiscard]] constexpr Index columns_each() const { return potentials + 2 * Index{terms}; }
  [[nodiscard]] constexpr double* column(Index problem, int which) const {
    return columns + (problem * columns_each() + which) * pitch;
  }
  [[nodiscard]] constexpr double* cloud(Index cost, int which) const {
    return coordinates + (2 * cost + which) * dimensions * pitch;
  }
};

}  // namespace bregot::detail
