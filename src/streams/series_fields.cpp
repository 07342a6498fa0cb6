#include "src/streams/series_fields.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/core/checkpoint/fields.hpp"

namespace bregot::detail {
namespace {

/// A field of so many values, none of which is NaN or far beyond any count.
template <class T>
const std::vector<T>& sized_field(const Fields& fields, std::string_view name, std::size_t count) {
  const auto& values = fields.array<std::vector<T>>(name);
  if (values.size() != count) {
    damaged("'{}' has {} values in place of {}", name, values.size(), count);
  }
  for (const T value : values) {
    const auto size = static_cast<double>(value);
    if (std::is_integral_v<T> ? size < 0 || size > 0x1p60 : std::isnan(size)) {
      damaged("'{}' holds {}", name, value);
    }
  }
  return values;
}

/// Every series has its problems in some part, and no part is empty but for a lone first one.
void require_room_for(const Checkpoint& checkpoint, Index series, Index variants) {
  Index held = 0;
  for (const Checkpoint& part : checkpoint.parts) {
    const Index left = std::max<Index>(series, 1) - held;
    const Index size = part.batch() / variants;
    if (part.kind() != Checkpoint::Kind::aggregator || part.size() != checkpoint.size() ||
        part.single_precision() != checkpoint.single_precision() || part.batch() % variants != 0 ||
        left <= 0 || (held == 0 && size > left)) {
      damaged("its aggregators do not fit its series");
    }
    held += std::min(size, left);
  }
  if (held < checkpoint.batch() || checkpoint.batch() != std::max<Index>(series, 1)) {
    damaged("it has {} series, and aggregators for {}", series, held);
  }
}

}  // namespace

Checkpoint series_checkpoint(const StoredSeries& stored, std::vector<Checkpoint> aggregators) {
  const SeriesRecords& records = stored.records;
  std::vector<Index> rounds;
  std::vector<Index> sleepers;
  std::vector<Index> covered;
  std::vector<double> spent;
  std::vector<double> last;
  for (const SeriesTotals& totals : records.totals) {
    rounds.push_back(totals.rounds);
    sleepers.push_back(totals.has_sleepers ? 1 : 0);
    spent.push_back(totals.full_spend);
    last.insert(last.end(), totals.last_round.begin(), totals.last_round.end());
    covered.insert(covered.end(), totals.covered.begin(), totals.covered.end());
  }
  Fields fields;
  fields.put_texts("learners", stored.learners);
  fields["variants"] = std::vector{stored.variants};
  fields.put_texts("series.names", records.names.names());
  fields["series.rounds"] = std::move(rounds);
  fields["series.has_sleepers"] = std::move(sleepers);
  fields["series.masked"] = std::vector<Index>(records.masked.begin(), records.masked.end());
  fields["series.full_spend"] = std::move(spent);
  fields["series.covered"] = std::move(covered);
  fields["series.last_round"] = std::move(last);
  if (stored.charted) fields["history"] = stored.history;
  Checkpoint checkpoint = CheckpointAccess::make(
      std::move(fields), Checkpoint::Kind::series, aggregators.front().single_precision(),
      aggregators.front().size(), std::max<Index>(records.names.size(), 1));
  checkpoint.parts = std::move(aggregators);
  return checkpoint;
}

StoredSeries stored_series(const Checkpoint& checkpoint, bool single) {
  const Fields& fields = CheckpointAccess::open(checkpoint, Checkpoint::Kind::series, single);
  StoredSeries stored;
  stored.learners = fields.texts("learners");
  stored.variants = fields.scalar<Index>("variants");
  if (std::ssize(stored.learners) != checkpoint.size() || stored.variants < 1) {
    damaged("it has {} names for {} learners, in {} variants", stored.learners.size(),
            checkpoint.size(), stored.variants);
  }
  SeriesRecords& records = stored.records;
  const std::vector<std::string> names = fields.texts("series.names");
  for (const std::string& name : names) records.names.add(name);
  if (records.names.size() != std::ssize(names)) damaged("two of its series have one name");
  records.restored = records.names.size();
  require_room_for(checkpoint, records.names.size(), stored.variants);

  const std::size_t count = names.size();
  const std::size_t levels = CheckpointAccess::fields(checkpoint.parts.front())
                                 .array<std::vector<double>>("options.levels")
                                 .size();
  const auto& rounds = sized_field<Index>(fields, "series.rounds", count);
  const auto& sleepers = sized_field<Index>(fields, "series.has_sleepers", count);
  const auto& masked = sized_field<Index>(fields, "series.masked", count);
  const auto& spent = sized_field<double>(fields, "series.full_spend", count);
  const std::span covered(sized_field<Index>(fields, "series.covered", count * levels));
  const auto& last = sized_field<double>(fields, "series.last_round", 3 * count);
  for (std::size_t series = 0; series < count; ++series) {
    const std::span own = covered.subspan(series * levels, levels);
    records.totals.push_back(
        {rounds[series], sleepers[series] != 0, spent[series], {own.begin(), own.end()}});
    std::copy_n(&last[3 * series], 3, records.totals.back().last_round.begin());
    records.masked.push_back(masked[series] != 0);
  }
  stored.charted = fields.contains("history");
  if (stored.charted) stored.history = fields.array<std::string>("history");
  return stored;
}

}  // namespace bregot::detail
