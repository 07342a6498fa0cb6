// Ridge against its normal equations.

#include "tests/rules/forecast/fixture.hpp"

namespace {

using namespace harness;
using namespace bregot;
using reference::Number;

class RidgeRule : public Forecasting {};

TEST_P(RidgeRule, SolvesItsNormalEquations) {
  constexpr Index learners = 5;
  constexpr double penalty = 3;
  const Numbers prior{0.5, 0.25, 0.125, 0.125, 0};
  Rounds data = contest(30, learners);
  add_naps(data);
  for (const double forget : {0.0, 0.125}) {
    in_precision([&]<class Real>(Real) {
      Aggregator<Real> mix(context(), learners, Ridge{penalty, forget},
                           {.prior = prior, .loss = square_loss()});
      feed(mix, part_of(data, 0, 29));
      const auto weights = mix.weights().to_vector();
      // The gradient of Σ keep^age (w x − y)² + penalty |w − prior|², sleepers standing for the
      // mean.
      reference::Vector gradient(learners);
      Number forecast = 0;
      for (Index t = 0; t < 30; ++t) {
        reference::Vector x = row_of(data.values, t, learners);
        const reference::Vector awake = row_of(data.awake, t, learners);
        Number sum = 0;
        Number count = 0;
        for (Index j = 0; j < learners; ++j) {
          x[j] = awake[j] > 0 ? awake[j] * x[j] : 0;
          sum += x[j];
          count += awake[j];
        }
        forecast = 0;
        for (Index j = 0; j < learners; ++j) {
          x[j] += (1 - awake[j]) * sum / count;
          forecast += weights[j] * x[j];
        }
        for (Index j = 0; j < learners && t < 29; ++j) {
          gradient[j] = (1 - forget) * gradient[j] + (forecast - data.targets[t]) * x[j];
        }
      }
      for (Index j = 0; j < learners; ++j) {
        EXPECT_NEAR(static_cast<double>(gradient[j]), penalty * (prior[j] - weights[j]),
                    tolerance());
      }
      EXPECT_NEAR(feed(mix, part_of(data, 29, 1))[0], static_cast<double>(forecast), tolerance());
      EXPECT_TRUE(refused([&] { return mix.draw(); }, {"ridge", "drawn"}));
    });
  }
}

TEST_P(RidgeRule, TunedItFindsWeightsOutsideTheSimplexInAnyUnits) {
  for (const double unit : {1.0, 0x1p-30}) {
    Rounds data{300, 1, 3, normal(900, unit), Numbers(300)};
    for (Index t = 0; t < 300; ++t) {
      double* x = &data.values[t * 3];
      if (t == 0) x[0] = x[1] = 0;  // All exact, so the penalties have no unit yet.
      if (t == 1) x[0] *= 1e6;      // And then one that is far too large.
      x[2] = x[1];
      data.targets[t] = 2 * x[0] - x[1];
    }
    data.values[30] = NAN;
    in_precision([&]<class Real>(Real) {
      Aggregator<Real> mix(context(), 3, Ridge{},
                           {.loss = square_loss(), .on_bad_data = OnBadData::record});
      feed(mix, data);
      const auto weights = mix.weights().to_vector();
      EXPECT_LT(max_distance(Numbers(weights.begin(), weights.end()), Numbers{2, -0.5, -0.5}),
                0.05);
      EXPECT_EQ(mix.statuses().at(0).round, 10);
    });
  }
}

/// With sleepers, a prior and a length for each problem, and a round to skip.
template <class Real>
Numbers final_weights(const Context& context, Index learners, const Ridge& rule,
                      const Numbers& noise) {
  constexpr Index rounds = 6;
  constexpr Index batch = 3;
  std::vector<Real> values(noise.rbegin(), noise.rbegin() + rounds * batch * learners);
  std::vector<Real> targets(noise.begin(), noise.begin() + rounds * batch);
  values[batch * learners + 1] = NAN;
  values[2 * batch * learners] = INFINITY;
  const std::vector<Index> lengths{rounds, 0, rounds - 2};
  Aggregator<Real> mix(context, learners, rule,
                       {.batch = batch,
                        .prior = ladder(batch * learners),
                        .loss = square_loss(),
                        .on_bad_data = OnBadData::record,
                        .allow_missing = true});
  mix.replay({.values = view(values, {rounds, batch, learners}),
              .targets = view(targets, {rounds, batch}),
              .lengths = lengths});
  EXPECT_EQ(mix.statuses().at(0).round, 2);
  const std::vector<Real> weights = mix.weights().to_vector();
  return {weights.begin(), weights.end()};
}

TEST_P(RidgeRule, OnEveryTeam) {
  if (!on_gpu()) GTEST_SKIP() << "this is the CPU";
  const std::vector<std::pair<Index, Ridge>> cases{
      {2, {}}, {10, {}}, {17, {}}, {9, {.forget = 0.25}}, {7, {0.5}}, {70, {0.5}}};
  const Numbers noise = normal(2000, 1);
  in_precision([&]<class Real>(Real) {
    for (const auto& [learners, rule] : cases) {
      EXPECT_LT(max_distance(final_weights<Real>(context(), learners, rule, noise),
                             final_weights<Real>(Context::cpu(), learners, rule, noise)),
                30 * tolerance())
          << learners;
    }
  });
}

BREGOT_ON_EVERY_TARGET(RidgeRule);

}  // namespace
