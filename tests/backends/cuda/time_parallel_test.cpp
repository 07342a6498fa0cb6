// A long replay, which the GPU computes parallel in time, against the same rounds in order; and the
// work that it takes.

#include <algorithm>
#include <cstdio>
#include <limits>

#include "tests/backends/cuda/fixture.hpp"

namespace {

using namespace bregot;
using harness::max_distance;
using harness::Numbers;
using harness::Outcome;
using harness::Rounds;

Numbers noise(Index count) {
  std::mt19937 random(7);
  std::uniform_real_distribution<float> law(0, 1);
  Numbers values(static_cast<std::size_t>(count));
  std::ranges::generate(values, [&] { return law(random); });
  return values;
}

Rounds losses(Index rounds, Index batch, Index learners) {
  return {rounds, batch, learners, noise(rounds * batch * learners)};
}

/// A few rounds first, so that the long replay starts from a state of its own.
template <class Real>
Outcome replay(const Context& context, const Rounds& data, const Rule& rule,
               AggregatorOptions options, const std::vector<Index>& lengths, Index first_rounds) {
  options.batch = data.batch;
  options.on_bad_data = OnBadData::record;
  const std::vector<Real> values(data.values.begin(), data.values.end());
  const std::vector<Real> targets(data.targets.begin(), data.targets.end());
  const auto feedback = [&](Index rounds) {
    Feedback<Real> some{View<const Real>(values.data(), {rounds, data.batch, data.learners})};
    if (!targets.empty()) some.targets = View<const Real>(targets.data(), {rounds, data.batch});
    if (!lengths.empty()) some.lengths = lengths;
    return some;
  };
  std::vector<Real> paid(data.rounds * data.batch);
  std::vector<Real> mixed(targets.size());
  std::vector<Real> played(values.size());
  Trace<Real> trace{.mixture_loss = view(paid, {data.rounds, data.batch}),
                    .weights = view(played, {data.rounds, data.batch, data.learners})};
  if (!mixed.empty()) trace.forecasts = view(mixed, {data.rounds, data.batch});
  Aggregator<Real> mix(context, data.learners, rule, options);
  if (first_rounds > 0) mix.replay(feedback(first_rounds));
  mix.replay(feedback(data.rounds), trace);

  for (Index place = 0; place < std::ssize(paid) && !lengths.empty(); ++place) {
    if (place / data.batch < lengths[place % data.batch]) continue;
    paid[place] = 0;  // Past a problem's length, a trace holds nothing.
    std::fill_n(&played[place * data.learners], data.learners, 0);
  }
  // A skipped round's NaN must be at the same place in both.
  const auto numbers = [](const std::vector<Real>& from) {
    Numbers to(from.begin(), from.end());
    std::ranges::replace_if(to, [](double x) { return std::isnan(x); }, -1);
    return to;
  };
  Outcome outcome;
  outcome.played = numbers(played);
  outcome.mixture_losses = numbers(paid);
  outcome.forecasts = numbers(mixed);
  outcome.accounts = mix.accounts();
  outcome.statuses = mix.statuses();
  for (Index b = 0; b < data.batch; ++b) outcome.learner_losses.push_back(mix.learner_losses(b));
  mix.replay(feedback(3));  // These weights show H too.
  outcome.weights = numbers(mix.weights().to_vector());
  return outcome;
}

void expect_close(const Account& got, const Account& want, double tolerance) {
  EXPECT_EQ(std::tuple(got.rounds, got.skipped_rounds, got.idle_rounds, got.best_learner),
            std::tuple(want.rounds, want.skipped_rounds, want.idle_rounds, want.best_learner));
  const auto sums = [](const Account& account) {
    return std::array{account.mixture_loss,      account.forecast_loss.value_or(0),
                      account.uniform_loss,      account.best_loss,
                      account.gap.value_or(NAN), account.gap_bound.value_or(NAN),
                      1 / account.rate};
  };
  for (std::size_t k = 0; k < sums(want).size(); ++k) {
    if (sums(got)[k] == sums(want)[k]) continue;  // A bound may be infinite.
    EXPECT_NEAR(sums(got)[k], sums(want)[k], tolerance * std::abs(sums(want)[k])) << "sum " << k;
  }
}

void expect_close(const Outcome& got, const Outcome& want, double tolerance) {
  const auto expect = [=](const Numbers& x, const Numbers& y, const char* what) {
    EXPECT_LE(max_distance(x, y), tolerance * max_distance(y, Numbers(y.size()))) << what;
  };
  expect(got.weights, want.weights, "weights");
  expect(got.played, want.played, "weights played");
  expect(got.mixture_losses, want.mixture_losses, "mixture losses");
  expect(got.forecasts, want.forecasts, "forecasts");
  for (std::size_t b = 0; b < want.accounts.size(); ++b) {
    expect(got.learner_losses[b], want.learner_losses[b], "learners' losses");
    expect_close(got.accounts[b], want.accounts[b], tolerance);
  }
  const auto described = [](const Outcome& outcome) {
    std::vector<std::tuple<Index, Index, Index, Index, std::string>> statuses;
    statuses.reserve(outcome.statuses.size());
    for (const Status& status : outcome.statuses) {
      statuses.emplace_back(status.problem, status.round, status.learner, status.count,
                            status.reason());
    }
    return statuses;
  };
  EXPECT_EQ(described(got), described(want));
}

template <class Real>
class CudaTimeParallel : public harness::CudaTest {
 protected:
  static void expect_as_in_order(const Rounds& data, const AggregatorOptions& options = {},
                                 const std::vector<Index>& lengths = {}, Index first_rounds = 5) {
    const double tolerance = std::is_same_v<Real, float> ? 3e-5 : 1e-11;
    for (const bool automatic : {false, true}) {
      SCOPED_TRACE(automatic ? "automatic rate" : "fixed rate");
      const Rule rule = automatic ? Leader{} : Leader{.rate = 0.2};
      const auto on = [&](const Context& context) {
        return replay<Real>(context, data, rule, options, lengths, first_rounds);
      };
      expect_close(on(Context::cuda()), on(Context::cpu({1})), tolerance);
    }
  }
};
using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(CudaTimeParallel, Precisions, );

TYPED_TEST(CudaTimeParallel, RowsInAWarpAndInABlock) {
  this->expect_as_in_order(losses(2001, 1, 5), {}, {}, 0);
  this->expect_as_in_order(losses(515, 1, 1040 / sizeof(TypeParam) + 1));
}

TYPED_TEST(CudaTimeParallel, ALeaderThatChangesAfterEqualRounds) {
  Rounds data = losses(1500, 1, 4);
  std::fill_n(data.values.begin(), 100 * 4, 0.5);
  for (Index round = 100; round < 1500; ++round) data.values[round * 4 + round / 600] -= 0.25;
  this->expect_as_in_order(data);
}

TYPED_TEST(CudaTimeParallel, AnOffsetAndOutliersCostNoDigits) {
  Rounds data = losses(1000, 1, 4);
  for (double& loss : data.values) loss += 4096;
  std::fill_n(data.values.begin() + 400, 4, 0x1p60);
  data.values[2001] = 0x1p40;
  this->expect_as_in_order(data);
}

TYPED_TEST(CudaTimeParallel, ForecastsWithABadTarget) {
  Rounds data = losses(1100, 2, 6);
  data.targets = Numbers(data.values.rbegin(), data.values.rbegin() + 2200);
  data.targets[1401] = HUGE_VAL;
  this->expect_as_in_order(data, {.loss = Loss::parse("pinball:0.3"), .gradient = false});
}

TYPED_TEST(CudaTimeParallel, ProblemsOfDifferentLengths) {
  this->expect_as_in_order(losses(1600, 3, 4), {}, {1600, 0, 777});
}

TYPED_TEST(CudaTimeParallel, BadDataAndMissingValues) {
  Rounds data = losses(1100, 2, 4);
  for (const Index round : {64, 65, 700, 1099}) data.values[(2 * round + 1) * 4 + round % 4] = NAN;
  this->expect_as_in_order(data);
  this->expect_as_in_order(data, {.allow_missing = true});
}

// No chunk is too large, but from some point on their sum is.
TYPED_TEST(CudaTimeParallel, TotalsNearOverflow) {
  Rounds data = losses(600, 1, 4);
  for (Index round = 100; round < 600; ++round) {
    std::fill_n(&data.values[round * 4], 4, std::numeric_limits<TypeParam>::max() / 16 / 300.5);
  }
  this->expect_as_in_order(data);
}

TYPED_TEST(CudaTimeParallel, ASeriesGivesTheSameBitsHoweverItsRowsAreCut) {
  using Real = TypeParam;
  const Numbers values = noise(2400);
  const std::vector<Real> table(values.begin(), values.end());
  const auto totals_after = [&](Index rows) {
    SeriesBatch<Real> batch(Context::cuda(), {.learners = {"a", "b", "c", "d"}, .rule = Leader{}});
    SeriesTrace<Real> trace;
    Numbers paid;
    for (Index first = 0; first < 600; first += rows) {
      batch.replay({.values = View<const Real>(&table[first * 4], {rows, 4})},
                   {.mixture_loss = true}, trace);
      paid.insert(paid.end(), trace.mixture_loss.begin(), trace.mixture_loss.end());
    }
    return paid;
  };
  EXPECT_EQ(totals_after(600), totals_after(200));
}

class CudaWorkInTime : public harness::CountedCudaTest {
 protected:
  struct Work {
    Index launches;
    double passes;  ///< The sectors that kernels read and write, over the table's size.
  };

