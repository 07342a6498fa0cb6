#include "src/streams/series_store.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "bregot/rule_table.hpp"
#include "src/core/access.hpp"
#include "src/core/backend.hpp"
#include "src/core/checkpoint/fields.hpp"
#include "src/core/checkpoint/setting_fields.hpp"
#include "src/core/memory.hpp"
#include "src/core/require.hpp"
#include "src/core/text/text.hpp"

namespace bregot::detail {
namespace {

// A call pads every series of a part to the longest, and a spare place costs a whole state.
constexpr Index most_in_first_part = 32;
constexpr Index most_in_part = 256;
constexpr Index most_weights_in_part = Index{1} << 15;

std::unordered_map<std::string_view, Index> places_of_learners(
    const std::vector<std::string>& names) {
  std::unordered_map<std::string_view, Index> places(names.size());
  for (const std::string& name : names) {
    const bool fresh = places.emplace(name, std::ssize(places)).second;
    if (!fresh) refuse("learners: two are named {}", quote(name));
  }
  return places;
}

/// Refuses what cannot be repeated for each series, and fills in what follows from the rest.
SeriesSettings completed(SeriesSettings settings) {
  const Index learners = std::ssize(places_of_learners(settings.learners));
  require(learners > 0, "learners: there are none");
  AggregatorOptions& options = settings.options;
  require(options.levels.empty() || options.budgets.size() < 2,
          "levels take one budget, not a list");
  const Index variants =
      std::max({std::ssize(options.levels), std::ssize(options.budgets), Index{1}});
  require(options.batch == 1 || options.batch == variants,
          "batch: it is {}, but a series has {} for its levels or budgets", options.batch,
          variants);
  require(options.prior.empty() || std::ssize(options.prior) == learners,
          "prior: all series share one of {} values, but it has {}", learners,
          options.prior.size());
  const std::optional<Rate> rate = settings_of(settings.rule).rate;
  require(!rate || rate->values().size() < 2, "rate: all series share one, so it cannot be a list");
  require(options.on_bad_data == OnBadData::raise,
          "on_bad_data: a SeriesBatch always raises, once it has played the other rows");
  require(!options.average, "average: a SeriesBatch keeps no averaged weights");
  options.batch = variants;
  options.allow_missing = true;
  return settings;
}

template <Precision Real>
Footprint footprint_of(const SeriesSettings& settings) {
  const Index learners = std::ssize(settings.learners);
  return footprint(resolve<Real>(learners, settings.rule, settings.options, nullptr), learners,
                   settings.options, std::is_same_v<Real, float>);
}

/// A learner may have been renamed, but none may have moved.
void require_same_order(const std::vector<std::string>& own,
                        const std::vector<std::string>& stored) {
  const auto places = places_of_learners(own);
  for (Index place = 0; const std::string& name : stored) {
    const Index here = places.contains(name) ? places.at(name) : place;
    if (here != place)
      refuse("{} is learner {} in the checkpoint, but {} here", quote(name), place, here);
    ++place;
  }
}

}  // namespace

template <Precision Real>
SeriesStore<Real>::SeriesStore(Context context, SeriesSettings settings)
    : context_(std::move(context)),
      settings_(completed(std::move(settings))),
      footprint_(footprint_of<Real>(settings_)) {
  parts_.push_back(make_part(0, 1));
}

template <Precision Real>
SeriesStore<Real>::SeriesStore(const SeriesStore& like, const Checkpoint& checkpoint)
    : context_(like.context_), settings_(like.settings_), footprint_(like.footprint_) {
  StoredSeries stored = stored_series(checkpoint, std::is_same_v<Real, float>);
  require(checkpoint.size() == learners(), "the checkpoint is for {} learners, not {}",
          checkpoint.size(), learners());
  require(stored.variants == variants(),
          "the checkpoint has {} levels or budgets for each series, not {}", stored.variants,
          variants());
  require_same_order(settings_.learners, stored.learners);
  require_memory(checkpoint.batch(), false);
  for (const Checkpoint& part : checkpoint.parts) {
    const Index size = part.batch() / variants();
    // It may have been made for fewer learners, so `at_most` is no limit.
    if (size > most_in_part) damaged("one of its aggregators has {} series", size);
    require_backing(CheckpointAccess::fields(part),
                    static_cast<double>(part.batch()) * static_cast<double>(learners()));
    parts_.push_back(make_part(parts_.empty() ? 0 : parts_.back().end(), size));
    parts_.back().mix.restore(part);
  }
  records_ = std::move(stored.records);
  charted_ = like.charted_ || stored.charted;
  try {
    open_report(stored.history);
  } catch (const ArgumentError& error) {  // Charts are no reason to refuse a state.
    history_warning_ = error.what();
  }
}

template <Precision Real>
Index SeriesStore<Real>::add(const std::string& name, NameMatching matching) {
  const auto known = matching == NameMatching::same ? records_.names.find(name) : std::nullopt;
  const Index series = known ? *known : records_.names.add(name);
  if (series == std::ssize(records_.totals)) {
    records_.totals.push_back({.covered = std::vector<Index>(settings_.options.levels.size())});
    records_.masked.push_back(false);
  }
  return series;
}

template <Precision Real>
void SeriesStore<Real>::add_learners(const std::vector<std::string>& names,
                                     const NewLearners& added) {
  SeriesSettings settings = settings_;
  settings.learners.insert(settings.learners.end(), names.begin(), names.end());
  places_of_learners(settings.learners);
  require(added.prior.empty() || added.prior.size() == names.size(),
          "prior: all series share one value for each of the {} new learners, but it has {}",
          names.size(), added.prior.size());
  std::vector<SeriesPart<Real>> parts;  // Copies, so that an error leaves all as they were.
  for (SeriesPart<Real>& part : parts_) {
    parts.push_back({part.first, part.size, {context_, part.mix.checkpoint()}});
    parts.back().mix.add_learners(std::ssize(names), added);
  }
  const Aggregator<Real>& first = parts.front().mix;
  settings.rule = first.rule();
  settings.options.prior = first.options().prior;
  settings.options.criteria = first.options().criteria;
  settings.options.switching = first.options().switching;
  if (report_) report_->follow(first, settings.learners, run_names());
  settings_ = std::move(settings);
  parts_ = std::move(parts);
  footprint_ = footprint_of<Real>(settings_);
  for (SeriesTotals& totals : records_.totals)
    totals.has_sleepers = totals.has_sleepers || totals.rounds > 0;
}

/// So many series, or fewer if they are large.
template <Precision Real>
Index SeriesStore<Real>::at_most(Index series) const {
  return std::clamp<Index>(most_weights_in_part / (variants() * learners()), 1, series);
}

/// Of a part after the first.
template <Precision Real>
Index SeriesStore<Real>::size_of_part_at(Index first) const {
  return at_most(std::min(first, most_in_part));
}

template <Precision Real>
double SeriesStore<Real>::memory_estimate(Index series, bool saved) const {
  const Index held = parts_.empty() ? 0 : parts_.back().end();
  Index places = std::max(held, std::min(series, at_most(most_in_first_part)));
  const Index largest = at_most(most_in_part);
  while (places < std::min(series, largest)) places += size_of_part_at(places);
  if (places < series) places = series + largest - 1 - (series - places - 1) % largest;
  double bytes = static_cast<double>(places - held) * footprint_.working;
  if (Access::backend(context_)->device() == Device::cpu) {
    // Each problem's account, weights and losses: twice with the caller's copy, and twice again
    // since lists grow by doubling.
    const double results = sizeof(Account) + 2.0 * sizeof(double) * static_cast<double>(learners());
    bytes += static_cast<double>(series) * 4 * results;
    if (saved) bytes += static_cast<double>(places) * footprint_.stored;
  }
  return bytes * static_cast<double>(variants());
}

template <Precision Real>
void SeriesStore<Real>::require_memory(Index series, bool saved) const {
  const double bytes = memory_estimate(series, saved);
  if (bytes < small_memory) return;
  const char* kind = settings_.options.levels.empty() ? "budgets" : "levels";
  detail::require_memory(
      bytes, Access::backend(context_)->available_memory(),
      fmt::format("{} series with {} learners{}", series, learners(),
                  variants() > 1 ? fmt::format(" and {} {}", variants(), kind) : ""));
}

template <Precision Real>
SeriesPart<Real> SeriesStore<Real>::make_part(Index first, Index size) const {
  AggregatorOptions options = settings_.options;
  options.batch = size * variants();
  options.first_id += first * variants();
  const std::vector<double>& budgets = settings_.options.budgets;
  for (Index series = 1; series < size && budgets.size() > 1; ++series) {
    options.budgets.insert(options.budgets.end(), budgets.begin(), budgets.end());
  }
  return {first, size, {context_, learners(), settings_.rule, options}};
}

template <Precision Real>
void SeriesStore<Real>::make_room(Index series) {
  while (parts_.size() == 1 && parts_[0].size < std::min(series, at_most(most_in_first_part))) {
    const std::string recorded = history();
    SeriesPart<Real> larger = make_part(0, parts_[0].size + 1);
    larger.mix.restore(parts_[0].mix.checkpoint());
    parts_[0] = std::move(larger);
    open_report(recorded);
  }
  while (parts_.back().end() < series) {
    const Index end = parts_.back().end();
    parts_.push_back(make_part(end, size_of_part_at(end)));
  }
}

template <Precision Real>
std::vector<SeriesPart<Real>>& SeriesStore<Real>::all_parts() {
  require_room(records_.names.size());
  make_room(records_.names.size());
  return parts_;
}

template <Precision Real>
SeriesPart<Real>& SeriesStore<Real>::part_of(Index series) {
  return std::ranges::upper_bound(parts_, series, {}, &SeriesPart<Real>::first)[-1];
}

template <Precision Real>
std::vector<std::string> SeriesStore<Real>::run_names() const {
  const std::vector<std::string>& names = records_.names.names();
  const AggregatorOptions& options = parts_[0].mix.options();
  const bool named = parts_[0].size > 1 || !names[0].empty();
  std::vector<std::string> runs(named ? options.batch : 0);
  for (Index problem = 0; problem < std::ssize(runs); ++problem) {
    runs[problem] = names[problem / variants()];
    if (variants() == 1) continue;
    runs[problem] += options.levels.empty()
                         ? fmt::format(", budget {}", options.budgets[problem])
                         : fmt::format(", level {}", options.levels[problem % variants()]);
  }
  return runs;
}

template <Precision Real>
void SeriesStore<Real>::open_report(const std::string& history) {
  if (!charted_ || records_.names.size() == 0) return;
  Report& opened = report_.emplace(parts_[0].mix.options(), settings_.learners, run_names());
  if (!history.empty()) opened.load(std::as_bytes(std::span(history)));
}

template <Precision Real>
Report* SeriesStore<Real>::report() {
  if (!report_) open_report("");
  return report_ ? &*report_ : nullptr;
}

template <Precision Real>
std::string SeriesStore<Real>::history() {
  if (!report_) return "";
  const std::vector<std::byte> bytes = report_->save(parts_[0].mix);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <Precision Real>
Checkpoint SeriesStore<Real>::checkpoint() {
  const auto problems = static_cast<double>(all_parts().back().end() * variants());
  require_host_memory(problems * footprint_.stored, "a checkpoint");
  std::vector<Checkpoint> aggregators;
  aggregators.reserve(parts_.size());
  for (SeriesPart<Real>& part : parts_) aggregators.push_back(part.mix.checkpoint());
  return series_checkpoint({settings_.learners, variants(), records_, charted_, history()},
                           std::move(aggregators));
}

template class SeriesStore<float>;
template class SeriesStore<double>;

}  // namespace bregot::detail
