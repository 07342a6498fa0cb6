#include "src/screening/target_comparison.hpp"

#include <algorithm>
#include <cmath>

#include "src/screening/statistics.hpp"

namespace bregot::detail {
namespace {

std::vector<double> residuals(const PairedValues& paired, double ratio) {
  std::vector<double> found(paired.values.size());
  std::ranges::transform(paired.values, paired.targets, found.begin(),
                         [&](double value, double target) { return value / ratio - target; });
  return found;
}

}  // namespace

PairedValues::PairedValues(const SampleReader& sample, std::size_t column) {
  const std::optional<std::size_t> target = sample.target();
  values.reserve(sample.rows());
  targets.reserve(sample.rows());
  rows.reserve(sample.rows());
  for (std::size_t row = 0; target && row < sample.rows(); ++row) {
    const double value = sample.number(row, column);
    const double truth = sample.number(row, *target);
    if (std::isnan(value) || std::isnan(truth)) continue;
    values.push_back(value);
    targets.push_back(truth);
    rows.push_back(row);
  }
}

double PairedValues::error() const {
  std::vector<double> errors = residuals(*this, 1);
  for (double& error : errors) error = std::abs(error);
  return median_of(std::move(errors));
}

bool PairedValues::correlated(bool positive) const {
  const double mean = mean_of(values);
  const double target_mean = mean_of(targets);
  double products = 0;
  double squares = 0;
  double target_squares = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    products += (values[i] - mean) * (targets[i] - target_mean);
    squares += (values[i] - mean) * (values[i] - mean);
    target_squares += (targets[i] - target_mean) * (targets[i] - target_mean);
  }
  const double correlation = products / std::sqrt(squares * target_squares);
  const double chance = 1 / std::sqrt(static_cast<double>(values.size()));
  return (positive ? correlation : std::abs(correlation)) > std::min(2.5 * chance, 0.7);
}

bool Comparison::decimal_ratio() const {
  const double power = std::log10(ratio);
  return apart(5) && std::abs(power - std::round(power)) < 0.1;
}

TargetComparer::TargetComparer(const SampleReader& sample, double best_error)
    : sample_(&sample), best_error_(best_error) {
  const SampledColumn targets = sample.column(sample.target().value_or(0));
  const double margin = deviation_of(targets.values) / 10;
  std::ranges::sort(sorted_targets_ = targets.values);
  lowest_ = sorted_targets_.front() - margin;
  highest_ = sorted_targets_.back() + margin;
  discrete_ = count_distinct(targets.values) <= 10 && has_few_values(targets.values);
  std::vector<std::vector<double>> series(sample.series_count());
  for (std::size_t i = 0; i < targets.rows.size(); ++i) {
    series[sample.series_of(targets.rows[i])].push_back(targets.values[i]);
  }
  for (const std::vector<double>& values : series) {
    Band& band = bands_.emplace_back();
    if (values.empty()) continue;
    const double low = quantile_of(values, 0.1);
    const double high = quantile_of(values, 0.9);
    const double deviation = deviation_of(values);
    band.low = low > 0 ? low / 2 : std::min(2 * low, -deviation);
    band.high = high < 0 ? high / 2 : std::max(2 * high, deviation);
  }
}

bool TargetComparer::repeats_targets(const std::vector<double>& values, double ratio) const {
  if (!std::isnormal(ratio)) return false;
  const double unit = std::pow(10, std::round(std::log10(ratio)));
  const auto is_target = [&](double value) {
    const double margin = 1e-9 * std::abs(value / unit);
    const auto found = std::ranges::lower_bound(sorted_targets_, value / unit - margin);
    return found != sorted_targets_.end() && *found <= value / unit + margin;
  };
  return unit > 10 && 3 * std::ranges::count_if(values, is_target) >= 2 * std::ssize(values);
}

std::optional<Comparison> TargetComparer::compare(std::size_t column) const {
  const PairedValues paired(*sample_, column);
  if (paired.rows.empty()) return std::nullopt;
  Comparison found{paired.rows.size()};
  std::size_t plausible = 0;
  for (std::size_t i = 0; i < paired.rows.size(); ++i) {
    const Band& band = bands_[sample_->series_of(paired.rows[i])];
    const double value = paired.values[i];
    const bool within = value >= band.low && value <= band.high;
    if (within || std::abs(value - paired.targets[i]) <= 2 * best_error_) ++plausible;
  }
  found.plausible_share = static_cast<double>(plausible) / static_cast<double>(paired.rows.size());
  const double size = mean_distance(paired.targets, 0);
  const double deviation = deviation_of(paired.targets);
  const double error = paired.error();
  found.ratio = mean_distance(paired.values, 0) / size;
  found.variation = deviation_of(paired.values) / deviation;
  found.close = error <= std::max(3 * best_error_, deviation / 4);
  found.near = error <= size / 5;
  const auto tracks = [&](double ratio) {
    return std::isnormal(ratio) && deviation_of(residuals(paired, ratio)) < 0.7 * deviation;
  };
  found.tracks = tracks(1);
  found.tracks_rescaled = tracks(found.ratio);
  found.correlated = paired.correlated(true);
  found.repeats_targets = repeats_targets(paired.values, found.ratio);
  found.others_track = best_error_ > 0 && best_error_ < deviation / 3;
  return found;
}

}  // namespace bregot::detail
