#include "options/arguments.hpp"

#include <CLI/CLI.hpp>
#include <utility>

#include "bregot/context.hpp"
#include "bregot/rule_table.hpp"
#include "diagnostics.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr const char* examples = R"(Examples:
  Mix the forecasts of column y:
    bregot run forecasts.csv --target y
  Keep each round's forecast and weights, scored by the absolute error:
    bregot run forecasts.csv --target y --loss absolute --trace trace.csv --weights weights.csv
  Every morning, learn the spreadsheet's new rows and forecast those without a target:
    bregot run export.csv --target y --state mix.state --report today.html
  One series for each shop, forecast a week at a time, as nine quantiles:
    bregot run sales.csv --target sold --group shop --block 7 --quantiles 9 --trace trace.csv
  A portfolio, from each day's prices over the day before's:
    bregot run relatives.csv --loss log-wealth --rule mirror --rate 0.05
  Sparse weights for a table of losses, starting from a prior:
    bregot run losses.csv --divergence chi2 --learners models.csv --prior column:trust
  Start with cheap models, and move to dearer ones only as they earn it:
    bregot run losses.csv --learners models.csv --criterion joules --cost increase
  Spend at most 2 joules a round on average, running only the model that is drawn:
    bregot run losses.csv --learners models.csv --criterion joules --budget 2 --feedback bandit
  See what each of nine budgets buys:
    bregot run losses.csv --learners models.csv --criterion joules --budget 0.1:10:9:log
  In a pipeline:
    gunzip -c losses.csv.gz | bregot run - --rule mirror --rate 0.5 --json
)";

constexpr const char* fit_examples = R"(Examples:
  Predict column price from the others:
    bregot fit houses.csv --target price
  Compare the five rules on two labels:
    bregot fit tumours.csv --target diagnosis --loss hinge --rule all
  One class against the rest, keeping each round's forecast:
    bregot fit trees.csv --target cover --loss logistic --positive aspen --trace trace.csv
  Go on from yesterday's model, and chart it:
    bregot fit today.csv --target price --state model.state --report model.html
  Follow a long stream that drifts, and store none of it:
    gunzip -c load.csv.gz | bregot fit - --target load --forget 0.001 --best off --json
)";

constexpr const char* oracle_examples = R"(Examples:
  The best fixed mixture of the forecasts of column y:
    bregot oracle forecasts.csv --target y
  The best weights of any sign for the 0.9 quantile:
    bregot oracle forecasts.csv --target y --loss pinball:0.9 --kind linear
  The best path through a table of losses, changing learner at most 5 times:
    bregot oracle losses.csv --kind switches:5 --trace path.csv
  The best rebalanced portfolio, from each day's prices over the day before's:
    bregot oracle relatives.csv --loss log-wealth

The oracles run on one CPU thread in f64, whatever the options under Machine.
)";

constexpr const char* exit_status =
    "\nExit status: 0; 2 for bad usage or input; 1 for any other failure.";

/// Adds options under one heading of the help.
class Section {
 public:
  Section(CLI::App& app, std::string heading) : app_(&app), heading_(std::move(heading)) {}

  void add(const std::string& name, const std::string& value, Given& given,
           const std::string& help) const {
    const auto keep = [&given](const std::string& text) { given = text; };
    app_->add_option_function<std::string>(name, keep, help)->type_name(value)->group(heading_);
  }

  void add(const std::vector<ReadingOption>& options) const {
    for (const ReadingOption& option : options) {
      CLI::Option* added =
          app_->add_option_function<std::string>(option.name, option.keep, option.help);
      added->type_name(option.value)->group(heading_)->trigger_on_parse(option.repeats);
    }
  }

 private:
  CLI::App* app_;
  std::string heading_;
};

