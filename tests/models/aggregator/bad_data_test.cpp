// Bad data: the round is skipped, the state and the rest of the batch go on, and it is reported.

#include <cmath>

#include "tests/support/harness.hpp"
#include "tests/support/refusal.hpp"

namespace {

using namespace harness;
using bregot::Cause;
using bregot::DataError;

class BadData : public Suite {
 protected:
  static constexpr Index learners = 300;
  static constexpr Index row = 2 * 2 + 1;  // Round 2 of problem 1, in a batch of 2.

  /// `spoiled` differs from `clean` in `row`. It must end as if nobody had been awake there.
  void expect_skipped(const reference::Setup& setup, Rounds clean, const Rounds& spoiled,
                      Cause cause, Index learner, double value) const {
    const Outcome got = replay(spoiled, rule_of(setup), options_of(setup, 2));
    std::fill_n(clean.awake.begin() + row * learners, learners, 0);
    const Outcome want = replay(clean, rule_of(setup), options_of(setup, 2));
    EXPECT_EQ(got.weights, want.weights);
    EXPECT_EQ(got.played, want.played);
    EXPECT_EQ(got.learner_losses, want.learner_losses);
    EXPECT_EQ(got.accounts[1].gap, want.accounts[1].gap);
    EXPECT_EQ(want.accounts[1].idle_rounds, 1);
    EXPECT_EQ(got.accounts[1].skipped_rounds, 1);
    EXPECT_EQ(got.draws[row], -1);

    ASSERT_EQ(got.statuses.size(), 1U);
    const bregot::Status& status = got.statuses[0];
    EXPECT_EQ(status.cause, cause) << status.message();
    EXPECT_EQ(std::tuple(status.problem, status.round, status.learner, status.count),
              std::tuple(1, 2, learner, 1));
    EXPECT_TRUE(status.value == value || (std::isnan(status.value) && std::isnan(value)));
  }

