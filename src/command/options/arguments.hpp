// The command line as it was typed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "options/reading.hpp"

namespace bregot::command {

/// An option's text, or nothing if it was not given.
using Given = std::optional<std::string>;

/// What every command that reads a table takes.
struct CommonArguments {
  std::string table;
  FormatArguments table_format;
  std::vector<std::string> ignore;
  Given target, loss;
  Given device, precision, threads;
  Given trace, report;
  Given state, rows;
};

struct RunArguments : CommonArguments {
  Given gradient, quantiles, calibrate, interval, debias;
  Given group, group_names, delay, block, awake;
  FormatArguments awake_format;
  Given rule, divergence, rate, correction, feedback, seed;
  std::map<std::string, Given> numbers;  ///< Each of the rules' numeric settings, by its name.
  Given learners, prior, criterion, error, budget;
  FormatArguments learners_format;
  Given cost, cost_matrix;
  FormatArguments cost_matrix_format;
  Given switching, switching_matrix;
  FormatArguments switching_matrix_format;
  Given weights;
};

struct FitArguments : CommonArguments {
  Given positive, standardize, intercept;
  Given rule, rate, prior_scale, forget, covariance, radius;
  Given best;
};

struct OracleArguments : CommonArguments {
  Given kind;
};

/// It has `forecasts` in place of `table`.
struct CombineArguments : CommonArguments {
  std::vector<std::string> forecasts, outcomes;
  Given output, weights;
  std::vector<std::string> compare, exclude, series;
  Given rule, trim, window, lag, interval, calibrate, name, since, output_type, time_format;
  Given origin, time, model, value, level, horizon, outcome, outcome_time, as_of;
};

struct RouteArguments : CommonArguments {
  Given budget, explore, seed, delay, level, save;
  Given model, probability, score, cost, range;
  std::vector<std::string> features, usual_costs;
};

enum class Action : std::uint8_t { print, info, run, fit, oracle, combine, route };

struct Arguments {
  Action action = Action::print;
  std::string text;  ///< What to print: the help or the version.
  bool json = false;
  RunArguments run;
  FitArguments fit;
  OracleArguments oracle;
  CombineArguments combine;
  RouteArguments route;
};

/// Throws `InputError` for an unknown or incomplete option. The values are not looked at.
Arguments parse_arguments(int count, const char* const* words);

}  // namespace bregot::command
