// The checkpoint of named series: its lists and parts, the command's old files, and damage.

#include <gtest/gtest.h>
#include <zlib.h>

#include <cstring>

#include "bregot/bregot.hpp"

namespace {

using namespace bregot;

const SeriesSettings& two_learners() {
  static const SeriesSettings settings{{"a", "b"}, MlPoly{}};
  return settings;
}

SeriesBatch<double> with_series(Index count) {
  SeriesBatch<double> batch(Context::cpu(), two_learners());
  const std::vector<double> losses = {1, 0};
  for (Index series = 0; series < count; ++series) {
    const std::vector names = {std::to_string(series)};
    batch.replay({.names = names, .values = view(losses, {1, 2})});
  }
  return batch;
}

/// With another first value in a field of integers, and a checksum that hides it.
std::string with_integer(std::string bytes, const std::string& field, Index value) {
  const auto length = static_cast<std::uint32_t>(field.size());
  const std::string heading = std::string(reinterpret_cast<const char*>(&length), 4) + field;
  const std::size_t place = bytes.find(heading);
  EXPECT_NE(place, std::string::npos) << field;
  std::memcpy(&bytes.at(place + heading.size() + 9), &value, sizeof value);
  const auto sum = static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size() - 4));
  std::memcpy(&bytes[bytes.size() - 4], &sum, sizeof sum);
  return bytes;
}

TEST(SeriesCheckpoint, KeepsTheNotesAndListsOfItsOwner) {
  Checkpoint saved = with_series(2).checkpoint();
  saved.notes["who"] = "me";
  saved.lists = {{"texts", std::vector<std::string>{"", std::string("a\0b", 3)}},
                 {"none", std::vector<std::string>()},
                 {"counts", std::vector<Index>{-1, 2}},
                 {"reals", std::vector{0.5}}};
  const Checkpoint again =
      SeriesBatch<double>(Context::cpu(), Checkpoint::from_bytes(saved.to_bytes())).checkpoint();
  EXPECT_EQ(again.notes, saved.notes);
  EXPECT_EQ(again.lists, saved.lists);
}

TEST(SeriesCheckpoint, AnAggregatorTakesOneSeriesButNotSeveral) {
  SeriesBatch<double> one = with_series(1);
  EXPECT_EQ(Aggregator<double>(Context::cpu(), one.checkpoint()).weights().to_vector(),
            one.weights());
  EXPECT_THROW(Aggregator<double>(Context::cpu(), with_series(2).checkpoint()), ArgumentError);
}

TEST(SeriesCheckpoint, OtherSettingsAreRefusedAndChangeNothing) {
  const Checkpoint saved = with_series(40).checkpoint();
  for (const SeriesSettings& other : std::vector<SeriesSettings>{
           {{"a", "b"}, Boa{}}, {{"b", "a"}, MlPoly{}}, {{"a", "b", "c"}, MlPoly{}}}) {
    SeriesBatch<double> batch(Context::cpu(), other);
    batch.add_series("own");
    EXPECT_THROW(batch.restore(saved), ArgumentError);
    EXPECT_EQ(batch.series().names(), std::vector<std::string>{"own"});
  }
  EXPECT_THROW(SeriesBatch<float>(Context::cpu(), saved), ArgumentError);
}

TEST(SeriesCheckpoint, FalseSizesAreRefused) {
  Checkpoint saved = with_series(40).checkpoint();
  const std::string bytes = saved.to_bytes();
  for (const char* field : {"variants", "batch", "size", "series.rounds", "lengths.series.names",
                            "lengths.learners", "part.0.batch", "part.1.batch", "part.1.size"}) {
    for (const Index value : {Index{-1}, Index{1} << 62}) {
      EXPECT_THROW(SeriesBatch<double>(Context::cpu(),
                                       Checkpoint::from_bytes(with_integer(bytes, field, value))),
                   CheckpointError)
          << field << ' ' << value;
    }
  }
  saved.parts.pop_back();
  EXPECT_THROW(SeriesBatch<double>(Context::cpu(), saved), CheckpointError);
}

TEST(SeriesCheckpoint, CommandsFilesOfVersion1OpenWhole) {
  for (const std::string name : {"groups", "budgets", "bandit"}) {
    SeriesBatch<double> batch(Context::cpu(), Checkpoint::load(FIXTURES "/" + name + ".state"));
    ASSERT_EQ(batch.series().size(), 40);
    EXPECT_EQ(batch.series().find("shop39"), 39);
    EXPECT_EQ(batch.settings().learners, (std::vector<std::string>{"a", "b", "c"}));
    EXPECT_EQ(batch.variants(), name == "budgets" ? 2 : 1);
    EXPECT_EQ(batch.accounts().back().rounds, 2);
    EXPECT_EQ(batch.records_history(), name == "groups");
    EXPECT_EQ(batch.history_warning(), "");
  }
}

TEST(SeriesCheckpoint, CutNotesOfVersion1AreRefused) {
  for (const std::string command : {"run", "fit"}) {
    Checkpoint saved = Checkpoint::load(FIXTURES "/" + command + ".state");
    for (std::string& notes = saved.notes.at(command + ".notes"); notes.size() > 13;) {
      notes.resize(notes.size() - 13);
      EXPECT_THROW(static_cast<void>(migrate(saved)), CheckpointError) << notes.size();
    }
  }
}

}  // namespace
