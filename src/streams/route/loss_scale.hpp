// The origin and the unit in which losses are learned. The priors and the price suit losses that
// spread over about one unit, but a caller's range is often a safe bound that is far wider.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "src/core/checkpoint/list_visitor.hpp"

namespace bregot::detail::route {

class LossScale {
 public:
  LossScale() = default;
  explicit LossScale(std::array<double, 2> range)
      : range_(range), origin_(range[0]), unit_(width()), least_(range[1]), most_(range[0]) {}

  [[nodiscard]] const std::array<double, 2>& range() const { return range_; }
  [[nodiscard]] double unit() const { return unit_; }
  [[nodiscard]] double scaled(double loss) const { return (loss - origin_) / unit_; }
  [[nodiscard]] double unscaled(double estimate) const {
    return std::clamp(origin_ + unit_ * estimate, range_[0], range_[1]);
  }

  /// Notes a loss. Once, if the first ones use little of the range, it takes their span as the unit
  /// and returns true.
  bool narrows_at(double loss) {
    if (count_ >= first_losses && least_ < most_) return false;
    least_ = std::min(least_, loss);
    most_ = std::max(most_, loss);
    const double span = most_ - least_;
    if (++count_ < first_losses || span == 0 || span > widest_span * unit_) return false;
    origin_ = least_;
    unit_ = std::max(span, least_unit * unit_);
    return true;
  }

  /// Widens the unit, up to the range, if the losses have so many times the variance that suits it.
  /// Returns the factor.
  double widen(double variance_ratio) {
    if (variance_ratio <= largest_variance_ratio) return 1;
    const double before = unit_;
    unit_ = std::min(unit_ * std::sqrt(variance_ratio), width());
    return unit_ / before;
  }

  void visit_state(ListVisitor& lists) {
    lists("least_allowed", range_[0]);
    lists("most_allowed", range_[1]);
    lists("origin", origin_);
    lists("unit", unit_);
    lists("count", count_);
    lists("least", least_);
    lists("most", most_);
    lists.require(std::isfinite(origin_) && unit_ > 0 && unit_ <= width());
  }

 private:
  static constexpr Index first_losses = 20;
  static constexpr double widest_span = 0.5;
  static constexpr double least_unit = 1e-100;  // So that no squared error overflows.
  static constexpr double largest_variance_ratio = 4;

  [[nodiscard]] double width() const { return range_[1] - range_[0]; }

  std::array<double, 2> range_{0, 1};
  double origin_ = 0;
  double unit_ = 1;
  // Of the first losses.
  Index count_ = 0;
  double least_ = 0;
  double most_ = 0;
};

}  // namespace bregot::detail::route
