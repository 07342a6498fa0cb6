#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <numbers>
#include <numeric>

#include "tests/models/learners/fixture.hpp"

namespace learners {
namespace {

using bregot::Ensemble;
using bregot::Layout;
using bregot::LearnerSet;
using harness::max_distance;
using harness::row_of;

class LearnerSets : public Fixture {
 protected:
  /// Compares `evaluate` with the reference, for a table of rounds and for its first alone.
  void expect_forecasts(const Models& set, Index rounds, bool on_device) {
    SCOPED_TRACE(testing::Message() << "kind " << static_cast<int>(set.kind) << ", p "
                                    << set.learners << ", d " << set.features);
    const Index p = set.learners;
    const Index d = set.features;
    const Numbers x = normal(rounds * d);
    const auto [table, row] = in_precision([&]<class Real>(Real) {
      const auto made = make_set<Real>(context(), set, on_device);
      Store<Real> put(context(), on_device);
      const bool many = set.classes > 1;
      const auto features = put(x, {rounds, d});
      made.evaluate(features, put(Numbers(rounds * p * set.classes),
                                  many ? Layout{rounds, p, set.classes} : Layout{rounds, p}));
      const Numbers all = put.last();
      made.evaluate({features.data(), {d}, features.device()},
                    put(Numbers(p * set.classes), many ? Layout{p, set.classes} : Layout{p}));
      return std::pair(all, put.last());
    });
    for (Index t = 0; t <= rounds; ++t) {
      const Vector wanted = set.forecasts(row_of(x, t % rounds, d));
      const Vector found = row_of(t < rounds ? table : row, t % rounds, p * set.classes);
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        ASSERT_LE(std::abs(found[i] - wanted[i]), 40 * epsilon() * (1 + std::abs(wanted[i])))
            << "round " << t << ", value " << i;
      }
    }
  }
};

TEST_P(LearnerSets, ForecastsMatchTheReference) {
  bool on_device = false;
  for (const Index p : {1, 49, 1100}) {
    for (const Link link : {Link::identity, Link::logistic, Link::exp}) {
      expect_forecasts(models(Kind::linear, p, 7, link, link != Link::exp), 9, on_device);
      expect_forecasts(models(Kind::sparse, p, 7, link, link != Link::logistic), 3, !on_device);
      on_device = !on_device;
    }
    expect_forecasts(models(Kind::multiclass, p, 4, Link::identity, on_device), 9, on_device);
    expect_forecasts(models(Kind::stumps, p, 5), 3, on_device);
  }
  expect_forecasts(models(Kind::linear, 5, 1), 260, false);  // More than one tile.
  expect_forecasts(models(Kind::linear, 3, 300), 6, true);   // Long columns.
}

TEST_P(LearnerSets, WorkWithoutBlas) {
  if (on_gpu()) GTEST_SKIP() << "a GPU always multiplies by cuBLAS";
  setenv("BREGOT_BLAS", "off", 1);
  expect_forecasts(models(Kind::linear, 600, 9, Link::logistic), 10, true);
  expect_forecasts(models(Kind::multiclass, 600, 3), 9, false);
  unsetenv("BREGOT_BLAS");
}

TEST_P(LearnerSets, CasesDoneByHand) {
  in_precision([&]<class Real>(Real) {
    using Values = std::vector<Real>;
    Values out(3);
    const std::vector<Index> indices{0, 1, 1};
    const auto stumps = LearnerSet<Real>::stumps(context(), {2, indices, Values{0, 2, 1}});
    stumps.evaluate(Values{-1, 2}, out);
    EXPECT_EQ(out, (Values{-1, -1, 1}));  // A tie is below.
    EXPECT_EQ(stumps.criteria(), Numbers(3, 1));

    const std::vector<Index> offsets{0, 2, 2, 3};
    const auto sparse = LearnerSet<Real>::sparse(context(), {2, offsets, indices, Values{2, 3, 0}});
    sparse.evaluate(Values{1, 10}, out);
    EXPECT_EQ(out, (Values{32, 0, 0}));
    EXPECT_EQ(sparse.criteria(), (Numbers{2, 0, 0}));

    // Column-major coefficients and reversed features, on the device, and margins far from 0.
    Store<Real> put(context(), true);
    const auto columns = put(Numbers{0, 500, -500, 0, 1, 2}, Layout::strided({3, 2}, {1, 3}));
    const auto logistic = LearnerSet<Real>::linear(context(), {columns, {}, Link::logistic});
    const auto x = put(Numbers{0, 4});
    logistic.evaluate({x.data() + 1, Layout::strided({2}, {-1}), x.device()}, out);
    EXPECT_EQ(out, (Values{0.5, 1, 0}));
    EXPECT_EQ(logistic.parameters(2), (Values{-500, 2}));
    EXPECT_EQ(logistic.criteria(), Numbers(3, 2));

    const auto confident = LearnerSet<Real>::multiclass(
        context(), {put(Numbers{1e6, 1e6, -1e6}, {1, 3, 1}), put(Numbers{0, 0, 8}, {1, 3})});
    EXPECT_EQ(confident.parameters(0), (Values{1e6, 0, 1e6, 0, -1e6, 8}));
    Ensemble<Real> mix(confident);
    EXPECT_LT(max_distance(numbers(mix.probabilities(Values{1})), Vector{0.5, 0.5, 0}), epsilon());
    mix.update(1);
    EXPECT_NEAR(mix.aggregator().account().best_loss, std::numbers::ln2, 2 * epsilon());
  });
}

TEST_P(LearnerSets, RoundsMatchTheReferenceUnderEveryLoss) {
  constexpr Index rounds = 12;
  constexpr Index d = 4;
  const std::vector<std::pair<std::string, Models>> cases{
      {"square", models(Kind::linear, 21, d, Link::logistic)},
      {"absolute", models(Kind::sparse, 21, d)},
      {"percentage", models(Kind::linear, 21, d, Link::exp)},
      {"pinball:0.8", models(Kind::linear, 21, d)},
      {"hinge", models(Kind::stumps, 21, d)},
      {"logistic", models(Kind::linear, 21, d, Link::identity, false)},
      {"", models(Kind::multiclass, 21, d)}};
  for (const auto& each : cases) {
    const std::string& loss = each.first;
    const Models& set = each.second;
    SCOPED_TRACE(loss);
    const reference::Setup setup{.rate = 0.5, .loss = loss, .gradient = loss == "square"};
    const Numbers x = normal(rounds * d);
    const Numbers y = loss.empty() ? labels(rounds) : forecasts(rounds, 1, 1, loss).targets;

    reference::Aggregator slow(set.learners, setup);
    Vector wanted;
    for (Index t = 0; t < rounds; ++t) {
      const Vector all = set.forecasts(row_of(x, t, d));
      Vector values;
      for (Index i = 0; i < set.learners; ++i) {
        values.push_back(loss.empty() ? -std::log(all[3 * i + std::lround(y[t])]) : all[i]);
      }
      for (Index k = 0; k < set.classes; ++k) {
        wanted.push_back(0);
        for (Index i = 0; i < set.learners; ++i) {
          wanted.back() += slow.weights[i] * all[i * set.classes + k];
        }
      }
      slow.update(values, y[t], Vector(values.size(), 1), 0);
    }

    in_precision([&]<class Real>(Real) {
      const auto made = make_set<Real>(context(), set);
      Store<Real> put(context(), true);
      const std::vector<Real> rows(x.begin(), x.end());
      Ensemble<Real> whole(made, harness::rule_of(setup), harness::options_of(setup, 1));
      whole.replay({put(x, {rounds, d}), put(y)});
      Ensemble<Real> single(made, harness::rule_of(setup), harness::options_of(setup, 1));
      Numbers played;
      for (Index t = 0; t < rounds; ++t) {
        const std::span row(rows.data() + t * d, d);
        const auto now = numbers(loss.empty() ? single.probabilities(row) : single.forecast(row));
        played.insert(played.end(), now.begin(), now.end());
        const auto target = static_cast<Real>(y[t]);
        t % 2 == 0 ? single.update(target) : single.update(row, target);
      }
      EXPECT_LT(max_distance(played, wanted), 200 * epsilon());
      for (Ensemble<Real>* mix : {&whole, &single}) {
        EXPECT_LT(max_distance(numbers(mix->aggregator().weights()), slow.weights),
                  200 * epsilon());
        EXPECT_LT(max_distance(mix->aggregator().learner_losses(), slow.totals),
                  20 * epsilon() * std::ranges::max(slow.totals));
      }
    });
  }
}

TEST_P(LearnerSets, AReplayInTilesIsTheReplayOfTheWholeTable) {
  constexpr Index rounds = 270;
  constexpr Index p = 6;
  const Models stumps = models(Kind::stumps, p, 3);  // Exact, so the bits must agree.
  const Numbers x = normal(rounds * 3);
  const Numbers y = normal(rounds);
  in_precision([&]<class Real>(Real) {
    const auto set = make_set<Real>(context(), stumps);
    const bregot::Leader rule{bregot::kl(), {0.01, 0.3}};
    const bregot::AggregatorOptions options{.batch = 2, .loss = bregot::absolute_loss()};
    Store<Real> put(context(), false);
    const auto features = put(x, {rounds, 3});
    const auto table = put(Numbers(rounds * p), {rounds, p});
    set.evaluate(features, table);
    const auto traces = [&](auto replay) {
      std::vector<Real> mixed(rounds * 2);
      std::vector<Real> weights(rounds * 2 * p);
      std::vector<Index> draws(rounds * 2);
      replay({.forecasts = view(mixed, Layout::strided({rounds, 2}, {1, rounds})),
              .draws = bregot::view(draws, {rounds, 2}),
              .weights = bregot::view(weights, {rounds, 2, p})});
      return std::tuple(mixed, weights, draws);
    };
    using Trace = bregot::Trace<Real>;
    bregot::Aggregator<Real> plain(context(), p, rule, options);
    Ensemble<Real> tiled(set, rule, options);
    tiled.replay({{nullptr, {0, 3}}, {nullptr, {0}}});
    EXPECT_EQ(traces([&](const Trace& trace) { tiled.replay({features, put(y)}, trace); }),
              traces([&](const Trace& trace) { plain.replay({table, put(y)}, trace); }));
    EXPECT_EQ(tiled.aggregator().account(1).rounds, rounds);
  });
}

TEST_P(LearnerSets, SummariesMatchTheReference) {
  constexpr Index p = 4301;  // Two slabs, and the second problem's weights are not aligned.
  constexpr Index d = 2;
  const Numbers levels{0, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 1};
  for (const Kind kind : {Kind::linear, Kind::multiclass}) {
    const Models set = models(kind, p, d);
    const Numbers x = normal(d);
    in_precision([&]<class Real>(Real) {
      Store<Real> put(context(), false);
      Ensemble<Real> mix(make_set<Real>(context(), set), bregot::Leader{bregot::chi2(), {0.1, 9}},
                         {.batch = 2});
      mix.update(put(normal(d)), 1);
      const Numbers weights = numbers(mix.aggregator().weights());
      const Vector all = set.forecasts(row_of(x, 0, d));
      Vector mean(2 * set.classes * (d + 1));
      Vector mixed(2 * set.classes);
      Vector squares(2);
      for (Index row = 0; row < 2 * set.classes; ++row) {
        for (Index i = 0; i < p; ++i) {
          const Number weight = weights[row / set.classes * p + i];
          const Index own = i * set.classes + row % set.classes;
          for (Index j = 0; j <= d; ++j) {
            mean[row * (d + 1) + j] +=
                weight * (j < d ? set.coefficients[own * d + j] : set.intercepts[own]);
          }
          mixed[row] += weight * all[own];
          if (row % set.classes == 0) squares[row / set.classes] += weight * weight;
        }
      }
      EXPECT_LT(max_distance(numbers(mix.posterior_mean()), mean), 8 * epsilon());
      EXPECT_LT(max_distance(numbers(mix.effective_sample_size()),
                             Vector{1 / squares[0], 1 / squares[1]}),
                20 * p * epsilon());
      if (kind == Kind::multiclass) {
        EXPECT_LT(max_distance(numbers(mix.probabilities(put(x))), mixed), 20 * epsilon());
        return;
      }

      std::vector<Index> order(p);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {}, [&](Index i) { return all[i]; });
      Vector wanted;
      for (Index b = 0; b < 2; ++b) {
        const Vector own = row_of(weights, b, p);
        Number total = 0;
        for (const Index i : order) total += own[i];
        for (const double level : levels) {
          Number sum = 0;
          wanted.push_back(all[*std::ranges::find_if(order, [&](Index i) {
            sum += own[i];
            return sum > 0 && sum >= level * total;
          })]);
        }
      }
      EXPECT_GT(std::ranges::count(weights, 0), 0);  // Which the ends must pass over.
      EXPECT_LT(max_distance(numbers(mix.quantiles(put(x), levels)), wanted), 20 * epsilon());
    });
  }
}