void add_model_options(CLI::App& run, RunArguments& given) {
  const Section forecasts(run, "Forecasts (without --target, the table holds losses)");
  forecasts.add("--target", "COL", given.target,
                "The column that the others forecast; a row in which it is\nempty gets a forecast "
                "and teaches nothing");
  forecasts.add("--loss", "NAME", given.loss,
                "square (default), absolute, percentage, pinball:TAU, hinge,\n"
                "logistic, log (probabilities) or, without --target,\nlog-wealth (portfolios)");
  forecasts.add("--quantiles", "LEVELS", given.quantiles,
                "A list 0.1,0.5,0.9, a count (99 is 0.01 to 0.99), or header;\n"
                "a column named like model@0.1 forecasts just that level");
  forecasts.add("--gradient", "on|off", given.gradient,
                "Compete with the best fixed mixture (default), or with the\n"
                "best learner, as a bandit must");

  const Section schedule(run, "Schedule");
  schedule.add("--group", "COL", given.group,
               "Runs the rows of each name in this column as a series");
  schedule.add("--delay", "K", given.delay, "A round is learned from only K rounds later");
  schedule.add("--block", "N", given.block,
               "N rounds are forecast at once, as the 24 hours of a day");
  schedule.add("--awake", "FILE", given.awake,
               "A table of how far each learner takes part in each row,\nfrom 0 to 1");

  const Section rule(run, "Rule");
  std::string choices =
      "auto by default; but transport with a cost, and leader with\n--divergence or a numeric "
      "--rate";
  for (const RuleInfo& info : rules()) choices += fmt::format("\n  {}: {}", info.name, info.help);
  rule.add("--rule", "NAME", given.rule, choices);
  rule.add("--divergence", "NAME", given.divergence,
           "kl (default), euclidean, itakura-saito, tsallis:Q, chi2,\n"
           "reverse-kl, hellinger or power:Q");
  rule.add("--rate", "auto|X", given.rate,
           "The learning rate of leader, mirror, fixed-share and the rules\nwith a cost");
  for (const NumericSetting& setting : numeric_settings()) {
    rule.add(fmt::format("--{}", setting.flag), "X", given.numbers[std::string(setting.name)],
             std::string(setting.help));
  }
  rule.add("--correction", "NAME", given.correction,
           "none, or quadratic, which needs a numeric rate and is the\n"
           "default of transport-proximal and transport-leader");
  rule.add("--feedback", "full|bandit", given.feedback,
           "Learn from every learner (default), or only from the one\n"
           "drawn; a bandit's default divergence is tsallis:0.5");
  rule.add("--seed", "N", given.seed, "For the draws of a learner in each round (default 0)");

  const Section learners(run, "Learners");
  learners.add("--learners", "FILE", given.learners, "A table with one row a learner, names first");
  learners.add("--criterion", "COL", given.criterion,
               "Its column of what a learner spends: joules, dollars, time");
  learners.add("--budget", "B", given.budget,
               "Caps the mixture's criterion in every round; a list 0.5,1,2\n"
               "or a range LOW:HIGH:COUNT[:log] gives loss against spending");
  learners.add("--error", "COL", given.error, "Its column of estimated errors, for a prior");
  learners.add("--prior", "PRIOR", given.prior,
               "uniform (default); column:COL; tradeoff:ETA, the learner with\n"
               "the least error + ETA * criterion; or budget:B, the mixture\n"
               "with the least error whose criterion is at most B");

  const Section cost(run, "The cost of moving weight between learners");
  cost.add("--cost", "NAME", given.cost,
           "absolute, increase, signed or squared: of the change in the\ncriterion");
  cost.add("--cost-matrix", "FILE", given.cost_matrix,
           "A table of the costs from each column's learner to each\nrow's; inf forbids a move");
}

/// Those of the commands that learn.
void add_daily_options(CLI::App& command, CommonArguments& given) {
  Section(command, "Output")
      .add("--report", "FILE", given.report, "An HTML page with charts, which opens offline");

  const Section daily(command, "From day to day");
  daily.add(
      "--state", "FILE", given.state,
      "Goes on from this file if it exists, with its options, and\nsaves to it, also on Ctrl-C");
  daily.add("--rows", "auto|new|all", given.rows,
            "Rows that the state has learned are noticed and skipped\n"
            "(default); or the table has only new rows, or all from the first");
}

/// Ends the section on output, and returns the one on reading. `inputs` is what the columns are.
Section add_common_options(CLI::App& command, CommonArguments& given, bool& json,
                           const std::string& inputs) {
  command.add_flag("--json", json, "Print one JSON object in place of the summary")
      ->group("Output");

  const Section machine(command, "Machine");
  machine.add("--device", "NAME", given.device, "auto (default: the CPU), cpu or cuda");
  machine.add("--precision", "f64|f32", given.precision, "f64 by default");
  machine.add("--threads", "N", given.threads, "The most CPU threads; all cores by default");

  Section reading(command, "Reading (worked out from the file unless given)");
  reading.add(table_options(given.table_format, given.ignore, inputs));
  return reading;
}

void add_table(CLI::App& command, CommonArguments& given, const std::string& missing) {
  command
      .add_option("TABLE", given.table,
                  "A CSV or .npy file, or - for standard input; an empty cell or\nNA " + missing)
      ->type_name("")
      ->required();
}

CLI::App* add_run(CLI::App& app, Arguments& arguments) {
  RunArguments& given = arguments.run;
  CLI::App* run =
      app.add_subcommand("run", "Aggregate a table: one column a learner, one row a round");
  add_table(*run, given, "means that the learner sleeps in that round");
  add_model_options(*run, given);

  const Section output(*run, "Output");
  output.add("--trace", "FILE", given.trace,
             "CSV of each round's draw, loss, forecast and criterion");
  output.add("--weights", "FILE", given.weights, "CSV of the weights played in each round");

  add_daily_options(*run, given);
  const Section reading = add_common_options(*run, given, arguments.json, "learners");
  reading.add(side_file_options("--learners", given.learners_format));
  reading.add(side_file_options("--cost-matrix", given.cost_matrix_format));
  reading.add(side_file_options("--awake", given.awake_format));
  return run;
}

