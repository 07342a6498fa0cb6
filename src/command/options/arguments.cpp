#include "options/arguments.hpp"

#include <CLI/CLI.hpp>
#include <utility>

#include "bregot/context.hpp"
#include "diagnostics.hpp"
#include "options/flags.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr const char* examples = R"(Examples:
  Mix the forecasts of column y:
    bregot run forecasts.csv --target y
  Keep each round's forecast and weights, scored by the absolute error:
    bregot run forecasts.csv --target y --loss absolute --trace trace.csv --weights weights.csv
  Give each forecast an interval that covers 90% of the targets:
    bregot run forecasts.csv --target y --interval 0.9 --trace trace.csv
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

constexpr const char* combine_examples = R"(Examples:
  Every week, learn from a hub's latest outcomes and combine its teams' quantiles:
    bregot combine model-output/ --outcomes time-series.parquet --state hub.state \
      --output ensemble.parquet
  Add a column to a backtest that has unique_id, ds, cutoff, y and a column for each model:
    bregot combine cv.parquet --output mixed.parquet
  Score against the hub's own ensemble, and chart it:
    bregot combine model-output/ --outcomes truth.csv --exclude Hub-ensemble --report hub.html
  Any other long table:
    bregot combine survey.csv --origin asked --time quarter --series variable \
      --model forecaster --value forecast --outcome actual --output -
)";

constexpr const char* route_examples = R"(Examples:
  From a log with the columns model, probability, loss and cost, what would other budgets buy?
    bregot route log.csv --budget 0.5,1,2 --features tokens,is_code --report budgets.html
  Learn a router from a log of marks from 1 to 5, so that a service starts warm:
    bregot route log.csv --score stars --range 1:5 --budget 1 --save router.bregot
  Replay a table that has every model's result and cost, with feedback 100 requests late:
    bregot route table.csv --score '*' --cost '*|total_cost' --delay 100
)";

constexpr const char* exit_status =
    "\nExit status: 0; 2 for bad usage or input; 1 for any other failure.";

/// Breaks the lines that would make the help wider than 100 columns.
std::string wrapped(std::string text) {
  constexpr std::size_t width = 66;
  for (std::size_t start = 0; start + width < text.size();) {
    std::size_t end = text.find('\n', start);
    if (end > start + width) text[end = text.rfind(' ', start + width)] = '\n';
    start = end + 1;
  }
  return text;
}

void add_flags(CLI::App& command, const std::vector<Flag>& flags, bool& json) {
  for (const Flag& flag : flags) {
    const auto keep = [place = flag.given](const std::string& text) {
      if (place.index() == 0) {
        *std::get<0>(place) = text;
      } else {
        std::get<1>(place)->push_back(text);
      }
    };
    if (flag.value.empty()) {
      command.add_flag_callback(
                 flag.name, [keep] { keep(""); }, wrapped(flag.help))
          ->group(flag.section);
      continue;
    }
    CLI::Option* added =
        command.add_option_function<std::string>(flag.name, keep, wrapped(flag.help));
    added->type_name(flag.value)->group(flag.section)->trigger_on_parse(flag.given.index() == 1);
  }
  command.add_flag("--json", json, "Print one JSON object in place of the summary")
      ->group("Output");
}

/// `missing` is what an empty cell means.
template <class CommandArguments>
void add_flags(CLI::App& command, CommandArguments& given, bool& json, const std::string& missing) {
  command
      .add_option(
          "TABLE", given.table,
          wrapped("A CSV or .npy file, or - for standard input; an empty cell or NA " + missing))
      ->type_name("")
      ->required();
  add_flags(command, flags_of(given), json);
}

CLI::App* add_combine(CLI::App& app, CombineArguments& given, bool& json) {
  CLI::App* command = app.add_subcommand(
      "combine", "Combine keyed forecasts: a hub's folder, Nixtla's frames or other long tables");
  command->footer(std::string(combine_examples) + exit_status);
  command
      ->add_option("FORECASTS", given.forecasts,
                   "CSV or Parquet files, folders of them, or - for standard input")
      ->type_name("")
      ->required();
  add_flags(*command, flags_of(given), json);
  return command;
}

}  // namespace

Arguments parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app("Online aggregation of learners, on the CPU and in CUDA", "bregot");
  app.get_formatter()->column_width(32);
  app.set_version_flag("--version", std::string("bregot ") + version());
  app.require_subcommand(0, 1);
  app.footer(std::string(examples) + exit_status);
  CLI::App* run =
      app.add_subcommand("run", "Aggregate a table: one column a learner, one row a round");
  add_flags(*run, arguments.run, arguments.json, "means that the learner sleeps in that round");
  CLI::App* combine = add_combine(app, arguments.combine, arguments.json);
  CLI::App* oracle =
      app.add_subcommand("oracle", "Find the best learner, mixture or path in hindsight");
  oracle->footer(std::string(oracle_examples) + exit_status);
  add_flags(*oracle, arguments.oracle, arguments.json, "counts as the mean of the other learners");
  CLI::App* fit = app.add_subcommand(
      "fit", "Learn a linear model online: one column a feature, one row a round");
  fit->footer(std::string(fit_examples) + exit_status);
  add_flags(*fit, arguments.fit, arguments.json, "counts as the feature's running mean");
  CLI::App* route = app.add_subcommand(
      "route", "Estimate a router's loss and spend under several budgets, from a log or a table");
  route->footer(std::string(route_examples) + exit_status);
  add_flags(*route, arguments.route, arguments.json, "is a value that is not known");
  CLI::App* info = app.add_subcommand("info", "Show the version and what can run on this machine");
  info->add_flag("--json", arguments.json, "Print one JSON object");
  info->footer("");

  try {
    app.parse(count, words);
    if (*run) arguments.action = Action::run;
    if (*oracle) arguments.action = Action::oracle;
    if (*combine) arguments.action = Action::combine;
    if (*fit) arguments.action = Action::fit;
    if (*route) arguments.action = Action::route;
    if (*info) arguments.action = Action::info;
    if (arguments.action == Action::print) {
      throw InputError(
          "give a command: run, combine, oracle, fit, route or info; see bregot --help");
    }
  } catch (const CLI::CallForVersion& request) {
    arguments.text = std::string(request.what()) + '\n';
  } catch (const CLI::Success&) {
    arguments.text = app.help();
  } catch (const CLI::ParseError& error) {
    // A mistyped option is the likely cause of whatever else is wrong.
    const std::vector<std::string> unknown = app.remaining(true);
    std::string command;
    for (const CLI::App* its : {run, combine, oracle, fit, route}) {
      if (*its) command = its->get_name() + ' ';
    }
    throw InputError("{}; see bregot {}--help",
                     unknown.empty() ? error.what() : "unexpected " + quote_all(unknown), command);
  }
  return arguments;
}

}  // namespace bregot::command
