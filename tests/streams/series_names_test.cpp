// Which names are one series, which are two, and which are in doubt.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "bregot/series_batch.hpp"
#include "tests/support/refusal.hpp"

namespace bregot {
namespace {

using Names = std::vector<std::string>;

SeriesBatch<double> batch_of(const Names& names, NameMatching matching = NameMatching::same) {
  SeriesBatch<double> batch(Context::cpu({.threads = 1}), {.learners = {"1", "1.0"}});
  const std::vector<double> losses(2 * names.size(), 0.5);
  batch.replay(
      {.names = names, .values = view(losses, {std::ssize(names), 2}), .matching = matching});
  return batch;
}

SeriesBatch<double> resumed(SeriesBatch<double> batch) {
  return {Context::cpu({.threads = 1}), batch.checkpoint()};
}

TEST(SeriesNames, TwoFormsOfANameOrAWholeNumberAreOneSeries) {
  auto batch = resumed(batch_of({"Zu\u0308rich", "1.0", "Z\u00FCrich", "1", "-2", "-2.00"}));
  EXPECT_EQ(batch.series().names(), (Names{"Zu\u0308rich", "1.0", "-2"}));
  for (const SeriesTotals& totals : batch.totals()) EXPECT_EQ(totals.rounds, 2);
  EXPECT_EQ(batch.add_series("1"), 1);
  EXPECT_EQ(batch.series().find("Z\u00FCrich"), 0);
}

TEST(SeriesNames, CodesThatDifferInZerosAreTwoUnlessARunLiesBetween) {
  const Names names = {"007", "7", "1.1", "1.10", "10", "1 23", "12 3"};
  auto batch = resumed(batch_of(names));
  EXPECT_EQ(batch.series().names(), names);
  EXPECT_EQ(batch.add_series("7.0"), 1);
  EXPECT_TRUE(harness::refused<SeriesNameError>([&] { return batch.add_series("010"); },
                                                {"'10' and '010'", "zeros"}));
}

TEST(SeriesNames, CaseOrSpacesAloneAreRefusedAndNothingIsLearned) {
  auto batch = batch_of({"New York"});
  const std::vector<double> losses(6, 0.5);
  for (const Names& names :
       {Names{"New York", "é", "É"}, Names{"New York", "b", "new york"},
        Names{"New York", "b", "New  York "}, Names{"New York", "b", "New\u00A0York"}}) {
    EXPECT_TRUE(harness::refused<SeriesNameError>(
        [&] { return batch.replay({.names = names, .values = view(losses, {3, 2})}); },
        {names[2], "letter case or spaces"}));
  }
  EXPECT_EQ(batch.series().size(), 1);
  EXPECT_EQ(batch.totals()[0].rounds, 1);
}

TEST(SeriesNames, ACheckpointWithTwoSpellingsGoesOnWithBoth) {
  const Names names = {"a", "A", "1", "1.0", "\u00E9", "e\u0301"};
  auto batch = resumed(batch_of(names, NameMatching::exact));
  for (Index series = 0; const std::string& name : names)
    EXPECT_EQ(batch.add_series(name), series++);
}

}  // namespace
}  // namespace bregot
