#include "run/run.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <span>
#include <utility>

#include "bregot/priors.hpp"
#include "output/charts.hpp"
#include "output/progress.hpp"
#include "run/group_memory.hpp"
#include "run/model.hpp"
#include "run/newcomers.hpp"
#include "run/pending_forecasts.hpp"
#include "run/rounds.hpp"
#include "run/summary.hpp"
#include "run/trace_files.hpp"
#include "state/stop.hpp"
#include "table/blocks.hpp"
#include "table/matching.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

/// Keeps the forecasts for each series' rows after its last target, or with `all` for any without
/// one. A bandit's are those of the learners drawn.
template <Precision Real>
void keep_pending(const Block<Real>& block, const SeriesTrace<Real>& played,
                  const AggregatorOptions& options, std::span<Series> series, bool all) {
  const std::size_t width = block.values.size() / block.lines.size();
  const auto variants = static_cast<std::size_t>(options.batch);
  const std::size_t intervals = options.intervals.size();
  auto next = block.pending.begin();
  for (std::size_t row = 0; row < block.lines.size(); ++row) {
    auto& pending = series[static_cast<std::size_t>(block.series[row])].pending;
    if (next == block.pending.end() || next->first != row) {
      // A round of an earlier table does not count, since a mistyped year may keep it last.
      if (!all && block.lines[row] > 0) pending.clear();
      continue;
    }
    const std::string& its_label = next++->second;
    if (pending.size() == Series::most_pending) continue;
    pending.push_back({block.lines[row], its_label, block.times.empty() ? "" : block.times[row]});
    std::vector<double>& figures = pending.back().figures;
    for (std::size_t play = row * variants; play < (row + 1) * variants; ++play) {
      double& forecast = figures.emplace_back(NAN);
      if (!options.bandit) {
        forecast = played.forecasts[play];
      } else if (played.draws[play] >= 0) {
        forecast = block.values[row * width + static_cast<std::size_t>(played.draws[play])];
      }
      for (std::size_t end = play * intervals; end < (play + 1) * intervals; ++end)
        figures.insert(figures.end(), {played.lower[end], played.upper[end]});
    }
  }
}

template <Precision Real>
void replay_table(RoundReader& reader, SeriesBatch<Real>& batch, TraceFiles files,
                  GroupMemory memory, bool stoppable) {
  const LearnerColumns& learners = reader.learners();
  const AggregatorOptions& options = batch.settings().options;
  // What is recorded of a row grows with the variants too.
  const auto variants = static_cast<std::size_t>(batch.variants());
  const std::size_t traced =
      (files.wanted().weights ? learners.names.size() : 1) + 2 * options.intervals.size();
  const std::size_t most = rounds_in_block(std::max(learners.columns.size(), traced * variants));
  Block<Real> block;
  SeriesTrace<Real> played;
  const auto label = [&](Index row) { return block.times[static_cast<std::size_t>(row)]; };
  for (Progress progress(most, stoppable); reader.read(block, progress.block(), batch);
       progress.add(block.lines.size())) {
    memory.check(batch);
    const Layout shape = {std::ssize(block.lines), static_cast<Index>(learners.copies()),
                          std::ssize(learners.names)};
    SeriesRows<Real> rows{.series = block.series,
                          .values = view(block.values, shape),
                          .labels = label,
                          .continues = true};
    if (!block.targets.empty()) rows.targets = block.targets;
    if (!block.awake.empty()) rows.awake = view(block.awake, shape);
    TraceRequest wanted = files.wanted();
    if (std::ranges::any_of(block.targets, [](Real target) { return std::isnan(target); })) {
      (options.bandit ? wanted.draws : wanted.forecasts) = true;
      wanted.intervals = !options.intervals.empty();
    }
    try {
      batch.replay(rows, wanted, played);
    } catch (const RowError& error) {
      reader.refuse(error.statuses()[0], block.lines[static_cast<std::size_t>(error.rows()[0])]);
    }
    keep_pending(block, played, options, std::span(reader.series()), reader.has_origin());
    files.write(block, played);
  }
  files.finish();
  for (Series& series : reader.series())
    std::ranges::sort(series.pending, {}, &PendingForecast::line);
}

template <Precision Real>
void collect_results(SeriesBatch<Real>& batch, Outcome& outcome) {
  const AggregatorOptions& options = batch.settings().options;
  for (std::size_t series = 0; series < outcome.series.size(); ++series) {
    outcome.series[series].name = batch.series().names()[series];
    outcome.series[series].totals = batch.totals()[series];
  }
  const std::vector<Real> weights = batch.weights();
  auto next = weights.begin();
  for (const Account& account : batch.accounts()) {
    const auto [series, variant] = std::div(std::ssize(outcome.runs), batch.variants());
    Run& run = outcome.runs.emplace_back();
    run.series = static_cast<std::size_t>(series);
    run.variant = static_cast<std::size_t>(variant);
    run.weights.assign(next, next + std::ssize(outcome.learners));
    next += std::ssize(outcome.learners);
    run.learner_losses = batch.learner_losses(series, variant);
    run.account = account;
    if (options.budgets.empty()) continue;
    run.budget = options.budgets[run.variant % options.budgets.size()];  // Levels share one.
    run.best_mixture = budget_prior(run.learner_losses, options.criteria, *run.budget);
  }
}

