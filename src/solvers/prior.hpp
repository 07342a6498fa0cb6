#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "bregot/divergence.hpp"
#include "src/core/buffer.hpp"
#include "src/solvers/generator.hpp"

namespace bregot::detail {

/// Validated weights on the host: one row for all problems, or one each, summing to 1.
class Distribution {
 public:
  /// Empty `values` mean uniform. Positive weights below `floor` are raised to it.
  /// `what` names the option in errors.
  Distribution(std::span<const double> values, Index problems, Index learners, double floor,
               std::string_view what);

  [[nodiscard]] Index learners() const { return learners_; }
  [[nodiscard]] bool uniform() const { return values_.empty(); }
  /// The number of distinct rows.
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index row_of(Index problem) const { return rows_ == 1 ? 0 : problem; }
  [[nodiscard]] double at(Index row, Index learner) const {
    return uniform() ? even_ : values_[static_cast<std::size_t>(row * learners_ + learner)];
  }
  /// The row's weights; for a uniform one, its single value.
  [[nodiscard]] std::span<const double> distinct(Index row) const;
  [[nodiscard]] double least_positive(Index row) const;

  /// Uploads `map(row, weight)` for every weight, and points `table` at the copy.
  template <class Real, class Map>
  Buffer<Real> upload(Backend& backend, Table<const Real>& table, Map map) const {
    std::vector<Real> mapped(values_.size());
    for (std::size_t k = 0; k < mapped.size(); ++k) {
      mapped[k] = static_cast<Real>(map(static_cast<Index>(k) / learners_, values_[k]));
    }
    Buffer<Real> buffer(backend, mapped);
    table = {buffer.data(), 0, rows_ == 1 ? 0 : learners_, 1};
    return buffer;
  }

 private:
  std::vector<double> values_;
  Index learners_;
  Index rows_ = 1;
  double even_;
};

/// Throws unless the sizes are positive and their product can be an index.
void require_sizes(Index problems, Index learners, std::string_view problems_name);

/// The least positive weight whose inverse, squared, is still finite in this precision.
template <class Real>
double weight_floor();

/// A divergence with its weights w, in a back end's memory.
template <class Real>
struct DeviceGeometry {
  /// With `weighted`, w is `weights`; otherwise it is 1.
  DeviceGeometry(Backend& backend, const Divergence& divergence, const Distribution& weights,
                 bool weighted);

  Geometry<Real> geometry;
  Buffer<Real> reference;
};

}  // namespace bregot::detail
