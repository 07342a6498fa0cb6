// The oracles, against brute force and nested line searches in long double.

#include "bregot/oracle.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "bregot/status.hpp"
#include "tests/support/refusal.hpp"

namespace {

using bregot::DataError;
using bregot::History;
using bregot::Index;
using bregot::Loss;
using bregot::Oracle;
using bregot::Segment;
using harness::refused;
using Numbers = std::vector<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double missing = std::numeric_limits<double>::quiet_NaN();

/// A table under a loss; without a name, of losses.
struct Data {
  std::string loss;
  Index width = 0;
  Numbers values;
  Numbers targets{};
  Numbers awake{};

  [[nodiscard]] Index rounds() const { return std::ssize(values) / width; }
  double& at(Index t, Index k) { return values[t * width + k]; }

  [[nodiscard]] History history() const {
    History history{.values = bregot::view(values, {rounds(), width})};
    if (!targets.empty()) history.targets = targets;
    if (!awake.empty()) history.awake = bregot::view(awake, {rounds(), width});
    if (!loss.empty()) history.loss = Loss::parse(loss);
    return history;
  }

  [[nodiscard]] long double cost(Index t, long double x) const {
    if (loss.empty()) return x;
    if (loss == "log-wealth") return -std::log(x);
    const long double y = targets[t];
    if (loss == "square") return (x - y) * (x - y);
    if (loss == "absolute") return std::abs(x - y);
    if (loss == "percentage") return std::abs((x - y) / y);
    if (loss == "pinball:0.9") return ((y < x ? 1 : 0) - 0.9) * (x - y);
    if (loss == "hinge") return std::max(1 - y * x, 0.0L);
    if (loss == "logistic") return std::log1p(std::exp(-y * x));
    // An exact penalty keeps a linear mixture among the probabilities, and the total convex.
    const long double right = y == 1 ? x : 1 - x;
    if (right < 1e-6L) return -std::log(1e-6L) + 1 - right * 1e6L;
    return -std::log(right) + 1e3L * std::max(right - 1, 0.0L);
  }

