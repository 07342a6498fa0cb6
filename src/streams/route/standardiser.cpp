#include "src/streams/route/standardiser.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/core/wide_loops.hpp"

namespace bregot::detail::route {
namespace {

// In deviations. One wild value, such as a code for "unknown", must neither decide its request nor
// flatten the feature for all later ones.
constexpr double largest_feature = 5;
constexpr double largest_step = 10;
constexpr Index requests_before_clipping = 20;
// A request's weight grows like this power of its number, so an early wild value soon fades.
constexpr double weight_power = 3;

BREGOT_WIDE_LOOPS void standardise(std::span<double> x, double* __restrict mean,
                                   double* __restrict variance, Index count) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const double share = (weight_power + 1) / (weight_power + static_cast<double>(count));
  const double least_to_clip = count > requests_before_clipping ? 0 : infinity;
  for (std::size_t j = 0; j < x.size(); ++j) {
    const double steps = largest_step * std::sqrt(variance[j]);
    const double limit = steps > least_to_clip ? steps : infinity;
    const double step = std::min(std::max(x[j] - mean[j], -limit), limit);
    mean[j] += share * step;
    variance[j] = (1 - share) * (variance[j] + share * step * step);
    const double score =
        (x[j] - mean[j]) / std::sqrt(variance[j] + std::numeric_limits<double>::min());
    x[j] = std::min(std::max(score, -largest_feature), largest_feature);
  }
}

}  // namespace

void Standardiser::take(std::span<double> x) {
  standardise(x, mean_.data(), variance_.data(), ++count_);
}

}  // namespace bregot::detail::route
