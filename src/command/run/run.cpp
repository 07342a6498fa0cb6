#include "run/run.hpp"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "bregot/priors.hpp"
#include "output/charts.hpp"
#include "output/progress.hpp"
#include "run/model.hpp"
#include "run/pending_forecasts.hpp"
#include "run/rounds.hpp"
#include "run/shelves.hpp"
#include "run/summary.hpp"
#include "state/stop.hpp"
#include "table/blocks.hpp"
#include "table/matching.hpp"

namespace bregot::command {
namespace {

/// The mixture's forecasts; for a bandit, those of the learners drawn.
template <Precision Real>
std::vector<double> forecasts_of(const Block<Real>& block, const Played<Real>& played,
                                 const Model& model, std::size_t row) {
  std::vector<double> forecasts(model.variants(), std::numeric_limits<double>::quiet_NaN());
  for (std::size_t variant = 0; variant < model.variants(); ++variant) {
    const std::size_t play = row * model.variants() + variant;
    if (!model.options.bandit) {
      forecasts[variant] = played.forecasts[play];
    } else if (played.draws[play] >= 0) {
      forecasts[variant] = block.values_of(row)[static_cast<std::size_t>(played.draws[play])];
    }
  }
  return forecasts;
}

template <Precision Real>
void add_round_to_totals(const Block<Real>& block, const Played<Real>& played, const Model& model,
                         std::size_t row, Series& series) {
  for (std::size_t variant = 0; variant < model.options.levels.size(); ++variant) {
    if (block.targets[row] <= played.forecasts[row * model.variants() + variant])
      ++series.covered[variant];
  }
  if (!model.options.bandit) return;
  const std::vector<double>& criteria = model.options.criteria;
  const bool plain = block.rows[row].kind == RowKind::plain;
  for (std::size_t learner = 0; learner < criteria.size(); ++learner) {
    if (plain || block.awake_of(row)[learner] > 0) series.full_spend += criteria[learner];
  }
}

/// Keeps what the results say of a block beyond the library's accounts.
template <Precision Real>
void add_to_totals(const Block<Real>& block, const Played<Real>& played, const Model& model,
                   std::span<Series> all) {
  for (std::size_t row = 0; row < block.rows.size(); ++row) {
    const RowFacts& facts = block.rows[row];
    Series& series = all[facts.series];
    if (facts.kind != RowKind::no_target) {
      series.pending.clear();
      add_round_to_totals(block, played, model, row, series);
      continue;
    }
    if (series.pending.size() < Series::most_pending) {
      series.pending.push_back(
          {facts.line, block.labels[row], forecasts_of(block, played, model, row)});
    }
  }
}

template <Precision Real>
void replay_table(RoundReader& reader, const Model& model, Shelves<Real>& shelves,
                  TraceFiles& files, bool stoppable) {
  const Wanted for_files = files.start(reader, model);
  // What is recorded of a row grows with the variants too.
  const std::size_t cells = reader.learners().names.size() * model.variants();
  const std::size_t most = rounds_in_block(
      for_files.weights ? cells : std::max(reader.learners().columns.size(), model.variants()));
  Block<Real> block;
  Played<Real> played;
  for (Progress progress(most, stoppable); reader.read(block, progress.block());
       progress.add(block.rows.size())) {
    Wanted wanted = for_files;
    if (std::ranges::count(block.rows, RowKind::no_target, &RowFacts::kind) > 0 ||
        !model.options.levels.empty()) {
      (model.options.bandit ? wanted.draws : wanted.forecasts) = true;
    }
    shelves.play(block, wanted, played);
    add_to_totals(block, played, model, std::span(reader.series()));
    files.write(block, played);
  }
}

template <Precision Real>
std::vector<Run> collect_runs(Shelves<Real>& shelves, const Model& model, std::size_t series) {
  const AggregatorOptions& options = model.options;
  std::vector<Run> runs;
  for (Shelf<Real>& shelf : shelves.holding(series)) {
    Aggregator<Real>& mix = shelf.mix;
    const std::vector<Real> weights = mix.weights().to_vector();
    const std::vector<Account> accounts = mix.accounts();
    for (Index problem = 0; problem < mix.batch() && runs.size() < series * model.variants();
         ++problem) {
      const auto first = weights.begin() + problem * mix.learners();
      Run run;
      run.series = runs.size() / model.variants();
      run.variant = runs.size() % model.variants();
      run.weights.assign(first, first + mix.learners());
      run.learner_losses = mix.learner_losses(problem);
      run.account = accounts[static_cast<std::size_t>(problem)];
      if (!options.budgets.empty()) {
        run.budget = options.budgets[run.variant];
        run.best_mixture = budget_prior(run.learner_losses, options.criteria, *run.budget);
      }
      runs.push_back(std::move(run));
    }
  }
  return runs;
}

void put_in_order(Outcome& outcome, std::span<const std::size_t> order) {
  if (std::ranges::is_sorted(order)) return;
  reorder(outcome.learners, order);
  reorder(outcome.criteria, order);
  for (Run& run : outcome.runs) {
    reorder(run.weights, order);
    reorder(run.learner_losses, order);
    reorder(run.best_mixture, order);
    Index& best = run.account.best_learner;
    best = std::ranges::find(order, static_cast<std::size_t>(best)) - order.begin();
  }
}

template <Precision Real>
Outcome aggregate(const Context& context, const RunSettings& settings, TraceFiles& files,
                  StateFile* state) {
  RoundReader reader(settings, state);
  const Model model = make_model(settings, reader.learners());
  Shelves<Real> shelves(context, settings, model, reader, state);
  replay_table(reader, model, shelves, files, state != nullptr);
  std::vector<Series>& series = reader.series();
  if (series.empty()) give_up_if_stopped();
  Outcome outcome{.machine = context.description(),
                  .learners = reader.learners().names,
                  .criteria = model.options.criteria,
                  .levels = model.options.levels,
                  .alpha = model.alpha,
                  .series = series,
                  .runs = collect_runs(shelves, model, series.size())};
  if (state != nullptr) {
    std::vector<Checkpoint> checkpoints;
    for (Shelf<Real>& shelf : shelves.holding(series.size())) {
      checkpoints.push_back(shelf.mix.checkpoint());
    }
    state->keep_checkpoints(std::move(checkpoints));
    state->keep_own(series);
    state->keep_report(shelves.history());
  }
  if (settings.report_path) {
    ReportText text = report_text(reader.source(), facts(settings, outcome));
    text.criterion = settings.criterion().value_or("");
    add_pending_forecasts(text, settings, outcome);
    outcome.page = shelves.page(std::move(text));
  }
  put_in_order(outcome, reader.learners().table_order());
  return outcome;
}

}  // namespace

Outcome run(const RunSettings& settings, TraceFiles& files, StateFile* state) {
  const Context context = settings.open_context();
  return settings.single_precision ? aggregate<float>(context, settings, files, state)
                                   : aggregate<double>(context, settings, files, state);
}

}  // namespace bregot::command
