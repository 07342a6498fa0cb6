// The list of the rules that run in a `MetaJob`. The host includes it for the kinds alone.
//
// A rule is a struct on `RuleDefaults`, with `weights` and, if it learns, `update`.

#ifndef BREGOT_RULE_KINDS
#define BREGOT_RULE_KINDS

#include <cstdint>

namespace bregot::detail {

/// Checkpoints store these numbers, so a new kind goes last.
enum class RuleKind : std::uint8_t {
  uniform,
  ml_poly,
  fixed_share,
  ogd,
  exponential,
  ml_ewa,
  boa,
  ml_prod,
  median,
  trimmed_mean,
};

/// How many arrays a rule keeps, as checkpoints store them.
constexpr int arrays_of(RuleKind kind) {
  return kind == RuleKind::boa || kind == RuleKind::ml_prod ? 3 : 2;
}

}  // namespace bregot::detail

#endif

#if defined(BREGOT_TARGET) && defined(BREGOT_RULES_LIST_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_LIST_HPP
#undef BREGOT_RULES_LIST_HPP
#else
#define BREGOT_RULES_LIST_HPP
#endif

#include "kernels/rules/boa.hpp"
#include "kernels/rules/exponential.hpp"
#include "kernels/rules/fixed_share.hpp"
#include "kernels/rules/median.hpp"
#include "kernels/rules/ml_ewa.hpp"
#include "kernels/rules/ml_poly.hpp"
#include "kernels/rules/ml_prod.hpp"
#include "kernels/rules/ogd.hpp"
#include "kernels/rules/trimmed_mean.hpp"
#include "kernels/rules/uniform.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

/// Calls `use` with the rule of that kind.
template <class Use>
BREGOT_HOT void with_rule(RuleKind kind, const Use use) {
  switch (kind) {
    case RuleKind::uniform:
      return use(Uniform{});
    case RuleKind::ml_poly:
      return use(MlPoly{});
    case RuleKind::fixed_share:
      return use(FixedShare{});
    case RuleKind::ogd:
      return use(Ogd{});
    case RuleKind::exponential:
      return use(Exponential{});
    case RuleKind::ml_ewa:
      return use(MlEwa{});
    case RuleKind::boa:
      return use(Boa{});
    case RuleKind::ml_prod:
      return use(MlProd{});
    case RuleKind::median:
      return use(Median{});
    case RuleKind::trimmed_mean:
      return use(TrimmedMean{});
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
