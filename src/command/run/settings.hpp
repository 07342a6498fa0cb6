#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bregot/series_batch.hpp"
#include "options/arguments.hpp"
#include "options/common_settings.hpp"
#include "run/learners_file.hpp"
#include "run/rule_settings.hpp"
#include "table/table_file.hpp"

namespace bregot::command {

/// A cost of the change in the criterion.
struct CriterionCost {
  std::string description;
  Cost (*make)(View<const double>, View<const double>) = nullptr;
};

/// A cost between the learners, which is made once they are known. It has at most one of the two.
struct CostChoice {
  std::optional<CriterionCost> of_criterion;
  std::optional<TableFile> matrix;

  [[nodiscard]] bool given() const { return of_criterion || matrix; }
};

/// What `bregot run` was asked to do, checked for sense.
struct RunSettings : CommonSettings {
  std::optional<std::string> target;
  std::optional<std::string> group;
  NameMatching group_names = NameMatching::same;
  std::optional<TableFile> awake;
  std::optional<std::vector<double>> quantiles;  ///< Empty if the header gives them.

  RuleChoice rule;
  AggregatorOptions options;  ///< Less what needs the files: prior, criteria, levels and switching.
  std::optional<LearnersFile> learners;
  std::optional<double> tradeoff;      ///< Of --prior tradeoff:ETA.
  std::optional<double> prior_budget;  ///< Of --prior budget:B.
  std::string budget_text;             ///< --budget as it was typed.
  CostChoice cost;
  CostChoice switching;

  std::optional<Rule> stored_rule;  ///< From a state, in which case `options` are whole.

  /// The name of the criterion's column.
  [[nodiscard]] std::optional<std::string> criterion() const {
    if (stored_rule && !options.criteria.empty()) return "criteria";
    return learners ? learners->criterion : std::nullopt;
  }
  /// A bandit runs one learner, so it mixes none.
  [[nodiscard]] bool mixes_forecasts() const {
    return (options.loss || quantiles) && !options.bandit;
  }
  [[nodiscard]] bool scheduled() const { return options.delay > 0 || options.block > 1; }
  [[nodiscard]] bool has_rmse() const { return options.loss == square_loss(); }
  [[nodiscard]] bool has_wealth() const { return options.loss == log_wealth_loss(); }
  [[nodiscard]] bool couples_draws() const { return switching.given() || options.switching; }
  /// Whether the results say what the drawn learners paid.
  [[nodiscard]] bool reports_draws() const {
    return options.bandit || !options.budgets.empty() || couples_draws();
  }
};

/// Throws for a value that means nothing, and for an option that would have no effect.
RunSettings make_settings(const RunArguments& given);

}  // namespace bregot::command
