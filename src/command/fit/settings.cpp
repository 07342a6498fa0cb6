#include "fit/settings.hpp"

#include <algorithm>
#include <string_view>

#include "options/values.hpp"
#include "table/cells.hpp"

namespace bregot::command {
namespace {

bool on_unless_off(std::string_view option, const Given& given) {
  return choose<bool>(option, given, {{"on", true}, {"off", false}}).value_or(true);
}

void set_model(const FitArguments& given, FitSettings& settings) {
  if (!given.target) throw InputError("fit needs --target COL, the column to predict");
  settings.target = *given.target;
  settings.loss = choose<Loss>("--loss", given.loss,
                               {{"square", square_loss()},
                                {"absolute", absolute_loss()},
                                {"hinge", hinge_loss()},
                                {"logistic", logistic_loss()}})
                      .value_or(square_loss());
  refuse_unused("--positive", given.positive && !settings.classifies(),
                "without --loss hinge or logistic");
  settings.positive = given.positive;
  settings.standardize = on_unless_off("--standardize", given.standardize);
  settings.intercept = on_unless_off("--intercept", given.intercept);
}

std::vector<Update> parse_updates(const std::string& list) {
  if (list == "all") return {Update::oga, Update::oga_el, Update::sva, Update::svb, Update::ngvi};
  std::vector<Update> updates;
  CellSplitter splitter;
  for (const std::string_view name : splitter.split(list, ',')) {
    try {
      updates.push_back(parse_update(name));
    } catch (const ArgumentError& error) {
      throw InputError("--rule: {}; to compare rules, give a list with commas, or all",
                       error.what());
    }
    if (std::ranges::count(updates, updates.back()) > 1) {
      throw InputError("--rule names {} twice", name);
    }
  }
  return updates;
}

Steps set_rate(const Given& given, FitSettings& settings) {
  if (!given || *given == "auto") return {};
  std::string_view text = *given;
  const auto take = [&](std::string_view prefix) {
    const bool found = text.starts_with(prefix);
    if (found) text.remove_prefix(prefix.size());
    return found;
  };
  settings.damped = take("damped:");
  settings.decaying = take("decaying:");
  const auto rate = parse_finite(text);
  if (!rate || *rate <= 0) {
    throw InputError(
        "--rate must be auto, X, decaying:X, damped:X or damped:decaying:X, with a number X above "
        "0, not {}",
        quote(*given));
  }
  settings.rate = rate;
  const Steps steps = settings.decaying ? Steps::decaying(*rate) : Steps(*rate);
  return settings.damped ? steps.damped() : steps;
}

void set_rule_options(const FitArguments& given, FitSettings& settings) {
  settings.prior_scale = above_zero("--prior-scale", given.prior_scale);
  settings.radius = above_zero("--radius", given.radius);
  settings.full_covariance =
      choose<bool>("--covariance", given.covariance, {{"diagonal", false}, {"full", true}})
          .value_or(false);
  settings.forget = parse_forget(given.forget);
}

void set_rules(const FitArguments& given, FitSettings& settings) {
  std::vector<Update> updates = parse_updates(given.rule.value_or("auto"));
  const bool forgets = std::ranges::any_of(updates, can_forget);
  refuse_unused("--forget", given.forget && !forgets, "without --rule auto or ngvi");
  refuse_unused("--covariance", given.covariance && !forgets, "without --rule auto or ngvi");
  refuse_unused("--prior-scale", given.prior_scale && std::ranges::none_of(updates, has_deviations),
                "with --rule oga, which keeps no deviations");
  set_rule_options(given, settings);
  if (settings.full_covariance && settings.radius) {
    throw InputError("give --covariance full or --radius, not both");
  }
  const Steps steps = set_rate(given.rate, settings);
  // auto has none of these settings. Beside other rules it leaves them to those.
  const bool tuned = settings.rate || settings.prior_scale || settings.radius ||
                     (given.covariance && !settings.full_covariance);
  if (tuned && updates == std::vector{Update::automatic}) updates = {Update::ngvi};
  for (const Update update : updates) {
    if (update == Update::automatic) {
      // To the library, 0 means that the rule chooses. This little is lost in rounding.
      const double forget = settings.forget ? std::max(*settings.forget, 1e-30) : 0;
      settings.rules.push_back({.forget = forget});
      continue;
    }
    VariationalRule rule{.update = update, .steps = steps};
    if (settings.prior_scale && has_deviations(update)) rule.prior_scale = *settings.prior_scale;
    if (settings.forget && update == Update::ngvi) rule.forget = *settings.forget;
    if (settings.radius) rule.constraint = Constraint::ball(*settings.radius);
    settings.rules.push_back(rule);
  }
}

}  // namespace

FitSettings make_settings(const FitArguments& given) {
  FitSettings settings;
  set_common(given, settings);
  set_model(given, settings);
  set_rules(given, settings);
  settings.hindsight =
      choose<Hindsight>(
          "--best", given.best,
          {{"auto", Hindsight::limited}, {"on", Hindsight::thorough}, {"off", Hindsight::off}})
          .value_or(Hindsight::limited);
  return settings;
}

}  // namespace bregot::command
