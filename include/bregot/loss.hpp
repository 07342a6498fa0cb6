#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "bregot/export.hpp"

namespace bregot {

class Loss;

// Losses of a forecast x of a target y.
BREGOT_API Loss square_loss();               ///< (x − y)²
BREGOT_API Loss absolute_loss();             ///< |x − y|
BREGOT_API Loss percentage_loss();           ///< |x − y| / |y|, for y ≠ 0
BREGOT_API Loss pinball_loss(double level);  ///< (1[y < x] − level)(x − y), for 0 < level < 1
BREGOT_API Loss hinge_loss();                ///< max(1 − y x, 0), for y = ±1
BREGOT_API Loss logistic_loss();             ///< log(1 + exp(−y x)), for y = ±1
/// −log x for y = 1 and −log(1 − x) for y = 0, where x is a probability. Like the next, it takes
/// the logarithm of 10⁻¹⁵ at least, so that a forecast that was sure and wrong costs 34.5.
BREGOT_API Loss log_loss();
/// −log x, without a target, where x ≥ 0 is a price over the day before's. The weights are then a
/// portfolio, whose wealth is exp(−`forecast_loss`).
BREGOT_API Loss log_wealth_loss();

namespace detail {
struct Access;
}

class BREGOT_API Loss {
 public:
  /// `square_loss()`.
  Loss() = default;
  /// From a name such as "absolute" or "pinball:0.9". The error for any other lists them all.
  static Loss parse(std::string_view name);

  /// What `parse` reads back.
  [[nodiscard]] std::string name() const;
  /// False for `log_wealth_loss`.
  [[nodiscard]] bool has_target() const noexcept;

  bool operator==(const Loss&) const = default;

 private:
  friend detail::Access;
  Loss(std::uint8_t kind, double level) : kind_(kind), level_(level) {}

  std::uint8_t kind_ = 0;
  double level_ = 0;
};

}  // namespace bregot
