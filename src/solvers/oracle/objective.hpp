#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "src/solvers/oracle/linear_model/interior_point.hpp"
#include "src/solvers/oracle/linear_model/solution.hpp"
#include "src/solvers/oracle/record.hpp"

namespace bregot::hindsight {

/// Every loss as one function, the same in all rounds, of an affine map of the forecast.
class Objective {
 public:
  struct Affine {
    double factor = 1;
    double origin = 0;

    [[nodiscard]] double operator()(double forecast) const { return factor * (forecast - origin); }
  };

  explicit Objective(const Record& record) {
    for (std::size_t t = 0; t < record.rows(); ++t) maps.push_back(map_of(record.loss_at(t)));
    const ScalarLoss loss = record.loss_at(0);
    switch (loss.kind) {
      case LossKind::square:
        break;
      case LossKind::logistic:
        smooth = {LossKind::logistic, 0, 1};
        break;
      case LossKind::log:
      case LossKind::log_wealth:
        smooth = {LossKind::log_wealth, 0, 1};
        break;
      case LossKind::hinge:
        kink = Kink{0, 1};
        break;
      case LossKind::pinball:
        kink = Kink{loss.level - 1, loss.level};
        break;
      case LossKind::absolute:
      case LossKind::percentage:
        kink = Kink{};
    }
    least_scale_ = in_nats() ? 1 : 1e-4 * typical_total(record);
  }

  [[nodiscard]] double operator()(double value) const {
    return kink ? (*kink)(value) : smooth(value);
  }
  [[nodiscard]] double slope(double value) const {
    return kink ? kink->slope(value) : smooth.slope(value);
  }
  [[nodiscard]] bool logarithmic() const { return smooth.kind == LossKind::log_wealth; }
  /// Whether losses are in nats, rather than in the data's units.
  [[nodiscard]] bool in_nats() const { return smooth.kind != LossKind::square; }
  /// What a gap is measured against, if the sizes of the rounds' losses sum to `size`. A perfect
  /// mixture needs no gap of exactly 0.
  [[nodiscard]] double gap_scale(double size) const { return std::max(size, least_scale_); }

  std::vector<Affine> maps;  ///< For each row.
  std::optional<Kink> kink;
  ScalarLoss smooth{LossKind::square, 0, 0};  ///< Unless there is a kink.

 private:
  /// The best learner's total, had all its mistakes been of their median size.
  static double typical_total(const Record& record) {
    Vector losses;
    for (std::size_t t = 0; t < record.rows(); ++t) {
      if (const double loss = record.loss(t, record.row(t)[record.least()]); loss > 0)
        losses.push_back(loss);
    }
    if (losses.empty()) return 0;
    const auto median = losses.begin() + (std::ssize(losses) - 1) / 2;
    std::ranges::nth_element(losses, median);
    return *median * static_cast<double>(losses.size());
  }

  static Affine map_of(const ScalarLoss& loss) {
    switch (loss.kind) {
      case LossKind::percentage:
        return {-1 / std::abs(loss.y), loss.y};
      case LossKind::hinge:
        return {-loss.y, loss.y};
      case LossKind::logistic:
        return {loss.y, 0};
      case LossKind::log:
      case LossKind::log_wealth:
        return loss.kind == LossKind::log && loss.y == 0 ? Affine{-1, 1} : Affine{};
      default:
        return {-1, loss.y};
    }
  }

  double least_scale_ = 1;
};

}  // namespace bregot::hindsight
