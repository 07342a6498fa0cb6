#include "bregot/combiner.hpp"

#include "src/core/checkpoint/fields.hpp"
#include "src/core/checkpoint/list_visitor.hpp"
#include "src/core/require.hpp"
#include "src/core/text/text.hpp"
#include "src/streams/combine/blanks.hpp"
#include "src/streams/combine/cells.hpp"
#include "src/streams/combine/model_columns.hpp"
#include "src/streams/combine/room.hpp"
#include "src/streams/combine/state.hpp"

namespace bregot {

using namespace combining;

namespace {

using Notes = std::vector<std::string>;

/// The versions of closed times that may be news. A table that also has open times is read anew for
/// each run, so what it says was known by `seen` has been seen.
std::size_t count_closed(std::span<const Version> versions, Tick closed_before, Tick seen) {
  const auto is_closed = [&](const Version& version) {
    return version.target.time < closed_before;
  };
  if (std::ranges::all_of(versions, is_closed)) seen = long_ago;
  return std::ranges::count_if(versions, [&](const Version& version) {
    return is_closed(version) && version.known > seen && !repeats_last(versions, version);
  });
}

void observe_table(const TableReader& reader, const TableLayout& layout,
                   const CombinerOptions& options, Catalogue& catalogue, Progress& progress,
                   Notes& notes) {
  const OutcomeTable table = read_outcomes(reader, layout, options, catalogue.clock);
  if (table.versions.empty()) return;
  catalogue.add_outcomes(reader, layout, table);
  progress.observe(table.versions);
  if (!layout.as_of) {
    notes.push_back(
        fmt::format("The outcomes have no 'as_of', so each counts as known at its own time{}. If "
                    "they were revised later, that flatters a backtest.",
                    options.lag > 0 ? " plus the lag" : ""));
  }
  const Tick end = progress.window.closed_before();
  if (const std::size_t closed =
          count_closed(table.versions, end, layout.as_of ? progress.latest() : long_ago);
      closed > 0) {
    notes.push_back(
        fmt::format("The window has closed for {}, of times before {}. Any that is late or revised "
                    "teaches nothing.",
                    detail::counted(closed, "outcome"), written(end, catalogue.clock)));
  }
}

void observe_beside_forecasts(const ForecastTable& table, const CombinerOptions& options,
                              Catalogue& catalogue, Progress& progress, Notes& notes) {
  const TableLayout& layout = table.layout();
  if (!layout.outcome) return;
  const std::string column = detail::quote(table.reader().header()[*layout.outcome]);
  // Taken as known at their own time, they would be learned before their versions were.
  if (catalogue.has_versions && !layout.as_of)
    return notes.push_back(
        fmt::format("Passed over the column {}, since other outcomes have 'as_of'.", column));
  detail::require(
      layout.as_of || options.columns.as_of.empty(),
      "the forecasts have outcomes in {}, but no column {}, which the option 'as_of' names", column,
      detail::quote(options.columns.as_of));
  observe_table(table.reader(), layout, options, catalogue, progress, notes);
}

std::set<Key> excluded_models(const CombinerOptions& options, const Catalogue& catalogue,
                              Notes& notes) {
  std::set<Key> keys;
  for (const std::string& name : options.exclude) {
    const Key key = key_of(label_of(name));
    keys.insert(key);
    if (!catalogue.has_model(key))
      notes.push_back(fmt::format("The option 'exclude' names {}, which is no model so far.",
                                  detail::quote(name)));
  }
  return keys;
}

void note_unobserved(const ForecastTable& table, const Catalogue& catalogue, Notes& notes) {
  Notes names;
  for (const Key series : table.series().values) {
    if (!catalogue.has_outcomes(series)) names.push_back(catalogue.series_name(series));
  }
  std::ranges::sort(names);
  if (names.size() == table.series().values.size()) {
    notes.emplace_back("No outcome has been given for these series, so they have taught nothing.");
  } else if (!names.empty()) {
    notes.push_back(
        fmt::format("No outcome has been given for the series {}.", detail::quote_all(names)));
  }
}

/// Outcomes that seem to be known sooner or later than they were.
void note_timing(const ForecastTable& table, const CombinerState& now, Notes& notes) {
  const std::span<const Version> versions = now.progress.outcomes.all();
  if (versions.empty()) return;
  if (now.catalogue.has_versions) {
    const Tick first = std::ranges::min(versions, {}, &Version::known).known;
    if (table.origins().size() > 1 && first > now.progress.latest())
      notes.push_back(fmt::format(
          "The earliest 'as_of' is {}, after all origins, so the outcomes have taught nothing.",
          written(first, now.catalogue.clock)));
  } else if (now.options.lag == 0 && table.looks_back()) {
    notes.emplace_back(
        "Some forecasts are for their origin's own time or earlier, so outcomes seem to come late. "
        "If they do, give their delay with the option 'lag', or a backtest learns from the "
        "future.");
  }
}

/// Gives the output the past origins that have closed, where a replay reproduces what was issued.
/// Those that it does not are left out, also if they were open until now, so that a retry agrees.
void recall_closed(const Input& input, Pass& pass, const CombinerState& now, bool can_retry,
                   Notes& notes) {
  const Progress& progress = now.progress;
  const std::vector<Tick>& origins = input.table->origins();
  const auto is_open = [&](Tick origin) { return progress.find(origin) != nullptr; };
  std::vector<Tick> closed = pass.past();
  std::erase_if(closed, is_open);
  if (closed.empty()) return;
  // A retry must replay what this call issued too, and should succeed or fail as this call does.
  Tick last_closed = closed.back();
  for (const Tick origin : pass.issued()) {
    if (!is_open(origin)) last_closed = origin;
  }
  Output& output = pass.output();
  if (!can_retry) {
    for (const Tick origin : closed) output.remove(origin);
  }
  const auto replay_from = [&](Progress start) {
    const Tick last = std::max({last_closed, progress.log.entries.front().origin, start.latest()});
    if (std::optional<Output> again = replay(input, std::move(start), last, progress))
      output.fill_from(std::move(*again));
  };
  const auto lacks_some = [&] {
    return !std::ranges::all_of(closed, [&](Tick origin) { return output.has(origin); });
  };
  if (lacks_some() && origins.front() <= progress.log.first) {
    Progress start;
    start.outcomes = progress.outcomes;
    replay_from(std::move(start));
  }
  if (lacks_some() && now.previous && !can_retry && origins.back() > now.previous->latest())
    replay_from(*now.previous);
  std::erase_if(closed, [&](Tick origin) { return output.has(origin); });
  if (closed.empty()) return;
  notes.push_back(fmt::format(
      "The output has no forecasts for {} up to {}. They were issued before, and the state no "
      "longer holds them.",
      detail::counted(closed.size(), "origin"), written(closed.back(), now.catalogue.clock)));
}

}  // namespace

struct [[gnu::visibility("hidden")]] Combiner::State : CombinerState {
  TaskBatch batch;
  std::map<Tick, Issued> issued;  // By the latest call, for the report.

