#include "run/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "output/layout.hpp"
#include "run/calibration.hpp"
#include "run/overviews.hpp"
#include "run/pending_forecasts.hpp"
#include "run/spending.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t most_shown = 8;

/// What follows the rule's description; nothing for the uniform prior.
std::string prior(const RunSettings& settings) {
  if (!settings.options.prior.empty()) return ", the state's prior";
  if (settings.tradeoff) return ", prior from a trade-off of " + figure(*settings.tradeoff);
  if (settings.prior_budget) return ", prior from a budget of " + figure(*settings.prior_budget);
  if (!settings.learners || !settings.learners->prior) return "";
  return ", prior from " + quote(*settings.learners->prior);
}

std::string described(const CostChoice& cost, const RunSettings& settings) {
  if (cost.matrix) return "the matrix in " + quote(cost.matrix->path);
  if (!cost.of_criterion) return "the state's";
  return cost.of_criterion->description + " in " + quote(settings.criterion().value_or(""));
}

std::string cost(const RunSettings& settings, std::optional<double> alpha) {
  const std::string text = described(settings.cost, settings);
  if (!alpha) return text + ", tuned alpha";
  return text + ", alpha " + figure(*alpha) +
         (settings.rule.number("alpha") ? "" : " (the default)");
}

std::string budget(const RunSettings& settings) {
  const std::vector<double>& budgets = settings.options.budgets;
  const auto [low, high] = std::ranges::minmax(budgets);
  const std::string cap =
      fmt::format("the mixture's {} in every round", quote(settings.criterion().value_or("")));
  if (budgets.size() == 1) return figure(low) + ", a cap on " + cap;
  return fmt::format("{} from {} to {} on {}", counted(budgets.size(), "cap"), figure(low),
                     figure(high), cap);
}

std::string data(const RunSettings& settings, const Outcome& outcome) {
  std::size_t rounds = 0;
  Index idle = 0;
  for (std::size_t series = 0; series < outcome.series.size(); ++series) {
    rounds += static_cast<std::size_t>(outcome.series[series].totals.rounds);
    idle += outcome.runs_of(series).front().account.idle_rounds;
  }
  std::string text = counted(outcome.learners.size(), "learner") + ", " + counted(rounds, "round");
  if (idle > 0) text += fmt::format(" ({} with nobody awake)", idle);
  if (settings.group) {
    text += fmt::format(" in {} by {}", counted(outcome.series.size(), "group"),
                        quote(*settings.group));
  }
  if (settings.target) text += ", forecasts of " + quote(*settings.target);
  if (settings.has_wealth()) text += ", price relatives";
  if (settings.options.loss) text += " under the " + settings.options.loss->name() + " loss";
  if (settings.quantiles) text += " at " + counted(outcome.levels.size(), "level");
  return text;
}

/// Empty for the usual one.
std::string schedule(const RunSettings& settings, const Outcome& outcome) {
  const auto rounds = [](Index count) { return counted(static_cast<std::size_t>(count), "round"); };
  const AggregatorOptions& options = settings.options;
  std::size_t without_target = 0;
  for (const Series& series : outcome.series) without_target += series.rows_without_target;
  std::string text;
  if (options.block > 1) text += ", " + rounds(options.block) + " forecast at once";
  if (options.delay > 0) text += ", each learned " + rounds(options.delay) + " late";
  if (without_target > 0) text += ", " + counted(without_target, "row") + " without a target";
  return text.empty() ? text : text.substr(2);
}

std::string best_learner(const Outcome& outcome, const Run& run) {
  return (run.budget ? "best affordable: " : "best learner: ") +
         printable(outcome.best_learner(run), most_name_width);
}

std::string sleepers(const Outcome& outcome) {
  if (std::ranges::none_of(outcome.series, &SeriesTotals::has_sleepers, &Series::totals)) return "";
  return "  While a learner sleeps, it is charged the mixture's loss. The best is judged by the\n"
         "  rounds that it played.\n";
}

/// With an empty line above; nothing if the guard never acted.
std::string set_aside(const Outcome& outcome) {
  std::map<Index, Index> rounds;
  for (std::size_t series = 0; series < outcome.series.size(); ++series) {
    std::map<Index, Index> most;  // Of any level.
    for (const Run& run : outcome.runs_of(series)) {
      for (const auto& [learner, count] : run.account.set_aside)
        most[learner] = std::max(most[learner], count);
    }
    for (const auto& [learner, count] : most) rounds[learner] += count;
  }
  if (rounds.empty()) return "";
  std::vector<std::pair<Index, Index>> order(rounds.begin(), rounds.end());
  std::ranges::sort(order, {}, [](const auto& its) { return std::pair(-its.second, its.first); });
  order.resize(std::min(order.size(), most_shown));
  std::vector<Row> rows = {{"Set aside as far from the other forecasts", "rounds"}};
  for (const auto& [learner, count] : order) {
    const std::string& name = outcome.learners[static_cast<std::size_t>(learner)];
    rows.push_back({"  " + printable(name, most_name_width), std::to_string(count)});
  }
  return '\n' + aligned(rows, 1) + footnote(cut_short(order.size(), rounds.size(), "learner"));
}

