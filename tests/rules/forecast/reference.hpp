// The forecasting rules as their formulas read, in long double and in the data's own units.
#pragma once

#include <string>
#include <vector>

#include "tests/support/harness.hpp"

namespace reference {

struct Forecaster {
  /// ml-poly, boa, ml-prod, ml-ewa, ogd, fixed-share or uniform.
  std::string rule;
  bool gradient = true;
  double forget = 0;
  double rate = 0;
  double share = 0;
  bool relative = false;  ///< The rate is over the root of the discounted Σ max r².
  double clip = 0;
};

struct Replay {
  std::vector<Vector> played;
  Vector forecasts;
  Vector weights;  ///< After the last round, with everyone awake.
  Number paid = 0;
};

/// The first problem of `data`. `loss` is square, absolute, pinball:0.9, log or log-wealth; empty
/// for losses. An empty prior is uniform.
Replay forecast(const Forecaster& forecaster, const harness::Rounds& data, const std::string& loss,
                const std::vector<double>& prior = {});

}  // namespace reference
