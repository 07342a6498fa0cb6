#include "run/rule_settings.hpp"

#include "options/values.hpp"

namespace bregot::command {
namespace {

Rate parse_rate(const Given& given) {
  if (!given || *given == "auto") return {};
  if (const auto rate = parse_finite(*given); rate && *rate > 0) return *rate;
  throw InputError("--rate must be auto or a finite number above 0, not {}", quote(*given));
}

std::optional<double> parse_share(const Given& given) {
  if (!given) return std::nullopt;
  if (const auto share = parse_finite(*given); share && *share >= 0 && *share <= 1) return share;
  throw InputError("--share must be a number from 0 to 1, not {}", quote(*given));
}

/// The simplest rule that uses the options given.
std::string implied_rule(const RunArguments& given, const Rate& rate) {
  if (given.cost || given.cost_matrix) return "transport";
  const bool tuned = given.divergence || !rate.automatic() || given.correction == "quadratic";
  return tuned ? "leader" : "auto";
}

void refuse_forecasting_options(const RunArguments& given, const RuleSettings& rule) {
  const std::string with = "with --rule " + rule.word;
  const bool shares = rule.name == RuleName::fixed_share;
  refuse_unused("--share", given.share && !shares, with + "; use --rule fixed-share");
  refuse_unused("--ridge", given.ridge && rule.name != RuleName::ridge,
                with + "; use --rule ridge");
  refuse_unused("--forget", given.forget && (!rule.forecasting() || rule.name == RuleName::uniform),
                with + "; use --rule ml-poly, boa, ml-prod, ml-ewa, ogd or ridge");
  if (shares && rule.forget > 0 && rule.share != 0) {
    throw InputError(
        "--rule fixed-share forgets by sharing; it takes --forget only with --share 0");
  }
  refuse_unused("--gradient", given.gradient && !rule.takes_gradient(), with);
  refuse_unused(given.delay ? "--delay" : "--block",
                (given.delay || given.block) && rule.name == RuleName::uniform, with);
  if (rule.forecasting() && (given.budget || rule.bandit)) {
    throw InputError("--rule {} takes no {}; use --rule auto, leader or mirror", rule.word,
                     given.budget ? "--budget" : "--feedback bandit");
  }
}

void refuse_what_is_ignored(const RunArguments& given, const RuleSettings& rule) {
  const std::string with = "with --rule " + rule.word;
  refuse_forecasting_options(given, rule);
  if (given.budget && rule.takes_cost() && rule.name != RuleName::transport) {
    throw InputError("--rule {} cannot keep to a --budget; use --rule transport", rule.word);
  }
  if (rule.takes_cost()) {
    refuse_unused("--divergence", given.divergence.has_value(), with + ", which uses the cost");
    refuse_unused("--correction", rule.corrected() && rule.name == RuleName::tracking, with);
    return;
  }
  refuse_unused(given.cost ? "--cost" : "--cost-matrix", given.cost || given.cost_matrix,
                with + "; use --rule transport");
  refuse_unused("--alpha", given.alpha.has_value(), "without --cost or --cost-matrix");
  if (rule.takes_divergence()) return;
  const std::string unless = with + "; use --rule leader";
  refuse_unused("--divergence", given.divergence.has_value(), unless);
  refuse_unused("--rate", !rule.rate.automatic() && !rule.takes_rate(), unless);
  refuse_unused("--correction", rule.corrected(), unless);
}

void require_what_is_needed(const RunArguments& given, const RuleSettings& rule) {
  if (rule.takes_cost() && !given.cost && !given.cost_matrix) {
    throw InputError("--rule {} needs --cost NAME or --cost-matrix FILE", rule.word);
  }
  if (rule.bandit && rule.corrected()) {
    throw InputError(
        "--correction quadratic needs every loss, and --feedback bandit sees only one");
  }
  const bool fixed = rule.solves_steps();
  if (rule.rate.automatic() && (fixed || rule.corrected())) {
    throw InputError("{} needs a fixed rate, such as --rate 0.1",
                     fixed ? "--rule " + rule.word : "--correction quadratic");
  }
  if (rule.tunes_rate() && (rule.bandit || given.budget)) {
    throw InputError("with {}, --rule {} needs a fixed rate, such as --rate 0.1",
                     rule.bandit ? "--feedback bandit" : "--budget", rule.word);
  }
}

/// ", share 0.01" or ", tuned share".
std::string setting(std::string_view name, std::optional<double> value) {
  return value ? fmt::format(", {} {}", name, *value) : fmt::format(", tuned {}", name);
}

Rule rule_without_cost(const RuleSettings& rule) {
  const double forget = rule.forget.value_or(0);
  switch (rule.name) {
    case RuleName::leader:
      return Leader{rule.divergence, rule.rate, rule.correction};
    case RuleName::mirror:
      return Mirror{rule.divergence, rule.rate, rule.correction};
    case RuleName::fixed_share:
      return FixedShare{rule.rate, rule.share, forget};
    case RuleName::boa:
      return Boa{forget};
    case RuleName::ml_poly:
      return MlPoly{forget};
    case RuleName::ml_prod:
      return MlProd{forget};
    case RuleName::ml_ewa:
      return MlEwa{forget};
    case RuleName::ogd:
      return Ogd{forget};
    case RuleName::ridge:
      return Ridge{rule.penalty, forget};
    case RuleName::uniform:
      return Uniform{};
    default:
      return Auto{};
  }
}

}  // namespace

std::string RuleSettings::description() const {
  std::string text = word;
  if (takes_divergence()) text += ", " + divergence.name() + " divergence";
  if (tunes_rate()) {
    text += ", tuned rate";
  } else if (takes_rate()) {
    text += rate.automatic() ? ", automatic rate" : ", fixed rate";
  }
  if (name == RuleName::fixed_share) text += setting("share", share);
  if (name == RuleName::ridge) text += setting("penalty", penalty);
  if (forget) text += setting("forgetting", forget);
  if (corrected()) text += ", quadratic correction";
  return bandit ? text + ", bandit feedback" : text;
}

RuleSettings make_rule_settings(const RunArguments& given) {
  RuleSettings rule;
  rule.bandit = choose<bool>("--feedback", given.feedback, {{"full", false}, {"bandit", true}})
                    .value_or(false);
  // As the library's Auto chooses, so that naming the rule or a rate changes nothing else.
  rule.divergence = rule.bandit && !given.divergence
                        ? tsallis(0.5)
                        : parse_named<Divergence>("--divergence", given.divergence);
  rule.rate = parse_rate(given.rate);
  rule.alpha = above_zero("--alpha", given.alpha);
  rule.share = parse_share(given.share);
  rule.penalty = above_zero("--ridge", given.ridge);
  rule.forget = parse_forget(given.forget);
  rule.word = given.rule.value_or(implied_rule(given, rule.rate));
  rule.name = choose<RuleName>("--rule", rule.word,
                               {{"auto", RuleName::automatic},
                                {"leader", RuleName::leader},
                                {"mirror", RuleName::mirror},
                                {"transport", RuleName::transport},
                                {"tracking", RuleName::tracking},
                                {"transport-proximal", RuleName::transport_proximal},
                                {"transport-leader", RuleName::transport_leader},
                                {"fixed-share", RuleName::fixed_share},
                                {"boa", RuleName::boa},
                                {"ml-poly", RuleName::ml_poly},
                                {"ml-prod", RuleName::ml_prod},
                                {"ml-ewa", RuleName::ml_ewa},
                                {"ogd", RuleName::ogd},
                                {"ridge", RuleName::ridge},
                                {"uniform", RuleName::uniform}})
                  .value_or(RuleName::automatic);
  rule.correction =
      choose<Correction>("--correction", given.correction,
                         {{"none", Correction::none}, {"quadratic", Correction::quadratic}})
          .value_or(rule.solves_steps() && !rule.bandit ? Correction::quadratic : Correction::none);
  refuse_what_is_ignored(given, rule);
  require_what_is_needed(given, rule);
  return rule;
}

Rule make_rule(const RuleSettings& rule, const std::optional<Cost>& cost) {
  if (!cost) return rule_without_cost(rule);
  switch (rule.name) {
    case RuleName::tracking:
      return Tracking{*cost, rule.alpha, rule.rate};
    case RuleName::transport_proximal:
      return TransportProximal{*cost, rule.alpha, rule.rate, rule.correction};
    case RuleName::transport_leader:
      return TransportLeader{*cost, rule.alpha, rule.rate, rule.correction};
    default:
      return Transport{*cost, rule.alpha, rule.rate, rule.correction};
  }
}

}  // namespace bregot::command