std::string losses(const RunSettings& settings, const Outcome& outcome, const Run& run) {
  const Account& account = run.account;
  std::vector<Row> rows = {{"Loss", "total", "per round", score_name(settings)}};
  const auto add = [&](const std::string& label, std::optional<double> total) {
    if (!total) return;
    rows.push_back({"  " + label, figure(*total), figure(run.per_round(*total)),
                    score(settings, *total, run.scored())});
  };
  add("mixture", run.loss());
  add("mixture, uncorrected", account.uncorrected_loss);
  if (settings.reports_draws()) add("draws", account.drawn_loss);
  add("best mixture in budget", account.best_mixture_loss);
  add(best_learner(outcome, run), account.best_loss);
  add("uniform mix", account.uniform_loss);
  return aligned(rows, 3) + sleepers(outcome);
}

/// With an empty line below; nothing without a criterion.
std::string spending(const RunSettings& settings, const Outcome& outcome, const Run& run) {
  const std::optional<Spending> spent = run.spending();
  if (!spent) return "";
  const std::vector<double>& criteria = outcome.criteria;
  const auto of = [&](const std::vector<double>& weights) {
    return figure(spend<double>(weights, criteria));
  };
  const std::string name = printable(settings.criterion().value_or(""), most_name_width);
  std::vector<Row> rows = {
      {"Criterion: " + name, "per round", "highest", settings.rule.weights_shown()},
      {"  mixture", figure(spent->mean), figure(spent->most), of(run.weights)}};
  if (settings.reports_draws()) {
    rows.push_back({"  draws", figure(spent->drawn_mean), figure(spent->drawn_most)});
  }
  if (run.budget) rows.push_back({"  best mixture in budget", of(run.best_mixture)});
  rows.push_back({"  " + best_learner(outcome, run),
                  figure(criteria.at(static_cast<std::size_t>(run.account.best_learner)))});
  rows.push_back({"  uniform mix",
                  of(std::vector(criteria.size(), 1 / static_cast<double>(criteria.size())))});
  if (!settings.options.bandit) return aligned(rows, 3) + '\n';

  const double full = outcome.full_spend(run);
  rows.push_back({"  every learner", figure(full)});
  if (full <= 0 || spent->drawn_mean < 0) return aligned(rows, 3) + '\n';  // No share to speak of.
  return fmt::format("{}  Running only the draws cost {} of running every learner.\n\n",
                     aligned(rows, 3), percent(spent->drawn_mean / full));
}

/// The totals of all series, for each budget. With an empty line above.
std::string switching(const RunSettings& settings, const Outcome& outcome) {
  if (!settings.couples_draws() || !outcome.scored) return "";
  std::vector<Row> rows = {{"Switching", "switches", "cost", "expected cost", "loss of draws"}};
  for (const Run& first : outcome.runs_of(0)) {
    Index switches = 0;
    double paid = 0;
    double planned = 0;
    double loss = 0;
    for (std::size_t series = 0; series < outcome.series.size(); ++series) {
      const Account& account = outcome.runs_of(series)[first.variant].account;
      switches += account.switches.value_or(0);
      paid += account.switching_cost.value_or(0);
      planned += account.planned_switching_cost.value_or(0);
      loss += account.drawn_loss.value_or(0);
    }
    rows.push_back({first.budget ? "  budget " + figure(first.budget.value_or(0)) : "  total",
                    std::to_string(switches), figure(paid), figure(planned), figure(loss)});
  }
  return '\n' + aligned(rows, 4) +
         (settings.options.budgets.empty() ? ""
                                           : "  A budget caps expected spending. Coupled draws can "
                                             "spend more for a whole run.\n");
}

std::string regret(const Run& run) {
  const Account& account = run.account;
  const char* verdict =
      run.budget ? "the mixture beat every affordable learner" : "the mixture beat every learner";
  std::vector<Row> rows = {{"Regret", figure(account.regret), account.regret < 0 ? verdict : ""}};
  const auto add = [&](const char* label, std::optional<double> value, const char* remark) {
    if (value && std::isfinite(*value)) rows.push_back({label, figure(*value), remark});
  };
  add("  bound on this run", account.regret_bound, "from the gap");
  add("  bound a priori", account.a_priori_bound, "from the size of the losses alone");
  if (account.best_mixture_loss) {
    add("Regret to best mixture", run.loss() - *account.best_mixture_loss, "");
    add("  bound on this run", account.mixture_regret_bound, "from the gap");
  }
  add("Gap", account.gap, "the price of playing each round before seeing it");
  add("  bound a priori", account.gap_bound, "");
  add("Transport residual", account.transport_residual,
      "the part of the rule's bound that can grow linearly");
  if (account.rate != 0) add("Rate", account.rate, "for the next round");
  if (std::isinf(account.rate)) rows.push_back({"Rate", "infinite", "no gap yet"});
  return aligned(rows, 1);
}

