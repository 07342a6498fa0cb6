#include "src/streams/combine/series_errors.hpp"

#include <algorithm>

namespace bregot::combining {
namespace {

constexpr auto horizon_in = &std::pair<Index, StoredTracker>::first;

}  // namespace

const StoredTracker* SeriesErrors::find(Index horizon) const {
  const auto found = std::ranges::lower_bound(horizons, horizon, {}, horizon_in);
  return found != horizons.end() && found->first == horizon ? &found->second : nullptr;
}

void SeriesErrors::add(Index horizon, double outcome, double forecast, double spread) {
  auto found = std::ranges::lower_bound(horizons, horizon, {}, horizon_in);
  if (found == horizons.end() || found->first != horizon)
    found = horizons.emplace(found, horizon, StoredTracker{});
  // Without an offset, a tracker only adds to its means.
  detail::calibration::PlaceMean unused;
  found->second.learn(detail::calibration::Tracked::radius, {}, {}, {},
                      detail::calibration::miss_of<double>(outcome, forecast, spread, false),
                      {&unused});
}

ErrorFit::ErrorFit(std::span<const SeriesErrors> all) : sizes_(all.size()), counts_(all.size()) {
  fit_sizes(all);
  std::map<Index, double> counts;
  for (std::size_t series = 0; series < all.size(); ++series) {
    if (sizes_[series] <= 0) continue;
    ++fitted_series_;
    for (const auto& [horizon, means] : all[series].horizons) {
      counts_[series] += means.seen;
      detail::calibration::add_to_mean(factors_[horizon], means.slow / sizes_[series],
                                       ++counts[horizon], INFINITY);
    }
  }
  fit_sizes(all);
}

// It adds nothing to a series' own errors unless there are other series, and other horizons.
ErrorFit::Mean ErrorFit::at(std::size_t series, Index horizon, double own) const {
  constexpr double most_errors = 3;
  return {sizes_[series] * factor(horizon),
          std::clamp(std::min(counts_[series] - own, fitted_series_ - 1), 0.0, most_errors)};
}

double ErrorFit::factor(Index horizon) const {
  const auto found = factors_.find(horizon);
  return found == factors_.end() ? 1 : found->second;
}

void ErrorFit::fit_sizes(std::span<const SeriesErrors> all) {
  for (std::size_t series = 0; series < all.size(); ++series) {
    double errors = 0;
    double factors = 0;
    for (const auto& [horizon, means] : all[series].horizons) {
      errors += means.seen * means.slow;
      factors += means.seen * factor(horizon);
    }
    sizes_[series] = factors > 0 ? errors / factors : 0;
  }
}

}  // namespace bregot::combining
