#pragma once

#include <array>
#include <functional>

#include "tests/rules/calibration/reference.hpp"
#include "tests/rules/forecast/fixture.hpp"

namespace harness {

/// What rounds were given, by round and problem, and for the ends by interval.
struct Issued {
  Numbers forecasts;
  Numbers lower;
  Numbers upper;
  Numbers corrections;
  std::vector<bregot::Account> accounts;  ///< After the rounds.

  /// Goes on with the rounds of `later`.
  void append(const Issued& later);
};

/// Fails unless the forecasts, ends and corrections have the same bits, or are NaN in both.
void expect_same(const Issued& one, const Issued& other);

/// Replays the rounds, or only predicts them from so far `ahead`.
template <class Real>
Issued issue(bregot::Aggregator<Real>& mix, const Rounds& data,
             const std::vector<Index>& lengths = {});
template <class Real>
Issued predict(bregot::Aggregator<Real>& mix, const Rounds& data,
               const std::vector<Index>& ahead = {});

/// One problem, for the reference.
reference::Series series_of(const Rounds& data, const Numbers& mixtures, Index problem,
                            const bregot::AggregatorOptions& options);

/// The lengths of a block and of a delay.
inline constexpr std::array<std::array<Index, 2>, 5> schedules{
    {{1, 0}, {6, 0}, {1, 4}, {4, 8}, {5, 3}}};

class Calibration : public Forecasting {
 protected:
  /// Records bad data rather than throws.
  [[nodiscard]] Issued issued(const Rounds& data, const bregot::Rule& rule,
                              bregot::AggregatorOptions options) const;

  /// Learners that stay near a signal, and targets that miss it by `noise(round)` times a normal
  /// value, which is correlated with the last by `persistence`.
  Rounds series(Index rounds, Index learners, Index batch = 1,
                const std::function<double(Index)>& noise = {}, double persistence = 0);

  /// The rounds that a test of coverage takes.
  [[nodiscard]] Index long_run() const { return simulated() ? 1200 : 4000; }
};

}  // namespace harness
