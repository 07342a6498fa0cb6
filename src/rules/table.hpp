// The library's own side of the table of rules.
#pragma once

#include <functional>
#include <string>

#include "bregot/rule_table.hpp"
#include "src/rules/configuration.hpp"

namespace bregot::detail {

/// Checks the rule's numeric settings too.
RuleConfiguration configure(const Rule& rule, const Problem& problem);

/// The names of the rules that pass a test, as "a, b or c".
std::string rules_with(const std::function<bool(const RuleInfo&)>& test);

}  // namespace bregot::detail
