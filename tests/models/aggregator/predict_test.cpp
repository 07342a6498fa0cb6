#include <cmath>
#include <limits>

#include "tests/support/harness.hpp"
#include "tests/support/refusal.hpp"

namespace {

using namespace bregot;
using harness::refused;

class Predict : public harness::Suite {
 protected:
  /// After a few rounds, `predict` must give the bits of `forecast` and leave the state alone.
  template <class Real>
  void expect_forecasts(const Rule& rule, AggregatorOptions options, bool sleepers) {
    constexpr Index learned = 2;
    constexpr Index rows = 5;
    constexpr Index p = 5;
    const Index batch = options.batch;
    if (options.levels.empty()) options.loss = square_loss();
    harness::Rounds data = forecasts(learned + rows, batch, p, "square");
    if (sleepers) add_sleepers(data, 0.3, true);
    std::vector<Real> values(data.values.begin(), data.values.end());
    for (Index row = 0; row < rows; ++row) values[(learned + row) * batch * p] = 1e3;  // Wild.
    const std::vector<Real> targets(data.targets.begin(), data.targets.end());
    const std::vector<Real> awake(data.awake.begin(), data.awake.end());
    const auto from = [&](const std::vector<Real>& table, Index round, const Layout& layout) {
      return table.empty() ? View<const Real>()
                           : View<const Real>(&table[round * batch * p], layout);
    };

    Aggregator<Real> mix(context(), p, rule, options);
    mix.replay({from(values, 0, {learned, batch, p}), from(targets, 0, {learned, batch}),
                from(awake, 0, {learned, batch, p})});
    std::vector<Real> found(rows * batch);
    mix.predict(from(values, learned, {rows, batch, p}), view(found, {rows, batch}),
                from(awake, learned, {rows, batch, p}));
    EXPECT_EQ(mix.account().rounds, learned);
    for (Index row = 0; row < rows; ++row) {
      const std::vector<Real> wanted = mix.forecast(from(values, learned + row, {batch, p}),
                                                    from(awake, learned + row, {batch, p}))
                                           .to_vector();
      for (Index b = 0; b < batch; ++b) {
        const Real own = found[row * batch + b];
        EXPECT_TRUE(own == wanted[b] || (std::isnan(own) && std::isnan(wanted[b])))
            << "row " << row << ", problem " << b << ": " << own << ", not " << wanted[b];
      }
    }
  }
};

TEST_P(Predict, EachRowIsAForecastUnderEveryEngine) {
  const Cost cost = absolute_cost(std::vector<double>{0, 1, 2, 3, 4});
  const std::vector<std::pair<Rule, AggregatorOptions>> cases{
      {Auto{}, {}},
      {Leader{}, {.batch = on_gpu() ? 2 : 70}},
      {Leader{}, {.delay = 1}},
      {Leader{}, {.criteria = {1, 2, 3, 4, 1}, .budgets = {4}}},
      {Mirror{}, {}},
      {Median{}, {}},
      {MlPoly{}, {.batch = 2, .levels = {0.4, 0.6}}},
      {Transport{cost}, {}}};
  for (std::size_t k = 0; k < cases.size(); ++k) {
    SCOPED_TRACE(k);
    in_precision([&]<class Real>(Real) {
      for (const bool sleepers : {false, true})
        expect_forecasts<Real>(cases[k].first, cases[k].second, sleepers);
    });
  }
  if (!on_gpu()) in_precision([&]<class Real>(Real) { expect_forecasts<Real>(Ridge{}, {}, true); });
}

TEST_P(Predict, BadRowsAreNanAndReported) {
  in_precision([&]<class Real>(Real) {
    Aggregator<Real> mix(context(), 2, Leader{}, {.loss = square_loss()});
    const std::vector<Real> table{1, 3, 0, std::numeric_limits<Real>::infinity(), 5, 7};
    std::vector<Real> found(3);
    EXPECT_TRUE(refused<DataError>([&] { mix.predict(view(table, {3, 2}), found); },
                                   {"learner 1", "not finite"}));
    EXPECT_TRUE(found[0] == 2 && std::isnan(found[1]) && found[2] == 6);
    EXPECT_EQ(mix.account().skipped_rounds, 0);

    EXPECT_TRUE(refused([&] { mix.predict(view(table, {2, 3}), found); }, {"forecasts"}));
    EXPECT_TRUE(refused([&] { mix.predict({table.data(), {2, 2}}, found); }, {"mixtures"}));
    EXPECT_TRUE(refused([&] { mix.predict(view(table, {3, 2}), {}); }, {"mixtures", "missing"}));
    mix.predict({nullptr, {0, 2}}, {nullptr, {0}});
  });
}

BREGOT_ON_EVERY_TARGET(Predict);

}  // namespace
