#include "fit/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "output/layout.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t most_posterior_lines = 32;
constexpr double full_bar = 16;

bool only_auto(const FitSettings& settings) {
  return settings.rules.size() == 1 && settings.rules.front().update == Update::automatic;
}

std::string names_of_rules(const FitSettings& settings, bool (*chosen)(Update),
                           const char* between) {
  std::string text;
  for (const VariationalRule& rule : settings.rules) {
    if (chosen(rule.update))
      text += (text.empty() ? "" : between) + std::string(name_of(rule.update));
  }
  return text;
}

std::string describe_rules(const FitSettings& settings) {
  std::string text = names_of_rules(settings, [](Update) { return true; }, ", ");
  const bool several = settings.rules.size() > 1;
  const std::string only = several ? " for " + names_of_rules(settings, can_forget, " and ") : "";
  if (!only_auto(settings)) {
    text += several ? "; " : ", ";
    text += settings.rate ? "rate " + figure(*settings.rate) : "automatic rate";
  }
  if (settings.decaying) text += " / sqrt(t)";
  if (settings.damped) text += ", damped";
  if (settings.prior_scale) text += ", prior scale " + figure(*settings.prior_scale);
  if (settings.radius) text += ", radius " + figure(*settings.radius);
  if (settings.forget) text += ", forgetting " + figure(*settings.forget) + only;
  if (settings.full_covariance) text += ", full covariance" + only;
  if (!settings.standardize) text += ", not standardised";
  if (!settings.intercept) text += ", no intercept";
  return text;
}

std::string describe_labels(const FitOutcome& outcome) {
  const auto& [positive, negative, positive_rounds] = outcome.classes;
  if (!positive) return quote(negative.value_or("")) + " is negative, and no round is positive";
  const std::string text =
      fmt::format("{} is positive ({})", quote(*positive), counted(positive_rounds, "round"));
  if (positive_rounds == outcome.rounds) return text + ", and no round is negative";
  return fmt::format("{}, {} is negative", text, negative ? quote(*negative) : "every other label");
}

std::string describe_missing(const FitSettings& settings, const FitOutcome& outcome) {
  std::vector<std::string> names;
  for (std::size_t feature = 0; feature < outcome.names.size(); ++feature) {
    if (outcome.features[feature].missing > 0) names.push_back(outcome.names[feature]);
  }
  return fmt::format(
      "{}, {}, in {}", counted(outcome.missing_cells(), "cell"),
      only_auto(settings) ? "filled in from the other rows" : "taken as the running mean",
      quote_all(names));
}

std::string about_best(const FitSettings& settings, const BestLoss& best) {
  if (!best.converged)
    return "  The search did not converge: the best fixed model may do better.\n";
  if (best.loss > 0) return "";
  if (!settings.classifies()) return "  A fixed model fits every row.\n";
  return "  A plane separates the labels, so a fixed model can lose as little as it likes.\n";
}

std::string losses(const FitSettings& settings, const FitOutcome& outcome) {
  const auto rounds = static_cast<double>(outcome.rounds);
  const bool square = settings.loss == square_loss();
  std::vector<Row> rows = {{"Loss", "total", "per round"}};
  if (square) rows.back().emplace_back("RMSE");
  if (settings.classifies()) rows.back().emplace_back("mistakes");
  if (outcome.regret(outcome.runs.front())) rows.back().emplace_back("regret");
  const auto add = [&](std::string_view label, double total) -> Row& {
    rows.push_back({fmt::format("  {}", label), figure(total), figure(total / rounds)});
    if (square) rows.back().push_back(figure(std::sqrt(total / rounds)));
    return rows.back();
  };
  for (const FitRun& run : outcome.runs) {
    Row& row = add(name_of(run.update), run.account.forecast_loss);
    if (settings.classifies()) row.push_back(percent(static_cast<double>(run.mistakes) / rounds));
    if (const auto regret = outcome.regret(run)) row.push_back(figure(*regret));
  }
  if (!outcome.best) return aligned(rows, 4);
  add(outcome.best->converged ? "best fixed model" : "a fixed model", outcome.best->loss);
  return aligned(rows, 4) + about_best(settings, *outcome.best);
}

/// How far a deviation of each feature moves the forecast, summed over the rules.
std::vector<double> effects_of(const FitOutcome& outcome) {
  std::vector<double> effects(outcome.features.size());
  for (const FitRun& run : outcome.runs) {
    for (std::size_t feature = 0; feature < effects.size(); ++feature) {
      const double effect = run.posterior.mean[feature] * outcome.features[feature].deviation();
      if (std::isfinite(effect)) effects[feature] += std::abs(effect);
    }
  }
  return effects;
}

