// The regret bounds, against adversaries that see the weights before they choose the losses.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/harness.hpp"

namespace {

using namespace harness;

enum class Adversary : std::uint8_t {
  punish_leader,  ///< The heaviest learner loses 1.
  split,          ///< Half of the weight loses 1, which makes the variance greatest.
  turncoat,       ///< The lightest learner wins, by margins with heavy tails.
};
constexpr std::array adversaries{Adversary::punish_leader, Adversary::split, Adversary::turncoat};

struct Game {
  bregot::Account account;
  double ranges = 0;         ///< Σ range(h)²
  double prior_squares = 0;  ///< Σ E_π[h²]
  double plain_squares = 0;  ///< Σ ‖h‖²
};

class Regret : public Suite {
 protected:
  static constexpr Index learners = 6;
  const Numbers prior{0.25, 0.25, 0.125, 0.125, 0.1875, 0.0625};

  /// Each round of a game waits for the device.
  [[nodiscard]] static Index length() { return on_gpu() ? 50 : 600; }

  Numbers choose(Adversary adversary, const Numbers& weights) {
    Numbers losses(learners);
    if (adversary == Adversary::punish_leader) {
      losses[std::ranges::max_element(weights) - weights.begin()] = 1;
    } else if (adversary == Adversary::split) {
      double mass = 0;
      for (Index i = 0; i < learners && mass < 0.4; ++i) {
        mass += weights[i];
        losses[i] = 1;
      }
    } else {
      losses[std::ranges::min_element(weights) - weights.begin()] =
          rounded(-1 / std::sqrt(uniform(1, 1e-4, 1)[0]));
    }
    return losses;
  }

  Game play(const reference::Setup& setup, Adversary adversary) {
    return in_precision([&]<class Real>(Real) {
      bregot::Aggregator<Real> mix(context(), learners, rule_of(setup), {.prior = prior});
      Game game;
      for (Index t = 0; t < length(); ++t) {
        const auto weights = mix.weights().to_vector();
        const Numbers losses = choose(adversary, {weights.begin(), weights.end()});
        mix.update(std::vector<Real>(losses.begin(), losses.end()));
        game.ranges += std::pow(std::ranges::max(losses) - std::ranges::min(losses), 2);
        for (Index i = 0; i < learners; ++i) {
          game.prior_squares += prior[i] * losses[i] * losses[i];
          game.plain_squares += losses[i] * losses[i];
        }
      }
      game.account = mix.account();
      return game;
    });
  }

