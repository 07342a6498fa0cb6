#include "run/shelves.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "output/charts.hpp"
#include "table/blocks.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

// A call pads every series of a shelf to the longest, and a spare place costs a whole state.
constexpr std::size_t most_on_first = 32;
constexpr std::size_t most_series = 256;
constexpr std::size_t most_weights = std::size_t{1} << 15;

template <class T>
View<T> view_if_any(std::vector<T>& values, const Layout& layout) {
  return values.empty() ? View<T>() : view(values, layout);
}

/// Fills `place` with copies of `row`.
template <class T>
void repeat(std::span<const T> row, std::span<T> place) {
  for (; !place.empty(); place = place.subspan(row.size())) std::ranges::copy(row, place.begin());
}

}  // namespace

template <Precision Real>
Shelves<Real>::Shelves(Context context, const RunSettings& settings, const Model& model,
                       const RoundReader& reader, const StateFile* state)
    : context_(std::move(context)),
      settings_(&settings),
      model_(&model),
      reader_(&reader),
      state_(state),
      variants_(model.variants()),
      learners_(reader.learners().names.size()) {
  add(0, std::clamp<std::size_t>(reader.series().size(), 1, at_most(most_on_first)));
  if (state != nullptr && !reader.series().empty()) open_report(state->report());
}

/// So many series, or fewer if they are large.
template <Precision Real>
std::size_t Shelves<Real>::at_most(std::size_t series) const {
  return std::clamp<std::size_t>(most_weights / (variants_ * learners_), 1, series);
}

template <Precision Real>
AggregatorOptions Shelves<Real>::options_for(std::size_t first, std::size_t size) const {
  AggregatorOptions options = model_->options;
  options.batch = static_cast<Index>(size * variants_);
  options.first_id = static_cast<Index>(first * variants_);
  if (options.budgets.size() > 1) {
    options.budgets.resize(size * variants_);
    repeat<double>(model_->options.budgets, options.budgets);
  }
  return options;
}

template <Precision Real>
Shelf<Real> Shelves<Real>::make(std::size_t first, std::size_t size) const {
  return {first,
          size,
          {context_, static_cast<Index>(learners_), model_->rule, options_for(first, size)}};
}

template <Precision Real>
void Shelves<Real>::add(std::size_t first, std::size_t size) {
  shelves_.push_back(make(first, size));
  if (state_ != nullptr) state_->restore(shelves_.size() - 1, shelves_.back().mix);
}

template <Precision Real>
void Shelves<Real>::grow_first() {
  const std::string recorded = history();
  Shelf<Real> larger = make(0, shelves_[0].size + 1);
  larger.mix.restore(shelves_[0].mix.checkpoint());
  shelves_[0] = std::move(larger);
  open_report(recorded);
}

template <Precision Real>
std::span<Shelf<Real>> Shelves<Real>::holding(std::size_t series) {
  while (shelves_[0].size < std::min(series, at_most(most_on_first))) grow_first();
  for (std::size_t end; (end = shelves_.back().first + shelves_.back().size) < series;) {
    add(end, at_most(std::min(end, most_series)));
  }
  return shelves_;
}

/// Needs the names of the first shelf's series.
template <Precision Real>
void Shelves<Real>::open_report(const std::string& history) {
  if (!settings_->charted) return;
  const AggregatorOptions options = options_for(0, shelves_[0].size);
  std::vector<std::string> runs(settings_->group ? shelves_[0].size * variants_ : 0);
  for (std::size_t problem = 0; problem < runs.size(); ++problem) {
    runs[problem] = reader_->series()[problem / variants_].name;
    if (variants_ == 1) continue;
    runs[problem] += options.levels.empty()
                         ? fmt::format(", budget {}", options.budgets[problem])
                         : fmt::format(", level {}", options.levels[problem % variants_]);
  }
  load_history(report_.emplace(options, reader_->learners().names, std::move(runs)), history);
}

template <Precision Real>
std::string Shelves<Real>::page(ReportText text) {
  const std::size_t series = reader_->series().size();
  if (const std::size_t shown = shelves_[0].size; shown < series) {
    text.facts.emplace_back("Shown", fmt::format("the first {} of {}; --json has all", shown,
                                                 counted(series, "group")));
  }
  if (!report_) open_report("");
  return report_ ? report_->html(shelves_[0].mix, text) : "";
}

template <Precision Real>
std::string Shelves<Real>::history() {
  return report_ ? as_text(report_->save(shelves_[0].mix)) : "";
}