TEST_P(LearnerSets, QuantilesOfEqualWeightsAreOrderStatistics) {
  in_precision([&]<class Real>(Real) {
    const std::vector<Real> slopes{3, -2, 0, 7, -5, 1, 1, 9, -1e30, 4};
    Ensemble<Real> mix(LearnerSet<Real>::linear(context(), {bregot::view(slopes, {10, 1})}));
    EXPECT_EQ(mix.quantiles(std::vector<Real>{1}, {0, 0.1, 0.11, 0.3, 0.6, 0.9, 1}).to_vector(),
              (std::vector<Real>{-1e30, -1e30, -5, -2, 1, 7, 9}));
  });
}

TEST_P(LearnerSets, DrawsFollowTheirLawAndTheirKey) {
  constexpr Index p = 2000;
  const auto below = [](bregot::Law law, double z) {
    if (law == bregot::Law::uniform) return (z + 1) / 2;
    if (law == bregot::Law::cauchy) return 0.5 + std::atan(z) / std::numbers::pi;
    return std::erfc(-z / std::numbers::sqrt2) / 2;
  };
  in_precision([&]<class Real>(Real) {
    for (const auto law : {bregot::Law::gaussian, bregot::Law::cauchy, bregot::Law::uniform}) {
      bregot::PriorDraws prior{
          .learners = p, .features = 2, .law = law, .scale = 3, .centre = {0, 5}, .seed = 7};
      const auto set = LearnerSet<Real>::draws(context(), prior);
      Store<Real> put(context(), false);
      const auto identity = put(Numbers{1, 0, 0, 1}, {2, 2});
      set.evaluate(identity, put(Numbers(2 * p), {2, p}));
      Numbers ranks = put.last();
      for (Index n = 0; n < 2 * p; ++n) ranks[n] = below(law, (ranks[n] - prior.centre[n / p]) / 3);
      double covariance = 0;
      for (Index i = 0; i < p; ++i) covariance += (ranks[i] - 0.5) * (ranks[p + i] - 0.5) / p;
      EXPECT_LT(std::abs(12 * covariance), 4 / std::sqrt(p));
      std::ranges::sort(ranks);
      for (Index n = 0; n < 2 * p; ++n) {  // Kolmogorov and Smirnov, at 0.1%.
        ASSERT_NEAR(ranks[n], static_cast<double>(n) / (2 * p), 1.95 / std::sqrt(2 * p));
      }

      prior.learners = 10;
      const auto same = LearnerSet<Real>::draws(bregot::Context::cpu(), prior).parameters(9);
      EXPECT_NEAR(set.parameters(9)[1], same[1], 8 * epsilon() * (5 + std::abs(same[1])));
      prior.seed = 8;
      EXPECT_NE(LearnerSet<Real>::draws(context(), prior).parameters(9), set.parameters(9));
    }
  });
}

