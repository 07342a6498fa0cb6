#include "run/model.hpp"

#include <algorithm>
#include <utility>

#include "bregot/priors.hpp"
#include "diagnostics.hpp"
#include "run/cost_file.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

/// `subject` is the budget, in the terms of the option that gave it.
void require_affordable(double budget, const std::string& subject, const LearnerFacts& facts,
                        std::span<const std::string> learners) {
  const auto cheapest = std::ranges::min_element(facts.criteria);
  if (*cheapest <= budget) return;
  throw InputError("{} affords no learner: the least criterion is {}, for {}", subject, *cheapest,
                   quote(learners[static_cast<std::size_t>(cheapest - facts.criteria.begin())]));
}

void check_budgets(const RunSettings& settings, const LearnerFacts& facts,
                   std::span<const std::string> learners) {
  const std::vector<double>& budgets = settings.options.budgets;
  if (budgets.empty()) return;
  const double least = std::ranges::min(budgets);
  std::string subject = "--budget " + quote(settings.budget_text);
  if (budgets.size() > 1) subject += fmt::format(" has {}, which", least);
  require_affordable(least, subject, facts, learners);
}

std::vector<double> make_prior(const RunSettings& settings, const LearnerFacts& facts,
                               std::span<const std::string> learners) {
  if (settings.tradeoff) return tradeoff_prior(facts.errors, facts.criteria, *settings.tradeoff);
  if (!settings.prior_budget) return facts.prior;
  require_affordable(*settings.prior_budget,
                     fmt::format("--prior budget:{}", *settings.prior_budget), facts, learners);
  return budget_prior(facts.errors, facts.criteria, *settings.prior_budget);
}

/// A prior from the criteria has one or two atoms, which most divergences never leave.
void note_confinement(const RuleChoice& rule, std::span<const double> prior,
                      std::span<const std::string> learners) {
  const Divergence divergence = rule.settings.divergence.value_or(Divergence());
  const bool leaves_prior = !divergence.weighted() && divergence.exponent() > 1;
  if (leaves_prior || (!rule.settings.divergence && rule.info->name != "auto")) return;
  std::vector<std::string> atoms;
  for (std::size_t learner = 0; learner < learners.size(); ++learner) {
    if (prior[learner] > 0) atoms.push_back(learners[learner]);
  }
  if (atoms.size() == learners.size()) return;
  note("the prior holds only {}, and this rule gives weight to no other learner; --cost lets it",
       quote_all(atoms));
}

std::optional<Cost> make_cost(const CostChoice& cost, const LearnerFacts& facts,
                              std::span<const std::string> learners) {
  if (cost.matrix) return read_cost_matrix(*cost.matrix, learners);
  if (cost.of_criterion) return cost.of_criterion->make(facts.criteria, {});
  return std::nullopt;
}

}  // namespace

void adopt_model(SeriesSettings stored, RunSettings& settings) {
  const AggregatorOptions& options = stored.options;
  const bool targeted = options.loss ? options.loss->has_target() : !options.levels.empty();
  if (targeted != settings.target.has_value()) {
    throw InputError("{} {} --target COL", settings.state_path.value_or(""),
                     targeted ? "mixes forecasts, so it needs" : "has no target, so it takes no");
  }
  settings.rule = {&rule_info(stored.rule), settings_of(stored.rule), options.bandit};
  if (!options.levels.empty()) settings.quantiles = options.levels;
  if (settings.options.calibrate) stored.options.calibrate = settings.options.calibrate;
  settings.options = std::move(stored.options);
  settings.stored_rule = std::move(stored.rule);
}

SeriesSettings make_model(const RunSettings& settings, const LearnerColumns& columns) {
  SeriesSettings model{.learners = columns.names, .options = settings.options};
  if (settings.stored_rule) {
    model.rule = *settings.stored_rule;
    return model;
  }
  const std::span<const std::string> learners = columns.names;
  LearnerFacts facts;
  if (settings.learners) facts = read_learners(*settings.learners, learners);
  check_budgets(settings, facts, learners);
  model.options.levels = columns.levels;
  model.options.prior = make_prior(settings, facts, learners);
  if (settings.tradeoff || settings.prior_budget) {
    note_confinement(settings.rule, model.options.prior, learners);
  }
  const std::optional<Cost> cost = make_cost(settings.cost, facts, learners);
  model.rule = settings.rule.make(cost);
  if (cost && cost->name() == "signed" && settings.rule.info->name != "transport") {
    note(
        "under --cost signed this rule's weights do not depend on the losses; those of --rule "
        "transport do");
  }
  model.options.switching = make_cost(settings.switching, facts, learners);
  model.options.criteria = std::move(facts.criteria);
  return model;
}

}  // namespace bregot::command
