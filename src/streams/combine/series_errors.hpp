// How large one series' errors have been at each horizon.
#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "kernels/calibration/tracker.hpp"
#include "src/streams/combine/keys.hpp"

namespace bregot::combining {

/// Lists a tracker's members for a checkpoint.
struct StoredTracker : detail::calibration::Tracker {
  template <class Lists>
  void visit_state(Lists& lists) {
    list_members(*this, [&](const char* name, double& member) { lists(name, member); });
  }
};

struct SeriesErrors {
  /// In rising order of their horizons. They keep the means of the errors, and adjust nothing.
  std::vector<std::pair<Index, StoredTracker>> horizons;
  bool was_negative = false;  ///< An outcome was, or a forecast that has had one.

  /// Null if the horizon has had no error.
  [[nodiscard]] const StoredTracker* find(Index horizon) const;
  void add(Index horizon, double outcome, double forecast, double spread);

  template <class Lists>
  void visit_state(Lists& lists) {
    lists("horizons", horizons, "horizon", "means");
    lists("was_negative", was_negative);
  }
};

/// Fits each mean error as a size of its series times a factor of its horizon. A short history has
/// few errors for each pair of the two, and many more for either.
class ErrorFit {
 public:
  explicit ErrorFit(std::span<const SeriesErrors> all);

  /// Its `count` is the number of errors that it is worth.
  using Mean = detail::calibration::PlaceMean;

  /// `series` is a place in `all`, and has had `own` errors at the horizon.
  [[nodiscard]] Mean at(std::size_t series, Index horizon, double own) const;

 private:
  [[nodiscard]] double factor(Index horizon) const;
  void fit_sizes(std::span<const SeriesErrors> all);

  std::vector<double> sizes_, counts_;  // For each series.
  double fitted_series_ = 0;            // Those with an error that is not 0.
  std::map<Index, double> factors_;
};

}  // namespace bregot::combining
