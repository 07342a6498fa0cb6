#include "src/solvers/prior.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "src/core/require.hpp"

namespace bregot::detail {

Distribution::Distribution(std::span<const double> values, Index problems, Index learners,
                           double floor, std::string_view what)
    : values_(values.begin(), values.end()),
      learners_(learners),
      even_(1 / static_cast<double>(learners)) {
  if (values.empty()) return;
  const auto size = static_cast<Index>(values.size());
  require(size == learners || size == problems * learners,
          "the {} has {} values; it needs one for each of the {} learners{}", what, size, learners,
          problems > 1 ? ", or that many for each problem" : "");
  rows_ = size / learners;
  for (Index row = 0; row < rows_; ++row) {
    const std::span weights(values_.data() + row * learners, static_cast<std::size_t>(learners));
    const auto place = [&] { return rows_ > 1 ? fmt::format(" in problem {}", row) : ""; };
    long double sum = 0;  // Its range cannot overflow.
    for (const double& weight : weights) {
      if (!(weight >= 0) || !std::isfinite(weight)) {
        refuse("the {} of learner {}{} (counting from 0) is {}; it must be finite and not negative",
               what, &weight - weights.data(), place(), weight);
      }
      sum += weight;
    }
    if (sum == 0) refuse("the {}{} is 0 for every learner", what, place());
    for (double& weight : weights) {
      if (weight > 0) weight = std::max(static_cast<double>(weight / sum), floor);
    }
  }
  if (std::ranges::adjacent_find(values_, std::not_equal_to{}) == values_.end()) {
    values_ = std::vector<double>();
    rows_ = 1;
  }
}

std::span<const double> Distribution::distinct(Index row) const {
  if (uniform()) return {&even_, 1};
  return {values_.data() + row * learners_, static_cast<std::size_t>(learners_)};
}

double Distribution::least_positive(Index row) const {
  double least = 1;
  for (const double weight : distinct(row)) {
    if (weight > 0) least = std::min(least, weight);
  }
  return least;
}

void require_sizes(Index problems, Index learners, std::string_view problems_name) {
  require(learners >= 1, "the number of learners must be at least 1, not {}", learners);
  require(problems >= 1, "the {} must be at least 1, not {}", problems_name, problems);
  constexpr Index most = Index{1} << 56;  // Leaves room for sizes in bytes, of several arrays.
  require(problems <= most / learners, "{} rows of {} learners are more than any memory holds",
          problems, learners);
}

template <class Real>
double weight_floor() {
  return std::sqrt(static_cast<double>(std::numeric_limits<Real>::min()));
}

template <class Real>
DeviceGeometry<Real>::DeviceGeometry(Backend& backend, const Divergence& divergence,
                                     const Distribution& weights, bool weighted) {
  const HostGenerator generator(divergence);
  geometry.form = generator.form();
  geometry.a = static_cast<Real>(generator.a);
  geometry.q = static_cast<Real>(generator.q);
  geometry.scale = static_cast<Real>(generator.scale);
  geometry.derivative = static_cast<Real>(derivative_at_one(divergence));
  require(std::isnormal(geometry.scale) && std::isnormal(1 / geometry.scale),
          "the exponent {} is out of this precision's range", generator.q);
  if (!weighted) {
    geometry.total = static_cast<Real>(weights.learners());
    return;
  }
  for (Index row = 0; row < weights.rows(); ++row) {
    geometry.least = std::min(geometry.least, static_cast<Real>(weights.least_positive(row)));
  }
  if (weights.uniform()) {
    geometry.unit = geometry.least;
  } else {
    reference = weights.upload(backend, geometry.reference, [](Index, double w) { return w; });
  }
}

template double weight_floor<float>();
template double weight_floor<double>();
template struct DeviceGeometry<float>;
template struct DeviceGeometry<double>;

}  // namespace bregot::detail
