#include "src/models/aggregator_fields.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "bregot/rule_table.hpp"
#include "kernels/rules/list.hpp"
#include "src/core/access.hpp"
#include "src/core/checkpoint/setting_fields.hpp"
#include "src/core/checkpoint/stored_names.hpp"
#include "src/rules/base_rules.hpp"
#include "src/solvers/transport/cost_fields.hpp"

namespace bregot::detail {
namespace {

template <class Archive, class Solver>
void list_solver(const Archive& archive, Solver& solver) {
  archive("method", solver.method);
  archive("tolerance", solver.tolerance);
  archive("max_iterations", solver.max_iterations);
}

void write_rule(Fields& fields, const Rule& rule) {
  fields["rule"] = std::string(rule_info(rule).name);
  const SettingWriter put(fields, "rule.");
  const RuleSettings settings = settings_of(rule);
  put("divergence", settings.divergence);
  put("correction", settings.correction);
  if (settings.rate) put("rate", settings.rate->values());
  if (settings.cost) write_cost(put, "cost", *settings.cost);
  if (settings.solver) list_solver(put, *settings.solver);
  for (const auto& [name, value] : settings.numbers) put(name, value);
}

Rule read_rule(const Fields& fields, Index learners) {
  const auto& name = fields.array<std::string>("rule");
  if (std::ranges::count(rules(), name, &RuleInfo::name) == 0) {
    throw CheckpointError("the checkpoint has a rule that this release lacks; use a newer bregot");
  }
  const SettingReader get(fields, "rule.");
  RuleSettings settings;
  for (const std::string_view setting : rule_info(name).settings) {
    if (setting == "divergence") {
      get(setting, settings.divergence.emplace());
    } else if (setting == "correction") {
      get(setting, settings.correction.emplace());
    } else if (setting == "rate") {
      std::vector<double> rates;
      get(setting, rates);
      if (!rates.empty()) settings.rate = std::move(rates);
    } else if (setting == "cost") {
      settings.cost = read_cost(get, setting, learners);
    } else if (setting == "solver") {
      list_solver(get, settings.solver.emplace());
    } else if (get.has(setting)) {
      get(setting, settings.numbers[std::string(setting)]);
    }
  }
  return make_rule(name, settings);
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
  // These have no field while they are off.
  const auto in_use = [&](std::string_view name, bool on) {
    if constexpr (Archive::reads) on = archive.has(name);
    return on;
  };
  if (in_use("intervals", !options.intervals.empty())) archive("intervals", options.intervals);
  if (in_use("debias", options.debias)) archive("debias", options.debias);
}

/// The numbers that store one `BaseRule`.
constexpr std::size_t rule_size = 7;

std::vector<double> table_of(const AdaptiveConfiguration& adaptive) {
  std::vector<BaseRule> all = adaptive.base_rules;
  all.push_back(adaptive.meta_rule);
  std::vector<double> table;
  for (const BaseRule& rule : all) {
    table.insert(table.end(), {static_cast<double>(rule.kind), rule.gradient ? 1.0 : 0.0,
                               rule.forget, rule.rate, rule.share, rule.prior, rule.clip});
  }
  return table;
}

/// Whether `Auto` can have had a rule of that number in that role.
bool auto_may_use(double kind, bool as_meta_rule) {
  const auto is = [=](RuleKind known) { return kind == static_cast<double>(known); };
  if (is(RuleKind::ml_poly) || is(RuleKind::exponential) || is(RuleKind::boa)) return true;
  return !as_meta_rule && (is(RuleKind::uniform) || is(RuleKind::fixed_share) ||
                           is(RuleKind::ml_ewa) || is(RuleKind::ml_prod));
}

AdaptiveConfiguration adaptive_of(const std::vector<double>& table) {
  constexpr std::size_t most_rules = 1024;
  const std::size_t count = table.size() / rule_size;
  if (table.size() % rule_size != 0 || count < 2 || count > most_rules)
    damaged("its base rules have {} values", table.size());
  AdaptiveConfiguration adaptive;
  for (std::size_t k = 0; k < count; ++k) {
    const auto row = std::span(table).subspan(k * rule_size, rule_size);
    const bool last = k + 1 == count;
    const bool sound =
        std::ranges::all_of(row, [](double x) { return x >= 0 && std::isfinite(x); }) &&
        auto_may_use(row[0], last) && row[2] < 1 && row[4] <= 1;
    if (!sound) damaged("its base rule {} is not a rule", k);
    (last ? adaptive.meta_rule : adaptive.base_rules.emplace_back()) = BaseRule{
        static_cast<RuleKind>(row[0]), row[1] != 0, row[2], row[3], row[4], row[5], row[6]};
  }
  return adaptive;
}

void write_grid(const SettingWriter& put, const MetaConfiguration& meta) {
  std::vector<double> alphas;
  alphas.reserve(meta.groups.size());
  for (const RuleConfiguration& group : meta.groups) {
    alphas.push_back(std::get<TransportConfiguration>(group.engine).alpha.value_or(0));
  }
  put(stored::grid_alphas, alphas);
  put(stored::grid_rates, meta.groups.front().rate.values());
  put(stored::grid_meta_kind, meta.meta_rule.kind);
  put(stored::grid_meta_forget, meta.meta_rule.forget);
}

/// A tuned `tracking`, on the grid that the checkpoint began with.
RuleConfiguration on_stored_grid(const RuleConfiguration& today, const SettingReader& get) {
  constexpr std::size_t most = 32;
  const RuleConfiguration& rule = std::get<MetaConfiguration>(today.engine).groups.front();
  TrackingGrid grid = first_tracking_grid(std::get<TransportConfiguration>(rule.engine).cost);
  if (!get.has(stored::grid_alphas)) return tuned(rule, grid);
  BaseRule& meta = grid.meta_rule;
  get(stored::grid_meta_kind, meta.kind);
  get(stored::grid_meta_forget, meta.forget);
  const bool sound =
      auto_may_use(static_cast<double>(meta.kind), true) && meta.forget >= 0 && meta.forget < 1;
  if (!sound) damaged("its meta-rule is not a rule");
  get(stored::grid_alphas, grid.alphas);
  get(stored::grid_rates, grid.rates);
  for (const std::vector<double>* values : {&grid.alphas, &grid.rates}) {
    if (values->empty() || values->size() > most) damaged("its grid has {} values", values->size());
  }
  return tuned(rule, grid);
}

bool is_automatic(const Rule& rule) { return std::holds_alternative<Auto>(Access::variant(rule)); }

}  // namespace

Fields request_fields(const Request& request, const RuleConfiguration& configuration) {
  Fields fields;
  write_rule(fields, request.rule);
  // Spelling out the default is no conflict; but to `Auto`, leaving it out means both.
  AggregatorOptions options = request.options;
  if (!is_automatic(request.rule)) options.gradient = configuration.gradient;
  const SettingWriter put(fields, "options.");
  list_options(put, options);
  if (options.switching) write_cost(put, "switching", *options.switching);
  put(stored::custom_maths, request.custom);

  // These may differ between a checkpoint and the object that restores it.
  const SettingWriter put_changeable(fields, "");
  put_changeable("on_bad_data", options.on_bad_data);
  if (options.allow_missing) put_changeable("allow_missing", true);
  put_changeable("calibrate", options.calibrate);
  if (tunes_alpha(request.rule))
    write_grid(put_changeable, std::get<MetaConfiguration>(configuration.engine));
  if (!is_automatic(request.rule)) return fields;
  if (const auto* adaptive = std::get_if<AdaptiveConfiguration>(&configuration.engine)) {
    put_changeable(stored::auto_rules, table_of(*adaptive));
  } else {
    const auto* delayed = std::get_if<MetaConfiguration>(&configuration.engine);
    put_changeable(stored::auto_divergence,
                   (delayed != nullptr ? delayed->groups.front() : configuration).divergence);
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
  if (get.has("switching")) options.switching = read_cost(get, "switching", checkpoint.size());
  get(stored::custom_maths, request.custom);
  const SettingReader get_loose(fields, "");
  get_loose("on_bad_data", options.on_bad_data);
  get_loose("calibrate", options.calibrate);
  if (get_loose.has("allow_missing")) get_loose("allow_missing", options.allow_missing);

  if (options.block > 0)
    require_backing(fields,
                    rows * static_cast<double>(options.delay) / static_cast<double>(options.block));
  if (std::holds_alternative<Ridge>(Access::variant(request.rule)))
    require_backing(fields, rows * size);
  return request;
}

template <class Real>
RuleConfiguration resolve_stored(Index learners, const Request& request, const Fields& fields) {
  const SettingReader get(fields, "");
  if (!is_automatic(request.rule)) {
    const RuleConfiguration today = resolve<Real>(learners, request.rule, request.options, nullptr);
    return tunes_alpha(request.rule) ? on_stored_grid(today, get) : today;
  }
  if (get.has(stored::auto_divergence)) {
    Leader leader;
    get(stored::auto_divergence, leader.divergence);
    return resolve<Real>(learners, leader, request.options, nullptr);
  }
  std::vector<double> table;
  get(stored::auto_rules, table);
  RuleConfiguration configuration = resolve<Real>(learners, MlPoly{}, request.options, nullptr);
  AdaptiveConfiguration adaptive = adaptive_of(table);
  adaptive.guarded = suits_guard(request.options);
  configuration.engine = std::move(adaptive);
  return configuration;
}

template RuleConfiguration resolve_stored<float>(Index, const Request&, const Fields&);
template RuleConfiguration resolve_stored<double>(Index, const Request&, const Fields&);

bool same_configuration(const Fields& one, const Fields& other) {
  return std::ranges::all_of(
      std::array{stored::auto_rules, stored::auto_divergence, stored::grid_alphas,
                 stored::grid_rates, stored::grid_meta_kind, stored::grid_meta_forget},
      [&](std::string_view name) {
        const auto first = one.find(name);
        const auto second = other.find(name);
        return first == one.end() ? second == other.end()
                                  : second != other.end() && *first == *second;
      });
}

}  // namespace bregot::detail
