#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "fit/best_loss.hpp"
#include "fit/settings.hpp"
#include "fit/tally.hpp"

namespace bregot::hindsight {
class Design;
}

namespace bregot::command {

/// Finds the least total loss of a fixed linear model, with the solvers of the library's oracles.
/// The rows wait in a temporary file, so memory does not grow with them.
class BestFixed {
 public:
  /// `settings` must outlast it.
  BestFixed(const FitSettings& settings, std::size_t features);
  ~BestFixed();

  /// Takes some rows. A feature that is NaN counts as its running mean, as it does for the rules.
  void add(std::span<const double> features, std::span<const double> targets);
  /// Once, after the last row.
  BestLoss solve();

 private:
  const FitSettings* settings_;
  std::vector<Tally> features_;
  Tally target_;
  std::unique_ptr<hindsight::Design> design_;
  std::vector<double> rows_;
};

}  // namespace bregot::command
