// The options of `bregot oracle`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "bregot/loss.hpp"
#include "options/arguments.hpp"
#include "options/common_settings.hpp"

namespace bregot::command {

enum class OracleKind : std::uint8_t { expert, convex, linear, switches };

struct OracleSettings : CommonSettings {
  OracleKind kind = OracleKind::convex;
  Index switches = 0;
  std::optional<std::string> target;
  std::optional<Loss> loss;  ///< None for a table of losses.

  [[nodiscard]] bool has_wealth() const { return loss == log_wealth_loss(); }
  /// As --kind spells it.
  [[nodiscard]] std::string kind_name() const;
};

OracleSettings make_settings(const OracleArguments& given);

}  // namespace bregot::command
