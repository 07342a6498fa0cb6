#include "options/flags.hpp"

#include <fmt/core.h>

#include "bregot/rule_table.hpp"

namespace bregot::command {
namespace {

constexpr const char* reading = "Reading (worked out from the file unless given)";

void add(std::vector<Flag>& flags, const char* section, std::initializer_list<Flag> more) {
  for (const Flag& flag : more) flags.emplace_back(flag).section = section;
}

/// Those of the commands that learn.
void add_daily(std::vector<Flag>& flags, CommonArguments& given) {
  add(flags, "Output",
      {{"--report", "FILE", &given.report, "An HTML page with charts, which opens offline"}});
  add(flags, "From day to day",
      {{"--state", "FILE", &given.state,
        "Goes on from this file if it exists, with its options, and saves to it, also on Ctrl-C"},
       {"--rows", "auto|new|all", &given.rows,
        "Rows that the state has learned are noticed and skipped (default); or the table has only "
        "new rows, or all from the first"}});
}

void add_machine(std::vector<Flag>& flags, CommonArguments& given) {
  add(flags, "Machine",
      {{"--device", "NAME", &given.device, "auto (default: the CPU), cpu or cuda"},
       {"--threads", "N", &given.threads, "The most CPU threads; all cores by default"}});
}

void add_format(std::vector<Flag>& flags, FormatArguments& format) {
  add(flags, reading,
      {{"--encoding", "NAME", &format.encoding,
        "Of files without a byte-order mark, such as windows-1252 (default: utf-8)"},
       {"--delimiter", "NAME", &format.delimiter, "comma, semicolon, tab, bar or space"},
       {"--decimal", "point|comma", &format.decimal, "The decimal mark"},
       {"--header", "LINE|none", &format.header, "The line with the column names"}});
}

void add_marks_and_time(std::vector<Flag>& flags, FormatArguments& format) {
  add(flags, reading,
      {{"--missing", "MARKS|none", &format.missing,
        "Words or numbers that stand for a missing value, such as -999; repeat it, or use commas. "
        "With none, all other numbers are real",
        Kept::format},
       {"--time", "COL|none", &format.time,
        "The column of dates or times, in whose order the rows are taken; with none, they are "
        "taken as they stand",
        Kept::format}});
}

/// `inputs` is what the table's columns are.
void add_common(std::vector<Flag>& flags, CommonArguments& given, const std::string& inputs) {
  add_machine(flags, given);
  add(flags, "Machine",
      {{"--precision", "f64|f32", &given.precision, "f64 by default", Kept::command}});
  FormatArguments& format = given.table_format;
  add_format(flags, format);
  add_marks_and_time(flags, format);
  add(flags, reading,
      {{"--columns", "COL", &format.columns,
        "Only these are " + inputs + "; repeat it, or use commas and ranges such as FIRST:LAST"},
       {"--ignore", "COL", &given.ignore, "Columns that are not " + inputs + ", listed likewise"}});
}

void add_side_file(std::vector<Flag>& flags, const std::string& flag, FormatArguments& format,
                   Kept kept) {
  const std::string same = "The same for the file of " + flag;
  add(flags, reading,
      {{flag + "-encoding", "NAME", &format.encoding, same, kept},
       {flag + "-delimiter", "NAME", &format.delimiter, same, kept},
       {flag + "-decimal", "MARK", &format.decimal, same, kept},
       {flag + "-header", "LINE", &format.header, same, kept}});
}

void add_rule(std::vector<Flag>& flags, RunArguments& given) {
  std::string choices =
      "auto by default; transport with a cost; leader with --divergence or a numeric --rate";
  for (const RuleInfo& rule : rules()) choices += fmt::format("\n  {}: {}", rule.name, rule.help);
  add(flags, "Rule",
      {{"--rule", "NAME", &given.rule, choices, Kept::library},
       {"--divergence", "NAME", &given.divergence,
        "kl (default), euclidean, itakura-saito, tsallis:Q, chi2, reverse-kl, hellinger or power:Q",
        Kept::library},
       {"--rate", "auto|X", &given.rate,
        "The learning rate of leader, mirror, fixed-share and the rules with a cost",
        Kept::library},
       {"--correction", "NAME", &given.correction,
        "none, or quadratic, which needs a numeric rate and is the default of transport-proximal "
        "and transport-leader",
        Kept::library},
       {"--feedback", "full|bandit", &given.feedback,
        "Learn from every learner (default), or only from the one drawn; a bandit's default "
        "divergence is tsallis:0.5",
        Kept::library},
       {"--seed", "N", &given.seed, "For the draws of a learner in each round (default 0)",
        Kept::library}});
  for (const NumericSetting& setting : numeric_settings()) {
    add(flags, "Rule",
        {{fmt::format("--{}", setting.flag), "X", &given.numbers[std::string(setting.name)],
          std::string(setting.help), Kept::library}});
  }
}

}  // namespace

std::vector<Flag> flags_of(RunArguments& given) {
  std::vector<Flag> flags;
  add(flags, "Forecasts (without --target, the table holds losses)",
      {{"--target", "COL", &given.target,
        "The column that the others forecast; a row in which it is empty gets a forecast and "
        "teaches nothing",
        Kept::command},
       {"--loss", "NAME", &given.loss,
        "square (default), absolute, percentage, pinball:TAU, hinge, logistic, log (probabilities) "
        "or, without --target, log-wealth (portfolios)",
        Kept::library},
       {"--interval", "LEVELS", &given.interval,
        "Gives each forecast an interval that learns to cover this share of the targets, such as "
        "0.9; or several, as 0.8,0.95",
        Kept::command},
       {"--debias", "", &given.debias,
        "Corrects the forecast for errors that last or that all learners share", Kept::command},
       {"--quantiles", "LEVELS", &given.quantiles,
        "A list 0.1,0.5,0.9, a count (99 is 0.01 to 0.99), or header; a column named like "
        "model@0.1 forecasts just that level",
        Kept::command},
       {"--calibrate", "on|off", &given.calibrate,
        "Moves each quantile so that its coverage nears its level; by default only if a learner "
        "gives point forecasts"},
       {"--gradient", "on|off", &given.gradient,
        "Compete with the best fixed mixture (default), or with the best learner, as a bandit must",
        Kept::library}});
  add(flags, "Schedule",
      {{"--group", "COL", &given.group, "Runs the rows of each name in this column as a series",
        Kept::command},
       {"--group-names", "same|exact", &given.group_names,
        "With exact, names that differ in any byte, such as a and A, are two groups"},
       {"--delay", "K", &given.delay, "A round is learned from only K rounds later", Kept::library},
       {"--block", "N", &given.block, "N rounds are forecast at once, as the 24 hours of a day",
        Kept::library},
       {"--awake", "FILE", &given.awake,
        "A table of how far each learner takes part in each row, from 0 to 1"}});
  add_rule(flags, given);
  add(flags, "Learners",
      {{"--learners", "FILE", &given.learners, "A table with one row a learner, names first",
        Kept::path},
       {"--criterion", "COL", &given.criterion,
        "Its column of what a learner spends: joules, dollars, time", Kept::command},
       {"--budget", "B", &given.budget,
        "Caps the mixture's criterion in every round; a list 0.5,1,2 or a range "
        "LOW:HIGH:COUNT[:log] gives loss against spending",
        Kept::command},
       {"--error", "COL", &given.error, "Its column of estimated errors, for a prior",
        Kept::library},
       {"--prior", "PRIOR", &given.prior,
        "uniform (default); column:COL; tradeoff:ETA, the learner with the least error + ETA * "
        "criterion; or budget:B, the mixture with the least error whose criterion is at most B",
        Kept::library}});
  add(flags, "The cost of moving weight between learners",
      {{"--cost", "NAME", &given.cost,
        "absolute, increase, signed or squared: of the change in the criterion", Kept::library},
       {"--cost-matrix", "FILE", &given.cost_matrix,
        "A table of the costs from each column's learner to each row's; inf forbids a move",
        Kept::path}});
  add(flags, "The cost of running one learner after another, which makes the draws switch seldom",
      {{"--switching", "NAME", &given.switching, "As for --cost", Kept::library},
       {"--switching-matrix", "FILE", &given.switching_matrix,
        "As for --cost-matrix, but without inf", Kept::path}});
  add(flags, "Output",
      {{"--trace", "FILE", &given.trace,
        "CSV of each round's draw, loss, forecast, intervals and criterion"},
       {"--weights", "FILE", &given.weights, "CSV of the weights played in each round"}});
  add_daily(flags, given);
  add_common(flags, given, "learners");
  add_side_file(flags, "--learners", given.learners_format, Kept::format);
  add_side_file(flags, "--cost-matrix", given.cost_matrix_format, Kept::format);
  add_side_file(flags, "--switching-matrix", given.switching_matrix_format, Kept::format);
  add_side_file(flags, "--awake", given.awake_format, Kept::no);
  return flags;
}

std::vector<Flag> flags_of(FitArguments& given) {
  std::vector<Flag> flags;
  add(flags, "Model",
      {{"--target", "COL", &given.target, "The column to predict (required)", Kept::command},
       {"--loss", "NAME", &given.loss,
        "square (default) or absolute; for two labels, hinge or logistic", Kept::library},
       {"--positive", "LABEL", &given.positive,
        "This label against all others; by default the greater of two", Kept::command},
       {"--standardize", "on|off", &given.standardize,
        "Scale by the running mean and deviation (default on)", Kept::library},
       {"--intercept", "on|off", &given.intercept, "Add a constant term (default on)",
        Kept::library}});
  add(flags, "Rule",
      {{"--rule", "NAME", &given.rule,
        "auto (default), ngvi, svb, sva, oga-el or oga; to compare them, a list with commas, or "
        "all for the last five",
        Kept::library},
       {"--rate", "RATE", &given.rate,
        "auto (default); X, a constant; or decaying:X, which is X / sqrt(t) in round t. After "
        "damped: it shrinks on large rows, as auto does",
        Kept::library},
       {"--prior-scale", "S", &given.prior_scale,
        "The prior's standard deviation (default 1); not for oga", Kept::library},
       {"--forget", "B", &given.forget,
        "The share of the past that a round drops, from 0 to below 1; auto chooses, and ngvi takes "
        "0",
        Kept::library},
       {"--covariance", "NAME", &given.covariance,
        "diagonal, as ngvi has, or full, as auto has up to 512 features", Kept::library},
       {"--radius", "R", &given.radius, "Keeps the mean, as standardised, within this ball",
        Kept::library}});
  add(flags, "Output",
      {{"--best", "auto|on|off", &given.best,
        "Find the best fixed model in hindsight, through a temporary file; auto (default) limits "
        "the work on wide tables"},
       {"--trace", "FILE", &given.trace, "CSV of each round's forecast, its deviation and loss"}});
  add_daily(flags, given);
  add_common(flags, given, "features");
  return flags;
}

std::vector<Flag> flags_of(OracleArguments& given) {
  std::vector<Flag> flags;
  add(flags, "Oracle",
      {{"--kind", "KIND", &given.kind,
        "convex (default): fixed weights, not negative, that sum to 1; expert: one learner; "
        "linear: any fixed weights; switches:M: one learner at a time, changing at most M times"},
       {"--target", "COL", &given.target,
        "The column that the others forecast; without it, the table holds losses"},
       {"--loss", "NAME", &given.loss,
        "square (default), absolute, percentage, pinball:TAU, hinge, logistic, log or, without "
        "--target, log-wealth"}});
  add(flags, "Output",
      {{"--trace", "FILE", &given.trace, "CSV of each round's forecast and loss"}});
  add_common(flags, given, "learners");
  return flags;
}

std::vector<Flag> flags_of(CombineArguments& given) {
  std::vector<Flag> flags;
  add(flags, "Input",
      {{"--outcomes", "PATH", &given.outcomes,
        "A file or folder of what happened, with any revisions; may be repeated"},
       {"--exclude", "MODEL", &given.exclude,
        "Models that are scored, but not combined; repeat it, or use commas"},
       {"--since", "TIME", &given.since, "Passes over the forecasts of earlier origins"},
       {"--output-type", "NAME", &given.output_type,
        "Which of a hub's rows to combine: quantile (default), median or mean"},
       {"--state", "FILE", &given.state,
        "Goes on from this file if it exists, with its options, and saves to it; an empty value, "
        "as in --exclude '', clears an option"}});
  add(flags, "Rule (fixed for a state)",
      {{"--rule", "NAME", &given.rule,
        "auto (default), a trimmed mean with learned weights; median, trimmed-mean or mean"},
       {"--trim", "T", &given.trim,
        "The share of the weight that is left out at each end (default 0.25)"},
       {"--window", "N", &given.window,
        "For how many periods a task takes outcomes and revisions (default 8)"},
       {"--lag", "DAYS", &given.lag,
        "An outcome without as_of is known so long after its time (default 0)"},
       {"--interval", "LEVELS", &given.interval,
        "Gives point forecasts an interval that learns to cover this share of the outcomes, such "
        "as 0.9 or 0.8,0.95"},
       {"--calibrate", "on|off", &given.calibrate,
        "Widens or narrows the combined quantiles by their past errors (default off)"}});
  add(flags, "Output",
      {{"--output", "FILE", &given.output,
        "The combined forecasts, as CSV or, under a name in .parquet, as Parquet"},
       {"--name", "NAME", &given.name,
        "The combination's model or column (default: bregot-ensemble, or bregot)"},
       {"--weights", "FILE", &given.weights, "Each model's weight, by origin and series"},
       {"--report", "FILE", &given.report, "An HTML page with charts, which opens offline"},
       {"--compare", "MODEL", &given.compare,
        "Models that the summary scores the combination against (default: those excluded)"}});
  add(flags, "Columns (known by name in the layouts of the hubverse and Nixtla)",
      {{"--origin", "COL|none", &given.origin,
        "When a forecast was made; with none, just before its time"},
       {"--time", "COL", &given.time, "The time that it is for"},
       {"--series", "COL", &given.series, "What tells series apart; repeat it, or use commas"},
       {"--model", "COL", &given.model, "The model, if a row has one model's value"},
       {"--value", "COL", &given.value, "That value"},
       {"--level", "COL", &given.level, "Its quantile's level, from 0 to 1"},
       {"--horizon", "COL", &given.horizon, "By which the scores are listed"},
       {"--outcome", "COL", &given.outcome, "What happened"},
       {"--outcome-time", "COL", &given.outcome_time,
        "The outcomes' time, if it is not named like that of the forecasts"},
       {"--as-of", "COL", &given.as_of, "When that version of the outcome became known"},
       {"--ignore", "COL", &given.ignore, "Columns without a role; repeat it, or use commas"},
       {"--time-format", "FORMAT", &given.time_format,
        "As for strptime, such as %d/%m/%Y, for times in another form than 2024-03-01"}});
  add_machine(flags, given);
  add_format(flags, given.table_format);
  add(flags, reading,
      {{"--missing", "MARKS", &given.table_format.missing,
        "Words or numbers that stand for a missing forecast or outcome, such as -999"}});
  return flags;
}

std::vector<Flag> flags_of(RouteArguments& given) {
  std::vector<Flag> flags;
  add(flags, "Routers",
      {{"--budget", "B", &given.budget,
        "The mean cost that a request may have; a list 0.5,1,2 or a range LOW:HIGH:COUNT[:log] "
        "(default: eight, up to the dearest model's cost)"},
       {"--usual-cost", "NAME=COST", &given.usual_costs,
        "What a model's call usually costs (default: its mean in the table); repeat it, or use "
        "commas"},
       {"--explore", "X", &given.explore, "The routers' share of uniform draws (default 0)"},
       {"--delay", "K", &given.delay, "In a full table, feedback comes K requests late"},
       {"--seed", "N", &given.seed, "For the routers' draws (default 0)"}});
  add(flags, "Columns (in a full table, patterns in which * stands for a model's name)",
      {{"--model", "COL", &given.model, "The model that ran (default: model, arm or action)"},
       {"--probability", "COL", &given.probability,
        "The chance that it had (default: probability, propensity or prob)"},
       {"--loss", "COL", &given.loss,
        "Its loss, or empty; true counts as 1 (default: loss, loss_* or *_loss)"},
       {"--score", "COL", &given.score,
        "In place of a loss, a value that is better if higher (default: accuracy, correct, reward "
        "or success)"},
       {"--range", "LOW:HIGH", &given.range, "Of the losses or scores (default 0:1)"},
       {"--cost", "COL", &given.cost, "What the call cost (default: cost, cost_* or *_cost)"},
       {"--features", "COL", &given.features,
        "Numbers that were known before the choice (default: none); repeat it, or use commas and "
        "ranges such as FIRST:LAST"}});
  add(flags, "Output",
      {{"--level", "X", &given.level, "Of the intervals (default 0.95)"},
       {"--report", "FILE", &given.report,
        "An HTML page of loss against cost, which opens offline"},
       {"--save", "FILE", &given.save,
        "A router with the one --budget that has learned the whole table, for Router.load"}});
  add_format(flags, given.table_format);
  add_marks_and_time(flags, given.table_format);
  return flags;
}

}  // namespace bregot::command
