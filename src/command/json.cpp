#include "json.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>

#include "run/calibration.hpp"

namespace bregot::command {
namespace {

using Json = nlohmann::ordered_json;

/// An infinite number comes out as null.
std::string line(const Json& object) {
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

/// How every object of `run` starts.
Json heading_of(const RunSettings& settings, const Outcome& outcome, const Run& run) {
  const Series& series = outcome.series[run.series];
  Json object;
  if (settings.group) object["group"] = series.name;
  if (run.budget) object["budget"] = *run.budget;
  object["rounds"] = run.account.rounds;
  object["idle_rounds"] = run.account.idle_rounds;
  if (series.rows_without_target > 0) object["rows_without_target"] = series.rows_without_target;
  object["device"] = settings.device_name();
  return object;
}

/// A list of one gives way to its item.
Json item_or_list(Json list) { return list.size() == 1 ? list[0] : std::move(list); }

void add_outcome(Json& object, const RouteOutcome& outcome) {
  object["loss"] = outcome.loss.value;
  object["loss_interval"] = {outcome.loss.low, outcome.loss.high};
  object["spend"] = outcome.spend.value;
  object["spend_interval"] = {outcome.spend.low, outcome.spend.high};
  object["effective_rows"] = outcome.effective_rows;
  object["unsupported"] = outcome.unsupported;
  if (!outcome.warning.empty()) object["warning"] = outcome.warning;
}

/// The keys of --interval and --debias.
void add_calibration(Json& object, const Account& account) {
  if (account.uncorrected_loss) {
    object["forecast_loss"] = account.forecast_loss.value_or(0);
    object["uncorrected_loss"] = *account.uncorrected_loss;
  }
  if (account.intervals.empty()) return;
  Json coverages;
  Json intervals;
  for (const IntervalAccount& interval : account.intervals) {
    const auto rounds = static_cast<double>(interval.rounds);
    coverages.push_back(interval.coverage());
    intervals.push_back({{"level", interval.level},
                         {"rounds", interval.rounds},
                         {"coverage", interval.coverage()},
                         {"mean_width", interval.width / rounds},
                         {"mean_score", interval.score / rounds}});
  }
  object["coverage"] = item_or_list(std::move(coverages));
  object["intervals"] = std::move(intervals);
}

/// Those keys over all groups, in lists if there are several budgets.
Json pooled_keys(const Outcome& outcome) {
  Json lists = Json::object();
  for (std::size_t variant = 0; variant < outcome.runs_of(0).size(); ++variant) {
    Json own = Json::object();
    add_calibration(own, pooled(outcome, variant).account);
    for (const auto& [key, value] : own.items()) lists[key].push_back(value);
  }
  for (Json& list : lists) list = item_or_list(list);
  return lists;
}

/// Each forecast is that of `variant`, or else the list of all.
void add_pending_forecasts(Json& object, const Series& series, std::optional<std::size_t> variant,
                           std::size_t intervals = 0) {
  if (series.pending.empty()) return;
  std::vector<Json> forecasts;
  std::array<Json, 2> ends;
  std::vector<std::size_t> lines;
  std::vector<std::string> labels;
  for (const PendingForecast& pending : series.pending) {
    const double* figures = &pending.figures[variant.value_or(0) * (1 + 2 * intervals)];
    forecasts.push_back(variant ? Json(figures[0]) : Json(pending.figures));
    for (std::size_t side = 0; side < ends.size() && intervals > 0; ++side) {
      Json own;
      for (std::size_t k = 0; k < intervals; ++k) own.push_back(figures[1 + 2 * k + side]);
      ends.at(side).push_back(item_or_list(std::move(own)));
    }
    lines.push_back(pending.line);
    labels.push_back(pending.label);
  }
  object["forecasts"] = forecasts;
  if (intervals > 0) {
    object["forecast_lower"] = std::move(ends[0]);
    object["forecast_upper"] = std::move(ends[1]);
  }
  object["forecast_lines"] = lines;
  if (!std::ranges::all_of(labels, &std::string::empty)) object["forecast_labels"] = labels;
}

/// Without the keys that rest on the mixture's forecasts, if those looked ahead.
Json as_scored(Json object, const Outcome& outcome) {
  if (outcome.scored) return object;
  Json rest;
  for (const char* key :
       {"group", "budget", "rounds", "idle_rounds", "rows_without_target", "device", "levels",
        "calibrated", "uniform_loss", "best_learner", "best_loss", "learners", "weights",
        "set_aside", "forecasts", "forecast_lower", "forecast_upper", "forecast_lines",
        "forecast_labels"}) {
    if (object.contains(key)) rest[key] = std::move(object[key]);
  }
  return rest;
}

/// The rounds of each learner that has any, by its name.
Json set_aside_of(const Outcome& outcome, const Run& run) {
  Json::object_t rounds;
  for (const auto& [learner, count] : run.account.set_aside)
    rounds.emplace_back(outcome.learners.at(static_cast<std::size_t>(learner)), count);
  return rounds;
}

Json object_of(const RunSettings& settings, const Outcome& outcome, const Run& run) {
  const Account& account = run.account;
  Json object = heading_of(settings, outcome, run);
  const auto add_if_present = [&](const char* key, const std::optional<double>& value) {
    if (value) object[key] = *value;
  };
  object["mixture_loss"] = account.mixture_loss;
  add_if_present("forecast_loss", account.forecast_loss);
  if (run.scored() > 0) {
    object["mean_loss"] = run.per_round(run.loss());
    if (settings.has_rmse()) object["rmse"] = std::sqrt(run.per_round(run.loss()));
  }
  add_calibration(object, account);
  if (settings.has_wealth()) {
    object["wealth"] = std::exp(-run.loss());
    object["uniform_wealth"] = std::exp(-account.uniform_loss);
    object["best_wealth"] = std::exp(-account.best_loss);
  }
  if (settings.reports_draws()) add_if_present("drawn_loss", account.drawn_loss);
  if (account.switches) object["switches"] = *account.switches;
  add_if_present("switching_cost", account.switching_cost);
  add_if_present("planned_switching_cost", account.planned_switching_cost);
  object["uniform_loss"] = account.uniform_loss;
  object["best_learner"] = outcome.best_learner(run);
  object["best_loss"] = account.best_loss;
  object["regret"] = account.regret;
  add_if_present("regret_bound", account.regret_bound);
  add_if_present("a_priori_bound", account.a_priori_bound);
  if (account.best_mixture_loss) {
    object["best_mixture_loss"] = *account.best_mixture_loss;
    object["mixture_regret"] = run.loss() - *account.best_mixture_loss;
  }
  add_if_present("mixture_regret_bound", account.mixture_regret_bound);
  if (account.gap) object["gap"] = *account.gap;
  add_if_present("gap_bound", account.gap_bound);
  add_if_present("transport_residual", account.transport_residual);
  add_if_present("log_smoothing_mass", account.log_smoothing_mass);
  if (account.rate != 0) object["rate"] = account.rate;
  add_if_present("alpha", outcome.alpha);
  if (const auto spent = run.spending()) {
    object["max_criterion"] = spent->most;
    object["mean_criterion"] = spent->mean;
    if (settings.reports_draws()) {
      object["max_drawn_criterion"] = spent->drawn_most;
      object["mean_drawn_criterion"] = spent->drawn_mean;
    }
    if (settings.options.bandit) object["mean_full_criterion"] = outcome.full_spend(run);
  }
  object["learners"] = outcome.learners;
  object["weights"] = run.weights;
  if (!account.set_aside.empty()) object["set_aside"] = set_aside_of(outcome, run);
  if (run.budget) object["best_mixture"] = run.best_mixture;
  add_pending_forecasts(object, outcome.series[run.series], run.variant, account.intervals.size());
  return as_scored(std::move(object), outcome);
}

/// One series under --quantiles, with lists by level.
Json quantiles_of(const RunSettings& settings, const Outcome& outcome, std::size_t series) {
  const std::span<const Run> runs = outcome.runs_of(series);
  const Run& first = runs.front();
  Json object = heading_of(settings, outcome, first);
  const auto add = [&](const char* key, const auto& value_of) {
    for (const Run& run : runs) object[key].push_back(value_of(run));
  };
  object["crps"] = first.account.crps.value_or(0);
  if (first.scored() > 0) object["mean_crps"] = first.per_round(first.account.crps.value_or(0));
  object["levels"] = outcome.levels;
  object["calibrated"] = first.account.calibrated;
  add("quantile_loss", [](const Run& run) { return run.account.quantile_loss.value_or(0); });
  if (first.scored() > 0) add("coverage", [&](const Run& run) { return outcome.coverage(run); });
  add("uniform_loss", [](const Run& run) { return run.account.uniform_loss; });
  add("best_learner", [&](const Run& run) { return outcome.best_learner(run); });
  add("best_loss", [](const Run& run) { return run.account.best_loss; });
  if (first.spending()) {
    add("max_criterion", [](const Run& run) { return run.spending().value_or(Spending{}).most; });
    add("mean_criterion", [](const Run& run) { return run.spending().value_or(Spending{}).mean; });
  }
  object["learners"] = outcome.learners;
  add("weights", [](const Run& run) { return run.weights; });
  if (std::ranges::any_of(runs, [](const Run& run) { return !run.account.set_aside.empty(); }))
    add("set_aside", [&](const Run& run) { return set_aside_of(outcome, run); });
  add_pending_forecasts(object, outcome.series[series], std::nullopt);
  return as_scored(std::move(object), outcome);
}

void add_posterior(Json& object, const FitSettings& settings, const FitRun& run) {
  const Gaussian& posterior = run.posterior;
  const bool spread = run.shows_deviations();
  object["mean"] = posterior.mean;
  if (spread) object["stddev"] = posterior.stddev;
  if (settings.intercept) object["intercept"] = posterior.intercept;
  if (settings.intercept && spread) object["intercept_stddev"] = posterior.intercept_stddev;
  const std::size_t side = posterior.mean.size() + (settings.intercept ? 1 : 0);
  for (std::span rest(posterior.covariance); spread && !rest.empty(); rest = rest.subspan(side)) {
    const std::span row = rest.first(side);
    object["covariance"].push_back(std::vector(row.begin(), row.end()));
  }
}

Json object_of(const FitSettings& settings, const FitOutcome& outcome, const FitRun& run) {
  Json object;
  object["rule"] = name_of(run.update);
  object["loss"] = settings.loss.name();
  object["rounds"] = outcome.rounds;
  object["rows_without_target"] = outcome.rows_without_target;
  object["missing_cells"] = outcome.missing_cells();
  object["device"] = settings.device_name();
  if (outcome.classes.positive) object["positive"] = *outcome.classes.positive;
  if (outcome.classes.negative) object["negative"] = *outcome.classes.negative;
  object["forecast_loss"] = run.account.forecast_loss;
  if (settings.classifies()) object["mistakes"] = run.mistakes;
  if (outcome.best) {
    object[outcome.best->converged ? "best_loss" : "best_loss_at_most"] = outcome.best->loss;
  }
  if (const auto regret = outcome.regret(run)) object["regret"] = *regret;
  if (run.update == Update::automatic) {
    object["drift"] = run.posterior.drifts;
  } else {
    object["rate"] = run.account.rate;
    object["damped"] = settings.damped || !settings.rate;
  }
  object["features"] = outcome.names;
  for (const WordPair& pair : outcome.pairs) {
    object["word_features"].push_back(pair.column);
    object["words_for_0"].push_back(pair.zero);
    object["words_for_1"].push_back(pair.one);
  }
  if (const auto names = outcome.constant_features(); !names.empty()) object["constant"] = names;
  add_posterior(object, settings, run);
  return object;
}

/// The one object, or all as the list `runs` after the keys of `totals`. Each is text before the
/// next is made, since there may be very many.
std::string listed(bool several, std::size_t count,
                   const std::function<Json(std::size_t)>& object_at,
                   const Json& totals = Json::object()) {
  if (!several) return line(object_at(0));
  std::string text = totals.dump();
  text.pop_back();
  text += totals.empty() ? R"("runs":[)" : R"(,"runs":[)";
  for (std::size_t place = 0; place < count; ++place) {
    text += line(object_at(place));
    text.back() = place + 1 < count ? ',' : ']';
  }
  return text + "}\n";
}

Json object_of(const CombinerScore::Rival& rival) {
  return {{"tasks", rival.tasks}, {"loss", rival.loss}, {"relative", rival.relative}};
}

Json object_of(const CombinerScore& score) {
  Json object;
  if (score.horizon) object["horizon"] = *score.horizon;
  object["tasks"] = score.tasks;
  object["loss"] = score.loss;
  object["median"] = object_of(score.median);
  object["mean"] = object_of(score.mean);
  Json::object_t models;
  for (const auto& model : score.models) models.emplace_back(model.name, object_of(model));
  object["models"] = models;
  object["coverage"] = Json::object();
  for (const CombinerScore::Coverage& interval : score.coverage) {
    Json& its = object["coverage"][fmt::format("{}", interval.percent)];
    its = {{"tasks", interval.tasks}, {"covered", interval.covered}};
    if (interval.width) its["width"] = *interval.width;
    if (interval.score) its["interval_score"] = *interval.score;
  }
  return object;
}

}  // namespace

std::string as_json(const RunSettings& settings, const Outcome& outcome) {
  const bool grouped = settings.group.has_value();
  if (settings.quantiles) {
    return listed(grouped, outcome.series.size(),
                  [&](std::size_t series) { return quantiles_of(settings, outcome, series); });
  }
  return listed(
      grouped || outcome.runs.size() > 1, outcome.runs.size(),
      [&](std::size_t run) { return object_of(settings, outcome, outcome.runs[run]); },
      grouped && outcome.scored ? pooled_keys(outcome) : Json::object());
}

std::string as_json(const FitSettings& settings, const FitOutcome& outcome) {
  return listed(outcome.runs.size() > 1, outcome.runs.size(),
                [&](std::size_t run) { return object_of(settings, outcome, outcome.runs[run]); });
}

std::string as_json(const OracleSettings& settings, const OracleOutcome& outcome) {
  const Oracle& oracle = outcome.oracle;
  Json object;
  object["kind"] = settings.kind_name();
  if (settings.loss) object["loss"] = settings.loss->name();
  object["rounds"] = outcome.rounds;
  object["idle_rounds"] = outcome.idle_rounds;
  if (settings.target) object["rows_without_target"] = outcome.rows_without_target;
  object["device"] = settings.device_name();
  object[settings.loss ? "forecast_loss" : "mixture_loss"] = oracle.loss;
  object["converged"] = oracle.converged;
  object["optimality_gap"] = oracle.gap;
  object["best_learner"] = outcome.name(oracle.best_learner);
  object["best_loss"] = outcome.best_loss();
  if (settings.has_wealth()) {
    object["wealth"] = std::exp(-oracle.loss);
    object["best_wealth"] = std::exp(-outcome.best_loss());
  }
  object["learners"] = outcome.learners;
  object["learner_losses"] = oracle.learner_losses;
  if (oracle.path.empty()) {
    object["weights"] = oracle.weights;
  } else {
    object["switches"] = oracle.path.size() - 1;
    object["losses_by_switches"] = oracle.losses_by_switches;
  }
  for (const auto& [first, rounds, learner] : oracle.path) {
    object["path"].push_back({{"learner", outcome.name(learner)},
                              {"first_round", first + 1},
                              {"last_round", first + rounds}});
  }
  return line(object);
}

std::string as_json(const CombineSettings& settings, const CombineOutcome& outcome) {
  const CombinerScores& scores = outcome.scores;
  Json object;
  object["name"] = outcome.name;
  object["rule"] = name_of(outcome.options.rule);
  object["device"] = settings.device_name();
  object["files"] = outcome.files;
  object["rows"] = outcome.rows;
  object["output_rows"] = outcome.output_rows;
  object["metric"] = scores.metric;
  object["origins"] = scores.origins;
  object["series"] = scores.series;
  object["tasks"] = scores.tasks;
  object["all"] = object_of(scores.all);
  object["by_horizon"] = Json::array();
  for (const CombinerScore& score : scores.by_horizon)
    object["by_horizon"].push_back(object_of(score));
  object["notes"] = outcome.notes;
  return line(object);
}

std::string as_json(const Routed& outcome) {
  const RouteEvaluation& found = outcome.found;
  Json object;
  object["kind"] = found.logged ? "log" : "table";
  object["requests"] = found.requests;
  object["losses"] = found.losses;
  object["level"] = found.level;
  object["features"] = outcome.features;
  for (const RouteEvaluation::Budget& result : found.budgets) {
    Json& its = object["budgets"].emplace_back(Json{{"budget", result.budget}});
    add_outcome(its, result);
    if (result.best_mixture) its["best_mixture"] = *result.best_mixture;
    its["shares"] = result.shares;
  }
  for (const RouteEvaluation::Model& alone : found.models) {
    const Json model = {{"model", alone.model.name}, {"usual_cost", alone.model.cost}};
    add_outcome(object["models"].emplace_back(model), alone);
  }
  if (found.logged) add_outcome(object["logged"], *found.logged);
  return line(object);
}

std::string as_json(const Capabilities& machine) {
  Json object;
  object["version"] = machine.version;
  object["instruction_set"] = machine.instruction_set;
  object["instruction_sets"] = machine.instruction_sets;
  object["threads"] = machine.threads;
  object["cuda_devices"] = machine.cuda_devices;
  if (machine.cuda_devices.empty()) object["cuda_problem"] = machine.cuda_problem;
  return line(object);
}

}  // namespace bregot::command
