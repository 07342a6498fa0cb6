// A cost within one set of learners, in a checkpoint.
#pragma once

#include <string_view>
#include <vector>

#include "bregot/cost.hpp"
#include "src/core/checkpoint/setting_fields.hpp"

namespace bregot::detail {

/// The cost with that `Cost::name`, from its table or its criteria.
Cost cost_named(std::string_view name, const std::vector<double>& values, Index learners);

/// The field `name` holds the cost's own name, and `name`_values its table or its criteria.
void write_cost(const SettingWriter& put, std::string_view name, const Cost& cost);
Cost read_cost(const SettingReader& get, std::string_view name, Index learners);

}  // namespace bregot::detail
