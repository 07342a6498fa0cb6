#include "route/roles.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "options/values.hpp"
#include "table/columns.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

using Words = std::initializer_list<std::string_view>;
const Words score_words = {"accuracy", "correct", "reward", "success"};

/// What the star of `pattern` stands for in `name`; empty if they do not match.
std::string_view starred_part(std::string_view pattern, std::string_view name) {
  const std::size_t front = pattern.find('*');
  const std::size_t back = pattern.size() - front - 1;
  const bool matches = front != std::string_view::npos && name.size() > front + back &&
                       same_word(name.substr(0, front), pattern.substr(0, front)) &&
                       same_word(name.substr(name.size() - back), pattern.substr(front + 1));
  return matches ? name.substr(front, name.size() - front - back) : std::string_view();
}

/// The one of `words` that names a column or, with `patterns`, that does with _* after it or *_
/// before it.
Given usual_name(const Table& table, std::string_view option, Words words, bool patterns = false) {
  std::vector<std::string> found;
  for (const std::string_view word : words) {
    if (!patterns && !table.columns_named(word).empty()) found.emplace_back(word);
    for (const std::string& pattern : {fmt::format("{}_*", word), fmt::format("*_{}", word)}) {
      const auto fits = [&](const std::string& name) {
        return !starred_part(pattern, name).empty();
      };
      if (patterns && std::ranges::any_of(table.names(), fits)) found.push_back(pattern);
    }
  }
  if (found.size() > 1)
    throw InputError("{}: give {} to choose among {}", table.source(), option, quote_all(found));
  return found.empty() ? Given() : found.front();
}

void find_loss_name(const Table& table, const RouteSettings& settings, RouteRoles& roles) {
  const auto is_in_loss = [&](std::string_view word) {
    const std::string name = fold_case(settings.loss.value_or(""));
    return name == word || name == fmt::format("is_{}", word) ||
           name == fmt::format("{}_*", word) || name == fmt::format("*_{}", word);
  };
  if (std::ranges::any_of(score_words, is_in_loss)) {
    throw InputError(
        "--loss {0} would count more of it as worse; give --score {0}, or rename the column",
        quote(settings.loss.value_or("")));
  }
  Given loss = settings.loss;
  Given score = settings.score;
  const bool is_log =
      settings.model || settings.probability || !table.columns_named("model").empty();
  for (const bool patterns : {false, !is_log}) {
    if (!loss && !score) loss = usual_name(table, "--loss", {"loss"}, patterns);
    if (!loss && !score) score = usual_name(table, "--score", score_words, patterns);
  }
  if (!loss && !score) {
    throw InputError(
        "{} has no column 'loss'; its columns are {}. Give --loss COL, or --score COL if higher is "
        "better. For a table with a column for each model, give a pattern such as --loss 'loss_*'",
        table.source(), quote_all(table.names()));
  }
  roles.scores = !loss;
  roles.loss_name = loss.value_or(score.value_or(""));
}

void find_log_roles(const Table& table, const RouteSettings& settings, RouteRoles& roles) {
  refuse_unused("--delay", settings.options.delay > 0, "on a log; it is for a full table");
  const auto column = [&](const char* option, const Given& given, Words words, const char* why) {
    const Given name = given ? given : usual_name(table, option, words);
    if (name) return table.column_named(*name, option);
    throw InputError("{} has no column {}; its columns are {}. Give {} COL. {}", table.source(),
                     quote(*words.begin()), quote_all(table.names()), option, why);
  };
  roles.decision = {
      column("--model", settings.model, {"model", "arm", "action"},
             "A log says which model ran for each request"),
      column("--probability", settings.probability, {"probability", "propensity", "prob"},
             "A log needs the chance that each model had of being drawn. If every model ran on "
             "every request, pivot the table so that each model has a column")};
  RouteRoles::Outcome& outcome = roles.outcomes.emplace_back();
  outcome.loss = table.column_named(roles.loss_name, roles.scores ? "--score" : "--loss");
  if (const Given cost = settings.cost ? settings.cost : usual_name(table, "--cost", {"cost"})) {
    outcome.cost = table.column_named(*cost, "--cost");
    roles.cost_name = *cost;
  }
}