  [[nodiscard]] double total(const Numbers& weights) const {
    long double sum = 0;
    for (Index t = 0; t < rounds(); ++t) {
      sum += cost(t, std::inner_product(weights.begin(), weights.end(), &values[t * width], 0.0L));
    }
    return static_cast<double>(sum);
  }
};

Data sample(const std::string& loss, Index rounds, Index width) {
  std::mt19937 engine(7);
  const auto noise = [&] { return static_cast<double>(engine()) * 0x1p-31 - 1; };
  Data data{loss, width, {}};
  for (Index t = 0; t < rounds; ++t) {
    const double signal = noise();
    for (Index k = 0; k < width; ++k) {
      const double x = signal + 2 * noise();
      data.values.push_back(loss == "log" ? 0.5 + x / 7 : (loss == "log-wealth" ? std::exp(x) : x));
    }
    const double y = signal + noise();
    if (loss == "hinge" || loss == "logistic" || loss == "log") {
      data.targets.push_back(y > 0 ? 1 : (loss == "log" ? 0 : -1));
    } else if (loss != "log-wealth") {
      data.targets.push_back(y);
    }
  }
  return data;
}

/// The least value of a convex function, by golden sections.
double least(double low, double high, const std::function<double(double)>& function) {
  const double share = (std::sqrt(5.0) - 1) / 2;
  double inner = low + share * (high - low);
  double value = function(inner);
  for (int step = 0; step < 55; ++step) {
    const double other = low + share * (inner - low);
    if (const double there = function(other); there < value) {
      high = std::exchange(inner, other);
      value = there;
    } else {
      low = std::exchange(high, other);
    }
  }
  return value;
}

double least_convex_of_three(const Data& data) {
  return least(0, 1, [&](double a) {
    return least(0, 1 - a, [&](double b) { return data.total({a, b, 1 - a - b}); });
  });
}

/// The least total for each exact number of switches, over all paths.
Numbers least_by_switches(const Data& data) {
  Numbers totals(data.rounds(), infinity);
  const std::function<void(Index, Index, Index, double)> extend = [&](Index t, Index last,
                                                                      Index switches,
                                                                      double total) {
    for (Index k = 0; k < data.width; ++k) {
      const Index made = switches + (t > 0 && k != last ? 1 : 0);
      const auto sum = static_cast<double>(total + data.cost(t, data.values[t * data.width + k]));
      if (t + 1 < data.rounds()) {
        extend(t + 1, k, made, sum);
      } else {
        totals[made] = std::min(totals[made], sum);
      }
    }
  };
  extend(0, 0, 0, 0);
  return totals;
}

void expect_solution(const Data& data, const Oracle& oracle, double expected) {
  const double tolerance = 1e-7 * (1 + std::abs(expected));
  EXPECT_TRUE(oracle.converged) << oracle.gap;
  EXPECT_NEAR(oracle.loss, expected, tolerance);
  EXPECT_NEAR(data.total(oracle.weights), oracle.loss, tolerance);
  EXPECT_LE(oracle.loss - oracle.gap, expected + 1e-3 * tolerance);
}

void expect_convex(const Data& data, double expected) {
  const Oracle oracle = best_convex_mixture(data.history());
  expect_solution(data, oracle, expected);
  EXPECT_GE(std::ranges::min(oracle.weights), 0);
  EXPECT_NEAR(std::accumulate(oracle.weights.begin(), oracle.weights.end(), 0.0), 1, 1e-14);
}

void expect_best_paths(const Data& data) {
  const Numbers exact = least_by_switches(data);
  for (Index most = 0; most <= data.rounds(); ++most) {
    const Oracle oracle = best_path(data.history(), most);
    const auto end = exact.begin() + std::min(most + 1, data.rounds());
    const auto best = std::min_element(exact.begin(), end);
    ASSERT_EQ(std::ssize(oracle.path), best - exact.begin() + 1) << most;
    long double total = 0;
    Index t = 0;
    for (const Segment& segment : oracle.path) {
      EXPECT_EQ(segment.first_round, t);
      for (; t < segment.first_round + segment.rounds; ++t)
        total += data.cost(t, data.values[t * data.width + segment.learner]);
    }
    EXPECT_EQ(t, data.rounds());
    EXPECT_NEAR(static_cast<double>(total), *best, 1e-12);
    EXPECT_NEAR(oracle.loss, *best, 1e-12);
    for (Index used = 0; used < std::ssize(oracle.path); ++used) {
      EXPECT_NEAR(oracle.losses_by_switches.at(used),
                  *std::min_element(exact.begin(), exact.begin() + used + 1), 1e-12);
    }
  }
}

/// The same learners again, and mixtures of them, up to `width`.
Data with_dependent_learners(Data data, Index width) {
  Data wide{data.loss, width, {}, data.targets};
  for (Index t = 0; t < data.rounds(); ++t) {
    for (Index k = 0; k < width; ++k) {
      const Index from_end = width - 1 - k;
      const double share = from_end <= data.width ? 0 : 0.5 / static_cast<double>(1 + k % 7);
      wide.values.push_back((1 - share) * data.at(t, from_end % data.width) +
                            share * data.at(t, 0));
    }
  }
  return wide;
}

TEST(Oracles, MatchBruteForceUnderEveryLoss) {
  for (const std::string loss : {"square", "absolute", "percentage", "pinball:0.9", "hinge",
                                 "logistic", "log", "log-wealth"}) {
    SCOPED_TRACE(loss);
    const Data three = sample(loss, 20, 3);
    const Numbers totals = {three.total({1, 0, 0}), three.total({0, 1, 0}), three.total({0, 0, 1})};
    const Oracle alone = best_learner(three.history());
    expect_solution(three, alone, std::ranges::min(totals));
    EXPECT_EQ(alone.best_learner, std::ranges::min_element(totals) - totals.begin());

    const double convex = least_convex_of_three(three);
    expect_convex(three, convex);
    expect_convex(with_dependent_learners(three, 6), convex);
    expect_convex(with_dependent_learners(three, 300), convex);
    expect_best_paths(sample(loss, 7, 3));

    const Data one = sample(loss, 5, 1);
    expect_convex(one, one.total({1}));
    if (loss == "log-wealth") continue;
    const Data two = sample(loss, 20, 2);
    const double linear = least(
        -9, 9, [&](double a) { return least(-9, 9, [&](double b) { return two.total({a, b}); }); });
    for (const Data& data : {two, with_dependent_learners(two, 30)}) {
      expect_solution(data, best_linear_mixture(data.history()), linear);
    }
  }
}

TEST(Oracles, FindEveryLearnerThatAWideMixtureNeeds) {
  // Each learner alone pays in its own round, so the best portfolio holds all in equal parts.
  Data data{"log-wealth", 150, Numbers(std::size_t{150} * 150)};
  for (Index k = 0; k < data.width; ++k) data.at(k, k) = 1;
  expect_convex(data, 150 * std::log(150));
}

TEST(Oracles, MoreLearnersThanRoundsFitExactly) {
  for (const std::string loss : {"square", "absolute"}) {
    const Data data = sample(loss, 4, 300);
    expect_convex(data, 0);
    expect_solution(data, best_linear_mixture(data.history()), 0);
  }
  const Data data = sample("hinge", 4, 9);
  expect_solution(data, best_linear_mixture(data.history()), 0);
}

TEST(Oracles, UselessLearnersGetNoWeightAtAll) {
  for (const std::string loss : {"square", "absolute"}) {
    const Data data{loss, 3, {1, 3, 2, 3, 1, 9}, {2, 2}};
    const Oracle oracle = best_convex_mixture(data.history());
    EXPECT_NEAR(oracle.weights[0], 0.5, 1e-6);
    EXPECT_EQ(oracle.weights[2], 0);
  }
}

TEST(Oracles, AWildForecastIsPutToUse) {
  // With a weight near 1e-30, the last learner mends the first round and touches no other.
  for (const std::string loss : {"square", "absolute"}) {
    Data data{loss, 3, {0, 0, 1e30, 1, 3, 2, 1, 5, 2}, {7, 2, 2}};
    const double expected = loss == "square" ? 0.2 : 0.5;
    expect_convex(data, expected);
    const Oracle linear = best_linear_mixture(data.history());
    expect_solution(data, linear, 0);
  }
  // On a label's right side it costs nothing.
  for (const std::string loss : {"hinge", "logistic"}) {
    Data data = sample(loss, 20, 3);
    data.at(4, 1) = 1e30 * data.targets[4];
    expect_convex(data, least_convex_of_three(data));
  }
}

TEST(Oracles, AWildTargetHidesNothing) {
  const Data data{"absolute", 2, {5, 5, 0, 4, 0, 4}, {1e30, 1, 1}};
  EXPECT_NEAR(best_convex_mixture(data.history()).weights[1], 0.25, 1e-8);
  EXPECT_EQ(best_path(data.history(), 0).path, (std::vector<Segment>{{0, 3, 0}}));
  const Data losses{"", 2, {1e30, 1e30, 1, 0, 0, 2}};
  EXPECT_EQ(best_path(losses.history(), 1).path, (std::vector<Segment>{{0, 2, 1}, {2, 1, 0}}));
}

TEST(Oracles, PathsTakeNoSwitchThatGainsNothing) {
  std::mt19937 engine(3);
  for (int trial = 0; trial < 30; ++trial) {
    Data data{"", 2 + trial % 2, {}};
    for (Index cell = 0; cell < (1 + trial % 8) * data.width; ++cell)
      data.values.push_back(static_cast<double>(engine() % 3) - 1);
    expect_best_paths(data);
  }
}

TEST(Oracles, ASleeperStandsForTheMeanOfTheOthers) {
  // The last learner never wakes, and nobody does in the first round.
  const Data data{"square",
                  4,
                  {missing, 0, 0, 0, 1, 3, missing, 0, 0, 6, 3, 0},
                  {missing, 2, 3},
                  {0, 0, 0, 0, 1, 1, 0, 0, 1, 0.5, 1, 0}};
  const Oracle oracle = best_learner(data.history());
  EXPECT_EQ(oracle.weights, (Numbers{0, 0, 1, 0}));
  EXPECT_EQ(oracle.loss, 0);
  EXPECT_NEAR(oracle.learner_losses[1], 1 + 1.2 * 1.2, 1e-12);  // Half of 6 and half of 2.4.
  EXPECT_TRUE(std::isnan(oracle.learner_losses[3]));
  EXPECT_TRUE(std::isnan(oracle.forecasts[0]) && std::isnan(oracle.round_losses[0]));
  EXPECT_EQ(best_path(data.history(), 2).path, (std::vector<Segment>{{0, 3, 2}}));
}

TEST(Oracles, ReadStridedViews) {
  const Numbers by_learner = {1, 5, 1, 2, 2, 2};
  const History history{.values =
                            bregot::view(by_learner, bregot::Layout::strided({3, 2}, {1, 3}))};
  EXPECT_EQ(best_convex_mixture(history).weights, (Numbers{0, 1}));
  EXPECT_EQ(best_path(history, 2).round_losses, (Numbers{1, 2, 1}));
}

TEST(Oracles, RefuseWhatHasNoAnswer) {
  const auto linear = [](const Data& data) {
    return [data] { return best_linear_mixture(data.history()); };
  };
  EXPECT_TRUE(refused(linear({"", 1, {1}}), {"losses", "no lower bound"}));
  EXPECT_TRUE(refused(linear({"log-wealth", 1, {1}}), {"log-wealth"}));
  EXPECT_TRUE(refused(linear({"logistic", 1, {1, -2}, {1, -1}}), {"separates"}));
  EXPECT_TRUE(refused(linear({"square", 1, {1, 2}}), {"targets"}));
  EXPECT_TRUE(refused(linear({"square", 1, {1, 2}, {1}}), {"targets", "[2]"}));
  EXPECT_TRUE(refused(linear({"log-wealth", 1, {1}, {1}}), {"targets"}));
  EXPECT_TRUE(refused(linear({"square", 1, {1}, {1}, {0}}), {"no learner is awake"}));
  const Numbers values = {1, 2};
  EXPECT_TRUE(refused([&] { return best_learner(History{.values = values}); }, {"two axes"}));
  EXPECT_TRUE(refused([&] { return best_learner(History{.values = {values.data(), {0, 2}}}); },
                      {"needs a round"}));
  const History on_card{.values = {values.data(), {1, 2}, bregot::Device::cuda}};
  EXPECT_TRUE(refused([&] { return best_learner(on_card); }, {"host memory"}));
  EXPECT_TRUE(refused([&] { return best_path(Data{"", 1, {1}}.history(), -1); }, {"switches"}));
}

TEST(Oracles, NameTheRoundOfBadData) {
  const auto rejects = [](const Data& data, std::string_view words) {
    return refused<DataError>([&] { return best_learner(data.history()); }, {"round 1", words});
  };
  EXPECT_TRUE(rejects({"", 2, {1, 1, 1, infinity}}, "learner 1"));
  EXPECT_TRUE(rejects({"", 1, {1, 1}, {}, {1, 2}}, "wakefulness"));
  EXPECT_TRUE(rejects({"square", 1, {1, 1}, {1, missing}}, "target"));
  EXPECT_TRUE(rejects({"square", 1, {1, 1e200}, {1, 1}}, "overflows"));
  EXPECT_TRUE(rejects({"percentage", 1, {1, 1}, {1, 0}}, "divides"));
  EXPECT_TRUE(rejects({"hinge", 1, {1, 1}, {1, 0}}, "-1 or 1"));
  EXPECT_TRUE(rejects({"log", 1, {1, 1.5}, {1, 0}}, "probability"));
  EXPECT_TRUE(rejects({"log-wealth", 1, {1, -0.1}}, "negative"));
}

}  // namespace
