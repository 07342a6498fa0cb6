// Runs on a state: past origins, the latest again, options and checkpoints.

#include <algorithm>

#include "fixture.hpp"
#include "tests/support/refusal.hpp"

namespace combine_tests {
namespace {

using harness::refused;

class CombinerRuns : public testing::Test {
 protected:
  void SetUp() override { issued_ = run(job_, all_.forecasts, all_.outcomes).issued; }

  /// Whether `forecasts` are refused with these words, and leave the state as it was.
  testing::AssertionResult refuses(const Forecasts& forecasts,
                                   std::initializer_list<std::string_view> words) {
    const std::string before = bytes_of(job_);
    const testing::AssertionResult found = refused([&] { return run(job_, forecasts); }, words);
    return bytes_of(job_) == before ? found
                                    : testing::AssertionFailure() << "the state has changed";
  }

  [[nodiscard]] Forecasts changed_at(Index origin) const {
    Forecasts changed = all_.forecasts;
    std::ranges::find(changed, origin, &Forecast::origin)->value += 0.5;
    return changed;
  }

  History all_ =
      history(1, {.origins = 70, .series = 1, .horizons = 2, .levels = {0.5}, .irregular = false});
  Combiner job_ = fresh();
  Issued issued_;
};

TEST_F(CombinerRuns, ChangesToPastOriginsAreRefused) {
  EXPECT_TRUE(refuses(changed_at(68), {"row 680", "'m0'", "'s0'", "origin 68", "'since' as 69"}));
  EXPECT_TRUE(refuses(changed_at(30), {"origin 30", "row 300", "changed", "'since' as 31"}));
  EXPECT_TRUE(refuses(changed_at(2), {"before 17", "changed"}));
  EXPECT_TRUE(refuses({{68, 69, "s0", "late", 0.5, 1}, {70, 71, "new", "m0", 0.5, 1}},
                      {"row 0", "'late'"}));
  EXPECT_TRUE(refuses({{-1, 0, "s0", "m0", 0.5, 1}}, {"origin -1", "had no forecasts"}));
  job_.set_options({.since = "31"});
  EXPECT_EQ(origins(run(job_, changed_at(30)).issued, 62, 69), origins(issued_, 62, 69));
}

TEST_F(CombinerRuns, TheLastBitOfAValueIsNoChange) {
  Forecasts again = all_.forecasts;
  for (Forecast& row : again)
    row.value = row.origin < 69 ? std::nextafter(row.value, 0) : row.value;
  EXPECT_EQ(origins(run(job_, again).issued, 62, 69), origins(issued_, 62, 69));
}

TEST_F(CombinerRuns, TheLatestOriginIsReplaced) {
  const Forecasts corrected = changed_at(69);
  EXPECT_EQ(run(job_, corrected).issued, run({corrected, all_.outcomes}).issued);
  const Forecasts withdrawn = where(
      all_.forecasts, [](const Forecast& row) { return row.origin < 69 || row.model != "m2"; });
  const Result without = run(job_, withdrawn);
  EXPECT_EQ(without.issued, run({withdrawn, all_.outcomes}).issued);
  EXPECT_TRUE(without.notes("loses 2 forecasts"));

  const Result late = run(job_, where(origins(all_.forecasts, 69, 69),
                                      [](const Forecast& row) { return row.model == "m2"; }));
  EXPECT_EQ(late.issued, origins(issued_, 69, 69));
  EXPECT_TRUE(late.notes("keeps 8 forecasts"));
}

TEST_F(CombinerRuns, ALateSubmissionOfMostModelsCanBeRepeated) {
  const Forecasts first{{70, 71, "s0", "m0", 0.5, 1}};
  const Forecasts late{{70, 71, "s0", "m1", 0.5, 2}, {70, 71, "s0", "m2", 0.5, 4}};
  run(job_, first);
  const Result once = run(job_, late);
  EXPECT_EQ(once.combination.weights.names, (Texts{"m0", "m1", "m2"}));
  const std::string state = bytes_of(job_);
  for (int retry = 0; retry < 2; ++retry) {
    job_ = reloaded(job_);
    EXPECT_EQ(run(job_, late).issued, once.issued);
    EXPECT_TRUE(bytes_of(job_) == state);
  }
  run(job_, {first[0], late[0], late[1]});
  EXPECT_EQ(run(job_, late).combination.weights.names, (Texts{"m1", "m2"}));
}

TEST_F(CombinerRuns, OutcomesThatAreDeliveredLateChangeNothingThatWasIssued) {
  Forecasts more = all_.forecasts;
  more.push_back({70, 71, "s0", "m0", 0.5, 1});
  const Result result =
      run(job_, more,
          {{"s0", 66, 66, 1e3}, {"s0", 67, 67, 1e3}, {"s0", 68, 68, 1e3}, {"s0", 3, 70, 1}});
  EXPECT_EQ(origins(result.issued, 62, 69), origins(issued_, 62, 69));
  EXPECT_TRUE(std::ranges::includes(issued_, origins(result.issued, 0, 69)));
  EXPECT_TRUE(result.notes("The output has no forecasts for"));
  EXPECT_TRUE(result.notes("The window has closed for 1 outcome"));
}

TEST_F(CombinerRuns, OnlyOutcomesThatMissTheirWindowAreCalledLate) {
  const auto calls_late = [](double revision) {
    Combiner job = fresh({.window = 2});
    const auto week = [&](Index origin, const Outcomes& outcomes) {
      return run(job, {{origin, origin + 1, "s", "m", 0.5, 1}}, outcomes).notes("too late");
    };
    for (Index origin = 0; origin < 6; ++origin)
      EXPECT_FALSE(week(origin, {{"s", origin, origin, 7}})) << origin;
    return week(6, {{"s", 3, 3, revision}, {"s", 6, 6, 7}});
  };
  EXPECT_FALSE(calls_late(7));
  EXPECT_TRUE(calls_late(8));
}

TEST_F(CombinerRuns, ACallCanBeRepeatedWithoutItsOutcomes) {
  EXPECT_EQ(run(job_, all_.forecasts).issued, issued_);
}

TEST_F(CombinerRuns, ClosedOriginsNeedTheOutcomesOfTheRunItself) {
  for (const bool given_again : {false, true}) {
    Combiner job = fresh();
    run(job, origins(all_.forecasts, 0, 39), all_.outcomes);
    const Forecasts forecasts = origins(all_.forecasts, 0, 40);
    const Outcomes outcomes = given_again ? all_.outcomes : Outcomes();
    const Result result = run(job, forecasts, outcomes);
    EXPECT_EQ(origins(result.issued, 0, 9).empty(), !given_again);
    EXPECT_EQ(result.notes("The output has no forecasts for"), !given_again);
    Combiner again = reloaded(job);
    EXPECT_EQ(run(again, forecasts, outcomes).issued, result.issued);
    EXPECT_EQ(run(job, forecasts).issued, result.issued);
  }
}

TEST_F(CombinerRuns, OutcomesMayComeInSeveralTables) {
  job_ = reloaded(job_);
  job_.observe(Table(known_by(all_.outcomes, 30)));
  EXPECT_EQ(run(job_, all_.forecasts,
                where(all_.outcomes, [](const Outcome& row) { return row.as_of > 30; }))
                .issued,
            issued_);
}

TEST_F(CombinerRuns, AnExcludedModelMayComeLate) {
  job_.set_options({.exclude = {"hub"}});
  Forecasts more = all_.forecasts;
  more.insert(more.end(), {{20, 21, "s0", "hub", 0.5, 1}, {66, 67, "s0", "hub", 0.5, 1}});
  EXPECT_EQ(run(job_, more).issued, issued_);
  EXPECT_EQ(job_.scores().all.models.front().tasks, 1);
}

TEST_F(CombinerRuns, OptionsAreStoredAndSomeAreFixed) {
  const bregot::CombinerOptions options{.columns = {.series = {"series"}, .ignore = {"x", "y"}},
                                        .name = "ours",
                                        .exclude = {"m1"},
                                        .time_format = "%Y"};
  job_.set_options(options);
  EXPECT_EQ(reloaded(job_).options(), options);
  EXPECT_TRUE(refused([&] { job_.set_options({.window = 9}); }, {"'window' is 9", "has 8"}));
  EXPECT_TRUE(
      refused([&] { job_.set_options({.rule = bregot::CombiningRule::mean}); }, {"mean", "auto"}));
  EXPECT_TRUE(refused([] { return fresh({.trim = 0.5}); }, {"'trim'"}));
  EXPECT_TRUE(refused([] { return fresh({.window = 0}); }, {"'window'"}));
  EXPECT_TRUE(refused([] { return fresh({.lag = NAN}); }, {"'lag'"}));
}

TEST_F(CombinerRuns, TheStateIsBounded) {
  Combiner longer = fresh();
  const History more =
      history(1, {.origins = 400, .series = 1, .horizons = 2, .levels = {0.5}, .irregular = false});
  run(longer, more.forecasts, more.outcomes);
  EXPECT_EQ(bytes_of(longer).size(), bytes_of(job_).size());
}

TEST_F(CombinerRuns, ACheckpointWithAListCutShortIsRefused) {
  const bregot::Checkpoint whole = job_.checkpoint();
  for (const auto& [name, list] : whole.lists) {
    bregot::Checkpoint damaged = whole;
    std::visit([](auto& values) { values.pop_back(); }, damaged.lists.at(name));
    EXPECT_TRUE(refused<bregot::CheckpointError>(
        [&] { return Combiner(bregot::Context::cpu(), damaged); }, {"damaged"}))
        << name;
  }
}

TEST_F(CombinerRuns, ACheckpointWithAWrongNumberIsRefusedOrGoesOn) {
  const bregot::Checkpoint whole = job_.checkpoint();
  Forecasts more = origins(all_.forecasts, 50, 69);
  more.push_back({70, 71, "s0", "m0", 0.5, 1});
  int refusals = 0;
  for (const auto& [name, list] : whole.lists) {
    for (const Index wrong : {Index{-1}, Index{0}, Index{1} << 40U}) {
      bregot::Checkpoint damaged = whole;
      if (auto* values = std::get_if<std::vector<Index>>(&damaged.lists.at(name)))
        values->back() = wrong;
      try {
        Combiner job(bregot::Context::cpu(), damaged);
        job.combine(Table(more));
        EXPECT_EQ(job.scores().metric.size(), 3) << name;
      } catch (const bregot::Error&) {
        ++refusals;
      }
    }
  }
  EXPECT_GT(refusals, 0);
}

}  // namespace
}  // namespace combine_tests