std::optional<double> alpha_in_use(const RuleChoice& choice, const Rule& rule) {
  const std::optional<Cost> cost = settings_of(rule).cost;
  if (!cost || choice.number("alpha") || choice.tunes_rate()) return choice.number("alpha");
  return cost->default_alpha();
}

void put_in_order(Outcome& outcome, std::span<const std::size_t> order) {
  if (std::ranges::is_sorted(order)) return;
  reorder(outcome.learners, order);
  reorder(outcome.criteria, order);
  std::vector<Index> places(order.size());
  for (Index place = 0; const std::size_t learner : order) places[learner] = place++;
  const auto move = [&](Index& learner) { learner = places[static_cast<std::size_t>(learner)]; };
  for (Run& run : outcome.runs) {
    reorder(run.weights, order);
    reorder(run.learner_losses, order);
    reorder(run.best_mixture, order);
    move(run.account.best_learner);
    for (SetAside& wild : run.account.set_aside) move(wild.learner);
  }
}

template <Precision Real>
Outcome aggregate(const RunSettings& settings, Outputs& outputs, StateFile* state) {
  const Context context = settings.open_context();
  RoundReader reader(settings, state);
  SeriesSettings wanted = make_model(settings, reader.learners());
  const bool resumed = state != nullptr && state->resumed();
  if (AggregatorOptions& options = wanted.options; !options.levels.empty() && !options.calibrate) {
    if (resumed) options.calibrate = state->calibrate();
    // Only the columns' names show point forecasts beside quantiles, or at a single level.
    if (!resumed && reader.learners().has_points) options.calibrate = true;
  }
  if (resumed && wanted.learners.size() > state->learners().size()) {
    const SeriesSettings given = wanted;
    state->change([&](const Checkpoint& saved) { return with_newcomers(saved, wanted); });
    reader.logged()->log().add_learners(std::ssize(wanted.learners) - std::ssize(state->learners()),
                                        static_cast<Index>(reader.learners().copies()),
                                        [&](const Checkpoint& snapshot) {
                                          SeriesSettings copy = given;
                                          return with_newcomers(snapshot, copy);
                                        });
  }
  SeriesBatch<Real> batch(context, std::move(wanted));
  if (settings.charted) batch.record_history();
  if (state != nullptr) state->restore(batch);
  if (!batch.history_warning().empty()) {
    note("the report's charts start afresh: {}", batch.history_warning());
  }
  reader.start(batch);
  const SeriesSettings& model = batch.settings();
  replay_table(reader, batch, {outputs, settings, reader, model}, GroupMemory(settings),
               state != nullptr);
  if (reader.series().empty()) give_up_if_stopped();
  Outcome outcome{.machine = context.description(),
                  .learners = model.learners,
                  .criteria = model.options.criteria,
                  .levels = model.options.levels,
                  .alpha = alpha_in_use(settings.rule, model.rule),
                  .series = std::move(reader.series())};
  collect_results(batch, outcome);
  if (LoggedRows* logged = reader.logged(); logged != nullptr && state != nullptr) {
    outcome.scored = logged->log().scores_hold();
    if (!logged->plan().retry) state->keep(batch.checkpoint(), logged->log());
  }
  if (!outcome.scored && (!model.options.intervals.empty() || model.options.debias ||
                          std::ranges::any_of(outcome.runs, &Account::calibrated, &Run::account))) {
    note(
        "the horizons overlap, so intervals, calibration and the bias correction learn from errors "
        "that looked ahead, and may be far off; bregot combine keeps the horizons apart");
  }
  if (outputs.report) {
    ReportText text = report_text(reader.source(), facts(settings, outcome));
    text.criterion = settings.criterion().value_or("");
    add_pending_forecasts(text, settings, outcome);
    if (const Index shown = batch.reported_series(); shown < batch.series().size()) {
      text.facts.emplace_back("Shown", fmt::format("the first {} of {}; --json has all", shown,
                                                   counted(outcome.series.size(), "group")));
    }
    outputs.report->write(batch.report(text));
  }
  put_in_order(outcome, reader.learners().table_order());
  return outcome;
}

}  // namespace

Outcome run(RunSettings& settings, Outputs& outputs, StateFile* state) {
  if (auto stored = state != nullptr ? state->model() : std::nullopt) {
    adopt_model(std::move(*stored), settings);
  }
  return settings.single_precision ? aggregate<float>(settings, outputs, state)
                                   : aggregate<double>(settings, outputs, state);
}

}  // namespace bregot::command