TEST_P(LearnerSets, DrawsGiveTheConjugatePosterior) {
  // At rate 1/2 the square loss is a Gaussian likelihood, so the posterior is known.
  constexpr Index p = 4000;
  const Numbers x{1, -2, 0.5};
  const Numbers y{0.75, -1, 0.5};
  const double precision = 1 + std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
  const double mean = std::inner_product(x.begin(), x.end(), y.begin(), 0.0) / precision;
  const double deviation = 1 / std::sqrt(precision);
  in_precision([&]<class Real>(Real) {
    Store<Real> put(context(), false);
    Ensemble<Real> mix(LearnerSet<Real>::draws(context(), {.learners = p, .features = 1}),
                       bregot::Leader{bregot::kl(), 0.5}, {.gradient = false});
    mix.replay({put(x, {3, 1}), put(y)});
    const double error = deviation / std::sqrt(mix.effective_sample_size().item());
    EXPECT_LT(error, 0.01);
    EXPECT_NEAR(mix.posterior_mean().item(), mean, 4 * error);
    EXPECT_NEAR(mix.quantiles(put(Numbers{1}), {0.8413}).item(), mean + deviation, 6 * error);
  });
}

TEST_P(LearnerSets, ThreadsAndRepeatsChangeNoBit) {
  const Index p = on_gpu() ? 300 : 40000;
  const Numbers x = normal(Index{9} * 16);
  const Numbers y = normal(9);
  in_precision([&]<class Real>(Real) {
    const auto outcome = [&](int threads) {
      const auto on = on_gpu() ? context() : bregot::Context::cpu({threads});
      Store<Real> put(on, false);
      Ensemble<Real> mix(LearnerSet<Real>::draws(on, {.learners = p, .features = 16}));
      mix.replay({put(x, {9, 16}), put(y)});
      return std::vector{numbers(mix.aggregator().weights()), numbers(mix.posterior_mean()),
                         numbers(mix.quantiles(put(x, {16}), {0.1, 0.5, 0.7, 0.9}))};
    };
    EXPECT_TRUE(outcome(1) == outcome(3));
  });
}

