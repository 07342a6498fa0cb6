// The rows of a log or a full table, in memory and in time order.
#pragma once

#include <cstddef>
#include <vector>

#include "bregot/route_log.hpp"
#include "route/roles.hpp"

namespace bregot::command {

struct RouteRows {
  std::vector<RouterModel> models;
  std::vector<std::size_t> lines;
  std::vector<Index> ran;  ///< This and `probabilities` are only for a log.
  std::vector<double> probabilities, losses, costs, features;

  [[nodiscard]] RouteLog as_log() const;
  [[nodiscard]] RouteTable as_table() const;
};

RouteRows read_route_rows(Table& table, const RouteRoles& roles, const RouteSettings& settings);

}  // namespace bregot::command
