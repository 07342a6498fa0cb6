#include "src/models/variational/fields.hpp"

#include <array>
#include <cmath>

#include "kernels/variational/job.hpp"
#include "src/core/access.hpp"
#include "src/core/checkpoint/setting_fields.hpp"

namespace bregot::detail {
namespace {

/// Each is a field with a number for each rule, in the order of `numbers_of`.
constexpr std::array<std::string_view, 12> columns{
    "update", "schedule", "rate", "delay", "damped",          "prior_scale",
    "forget", "radius",   "low",  "high",  "one_against_all", "positive"};
using Numbers = std::array<double, columns.size()>;

Numbers numbers_of(const VariationalRule& rule) {
  const auto [schedule, rate, delay, damped] = Access::parts(rule.steps);
  const auto [radius, low, high] = Access::parts(rule.constraint);
  return {static_cast<double>(rule.update),
          static_cast<double>(schedule),
          rate,
          delay,
          damped ? 1.0 : 0.0,
          rule.prior_scale,
          rule.forget,
          radius,
          low,
          high,
          rule.positive ? 1.0 : 0.0,
          rule.positive.value_or(0)};
}

VariationalRule rule_of(const Numbers& numbers) {
  const auto [update, schedule, rate, delay, damped, scale, forget, radius, low, high, against,
              positive] = numbers;
  const bool exists = update >= 0 && update <= static_cast<double>(Update::automatic) &&
                      schedule >= 0 && schedule <= static_cast<double>(Schedule::strongly_convex) &&
                      delay >= 0 && delay <= 1e18;
  if (!exists) damaged("it has a variational rule that does not exist");
  VariationalRule rule{
      static_cast<Update>(update), Access::steps(static_cast<std::uint8_t>(schedule), rate, delay),
      scale, forget, std::isinf(radius) ? Constraint::box(low, high) : Constraint::ball(radius)};
  if (damped != 0) rule.steps = rule.steps.damped();
  if (against != 0) rule.positive = positive;
  return rule;
}

template <class Archive, class Options>
void list_variational_options(const Archive& archive, Options& options) {
  if constexpr (requires { options.loss; }) {
    archive("loss", options.loss);
    archive("standardize", options.standardize);
    archive("intercept", options.intercept);
    archive("allow_missing", options.allow_missing);
    archive("full_covariance", options.full_covariance);
    archive("sparse_entries", options.sparse_entries);
  } else {
    archive("samples", options.samples);
    archive("seed", options.seed);
    archive("first_id", options.first_id);
    archive("centre", options.centre);
  }
}

template <class Options>
Fields fields_of(std::span<const VariationalRule> rules, const Options& options) {
  Fields fields;
  std::array<std::vector<double>, columns.size()> table;
  for (const VariationalRule& rule : rules) {
    const Numbers numbers = numbers_of(rule);
    for (std::size_t k = 0; k < columns.size(); ++k) table.at(k).push_back(numbers.at(k));
  }
  const SettingWriter put(fields, "rule.");
  for (std::size_t k = 0; k < columns.size(); ++k) put(columns.at(k), table.at(k));
  // For people, and so that a conflict is told by name.
  fields["rule"] = std::string(name_of(rules.front().update));
  list_variational_options(SettingWriter(fields, "options."), options);
  SettingWriter(fields, "")("on_bad_data", options.on_bad_data);
  return fields;
}

template <class Options>
Options options_of(const Checkpoint& checkpoint) {
  const Fields& fields = CheckpointAccess::fields(checkpoint);
  require_backing(fields,
                  static_cast<double>(checkpoint.size()) * static_cast<double>(checkpoint.batch()));
  Options options{.batch = checkpoint.batch()};
  list_variational_options(SettingReader(fields, "options."), options);
  SettingReader(fields, "")("on_bad_data", options.on_bad_data);
  return options;
}

}  // namespace

Fields variational_fields(std::span<const VariationalRule> rules,
                          const VariationalLinearOptions& options) {
  return fields_of(rules, options);
}

Fields variational_fields(std::span<const VariationalRule> rules,
                          const VariationalModelOptions& options) {
  return fields_of(rules, options);
}

std::vector<VariationalRule> stored_rules(const Checkpoint& checkpoint) {
  const SettingReader get(CheckpointAccess::fields(checkpoint), "rule.");
  std::vector<Numbers> table;
  for (std::size_t k = 0; k < columns.size(); ++k) {
    std::vector<double> column;
    get(columns.at(k), column);
    if (k == 0) table.resize(column.size());
    if (column.empty() || column.size() != table.size())
      damaged("a rule lacks its {}", columns.at(k));
    for (std::size_t row = 0; row < table.size(); ++row) table[row].at(k) = column[row];
  }
  std::vector<VariationalRule> rules;
  rules.reserve(table.size());
  for (const Numbers& numbers : table) rules.push_back(rule_of(numbers));
  return rules;
}

VariationalLinearOptions stored_linear_options(const Checkpoint& checkpoint) {
  auto options = options_of<VariationalLinearOptions>(checkpoint);
  const bool chooses = CheckpointAccess::fields(checkpoint).contains(candidates_field);
  if (options.full_covariance || chooses) {
    require_backing(CheckpointAccess::fields(checkpoint),
                    std::pow(static_cast<double>(checkpoint.size()), 2) *
                        static_cast<double>(checkpoint.batch()));
  }
  return options;
}

VariationalModelOptions stored_model_options(const Checkpoint& checkpoint) {
  return options_of<VariationalModelOptions>(checkpoint);
}

}  // namespace bregot::detail
