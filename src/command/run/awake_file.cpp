#include "run/awake_file.hpp"

#include <cmath>
#include <unordered_set>

#include "table/matching.hpp"
#include "text.hpp"

namespace bregot::command {

AwakeFile::AwakeFile(const TableFile& file, std::span<const std::string> learners,
                     std::span<const std::string> others)
    : file_(file, Totals::skip),
      columns_(match_names(learners, file_.names())),
      row_(learners.size(), 1) {
  std::vector<std::size_t> numbers;
  std::unordered_set<std::string_view> known(others.begin(), others.end());
  for (const std::optional<std::size_t> column : columns_) {
    if (!column) continue;
    numbers.push_back(*column);
    known.insert(file_.names()[*column]);
  }
  if (numbers.empty()) {
    throw InputError("{} has no column named after a learner, such as {}; its columns are {}",
                     file_.source(), quote(learners.front()), quote_all(file_.names()));
  }
  std::unordered_set<std::string_view> seen;
  std::vector<std::string> strangers;
  for (std::size_t column = 0; column < file_.names().size(); ++column) {
    const std::string& name = file_.names()[column];
    if (!seen.insert(name).second) {
      throw InputError("{}: two columns are named {}", file_.source(), quote(name));
    }
    if (!file_.unnamed(column) && !known.contains(name)) strangers.push_back(name);
  }
  if (!strangers.empty()) {
    note("{}: skipped, as they name no learner: {}", file_.source(), quote_all(strangers));
  }
  file_.settle_decimal(numbers);
}

std::span<const double> AwakeFile::read(const Table& table) {
  if (!file_.next()) {
    throw InputError("{}: {} has no row left for it; --awake needs one for each row",
                     table.place(table.line()), file_.source());
  }
  for (std::size_t learner = 0; learner < row_.size(); ++learner) {
    const std::optional<std::size_t> column = columns_[learner];
    if (!column) continue;
    const double value = file_.number(*column);
    if (value < 0 || value > 1) {
      throw file_.error(*column, fmt::format("a wakefulness lies from 0 to 1, not {}", value));
    }
    row_[learner] = std::isnan(value) ? 0 : value;
  }
  return row_;
}

void AwakeFile::finish(const Table& table) {
  if (!file_.next()) return;
  throw InputError("{}: {} has no row left for it; --awake needs just one for each row",
                   file_.place(file_.line()), table.source());
}

}  // namespace bregot::command
