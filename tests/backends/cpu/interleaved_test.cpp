// Plain `kl` rounds and the `kl` normaliser in interleaved batches.

#include "tests/backends/cpu/interleaved_fixture.hpp"

namespace interleaving {
namespace {

TEST_P(Interleaved, AgreeWithSmallBatchesForEveryLength) {
  for (const Index learners : std::initializer_list<Index>{1, 2, 3, 4, 7, 8, 13, longest}) {
    for (const Rate& rate : {Rate(), Rate(0.3)}) {
      SCOPED_TRACE(testing::Message() << learners << " learners, automatic " << rate.automatic());
      expect_agreement(data_for("", 8, learners), Leader{kl(), rate}, {});
      expect_agreement(data_for("square", 5, learners), Leader{kl(), rate},
                       {.loss = square_loss()});
    }
  }
}

TEST_P(Interleaved, AgreeWithSmallBatchesForEveryLoss) {
  for (const std::string loss : {"square", "absolute", "percentage", "pinball:0.8", "hinge",
                                 "logistic", "log", "log-wealth"}) {
    for (const bool gradient : {false, true}) {
      SCOPED_TRACE(testing::Message() << loss << ", gradient " << gradient);
      const AggregatorOptions options{.loss = Loss::parse(loss), .gradient = gradient};
      expect_agreement(data_for(loss, 6, 5), Leader{}, options);
      expect_agreement(data_for(loss, 6, 5), Mirror{kl(), 0.2}, options);
    }
  }
}

TEST_P(Interleaved, KeepTheGapsDigitsAtAnyRate) {
  const Rounds data = data_for("", 6, 8);
  for (const double rate : {1e-12, 1e-7, 3e-4, 1e-2, 30.0}) {
    const Outcome whole = replay(data, Leader{kl(), rate});
    const Outcome part = replay(slice(data, 0, small_batch), Leader{kl(), rate});
    for (Index k = 0; k < small_batch; ++k) {
      EXPECT_NEAR(whole.accounts[k].gap.value_or(NAN) / part.accounts[k].gap.value_or(NAN), 1,
                  tolerance())
          << rate;
    }
  }
}

TEST_P(Interleaved, GiveEachProblemItsOwnRateAndLevel) {
  const Rounds data = data_for("pinball", 6, 4);
  const Numbers rates = uniform(batch, 0.01, 1);
  const Outcome whole = replay(data, Leader{kl(), rates}, {.loss = square_loss()});
  for (Index k = 0; k < batch; ++k) {
    const Outcome alone =
        replay(slice(data, k, 1), Leader{kl(), rates[k]}, {.loss = square_loss()});
    EXPECT_LE(distance(numbers_of(whole, k), numbers_of(alone, 0)), tolerance()) << k;
  }
  Numbers levels = uniform(small_batch, 0.05, 0.95);
  std::ranges::sort(levels);
  expect_agreement(data, Leader{}, {.levels = levels});
}

TEST_P(Interleaved, ServeTheGridOfATunedRule) {
  const Rounds data = data_for("square", 6, 4);
  const Outcome whole = replay(data, Mirror{}, {.loss = square_loss()});
  for (const Index k : {Index{0}, Index{40}, batch - 1}) {
    const Outcome alone = replay(slice(data, k, 1), Mirror{}, {.loss = square_loss()});
    EXPECT_LE(distance(numbers_of(whole, k), numbers_of(alone, 0)), tolerance()) << k;
  }
}

TEST_P(Interleaved, StartEachAutomaticRateInItsOwnRound) {
  Rounds data = data_for("", 8, 6);
  for (Index k = 0; k < batch; ++k) {
    for (Index t = 0; t < k % 9; ++t) std::fill_n(&data.values[(t * batch + k) * 6], 6, 0.25);
  }
  const Outcome outcome = expect_agreement(data, Leader{}, {});
  for (Index k = 0; k < batch; ++k) EXPECT_EQ(std::isinf(outcome.accounts[k].rate), k % 9 == 8);
}

TEST_P(Interleaved, ReportBadDataAndLeaveTheNeighboursBitsAlone) {
  for (const std::string loss : {"", "square", "hinge", "percentage", "log"}) {
    for (const Rate& rate : {Rate(), Rate(0.3)}) {
      SCOPED_TRACE(testing::Message() << loss << ", automatic " << rate.automatic());
      AggregatorOptions options;
      if (!loss.empty()) options.loss = Loss::parse(loss);
      const Rounds clean = data_for(loss, 5, 6);
      Rounds data = spoiled(clean);
      // What only some losses refuse.
      if (!loss.empty()) data.targets[3 * batch + 5] = loss == "log" ? 0.5 : 0;
      data.values[(3 * batch + 10) * 6] = 1.5;
      const Outcome outcome = expect_agreement(data, Leader{kl(), rate}, options);
      EXPECT_GE(outcome.statuses.size(), 10U);  // The rest are finite, which a loss may bear.
      const Outcome without = replay(clean, Leader{kl(), rate}, options);
      for (Index k = 0; k < batch; ++k) {
        if (k % 5 == 0) continue;
        EXPECT_EQ(numbers_of(outcome, k), numbers_of(without, k)) << k;
      }
    }
  }
}

TEST_P(Interleaved, ReplayAsTheyPlayRoundByRound) {
  for (const std::string loss : {"square", "logistic"}) {
    const Rounds data = spoiled(data_for(loss, 6, 7));
    const AggregatorOptions options{.loss = Loss::parse(loss)};
    const Outcome whole = replay(data, Leader{}, options);
    const Outcome stepped = round_by_round(data, Leader{}, options);
    EXPECT_EQ(whole.weights, stepped.weights);
    for (Index k = 0; k < batch; ++k) {
      EXPECT_EQ(numbers_of(whole.accounts[k]), numbers_of(stepped.accounts[k])) << k;
      if (k % 5 == 0) continue;  // A round can be played, and then refused.
      EXPECT_EQ(slice(whole.forecasts, 6, batch, k), slice(stepped.forecasts, 6, batch, k)) << k;
      EXPECT_EQ(slice(whole.draws, 6, batch, k), slice(stepped.draws, 6, batch, k)) << k;
    }
  }
}

TEST_P(Interleaved, GiveTheSameBitsOnAnyNumberOfThreads) {
  const Rounds data = spoiled(forecasts(8, 701, 9, "square"));
  const Numbers scores = normal(Index{7001} * 9);
  use_threads(1);
  const Outcome alone = replay(data, Leader{}, {.loss = square_loss()});
  const Numbers weights = normalise(scores, 9, {}).weights;
  for (const int threads : {2, 3}) {
    use_threads(threads);
    const Outcome shared = replay(data, Leader{}, {.loss = square_loss()});
    for (Index k = 0; k < data.batch; ++k) {
      ASSERT_EQ(distance(numbers_of(shared, k), numbers_of(alone, k)), 0) << k;
    }
    EXPECT_EQ(normalise(scores, 9, {}).weights, weights);
  }
}

TEST_P(Interleaved, GiveTheSameBitsForAnyLayoutAndAfterACheckpoint) {
  constexpr Index rounds = 6;
  constexpr Index learners = 5;
  const Numbers numbers = normal(3 * rounds * batch * learners);
  in_precision([&]<class Real>(Real) {
    const std::vector<Real> pool(numbers.begin(), numbers.end());
    const AggregatorOptions options{.batch = batch, .loss = square_loss()};
    // Padded rows, problems innermost, every other value, and one row for all.
    for (const auto [by_problem, by_learner] :
         {std::array<Index, 2>{learners + 2, 1}, {1, batch}, {2 * learners, 2}, {0, 1}}) {
      constexpr Index by_round = 2 * batch * learners;
      std::vector<Real> values;
      std::vector<Real> targets;
      for (Index t = 0; t < rounds; ++t) {
        for (Index k = 0; k < batch; ++k) {
          const Real* row = &pool[t * by_round + k * by_problem];
          for (Index i = 0; i < learners; ++i) values.push_back(row[i * by_learner]);
          targets.push_back(row[by_round]);
        }
      }
      Aggregator<Real> strided(context(), learners, Leader{}, options);
      strided.replay(
          {.values = {pool.data(), Layout::strided({rounds, batch, learners},
                                                   {by_round, by_problem, by_learner})},
           .targets = {&pool[by_round], Layout::strided({rounds, batch}, {by_round, by_problem})}});

      const auto half = [&](Index first) {
        return Feedback<Real>{{&values[first * batch * learners], {rounds / 2, batch, learners}},
                              {&targets[first * batch], {rounds / 2, batch}}};
      };
      Aggregator<Real> begun(context(), learners, Leader{}, options);
      begun.replay(half(0));
      Aggregator<Real> resumed(context(), begun.checkpoint());
      resumed.replay(half(rounds / 2));
      EXPECT_TRUE(state_of(resumed) == state_of(strided)) << by_problem;
    }
  });
}

TEST_P(Interleaved, TakeSeriesOfUnequalLength) {
  constexpr Index rounds = 6;
  Rounds data = data_for("", rounds, 8);
  std::vector<Index> lengths(batch);
  for (Index k = 0; k < batch; ++k) {
    lengths[k] =
        k < 40 ? k % (rounds + 2) : k / 70 * 3;  // Some interleaved batches have no round at all.
    for (Index t = lengths[k]; t < rounds; ++t) data.values[(t * batch + k) * 8] = NAN;
  }
  in_precision([&]<class Real>(Real) {
    const std::vector<Real> values(data.values.begin(), data.values.end());
    Aggregator<Real> mix(context(), 8, Leader{}, {.batch = batch});
    mix.replay({.values = view(values, {rounds, batch, 8}), .lengths = lengths});
    const std::vector<Real> weights = mix.weights().to_vector();
    for (Index length = 0; length <= rounds; ++length) {
      Aggregator<Real> even(context(), 8, Leader{},
                            {.batch = batch, .on_bad_data = OnBadData::record});
      if (length > 0) even.replay(View<const Real>(values.data(), {length, batch, 8}));
      const std::vector<Real> expected = even.weights().to_vector();
      for (Index k = 0; k < batch; ++k) {
        if (std::min(lengths[k], rounds) != length) continue;
        EXPECT_EQ(slice(weights, 1, batch, k), slice(expected, 1, batch, k)) << k;
        EXPECT_EQ(numbers_of(mix.account(k)), numbers_of(even.account(k))) << k;
      }
    }
  });
}

TEST_P(Interleaved, NormaliseAsSmallBatchesDo) {
  for (const Index learners : std::initializer_list<Index>{1, 2, 3, 8, 13, longest}) {
    Numbers scores = normal(batch * learners, 10);
    scores[3 * learners] = NAN;
    scores[17 * learners] = HUGE_VAL;
    scores[41 * learners] = -HUGE_VAL;
    std::fill_n(&scores[9 * learners], learners, -HUGE_VAL);
    std::fill_n(&scores[70 * learners], learners, most());
    const harness::Solved whole = normalise(scores, learners, {});
    EXPECT_EQ(whole.statuses.size(), learners == 1 ? 4U : 3U);
    for (Index first = 0; first < batch; first += small_batch) {
      const auto rows = [&](const Numbers& all) {
        return slice(all, 1, batch, first, small_batch);
      };
      const harness::Solved part = normalise(rows(scores), learners, {});
      EXPECT_LE(distance(rows(whole.weights), part.weights), 8 * epsilon()) << learners;
      EXPECT_LE(distance(rows(whole.constants), part.constants), 8 * epsilon()) << learners;
      EXPECT_EQ(distance(numbers_of(whole.statuses, first, small_batch),
                         numbers_of(part.statuses, 0, small_batch)),
                0);
    }
    in_precision([&]<class Real>(Real) {
      std::vector<Real> in_place(scores.begin(), scores.end());
      Normaliser<Real>(context(), batch, learners, {.on_bad_data = OnBadData::record})
          .solve(view(in_place, {batch, learners}), view(in_place, {batch, learners}));
      EXPECT_EQ(Numbers(in_place.begin(), in_place.end()), whole.weights);
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, Interleaved, testing::ValuesIn(cpu_targets()), harness::name_of);

}  // namespace
}  // namespace interleaving
