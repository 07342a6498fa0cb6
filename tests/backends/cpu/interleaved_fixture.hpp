// The CPU takes a large batch of short rows interleaved, and a small one problem by problem.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "kernels/cpu/interleaved/interleaved.hpp"
#include "tests/support/harness.hpp"

namespace interleaving {

using namespace bregot;
using harness::Numbers;
using harness::Outcome;
using harness::Rounds;

/// Whole interleaved batches, and a part of one.
constexpr Index batch = detail::fewest_interleaved + 13;
constexpr Index small_batch = 11;
static_assert(batch % small_batch == 0 && small_batch < detail::fewest_interleaved);
constexpr Index longest = detail::longest_interleaved;

/// The part of a table [rounds, batch, width] that belongs to some problems.
template <class T>
std::vector<T> slice(const std::vector<T>& table, Index rounds, Index problems, Index first,
                     Index count = 1) {
  const Index width = std::ssize(table) / (rounds * problems);
  std::vector<T> part;
  for (Index t = 0; t < rounds; ++t) {
    const auto begin = table.begin() + (t * problems + first) * width;
    part.insert(part.end(), begin, begin + count * width);
  }
  return part;
}

inline Rounds slice(const Rounds& data, Index first, Index count) {
  return {data.rounds,
          count,
          data.learners,
          slice(data.values, data.rounds, data.batch, first, count),
          slice(data.targets, data.rounds, data.batch, first, count),
          slice(data.awake, data.rounds, data.batch, first, count)};
}

/// Between them, these depend on every scalar of the state.
inline Numbers numbers_of(const Account& account) {
  const Spending spending = account.spending.value_or(Spending{});
  return {static_cast<double>(account.rounds),
          static_cast<double>(account.idle_rounds),
          static_cast<double>(account.set_aside.size()),
          spending.mean,
          spending.most,
          spending.drawn_mean,
          spending.drawn_most,
          account.drawn_loss.value_or(0),
          static_cast<double>(account.skipped_rounds),
          account.mixture_loss,
          account.forecast_loss.value_or(0),
          account.uniform_loss,
          account.best_loss,
          account.gap.value_or(0),
          account.rate > 0 ? 1 / account.rate : 0,
          account.gap_bound.value_or(0),
          account.regret_bound.value_or(0)};
}

/// All that a problem ends with and played, but for its draws.
inline Numbers numbers_of(const Outcome& outcome, Index problem) {
  const Index problems = std::ssize(outcome.accounts);
  const Index rounds = std::ssize(outcome.draws) / problems;
  Numbers all = numbers_of(outcome.accounts[problem]);
  for (const Numbers& part :
       {outcome.learner_losses[problem], slice(outcome.weights, 1, problems, problem),
        slice(outcome.played, rounds, problems, problem),
        slice(outcome.forecasts, rounds, problems, problem),
        slice(outcome.mixture_losses, rounds, problems, problem)}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

/// The largest difference, relative for numbers above 1. NaN equals only NaN.
inline double distance(const Numbers& x, const Numbers& y) {
  double most = x.size() == y.size() ? 0 : HUGE_VAL;
  for (std::size_t k = 0; k < std::min(x.size(), y.size()); ++k) {
    if (x[k] == y[k] || (std::isnan(x[k]) && std::isnan(y[k]))) continue;
    const double difference = std::fabs(x[k] - y[k]) / std::max(1.0, std::fabs(y[k]));
    most = std::isnan(difference) ? HUGE_VAL : std::max(most, difference);
  }
  return most;
}

/// The statuses of some problems, counted from the first of them.
inline Numbers numbers_of(const std::vector<Status>& statuses, Index first, Index count) {
  Numbers all;
  for (const Status& status : statuses) {
    if (status.problem < first || status.problem >= first + count) continue;
    for (const Index number : {status.problem - first, status.round, status.learner, status.count,
                               static_cast<Index>(status.cause)}) {
      all.push_back(static_cast<double>(number));
    }
    all.push_back(status.value);
  }
  return all;
}

/// The state that an aggregator is in, bit for bit.
template <class Real>
auto state_of(Aggregator<Real>& mix) {
  return mix.checkpoint().to_bytes();
}

class Interleaved : public harness::Suite {
 protected:
  static double tolerance() { return GetParam().single ? 3e-5 : 1e-11; }
  static double most() {
    return in_precision(
        []<class Real>(Real) -> double { return std::numeric_limits<Real>::max(); });
  }

  void use_threads(int threads) {
    setenv("BREGOT_CPU_TARGET", GetParam().forced.c_str(), 1);
    context_ = Context::cpu({threads});
    unsetenv("BREGOT_CPU_TARGET");
  }

  Rounds data_for(const std::string& loss, Index rounds, Index learners) {
    if (loss.empty()) return losses(rounds, batch, learners);
    Rounds data = forecasts(rounds, batch, learners, loss);
    if (loss.starts_with("log") && loss != "logistic") {
      data.values = uniform(std::ssize(data.values), 0.1, 0.9);
      for (double& target : data.targets) target = target > 0 ? 1 : 0;
      if (loss != "log") data.targets.clear();
    }
    return data;
  }

  /// Rounds in which problems 0, 5, 10 and so on meet one kind of bad data each.
  static Rounds spoiled(Rounds data) {
    const Numbers bad{NAN, HUGE_VAL, -HUGE_VAL, most(), -most() / 4};
    for (Index k = 0; 5 * k < data.batch; ++k) {
      const Index place = k % data.rounds * data.batch + 5 * k;
      const bool in_target = k % 3 == 2 && !data.targets.empty();
      (in_target ? data.targets[place] : data.values[place * data.learners + k % data.learners]) =
          bad[k % std::ssize(bad)];
    }
    return data;
  }

  /// Compares with the same problems in small batches.
  Outcome expect_agreement(const Rounds& data, const Rule& rule, AggregatorOptions options,
                           double within = tolerance()) {
    Outcome whole = replay(data, rule, options);
    for (Index first = 0; first < data.batch; first += small_batch) {
      options.first_id = first;
      const Outcome part = replay(slice(data, first, small_batch), rule, options);
      for (Index k = 0; k < small_batch; ++k) {
        EXPECT_LE(distance(numbers_of(whole, first + k), numbers_of(part, k)), within)
            << "problem " << first + k;
      }
      EXPECT_EQ(slice(whole.draws, data.rounds, data.batch, first, small_batch), part.draws);
      EXPECT_EQ(distance(numbers_of(whole.statuses, first, small_batch),
                         numbers_of(part.statuses, 0, small_batch)),
                0);
    }
    return whole;
  }
};

inline std::vector<harness::Target> cpu_targets() {
  std::vector<harness::Target> targets = harness::targets();
  std::erase_if(targets, [](const auto& target) { return target.device != Device::cpu; });
  return targets;
}

}  // namespace interleaving
