#include <cmath>
#include <utility>

#include "bregot/rule.hpp"
#include "src/core/require.hpp"

namespace bregot {

Rate::Rate(double rate) : Rate(std::vector<double>(1, rate)) {}

Rate::Rate(std::vector<double> rates) : values_(std::move(rates)) {
  detail::require(!values_.empty(), "the list of rates is empty; Rate() is the automatic rate");
  for (const double rate : values_) {
    detail::require(rate > 0 && std::isfinite(rate), "the rate must be positive and finite, not {}",
                    rate);
  }
}

}  // namespace bregot