  static void expect_within_bounds(const bregot::Account& account, bool has_a_priori = true) {
    const double slack = 100 * epsilon() * (1 + std::abs(account.mixture_loss));
    EXPECT_LE(account.regret, account.regret_bound.value_or(NAN) + slack);
    ASSERT_EQ(account.a_priori_bound.has_value(), has_a_priori);
    if (!has_a_priori) return;
    EXPECT_LE(account.gap.value_or(NAN), account.gap_bound.value_or(NAN) + slack);
    EXPECT_LE(account.regret, account.a_priori_bound.value_or(NAN) + slack);
  }
};

TEST_P(Regret, GapsStayUnderTheTextbookBounds) {
  constexpr double rate = 0.125;
  for (const Adversary adversary : adversaries) {
    for (const bool mirror : {false, true}) {
      const Game entropic = play({"kl", mirror, rate}, adversary);
      EXPECT_LE(entropic.account.gap.value_or(NAN), rate * entropic.ranges / 8);
      EXPECT_NEAR(entropic.account.gap_bound.value_or(NAN) / (rate * entropic.ranges / 8), 1, 1e-6);
      const double prior_penalty = -std::log(prior[entropic.account.best_learner]) / rate;
      EXPECT_NEAR(entropic.account.regret_bound.value_or(NAN),
                  prior_penalty + entropic.account.gap.value_or(NAN), 1e-9);

      const Game chi2 = play({"chi2", mirror, rate}, adversary);
      EXPECT_LE(chi2.account.gap_bound.value_or(NAN), rate * chi2.prior_squares / 4);
      const Game euclidean = play({"euclidean", mirror, rate}, adversary);
      EXPECT_LE(euclidean.account.gap_bound.value_or(NAN), rate * euclidean.plain_squares / 4);
      for (const Game& game : {entropic, chi2, euclidean}) expect_within_bounds(game.account);
    }
  }
}

TEST_P(Regret, TheEntropicBoundIsNearlyAttained) {
  const Game game = play({.rate = 0.01}, Adversary::split);
  EXPECT_GT(game.account.gap.value_or(NAN), 0.9 * game.account.gap_bound.value_or(NAN));
}

TEST_P(Regret, EveryDivergenceKeepsItsReportedBounds) {
  for (const std::string& name : divergences()) {
    for (const Adversary adversary : adversaries) {
      SCOPED_TRACE(name);
      const bool has_a_priori = reference::Generator(name).q <= 2;
      expect_within_bounds(play({name}, adversary).account, has_a_priori);
      expect_within_bounds(play({name, true, 0.25}, adversary).account, has_a_priori);
    }
  }
}

TEST_P(Regret, AutomaticRateGrowsAsTheSquareRoot) {
  for (const Adversary adversary : adversaries) {
    const Game game = play({}, adversary);
    const double radius = -std::log(0.0625);
    EXPECT_LE(game.account.regret, 2 * game.account.gap.value_or(NAN));
    EXPECT_LE(game.account.gap.value_or(NAN), std::sqrt(radius * game.ranges / 4 + game.ranges));
    EXPECT_NEAR(game.account.rate * game.account.gap.value_or(NAN), radius, 1e-12);
  }
}

TEST_P(Regret, BoundsHoldForForecastsWithSleepers) {
  for (const char* loss : {"square", "pinball:0.9", "logistic"}) {
    Rounds data = forecasts(length(), 2, learners, loss);
    add_sleepers(data, 0.3, true);
    for (const bool gradient : {true, false}) {
      const reference::Setup setup{.loss = loss, .gradient = gradient};
      for (const auto& account : replay(data, rule_of(setup), options_of(setup, 2)).accounts) {
        expect_within_bounds(account);
      }
    }
  }
}

// With the correction, E Σ⟨ρ, ℓ⟩ ≤ M(E H) under kl for any loss. Each problem is one run of draws.
TEST_P(Regret, CorrectionBoundsUnboundedLossesInExpectation) {
  constexpr double rate = 0.5;
  constexpr Index runs = 500;
  constexpr Index rounds = 8;
  const Numbers table = normal(rounds * learners, 2);
  Rounds data{rounds, runs, learners};
  for (Index row = 0; row < rounds * runs; ++row) {
    const auto losses = row_of(table, row / runs, learners);
    data.values.insert(data.values.end(), losses.begin(), losses.end());
  }
  const Outcome got = replay(data, rule_of({.rate = rate, .corrected = true}));
  const auto count = static_cast<double>(runs);
  double partition = 0;
  for (Index i = 0; i < learners; ++i) {
    double sum = 0;
    for (Index row = 0; row < rounds * runs; ++row) {
      const double own = data.values[row * learners + i];
      sum += own + rate / 2 * std::pow(own - data.values[row * learners + got.draws[row]], 2);
    }
    partition += std::exp(-rate * sum / count) / learners;
  }
  const double paid = std::accumulate(got.mixture_losses.begin(), got.mixture_losses.end(), 0.0);
  EXPECT_LE(paid / count, -std::log(partition) / rate);
  EXPECT_FALSE(got.accounts[0].regret_bound.has_value());
}

TEST_P(Regret, NoBoundAgainstALearnerThatThePriorRulesOut) {
  const Outcome got = replay({1, 1, 3, {0, 1, 2}}, bregot::Leader{}, {.prior = {0, 1, 1}});
  EXPECT_EQ(got.accounts[0].best_learner, 0);
  EXPECT_FALSE(got.accounts[0].regret_bound.has_value());
}

BREGOT_ON_EVERY_TARGET(Regret);

}  // namespace
