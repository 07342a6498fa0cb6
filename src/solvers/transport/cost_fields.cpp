#include "src/solvers/transport/cost_fields.hpp"

#include <string>

#include "src/core/access.hpp"
#include "src/solvers/transport/cost_model.hpp"

namespace bregot::detail {

Cost cost_named(std::string_view name, const std::vector<double>& values, Index learners) {
  const Layout table{learners, std::ssize(values) / learners};
  if (name == "matrix") return matrix_cost(view(values, table));
  if (name == "squared") return squared_cost(view(values, table));
  if (name == "absolute") return absolute_cost(values);
  if (name == "increase") return increase_cost(values);
  if (name != "signed") damaged("its cost is unknown");
  return signed_cost(values);
}

void write_cost(const SettingWriter& put, std::string_view name, const Cost& cost) {
  const CostModel& model = *Access::model(cost);
  std::vector<double> values = model.criteria;
  for (Index i = 0; model.kind == CostKind::matrix && i < cost.targets(); ++i) {
    for (Index j = 0; j < cost.sources(); ++j) values.push_back(model.at(i, j));
  }
  put(name, model.name);
  put(std::string(name) + "_values", values);
}

Cost read_cost(const SettingReader& get, std::string_view name, Index learners) {
  std::string kind;
  std::vector<double> values;
  get(name, kind);
  get(std::string(name) + "_values", values);
  if (learners < 1 || std::ssize(values) % learners != 0)
    damaged("its cost has {} values for {} learners", values.size(), learners);
  return cost_named(kind, values, learners);
}

}  // namespace bregot::detail
