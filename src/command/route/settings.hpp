#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bregot/route_log.hpp"
#include "options/common_settings.hpp"

namespace bregot::command {

struct RouteSettings : CommonSettings {
  Given model, probability, loss, score, cost;  ///< The columns, or patterns with a star.
  std::vector<std::string> features;
  std::vector<RouterModel> usual_costs;
  RouteOptions options;
  std::optional<std::string> save_path;
};

RouteSettings make_settings(const RouteArguments& given);

}  // namespace bregot::command
