#include "src/streams/route_log/weighted_mean.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace bregot::detail::route_log {

double normal_width(double level) {
  double low = 0;
  double high = 10;
  for (int step = 0; step < 60; ++step) {
    const double middle = (low + high) / 2;
    (std::erf(middle / std::numbers::sqrt2) < level ? low : high) = middle;
  }
  return high;
}

void WeightedMean::Sums::add(double weight, double residual, double times) {
  w += times * weight;
  wr += times * weight * residual;
  ww += times * weight * weight;
  wwr += times * weight * weight * residual;
  wwrr += times * weight * weight * residual * residual;
}

void WeightedMean::observe(double weight, double outcome, double prediction, double scale) {
  sums_.add(weight * scale, (outcome - prediction) / scale, 1);
  weighted_predictions_ += weight * scale * prediction;
}

double WeightedMean::effective_rows() const {
  return sums_.ww > 0 ? sums_.w * sums_.w / sums_.ww : 0;
}

double WeightedMean::unsupported(double z) const {
  const double lack = std::max(0.0, 1 - sums_.w / scale_);
  const double variance = (sums_.ww - sums_.w * sums_.w / requests_) / (scale_ * scale_);
  const double shown = std::sqrt(std::max(0.0, lack * lack - z * z * std::max(0.0, variance)));
  return std::clamp(unseen_ / scale_, shown, 1.0);
}

double WeightedMean::predicted_where_unsupported(double z) const {
  const double share = unsupported(z);
  if (share == 0 || sums_.w == 0) return predicted();
  return (predicted() - (1 - share) * weighted_predictions_ / sums_.w) / share;
}

RouteEstimate WeightedMean::estimate(double z, ResidualRange range,
                                     ResidualRange unsupported_range) const {
  const auto corrected = [&](double residual) {
    return (predicted_ + scale_ * residual) / requests_;
  };
  if (sums_.ww == 0) return {corrected(0), corrected(range.low), corrected(range.high)};

  // A few heavy rows may agree by chance. As in the interval of Agresti and Coull, z² / 2 made-up
  // rows at each end of the range keep the variance from vanishing.
  Sums padded = sums_;
  for (const double end : {range.low, range.high}) padded.add(sums_.ww / sums_.w, end, z * z / 2);
  const double centre = padded.wr / padded.w;
  const double squares = padded.wwrr - 2 * centre * padded.wwr + centre * centre * padded.ww;
  const double margin = z * std::sqrt(std::max(0.0, squares)) / padded.w;

  // What the log does not support keeps its prediction, and may be anywhere in its range.
  const double blind = unsupported(z);
  const double residual = (1 - blind) * sums_.wr / sums_.w;
  return {corrected(residual),
          corrected(std::min(residual, std::lerp(centre - margin, unsupported_range.low, blind))),
          corrected(std::max(residual, std::lerp(centre + margin, unsupported_range.high, blind)))};
}

RouteEstimate loss_estimate(const WeightedMean& mean, double z, std::array<double, 2> range) {
  const auto [low, high] = range;
  const double usual = mean.predicted();
  // A router tries unknown models because it predicts low losses for them, which leaves more room
  // above. That prediction is only estimated, so it may widen the range but not narrow it.
  const double unknown = std::clamp(mean.predicted_where_unsupported(z), low, high);
  const RouteEstimate found =
      mean.estimate(z, {low - usual, high - usual},
                    {low - std::max(usual, unknown), high - std::min(usual, unknown)});
  return {std::clamp(found.value, low, high), std::clamp(found.low, low, high),
          std::clamp(found.high, low, high)};
}

}  // namespace bregot::detail::route_log
