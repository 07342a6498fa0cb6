#include "src/streams/row_scheduler.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "kernels/rounds/time_parallel.hpp"
#include "src/core/text/text.hpp"
#include "src/streams/row_arguments.hpp"

namespace bregot::detail {
namespace {

// A padded call is long enough to pay for itself, and short enough to stay in the cache.
constexpr Index most_cells_in_call = Index{1} << 17;
// A GPU needs far more, to pay for a launch, a wait and a pass over every series' state.
constexpr Index most_cells_in_gpu_call = Index{1} << 23;

/// On a GPU the bits of a longer call could depend on how the rows are cut.
Index most_rounds_in_call(Device device) {
  return device == Device::cpu ? 4096 : fewest_time_parallel_rounds - 1;
}

template <class T>
View<T> view_if_any(std::vector<T>& values, const Layout& layout) {
  return values.empty() ? View<T>() : view(values, layout);
}

/// As `SeriesTotals::last_round`.
template <Precision Real>
std::array<double, 3> outline(const SeriesRows<Real>& rows, Index row, Index learners) {
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  for (Index copy = 0; copy < copies_in(rows.values); ++copy) {
    const Cells<Real> cells(rows.values, row, copy);
    for (Index i = 0; i < learners; ++i) {
      lowest = std::min<double>(lowest, cells[i]);  // Which passes over NaN.
      highest = std::max<double>(highest, cells[i]);
    }
  }
  return {rows.targets.given() ? target_of(rows, row) : 0, lowest, highest};
}

/// `plays` is rows times variants.
template <Precision Real>
void resize_trace(SeriesTrace<Real>& trace, const TraceRequest& wanted, Index plays,
                  const SeriesSettings& settings) {
  const Index learners = std::ssize(settings.learners);
  const Index ends = wanted.intervals ? plays * std::ssize(settings.options.intervals) : 0;
  trace.lower.resize(ends);
  trace.upper.resize(ends);
  trace.corrections.resize(wanted.corrections ? plays : 0);
  trace.mixture_loss.resize(wanted.mixture_loss ? plays : 0);
  trace.forecasts.resize(wanted.forecasts ? plays : 0);
  trace.draws.resize(wanted.draws ? plays : 0);
  trace.weights.resize(wanted.weights ? plays * learners : 0);
}

}  // namespace

template <Precision Real>
void RowScheduler<Real>::replay(SeriesStore<Real>& store, const SeriesRows<Real>& rows,
                                TraceRequest wanted, SeriesTrace<Real>& trace) {
  check_rows(rows, wanted, store.settings(), store.records().names.size());
  const Index count = rows.values.layout().extent(0);
  wanted.forecasts = wanted.forecasts || !store.settings().options.levels.empty();
  store_ = &store;
  given_ = &rows;
  wanted_ = wanted;
  trace_ = &trace;
  queues_.clear();
  bad_rows_.clear();
  rows_.resize(count);
  look_up_series();
  trace.rounds.resize(count);
  resize_trace(trace, wanted, count * store.variants(), store.settings());
  order_.resize(count);
  std::iota(order_.begin(), order_.end(), Index{0});
  classify();
  try {
    play_all();
  } catch (...) {  // Such as running out of memory. The records must agree with the states.
    count_only_played_rows();
    throw;
  }
  count_coverage();
  raise_bad_rows();
}

/// Leaves -1 for a new name. It changes nothing in the store, since the new series may not fit.
template <Precision Real>
void RowScheduler<Real>::look_up_series() {
  const KeyIndex& known = store_->records().names;
  std::unordered_set<std::string_view> fresh;
  for (std::size_t row = 0; row < given_->names.size(); ++row) {
    rows_[row].series = known.find(given_->names[row]).value_or(-1);
    if (rows_[row].series < 0) fresh.insert(given_->names[row]);
  }
  store_->require_room(known.size() + std::ssize(fresh));
}

template <Precision Real>
void RowScheduler<Real>::classify() {
  const SeriesRows<Real>& given = *given_;
  const bool complete = !given.awake.given() && !may_have_missing(given.values);
  for (const EarlierRecords& earlier : earlier_) in_earlier_[earlier.series] = false;
  earlier_.clear();
  if (!given.continues) waiting_.clear();
  for (Index row = 0; row < std::ssize(rows_); ++row) {
    Index series = given.series.empty() ? 0 : given.series[row];
    if (!given.names.empty()) {
      series = rows_[row].series;
      if (series < 0) series = store_->add(given.names[row], given.matching);
    }
    if (store_->records().names.size() == 0) store_->add("", given.matching);
    Row& facts = rows_[row] = {series, store_->records().totals[series].rounds, RowKind::no_target};
    const bool is_round = !given.targets.given() || !std::isnan(target_of(given, row));
    trace_->rounds[row] = is_round ? facts.round : -1;
    if (!is_round) {
      facts.ahead = waiting_[series]++;
      continue;
    }
    if (!waiting_.empty()) waiting_.erase(series);
    save_records(series);
    count_round(row, facts, complete);
  }
  note_last_rounds();
}

template <Precision Real>
void RowScheduler<Real>::save_records(Index series) {
  if (series >= std::ssize(in_earlier_)) in_earlier_.resize(series + 1);
  if (in_earlier_[series]) return;
  const SeriesTotals& totals = store_->records().totals[series];
  earlier_.push_back({series, totals.rounds, totals.full_spend, totals.last_round,
                      totals.has_sleepers, store_->records().masked[series]});
  in_earlier_[series] = true;
}

template <Precision Real>
void RowScheduler<Real>::count_only_played_rows() {
  SeriesRecords& records = store_->records();
  for (const EarlierRecords& earlier : earlier_) {
    SeriesTotals& totals = records.totals[earlier.series];
    totals.rounds = earlier.rounds;
    totals.full_spend = earlier.full_spend;
    totals.last_round = earlier.last_round;
    totals.has_sleepers = earlier.has_sleepers;
    records.masked[earlier.series] = earlier.masked;
  }
  for (Index row = 0; row < std::ssize(rows_); ++row) {
    if (rows_[row].played && trace_->rounds[row] >= 0) count_round(row, rows_[row], false);
  }
  note_last_rounds();
  count_coverage();
}

template <Precision Real>
void RowScheduler<Real>::note_last_rounds() {
  for (Index row = 0; row < std::ssize(rows_); ++row) {
    SeriesTotals& totals = store_->records().totals[rows_[row].series];
    if (trace_->rounds[row] >= 0 && trace_->rounds[row] + 1 == totals.rounds)
      totals.last_round = outline(*given_, row, store_->learners());
  }
}

/// With `complete`, every learner is known to be awake in every row.
template <Precision Real>
void RowScheduler<Real>::count_round(Index row, Row& facts, bool complete) {
  const Index learners = store_->learners();
  bool missing = false;
  bool partly_awake = false;
  for (Index copy = 0; !complete && copy < copies_in(given_->values); ++copy) {
    const Cells<Real> cells(given_->values, row, copy);
    for (Index i = 0; i < learners; ++i) missing |= std::isnan(cells[i]);
    if (!given_->awake.given()) continue;
    const Cells<Real> awake(given_->awake, row, copy);
    for (Index i = 0; i < learners; ++i) partly_awake |= awake[i] != 1;
  }
  SeriesRecords& records = store_->records();
  SeriesTotals& totals = records.totals[facts.series];
  ++totals.rounds;
  totals.has_sleepers = totals.has_sleepers || missing || partly_awake;
  // A bandit's aggregator takes NaN for bad data, unless it has a wakefulness of 0.
  const AggregatorOptions& options = store_->settings().options;
  if (partly_awake || (missing && options.bandit)) records.masked[facts.series] = true;
  facts.kind = records.masked[facts.series] ? RowKind::masked : RowKind::plain;

  for (Index i = 0; options.bandit && i < std::ssize(options.criteria); ++i) {
    const bool awake = !partly_awake || Cells<Real>(given_->awake, row, 0)[i] > 0;
    if (awake && !std::isnan(Cells<Real>(given_->values, row, 0)[i]))
      totals.full_spend += options.criteria[i];
  }
}

template <Precision Real>
void RowScheduler<Real>::play_all() {
  Index start = 0;
  for (Index row = 0; row < std::ssize(rows_); ++row) {
    if (rows_[row].series < store_->parts().back().end()) continue;
    if (store_->parts().size() == 1) {  // The rows before it go first, in the batch as it was.
      play_rows(std::span(order_).subspan(start, row - start));
      start = row;
    }
    store_->make_room(rows_[row].series + 1);
  }
  play_rows(std::span(order_).subspan(start));
}

template <Precision Real>
void RowScheduler<Real>::play_rows(std::span<Index> rows) {
  const auto series_of = [&](Index row) { return rows_[row].series; };
  if (!std::ranges::is_sorted(rows, {}, series_of)) {
    std::ranges::sort(rows, {}, [&](Index row) { return std::pair(series_of(row), row); });
  }
  for (auto next = rows.begin(); next != rows.end();) {
    SeriesPart<Real>& part = store_->part_of(series_of(*next));
    while (next != rows.end() && series_of(*next) < part.end()) {
      const Index series = series_of(*next);
      const auto end = std::ranges::upper_bound(next, rows.end(), series, {}, series_of);
      queues_.push_back({series - part.first, {std::exchange(next, end), end}});
    }
    while (!queues_.empty()) {
      for (const RowKind kind : {RowKind::plain, RowKind::masked, RowKind::no_target}) {
        play_next(part, kind);
      }
    }
  }
}

/// One call of the aggregator, for the rows of one kind at the heads of the queues.
template <Precision Real>
void RowScheduler<Real>::play_next(SeriesPart<Real>& part, RowKind kind) {
  const Index problems = part.mix.batch();
  const Index learners = store_->learners();
  // The variants of a lone series can share a row.
  const Index copies = part.size > 1 || wanted_.weights ? problems : copies_in(given_->values);
  const Index cells = store_->device() == Device::cpu ? most_cells_in_call : most_cells_in_gpu_call;
  const Index most =
      std::clamp<Index>(cells / (copies * learners), 1, most_rounds_in_call(store_->device()));
  const Index rounds = take(kind, kind == RowKind::no_target ? 1 : most);
  if (rounds == 0) return;
  gather(part, kind, rounds);
  resize_trace(played_, wanted_, rounds * problems, store_->settings());
  if (kind == RowKind::no_target) {
    forecast(part);
  } else {
    learn(part, rounds);
  }
  scatter(part);
  for (Queue& queue : queues_) {
    for (const Index row : queue.rows.first(queue.taken)) rows_[row].played = true;
    queue.rows = queue.rows.subspan(queue.taken);
  }
  std::erase_if(queues_, [](const Queue& queue) { return queue.rows.empty(); });
}

/// Returns the most rows that any queue gave.
template <Precision Real>
Index RowScheduler<Real>::take(RowKind kind, Index most) {
  Index rounds = 0;
  for (Queue& queue : queues_) {
    const Index limit = std::min(most, std::ssize(queue.rows));
    queue.taken = 0;
    while (queue.taken < limit && rows_[queue.rows[queue.taken]].kind == kind) ++queue.taken;
    rounds = std::max(rounds, queue.taken);
  }
  return rounds;
}

/// Null unless the caller's table has the rows that were taken just as an aggregator reads them.
template <Precision Real>
const Real* RowScheduler<Real>::rows_in_place(const SeriesPart<Real>& part, RowKind kind) const {
  const View<const Real>& table = given_->values;
  if (part.size > 1 || kind != RowKind::plain || copies_in(table) > 1) return nullptr;
  const Layout& layout = table.layout();
  const Queue& queue = queues_[0];
  const bool dense =
      layout.stride(0) == store_->learners() && layout.stride(layout.rank() - 1) == 1;
  const bool in_a_run = queue.rows[queue.taken - 1] - queue.rows[0] == queue.taken - 1;
  return dense && in_a_run ? table.data() + queue.rows[0] * layout.stride(0) : nullptr;
}

template <Precision Real>
void RowScheduler<Real>::gather(const SeriesPart<Real>& part, RowKind kind, Index rounds) {
  const SeriesRows<Real>& given = *given_;
  const bool alone = part.size == 1;
  const Index learners = store_->learners();
  const Index variants = store_->variants();
  const Index copies = alone ? copies_in(given.values) : variants;
  const Index targets = alone ? 1 : variants;
  const Index places = rounds * part.size;
  in_place_ = rows_in_place(part, kind);
  if (in_place_ == nullptr) values_.resize(places * copies * learners);
  if (kind == RowKind::no_target) awake_.clear();  // The other series sleep.
  awake_.resize(kind == RowKind::plain ? 0 : values_.size());
  targets_.resize(given.targets.given() ? places * targets : 0);
  lengths_.assign(alone ? 0 : part.size * variants, 0);
  ahead_.assign(kind == RowKind::no_target ? part.size * variants : 0, 0);
  for (const Queue& queue : queues_) {
    if (kind == RowKind::no_target)
      std::fill_n(&ahead_[queue.slot * variants], variants, rows_[queue.rows[0]].ahead);
    if (!alone) std::fill_n(&lengths_[queue.slot * variants], variants, queue.taken);
    for (Index round = 0; round < queue.taken; ++round) {
      const Index row = queue.rows[round];
      const Index place = round * part.size + queue.slot;
      for (Index copy = 0; copy < copies && in_place_ == nullptr; ++copy) {
        const Index first = (place * copies + copy) * learners;
        copy_row(given, row, copy, &values_[first], awake_.empty() ? nullptr : &awake_[first]);
      }
      if (!targets_.empty())
        std::fill_n(&targets_[place * targets], targets, target_of(given, row));
    }
  }
}

template <Precision Real>
void RowScheduler<Real>::learn(SeriesPart<Real>& part, Index rounds) try {
  Aggregator<Real>& mix = part.mix;
  const Layout each = {rounds, mix.batch()};
  const Layout by_learner = {rounds, mix.batch(), mix.learners()};
  const Layout ends = {rounds, mix.batch(), std::ssize(mix.options().intervals)};
  const bool shared = in_place_ != nullptr || std::ssize(values_) == rounds * mix.learners();
  const Layout rows = shared ? Layout{rounds, mix.learners()} : by_learner;
  const Feedback<Real> feedback = {
      .values = {in_place_ != nullptr ? in_place_ : values_.data(), rows, Device::cpu},
      .targets = view_if_any(targets_, part.size == 1 ? Layout{rounds} : each),
      .awake = view_if_any(awake_, rows),
      .lengths = view_if_any(lengths_, {mix.batch()})};
  const Trace<Real> trace = {.mixture_loss = view_if_any(played_.mixture_loss, each),
                             .forecasts = view_if_any(played_.forecasts, each),
                             .draws = view_if_any(played_.draws, each),
                             .weights = view_if_any(played_.weights, by_learner),
                             .lower = view_if_any(played_.lower, ends),
                             .upper = view_if_any(played_.upper, ends),
                             .corrections = view_if_any(played_.corrections, each)};
  if (Report* report = part.first == 0 ? store_->report() : nullptr) {
    report->replay(mix, feedback, trace, [&](Index round, Index problem) {
      return given_->labels ? given_->labels(row_of(problem, round)) : "";
    });
  } else {
    mix.replay(feedback, trace);
  }
  mix.check();  // Now, while the queues tell the rows.
} catch (const DataError& error) {
  record(part, error);
}

template <Precision Real>
void RowScheduler<Real>::forecast(SeriesPart<Real>& part) {
  Aggregator<Real>& mix = part.mix;
  const bool shared = std::ssize(values_) == mix.learners();
  const Layout row = shared ? Layout{mix.learners()} : Layout{mix.batch(), mix.learners()};
  const View<const Real> values = view(values_, row);
  const View<const Real> awake = view(awake_, row);
  std::ranges::fill(played_.mixture_loss, std::numeric_limits<Real>::quiet_NaN());
  // Whatever is wanted, so that bad data is always found.
  played_.forecasts.resize(mix.batch());
  const Layout each{1, mix.batch()};
  const Layout rows{1, shared ? 1 : mix.batch(), mix.learners()};
  const Layout ends{1, mix.batch(), std::ssize(mix.options().intervals)};
  const ForecastOutput<Real> output{view(played_.forecasts, each), view_if_any(played_.lower, ends),
                                    view_if_any(played_.upper, ends),
                                    view_if_any(played_.corrections, each)};
  const auto play = [&] {
    mix.predict(view(values_, rows), output, view(awake_, rows), ahead_);
    if (wanted_.draws) played_.draws = mix.draw(awake, values).to_vector();
    if (wanted_.weights) played_.weights = mix.weights(awake, values).to_vector();
  };
  try {
    play();
  } catch (const DataError& error) {  // That lost the results of the other series too.
    record(part, error);
    const Index cells = std::ssize(awake_) / part.size;
    for (const Status& status : error.statuses()) {
      std::fill_n(&awake_[status.problem / store_->variants() * cells], cells, 0);
    }
    play();
  }
}

template <Precision Real>
void RowScheduler<Real>::scatter(const SeriesPart<Real>& part) const {
  const auto copy = [&](const auto& from, auto& to, Index count) {
    if (to.empty()) return;
    for (const Queue& queue : queues_) {
      for (Index round = 0; round < queue.taken; ++round) {
        std::copy_n(&from[(round * part.size + queue.slot) * count], count,
                    &to[queue.rows[round] * count]);
      }
    }
  };
  const Index variants = store_->variants();
  copy(played_.mixture_loss, trace_->mixture_loss, variants);
  copy(played_.forecasts, trace_->forecasts, variants);
  copy(played_.draws, trace_->draws, variants);
  copy(played_.weights, trace_->weights, variants * store_->learners());
  const Index ends = variants * std::ssize(store_->settings().options.intervals);
  copy(played_.lower, trace_->lower, ends);
  copy(played_.upper, trace_->upper, ends);
  copy(played_.corrections, trace_->corrections, variants);
}

template <Precision Real>
void RowScheduler<Real>::count_coverage() {
  const Index levels = std::ssize(store_->settings().options.levels);
  for (Index row = 0; row < std::ssize(rows_) && levels > 0; ++row) {
    if (!rows_[row].played) continue;
    std::vector<Index>& covered = store_->records().totals[rows_[row].series].covered;
    for (Index level = 0; level < levels; ++level) {
      if (target_of(*given_, row) <= trace_->forecasts[row * levels + level]) ++covered[level];
    }
  }
}

/// The row of a round of the call at hand, or the nearest one.
template <Precision Real>
Index RowScheduler<Real>::row_of(Index problem, Index round) const {
  const auto queue = std::ranges::find(queues_, problem / store_->variants(), &Queue::slot);
  const std::span<const Index> rows = (queue == queues_.end() ? queues_[0] : *queue).rows;
  return rows[std::clamp<Index>(round, 0, std::ssize(rows) - 1)];
}

template <Precision Real>
void RowScheduler<Real>::record(const SeriesPart<Real>& part, const DataError& error) {
  for (Status status : error.statuses()) {
    const Index first = rows_[row_of(status.problem, 0)].round;
    const Index row = row_of(status.problem, status.round - first);
    status.problem += part.first * store_->variants();
    const auto [place, fresh] = bad_rows_.try_emplace(status.problem, BadRow{row, status});
    if (!fresh) place->second.status.count += status.count;
  }
}

template <Precision Real>
void RowScheduler<Real>::raise_bad_rows() const {
  if (bad_rows_.empty()) return;
  std::multimap<Index, Status> by_row;
  for (const auto& [problem, bad] : bad_rows_) by_row.emplace(bad.row, bad.status);
  std::vector<Index> rows;
  std::vector<Status> statuses;
  for (const auto& [row, status] : by_row) {
    rows.push_back(row);
    statuses.push_back(status);
  }
  const std::string& series = store_->records().names.names()[rows_[rows[0]].series];
  const Status& first = statuses[0];
  std::string place = fmt::format("row {}", rows[0]);
  if (!series.empty()) place += ", series " + quote(series);
  if (first.learner >= 0) {
    place += ", learner " + quote(store_->settings().learners.at(first.learner));
  }
  const std::string message = place + ": " + first.reason();
  throw RowError(std::move(statuses), std::move(rows), message);
}

template class RowScheduler<float>;
template class RowScheduler<double>;

}  // namespace bregot::detail