std::string heaviest_weights(const RuleChoice& rule, const Outcome& outcome, const Run& run) {
  const std::vector<double>& weights = run.weights;
  std::vector<std::size_t> order(weights.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  // One more row takes no more room than a row for the others.
  const std::size_t shown = order.size() <= most_shown + 1 ? order.size() : most_shown;
  const auto others = order.begin() + static_cast<std::ptrdiff_t>(shown);
  std::partial_sort(order.begin(), others, order.end(), [&](std::size_t a, std::size_t b) {
    return std::pair(std::abs(weights[a]), b) > std::pair(std::abs(weights[b]), a);
  });

  const std::vector<double>& criteria = outcome.criteria;
  const std::size_t numbers = criteria.empty() ? 2 : 3;
  std::vector<Row> rows = {
      {rule.traits().ranks_forecasts ? "Prior weights" : "Weights to play next", "weight",
       "total loss", "criterion"}};
  rows.back().resize(numbers + 1);
  const auto add = [&](const std::string& label, double weight, const std::string& loss,
                       const std::string& criterion) {
    rows.push_back(
        {"  " + label, rule.traits().draws ? percent(weight) : figure(weight), loss, criterion});
    rows.back().resize(numbers + 1);
    rows.back().push_back(bar(weight));
  };
  std::for_each(order.begin(), others, [&](std::size_t learner) {
    add(printable(outcome.learners[learner], most_name_width), weights[learner],
        figure(run.learner_losses[learner]), criteria.empty() ? "" : figure(criteria[learner]));
  });
  if (others != order.end()) {
    const auto plus = [&](double sum, std::size_t learner) { return sum + weights[learner]; };
    add(counted(order.size() - shown, "other"), std::accumulate(others, order.end(), 0.0, plus), "",
        "");
  }
  return aligned(rows, numbers);
}

std::string results(const RunSettings& settings, const Outcome& outcome) {
  if (!outcome.scored) {
    return "The horizons overlap, so the mixture has no score here; bregot combine gives one.\n" +
           (outcome.runs.size() > 1
                ? ""
                : '\n' + heaviest_weights(settings.rule, outcome, outcome.runs.front()));
  }
  if (settings.group) return by_group(settings, outcome) + sleepers(outcome);
  if (settings.quantiles) return by_level(settings, outcome) + sleepers(outcome);
  if (outcome.runs.size() > 1) return by_budget(settings, outcome) + sleepers(outcome);
  const Run& run = outcome.runs.front();
  return fmt::format("{}\n{}{}\n{}", losses(settings, outcome, run),
                     spending(settings, outcome, run), regret(run),
                     heaviest_weights(settings.rule, outcome, run));
}

}  // namespace

std::vector<Row> facts(const RunSettings& settings, const Outcome& outcome) {
  std::string rule = settings.rule.description();
  // Left to itself, auto tries both.
  const bool chooses = settings.rule.info->name == "auto" && settings.options.budgets.empty();
  const bool usual = settings.mixes_forecasts() && !chooses;
  if (settings.rule.traits().gradient && settings.options.gradient.value_or(usual))
    rule += ", gradient trick";
  if (settings.options.debias) rule += ", bias correction";
  std::vector<Row> rows = {{"Data", data(settings, outcome)}, {"Rule", rule + prior(settings)}};
  if (const std::string text = schedule(settings, outcome); !text.empty()) {
    rows.push_back({"Schedule", text});
  }
  if (settings.rule.info->takes("cost")) rows.push_back({"Cost", cost(settings, outcome.alpha)});
  if (settings.couples_draws())
    rows.push_back({"Switching", described(settings.switching, settings)});
  if (!settings.options.budgets.empty()) rows.push_back({"Budget", budget(settings)});
  rows.push_back({"Ran on", outcome.machine + ", " + settings.precision_name()});
  return rows;
}

std::string summary(const RunSettings& settings, const Outcome& outcome) {
  return fmt::format("{}\n{}{}{}{}{}", aligned(facts(settings, outcome), 0),
                     results(settings, outcome), switching(settings, outcome),
                     calibration_lines(settings, outcome), set_aside(outcome),
                     pending_forecasts(settings, outcome));
}

}  // namespace bregot::command
