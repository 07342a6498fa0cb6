#include "run/rule_settings.hpp"

#include <array>
#include <map>

#include "options/values.hpp"

namespace bregot::command {
namespace {

Rate parse_rate(const Given& given) {
  if (!given || *given == "auto") return {};
  if (const auto rate = parse_finite(*given); rate && *rate > 0) return *rate;
  throw InputError("--rate must be auto or a finite number above 0, not {}", quote(*given));
}

/// The rule named, or else the simplest that uses the options given.
const RuleInfo& find_rule(const RunArguments& given, const RuleSettings& settings) {
  const bool tuned = settings.divergence || !settings.rate.value_or(Rate()).automatic() ||
                     settings.correction == Correction::quadratic;
  const std::string name =
      given.rule.value_or(settings.cost ? "transport" : (tuned ? "leader" : "auto"));
  std::vector<std::string> names;
  for (const RuleInfo& rule : rules()) {
    if (rule.name == name) return rule;
    names.emplace_back(rule.name);
  }
  throw InputError("--rule must be one of {}, not {}", quote_all(names), quote(name));
}

/// Calls `check`, and spells what its error has in backquotes as flags.
template <class Check>
auto in_flags(const Check& check) try {
  return check();
} catch (const ArgumentError& error) {
  std::map<std::string_view, std::string_view> flags{{"bandit", "feedback bandit"},
                                                     {"cost", "cost NAME or --cost-matrix FILE"},
                                                     {"criteria", "criterion"},
                                                     {"levels", "quantiles"}};
  for (const NumericSetting& setting : numeric_settings())
    flags.emplace(setting.name, setting.flag);
  std::string text;
  std::string_view rest = error.what();
  for (bool quoted = false; !rest.empty(); quoted = !quoted) {
    const std::string_view piece = rest.substr(0, rest.find('`'));
    text += quoted ? fmt::format("--{}", flags.try_emplace(piece, piece).first->second) : piece;
    rest.remove_prefix(std::min(piece.size() + 1, rest.size()));
  }
  throw InputError("{}", text);
}

}  // namespace

std::optional<double> RuleChoice::number(std::string_view name) const {
  const auto found = settings.numbers.find(name);
  return found == settings.numbers.end() ? std::nullopt : std::optional(found->second);
}

std::string RuleChoice::description() const {
  std::string text(info->name);
  if (settings.divergence) text += ", " + settings.divergence->name() + " divergence";
  if (info->takes("rate")) {
    text +=
        tunes_rate() ? ", tuned rate" : (has_fixed_rate() ? ", fixed rate" : ", automatic rate");
  }
  for (const NumericSetting& setting : numeric_settings()) {
    const std::string_view name = setting.name;
    const std::optional<double> value = number(name);
    if (!info->takes(name) || name == "alpha") continue;  // The cost's line has that.
    if (!value) {
      text += fmt::format(", tuned {}", name);
    } else if (name != "forget" || *value > 0) {
      text += fmt::format(", {} {}", name == "forget" ? "forgetting" : name, *value);
    }
  }
  if (corrected()) text += ", quadratic correction";
  return bandit ? text + ", bandit feedback" : text;
}

Rule RuleChoice::make(const std::optional<Cost>& cost) const {
  RuleSettings whole = settings;
  whole.cost = cost;
  return make_rule(info->name, whole);
}

void RuleChoice::validate(const AggregatorOptions& options) const {
  in_flags([&] { bregot::validate(make(settings.cost), options); });
}

RuleChoice choose_rule(const RunArguments& given) {
  RuleSettings settings{.rate = parse_rate(given.rate)};
  if (given.divergence)
    settings.divergence = parse_named<Divergence>("--divergence", given.divergence);
  settings.correction =
      choose<Correction>("--correction", given.correction,
                         {{"none", Correction::none}, {"quadratic", Correction::quadratic}});
  if (given.cost || given.cost_matrix) settings.cost = absolute_cost(std::array{0.0});
  for (const NumericSetting& setting : numeric_settings()) {
    const Given& text = given.numbers.at(std::string(setting.name));
    if (!text) continue;
    const std::optional<double> value = parse_finite(*text);
    if (!value || !setting.allows(*value)) {
      throw InputError("--{} must be {}, not {}", setting.flag, setting.range, quote(*text));
    }
    settings.numbers.emplace(setting.name, *value);
  }

  const RuleInfo& rule = find_rule(given, settings);
  const bool bandit =
      choose<bool>("--feedback", given.feedback, {{"full", false}, {"bandit", true}})
          .value_or(false);
  // As the library's Auto chooses, so that naming the rule or a rate changes nothing else.
  if (bandit && !settings.divergence && rule.takes("divergence"))
    settings.divergence = tsallis(0.5);
  if (bandit && !settings.correction) settings.correction = Correction::none;
  return {&rule, settings_of(in_flags([&] { return make_rule(rule.name, settings); })), bandit};
}

}  // namespace bregot::command
