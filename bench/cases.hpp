#pragma once

#include <functional>
#include <map>
#include <string>
#include <tuple>

#include "bregot/bregot.hpp"

namespace bench {

/// A job with its data in place on its device.
struct Case {
  std::function<void()> run;  ///< Does the job once, and waits for it.
  bregot::Index items = 0;    ///< Scores, or learners or features times rounds.
  /// For a peer to take and to match, in the form of print.hpp. Only on the CPU.
  std::function<void()> print_inputs{};
  std::function<void()> print_results{};
  /// Of an aggregator, whose runs otherwise go on from what the earlier ones learned.
  std::function<bregot::Checkpoint()> checkpoint{};
  std::function<void(const bregot::Checkpoint&)> restore{};
  bool simulated = false;  ///< The device is a simulator, so times mean nothing.
};

/// Contexts and random data, which take longer to make than most cases to time. Cases share them.
struct Stock {
  template <class Real>
  using Arrays = std::map<std::tuple<bregot::Device, bregot::Index, double>, bregot::Array<Real>>;

  std::map<std::string, bregot::Context> contexts;
  std::tuple<Arrays<float>, Arrays<double>> arrays;  ///< By device, count and deviation.
};

/// From a name of one of these forms, where DEVICE is cpu (one thread), cpu:THREADS or cuda:
///
///     normalise/DEVICE/PRECISION/DIVERGENCE/METHOD/ROWSxLEARNERS/DEVIATION
///     replay/DEVICE/PRECISION/DIVERGENCE/RATE/ROUNDSxBATCHxLEARNERS[/OPTION]
///     update/DEVICE/PRECISION/DIVERGENCE/RATE/ROUNDSxBATCHxLEARNERS
///     host/DEVICE/PRECISION/DIVERGENCE/RATE/ROUNDSxBATCHxLEARNERS
///     frame/DEVICE/PRECISION/DIVERGENCE/RATE/ROUNDSxBATCHxLEARNERS
///     sinkhorn/DEVICE/PRECISION/COST/ALPHA/BATCHxSIZE/LIMIT
///     step/DEVICE/PRECISION/COST/ALPHA/BATCHxSIZE/METHOD
///     learners/DEVICE/PRECISION/SET/RATE/ROUNDSxFEATURESxLEARNERS/CALL
///     variational/DEVICE/PRECISION/RULE/RATE/ROUNDSxBATCHxFEATURES/LOSS/ROWS/SCALING/CALL
///     floor/cpu/PRECISION/WORK/THREADS/ROWSxCOLUMNS
///
/// WORK is read, copy or compute, which is one operation for each value and alone takes threads.
///
/// SET is linear, logistic, multiclass (4 classes), stumps or sparse (4 entries each). CALL is
/// replay, update, play (a forecast, then its update) or summary (3 quantiles, the posterior mean
/// and the effective sample size).
///
/// For `variational`, RULE is an update, or `full` for `ngvi` with a full covariance. ROWS is dense
/// (each problem has its own), shared or sparse:ENTRIES. SCALING is standardize or raw, and CALL is
/// replay or update. Features and targets are standard normal, and labels are the targets' signs.
///
/// COST is matrix, zero-one, absolute, squared or clouds (squared, between two sets of points in
/// the unit cube). transport:COST in place of a divergence is the rule `transport`;
/// mirror:DIVERGENCE is `mirror`; and ml-poly, boa, fixed-share, ridge:PENALTY and auto are those
/// rules. LIMIT is a number of plain iterations or, below 1, a tolerance. A step is solved to 1e-6
/// α. Scores are normal with that deviation. Rounds are `leader` on standard normal forecasts and
/// targets, with the square loss and the gradient trick; `update` makes one call for each,
/// `host` is a replay of data in host memory, and `frame` is one of a column-major table there.
/// OPTION is losses (in place of forecasts), clustered (forecasts are the target plus errors),
/// heavy (with heavy tails), wild (with one learner far off), interval, debias, bandit, or a budget
/// for criteria spread over [0, 1]. The case must not outlive `stock`.
Case make_case(const std::string& name, Stock& stock);

}  // namespace bench
