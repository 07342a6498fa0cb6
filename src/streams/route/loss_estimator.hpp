// Predicts each model's loss, in the unit of a `LossScale`:
//
//   loss = m_i + (u + w_i)·x + noise
//
// The levels m and the shared slope u are one regression, and each model's own slope w_i another.
// A prediction takes w_i·x times the *trust*, which is its coefficient in the losses so far.
#pragma once

#include <vector>

#include "src/streams/route/regression.hpp"

namespace bregot::detail::route {

class LossEstimator {
 public:
  LossEstimator() = default;
  /// The prior expects dearer models to lose less, and models of like cost to be alike.
  LossEstimator(Values log_costs, std::size_t features);

  /// The new level starts from its prior, given what is known of the others, which stays as it is.
  void add_model(double log_cost);

  [[nodiscard]] std::size_t models() const { return models_.size(); }
  [[nodiscard]] std::size_t features() const { return joint_.size() - models(); }

  [[nodiscard]] double level(std::size_t model) const { return joint_.mean[model]; }
  [[nodiscard]] double deviation(std::size_t model) const;
  /// The level less a bonus for its uncertainty, which has little-known models tried. The `awaited`
  /// losses count as known, or a model would be tried again and again until the first one came.
  [[nodiscard]] double optimistic_level(std::size_t model, double awaited) const;
  /// u·x
  [[nodiscard]] double shared_effect(Values x) const;
  /// A column w_i for each model.
  [[nodiscard]] const PaddedMatrix& own_slopes() const { return own_slopes_; }
  [[nodiscard]] double trust() const;
  /// The factor on the scores before they are normalised. It grows with the evidence.
  [[nodiscard]] double sharpness() const;

  /// The variance of the noise, over that which the prior expects.
  [[nodiscard]] double noise_ratio() const;

  /// Lets the levels drift as much as they may over so many losses.
  void fade(double losses);
  void learn(std::size_t model, Values x, double loss);
  /// Goes back to the prior, without allocating.
  void restart();
  /// For a unit that is so many times larger. The estimates hold, but are less sure.
  void widen_unit(double factor);

  void visit_state(ListVisitor& lists);

 private:
  struct Model {
    double log_cost = 0;     // When it joined.
    double usual_level = 0;  // The mean of its level after each of its losses.
    Index losses = 0;
    Regression slope{};

    void visit_state(ListVisitor& lists);
  };

  [[nodiscard]] double prior_level(double log_cost) const;
  [[nodiscard]] double noise() const;
  void copy_own_slopes();
  void make_workspace();

  std::vector<Model> models_;
  Regression joint_;  // The levels, and then u.
  double log_cost_mean_ = 0;
  double log_cost_deviation_ = 1;
  // Sums over the losses, in which old ones fade.
  double count_ = 0;
  double squared_errors_ = 0;
  double effect_times_error_ = 0;
  double squared_effects_ = 0;

  PaddedMatrix own_slopes_;
  std::vector<double> joint_scratch_;
  std::vector<double> own_scratch_;
};

}  // namespace bregot::detail::route
