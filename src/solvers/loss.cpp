#include "bregot/loss.hpp"

#include <array>
#include <cstddef>

#include "src/core/access.hpp"
#include "src/core/require.hpp"

namespace bregot {
namespace {

using detail::Access;
using detail::LossKind;

// In the order of LossKind.
constexpr std::array<std::string_view, 8> names{"square", "absolute", "percentage", "pinball",
                                                "hinge",  "logistic", "log",        "log-wealth"};

}  // namespace

Loss square_loss() { return Access::loss(LossKind::square, 0); }
Loss absolute_loss() { return Access::loss(LossKind::absolute, 0); }
Loss percentage_loss() { return Access::loss(LossKind::percentage, 0); }
Loss hinge_loss() { return Access::loss(LossKind::hinge, 0); }
Loss logistic_loss() { return Access::loss(LossKind::logistic, 0); }
Loss log_loss() { return Access::loss(LossKind::log, 0); }
Loss log_wealth_loss() { return Access::loss(LossKind::log_wealth, 0); }

Loss pinball_loss(double level) {
  detail::require(level > 0 && level < 1,
                  "the level of the pinball loss must lie strictly between 0 and 1, not {}", level);
  return Access::loss(LossKind::pinball, level);
}

Loss Loss::parse(std::string_view name) {
  if (const auto level = detail::parameter_of(name, "pinball")) return pinball_loss(*level);
  std::string known;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const auto kind = static_cast<LossKind>(index);
    if (name == names[index]) return Access::loss(kind, 0);
    known += fmt::format("{}{}{}", known.empty() ? "" : ", ", names[index],
                         kind == LossKind::pinball ? ":TAU" : "");
  }
  detail::refuse("unknown loss '{}'; choose from {}", name, known);
}

bool Loss::has_target() const noexcept { return Access::kind(*this) != LossKind::log_wealth; }

std::string Loss::name() const {
  const std::string_view stem = names.at(kind_);
  return level_ > 0 ? fmt::format("{}:{}", stem, level_) : std::string(stem);
}

}  // namespace bregot
