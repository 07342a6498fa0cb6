// Intervals and corrections through single rounds, checkpoints, growth and named series.

#include <algorithm>

#include "tests/rules/calibration/fixture.hpp"

namespace harness {
namespace {

using namespace bregot;

class CalibrationState : public Calibration {
 protected:
  static AggregatorOptions with_both(Index batch, Index block = 1, Index delay = 0) {
    return {.batch = batch,
            .loss = square_loss(),
            .delay = delay,
            .block = block,
            .intervals = {0.8, 0.9},
            .debias = true};
  }
};

TEST_P(CalibrationState, PredictGivesWhatAReplayCharges) {
  const Rounds data = series(60, 4, 2, {}, 0.8);
  for (const auto [block, delay] : schedules) {
    SCOPED_TRACE(testing::Message() << "block " << block << ", delay " << delay);
    const AggregatorOptions options = with_both(2, block, delay);
    in_precision([&]<class Real>(Real) {
      Aggregator<Real> mix(context(), 4, Uniform{}, options);
      Issued live;
      for (Index start = 0, known = 0; start < data.rounds; start += options.block) {
        for (; known < start - options.delay; ++known) issue(mix, part_of(data, known, 1));
        live.append(predict(mix, part_of(data, start, options.block)));
      }
      expect_same(live, issued(data, Uniform{}, options));
    });
  }
}

// On the CPU, a replay finds the medians of several rounds at once.
TEST_P(CalibrationState, AReplayHasTheBitsOfSingleRounds) {
  for (const Index learners : {3, 10, 60}) {
    Rounds data = series(40, learners, 2);
    for (Index t = 0; t < 30; ++t) {  // Point forecasts, and then quantiles.
      std::copy_n(&data.values[2 * t * learners], learners, &data.values[(2 * t + 1) * learners]);
    }
    for (Index k = 1; k < std::ssize(data.values); k += 7) {
      if (k % learners != 0 && k / learners % 2 == 0) data.values[k] = NAN;
    }
    std::fill_n(&data.values[10 * learners], 2 * learners, NAN);
    for (AggregatorOptions options :
         {with_both(2), {.batch = 2, .levels = {0.2, 0.9}, .calibrate = true}}) {
      options.allow_missing = true;
      options.prior.assign(learners, 1);
      options.prior.back() = 0;
      in_precision([&]<class Real>(Real) {
        Aggregator<Real> mix(context(), learners, MlPoly{}, options);
        Issued single;
        for (Index t = 0; t < data.rounds; ++t) single.append(issue(mix, part_of(data, t, 1)));
        expect_same(single, issued(data, MlPoly{}, options));
      });
    }
  }
}

TEST_P(CalibrationState, SingleRoundsAreThoseOfPredict) {
  const Rounds data = series(36, 4, 2, {}, 0.8);
  in_precision([&]<class Real>(Real) {
    Aggregator<Real> mix(context(), 4, MlPoly{}, with_both(2, 6));
    issue(mix, part_of(data, 0, 30));
    const Issued block = predict(mix, part_of(data, 30, 6));
    for (Index place = 0; place < 6; ++place) {
      const Rounds round = part_of(data, 30 + place, 1);
      const std::vector<Real> values(round.values.begin(), round.values.end());
      const std::array ahead{place};
      const auto forecasts = mix.forecast(view(values, {2, 4}), {}, ahead).to_vector();
      const auto ends = mix.interval(view(values, {2, 4}), {}, ahead).to_vector();
      for (Index k = 0; k < 4; ++k) {
        EXPECT_EQ(forecasts[k / 2], block.forecasts[2 * place + k / 2]);
        EXPECT_EQ(ends[2 * k], block.lower[4 * place + k]);
        EXPECT_EQ(ends[2 * k + 1], block.upper[4 * place + k]);
      }
    }
  });
}

TEST_P(CalibrationState, ALongPredictionKeepsCountingItsRows) {
  const Rounds data = series(1100, 2, 1, [](Index t) { return t % 7 + 1; }, 0.8);
  in_precision([&]<class Real>(Real) {
    Aggregator<Real> mix(context(), 2, Uniform{}, with_both(1, 7));
    issue(mix, part_of(data, 0, 70));
    Issued pieces = predict(mix, part_of(data, 0, 600));
    pieces.append(predict(mix, part_of(data, 600, 500), {600}));
    expect_same(predict(mix, data), pieces);
  });
}

TEST_P(CalibrationState, ALongPredictionKeepsTheBiasOutAndCovers) {
  // The last rounds before it are quiet by chance.
  Rounds data = series(2500, 3, 1, [](Index t) { return t >= 1494 && t < 1500 ? 0.1 : 1; });
  for (double& target : data.targets) target = rounded(target + 5);
  in_precision([&]<class Real>(Real) {
    Aggregator<Real> mix(context(), 3, Uniform{}, with_both(1));
    issue(mix, part_of(data, 0, 1500));
    const Rounds later = part_of(data, 1500, 1000);
    const Issued found = predict(mix, later);
    double error = 0;
    double covered = 0;
    for (Index t = 0; t < later.rounds; ++t) {
      const double y = later.targets[t];
      error += y - found.forecasts[t];
      covered += found.lower[2 * t + 1] <= y && y <= found.upper[2 * t + 1] ? 1 : 0;
    }
    EXPECT_NEAR(error / 1000, 0, 0.5);
    EXPECT_NEAR(covered / 1000, 0.9, 0.06);
  });
}

TEST_P(CalibrationState, GoesOnFromACheckpointAtAnyRound) {
  const Rounds data = series(40, 4, 2, {}, 0.8);
  for (const auto [block, delay] : schedules) {
    const AggregatorOptions options = with_both(2, block, delay);
    in_precision([&]<class Real>(Real) {
      Aggregator<Real> mix(context(), 4, MlPoly{}, options);
      Issued pieces;
      for (const Index start : {0, 1, 7, 20}) {
        mix = Aggregator<Real>(context(), Checkpoint::from_bytes(mix.checkpoint().to_bytes()));
        const Index end = start == 0 ? 1 : start == 1 ? 7 : start == 7 ? 20 : 40;
        pieces.append(issue(mix, part_of(data, start, end - start)));
      }
      const Issued whole = issued(data, MlPoly{}, options);
      expect_same(pieces, whole);
      EXPECT_EQ(pieces.accounts[1].intervals[1].score, whole.accounts[1].intervals[1].score);
      EXPECT_EQ(pieces.accounts[1].forecast_loss, whole.accounts[1].forecast_loss);
    });
  }
}

TEST_P(CalibrationState, SurvivesNewLearnersAndProblems) {
  const Rounds data = series(40, 4, 1, {}, 0.8);
  in_precision([&]<class Real>(Real) {
    const AggregatorOptions options = with_both(1, 4, 4);
    Aggregator<Real> mix(context(), 4, Uniform{}, options);
    issue(mix, part_of(data, 0, 22));
    mix.add_learners(1);
    mix.add_problems(1);
    // The newcomer sleeps, and the new problem takes no round.
    Rounds rest{18, 2, 5};
    for (Index row = 0; row < 36; ++row) {
      const auto first = data.values.begin() + (22 + row / 2) * 4;
      rest.values.insert(rest.values.end(), {first[0], first[1], first[2], first[3], 0});
      rest.awake.insert(rest.awake.end(), {1, 1, 1, 1, 0});
      rest.targets.push_back(data.targets[22 + row / 2]);
    }
    const Issued found = issue(mix, rest, {18, 0});
    EXPECT_NEAR(found.upper[69], issued(data, Uniform{}, options).upper.back(), tolerance());
    EXPECT_EQ(found.accounts[1].intervals[0].rounds, 0);
  });
}

TEST_P(CalibrationState, AnEndlessBlockTakesLittleMemory) {
  const Issued found = issued(series(5, 2), MlPoly{}, with_both(1, Index{1} << 40));
  EXPECT_EQ(found.upper.back(), HUGE_VAL);
}

TEST_P(CalibrationState, RowsWithoutATargetAreEachFurtherAhead) {
  const Rounds data = series(30, 2, 2, [](Index t) { return t % 6 + 1; }, 0.8);
  const AggregatorOptions options = with_both(1, 6);
  const Issued expected = issued(data, Uniform{}, options);
  in_precision([&]<class Real>(Real) {
    const std::vector<Real> values(data.values.begin(), data.values.end());
    std::vector<Real> targets(data.targets.begin(), data.targets.end());
    std::fill(targets.begin() + 48, targets.end(), NAN);
    std::vector<std::string> names(60);
    for (Index row = 0; row < 60; ++row) names[row] = row % 2 == 0 ? "north" : "south";
    SeriesBatch<Real> batch(context(), {{"a", "b"}, Uniform{}, options});
    const auto play = [&](Index first, Index count, bool continues) {
      const SeriesTrace<Real> trace =
          batch.replay({.names = std::span(names).subspan(first, count),
                        .values = {&values[2 * first], {count, 2}},
                        .targets = {&targets[first], {count}},
                        .continues = continues},
                       {.forecasts = true, .intervals = true, .corrections = true});
      const auto wide = [](const std::vector<Real>& x) { return Numbers(x.begin(), x.end()); };
      return Issued{
          wide(trace.forecasts), wide(trace.lower), wide(trace.upper), wide(trace.corrections), {}};
    };
    Issued found = play(0, 53, false);
    found.append(play(53, 7, true));
    expect_same(found, expected);
    EXPECT_EQ(play(48, 12, false).upper.back(), expected.upper.back());
  });
}

BREGOT_ON_EVERY_TARGET(CalibrationState);

}  // namespace
}  // namespace harness
