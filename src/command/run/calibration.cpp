#include "run/calibration.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "output/layout.hpp"
#include "run/overviews.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

std::string interval_line(const IntervalAccount& interval, const std::string& where) {
  const std::string name = interval_name(interval.level);
  if (interval.rounds == 0) return fmt::format("{}the {} has no score yet.\n", where, name);
  return fmt::format("{}the {} covered {} of {}, with a mean width of {}.\n", where, name,
                     percent(interval.coverage()),
                     counted(static_cast<std::size_t>(interval.rounds), "target"),
                     figure(interval.width / static_cast<double>(interval.rounds)));
}

std::string correction_line(const RunSettings& settings, const Run& run, const std::string& where) {
  const auto quoted = [&](double total) {
    return settings.has_rmse() ? score(settings, total, run.scored())
                               : figure(run.per_round(total));
  };
  return fmt::format("{}the bias correction took the {} from {} to {}.\n", where,
                     settings.has_rmse() ? "RMSE" : "loss per round",
                     quoted(run.account.uncorrected_loss.value_or(0)), quoted(run.loss()));
}

}  // namespace

Run pooled(const Outcome& outcome, std::size_t variant) {
  Run all;
  all.budget = outcome.runs[variant].budget;
  Account& sum = all.account;
  for (std::size_t series = 0; series < outcome.series.size(); ++series) {
    const Run& run = outcome.runs_of(series)[variant];
    sum.rounds += run.scored();
    sum.forecast_loss = sum.forecast_loss.value_or(0) + run.loss();
    if (const auto loss = run.account.uncorrected_loss)
      sum.uncorrected_loss = sum.uncorrected_loss.value_or(0) + *loss;
    sum.intervals.resize(run.account.intervals.size());
    for (auto total = sum.intervals.begin(); const IntervalAccount& own : run.account.intervals) {
      *total = {own.level, total->rounds + own.rounds, total->covered + own.covered,
                total->width + own.width, total->score + own.score};
      ++total;
    }
  }
  return all;
}

std::string interval_name(double level) { return fmt::format("{:.10g}% interval", 100 * level); }

std::string calibration_lines(const RunSettings& settings, const Outcome& outcome) {
  if (std::ranges::any_of(outcome.runs, &Account::calibrated, &Run::account))
    return "\nThe quantiles are calibrated: each is moved so that its coverage nears its level.\n";
  if (!outcome.scored) return "";
  std::string text;
  const std::size_t variants = outcome.runs_of(0).size();
  for (std::size_t variant = 0; variant < variants && !settings.quantiles; ++variant) {
    const Run run = pooled(outcome, variant);
    std::string where = settings.group ? "In all groups, " : "So far, ";
    if (variants > 1) where += "at budget " + figure(run.budget.value_or(0)) + ", ";
    if (settings.options.debias && run.scored() > 0) text += correction_line(settings, run, where);
    for (const IntervalAccount& interval : run.account.intervals)
      text += interval_line(interval, where);
  }
  return text.empty() ? text : '\n' + text;
}

}  // namespace bregot::command
