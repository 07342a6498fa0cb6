#include "run/overviews.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "output/layout.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t most_level_rows = 11;

std::string heaviest(const Outcome& outcome, const Run& run) {
  const auto top = std::ranges::max_element(run.weights);
  const std::string& name = outcome.learners[static_cast<std::size_t>(top - run.weights.begin())];
  return fmt::format("{} ({})", printable(name, most_name_width), percent(*top));
}

/// The losses of some series.
struct Sums {
  Index rounds = 0;
  double mixture = 0, best = 0, uniform = 0, crps = 0;

  /// Adds the mean of the runs of one series.
  void add(std::span<const Run> runs) {
    const auto count = static_cast<double>(runs.size());
    rounds += runs.front().scored();
    crps += runs.front().account.crps.value_or(0);
    for (const Run& run : runs) {
      mixture += run.account.quantile_loss.value_or(run.loss()) / count;
      best += run.account.best_loss / count;
      uniform += run.account.uniform_loss / count;
    }
  }
  [[nodiscard]] std::string mean(double total) const {
    return rounds == 0 ? "" : figure(total / static_cast<double>(rounds));
  }
};

Row group_row(const RunSettings& settings, const std::string& name, const Run& run,
              const Sums& totals) {
  Row row = {"  " + name};
  if (run.budget) row.push_back(figure(*run.budget));
  row.push_back(std::to_string(totals.rounds));
  if (settings.quantiles) row.push_back(totals.mean(totals.crps));
  for (const double total : {totals.mixture, totals.best, totals.uniform}) {
    const std::string quoted = score(settings, total, totals.rounds);
    row.push_back(quoted.empty() ? totals.mean(total) : quoted);
  }
  return row;
}

}  // namespace

std::string score_name(const RunSettings& settings) {
  if (settings.has_wealth()) return "wealth";
  return settings.has_rmse() ? "RMSE" : "";
}

std::string score(const RunSettings& settings, double total, Index rounds) {
  if (settings.has_wealth()) return figure(std::exp(-total));
  if (!settings.has_rmse() || rounds == 0) return "";
  return figure(std::sqrt(total / static_cast<double>(rounds)));
}

std::string by_group(const RunSettings& settings, const Outcome& outcome) {
  const std::string name = score_name(settings);
  Row header = {name.empty() ? "Loss per round" : name};
  if (settings.has_wealth()) header[0] = "Wealth";
  if (outcome.runs.front().budget) header.emplace_back("budget");
  header.emplace_back("rounds");
  if (settings.quantiles) header.emplace_back("CRPS");
  header.insert(header.end(), {"mixture", "best learner", "uniform mix"});
  const std::size_t numbers = header.size() - 1;
  if (!settings.quantiles) header.push_back("heaviest " + settings.rule.weights_shown());
  std::vector<Row> rows = {header};

  // A row is one budget, or all levels.
  const std::size_t variants = outcome.runs_of(0).size();
  const std::size_t step = settings.quantiles ? variants : 1;
  std::vector<Sums> all(variants / step);
  const std::size_t shown = std::max<std::size_t>(most_listed_rows / all.size(), 1);
  for (std::size_t first = 0; first < outcome.runs.size(); first += step) {
    const std::span<const Run> runs = std::span(outcome.runs).subspan(first, step);
    const Run& run = runs.front();
    all[run.variant].add(runs);
    if (run.series >= shown) continue;
    Sums totals;
    totals.add(runs);
    const std::string group = printable(outcome.series[run.series].name, most_name_width);
    rows.push_back(group_row(settings, group, run, totals));
    if (!settings.quantiles) rows.back().push_back(heaviest(outcome, run));
  }
  for (std::size_t variant = 0; variant < all.size() && !settings.has_wealth(); ++variant) {
    rows.push_back(group_row(settings, "(all groups)", outcome.runs[variant], all[variant]));
  }
  return aligned(rows, numbers) +
         (settings.quantiles ? "  The last three are pinball losses, averaged over the levels.\n"
                             : "") +
         footnote(cut_short(shown, outcome.series.size(), "group"));
}

std::string by_level(const RunSettings& settings, const Outcome& outcome) {
  std::vector<Row> rows = {
      {"Pinball loss per round", "mixture", "best learner", "uniform mix", "coverage"}};
  const Run& first = outcome.runs.front();
  if (first.budget) rows[0].emplace_back("spend");
  const std::size_t numbers = rows[0].size() - 1;
  rows[0].push_back("heaviest " + settings.rule.weights_shown());
  const auto add = [&](const std::string& label, std::span<const Run> runs) {
    Sums sum;
    sum.add(runs);
    rows.push_back({label, sum.mean(sum.mixture), sum.mean(sum.best), sum.mean(sum.uniform)});
  };
  const std::vector<std::size_t> shown = evenly_spaced(outcome.levels.size(), most_level_rows);
  for (const std::size_t variant : shown) {
    const Run& run = outcome.runs[variant];
    add("  level " + figure(outcome.levels[variant]), {&run, 1});
    rows.back().push_back(percent(outcome.coverage(run)));
    if (run.budget) rows.back().push_back(figure(run.spending().value_or(Spending{}).mean));
    rows.back().push_back(heaviest(outcome, run));
  }
  add("  mean of all levels", outcome.runs);
  const double crps = first.account.crps.value_or(0);
  return fmt::format(
      "CRPS   {} per round, {} in total\n\n{}"
      "  Coverage is the share of targets at or below the forecast.\n{}",
      figure(first.per_round(crps)), figure(crps), aligned(rows, numbers),
      footnote(cut_short(shown.size(), outcome.levels.size(), "level")));
}

std::string by_budget(const RunSettings& settings, const Outcome& outcome) {
  std::vector<Row> rows = {
      {"Per round", "mixture", "mixture", "draws", "draws", "best mixture", "best learner"},
      {"  budget", "spend", "loss", "spend", "loss", "loss", "loss", "name"}};
  for (const Run& run : outcome.runs) {
    const Account& account = run.account;
    const Spending spent = account.spending.value_or(Spending{});
    const auto mean = [&](double total) { return figure(run.per_round(total)); };
    rows.push_back({"  " + figure(run.budget.value_or(0)), figure(spent.mean), mean(run.loss()),
                    figure(spent.drawn_mean), mean(account.drawn_loss.value_or(0)),
                    mean(account.best_mixture_loss.value_or(0)), mean(account.best_loss),
                    printable(outcome.best_learner(run), most_name_width)});
  }
  std::string text =
      aligned(rows, 6) + "  The best are chosen in hindsight, among those within the budget.\n";
  if (outcome.runs.front().account.forecast_loss) {
    text +=
        "  The mixture's loss is that of its forecast, for which every learner runs; the others "
        "are\n"
        "  those of one learner a round. If you will run one, use --gradient off.\n";
  }
  if (settings.options.bandit) {
    text += "  Running every learner would spend " +
            figure(outcome.full_spend(outcome.runs.front())) + " a round.\n";
  }
  return text;
}

}  // namespace bregot::command