/// Every feature in the table's order, or, if they are more than `most`, the weightiest.
std::vector<std::size_t> features_to_show(const std::vector<double>& effects, std::size_t most) {
  std::vector<std::size_t> order(effects.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  if (order.size() <= most) return order;
  std::partial_sort(order.begin(), order.begin() + static_cast<std::ptrdiff_t>(most), order.end(),
                    [&](std::size_t a, std::size_t b) {
                      return effects[a] != effects[b] ? effects[a] > effects[b] : a < b;
                    });
  order.resize(most);
  return order;
}

/// The mean and deviation of a feature's coefficient; past the last feature, of the intercept.
std::pair<double, double> coefficient(const Gaussian& posterior, std::size_t feature) {
  if (feature == posterior.mean.size()) return {posterior.intercept, posterior.intercept_stddev};
  return {posterior.mean[feature], posterior.stddev[feature]};
}

std::string label(const FitOutcome& outcome, std::size_t feature) {
  if (feature == outcome.names.size()) return "  (intercept)";
  return "  " + printable(outcome.names[feature], most_name_width);
}

std::string one_posterior(const FitOutcome& outcome, const std::vector<std::size_t>& shown,
                          const std::vector<double>& effects) {
  const FitRun& run = outcome.runs.front();
  const bool spread = run.shows_deviations();
  std::vector<Row> rows = {{"Posterior", "mean"}};
  if (spread) rows.back().emplace_back("stddev");
  rows.back().emplace_back("effect");
  const double greatest = std::ranges::max(effects);
  for (const std::size_t feature : shown) {
    const auto [mean, stddev] = coefficient(run.posterior, feature);
    Row& row = rows.emplace_back(Row{label(outcome, feature), figure(mean)});
    if (spread) row.push_back(figure(stddev));
    if (feature == effects.size() || greatest == 0) continue;
    row.push_back(bar(effects[feature] / greatest, full_bar));
  }
  return aligned(rows, spread ? 2 : 1);
}

/// Each deviation goes under its mean, since five pairs side by side are too wide for a terminal.
std::string posteriors(const FitOutcome& outcome, const std::vector<std::size_t>& shown) {
  std::vector<Row> rows = {{"Mean (stddev)"}};
  for (const FitRun& run : outcome.runs) rows.back().emplace_back(name_of(run.update));
  for (const std::size_t feature : shown) {
    Row means = {label(outcome, feature)};
    Row stddevs = {""};
    for (const FitRun& run : outcome.runs) {
      const auto [mean, stddev] = coefficient(run.posterior, feature);
      means.push_back(fmt::format("{:.4g}", mean));
      stddevs.push_back(run.shows_deviations() ? fmt::format("({:.2g})", stddev) : "");
    }
    rows.insert(rows.end(), {means, stddevs});
  }
  return aligned(rows, outcome.runs.size());
}

std::string coefficients(const FitSettings& settings, const FitOutcome& outcome) {
  const bool several = outcome.runs.size() > 1;
  const std::vector<double> effects = effects_of(outcome);
  std::vector<std::size_t> shown =
      features_to_show(effects, most_posterior_lines / (several ? 2 : 1));
  std::string rest;
  if (shown.size() < effects.size()) {
    rest = fmt::format("  These are the {} of {} with the greatest effect; --json has all.\n",
                       shown.size(), counted(effects.size(), "feature"));
  }
  if (settings.intercept) shown.push_back(effects.size());
  return (several ? posteriors(outcome, shown) : one_posterior(outcome, shown, effects)) + rest;
}

}  // namespace

std::vector<Row> facts(const FitSettings& settings, const FitOutcome& outcome) {
  std::vector<Row> rows = {{"Data", fmt::format("{}, {}, predicting {} under the {} loss",
                                                counted(outcome.names.size(), "feature"),
                                                counted(outcome.rounds, "round"),
                                                quote(outcome.target), settings.loss.name())}};
  if (settings.classifies()) rows.push_back({"Labels", describe_labels(outcome)});
  for (const auto& [column, zero, one] : outcome.pairs) {
    rows.push_back({"Words", fmt::format("{} is 1 for {} and 0 for {}", quote(column),
                                         one.empty() ? "another word" : quote(one),
                                         zero.empty() ? "another word" : quote(zero))});
  }
  if (outcome.rows_without_target > 0) {
    rows.push_back({"Skipped", counted(outcome.rows_without_target, "row") + " without a target"});
  }
  if (outcome.missing_cells() > 0) rows.push_back({"Missing", describe_missing(settings, outcome)});
  if (const auto constant = outcome.constant_features(); !constant.empty()) {
    rows.push_back({"Constant", quote_all(constant)});
  }
  rows.push_back({outcome.runs.size() > 1 ? "Rules" : "Rule", describe_rules(settings)});
  if (std::ranges::any_of(outcome.runs, [](const FitRun& run) { return run.posterior.drifts; })) {
    rows.push_back(
        {"Drift", "the model moves, so auto's coefficients are those of the latest rows"});
  }
  rows.push_back({"Ran on", outcome.machine + ", " + settings.precision_name()});
  return rows;
}

std::string summary(const FitSettings& settings, const FitOutcome& outcome) {
  return fmt::format("{}\n{}\n{}", aligned(facts(settings, outcome), 0), losses(settings, outcome),
                     coefficients(settings, outcome));
}

}  // namespace bregot::command
