// What `bregot route` prints for people.
#pragma once

#include <string>
#include <vector>

#include "bregot/route_log.hpp"
#include "output/layout.hpp"
#include "route/settings.hpp"

namespace bregot::command {

struct Routed {
  RouteEvaluation found;
  std::vector<std::string> features;
  std::string loss_name, cost_name;  ///< Of their columns.
  bool scores = false;
};

/// The summary's heading, which the report has too.
std::vector<Row> facts(const RouteSettings& settings, const Routed& outcome);

std::string summary(const RouteSettings& settings, const Routed& outcome);

}  // namespace bregot::command