  static Rounds all_awake(Rounds data) {
    data.awake.assign(data.values.size(), 1);
    return data;
  }
  static double huge() { return GetParam().single ? 0x1p126 : 0x1p1022; }
};

TEST_P(BadData, AValueThatIsNotFinite) {
  const Rounds clean = all_awake(losses(4, 2, learners));
  for (const double bad : {double{NAN}, HUGE_VAL, -HUGE_VAL}) {
    for (const Index learner : {0, 130, 298}) {
      Rounds data = clean;
      data.values[row * learners + learner] = data.values[row * learners + 299] = bad;
      expect_skipped({learner == 0 ? "kl" : "euclidean"}, clean, data, Cause::value, learner, bad);
    }
  }
}

TEST_P(BadData, ATargetThatTheLossDoesNotAllow) {
  for (const auto& [loss, target, cause] : {std::tuple{"square", HUGE_VAL, Cause::target},
                                            {"absolute", NAN, Cause::target},
                                            {"percentage", 0, Cause::zero_target},
                                            {"hinge", 0, Cause::label},
                                            {"logistic", 2, Cause::label},
                                            {"square", huge(), Cause::overflow}}) {
    const Rounds clean = all_awake(forecasts(4, 2, learners, loss));
    Rounds data = clean;
    data.targets[row] = target;
    expect_skipped({.loss = loss}, clean, data, cause, -1, target);
  }
}

TEST_P(BadData, AWakefulnessOutsideItsRange) {
  const Rounds clean = all_awake(losses(4, 2, learners));
  for (const double bad : {-0.5, 1.5, double{NAN}}) {
    Rounds data = clean;
    data.awake[row * learners + 77] = bad;
    expect_skipped({}, clean, data, Cause::wakefulness, 77, bad);
  }
}

TEST_P(BadData, AFiniteValueThatWouldOverflow) {
  for (const std::string loss : {"", "square"}) {
    const Rounds clean =
        all_awake(loss.empty() ? losses(4, 2, learners) : forecasts(4, 2, learners, loss));
    Rounds data = clean;
    data.values[row * learners + 5] = -huge();
    expect_skipped({.loss = loss}, clean, data, Cause::overflow, 5, -huge());
  }
}

TEST_P(BadData, RunningTotalsNeverOverflow) {
  Rounds data{40, 1, 2, Numbers(80)};
  for (std::size_t i = 0; i < 80; i += 2) data.values[i] = huge() / 8;
  const Outcome got = replay(data, bregot::Leader{});
  EXPECT_GT(got.accounts[0].skipped_rounds, 0);
  EXPECT_TRUE(std::isfinite(got.learner_losses[0][0]));
  EXPECT_NEAR(got.weights[0] + got.weights[1], 1, 4 * epsilon());
}

TEST_P(BadData, TheNextWaitingCallThrowsOnce) {
  in_precision([&]<class Real>(Real) {
    using Row = std::vector<Real>;
    bregot::Aggregator<Real> mix(context(), 3, bregot::Leader{.rate = 1});
    mix.update(Row{0, 0, 0});
    mix.update(Row{0, 0, INFINITY});
    mix.update(Row{NAN, 0, 0});
    mix.update(Row{1, 1, 1});
    EXPECT_TRUE(refused<DataError>([&] { return mix.account(); },
                                   {"round 1", "learner 2", "inf", "2 cases"}));
    EXPECT_EQ(mix.account().skipped_rounds, 2);
    EXPECT_EQ(mix.account().best_loss, 1);

    mix.update(Row{0, NAN, 0});
    EXPECT_TRUE(refused<DataError>([&] { return mix.weights().to_vector(); }, {"round 4", "nan"}));
    EXPECT_TRUE(refused<DataError>([&] { return mix.forecast(Row{0, NAN, 0}).item(); },
                                   {"round 5", "learner 1"}));
    Row traced(1);
    const Row bad{NAN, 0, 0};
    EXPECT_TRUE(refused<DataError>([&] { mix.replay({bregot::view(bad, {1, 3})}, {traced}); },
                                   {"round 5"}));
  });
}

TEST_P(BadData, RecordedStatusesStayUntilCleared) {
  in_precision([&]<class Real>(Real) {
    bregot::Aggregator<Real> mix(context(), 1, {},
                                 {.batch = 3, .on_bad_data = bregot::OnBadData::record});
    const std::vector<Real> table{0, 0, NAN, NAN, 0, NAN};
    mix.replay(bregot::view(table, {2, 3, 1}));
    mix.check();
    const auto statuses = mix.statuses();
    ASSERT_EQ(statuses.size(), 2U);
    EXPECT_EQ(std::tuple(statuses[0].problem, statuses[0].round, statuses[0].count),
              std::tuple(2, 0, 2));
    EXPECT_EQ(std::tuple(statuses[1].problem, statuses[1].round, statuses[1].count),
              std::tuple(0, 1, 1));
    mix.clear_statuses();
    EXPECT_TRUE(mix.statuses().empty());
  });
}

TEST_P(BadData, ABadRowOfScoresGetsEvenWeights) {
  const Numbers scores{0, 1,        NAN,       2, 3,         3,         3,         3,
                       0, HUGE_VAL, -HUGE_VAL, 0, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
  for (const std::string& name : few_divergences()) {
    const Solved got = normalise(scores, 4, {bregot::Divergence::parse(name)});
    EXPECT_LT(max_distance(got.weights, Numbers(16, 0.25)), 4 * epsilon()) << name;
    EXPECT_TRUE(std::isnan(got.constants[0]) && std::isfinite(got.constants[1]));
    ASSERT_EQ(got.statuses.size(), 3U);
    EXPECT_EQ(
        got.statuses[0].message(),
        "call 0, row 0, learner 2 (counting from 0): the score nan is neither finite nor -inf");
    EXPECT_EQ(std::tuple(got.statuses[1].problem, got.statuses[1].learner), std::tuple(2, 1));
    EXPECT_EQ(got.statuses[2].cause, Cause::no_score);
  }
  in_precision([&]<class Real>(Real) {
    std::vector<Real> bad{0, NAN};
    bregot::Normaliser<Real> normaliser(context(), 1, 2);
    EXPECT_TRUE(refused<DataError>([&] { normaliser.solve(bad, bad); }, {"learner 1"}));
  });
}

BREGOT_ON_EVERY_TARGET(BadData);

}  // namespace
