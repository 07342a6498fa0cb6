#include "run/levels.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>
#include <utility>

#include "options/values.hpp"
#include "table/matching.hpp"

namespace bregot::command {
namespace {

// Each has a state of its own, so a slip of the finger should not exhaust the memory.
constexpr std::size_t most_levels = 9'999;
constexpr double same_level = 1e-9;  // As a third written with ten digits.

bool is_level(double value) { return value > 0 && value < 1; }

std::vector<double> rising(std::vector<double> levels, std::string_view flag,
                           std::string_view text) {
  std::ranges::sort(levels);
  if (const auto twice = std::ranges::adjacent_find(levels); twice != levels.end()) {
    throw InputError("{} {} has {} twice", flag, quote(text), *twice);
  }
  return levels;
}

/// One learner's columns by level. A point forecast's is under 0.
using ByLevel = std::map<double, std::size_t>;

/// The learner and the level in `model@0.1`; the whole name and 0 in any other.
std::pair<std::string_view, double> split_name(const Table& table, std::size_t column) {
  const std::string_view name = table.names()[column];
  const std::size_t at = name.rfind('@');
  const double level =
      at == 0 || at == std::string_view::npos ? NAN : read_number(trim(name.substr(at + 1)));
  if (std::isnan(level)) return {name, 0};
  if (is_level(level)) return {trim(name.substr(0, at)), level};
  throw InputError("{}: the level in column {} must lie between 0 and 1, as in model@0.9",
                   table.source(), quote(name));
}

std::vector<double> levels_named(const Table& table, std::span<const ByLevel> learners) {
  ByLevel all;
  for (const ByLevel& learner : learners) all.insert(learner.upper_bound(0), learner.end());
  if (all.empty()) {
    throw InputError(
        "{}: --quantiles header needs columns named like model@0.9; for point forecasts, give the "
        "levels",
        table.source());
  }
  std::vector<double> levels;
  for (const auto& [level, column] : all) levels.push_back(level);
  return levels;
}

std::size_t column_at(const Table& table, const std::string& name, const ByLevel& learner,
                      double level) {
  if (learner.contains(0)) return learner.begin()->second;
  const auto found = learner.lower_bound(level - same_level);
  if (found != learner.end() && found->first <= level + same_level) return found->second;
  throw InputError("{} has no column {}; a learner with levels needs each of --quantiles",
                   table.source(), quote(fmt::format("{}@{}", name, level)));
}

}  // namespace

std::vector<double> parse_levels(std::string_view text) {
  std::vector<double> levels;
  if (text == "header") return levels;
  if (const auto count = parse_all<std::size_t>(text); count > 0U && count <= most_levels) {
    for (std::size_t step = 1; step <= count; ++step) {
      levels.push_back(static_cast<double>(step) / static_cast<double>(count.value_or(0) + 1));
    }
    return levels;
  }
  for (const std::string_view item : split(text, ',')) {
    if (is_level(levels.emplace_back(parse_finite(item).value_or(0)))) continue;
    throw InputError(
        "--quantiles must be levels between 0 and 1 such as 0.1,0.5,0.9, a count from 1 to {}, or "
        "header, not {}",
        most_levels, quote(text));
  }
  return rising(std::move(levels), "--quantiles", text);
}

std::vector<double> parse_intervals(std::string_view text) {
  std::vector<double> levels;
  for (const std::string_view item : split(text, ',')) {
    if (is_level(levels.emplace_back(parse_finite(item).value_or(0)))) continue;
    const double share = parse_finite(trim(item.substr(0, item.find('%')))).value_or(0) / 100;
    throw InputError(
        "--interval must be levels between 0 and 1, such as 0.9 or 0.8,0.95, not {}{}", quote(text),
        share > 0.01 && share < 1 ? fmt::format("; for {:.10g}%, write {:.10g}", 100 * share, share)
                                  : "");
  }
  return rising(std::move(levels), "--interval", text);
}

std::vector<std::size_t> LearnerColumns::table_order() const {
  std::vector<std::size_t> firsts(columns.begin(), columns.begin() + std::ssize(names));
  for (std::size_t cell = names.size(); cell < columns.size(); ++cell) {
    std::size_t& first = firsts[cell % names.size()];
    first = std::min(first, columns[cell]);
  }
  return rising_order(firsts);
}

LearnerColumns learner_columns(const Table& table, std::span<const std::size_t> inputs,
                               const std::optional<std::vector<double>>& levels) {
  LearnerColumns found;
  if (!levels) {
    found.columns.assign(inputs.begin(), inputs.end());
    found.names.reserve(inputs.size());
    for (const std::size_t column : inputs) found.names.push_back(table.names()[column]);
    return found;
  }

  std::vector<ByLevel> learners;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const std::size_t column : inputs) {
    const auto [name, level] = split_name(table, column);
    const auto [place, fresh] = places.emplace(name, learners.size());
    if (fresh) found.names.emplace_back(name);
    ByLevel& learner = fresh ? learners.emplace_back() : learners[place->second];
    if (!fresh && (level == 0 || learner.contains(0) || learner.contains(level))) {
      const std::size_t other = learner.lower_bound(learner.contains(level) ? level : 0)->second;
      throw InputError("{}: columns {} and {} give {} two forecasts of one level; rename one",
                       table.source(), quote(table.names()[other]), quote(table.names()[column]),
                       quote(name));
    }
    learner[level] = column;
    found.by_level = found.by_level || level > 0;
    found.has_points = found.has_points || level == 0;
  }
  found.levels = levels->empty() ? levels_named(table, learners) : *levels;
  const std::size_t copies = found.by_level ? found.levels.size() : 1;
  for (const double level : std::span(found.levels).first(copies)) {
    for (std::size_t learner = 0; learner < learners.size(); ++learner) {
      found.columns.push_back(column_at(table, found.names[learner], learners[learner], level));
    }
  }
  return found;
}

}  // namespace bregot::command
