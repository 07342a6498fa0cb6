// A variational learner's rules and options in a checkpoint.
#pragma once

#include <span>
#include <vector>

#include "bregot/variational.hpp"
#include "src/core/checkpoint/fields.hpp"

namespace bregot::detail {

/// A setting that is there only if `auto` keeps its candidates, and then has their number.
inline constexpr const char* candidates_field = "options.candidates";

Fields variational_fields(std::span<const VariationalRule> rules,
                          const VariationalLinearOptions& options);
Fields variational_fields(std::span<const VariationalRule> rules,
                          const VariationalModelOptions& options);

std::vector<VariationalRule> stored_rules(const Checkpoint& checkpoint);
VariationalLinearOptions stored_linear_options(const Checkpoint& checkpoint);
VariationalModelOptions stored_model_options(const Checkpoint& checkpoint);

}  // namespace bregot::detail
