// A variational learner's rules and options in a checkpoint.
#pragma once

#include <span>
#include <vector>

#include "bregot/variational.hpp"
#include "src/core/checkpoint/fields.hpp"

namespace bregot::detail {

Fields variational_fields(std::span<const VariationalRule> rules,
                          const VariationalLinearOptions& options);
Fields variational_fields(std::span<const VariationalRule> rules,
                          const VariationalModelOptions& options);

std::vector<VariationalRule> stored_rules(const Checkpoint& checkpoint);
VariationalLinearOptions stored_linear_options(const Checkpoint& checkpoint);
VariationalModelOptions stored_model_options(const Checkpoint& checkpoint);

}  // namespace bregot::detail
