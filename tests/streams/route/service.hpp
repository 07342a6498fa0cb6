// A made-up service for a router to run, and shorthands for its tests.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <deque>
#include <functional>
#include <random>
#include <vector>

#include "bregot/router.hpp"

namespace route_test {

using namespace bregot;
using Vector = std::vector<double>;

inline const std::vector<RouterModel>& three_models() {
  static const std::vector<RouterModel> models{{"small", 0.1}, {"medium", 1}, {"large", 5}};
  return models;
}

inline std::string bytes_of(const Router& router) { return router.checkpoint().to_bytes(); }

/// Features are standard normal, a loss is 0 or 1, and feedback comes `delay` requests late.
struct Service {
  using OfCall = std::function<double(Index model, const Vector& x)>;
  struct Totals {
    double error = 0;  ///< These are means over the requests.
    double cost = 0;
    Vector shares;
  };

  OfCall error = [](Index model, const Vector&) { return 0.5 - 0.2 * static_cast<double>(model); };
  OfCall cost = [](Index model, const Vector&) { return three_models()[model].cost; };
  std::size_t delay = 0;
  std::mt19937_64 random{1};
  std::deque<std::pair<std::int64_t, CallResult>> pending{};

  Vector features(Index count) {
    Vector x(count);
    for (double& value : x) value = std::normal_distribution()(random);
    return x;
  }

  Totals serve(Router& router, Index requests) {
    const Index width = router.options().features;
    const double each = 1 / static_cast<double>(requests);
    Totals totals{.shares = Vector(router.models().size())};
    for (Index t = 0; t < requests; ++t) {
      const Vector x = features(width);
      const Ticket ticket = router.choose(x);
      const double chance = error(ticket.index, x);
      const double paid = cost(ticket.index, x);
      const double loss = std::uniform_real_distribution()(random) < chance ? 1 : 0;
      totals.error += each * chance;
      totals.cost += each * paid;
      totals.shares[ticket.index] += each;
      pending.emplace_back(ticket.id, CallResult{loss, paid});
      for (; pending.size() > delay; pending.pop_front())
        EXPECT_TRUE(router.feedback(pending.front().first, pending.front().second));
    }
    return totals;
  }
};

}  // namespace route_test
