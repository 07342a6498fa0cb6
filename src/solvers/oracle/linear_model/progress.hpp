#pragma once

#include <cmath>
#include <limits>

#include "src/solvers/oracle/linear_model/design.hpp"
#include "src/solvers/oracle/linear_model/solution.hpp"

namespace bregot::hindsight {

/// Under the hinge and logistic losses, a row on the wrong side costs at least log 2. So a total
/// below this proves that the labels are separable, and then the least loss is 0.
inline constexpr double separated = 0.5;

/// So large that its scores show the features' rounding, which could pass for a separation.
inline bool runs_away(Values model) { return norm(model) > 1e12; }

/// How far a convex loss with this gradient can fall within a model's own size.
inline double room_to_fall(Values gradient, Values model) {
  return norm(gradient) * (1 + norm(model));
}

/// Decides when a solver stops, and whether it has then converged.
class Progress {
 public:
  explicit Progress(const Design& design) : design_(&design), model_(design.width()) {}

  /// Takes a model, its loss, and how far above the least that may be. False once it is time to
  /// stop.
  bool record(Values model, double loss, double gap) {
    if (!std::isfinite(loss + gap)) return false;
    // A feature with a wild value can hide a long way down, which shows only by going there.
    if (loss < floor_ - accepted_gap * loss) gap_ = infinity;
    idle_ = gap < gap_ / 2 ? 0 : idle_ + 1;
    if (loss < least_) {
      least_ = loss;
      model_.assign(model.begin(), model.end());
    }
    if (gap < gap_) {
      gap_ = gap;
      floor_ = loss - gap;
    }
    if (gap_ <= sought_gap * least_ || (converged() && idle_ >= patience)) return false;
    return ++steps_ < most_steps && !design_->exhausted();
  }

  [[nodiscard]] Solution result() const {
    return {.model = model_,
            .loss = least_,
            .gap = gap_,
            .converged = converged(),
            .cut_short = design_->exhausted()};
  }

 private:
  [[nodiscard]] bool converged() const { return gap_ < accepted_gap * least_; }

  static constexpr double infinity = std::numeric_limits<double>::infinity();
  static constexpr int patience = 4;
  static constexpr int most_steps = 300;

  const Design* design_;
  Vector model_;  // The one with the least loss.
  double least_ = infinity;
  double gap_ = infinity;     // The least so far,
  double floor_ = -infinity;  // and the least loss that it allowed.
  int idle_ = 0;
  int steps_ = 0;
};

}  // namespace bregot::hindsight
