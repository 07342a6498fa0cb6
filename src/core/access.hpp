// The drivers' way into the private parts of public values.
#pragma once

#include <cstdint>
#include <memory>
#include <tuple>
#include <utility>

#include "bregot/context.hpp"
#include "bregot/cost.hpp"
#include "bregot/divergence.hpp"
#include "bregot/loss.hpp"
#include "bregot/rule.hpp"
#include "bregot/variational_rule.hpp"
#include "kernels/common/jobs.hpp"

namespace bregot::detail {

struct Access {
  static const std::shared_ptr<Backend>& backend(const Context& context) {
    return context.backend_;
  }
  static const auto& variant(const Rule& rule) { return rule.rule_; }

  static Divergence divergence(std::uint8_t family, double exponent) { return {family, exponent}; }
  static std::uint8_t family(const Divergence& divergence) { return divergence.family_; }

  static Cost cost(std::shared_ptr<const CostModel> model) { return Cost(std::move(model)); }
  static const std::shared_ptr<const CostModel>& model(const Cost& cost) { return cost.model_; }

  static Loss loss(LossKind kind, double level) { return {static_cast<std::uint8_t>(kind), level}; }
  static LossKind kind(const Loss& loss) { return static_cast<LossKind>(loss.kind_); }
  static double level(const Loss& loss) { return loss.level_; }

  static Steps steps(std::uint8_t schedule, double rate, double delay) {
    return {schedule, rate, delay};
  }
  static auto parts(const Steps& steps) {
    return std::tuple(steps.schedule_, steps.rate_, steps.delay_, steps.damped_);
  }
  static auto parts(const Constraint& constraint) {
    return std::tuple(constraint.radius_, constraint.low_, constraint.high_);
  }
};

}  // namespace bregot::detail