template <Precision Real>
void Shelves<Real>::play(const Block<Real>& block, const Wanted& wanted, Played<Real>& played) {
  played.resize(wanted, block.rows.size() * variants_, learners_);
  if (!report_) open_report("");
  order_.resize(block.rows.size());
  std::iota(order_.begin(), order_.end(), std::size_t{0});
  std::size_t start = 0;
  for (std::size_t row = 0; row < order_.size(); ++row) {
    const std::size_t series = block.rows[row].series;
    if (series < shelves_.back().first + shelves_.back().size) continue;
    if (shelves_.size() == 1) {  // The rows before it go first, in the batch as it was.
      play_rows(std::span(order_).subspan(start, row - start), block, wanted, played);
      start = row;
    }
    holding(series + 1);
  }
  play_rows(std::span(order_).subspan(start), block, wanted, played);
}

template <Precision Real>
void Shelves<Real>::play_rows(std::span<std::size_t> rows, const Block<Real>& block,
                              const Wanted& wanted, Played<Real>& played) {
  const auto series_of = [&](std::size_t row) { return block.rows[row].series; };
  if (settings_->group) {
    std::ranges::sort(rows, {}, [&](std::size_t row) { return std::pair(series_of(row), row); });
  }
  for (auto next = rows.begin(); next != rows.end();) {
    Shelf<Real>& shelf =
        std::ranges::upper_bound(shelves_, series_of(*next), {}, &Shelf<Real>::first)[-1];
    while (next != rows.end() && series_of(*next) < shelf.first + shelf.size) {
      const std::size_t series = series_of(*next);
      const auto end = std::ranges::upper_bound(next, rows.end(), series, {}, series_of);
      queues_.push_back({series - shelf.first, {std::exchange(next, end), end}});
    }
    while (!queues_.empty()) {
      for (const RowKind kind : {RowKind::plain, RowKind::masked, RowKind::no_target}) {
        play_next(shelf, kind, block, wanted, played);
      }
    }
  }
}

/// One call into the library, for the rows of one kind at the heads of the queues.
template <Precision Real>
void Shelves<Real>::play_next(Shelf<Real>& shelf, RowKind kind, const Block<Real>& block,
                              const Wanted& wanted, Played<Real>& played) {
  const std::size_t problems = shelf.size * variants_;
  const std::size_t most = shelf.size > 1 ? rounds_in_block(problems * learners_) : order_.size();
  const std::size_t rounds = take(kind, block, kind == RowKind::no_target ? 1 : most);
  if (rounds == 0) return;
  gather(shelf, kind, block, rounds);
  traced_.resize(wanted, rounds * problems, learners_);
  try {
    if (kind == RowKind::no_target) {
      forecast(shelf);
    } else {
      replay(shelf, block, static_cast<Index>(rounds));
    }
    shelf.mix.check();  // Now, while the rows' lines are at hand.
  } catch (const DataError& error) {
    refuse(error, block);
  }
  scatter(shelf, played);
  for (Queue& queue : queues_) queue.rows = queue.rows.subspan(queue.taken);
  std::erase_if(queues_, [](const Queue& queue) { return queue.rows.empty(); });
}

/// Returns the most rows that any queue gave.
template <Precision Real>
std::size_t Shelves<Real>::take(RowKind kind, const Block<Real>& block, std::size_t most) {
  std::size_t rounds = 0;
  for (Queue& queue : queues_) {
    const std::size_t limit = std::min(most, queue.rows.size());
    queue.taken = 0;
    while (queue.taken < limit && block.rows[queue.rows[queue.taken]].kind == kind) ++queue.taken;
    rounds = std::max(rounds, queue.taken);
  }
  return rounds;
}

template <Precision Real>
void Shelves<Real>::gather(const Shelf<Real>& shelf, RowKind kind, const Block<Real>& block,
                           std::size_t rounds) {
  // The variants of a lone series can share a row.
  const bool alone = shelf.size == 1;
  const std::size_t cells = alone ? block.width : variants_ * learners_;
  const std::size_t copies = alone ? 1 : variants_;
  const std::size_t places = rounds * shelf.size;
  values_.resize(places * cells);
  if (kind == RowKind::no_target) awake_.clear();  // The other series sleep.
  awake_.resize(kind == RowKind::plain ? 0 : values_.size());
  targets_.resize(block.targets.empty() ? 0 : places * copies);
  lengths_.assign(alone ? 0 : shelf.size * variants_, 0);
  for (const Queue& queue : queues_) {
    if (!alone) std::fill_n(&lengths_[queue.slot * variants_], variants_, queue.taken);
    for (std::size_t round = 0; round < queue.taken; ++round) {
      const std::size_t row = queue.rows[round];
      const std::size_t place = round * shelf.size + queue.slot;
      repeat(block.values_of(row), {&values_[place * cells], cells});
      if (!awake_.empty()) repeat(block.awake_of(row), {&awake_[place * cells], cells});
      if (!targets_.empty()) std::fill_n(&targets_[place * copies], copies, block.targets[row]);
    }
  }
}

