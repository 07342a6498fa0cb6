// What a report on an aggregator is drawn from, and its sections.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "bregot/report.hpp"
#include "src/report/history.hpp"

namespace bregot::report {

inline Index learned(const Account& account) {
  return account.rounds - account.idle_rounds - account.skipped_rounds;
}

/// The loss that regret is measured from.
inline double loss_of(const Account& account) {
  return account.forecast_loss.value_or(account.mixture_loss);
}

inline double per_round(const Account& account, double total) {
  return learned(account) > 0 ? total / static_cast<double>(learned(account)) : unknown;
}

/// What is fixed before the first round.
struct Subject {
  AggregatorOptions options;
  std::vector<std::string> learners, runs;
  bool sweep = false;  ///< Whether each problem has another budget, on what is taken for one table.

  [[nodiscard]] std::string learner(std::size_t index) const { return name_at(learners, index); }
  [[nodiscard]] std::string run(std::size_t problem) const;
  /// `unknown` without one.
  [[nodiscard]] double budget(std::size_t problem) const {
    return options.budgets.empty() ? unknown : options.budgets[problem % options.budgets.size()];
  }
};

/// A total loss as people quote it.
struct Measure {
  bool rooted;

  explicit Measure(const Subject& subject) : rooted(subject.options.loss == square_loss()) {}
  [[nodiscard]] std::string name() const { return rooted ? "RMSE" : "loss per round"; }
  [[nodiscard]] double of(const Account& account, double total) const {
    return rooted ? std::sqrt(per_round(account, total)) : per_round(account, total);
  }
};

/// A run that gets charts.
struct ChartedRun {
  std::size_t problem;
  std::span<const Sample> samples;
  std::vector<double> weights;          ///< To play next.
  std::vector<double> losses;           ///< Each learner's total.
  std::vector<std::size_t> coloured{};  ///< The learners with a colour, in its order.

  /// The same in all of the run's charts.
  [[nodiscard]] std::string style(std::size_t learner) const;
};

struct Findings {
  const Subject& subject;
  const ReportText& text;
  std::vector<Account> accounts;
  bool shows_prior = false;  ///< The next weights depend on forecasts that are still to come.

  [[nodiscard]] std::string criterion() const {
    return text.criterion.empty() ? "criterion" : text.criterion;
  }
};

/// The figures and charts of one run.
std::string run_section(const Findings& findings, const ChartedRun& run, const History& history);
/// As "90%".
std::string level_name(double level);
/// Nothing for a run without intervals.
std::string interval_cards(const Account& account, const History& history);
/// The best learner is among them. If all are, their colours are the same in every run.
std::vector<std::size_t> coloured_learners(const Account& account, const ChartedRun& run);
/// The weights over time, and the table of the leading learners.
std::pair<std::string, std::string> weight_cards(const Findings& findings, const ChartedRun& run);
/// Loss against cost: the learners as they fared in `run`, and that run or, in a sweep, all.
std::string cost_card(const Findings& findings, const ChartedRun& run);
/// What compares several runs.
std::string overview(const Findings& findings, const ChartedRun& first);

}  // namespace bregot::report
