#include "run/learners_file.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "table/learner_rows.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

struct Field {
  std::string_view noun;  // Its option is "--" and this.
  std::size_t column;
  std::vector<double>* values;
};

}  // namespace

LearnerFacts read_learners(const LearnersFile& wanted, std::span<const std::string> learners) {
  Table table(wanted.file, Totals::keep);  // "mean" is a likely name for a learner.
  LearnerFacts facts;
  std::vector<Field> fields;
  std::vector<std::size_t> columns;
  const auto ask = [&](std::string_view noun, const std::optional<std::string>& name,
                       std::vector<double>& values) {
    if (!name) return;
    columns.push_back(table.column_named(*name, fmt::format("--{}", noun)));
    fields.push_back({noun, columns.back(), &values});
    values.resize(learners.size());
  };
  ask("prior", wanted.prior, facts.prior);
  ask("criterion", wanted.criterion, facts.criteria);
  ask("error", wanted.error, facts.errors);
  table.settle_decimal(columns);

  LearnerRows(table, learners).for_each([&](std::size_t learner) {
    for (const auto& [noun, column, values] : fields) {
      const double value = table.number(column);
      const bool weight = values == &facts.prior;
      if (std::isnan(value) || (weight && value < 0)) {
        throw table.error(column, fmt::format("the {} of {} is {}, but must be {}", noun,
                                              quote(learners[learner]),
                                              std::isnan(value) ? "missing" : table.cell(column),
                                              weight ? "0 or more" : "a number"));
      }
      (*values)[learner] = value;
    }
  });
  if (wanted.prior && std::ranges::max(facts.prior) == 0) {
    throw InputError("{}, column {}: the prior is 0 for every learner", table.source(),
                     quote(table.names()[columns.front()]));
  }
  return facts;
}

}  // namespace bregot::command
