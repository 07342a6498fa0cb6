// Threads that share one long replay give the bits of one thread, in every output.

#include <cmath>
#include <limits>

#include "tests/support/harness.hpp"

namespace {

using namespace harness;
using bregot::AggregatorOptions;
using bregot::Leader;
using bregot::Rule;

class SharedReplay : public Suite {
 protected:
  void SetUp() override {
    if (on_gpu()) GTEST_SKIP() << "it is about the CPU's threads";
    Suite::SetUp();
  }

  /// The bytes of the traces, the statuses and the whole state, after two replays of the data.
  [[nodiscard]] static std::vector<std::string> outputs(int threads, const Rounds& data,
                                                        const Rule& rule, AggregatorOptions options,
                                                        const std::vector<Index>& lengths) {
    setenv("BREGOT_CPU_TARGET", GetParam().forced.c_str(), 1);
    const auto context = bregot::Context::cpu({threads});
    unsetenv("BREGOT_CPU_TARGET");
    options.batch = data.batch;
    options.on_bad_data = bregot::OnBadData::record;
    return in_precision([&]<class Real>(Real) {
      const bregot::Layout table{data.rounds, data.batch, data.learners};
      const bregot::Layout column{data.rounds, data.batch};
      const std::vector<Real> values(data.values.begin(), data.values.end());
      const std::vector<Real> targets(data.targets.begin(), data.targets.end());
      std::vector<Real> losses(column.size());
      std::vector<Real> mixed(targets.size());
      std::vector<Real> played(values.size());
      std::vector<Index> draws(losses.size());
      bregot::Feedback<Real> feedback{bregot::view(values, table)};
      bregot::Trace<Real> trace{bregot::view(losses, column),
                                {},
                                bregot::view(draws, column),
                                bregot::view(played, table)};
      if (!lengths.empty()) feedback.lengths = lengths;
      if (!targets.empty()) {
        feedback.targets = bregot::view(targets, column);
        trace.forecasts = bregot::view(mixed, column);
      }
      bregot::Aggregator<Real> mix(context, data.learners, rule, options);
      mix.replay(feedback);
      mix.replay(feedback, trace);

      const auto bytes = [](const auto& array) {
        return std::string(reinterpret_cast<const char*>(array.data()),
                           array.size() * sizeof(array[0]));
      };
      std::string statuses;
      for (const bregot::Status& status : mix.statuses()) {
        statuses += status.reason() + bytes(std::array{status.round, status.learner, status.count});
      }
      return std::vector{bytes(losses), bytes(mixed), bytes(played),
                         bytes(draws),  statuses,     mix.checkpoint().to_bytes()};
    });
  }

  static void expect_same_bits(const Rounds& data, const AggregatorOptions& options = {},
                               const std::vector<Index>& lengths = {}) {
    for (const bool automatic : {false, true}) {
      const Rule rule = automatic ? Leader{} : Leader{.rate = 0.05};
      const auto alone = outputs(1, data, rule, options, lengths);
      const auto shared = outputs(3 * static_cast<int>(data.batch), data, rule, options, lengths);
      for (std::size_t k = 0; k < alone.size(); ++k) {
        EXPECT_TRUE(shared[k] == alone[k]) << "output " << k << ", automatic " << automatic;
      }
    }
  }
};

TEST_P(SharedReplay, RowsOfSeveralLengths) {
  expect_same_bits(losses(4100, 1, 3));  // A second window, with fewer rounds than stages.
  expect_same_bits(losses(1500, 1, 37));
  expect_same_bits(losses(70, 1, 2100));
}

TEST_P(SharedReplay, AClearLeaderAfterEqualRounds) {
  Rounds data = losses(2000, 1, 9);
  std::fill_n(data.values.begin(), 700 * 9, 0.5);
  for (Index round = 700; round < data.rounds; ++round) data.values[round * 9 + 4] -= 1;
  expect_same_bits(data);
}

TEST_P(SharedReplay, ForecastsWithoutTheGradientTrick) {
  for (const char* loss : {"square", "pinball:0.3", "percentage", "logistic"}) {
    SCOPED_TRACE(loss);
    expect_same_bits(forecasts(1700, 1, 19, loss),
                     {.loss = bregot::Loss::parse(loss), .gradient = false});
  }
}

TEST_P(SharedReplay, ProblemsOfDifferentLengths) {
  expect_same_bits(losses(4200, 3, 5), {.seed = 3, .first_id = 11}, {4200, 0, 1301});
}

TEST_P(SharedReplay, BadDataAndMissingValues) {
  for (const Index round : {0, 4000, 4199}) {
    Rounds data = losses(4200, 1, 5);
    data.values[round * 5 + 2] = NAN;
    expect_same_bits(data, {.allow_missing = round == 4000});
  }
}

// No single round is too large, but from some point on their sum is.
TEST_P(SharedReplay, TotalsNearOverflow) {
  Rounds data = losses(2000, 1, 5);
  const double most =
      GetParam().single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  for (double& loss : data.values) loss *= most / 16 / 2500;
  expect_same_bits(data);
}

BREGOT_ON_EVERY_TARGET(SharedReplay);

}  // namespace
