// Predicts what a call costs: the model's mean cost times the request's size, max(0.2, 1 + a·x).
// All models share a, since a long request is dear for each of them.
#pragma once

#include <algorithm>
#include <vector>

#include "src/streams/route/regression.hpp"

namespace bregot::detail::route {

class CostEstimator {
 public:
  explicit CostEstimator(std::size_t features = 0)
      : size_slope_(features, slope_variance), scratch_(features) {}

  void add_model(double usual_cost) {
    models_.push_back({.usual = usual_cost, .mean = usual_cost});
  }
  void reset_model(std::size_t model, double usual_cost) {
    models_[model] = {.usual = usual_cost, .mean = usual_cost};
  }

  [[nodiscard]] std::size_t models() const { return models_.size(); }
  [[nodiscard]] std::size_t features() const { return size_slope_.size(); }

  [[nodiscard]] double size(Values x) const {
    return std::max(least_size, 1 + dot(size_slope_.mean, x));
  }
  /// For a request of size 1.
  [[nodiscard]] double mean(std::size_t model) const { return models_[model].mean; }
  /// The most by which one of its calls has cost more than was reserved.
  [[nodiscard]] double overrun(std::size_t model) const { return models_[model].overrun; }

  void note_overrun(std::size_t model, double amount) {
    models_[model].overrun = std::max(models_[model].overrun, amount);
  }

  void learn(std::size_t model, Values x, double cost) {
    Model& own = models_[model];
    const double predicted_size = size(x);
    if (own.mean > 0) {
      const double error = std::min(cost / own.mean, largest_size) - 1 - dot(size_slope_.mean, x);
      size_slope_.fade(slope_fading, slope_variance);
      const double spread = 1 + std::max(size_slope_.project(x, scratch_), 0.0);
      size_slope_.observe(scratch_, spread, error);
    }
    own.sizes = std::min(own.sizes, remembered_calls) + predicted_size;
    own.mean += (cost - predicted_size * own.mean) / own.sizes;
  }

  /// A model that seems too dear is not called, and so would seem dear for ever. So after a call of
  /// another, its excess over what that one's real and usual costs suggest fades.
  void fade_others(std::size_t called, bool urgent) {
    const double kept = 1 - (urgent ? urgent_fading : usual_fading);
    const double ratio =
        models_[called].usual > 0 ? models_[called].mean / models_[called].usual : 1;
    for (Model& other : models_) {
      const double suggested = ratio * other.usual;
      if (&other == &models_[called] || other.mean <= suggested) continue;
      const double excess = kept * other.sizes * (other.mean - suggested);
      other.sizes = 1 + kept * (other.sizes - 1);
      other.mean = suggested + excess / other.sizes;
    }
  }

  void visit_state(ListVisitor& lists) {
    lists("models", models_);
    lists("size_slope", size_slope_);
    scratch_.resize(features());
  }

 private:
  static constexpr double least_size = 0.2;
  static constexpr double largest_size = 20;  // In what a learns from, against outliers.
  static constexpr double slope_variance = 0.1;
  static constexpr double slope_fading = 1e-7;
  static constexpr double remembered_calls = 1000;  // So that a change of price is followed.
  static constexpr double usual_fading = 1e-3;
  static constexpr double urgent_fading = 0.02;

  struct Model {
    double usual = 0;
    double mean = 0;
    double sizes = 1;  // Of the calls behind the mean. The usual cost counts as one.
    double overrun = 0;

    void visit_state(ListVisitor& lists) {
      lists("usual", usual);
      lists("mean", mean);
      lists("sizes", sizes);
      lists("overrun", overrun);
    }
  };

  std::vector<Model> models_;
  Regression size_slope_;
  std::vector<double> scratch_;
};

}  // namespace bregot::detail::route