void find_table_roles(const Table& table, const RouteSettings& settings, RouteRoles& roles) {
  refuse_unused(settings.model ? "--model" : "--probability",
                settings.model || settings.probability, "on a full table");
  roles.cost_name =
      (settings.cost ? settings.cost : usual_name(table, "--cost", {"cost"}, true)).value_or("");
  const std::size_t star = roles.cost_name.find('*');
  if (settings.cost && star == std::string::npos)
    throw InputError("--cost needs a * for the model's name, as {} has", quote(roles.loss_name));
  for (std::size_t column = 0; column < table.names().size(); ++column) {
    const std::string model(starred_part(roles.loss_name, table.names()[column]));
    if (model.empty()) continue;
    RouteRoles::Outcome outcome{model, column, {}};
    if (star != std::string::npos) {
      const std::string name = std::string(roles.cost_name).replace(star, 1, model);
      if (!table.columns_named(name).empty()) outcome.cost = table.column_named(name, "--cost");
    }
    const bool priced = model_order(model, settings).given < settings.usual_costs.size();
    // A bare star matches ids and features too.
    if (roles.loss_name != "*" || outcome.cost || priced) roles.outcomes.push_back(outcome);
  }
  if (roles.outcomes.empty()) {
    throw InputError("{}: no column matches {}{}; its columns are {}", table.source(),
                     quote(roles.loss_name),
                     roles.loss_name == "*" ? " and has a cost in --cost or --usual-cost" : "",
                     quote_all(table.names()));
  }
  std::ranges::sort(roles.outcomes, {}, [&](const RouteRoles::Outcome& its) {
    return model_order(its.model, settings);
  });
  const auto has_cost = [](const RouteRoles::Outcome& its) { return its.cost.has_value(); };
  if (settings.cost && std::ranges::none_of(roles.outcomes, has_cost))
    throw InputError("{}: --cost {} matches no model", table.source(), quote(roles.cost_name));
}

void check_uses(const Table& table, const RouteRoles& roles) {
  std::vector<int> uses(table.names().size());
  if (roles.decision) ++uses[roles.decision->model];
  for (const std::size_t column : roles.numeric()) {
    if (++uses[column] == 1) continue;
    throw InputError(
        "{}: column {} has two roles{}", table.source(), quote(table.names()[column]),
        std::ranges::count(roles.features, column) > 0
            ? "; --features lists, once each, only what was known before the model was chosen"
            : "");
  }
  std::vector<std::string> unused;
  for (std::size_t column = 0; column < uses.size(); ++column) {
    if (uses[column] == 0 && table.holds_numbers(column) && !table.unnamed(column))
      unused.push_back(table.names()[column]);
  }
  if (unused.empty()) return;
  note("{}: taken neither as results nor as features: {}{}", table.source(), quote_all(unused),
       roles.features.empty() ? ". List in --features any that were known before the choice" : "");
}

/// Or else the reader would take short words, such as "en" and "fr", for marks of missing values.
void refuse_words(const Table& table, std::size_t column) {
  if (table.holds_numbers(column)) return;
  std::string word;
  bool answers = false;
  table.preview([&](Cells cells) {
    if (column >= cells.size() || content_of(cells[column]) != Content::text) return;
    answers = answers || read_answer(cells[column]);
    if (word.empty() && !is_decorated_number(cells[column])) word = cells[column];
  });
  if (answers || word.empty()) return;
  throw InputError(
      "{}: column {} has words such as {}, but needs numbers, or true and false. If that word "
      "stands for a missing value, give it in --missing",
      table.source(), quote(table.names()[column]), quote(word));
}

}  // namespace

ModelOrder model_order(std::string_view name, const RouteSettings& settings) {
  const auto& given = settings.usual_costs;
  const auto found = std::ranges::find(given, fold_case(name),
                                       [](const RouterModel& its) { return fold_case(its.name); });
  return {static_cast<std::size_t>(found - given.begin()),
          std::ranges::all_of(name, is_digit) ? name.size() : 0, name};
}

std::vector<std::size_t> RouteRoles::numeric() const {
  std::vector<std::size_t> columns = features;
  if (decision) columns.push_back(decision->probability);
  for (const Outcome& outcome : outcomes) {
    columns.push_back(outcome.loss);
    if (outcome.cost) columns.push_back(*outcome.cost);
  }
  return columns;
}

RouteRoles find_roles(const Table& table, const RouteSettings& settings) {
  if (!table.names().empty() && table.names().front().starts_with("{\""))
    throw InputError("{} looks like JSON; save the log as CSV, with a row for each request",
                     table.source());
  RouteRoles roles;
  find_loss_name(table, settings, roles);
  const bool full = roles.loss_name.find('*') != std::string::npos;
  (full ? find_table_roles : find_log_roles)(table, settings, roles);
  roles.features = columns_listed(table, settings.features, "--features");
  check_uses(table, roles);
  for (const std::size_t column : roles.numeric()) refuse_words(table, column);
  return roles;
}

}  // namespace bregot::command
