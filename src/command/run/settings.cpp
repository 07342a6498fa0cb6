#include "run/settings.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "options/values.hpp"
#include "run/budgets.hpp"
#include "run/levels.hpp"

namespace bregot::command {
namespace {

void set_quantiles(const RunArguments& given, RunSettings& settings) {
  if (!given.quantiles) return;
  if (!given.target) throw InputError("--quantiles needs --target COL");
  refuse_unused("--loss", given.loss.has_value(), "with --quantiles, which takes the pinball loss");
  settings.quantiles = parse_levels(*given.quantiles);
}

void set_calibration(const RunArguments& given, AggregatorOptions& options) {
  if (given.interval) options.intervals = parse_intervals(*given.interval);
  options.debias = given.debias.has_value();
  options.calibrate = choose<bool>("--calibrate", given.calibrate, {{"on", true}, {"off", false}});
}

void set_loss(const RunArguments& given, RunSettings& settings) {
  const Loss loss = parse_named<Loss>("--loss", given.loss);
  refuse_unused("--target", given.target && !loss.has_target(),
                "with --loss " + loss.name() + ", which has none");
  if (!given.target && loss.has_target()) {
    constexpr std::string_view unless = "without --target, since the table then holds losses";
    refuse_unused("--loss", given.loss.has_value(), unless);
    refuse_unused("--gradient", given.gradient && given.gradient != "off", unless);
    return;
  }
  settings.target = given.target;
  if (!settings.quantiles) settings.options.loss = loss;
  settings.options.gradient =
      choose<bool>("--gradient", given.gradient, {{"on", true}, {"off", false}});
}

/// The file that an option names, in the form that the options named after it give.
std::optional<TableFile> side_file(const std::string& option, const Given& path,
                                   FormatArguments format, const TableFile& table) {
  if (path) {
    if (!format.encoding) format.encoding = table.encoding;
    TableFile file = table_file(*path, format, option + '-');
    file.finds_marks = false;  // An "x" may as well tick a learner as leave it out.
    return file;
  }
  const std::string unless = "without " + option;
  refuse_unused(option + "-encoding", format.encoding.has_value(), unless);
  refuse_unused(option + "-delimiter", format.delimiter.has_value(), unless);
  refuse_unused(option + "-decimal", format.decimal.has_value(), unless);
  refuse_unused(option + "-header", format.header.has_value(), unless);
  return std::nullopt;
}

void set_schedule(const RunArguments& given, RunSettings& settings) {
  settings.group = settings.table.group = given.group;
  refuse_unused("--group-names", given.group_names && !given.group, "without --group");
  settings.group_names =
      choose<NameMatching>("--group-names", given.group_names,
                           {{"same", NameMatching::same}, {"exact", NameMatching::exact}})
          .value_or(NameMatching::same);
  settings.awake = side_file("--awake", given.awake, given.awake_format, settings.table);
  if (settings.awake) settings.awake->group = given.group;
  if (given.delay) settings.options.delay = whole_number<Index>("--delay", *given.delay, 0);
  if (given.block) settings.options.block = whole_number<Index>("--block", *given.block, 1);
}

/// Runs before any file is read, so one level and one learner take the place of the real ones.
void check_rule(const RunArguments& given, const RunSettings& settings) {
  AggregatorOptions options = settings.options;
  if (settings.quantiles) options.levels = {0.5};
  if (given.criterion) options.criteria = {0};
  if (settings.switching.given()) options.switching = absolute_cost(std::array{0.0});
  settings.rule.validate(options);
}

void set_budgets(const RunArguments& given, RunSettings& settings) {
  if (!given.budget) return;
  settings.budget_text = *given.budget;
  settings.options.budgets = parse_budgets(*given.budget);
  if (settings.quantiles && settings.options.budgets.size() > 1) {
    throw InputError("--quantiles takes one --budget, not a list");
  }
  if (!given.criterion) {
    throw InputError("--budget needs --learners FILE and --criterion COL, the column that it caps");
  }
}

void set_seed(const RunArguments& given, RunSettings& settings) {
  if (!given.seed) return;
  refuse_unused(
      "--seed",
      !settings.rule.corrected() && !settings.reports_draws() && !given.trace && !given.state,
      "without --budget, --feedback bandit, --correction quadratic, --switching, --trace or "
      "--state, since nothing else draws");
  refuse_unused("--seed", settings.quantiles && !settings.rule.corrected(), "with --quantiles");
  settings.options.seed = whole_number<std::uint64_t>("--seed", *given.seed, 0);
}

/// Returns the column, if the prior is one.
Given set_prior(const RunArguments& given, RunSettings& settings) {
  const std::string prior = given.prior.value_or("uniform");
  if (prior == "uniform") return std::nullopt;
  const std::size_t colon = prior.find(':');
  const std::string kind = prior.substr(0, colon);
  std::string value = colon == std::string::npos ? "" : prior.substr(colon + 1);
  const std::optional<double> number = parse_finite(value);
  if (kind == "column" && !value.empty()) return value;
  if (kind == "tradeoff" && number && *number >= 0) {
    settings.tradeoff = number;
  } else if (kind == "budget" && number) {
    settings.prior_budget = number;
  } else {
    throw InputError(
        "--prior must be uniform, column:COL, tradeoff:ETA with a number of 0 or more, or "
        "budget:B with a number, not {}",
        quote(prior));
  }
  if (!given.criterion || !given.error) {
    throw InputError("--prior {} needs --criterion COL and --error COL", printable(prior));
  }
  return std::nullopt;
}

void set_learners(const RunArguments& given, RunSettings& settings) {
  const Given column = set_prior(given, settings);
  refuse_unused("--error", given.error && !settings.tradeoff && !settings.prior_budget,
                "without --prior tradeoff:ETA or budget:B");
  const bool needed = column || given.criterion;
  refuse_unused("--learners", given.learners && !needed,
                "without --prior column:COL or --criterion COL");
  if (needed && !given.learners) {
    throw InputError("{} needs --learners FILE",
                     column ? "--prior column:" + printable(*column) : "--criterion");
  }
  if (const auto file =
          side_file("--learners", given.learners, given.learners_format, settings.table)) {
    settings.learners = {*file, column, given.criterion, given.error};
  }
}

/// From `flag` NAME, or `flag`-matrix FILE.
CostChoice choose_cost(const std::string& flag, const Given& name, const Given& path,
                       const FormatArguments& format, const RunArguments& given,
                       const TableFile& table) {
  if (name && path) throw InputError("give {0} or {0}-matrix, not both", flag);
  CostChoice cost;
  cost.matrix = side_file(flag + "-matrix", path, format, table);
  if (format.header == "none") {
    throw InputError("{}-matrix-header must be a line: the columns are matched by their names",
                     flag);
  }
  cost.of_criterion = choose<CriterionCost>(flag, name,
                                            {{"absolute", {"absolute change", absolute_cost}},
                                             {"increase", {"increase", increase_cost}},
                                             {"signed", {"signed change", signed_cost}},
                                             {"squared", {"squared change", squared_cost}}});
  if (name && !given.criterion) {
    throw InputError("{} {} needs --learners FILE and --criterion COL", flag, *name);
  }
  return cost;
}

void require_one_standard_input(const RunArguments& given) {
  const auto paths = {Given(given.table), given.learners, given.cost_matrix, given.switching_matrix,
                      given.awake};
  if (std::ranges::count(paths, Given("-")) < 2) return;
  throw InputError(
      "only one of the table, --learners, --cost-matrix{} and --awake can be standard input",
      given.switching_matrix ? ", --switching-matrix" : "");
}

}  // namespace

RunSettings make_settings(const RunArguments& given) {
  RunSettings settings;
  set_common(given, settings);
  settings.rule = choose_rule(given);
  settings.options.bandit = settings.rule.bandit;
  set_quantiles(given, settings);
  set_calibration(given, settings.options);
  set_loss(given, settings);
  set_schedule(given, settings);
  set_budgets(given, settings);
  settings.switching = choose_cost("--switching", given.switching, given.switching_matrix,
                                   given.switching_matrix_format, given, settings.table);
  check_rule(given, settings);
  set_seed(given, settings);
  settings.cost = choose_cost("--cost", given.cost, given.cost_matrix, given.cost_matrix_format,
                              given, settings.table);
  set_learners(given, settings);
  require_one_standard_input(given);
  settings.weights_path = given.weights;
  return settings;
}

}  // namespace bregot::command
