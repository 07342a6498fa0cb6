// The doubly robust mean of one quantity, and its interval.
#pragma once

#include "bregot/route_log.hpp"

namespace bregot::detail::route_log {

/// The z for which a standard normal lies within ±z with this probability.
double normal_width(double level);

/// How far, in units of its scale, an outcome may lie from its prediction. `low` is not positive.
struct ResidualRange {
  double low = 0;
  double high = 0;
};

/// The mean of the predictions, corrected by the weighted mean of the residuals that were seen.
///
/// A residual counts in units of a scale: 1 for a loss, and for a cost its prediction, since a
/// model that costs 100 times as much is also 100 times as far off.
class WeightedMean {
 public:
  /// For each request: the prediction and the scale, both averaged over the policy's choices.
  void expect(double prediction, double scale = 1) {
    ++requests_;
    predicted_ += prediction;
    scale_ += scale;
  }
  /// The part of that scale which falls to a model without any outcome in the log.
  void expect_unseen(double scale) { unseen_ += scale; }
  /// The weight is the policy's chance of the model, over the log's chance of the outcome.
  void observe(double weight, double outcome, double prediction, double scale = 1);

  [[nodiscard]] double predicted() const { return predicted_ / requests_; }
  /// The number of equal weights that would be as good.
  [[nodiscard]] double effective_rows() const;
  /// The share of their expected sum that the weights lack beyond z standard errors, and at least
  /// the share of unseen models.
  [[nodiscard]] double unsupported(double z) const;
  /// An estimate of the mean prediction for that share.
  [[nodiscard]] double predicted_where_unsupported(double z) const;
  [[nodiscard]] RouteEstimate estimate(double z, ResidualRange range,
                                       ResidualRange unsupported_range) const;

 private:
  /// Sums of w, w r, w², w² r and w² r².
  struct Sums {
    double w = 0, wr = 0, ww = 0, wwr = 0, wwrr = 0;

    void add(double weight, double residual, double times);
  };

  double requests_ = 0;
  double predicted_ = 0;
  double scale_ = 0;
  double unseen_ = 0;
  double weighted_predictions_ = 0;
  Sums sums_;
};

/// The same for losses, which lie within a range.
RouteEstimate loss_estimate(const WeightedMean& mean, double z, std::array<double, 2> range);

}  // namespace bregot::detail::route_log
