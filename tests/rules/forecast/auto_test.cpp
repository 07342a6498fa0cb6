// What `Auto` is made of, and its regret bound.

#include <algorithm>
#include <functional>
#include <optional>

#include "tests/rules/forecast/fixture.hpp"

namespace {

using namespace harness;
using namespace bregot;

/// `Auto` without its guard, from the references of its parts.
struct Composed {
  std::vector<reference::Replay> base_rules;
  /// The base rules' forecasts, from the first round in which they differ.
  Rounds issued;
  reference::Replay meta_rule;
};

Composed compose(const Rounds& data, const std::string& loss, std::optional<bool> gradient = {}) {
  const bool trick = gradient.value_or(false);
  Composed parts;
  for (const reference::Forecaster& rule :
       {reference::Forecaster{.rule = "ml-poly", .gradient = gradient.value_or(true), .clip = 4},
        {.rule = "boa", .gradient = trick, .clip = 4},
        {.rule = "ml-poly", .gradient = trick, .forget = trick ? 0.1 : 0.2, .clip = 4}}) {
    parts.base_rules.push_back(reference::forecast(rule, data, loss));
  }
  parts.issued = {0, 1, 3};
  for (Index t = 0; t < data.rounds; ++t) {
    Numbers row;
    for (const auto& rule : parts.base_rules) row.push_back(static_cast<double>(rule.forecasts[t]));
    if (parts.issued.rounds == 0 && std::ranges::max(row) - std::ranges::min(row) < 1e-12) continue;
    parts.issued.values.insert(parts.issued.values.end(), row.begin(), row.end());
    parts.issued.targets.push_back(data.targets[t]);
    ++parts.issued.rounds;
  }
  parts.meta_rule = reference::forecast(
      {.rule = "fixed-share", .rate = 1, .relative = true, .clip = 4}, parts.issued, loss);
  return parts;
}

class AutoRule : public Forecasting {};
BREGOT_ON_EVERY_TARGET(AutoRule);

TEST_P(AutoRule, FollowsItsFormula) {
  for (const char* loss : {"square", "pinball:0.9"}) {
    for (const auto gradient : {std::optional<bool>(), {true}, {false}}) {
      if (simulated() && gradient) continue;
      Rounds data = contest(simulated() ? 6 : 40, 9);
      add_naps(data);
      // A large first error keeps the guard out of it.
      for (Index j = 0; j < 9; ++j) {
        data.values[j] = static_cast<double>(j * j) / 16;
        data.awake[j] = 1;
      }
      data.targets[0] = 5;
      const Outcome got = replay(data, Auto{}, {.loss = Loss::parse(loss), .gradient = gradient});
      ASSERT_TRUE(got.accounts[0].set_aside.empty());
      const Composed want = compose(data, loss, gradient);
      EXPECT_LT(
          max_distance(std::span(got.forecasts).last(want.issued.rounds), want.meta_rule.forecasts),
          tolerance());
      reference::Vector weights(9);
      for (std::size_t k = 0; k < want.base_rules.size(); ++k) {
        for (std::size_t j = 0; j < weights.size(); ++j)
          weights[j] += want.meta_rule.weights[k] * want.base_rules[k].weights[j];
      }
      EXPECT_LT(max_distance(got.weights, weights), tolerance());
    }
  }
}

constexpr Index duel_rounds = 20000;

/// Three learners forecast 0, ½ and 1 in some unit, and the adversary sees the mixture's forecast
/// before it picks the target.
struct Adversary {
  std::string name;
  std::function<double(Index round, double forecast)> target;
  std::function<double(Index round)> unit = [](Index) { return 1.0; };
  bool spikes = false;  ///< The last learner is wild in every 50th round.
};

double far_end(Index /*round*/, double forecast) { return forecast < 0.5 ? 1 : 0; }

std::vector<Adversary> adversaries() {
  const auto late_winner = [](Index t, double) { return t < duel_rounds / 5 ? 0.0 : 1.0; };
  // It punishes the rules that forget, while one learner stays ahead.
  const auto biased = [](Index t, double forecast) {
    return t % 3 == 0 ? 1 : far_end(t, forecast);
  };
  return {{"far end", far_end},
          {"one winner", [](Index, double) { return 0.0; }},
          {"a winner that errs", [](Index, double) { return 0.125; }},
          {"late winner", late_winner},
          {"biased", biased},
          {"ever longer turns", [](Index t, double) { return std::ilogb(t + 1) % 2; }},
          {"a larger unit", late_winner, [](Index t) { return t < duel_rounds / 5 ? 0x1p-10 : 1; }},
          {.name = "spikes", .target = late_winner, .spikes = true}};
}

double loss_of(const std::string& loss, double x, double y) {
  return loss == "square" ? (x - y) * (x - y) : std::fabs(x - y);
}

/// Plays the rule against the adversary. In the rounds returned, those set aside sleep.
template <class Real>
std::pair<Rounds, Account> duel(const Rule& rule, const Adversary& adversary,
                                const std::string& loss) {
  Aggregator<Real> mix(Context::cpu(), 3, rule, {.loss = Loss::parse(loss)});
  Rounds data{duel_rounds, 1, 3, {}, {}, Numbers(3 * duel_rounds, 1)};
  std::array<Index, 3> aside{};
  for (Index t = 0; t < duel_rounds; ++t) {
    const auto unit = static_cast<Real>(adversary.unit(t));
    const bool wild = adversary.spikes && t % 50 == 49;
    const std::vector<Real> row{0, unit / 2, wild ? Real(1e6) : unit};
    const double target = unit * adversary.target(t, mix.forecast(row).to_vector()[0] / unit);
    mix.update(row, static_cast<Real>(target));
    data.values.insert(data.values.end(), row.begin(), row.end());
    data.targets.push_back(target);
    const Account account = mix.account();
    for (const auto& [learner, count] : account.set_aside) {
      if (std::exchange(aside.at(learner), count) < count) data.awake[3 * t + learner] = 0;
    }
  }
  return {data, mix.account()};
}

/// The largest |r| in each round of a rule with the gradient trick, where that is not 0.
Numbers sizes_of(const Rounds& data, const reference::Replay& rule, const std::string& loss) {
  Numbers sizes;
  for (Index t = 0; t < data.rounds; ++t) {
    const auto forecast = static_cast<double>(rule.forecasts[t]);
    const double error = std::fabs(forecast - data.targets[t]);
    double size = 0;
    for (Index k = t * data.learners; k < (t + 1) * data.learners; ++k) {
      if (!data.awake.empty() && data.awake[k] == 0) continue;
      size = std::max(size, std::fabs(forecast - data.values[k]));
    }
    if (error > 0 && size > 0) sizes.push_back(loss == "square" ? 2 * error * size : size);
  }
  return sizes;
}

/// The bound of docs/mathematics.md, for a mixture q with that Σ q² / π.
double regret_bound(const Rounds& data, const Composed& parts, const std::string& loss,
                    double concentration) {
  double most = 0;
  double least = HUGE_VAL;
  for (const Numbers& sizes :
       {sizes_of(data, parts.base_rules[0], loss), sizes_of(parts.issued, parts.meta_rule, loss)}) {
    for (std::size_t t = 0; t < sizes.size(); ++t) {
      most = std::max(most, sizes[t]);
      if (t < 2) least = std::min(least, sizes[t]);
    }
  }
  const auto rounds = static_cast<double>(data.rounds);
  const double ratio = most / least;
  const double potential = 1 + 6 * std::log((1 + rounds) * ratio * ratio);
  return most * (3.7 * std::sqrt(rounds) + std::sqrt((1 + rounds) * potential * concentration) + 2 +
                 std::log2(ratio));
}

/// The largest regret over its bound, among the learners and their mean. Where a learner sleeps,
/// the first base rule stands in for it.
double share_of_bound(const Rounds& data, const Account& account, const std::string& loss) {
  const Composed parts = compose(data, loss);
  std::array<double, 4> totals{};
  for (Index t = 0; t < data.rounds; ++t) {
    const auto stand_in = static_cast<double>(parts.base_rules[0].forecasts[t]);
    double mean = 0;
    for (Index i = 0; i < 3; ++i) {
      const double x = data.awake[3 * t + i] > 0 ? data.values[3 * t + i] : stand_in;
      totals.at(i) += loss_of(loss, x, data.targets[t]);
      mean += x / 3;
    }
    totals[3] += loss_of(loss, mean, data.targets[t]);
  }
  const double paid = account.forecast_loss.value_or(HUGE_VAL);
  return std::max(
      (paid - std::min({totals[0], totals[1], totals[2]})) / regret_bound(data, parts, loss, 3),
      (paid - totals[3]) / regret_bound(data, parts, loss, 1));
}

TEST(AutoRegret, StaysWithinItsBoundAgainstAdversaries) {
  for (const Adversary& adversary : adversaries()) {
    for (const char* loss : {"absolute", "square"}) {
      SCOPED_TRACE(adversary.name + ", " + loss);
      for (const auto& [data, account] :
           {duel<double>(Auto{}, adversary, loss), duel<float>(Auto{}, adversary, loss)}) {
        // Otherwise a spike would count in G, and any regret would be within the bound.
        for (Index k = 0; k < std::ssize(data.values); ++k)
          ASSERT_LE(data.awake[k] * data.values[k], 1);
        EXPECT_LT(share_of_bound(data, account, loss), 1);
      }
    }
  }
}

TEST(AutoRegret, BoundIsBrokenByRulesWithoutOne) {
  for (const Rule& rule : {Rule(Uniform{}), Rule(MlPoly{0.9})}) {
    double worst = 0;
    for (const Adversary& adversary : adversaries()) {
      if (adversary.spikes) continue;
      const auto [data, account] = duel<double>(rule, adversary, "absolute");
      worst = std::max(worst, share_of_bound(data, account, "absolute"));
    }
    EXPECT_GT(worst, 1);
  }
}

}  // namespace
