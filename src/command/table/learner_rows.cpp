#include "table/learner_rows.hpp"

#include <algorithm>

#include "table/matching.hpp"
#include "text.hpp"

namespace bregot::command {

LearnerRows::LearnerRows(Table& table, std::span<const std::string> learners)
    : table_(&table), learners_(learners), positions_(learners.size()) {
  for (const std::string& name : learners) positions_.emplace(name, positions_.size());
  // The names are in the first column, unless another has more, as after pandas' row numbers.
  std::vector<std::size_t> matches(table.names().size());
  table.preview([&](Cells cells) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      matches[column] += positions_.count(cells[column]);
    }
  });
  if (std::ranges::max(matches) == 0) {
    table.preview([&](Cells cells) {
      for (std::size_t column = 0; column < cells.size(); ++column) {
        if (learner_like(cells[column])) ++matches[column];
      }
    });
  }
  // More matches than learners are repeats: numbers that happen to spell a name.
  const auto found = [&](std::size_t count) { return std::min(count, learners.size()); };
  name_column_ =
      static_cast<std::size_t>(std::ranges::max_element(matches, {}, found) - matches.begin());
  named_ = matches[name_column_] > 0;
}

std::optional<std::size_t> LearnerRows::learner_like(std::string_view name) const {
  if (folded_.empty()) {
    for (std::size_t learner = 0; learner < learners_.size(); ++learner) {
      const auto [place, fresh] = folded_.emplace(fold_case(learners_[learner]), learner);
      if (!fresh) place->second.reset();
    }
  }
  const auto found = folded_.find(fold_case(name));
  return found == folded_.end() ? std::nullopt : found->second;
}

std::vector<std::size_t> LearnerRows::columns() const {
  if (!named_ && positions_.contains(table_->names()[name_column_])) {
    throw InputError("{}: no row starts with the name of a learner, such as {}", table_->source(),
                     quote(learners_.front()));
  }
  std::vector<std::string> names;
  std::vector<std::size_t> numbers;  // Of their columns, from 1.
  std::unordered_map<std::string_view, std::size_t> seen;
  for (std::size_t column = 0; column < table_->names().size(); ++column) {
    if (column == name_column_ || table_->unnamed(column)) continue;
    const std::string& name = table_->names()[column];
    const auto [first, fresh] = seen.emplace(name, column + 1);
    if (!fresh && positions_.contains(name)) {
      throw InputError("{}: columns {} and {} are both named {}", table_->source(), first->second,
                       column + 1, quote(name));
    }
    names.push_back(name);
    numbers.push_back(column + 1);
  }
  std::vector<std::size_t> columns;  // From 1 until all are found.
  columns.reserve(learners_.size());
  for (const auto place : match_names(learners_, names)) {
    columns.push_back(place ? numbers[*place] : 0);
  }
  require_all(columns, "the header", names.size() - columns.size(), "column");
  for (std::size_t& column : columns) --column;
  return columns;
}

void LearnerRows::for_each(const std::function<void(std::size_t)>& visit) {
  std::vector<std::size_t> lines(learners_.size());
  std::vector<bool> exactly(learners_.size());
  std::size_t strangers = 0;
  while (table_->next()) {
    const std::string_view name = table_->cell(name_column_);
    const auto found = positions_.find(name);
    const bool exact = found != positions_.end();
    const std::optional<std::size_t> learner = exact ? found->second : learner_like(name);
    // A row with the very name wins over one in another letter case, whichever comes first.
    if (!learner || (exactly[*learner] && !exact)) {
      ++strangers;
      continue;
    }
    std::size_t& line = lines[*learner];
    if (line > 0 && exactly[*learner] == exact) {
      throw table_->error(name_column_, fmt::format("{} is on line {} too", quote(name), line));
    }
    if (line > 0) ++strangers;
    line = table_->line();
    exactly[*learner] = exact;
    visit(*learner);
  }
  require_all(lines, "column " + quote(table_->names()[name_column_]), strangers, "row");
}

void LearnerRows::require_all(std::span<const std::size_t> places, std::string_view where,
                              std::size_t strangers, std::string_view noun) const {
  std::vector<std::string> absent;
  for (std::size_t learner = 0; learner < learners_.size(); ++learner) {
    if (places[learner] == 0) absent.push_back(learners_[learner]);
  }
  if (!absent.empty()) {
    throw InputError("{}: {} lacks {} of the table: {}", table_->source(), where,
                     counted(absent.size(), "learner"), quote_all(absent));
  }
  if (strangers > 0) {
    note("{}: skipped {} naming no learner of the table", table_->source(),
         counted(strangers, noun));
  }
}

}  // namespace bregot::command
