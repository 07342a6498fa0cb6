#include "combine/settings.hpp"

#include <algorithm>
#include <utility>

#include "options/values.hpp"
#include "run/levels.hpp"
#include "table/cells.hpp"

namespace bregot::command {
namespace {

/// The items of lists with commas. An empty text is a list of none.
std::vector<std::string> items_of(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  CellSplitter splitter;
  for (const std::string& list : lists) {
    const Cells cells = splitter.split(list, ',');
    items.insert(items.end(), cells.begin(), cells.end());
  }
  std::erase(items, "");
  return items;
}

double finite_number(std::string_view option, const std::string& text) {
  if (const std::optional<double> value = parse_finite(text)) return *value;
  throw InputError("{} must be a number, not {}", option, quote(text));
}

}  // namespace

CombineSettings make_settings(const CombineArguments& given) {
  CombineSettings settings;
  set_common(given, settings);
  settings.forecasts = given.forecasts;
  settings.outcomes = given.outcomes;
  settings.output_path = given.output;
  settings.weights_path = given.weights;
  if (!given.compare.empty()) settings.compared = items_of(given.compare);
  if (std::ranges::count(given.forecasts, "-") + std::ranges::count(given.outcomes, "-") > 1)
    throw InputError("only one table can come from standard input");
  return settings;
}

CombinerOptions with_typed(CombinerOptions options, const CombineArguments& given) {
  if (given.rule) options.rule = combining_rule(*given.rule);
  if (given.trim) options.trim = finite_number("--trim", *given.trim);
  if (given.lag) options.lag = finite_number("--lag", *given.lag);
  if (given.window) options.window = whole_number<Index>("--window", *given.window, 1);
  if (given.interval) options.intervals = parse_intervals(*given.interval);
  options.calibrate = choose<bool>("--calibrate", given.calibrate, {{"on", true}, {"off", false}})
                          .value_or(options.calibrate);
  ColumnNames& columns = options.columns;
  if (!given.exclude.empty()) options.exclude = items_of(given.exclude);
  if (!given.series.empty()) columns.series = items_of(given.series);
  if (!given.ignore.empty()) columns.ignore = items_of(given.ignore);
  for (const auto& [typed, option] : {std::pair(&given.name, &options.name),
                                      {&given.since, &options.since},
                                      {&given.output_type, &options.output_type},
                                      {&given.time_format, &options.time_format},
                                      {&given.origin, &columns.origin},
                                      {&given.time, &columns.time},
                                      {&given.model, &columns.model},
                                      {&given.value, &columns.value},
                                      {&given.level, &columns.level},
                                      {&given.horizon, &columns.horizon},
                                      {&given.outcome, &columns.outcome},
                                      {&given.outcome_time, &columns.outcome_time},
                                      {&given.as_of, &columns.as_of}}) {
    *option = typed->value_or(*option);
  }
  if (!is_utf8(options.name)) throw InputError("--name must be text in UTF-8");
  return options;
}

std::string with_flags(std::string_view message) {
  std::string text;
  bool listing = false;  // The last quoted name was an option's.
  while (true) {
    const std::size_t open = message.find('\'');
    if (open == std::string_view::npos) return text += message;
    const std::string_view before = message.substr(0, open);
    const std::size_t close = message.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", open + 1);
    listing = close != std::string_view::npos && message[close] == '\'' &&
              (before.ends_with("option ") || before.ends_with("options ") ||
               (listing && is_one_of(before, {", ", " or ", " and "})));
    text += before;
    if (listing) {
      std::string name(message.substr(open + 1, close - open - 1));
      std::ranges::replace(name, '_', '-');
      text += "--" + name;
    } else {
      text += '\'';
    }
    message.remove_prefix((listing ? close : open) + 1);
  }
}

}  // namespace bregot::command
