// A checkpoint stores the members of `Auto` alone, so every other grid here is part of its format.

#include "src/rules/configurations.hpp"

#include <cmath>
#include <utility>

#include "src/core/require.hpp"

namespace bregot::detail {
namespace {

/// How fast the members with a rate forget the size of the regrets, which that rate is over.
constexpr double scale_forget = 0.01;
/// For all that no formula of opera's fixes.
constexpr double clip = 4;

MetaSettings seating(std::vector<Member> members, RuleKind chair = RuleKind::boa) {
  return {.members = std::move(members),
          .chair = {.scheme = chair, .gradient = true, .clip = clip},
          .groups = {}};
}

Settings rule_of(MetaSettings panel, const Rate& rate = {}, const Divergence& divergence = {}) {
  return {.divergence = divergence, .rate = rate, .panel = std::move(panel)};
}

void require_forget(double forget) {
  require(forget >= 0 && forget < 1, "forget must be at least 0 and below 1, not {}", forget);
}

/// `count` numbers from `first`, each `factor` times the one before.
std::vector<double> geometric(double first, double factor, int count) {
  std::vector<double> values{first};
  while (std::ssize(values) < count) values.push_back(values.back() * factor);
  return values;
}

}  // namespace

Settings lone_member(RuleKind scheme, double forget, bool gradient) {
  require_forget(forget);
  MetaSettings panel = seating({{.scheme = scheme, .gradient = gradient, .forget = forget}});
  panel.confined = scheme != RuleKind::ogd;
  return rule_of(std::move(panel), {}, scheme == RuleKind::ogd ? euclidean() : kl());
}

Settings fixed_share_panel(const FixedShare& rule, bool gradient) {
  require_forget(rule.forget);
  require(!rule.share || (*rule.share >= 0 && *rule.share <= 1),
          "the share must lie between 0 and 1, not {}", rule.share.value_or(0));
  const bool shares = rule.share != 0.0;
  require(rule.forget == 0 || !shares,
          "fixed-share forgets through its share, so it takes forget only with a share of 0");
  // With the gradient trick, higher rates make the weights chaotic.
  const std::vector<double> rates = gradient ? geometric(0.5, 2, 5) : geometric(1, 4, 5);
  std::vector<Member> members;
  for (const double share : rule.share ? std::vector{*rule.share} : geometric(1e-4, 10, 4)) {
    for (const double rate : rule.rate.automatic() ? rates : std::vector{0.0}) {
      members.push_back({.scheme = shares ? RuleKind::fixed_share : RuleKind::exponential,
                         .gradient = gradient,
                         .forget = shares ? scale_forget : rule.forget,
                         .rate = rate,
                         .share = share,
                         .clip = rate > 0 ? clip : 0});
    }
  }
  MetaSettings panel = seating(std::move(members));
  panel.confined = !shares;
  return rule_of(std::move(panel), rule.rate);
}

Settings ridge_panel(const Ridge& rule) {
  require_forget(rule.forget);
  require(!rule.penalty || (std::isnormal(*rule.penalty) && *rule.penalty > 0),
          "the ridge penalty must be positive and finite, not {}", rule.penalty.value_or(0));
  const std::vector<double> penalties =
      rule.penalty ? std::vector{*rule.penalty} : geometric(0.1, 10, 10);
  // Unlike `boa`, this chair gives no weight at all to a member that is wild.
  MetaSettings panel = seating(std::vector<Member>(penalties.size()), RuleKind::ml_poly);
  panel.ridge = RidgeSettings{penalties, !rule.penalty, rule.forget};
  panel.confined = false;
  return rule_of(std::move(panel));
}

Settings automatic_panel(std::optional<bool> gradient, bool portfolio) {
  std::vector<Member> members;
  for (const bool trick : {true, false}) {
    if (gradient == !trick) continue;
    // The rules that never forget are the safest, so the chair starts out trusting them most.
    for (const RuleKind scheme : {RuleKind::ml_poly, RuleKind::boa, RuleKind::ml_ewa}) {
      members.push_back({.scheme = scheme, .gradient = trick, .prior = trick ? 3.0 : 1.0});
    }
    members.push_back({RuleKind::ml_poly, trick, 0.1});
    for (const double rate : {1.0, 4.0}) {
      members.push_back({RuleKind::fixed_share, trick, scale_forget, rate, 0.01});
    }
    if (trick) continue;
    for (const double forget : {0.01, 0.1, 0.9}) {
      members.push_back({RuleKind::exponential, false, forget, 16});
    }
  }
  for (Member& member : members) member.clip = clip;
  if (!portfolio) return rule_of(seating(std::move(members)));

  // Prices that revert punish every rule that follows the leaders. So half the wealth starts on the
  // prior, and the chair, at rate 1, lets each member keep what it earns.
  double rest = 0;
  for (const Member& member : members) rest += member.prior;
  members.push_back({.prior = rest});
  MetaSettings panel = seating(std::move(members));
  panel.chair = {.scheme = RuleKind::exponential};
  return rule_of(std::move(panel));
}

Settings tuned_panel(const Settings& rule) {
  // At rates above 1, `mirror` swings so far that rounding decides its course.
  const std::vector<double> rates =
      rule.mirror ? geometric(std::pow(3, -7), 3, 8) : geometric(0x1p-10, 4, 8);
  Settings member = rule;
  member.rate = rates;
  member.relative = true;
  std::vector<Settings> groups{member};
  if (rule.transport && !rule.transport->alpha) {
    groups.clear();
    for (const double factor : geometric(0.5, 3, 3)) {
      member.transport->alpha = factor * rule.transport->cost.default_alpha();
      groups.push_back(member);
    }
  }
  MetaSettings panel = seating(std::vector<Member>(groups.size() * rates.size()));
  panel.groups = std::move(groups);
  return rule_of(std::move(panel));
}

Settings lagging_panel(const Settings& rule) {
  MetaSettings panel = seating({Member{}});
  panel.groups = {rule};
  return rule_of(std::move(panel), rule.rate);
}

}  // namespace bregot::detail
