// The kernel for plain `kl` rounds on long rows, against the CPU. The suites in the regime `grid`
// hold it to the reference on short rows.

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/support/harness.hpp"

namespace {

using namespace bregot;
using harness::Numbers;

struct Ending {
  Numbers weights;
  Numbers learner_losses;
  std::vector<Account> accounts;
  std::vector<Status> statuses;
};

class CudaLongRounds : public harness::Suite {
 protected:
  /// Replays the rounds, `at_once` in a call, with no trace that would bring the state off chip.
  template <class Real>
  static Ending run(const Context& on, const harness::Rounds& data, const Rule& rule,
                    AggregatorOptions options, Index at_once) {
    options.batch = data.batch;
    options.on_bad_data = OnBadData::record;
    Aggregator<Real> mix(on, data.learners, rule, options);
    const std::vector<Real> values(data.values.begin(), data.values.end());
    const std::vector<Real> targets(data.targets.begin(), data.targets.end());
    for (Index first = 0; first < data.rounds; first += at_once) {
      const Index count = std::min(at_once, data.rounds - first);
      Feedback<Real> part{.values = {&values[first * data.batch * data.learners],
                                     {count, data.batch, data.learners}}};
      if (options.loss) part.targets = {&targets[first * data.batch], {count, data.batch}};
      mix.replay(part);
    }
    const std::vector<Real> weights = mix.weights().to_vector();
    return {{weights.begin(), weights.end()},
            mix.learner_losses(data.batch - 1),
            mix.accounts(),
            mix.statuses()};
  }

  Ending expect_as_on_cpu(const harness::Rounds& data, const Rule& rule,
                          const AggregatorOptions& options) {
    const auto on = [&](const Context& where, Index at_once) {
      return in_precision(
          [&]<class Real>(Real) { return run<Real>(where, data, rule, options, at_once); });
    };
    Ending found = on(context(), data.rounds);
    const Ending wanted = on(Context::cpu(), data.rounds);
    const double tolerance = GetParam().single ? 3e-5 : 1e-11;
    const auto expect_near = [&](double x, double y) {
      EXPECT_NEAR(x, y, tolerance * std::abs(y));
    };
    for (Index b = 0; b < data.batch; ++b) {
      EXPECT_LT(harness::l1_distance(harness::row_of(found.weights, b, data.learners),
                                     harness::row_of(wanted.weights, b, data.learners)),
                tolerance);
      const Account& x = found.accounts[b];
      const Account& y = wanted.accounts[b];
      EXPECT_EQ(std::pair(x.rounds, x.skipped_rounds), std::pair(y.rounds, y.skipped_rounds));
      expect_near(x.mixture_loss, y.mixture_loss);
      expect_near(x.forecast_loss.value_or(0), y.forecast_loss.value_or(0));
      expect_near(x.uniform_loss, y.uniform_loss);
      expect_near(x.gap.value_or(0), y.gap.value_or(-1));
      expect_near(x.gap_bound.value_or(0), y.gap_bound.value_or(-1));
      expect_near(x.rate, y.rate);
    }
    EXPECT_LT(harness::max_distance(found.learner_losses, wanted.learner_losses),
              tolerance * std::ranges::max(wanted.learner_losses));
    const auto facts = [](const std::vector<Status>& statuses) {
      std::vector<std::tuple<Index, Index, Index, Index, Cause>> all;
      all.reserve(statuses.size());
      for (const Status& each : statuses)
        all.emplace_back(each.problem, each.round, each.learner, each.count, each.cause);
      return all;
    };
    EXPECT_EQ(facts(found.statuses), facts(wanted.statuses));

    const Ending singly = on(context(), 1);
    EXPECT_TRUE(singly.weights == found.weights && singly.learner_losses == found.learner_losses);
    EXPECT_EQ(singly.accounts.back().gap, found.accounts.back().gap);
    return found;
  }
};

TEST_P(CudaLongRounds, EverySignalAndRate) {
  const harness::Rounds data = forecasts(5, 2, 7001, "square");  // Most rows are not aligned.
  expect_as_on_cpu(data, Leader{}, {.loss = square_loss()});
  expect_as_on_cpu(data, Leader{}, {.loss = pinball_loss(0.8), .gradient = false});
  expect_as_on_cpu(data, Mirror{.rate = 0.5}, {.loss = absolute_loss()});
  expect_as_on_cpu(losses(5, 1, 7001), Leader{.rate = 1e-6}, {});
}

TEST_P(CudaLongRounds, StateThatIsPartlyOrNotOnChip) {
  // The simulator has 4 processors, where an H100 has 132.
  const Index scale = Index{simulated() ? 1 : 33} * (GetParam().single ? 2 : 1);
  for (const Index learners : {60000 * scale + 1, 120000 * scale + 2}) {
    expect_as_on_cpu(losses(2, 1, learners), Leader{.rate = 2}, {});
  }
}

TEST_P(CudaLongRounds, ALearnerComesBackFromAWeightThatUnderflowed) {
  constexpr Index p = 7000;
  harness::Rounds data = losses(4, 1, p);
  data.values[17] = 2000;
  data.values[2 * p + 17] = -4000;
  EXPECT_EQ(expect_as_on_cpu(data, Leader{.rate = 1}, {}).weights[17], 1);
}

TEST_P(CudaLongRounds, UnusualRoundsAmongUsualOnes) {
  constexpr Index p = 7000;
  constexpr Index batch = 3;
  harness::Rounds data = forecasts(5, batch, p, "square");
  const auto value = [&](Index round, Index problem, Index learner) -> double& {
    return data.values[(round * batch + problem) * p + learner];
  };
  value(2, 0, 6999) = std::numeric_limits<double>::infinity();
  value(2, 1, 5) = std::numeric_limits<double>::quiet_NaN();  // It sleeps.
  data.targets[3 * batch + 1] = std::numeric_limits<double>::infinity();
  value(3, 2, 4000) = GetParam().single ? 1e30 : 1e200;
  const Ending found =
      expect_as_on_cpu(data, Leader{}, {.loss = square_loss(), .allow_missing = true});
  EXPECT_EQ(found.statuses.size(), batch);
}

INSTANTIATE_TEST_SUITE_P(, CudaLongRounds,
                         testing::Values(harness::Target{Device::cuda, "", true},
                                         harness::Target{Device::cuda, "", false}),
                         harness::name_of);

}  // namespace