  explicit State(const Context& context) : batch(context) {}
};

Combiner::Combiner(const Context& context, CombinerOptions options)
    : state_(std::make_unique<State>(context)) {
  set_options(std::move(options));
}

Combiner::Combiner(const Context& context, const Checkpoint& checkpoint)
    : state_(std::make_unique<State>(context)) {
  detail::CheckpointAccess::open(checkpoint, Checkpoint::Kind::combiner, false);
  Checkpoint copy = checkpoint;
  detail::ListVisitor lists(copy, "combiner", true);
  state_->visit_state(lists);
  try {
    check_options(state_->options);
  } catch (const ArgumentError& error) {
    detail::damaged("{}", error.what());
  }
}

Combiner::Combiner(Combiner&&) noexcept = default;
Combiner& Combiner::operator=(Combiner&&) noexcept = default;
Combiner::~Combiner() = default;

const CombinerOptions& Combiner::options() const noexcept { return state_->options; }

void Combiner::set_options(CombinerOptions options) {
  check_options(options);
  if (!state_->catalogue.empty()) check_fixed_options(options, state_->options);
  state_->options = {std::move(options)};
}

std::vector<std::string> Combiner::observe(const LongTable& outcomes) {
  const CombinerOptions& options = state_->options;
  const TableReader reader(outcomes, "outcomes", options.time_format);
  Catalogue catalogue = state_->catalogue;
  Notes notes;
  observe_table(reader, outcome_layout(reader.header(), options.columns), options, catalogue,
                state_->progress, notes);
  state_->catalogue = std::move(catalogue);
  return notes;
}

Combination Combiner::combine(const LongTable& forecasts) {
  // All is done on a copy, so that an error changes nothing.
  CombinerState next = *state_;
  const CombinerOptions& options = next.options;
  Notes notes;
  const TableReader reader(forecasts, "forecasts", options.time_format);
  const ForecastTable table(reader, options, next.catalogue.clock, notes);
  detail::require(!options.calibrate || !next.progress.open.empty() ||
                      table.levels().values != std::vector{middle_level},
                  "the option 'calibrate' is for quantiles, but all forecasts are points; the "
                  "option 'interval' gives those intervals");
  require_room(table, options, lag_of(options, next.catalogue.clock));
  observe_beside_forecasts(table, options, next.catalogue, next.progress, notes);
  next.catalogue.add_forecasts(table);
  note_unobserved(table, next.catalogue, notes);

  const Setup setup{&options, lag_of(options, next.catalogue.clock),
                    excluded_models(options, next.catalogue, notes), &state_->batch};
  check_model_columns(table, state_->catalogue, setup.excluded, next.progress.outcomes, notes);
  const Input input{&table, &next.catalogue, &setup};
  Pass pass(input, next.progress);
  pass.run();
  const std::vector<Tick> issued = pass.issued();
  detail::require(
      !issued.empty() || !pass.past().empty(),
      "the forecasts have no value to combine, once those that the options pass over are left out");
  pass.add_notes(notes);
  note_timing(table, next, notes);

  const bool advances = next.progress.latest() > state_->progress.latest();
  bool can_retry = false;
  if (advances) {
    next.previous.reset();
    can_retry = !state_->progress.open.empty() && std::ranges::any_of(issued, [&](Tick origin) {
      return next.progress.find(origin) == nullptr;
    });
  }
  if (can_retry) {
    next.previous = state_->progress;
    next.previous->outcomes = next.progress.outcomes;
    next.previous->arrived = {};
    next.previous->prune();
  }
  if (!state_->progress.open.empty() && (advances || !next.progress.arrived.all().empty()))
    next.progress.keep_what_a_retry_has();
  recall_closed(input, pass, next, can_retry, notes);

  pass.output().add_notes(notes);
  Combination found = pass.output().combination(next.catalogue, setup.excluded);
  found.blanks = find_blanks(table, found.rows);
  found.notes = std::move(notes);
  state_->issued = pass.output().take_issued();
  static_cast<CombinerState&>(*state_) = std::move(next);
  return found;
}

CombinerScores Combiner::scores() const {
  const Progress& progress = state_->progress;
  Accuracy accuracy = progress.accuracy;
  for (const Round& round : progress.open) accuracy.add(round, progress.latest_outcomes(round));
  CombinerScores found =
      accuracy.scores([&](Key model) { return state_->catalogue.model_name(model); });
  found.origins = progress.log.count + (progress.open.empty() ? 0 : 1);
  found.series = state_->catalogue.forecast_series();
  return found;
}

std::string Combiner::report(const ReportText& text) const {
  return combiner_page(*state_, state_->issued, scores(), text);
}

Checkpoint Combiner::checkpoint() const {
  Checkpoint checkpoint = detail::CheckpointAccess::make(
      {}, Checkpoint::Kind::combiner, false, std::max<Index>(state_->catalogue.models(), 1),
      std::max<Index>(state_->catalogue.forecast_series(), 1));
  CombinerState saved = *state_;
  saved.progress.prune();
  detail::ListVisitor lists(checkpoint, "combiner", false);
  saved.visit_state(lists);
  return checkpoint;
}

}  // namespace bregot
