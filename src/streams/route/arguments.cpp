#include "src/streams/route/arguments.hpp"

#include <cmath>

#include "src/core/memory.hpp"
#include "src/core/text/text.hpp"

namespace bregot::detail::route {

void check_options(const RouterOptions& options) {
  require(options.total.has_value() == options.requests.has_value(),
          "total and requests go together, since the total is spread over that many requests");
  require(options.budget || options.total,
          "give a budget, or a total and its requests; an infinite budget sets no limit");
  if (options.budget) check_budget(*options.budget, "budget");
  if (options.total && options.requests) {
    require(std::isfinite(*options.total), "total must be finite, not {}", *options.total);
    check_budget(*options.total, "total");
    require(*options.requests > 0, "requests must be at least 1, not {}", *options.requests);
    check_budget(*options.total / static_cast<double>(*options.requests), "total / requests");
  }
  require(options.burst >= 0 && options.burst <= largest_number,
          "burst must be finite and at least 0, not {}", options.burst);
  require(options.max_credit >= 1, "max_credit must be at least 1, not {}", options.max_credit);
  require(options.explore >= 0 && options.explore <= 1, "explore must be from 0 to 1, not {}",
          options.explore);
  const auto [low, high] = options.loss_range;
  require(low < high && std::isfinite(high - low),
          "loss_range must be two finite numbers that rise, not ({}, {})", low, high);
  check_cost(options.switching_fee, "switching_fee");
  require(options.switching || options.switching_fee == 0,
          "switching_fee is the loss for a unit of switching cost, so it needs switching");
  require(options.max_open > 0 && options.max_open <= INT32_MAX,
          "max_open must be from 1 to {}, not {}", INT32_MAX, options.max_open);
}

void check_size(Index models, Index features) {
  require(models > 0 && models <= most_columns, "a router has from 1 to {} models, not {}",
          most_columns, models);
  require(features >= 0 && features <= most_columns, "features must be from 0 to {}, not {}",
          most_columns, features);
  const Index joint = models + features;
  const Index numbers = joint * joint + (models + 1) * features * features;
  // A checkpoint or a new model takes a copy.
  require_host_memory(2.0 * sizeof(double) * static_cast<double>(numbers), "the router");
}

void check_model(const RouterModel& model) {
  require(!model.name.empty(), "a model's name must not be empty");
  check_cost(model.cost, "the cost of " + quote(model.name));
}

void check_budget(double budget, std::string_view name) {
  require(budget > 0, "{} must be above 0, not {}", name, budget);
  require(budget >= 1 / largest_number && (budget <= largest_number || std::isinf(budget)),
          "{} must be between 1e-100 and 1e100, not {}; use another unit", name, budget);
}

void check_cost(double cost, std::string_view name) {
  require(cost >= 0 && cost <= largest_number, "{} must be from 0 to 1e100, not {}", name, cost);
}

void check_loss(double loss, const std::array<double, 2>& range) {
  require(loss >= range[0] && loss <= range[1], "the loss {} is outside the loss_range ({}, {})",
          loss, range[0], range[1]);
}

void read_features(View<const double> features, Index count, Index width, std::span<double> x) {
  if (width == 0) {
    require(features.layout().size() == 0,
            "features were given, but this router was made without any; set the option features");
    return;
  }
  require(features.given(), "this router needs {} features for each request", width);
  const Rows<double> rows(features, count, width, false, "features", "features");
  auto out = x.begin();
  for (Index row = 0; row < count; ++row) {
    for (Index j = 0; j < width; ++j, ++out) {
      *out = rows(row, j);
      if (std::abs(*out) <= largest_number) continue;
      refuse("feature {}{} is {}, but must be finite and within ±1e100", j,
             count == 1 ? "" : fmt::format(" of request {}", row), *out);
    }
  }
}

}  // namespace bregot::detail::route