TEST_P(LearnerSets, RoundsNeitherAllocateNorWait) {
  using Counter = unsigned long long (*)(const char*);
  const auto counter = reinterpret_cast<Counter>(dlsym(RTLD_DEFAULT, "ptxsim_counter"));
  if (!on_gpu() || counter == nullptr) GTEST_SKIP() << "only the PTX simulator counts this";
  in_precision([&]<class Real>(Real) {
    Store<Real> put(context(), true);
    Ensemble<Real> mix(make_set<Real>(context(), models(Kind::linear, 9, 2)));
    const auto features = put(normal(600), {300, 2});
    const auto targets = put(normal(300));
    const std::vector<Real> row{1, 2};
    const auto counts = [&] {
      return std::vector{counter("malloc_calls"), counter("malloc_host_calls"),
                         counter("host_syncs"), counter("d2h_copies")};
    };
    const auto before = counts();
    const auto calls = counter("library_calls");
    mix.replay({features, targets});
    static_cast<void>(mix.quantiles(row, {0.5}));
    static_cast<void>(mix.posterior_mean());
    mix.update(1);
    EXPECT_EQ(counts(), before);
    EXPECT_EQ(mix.aggregator().account().rounds, 301);
    EXPECT_EQ(counter("library_calls") - calls, 3);  // A product for each tile, and the row.
  });
}

INSTANTIATE_TEST_SUITE_P(, LearnerSets, testing::ValuesIn(targets()), harness::name_of);

}  // namespace
}  // namespace learners
