#include "src/models/aggregator_fields.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "src/core/access.hpp"
#include "src/core/checkpoint/setting_fields.hpp"
#include "src/solvers/transport/cost_model.hpp"

namespace bregot::detail {
namespace {

using Rules = std::remove_cvref_t<decltype(Access::variant(Rule()))>;

// In the order of `Rules`.
constexpr std::array<std::string_view, std::variant_size_v<Rules>> rule_names{"auto",
                                                                              "leader",
                                                                              "mirror",
                                                                              "transport",
                                                                              "tracking",
                                                                              "transport-proximal",
                                                                              "transport-leader",
                                                                              "fixed-share",
                                                                              "boa",
                                                                              "ml-poly",
                                                                              "ml-prod",
                                                                              "ml-ewa",
                                                                              "ogd",
                                                                              "ridge",
                                                                              "uniform"};

void write_cost(const SettingWriter& put, const Cost& cost) {
  const CostModel& model = *Access::model(cost);
  std::vector<double> values = model.criteria;
  for (Index i = 0; model.kind == CostKind::matrix && i < cost.targets(); ++i) {
    for (Index j = 0; j < cost.sources(); ++j) values.push_back(model.at(i, j));
  }
  put("cost", model.name);
  put("cost_values", values);
}

Cost read_cost(const SettingReader& get, Index learners) {
  std::string name;
  std::vector<double> values;
  get("cost", name);
  get("cost_values", values);
  const Layout table{learners, std::ssize(values) / learners};
  if (name == "matrix") return matrix_cost(View<const double>(view(values, table)));
  if (name == "squared") return squared_cost(view(values, table));
  if (name == "absolute") return absolute_cost(values);
  if (name == "increase") return increase_cost(values);
  if (name != "signed") damaged("its cost is unknown");
  return signed_cost(values);
}

/// All of a rule's settings but its cost.
template <class Archive, class R>
void list_rule(const Archive& archive, R& rule) {
  if constexpr (requires { rule.divergence; }) archive("divergence", rule.divergence);
  if constexpr (requires { rule.correction; }) archive("correction", rule.correction);
  if constexpr (requires { rule.alpha; }) archive("alpha", rule.alpha);
  if constexpr (requires { rule.share; }) archive("share", rule.share);
  if constexpr (requires { rule.penalty; }) archive("penalty", rule.penalty);
  if constexpr (requires { rule.forget; }) archive("forget", rule.forget);
  if constexpr (requires { rule.rate; }) {
    std::vector<double> rates = rule.rate.values();
    archive("rate", rates);
    if constexpr (Archive::reads) rule.rate = rates.empty() ? Rate() : Rate(std::move(rates));
  }
  if constexpr (requires { rule.solver; }) {
    archive("method", rule.solver.method);
    archive("tolerance", rule.solver.tolerance);
    archive("max_iterations", rule.solver.max_iterations);
  }
}

template <std::size_t Next = 0>
Rule read_rule(const Fields& fields, Index learners) {
  if constexpr (Next == rule_names.size()) {
    throw CheckpointError("the checkpoint has a rule that this release lacks; use a newer bregot");
  } else {
    if (fields.array<std::string>("rule") != rule_names[Next])
      return read_rule<Next + 1>(fields, learners);
    using R = std::variant_alternative_t<Next, Rules>;
    const SettingReader get(fields, "rule.");
    R rule = [&] {
      if constexpr (requires(R some) { some.cost; }) {
        return R{read_cost(get, learners)};
      } else {
        return R{};
      }
    }();
    list_rule(get, rule);
    return rule;
  }
}

template <class Archive, class Options>
void list_options(const Archive& archive, Options& options) {
  archive("prior", options.prior);
  archive("loss", options.loss);
  archive("gradient", options.gradient);
  archive("seed", options.seed);
  archive("first_id", options.first_id);
  archive("criteria", options.criteria);
  archive("budgets", options.budgets);
  archive("bandit", options.bandit);
  archive("average", options.average);
  archive("delay", options.delay);
  archive("block", options.block);
  archive("levels", options.levels);
}

constexpr std::size_t member_size = 7;

std::vector<double> table_of(const MetaSettings& panel) {
  std::vector<Member> members = panel.members;
  members.push_back(panel.chair);
  std::vector<double> table;
  for (const Member& member : members) {
    table.insert(table.end(),
                 {static_cast<double>(member.scheme), member.gradient ? 1.0 : 0.0, member.forget,
                  member.rate, member.share, member.prior, member.clip});
  }
  return table;
}

MetaSettings panel_of(const std::vector<double>& table) {
  constexpr std::size_t most_members = 1024;
  const std::size_t count = table.size() / member_size;
  if (table.size() % member_size != 0 || count < 2 || count > most_members)
    damaged("its recipe has {} values", table.size());
  MetaSettings panel;
  for (std::size_t k = 0; k < count; ++k) {
    const auto row = std::span(table).subspan(k * member_size, member_size);
    const bool sound =
        std::ranges::all_of(row, [](double x) { return x >= 0 && std::isfinite(x); }) &&
        row[0] <= static_cast<double>(RuleKind::ml_prod) && row[2] < 1 && row[4] <= 1;
    if (!sound || static_cast<RuleKind>(row[0]) == RuleKind::ogd)
      damaged("member {} of its recipe is not a rule", k);
    panel.members.push_back(
        {static_cast<RuleKind>(row[0]), row[1] != 0, row[2], row[3], row[4], row[5], row[6]});
  }
  panel.chair = panel.members.back();
  panel.members.pop_back();
  return panel;
}

bool is_automatic(const Rule& rule) { return std::holds_alternative<Auto>(Access::variant(rule)); }

}  // namespace

Fields request_fields(const Request& request, const Settings& settings) {
  Fields fields;
  const Rules& rule = Access::variant(request.rule);
  fields["rule"] = std::string(rule_names.at(rule.index()));
  std::visit(
      [put = SettingWriter(fields, "rule.")](const auto& chosen) {
        list_rule(put, chosen);
        if constexpr (requires { chosen.cost; }) write_cost(put, chosen.cost);
      },
      rule);
  // Spelling out the default is no conflict; but to `Auto`, leaving it out means both.
  AggregatorOptions options = request.options;
  if (!is_automatic(request.rule)) options.gradient = settings.gradient;
  const SettingWriter put(fields, "options.");
  list_options(put, options);
  put("own_mathematics", request.custom);
  SettingWriter(fields, "")("on_bad_data", options.on_bad_data);

  if (!is_automatic(request.rule)) return fields;
  const SettingWriter configuration(fields, "recipe.");
  if (settings.panel && settings.panel->groups.empty()) {
    configuration("members", table_of(*settings.panel));
  } else {
    configuration("divergence",
                  (settings.panel ? settings.panel->groups.front() : settings).divergence);
  }
  return fields;
}

Request stored_request(const Checkpoint& checkpoint) {
  const Fields& fields = CheckpointAccess::fields(checkpoint);
  const auto size = static_cast<double>(checkpoint.size());
  const double rows = size * static_cast<double>(checkpoint.batch());
  require_backing(fields, rows);
  Request request{read_rule(fields, checkpoint.size()), {.batch = checkpoint.batch()}};
  const SettingReader get(fields, "options.");
  AggregatorOptions& options = request.options;
  list_options(get, options);
  get("own_mathematics", request.custom);
  SettingReader(fields, "")("on_bad_data", options.on_bad_data);

  if (options.block > 0)
    require_backing(fields,
                    rows * static_cast<double>(options.delay) / static_cast<double>(options.block));
  if (std::holds_alternative<Ridge>(Access::variant(request.rule)))
    require_backing(fields, rows * size);
  return request;
}

template <class Real>
Settings resolve_stored(Index learners, const Request& request, const Fields& stored) {
  if (!is_automatic(request.rule))
    return resolve<Real>(learners, request.rule, request.options, nullptr);
  const SettingReader configuration(stored, "recipe.");
  if (configuration.has("divergence")) {
    Leader leader;
    configuration("divergence", leader.divergence);
    return resolve<Real>(learners, leader, request.options, nullptr);
  }
  std::vector<double> table;
  configuration("members", table);
  Settings settings = resolve<Real>(learners, MlPoly{}, request.options, nullptr);
  settings.panel = panel_of(table);
  return settings;
}

template Settings resolve_stored<float>(Index, const Request&, const Fields&);
template Settings resolve_stored<double>(Index, const Request&, const Fields&);

bool same_configuration(const Fields& one, const Fields& other) {
  return std::ranges::all_of(
      std::array{"recipe.members", "recipe.divergence"}, [&](const char* name) {
        return one.contains(name) ? other.contains(name) && one.at(name) == other.at(name)
                                  : !other.contains(name);
      });
}

}  // namespace bregot::detail