  /// It must not wait or allocate. One round is bad, which must cost nothing.
  [[nodiscard]] Work replaying(Index rounds, Index learners, const Rule& rule) const {
    Numbers values = noise(rounds * learners);
    values[300 * learners] = NAN;
    const Array<float> table(gpu(), std::vector<float>(values.begin(), values.end()));
    Aggregator<float> mix(gpu(), learners, rule, {.on_bad_data = OnBadData::record});
    gpu().synchronize();
    const auto bytes = [&] {
      return 32 * (count("global_load_sectors") + count("global_store_sectors"));
    };
    const auto calls = [&] {
      return count("host_syncs") + count("malloc_calls") + count("malloc_async_calls");
    };
    const std::array before{count("launches"), bytes(), calls()};
    mix.replay(view(table, {rounds, learners}));
    EXPECT_EQ(calls(), before[2]);
    gpu().synchronize();
    const Work work{count("launches") - before[0], static_cast<double>(bytes() - before[1]) /
                                                       static_cast<double>(4 * values.size())};
    std::printf("%lld rounds of %lld learners: %lld launches, %.2f passes\n",
                static_cast<long long>(rounds), static_cast<long long>(learners),
                static_cast<long long>(work.launches), work.passes);
    return work;
  }
};

// Rounds in order would read the table once, and sweeps that were given up once more than these.
TEST_F(CudaWorkInTime, AFixedRateTakesSevenLaunchesAndUnderThreePasses) {
  EXPECT_EQ(replaying(512, 16, Leader{.rate = 0.1}).launches, 7);
  const Work work = replaying(4096, 512, Leader{.rate = 0.1});
  EXPECT_EQ(work.launches, 7);
  EXPECT_GE(work.passes, 2);
  EXPECT_LT(work.passes, 2.7);
}

// With chunks this short, a sweep takes about a pass and a third.
TEST_F(CudaWorkInTime, TheAutomaticRateSettlesInAFewSweeps) {
  const Work work = replaying(2048, 256, Leader{});
  EXPECT_EQ(work.launches, 54);
  EXPECT_LT(work.passes, 9.7);
}

}  // namespace
