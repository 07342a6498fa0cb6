#pragma once

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "tests/rules/forecast/reference.hpp"
#include "tests/support/refusal.hpp"

namespace harness {

using NamedRules = std::vector<std::pair<std::string, bregot::Rule>>;

/// 0, 1, 2 and so on, as the learners' criteria.
inline Numbers ladder(Index learners) {
  Numbers criteria(static_cast<std::size_t>(learners));
  for (std::size_t j = 0; j < criteria.size(); ++j) criteria[j] = static_cast<double>(j);
  return criteria;
}

/// Those that need no settings and run on every back end.
inline NamedRules untuned_rules() {
  using namespace bregot;
  return {{"auto", Auto{}},
          {"ml-poly", MlPoly{}},
          {"boa", Boa{}},
          {"ml-prod", MlProd{}},
          {"ml-ewa", MlEwa{}},
          {"ogd", Ogd{}},
          {"fixed-share", FixedShare{}},
          {"mirror", Mirror{}},
          {"uniform", Uniform{}}};
}

/// `count` rounds from `first`.
inline Rounds part_of(const Rounds& data, Index first, Index count) {
  const auto part = [&](const Numbers& table) {
    const Index width = std::ssize(table) / data.rounds;
    return Numbers(table.begin() + first * width, table.begin() + (first + count) * width);
  };
  return {count,           data.batch, data.learners, part(data.values), part(data.targets),
          part(data.awake)};
}

/// One problem of the batch.
inline Rounds problem_of(const Rounds& data, Index problem) {
  const auto part = [&](const Numbers& table) {
    const Index width = std::ssize(table) / (data.rounds * data.batch);
    Numbers own;
    for (Index t = 0; t < data.rounds; ++t) {
      const auto row = table.begin() + (t * data.batch + problem) * width;
      own.insert(own.end(), row, row + width);
    }
    return own;
  };
  return {data.rounds, 1, data.learners, part(data.values), part(data.targets), part(data.awake)};
}

/// Replays the rounds, and returns the forecasts, or for losses the mixture's.
template <class Real>
Numbers feed(bregot::Aggregator<Real>& mix, const Rounds& data,
             const std::vector<Index>& lengths = {}) {
  const std::vector<Real> values(data.values.begin(), data.values.end());
  const std::vector<Real> targets(data.targets.begin(), data.targets.end());
  const std::vector<Real> awake(data.awake.begin(), data.awake.end());
  std::vector<Real> mixed(static_cast<std::size_t>(data.rounds * data.batch));
  const bregot::Layout table{data.rounds, data.batch, data.learners};
  const bregot::Layout column{data.rounds, data.batch};
  bregot::Feedback<Real> rounds{bregot::view(values, table)};
  if (!targets.empty()) rounds.targets = bregot::view(targets, column);
  if (!awake.empty()) rounds.awake = bregot::view(awake, table);
  if (!lengths.empty()) rounds.lengths = lengths;
  bregot::Trace<Real> trace;
  (targets.empty() ? trace.mixture_loss : trace.forecasts) = bregot::view(mixed, column);
  mix.replay(rounds, trace);
  return {mixed.begin(), mixed.end()};
}

class Forecasting : public Suite {
 protected:
  /// For weights after some tens of rounds.
  [[nodiscard]] static double tolerance() { return GetParam().single ? 3e-4 : 1e-11; }

  /// Learners of unequal skill, with forecasts and targets that suit the loss.
  Rounds contest(Index rounds, Index learners, const std::string& loss = "square",
                 Index batch = 1) {
    Rounds data{rounds, batch, learners, normal(rounds * batch * learners),
                normal(rounds * batch, 1, 3)};
    for (Index k = 0; k < std::ssize(data.values); ++k) {
      double& x = data.values[k];
      x = data.targets[k / learners] + x * (0.5 + static_cast<double>(k % learners % 5) / 4);
      if (loss == "log") x = 1 / (1 + std::exp(3 - x));
      x = rounded(loss == "log-wealth" ? std::exp((x - 3) / 8) : x);
    }
    for (double& target : data.targets) target = loss == "log" ? (target > 3 ? 1 : 0) : target;
    if (loss.empty() || loss == "log-wealth") data.targets.clear();
    return data;
  }

  /// Puts some to sleep, but never the first two.
  void add_naps(Rounds& data) {
    const Numbers values = data.values;
    add_sleepers(data, 0.3, true);
    for (Index k = 0; k < std::ssize(values); ++k) {
      if (k % data.learners >= 2) continue;
      data.values[k] = values[k];
      data.awake[k] = 1;
    }
  }

  static bregot::AggregatorOptions square() { return {.loss = bregot::square_loss()}; }
};

}  // namespace harness
