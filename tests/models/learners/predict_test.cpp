#include <limits>

#include "tests/models/learners/fixture.hpp"
#include "tests/support/refusal.hpp"

namespace learners {
namespace {

using bregot::Ensemble;
using bregot::Layout;

using EnsemblePredict = Fixture;

TEST_P(EnsemblePredict, EachRowMatchesTheReference) {
  constexpr Index p = 7;
  constexpr Index d = 3;
  constexpr Index rows = 260;  // More than one tile.
  for (const Kind kind : {Kind::linear, Kind::multiclass, Kind::stumps}) {
    const Models set = models(kind, p, d);
    const Index classes = set.classes;
    // So large a batch sums the probabilities of a tile in several parts.
    const Index batch = on_gpu() ? 2 : 400;
    const Numbers x = normal(rows * d);
    in_precision([&]<class Real>(Real) {
      Store<Real> put(context(), kind == Kind::stumps);
      Ensemble<Real> mix(make_set<Real>(context(), set),
                         bregot::Leader{bregot::kl(), uniform(batch, 0.1, 2)}, {.batch = batch});
      mix.update(put(normal(d)), 1);
      const Numbers weights = numbers(mix.aggregator().weights());
      const auto features = put(x, {rows, d});
      // Column-major, so that no stride is the usual one.
      mix.predict(features,
                  put(Numbers(rows * batch * classes),
                      classes > 1 ? Layout::strided({rows, batch, classes}, {1, rows, rows * batch})
                                  : Layout::strided({rows, batch}, {1, rows})));
      Vector wanted(rows * batch * classes);
      for (Index t = 0; t < rows; ++t) {
        const Vector all = set.forecasts(harness::row_of(x, t, d));
        for (Index n = 0; n < batch * classes; ++n) {
          for (Index i = 0; i < p; ++i)
            wanted[n * rows + t] += weights[n % batch * p + i] * all[i * classes + n / batch];
        }
      }
      EXPECT_LT(harness::max_distance(put.last(), wanted), 20 * epsilon());
      EXPECT_EQ(mix.aggregator().account().rounds, 1);
    });
  }
}

TEST_P(EnsemblePredict, ABadFeatureSpoilsOnlyItsRow) {
  for (const Kind kind : {Kind::linear, Kind::multiclass}) {
    const Models set = models(kind, 5, 2);
    Numbers x = normal(6);
    x[3] = std::numeric_limits<double>::infinity();
    in_precision([&]<class Real>(Real) {
      Store<Real> put(context(), false);
      Ensemble<Real> mix(make_set<Real>(context(), set));
      const auto features = put(x, {3, 2});
      const auto table =
          put(Numbers(3 * set.classes), set.classes > 1 ? Layout{3, set.classes} : Layout{3});
      EXPECT_TRUE(harness::refused<bregot::DataError>([&] { mix.predict(features, table); },
                                                      {"feature 1", "not finite"}));
      const Numbers found = put.last();
      for (Index n = 0; n < std::ssize(found); ++n)
        EXPECT_EQ(std::isnan(found[n]), n / set.classes == 1) << n;
      EXPECT_TRUE(harness::refused([&] { mix.update(1); }, {"none were played"}));
      EXPECT_TRUE(harness::refused([&] { mix.predict(features, put(Numbers(2))); }, {"mixtures"}));
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, EnsemblePredict, testing::ValuesIn(targets()), harness::name_of);

}  // namespace
}  // namespace learners
