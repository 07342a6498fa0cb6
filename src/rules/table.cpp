// The table of rules. Validation, checkpoints, the command and Python all read it.

#include "src/rules/table.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "src/core/access.hpp"
#include "src/core/require.hpp"
#include "src/rules/base_rules.hpp"

namespace bregot {
namespace detail {
namespace {

bool is_positive(double x) { return x > 0 && std::isnormal(x); }

constexpr auto numbers = std::to_array<NumericSetting>({
    {"share", "share", "What fixed-share hands back each round; tuned by default",
     "a number from 0 to 1", [](double x) { return x >= 0 && x <= 1; }},
    {"penalty", "ridge", "The penalty of ridge; tuned by default", "a positive, finite number",
     is_positive},
    {"forget", "forget", "The share of the past that a rule forgets each round; 0 by default",
     "at least 0 and below 1", [](double x) { return x >= 0 && x < 1; }},
    {"alpha", "alpha",
     "The cost up to which weight moves freely; by default a twentieth of the costs' range",
     "a positive, finite number", is_positive},
    {"trim", "trim",
     "The share of the forecasts that trimmed-mean drops at each end; 0.2 by default",
     "at least 0 and below 0.5", [](double x) { return x >= 0 && x < 0.5; }},
});

/// Calls `visit(name, member)` for each setting that a rule's struct has.
template <class R, class Visit>
void for_settings(R& rule, Visit visit) {
  if constexpr (requires { rule.cost; }) visit("cost", rule.cost);
  if constexpr (requires { rule.divergence; }) visit("divergence", rule.divergence);
  if constexpr (requires { rule.rate; }) visit("rate", rule.rate);
  if constexpr (requires { rule.correction; }) visit("correction", rule.correction);
  if constexpr (requires { rule.solver; }) visit("solver", rule.solver);
  if constexpr (requires { rule.share; }) visit("share", rule.share);
  if constexpr (requires { rule.penalty; }) visit("penalty", rule.penalty);
  if constexpr (requires { rule.forget; }) visit("forget", rule.forget);
  if constexpr (requires { rule.alpha; }) visit("alpha", rule.alpha);
  if constexpr (requires { rule.trim; }) visit("trim", rule.trim);
}

/// Where `RuleSettings` keeps a setting that is no number.
template <class T, class Settings>
auto& place_of(Settings& settings) {
  return std::get<
      std::conditional_t<std::is_const_v<Settings>, const std::optional<T>, std::optional<T>>&>(
      std::tie(settings.divergence, settings.rate, settings.correction, settings.cost,
               settings.solver));
}

template <class T>
concept Numeric = std::is_same_v<T, double> || std::is_same_v<T, std::optional<double>>;

/// `cost` is used only by a rule that has one.
template <class R>
R with_defaults([[maybe_unused]] const std::function<Cost()>& cost) {
  if constexpr (requires(R rule) { rule.cost; }) {
    return R{cost()};
  } else {
    return R{};
  }
}

template <class R>
Rule from_settings(const RuleSettings& settings) {
  R rule = with_defaults<R>([&] { return settings.cost.value(); });
  for_settings(rule, [&]<class T>(std::string_view name, T& member) {
    if constexpr (Numeric<T>) {
      if (const auto found = settings.numbers.find(name); found != settings.numbers.end())
        member = found->second;
    } else {
      member = place_of<T>(settings).value_or(member);
    }
  });
  return rule;
}

struct Entry {
  RuleInfo info;
  std::size_t alternative;  ///< Of `Rule`'s variant.
  Rule (*make)(const RuleSettings&);
  std::function<RuleConfiguration(const Rule&, const Problem&)> configure;
};

template <class R>
Entry entry(std::string_view name, std::string_view help, RuleTraits traits,
            RuleConfiguration (*configure)(const R&, const Problem&)) {
  const R example = with_defaults<R>([] { return absolute_cost(std::array{0.0}); });
  std::vector<std::string_view> settings;
  for_settings(example, [&](std::string_view setting, const auto& /*member*/) {
    settings.push_back(setting);
  });
  return {{name, help, std::move(settings), traits},
          Access::variant(Rule(example)).index(),
          from_settings<R>,
          [configure](const Rule& rule, const Problem& problem) {
            return configure(std::get<R>(Access::variant(rule)), problem);
          }};
}

template <bool Mirrors, class R>
RuleConfiguration bregman(const R& rule, const Problem& /*problem*/) {
  return {BregmanConfiguration{Mirrors}, rule.divergence, rule.rate,
          rule.correction == Correction::quadratic};
}

template <TransportRuleKind Kind, class R>
RuleConfiguration transport(const R& rule, const Problem& /*problem*/) {
  TransportConfiguration engine{Kind, rule.cost, rule.alpha};
  if constexpr (requires { rule.solver; }) engine.solver = rule.solver;
  RuleConfiguration configuration{.engine = std::move(engine), .rate = rule.rate};
  if constexpr (requires { rule.correction; })
    configuration.corrected = rule.correction == Correction::quadratic;
  return configuration;
}

template <RuleKind Kind, class R>
RuleConfiguration adaptive(const R& rule, const Problem& problem) {
  return lone_rule({.kind = Kind, .gradient = problem.gradient, .forget = rule.forget});
}

RuleConfiguration automatic(const Auto& /*rule*/, const Problem& problem) {
  // Past this, the state of its base rules would outweigh the learners' own.
  constexpr Index most_learners = Index{1} << 16;
  const AggregatorOptions& options = problem.options;
  if (!loss_of(options) || options.bandit || !options.budgets.empty() || problem.custom ||
      problem.learners > most_learners) {
    return bregman<false>(Leader{}, problem);
  }
  return automatic_grid(options);
}

RuleConfiguration ridge(const Ridge& rule, const Problem& problem) {
  const std::optional<Loss> loss = loss_of(problem.options);
  require(problem.options.levels.empty(),
          "`rule` ridge needs the square loss, so it takes no `levels`");
  require(loss == square_loss(), "`rule` ridge needs a `target` and the square loss, not {}",
          loss ? loss->name() : "losses alone");
  require(problem.options.criteria.empty(),
          "`rule` ridge has weights of either sign, so it has no spending and takes no `criteria`");
  return ridge_grid(rule);
}

const std::vector<Entry>& table() {
  using Kind = TransportRuleKind;
  static const std::vector<Entry> entries{
      entry<Auto>("auto", "combines a grid of the others; needs no settings",
                  {.budget = true, .bandit = true}, automatic),
      entry<Leader>("leader", "generalized Bayes under a divergence",
                    {.budget = true, .bandit = true}, bregman<false>),
      entry<Mirror>("mirror", "mirror descent under a divergence",
                    {.budget = true, .bandit = true, .tunes_rate = true}, bregman<true>),
      entry<Transport>("transport", "moves the prior's weight along a cost",
                       {.budget = true, .bandit = true}, transport<Kind::transport>),
      entry<Tracking>("tracking", "spreads weight along a cost each round",
                      {.bandit = true, .tunes_rate = true}, transport<Kind::tracking>),
      entry<TransportProximal>("transport-proximal", "a transport step from the last weights",
                               {.bandit = true, .needs_rate = true}, transport<Kind::proximal>),
      entry<TransportLeader>("transport-leader", "a transport step from the prior",
                             {.bandit = true, .needs_rate = true}, transport<Kind::leader>),
      entry<FixedShare>("fixed-share", "exponential weights that hand a share back",
                        {.tunes_rate = true},
                        [](const FixedShare& rule, const Problem& problem) {
                          return fixed_share_grid(rule, problem.gradient);
                        }),
      entry<Boa>("boa", "Bernstein online aggregation", {}, adaptive<RuleKind::boa>),
      entry<MlPoly>("ml-poly", "weights by the positive part of the regret", {},
                    adaptive<RuleKind::ml_poly>),
      entry<MlProd>("ml-prod", "products of 1 + rate * regret", {}, adaptive<RuleKind::ml_prod>),
      entry<MlEwa>("ml-ewa", "exponential weights, a rate for each learner", {},
                   adaptive<RuleKind::ml_ewa>),
      entry<Ogd>("ogd", "projected online gradient descent", {}, adaptive<RuleKind::ogd>),
      entry<Ridge>("ridge", "ridge regression on the forecasts",
                   {.needs_forecasts = true, .gradient = false, .draws = false}, ridge),
      entry<Uniform>(
          "uniform", "the prior, among the awake", {.gradient = false},
          [](const Uniform&, const Problem&) { return lone_rule({.kind = RuleKind::uniform}); }),
      entry<Median>("median", "the median of each round's forecasts",
                    {.needs_forecasts = true, .ranks_forecasts = true, .gradient = false},
                    [](const Median&, const Problem&) { return ranking_rule(RuleKind::median); }),
      entry<TrimmedMean>("trimmed-mean", "the mean of all but the extreme forecasts",
                         {.needs_forecasts = true, .ranks_forecasts = true, .gradient = false},
                         [](const TrimmedMean& rule, const Problem&) {
                           return ranking_rule(RuleKind::trimmed_mean, rule.trim);
                         }),
  };
  return entries;
}

const Entry& entry_of(const Rule& rule) {
  return *std::ranges::find(table(), Access::variant(rule).index(), &Entry::alternative);
}

const Entry& entry_named(std::string_view name) {
  for (const Entry& found : table()) {
    if (found.info.name == name) return found;
  }
  refuse("unknown rule '{}'; choose from {}", name,
         rules_with([](const RuleInfo&) { return true; }));
}

void require_taken(const RuleInfo& rule, std::string_view setting, bool given) {
  if (!given || rule.takes(setting)) return;
  const std::string others =
      rules_with([=](const RuleInfo& other) { return other.takes(setting); });
  refuse("`{}` has no effect with `rule` {}; use `rule` {}", setting, rule.name, others);
}

}  // namespace

RuleConfiguration configure(const Rule& rule, const Problem& problem) {
  for (const auto& [name, value] : settings_of(rule).numbers) {
    const NumericSetting& setting = *std::ranges::find(numbers, name, &NumericSetting::name);
    require(setting.allows(value), "`{}` must be {}, not {}", name, setting.range, value);
  }
  return entry_of(rule).configure(rule, problem);
}

std::string rules_with(const std::function<bool(const RuleInfo&)>& test) {
  std::string names;
  for (const RuleInfo& rule : rules()) {
    if (test(rule)) names += fmt::format("{}{}", names.empty() ? "" : ", ", rule.name);
  }
  if (const std::size_t last = names.rfind(','); last != std::string::npos)
    names.replace(last, 1, " or");
  return names;
}

}  // namespace detail

bool RuleInfo::takes(std::string_view setting) const {
  return std::ranges::count(settings, setting) > 0;
}

std::span<const RuleInfo> rules() {
  static const std::vector<RuleInfo> all = [] {
    std::vector<RuleInfo> found(detail::table().size());
    std::ranges::transform(detail::table(), found.begin(), &detail::Entry::info);
    return found;
  }();
  return all;
}

std::span<const NumericSetting> numeric_settings() { return detail::numbers; }

const RuleInfo& rule_info(std::string_view name) { return detail::entry_named(name).info; }
const RuleInfo& rule_info(const Rule& rule) { return detail::entry_of(rule).info; }

Rule make_rule(std::string_view name, const RuleSettings& settings) {
  using detail::require_taken;
  const detail::Entry& found = detail::entry_named(name);
  const RuleInfo& rule = found.info;
  require_taken(rule, "cost", settings.cost.has_value());
  require_taken(rule, "divergence", settings.divergence.has_value());
  // Spelling out that there is no fixed rate, or no correction, suits every rule.
  require_taken(rule, "rate", settings.rate && !settings.rate->automatic());
  require_taken(rule, "correction", settings.correction == Correction::quadratic);
  require_taken(rule, "solver", settings.solver.has_value());
  for (const auto& number : settings.numbers) {
    detail::require(std::ranges::count(detail::numbers, number.first, &NumericSetting::name) > 0,
                    "no rule has the numeric setting '{}'", number.first);
    require_taken(rule, number.first, true);
  }
  detail::require(settings.cost || !rule.takes("cost"), "`rule` {} needs a `cost`", name);
  return found.make(settings);
}

RuleSettings settings_of(const Rule& rule) {
  RuleSettings settings;
  const auto keep = [&]<class T>(std::string_view name, const T& member) {
    if constexpr (!detail::Numeric<T>) {
      detail::place_of<T>(settings) = member;
    } else if (const std::optional<double> number = member) {
      settings.numbers.emplace(name, *number);
    }
  };
  std::visit([&](const auto& chosen) { detail::for_settings(chosen, keep); },
             detail::Access::variant(rule));
  return settings;
}

}  // namespace bregot
