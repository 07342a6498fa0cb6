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

std::optional<Cost> make_cost(const RunSettings& settings, const LearnerFacts& facts,
                              std::span<const std::string> learners) {
  if (settings.cost_matrix) return read_cost_matrix(*settings.cost_matrix, learners);
  if (settings.cost) return settings.cost->make(facts.criteria, {});
  return std::nullopt;
}

}  // namespace

Model make_model(const RunSettings& settings, const LearnerColumns& columns) {
  const std::span<const std::string> learners = columns.names;
  LearnerFacts facts;
  if (settings.learners) facts = read_learners(*settings.learners, learners);
  check_budgets(settings, facts, learners);
  Model model;
  model.options = settings.options;
  model.options.levels = columns.levels;
  model.options.batch =
      std::max({std::ssize(columns.levels), std::ssize(model.options.budgets), Index{1}});
  model.options.prior = make_prior(settings, facts, learners);
  if (settings.tradeoff || settings.prior_budget) {
    note_confinement(settings.rule, model.options.prior, learners);
  }
  const std::optional<Cost> cost = make_cost(settings, facts, learners);
  model.rule = settings.rule.make(cost);
  model.alpha = settings.rule.number("alpha");
  if (cost && !model.alpha && !settings.rule.tunes_rate()) model.alpha = cost->default_alpha();
  if (cost && cost->name() == "signed" && settings.rule.info->name != "transport") {
    note(
        "under --cost signed this rule's weights do not depend on the losses; those of --rule "
        "transport do");
  }
  model.options.criteria = std::move(facts.criteria);
  return model;
}

}  // namespace bregot::command