CLI::App* add_oracle(CLI::App& app, Arguments& arguments) {
  OracleArguments& given = arguments.oracle;
  CLI::App* oracle =
      app.add_subcommand("oracle", "Find the best learner, mixture or path in hindsight");
  oracle->footer(std::string(oracle_examples) + exit_status);
  add_table(*oracle, given, "counts as the mean of the other learners");

  const Section model(*oracle, "Oracle");
  model.add("--kind", "KIND", given.kind,
            "convex (default): fixed weights, not negative, that sum to 1;\n"
            "expert: one learner; linear: any fixed weights; switches:M:\n"
            "one learner at a time, changing at most M times");
  model.add("--target", "COL", given.target,
            "The column that the others forecast; without it, the table\nholds losses");
  model.add("--loss", "NAME", given.loss,
            "square (default), absolute, percentage, pinball:TAU, hinge,\n"
            "logistic, log or, without --target, log-wealth");

  Section(*oracle, "Output")
      .add("--trace", "FILE", given.trace, "CSV of each round's forecast and loss");
  add_common_options(*oracle, given, arguments.json, "learners");
  return oracle;
}

CLI::App* add_fit(CLI::App& app, Arguments& arguments) {
  FitArguments& given = arguments.fit;
  CLI::App* fit = app.add_subcommand(
      "fit", "Learn a linear model online: one column a feature, one row a round");
  fit->footer(std::string(fit_examples) + exit_status);
  add_table(*fit, given, "counts as the feature's running mean");

  const Section model(*fit, "Model");
  model.add("--target", "COL", given.target, "The column to predict (required)");
  model.add("--loss", "NAME", given.loss,
            "square (default) or absolute; for two labels, hinge or\nlogistic");
  model.add("--positive", "LABEL", given.positive,
            "This label against all others; by default the greater of two");
  model.add("--standardize", "on|off", given.standardize,
            "Scale by the running mean and deviation (default on)");
  model.add("--intercept", "on|off", given.intercept, "Add a constant term (default on)");

  const Section rule(*fit, "Rule");
  rule.add("--rule", "NAME", given.rule,
           "ngvi (default), svb, sva, oga-el or oga; to compare them, a\n"
           "list with commas, or all");
  rule.add("--rate", "RATE", given.rate,
           "auto (default); X, a constant; or decaying:X, which is\nX / sqrt(t) in round t. After "
           "damped: it shrinks on large\nrows, as auto does");
  rule.add("--prior-scale", "S", given.prior_scale,
           "The prior's standard deviation (default 1); not for oga");
  rule.add("--forget", "B", given.forget,
           "ngvi's pull towards the prior in each round, from 0\n(default) to below 1");
  rule.add("--covariance", "NAME", given.covariance,
           "ngvi's covariance: diagonal (default) or full");
  rule.add("--radius", "R", given.radius, "Keeps the mean, as standardised, within this ball");

  const Section output(*fit, "Output");
  output.add("--best", "auto|on|off", given.best,
             "Find the best fixed model in hindsight, through a temporary\n"
             "file; auto (default) limits the work on wide tables");
  output.add("--trace", "FILE", given.trace,
             "CSV of each round's forecast, its deviation and loss");
  add_daily_options(*fit, given);
  add_common_options(*fit, given, arguments.json, "features");
  return fit;
}

}  // namespace

Arguments parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app("Online aggregation of learners, on the CPU and in CUDA", "bregot");
  app.get_formatter()->column_width(32);
  app.set_version_flag("--version", std::string("bregot ") + version());
  app.require_subcommand(0, 1);
  app.footer(std::string(examples) + exit_status);
  const CLI::App* run = add_run(app, arguments);
  const CLI::App* oracle = add_oracle(app, arguments);
  const CLI::App* fit = add_fit(app, arguments);
  CLI::App* info = app.add_subcommand("info", "Show the version and what can run on this machine");
  info->add_flag("--json", arguments.json, "Print one JSON object");
  info->footer("");

  try {
    app.parse(count, words);
    if (*run) arguments.action = Action::run;
    if (*oracle) arguments.action = Action::oracle;
    if (*fit) arguments.action = Action::fit;
    if (*info) arguments.action = Action::info;
    if (arguments.action == Action::print) {
      throw InputError("give a command: run, oracle, fit or info; see bregot --help");
    }
  } catch (const CLI::CallForVersion& request) {
    arguments.text = std::string(request.what()) + '\n';
  } catch (const CLI::Success&) {
    arguments.text = app.help();
  } catch (const CLI::ParseError& error) {
    // A mistyped option is the likely cause of whatever else is wrong.
    const std::vector<std::string> unknown = app.remaining(true);
    const char* command = *run ? "run " : (*oracle ? "oracle " : "");
    throw InputError("{}; see bregot {}--help",
                     unknown.empty() ? error.what() : "unexpected " + quote_all(unknown),
                     *fit ? "fit " : command);
  }
  return arguments;
}

}  // namespace bregot::command
