#include "bregot/priors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "src/core/require.hpp"

namespace bregot {
namespace {

using detail::require;

void require_learners(std::span<const double> errors, std::span<const double> criteria) {
  require(!errors.empty(), "a prior needs at least one learner");
  require(errors.size() == criteria.size(), "there are {} errors, but {} criteria", errors.size(),
          criteria.size());
  for (std::size_t i = 0; i < errors.size(); ++i) {
    require(
        std::isfinite(errors[i]) && std::isfinite(criteria[i]),
        "learner {} (counting from 0) has the error {} and the criterion {}; both must be finite",
        i, errors[i], criteria[i]);
  }
}

/// The falling part of the lower convex hull of (criterion, error), from the cheapest learner.
std::vector<std::size_t> frontier(std::span<const double> errors,
                                  std::span<const double> criteria) {
  std::vector<std::size_t> order(errors.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t i) { return std::tuple(criteria[i], errors[i], i); });
  const auto slope = [&](std::size_t from, std::size_t to) {
    using Wide = long double;  // Differences of doubles cannot overflow in it.
    return (Wide{errors[to]} - errors[from]) / (Wide{criteria[to]} - criteria[from]);
  };
  std::vector<std::size_t> hull;
  for (const std::size_t i : order) {
    if (!hull.empty() && errors[i] >= errors[hull.back()]) continue;
    while (hull.size() > 1 && slope(hull[hull.size() - 2], hull.back()) > slope(hull.back(), i)) {
      hull.pop_back();
    }
    hull.push_back(i);
  }
  return hull;
}

}  // namespace

std::vector<double> tradeoff_prior(std::span<const double> errors, std::span<const double> criteria,
                                   double eta) {
  require_learners(errors, criteria);
  require(eta >= 0 && std::isfinite(eta),
          "the trade-off eta must be finite and not negative, not {}", eta);
  std::size_t best = 0;
  const auto price = [&](std::size_t i) { return errors[i] + eta * criteria[i]; };
  for (std::size_t i = 0; i < errors.size(); ++i) {
    require(std::isfinite(price(i)),
            "eta times the criterion of learner {} (counting from 0) overflows", i);
    if (price(i) < price(best)) best = i;
  }
  std::vector<double> prior(errors.size());
  prior[best] = 1;
  return prior;
}

std::vector<double> budget_prior(std::span<const double> errors, std::span<const double> criteria,
                                 double budget) {
  require_learners(errors, criteria);
  require(!std::isnan(budget), "the budget is not a number");
  const std::vector<std::size_t> hull = frontier(errors, criteria);
  require(budget >= criteria[hull.front()],
          "the budget {} is below the cheapest learner's criterion, {}", budget,
          criteria[hull.front()]);
  const auto dear = std::ranges::find_if(hull, [&](std::size_t i) { return criteria[i] > budget; });
  const std::size_t cheap = *(dear - 1);
  std::vector<double> prior(errors.size());
  prior[cheap] = 1;
  if (dear != hull.end()) {
    const long double base = criteria[cheap];
    prior[*dear] = static_cast<double>((budget - base) / (criteria[*dear] - base));
    prior[cheap] -= prior[*dear];
  }
  return prior;
}

}  // namespace bregot
