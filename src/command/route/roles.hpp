// What the columns of a log or a full table are for.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "route/settings.hpp"
#include "table/table.hpp"

namespace bregot::command {

struct RouteRoles {
  /// Where a loss and its cost stand: once in a log, and for each model in a full table.
  struct Outcome {
    std::string model;
    std::size_t loss = 0;
    std::optional<std::size_t> cost;
  };
  struct Decision {
    std::size_t model = 0;
    std::size_t probability = 0;
  };

  std::optional<Decision> decision;  ///< Only in a log.
  std::vector<Outcome> outcomes;
  std::vector<std::size_t> features;  ///< Only those of --features, in that order.
  std::string loss_name, cost_name;   ///< A column or a pattern. The second may be empty.
  bool scores = false;

  /// All that are read as numbers.
  [[nodiscard]] std::vector<std::size_t> numeric() const;
};

/// Those of --usual-cost come first, and then the rest by name, with "2" before "10". So neither
/// the order of the columns nor that of the rows moves a model's index.
struct ModelOrder {
  std::size_t given = 0;  ///< Its place in --usual-cost, or the end of that.
  std::size_t digits = 0;
  std::string_view name;

  auto operator<=>(const ModelOrder&) const = default;
};
ModelOrder model_order(std::string_view name, const RouteSettings& settings);

/// Notes the columns of numbers that have no role.
RouteRoles find_roles(const Table& table, const RouteSettings& settings);

}  // namespace bregot::command
