// The value of --budget.
#pragma once

#include <string_view>
#include <vector>

namespace bregot::command {

/// Numbers and ranges, `LOW:HIGH:COUNT` or `LOW:HIGH:COUNT:log`, joined by commas. The budgets are
/// distinct, and in the order given.
std::vector<double> parse_budgets(std::string_view text);

}  // namespace bregot::command