template <Precision Real>
void Shelves<Real>::replay(Shelf<Real>& shelf, const Block<Real>& block, Index rounds) {
  const Index learners = shelf.mix.learners();
  const Layout each = {rounds, shelf.mix.batch()};
  const Layout by_learner = {rounds, shelf.mix.batch(), learners};
  const Layout rows =
      std::ssize(values_) == rounds * learners ? Layout{rounds, learners} : by_learner;
  const Feedback<Real> feedback = {
      .values = view(values_, rows),
      .targets = view_if_any(targets_, shelf.size == 1 ? Layout{rounds} : each),
      .awake = view_if_any(awake_, rows),
      .lengths = view_if_any(lengths_, {shelf.mix.batch()})};
  const Trace<Real> trace = {.mixture_loss = view_if_any(traced_.losses, each),
                             .forecasts = view_if_any(traced_.forecasts, each),
                             .draws = view_if_any(traced_.draws, each),
                             .weights = view_if_any(traced_.weights, by_learner)};
  if (!report_ || shelf.first > 0) return shelf.mix.replay(feedback, trace);
  report_->replay(shelf.mix, feedback, trace, [&](Index round, Index problem) {
    return block.labels[row_of(problem, static_cast<std::size_t>(round))];
  });
}

template <Precision Real>
void Shelves<Real>::forecast(Shelf<Real>& shelf) {
  Aggregator<Real>& mix = shelf.mix;
  const Layout row =
      values_.size() == learners_ ? Layout{mix.learners()} : Layout{mix.batch(), mix.learners()};
  const View<const Real> awake = view(awake_, row);
  std::ranges::fill(traced_.losses, std::numeric_limits<Real>::quiet_NaN());
  if (!traced_.forecasts.empty()) {
    traced_.forecasts = mix.forecast(view(values_, row), awake).to_vector();
  }
  if (!traced_.draws.empty()) traced_.draws = mix.draw(awake).to_vector();
  if (!traced_.weights.empty()) traced_.weights = mix.weights(awake).to_vector();
}

template <Precision Real>
void Shelves<Real>::scatter(const Shelf<Real>& shelf, Played<Real>& played) const {
  const auto copy = [&](const auto& from, auto& to, std::size_t count) {
    if (to.empty()) return;
    for (const Queue& queue : queues_) {
      for (std::size_t round = 0; round < queue.taken; ++round) {
        std::copy_n(&from[(round * shelf.size + queue.slot) * count], count,
                    &to[queue.rows[round] * count]);
      }
    }
  };
  copy(traced_.losses, played.losses, variants_);
  copy(traced_.forecasts, played.forecasts, variants_);
  copy(traced_.draws, played.draws, variants_);
  copy(traced_.weights, played.weights, variants_ * learners_);
}

/// The block's row for a round of the call at hand, or the nearest one.
template <Precision Real>
std::size_t Shelves<Real>::row_of(Index problem, std::size_t round) const {
  const std::size_t slot = static_cast<std::size_t>(problem) / variants_;
  const auto queue = std::ranges::find(queues_, slot, &Queue::slot);
  const std::span<const std::size_t> rows = (queue == queues_.end() ? queues_[0] : *queue).rows;
  return rows[std::min(round, rows.size() - 1)];
}

/// Of the faults of one call, throws the one on the earliest line.
template <Precision Real>
void Shelves<Real>::refuse(const DataError& error, const Block<Real>& block) const {
  const auto line_of = [&](const Status& status) {
    const std::size_t first = block.rows[row_of(status.problem, 0)].round;
    return block.rows[row_of(status.problem, static_cast<std::size_t>(status.round) - first)].line;
  };
  const Status first = std::ranges::min(error.statuses(), {}, line_of);
  reader_->refuse(first, line_of(first));
}

template class Shelves<float>;
template class Shelves<double>;

}  // namespace bregot::command
