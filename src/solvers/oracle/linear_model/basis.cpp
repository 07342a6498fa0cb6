#include "src/solvers/oracle/linear_model/basis.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace bregot::hindsight {
namespace {

// Some hundred roundings, since spreadsheets save only 15 digits.
constexpr double least_independence = 1e-13;

using Column = Basis::Column;

/// Folds the tile's rows into R by Householder reflections, and empties it.
void absorb(Tile& tile, std::vector<Column>& columns) {
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const Values below = tile.column(k);
    const double squares = dot(below, below);
    if (squares < 1e-200) continue;  // Nothing but rounding, whose reciprocal could overflow.
    double& diagonal = columns[k].rest[k];
    const double length = std::copysign(std::sqrt(diagonal * diagonal + squares), diagonal);
    const double head = diagonal + length;
    for (std::size_t j = k + 1; j < columns.size(); ++j) {
      double& entry = columns[j].rest[k];
      const double share = (head * entry + dot(below, tile.column(j))) / (head * length);
      entry -= share * head;
      add_multiple(tile.column(j), -share, below);
    }
    diagonal = -length;
  }
  tile.clear();
}

/// Products of the columns themselves would lose half the digits.
std::vector<Column> triangle(Design& design, std::span<const Scale> scales) {
  std::vector<Column> columns(design.width());
  for (Column& column : columns) column.rest.resize(columns.size());
  Tile tile(columns.size());
  const double factor = 1 / std::sqrt(static_cast<double>(design.rows()));
  design.pass([&](Values features, double) {
    double size = 1;
    for (const double value : features) size = std::max(size, std::abs(value));
    if (tile.add(features, factor / size)) absorb(tile, columns);
  });
  absorb(tile, columns);
  for (std::size_t k = 0; k < columns.size(); ++k) {
    columns[k].index = k;
    columns[k].share = scales[k].share();
    for (double& entry : columns[k].rest) entry *= columns[k].share;
  }
  return columns;
}

/// Gram–Schmidt, always on the column that has the most left.
std::vector<Column> independent(std::vector<Column> columns) {
  std::vector<Column> basis;
  while (!columns.empty()) {
    for (Column& column : columns) column.length = norm(column.rest);
    std::swap(*std::ranges::max_element(columns, {}, &Column::length), columns.back());
    if (columns.back().length <= least_independence) break;
    const Column& pivot = basis.emplace_back(std::move(columns.back()));
    columns.pop_back();
    for (Column& column : columns) {
      const double part =
          column.coordinates.emplace_back(dot(pivot.rest, column.rest) / pivot.length);
      add_multiple(column.rest, -part / pivot.length, pivot.rest);
    }
  }
  return basis;
}

}  // namespace

Vector Basis::restore(Vector model) const {
  Vector old(old_width);
  for (std::size_t k = columns.size(); k-- > 0;) {
    const double part = model[k] / columns[k].length;
    old[columns[k].index] = part * columns[k].share;
    add_multiple(model, -part, columns[k].coordinates);
  }
  return old;
}

Basis orthogonalise(Design& design, std::span<const Scale> scales) {
  std::vector<Column> basis = independent(triangle(design, scales));
  design.spend(1.5 * static_cast<double>(design.rows() * design.width() * design.width()));
  design.rewrite(basis.size(), [&](Values features, double target, std::span<double> changed) {
    for (std::size_t k = 0; k < basis.size(); ++k) {
      const Column& column = basis[k];
      const double value = features[column.index] * column.share;
      changed[k] = (value - dot(column.coordinates, changed)) / column.length;
    }
    return target;
  });
  return {scales.size(), std::move(basis)};
}

}  // namespace bregot::hindsight
