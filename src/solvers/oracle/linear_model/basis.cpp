#include "src/solvers/oracle/linear_model/basis.hpp"

#include <algorithm>
#include <cmath>

namespace bregot::hindsight {
namespace {

// Some hundred roundings, since spreadsheets save only 15 digits.
constexpr double least_independence = 1e-13;

}  // namespace

Vector Basis::restore(Vector model) const {
  Vector old(shares.size());
  for (std::size_t k = columns.size(); k-- > 0;) {
    const double part = model[k] / columns[k].diagonal;
    old[columns[k].index] = part * shares[columns[k].index];
    add_multiple(model, -part, columns[k].above);
  }
  return old;
}

Basis orthogonalise(Design& design, std::span<const Scale> scales) {
  // Products of the columns themselves would lose half the digits.
  detail::StreamingQr qr(design.width());
  const double factor = 1 / std::sqrt(static_cast<double>(design.rows()));
  design.pass([&](Values features, double) {
    double size = 1;
    for (const double value : features) size = std::max(size, std::abs(value));
    qr.add(features, factor / size);
  });
  Basis basis;
  for (const Scale& scale : scales) basis.shares.push_back(scale.share());
  basis.columns = qr.pivoted(basis.shares, least_independence);
  design.spend(1.5 * static_cast<double>(design.rows() * design.width() * design.width()));

  design.rewrite(basis.columns.size(),
                 [&](Values features, double target, std::span<double> changed) {
                   for (std::size_t k = 0; k < changed.size(); ++k) {
                     const detail::PivotColumn& column = basis.columns[k];
                     const double value = features[column.index] * basis.shares[column.index];
                     changed[k] = (value - dot(column.above, changed)) / column.diagonal;
                   }
                   return target;
                 });
  return basis;
}

}  // namespace bregot::hindsight
