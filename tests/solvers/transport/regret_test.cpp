// The guarantees of the transport rules, on sequences made to strain them.

#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/solvers/transport/fixture.hpp"

namespace {

using namespace harness;
using exact::Number;
using exact::Rule;

class Guarantees : public TransportSuite {
 protected:
  struct Game {
    std::vector<Vector> losses;
    bregot::Account account;
  };

  [[nodiscard]] Index rounds() const { return simulated() ? 12 : 300; }

  /// The adversary sees the weights, and gives a loss of 1 to the heaviest half of the mass.
  [[nodiscard]] Game against_adversary(const Geometry& space, const exact::Setup& setup) const {
    return in_precision([&]<class Real>(Real) {
      bregot::Aggregator<Real> mix(context(), space.targets(), rule_of(space, setup),
                                   options_for(setup));
      Game game;
      for (Index t = 0; t < rounds(); ++t) {
        std::vector<Real> weights = mix.weights().to_vector();
        std::vector<Real> loss(weights.size());
        for (Real hit = 0; hit < 0.499;) {
          const auto heaviest = std::ranges::max_element(weights);
          loss[heaviest - weights.begin()] = 1;
          hit += std::exchange(*heaviest, 0);
        }
        mix.update(loss);
        game.losses.emplace_back(loss.begin(), loss.end());
      }
      game.account = mix.account();
      return game;
    });
  }

  /// Σ⟨ρ_t, ℓ_t⟩ ≤ L_T(i) + B(δ_i) / λ + λ Σ range(ℓ_t)² / (8 α), for every learner.
  void expect_transport_bound(const Geometry& space, const Numbers& prior) const {
    const auto total = static_cast<double>(rounds());
    const double rate = rounded(4 * space.alpha() / std::sqrt(total));
    const Game game = against_adversary(space, {.rate = rate, .prior = prior});
    const Vector pi = exact::normalised(row_of(prior, 0, space.sources()));
    for (std::size_t i = 0; i < pi.size(); ++i) {
      Number bound = exact::penalty(space.kernel, pi, i) / rate + rate * total / 8 / space.alpha();
      for (const Vector& loss : game.losses) bound += loss[i];
      EXPECT_LE(game.account.mixture_loss, bound) << space.label() << ", learner " << i;
    }
    expect_ordered(game.account);
  }

  static void expect_ordered(const bregot::Account& account) {
    const double rounding = 64 * epsilon() * account.mixture_loss;
    EXPECT_LE(account.regret, account.regret_bound.value_or(NAN) + rounding);
    EXPECT_LE(account.regret_bound.value_or(NAN), account.a_priori_bound.value_or(NAN) + rounding);
  }
};

TEST_P(Guarantees, TransportAgainstAnAdversary) {
  for (const Kind kind : some(every_kind)) {
    const Geometry space = geometry(kind, 0.25, 6);
    expect_transport_bound(space, distribution(6));
    expect_ordered(against_adversary(space, {}).account);
  }
}

// The prior sits on the best trade-off or within a budget, and the bound charges a dearer learner
// for its criterion.
TEST_P(Guarantees, Corollaries25And26) {
  const Numbers criteria{0.125, 0.25, 0.5, 0.75, 1};
  const Numbers errors{0.5, 0.3, 0.2, 0.18, 0.1};
  for (const Kind kind : some({Kind::increase, Kind::difference})) {
    const Geometry space = on_criteria(kind, 0.125, criteria);
    expect_transport_bound(space, bregot::tradeoff_prior(errors, criteria, 1));
    expect_transport_bound(space, bregot::budget_prior(errors, criteria, 0.375));
  }
}

TEST_P(Guarantees, TrackingAgainstAnAdversaryAndEveryPath) {
  constexpr double rate = 0.5;
  constexpr std::size_t size = 5;
  for (const Kind kind : some(every_kind)) {
    const Geometry space = geometry(kind, 0.0625, size);
    const Game game = against_adversary(space, {Rule::tracking, rate});
    // The least loss plus price of the paths that are at each learner.
    Vector best(size, std::log(Number{size}) / rate);
    Number least = 0;
    for (const Vector& loss : game.losses) {
      for (std::size_t i = 0; i < size; ++i) best[i] += loss[i];
      least = std::ranges::min(best);
      Vector next(size, HUGE_VAL);
      for (std::size_t j = 0; j < size; ++j) {
        const Number log_z = space.kernel.log_z(j);
        for (std::size_t i = 0; i < size; ++i) {
          next[i] = std::min(next[i], best[j] + (log_z - space.kernel.log(i, j)) / rate);
        }
      }
      best = next;
    }
    EXPECT_LE(game.account.mixture_loss, least + game.account.gap.value_or(NAN) + 1e-3)
        << space.label();
    EXPECT_LE(game.account.gap.value_or(NAN), rate * static_cast<double>(rounds()) / 8 + 1e-3);
    expect_ordered(game.account);
  }
}

TEST_P(Guarantees, TrackingWithTheZeroOneCostIsFixedShare) {
  constexpr Index size = 4;
  const Rounds data = losses(10, 1, size);
  const Number move = 1 / (std::exp(4.0L) + size - 1);  // To each of the others.
  Vector weights(size, 1);
  for (Index t = 0; t < data.rounds; ++t) {
    for (Index i = 0; i < size; ++i) weights[i] *= std::exp(-2 * data.values[t * size + i]);
    weights = exact::normalised(weights);
    for (Number& weight : weights) weight = (1 - size * move) * weight + move;
  }
  const Outcome got = replay(data, rule_of(zero_one(size, 0.25), {Rule::tracking, 2}));
  EXPECT_LT(max_distance(got.weights, weights), 64 * epsilon());
}

TEST_P(Guarantees, AutomaticRateIgnoresTheScaleAndOffsetOfTheLosses) {
  const bregot::Rule rule = rule_of(geometry(Kind::absolute, 0.1, 6), {});
  Rounds data = losses(10, 1, 6);
  for (double& loss : data.values)
    loss = std::round(256 * loss);  // So that no digit is lost below.
  const Outcome plain = replay(data, rule);
  for (const double scale : {0x1p-40, 0x1p40}) {
    Rounds moved = data;
    for (double& loss : moved.values) loss = scale * (loss - 1000);
    EXPECT_LT(max_distance(replay(moved, rule).played, plain.played), by_precision(1e-4, 1e-11));
  }
}

TEST_P(Guarantees, ProximalRuleStaysPutWhereTransportLearns) {
  // The far learner gains less in one round than the move costs.
  const Geometry space = on_criteria(Kind::absolute, 0.0625, {0, 1});
  Rounds data{24, 1, 2};
  for (Index t = 0; t < data.rounds; ++t) data.values.insert(data.values.end(), {1, 0});
  const auto far_weight = [&](Rule rule) {
    return replay(data, rule_of(space, {rule, 0.125}), {.prior = {1, 0}}).weights[1];
  };
  EXPECT_LT(far_weight(Rule::proximal), 1e-4);
  EXPECT_GT(far_weight(Rule::leader), 1 - 1e-4);
  EXPECT_GT(far_weight(Rule::transport), 1 - 1e-4);
}

BREGOT_ON_EVERY_TARGET(Guarantees);

}  // namespace
