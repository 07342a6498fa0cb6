// Made-up requests whose every loss and cost is known, and logs of them.
#pragma once

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "bregot/route_log.hpp"

namespace bregot {

/// Three models. The dearer err less, above all on hard requests, which also cost more.
struct Traffic {
  static constexpr std::size_t width = 3;

  Traffic(std::size_t count, std::uint64_t seed) : random(seed) {
    for (std::size_t row = 0; row < count; ++row) {
      const double hard = features.emplace_back(uniform());
      for (const RouterModel& model : models) {
        losses.push_back(uniform() < 0.05 + 0.25 * hard / std::sqrt(model.cost) ? 1 : 0);
        costs.push_back(model.cost * (0.5 + hard) * (0.5 + uniform()));
      }
    }
  }

  double uniform() { return static_cast<double>(random() >> 11U) * 0x1p-53; }
  [[nodiscard]] Index size() const { return std::ssize(features); }
  [[nodiscard]] RouteTable table() const {
    return {view(losses, {size(), 3}), view(costs, {size(), 3}), view(features, {size(), 1})};
  }
  /// The mean of `cells` under a policy's probabilities.
  [[nodiscard]] double mean(const std::vector<double>& cells, const RouteTrace& trace) const {
    double sum = 0;
    for (std::size_t i = 0; i < cells.size(); ++i) sum += cells[i] * trace.probabilities.at(i);
    return sum / static_cast<double>(size());
  }

  std::vector<RouterModel> models = {{"small", 0.1}, {"medium", 1}, {"large", 5}};
  std::mt19937_64 random;
  std::vector<double> features, losses, costs;
};

/// Of draws with fixed chances. `judged` has each model's chance of getting a loss.
struct Decisions {
  Decisions(Traffic& traffic, const std::vector<double>& chances,
            const std::vector<double>& judged = {1, 1, 1})
      : features(traffic.features) {
    for (std::size_t row = 0; row < features.size(); ++row) {
      std::size_t model = 0;
      for (double left = traffic.uniform(); model < 2 && (left -= chances[model]) >= 0;) ++model;
      const std::size_t cell = row * Traffic::width + model;
      models.push_back(static_cast<Index>(model));
      probabilities.push_back(chances[model]);
      losses.push_back(traffic.uniform() < judged[model] ? traffic.losses[cell] : NAN);
      costs.push_back(traffic.costs[cell]);
    }
  }

  [[nodiscard]] RouteLog log() const {
    return {models, probabilities, losses, costs, view(features, {std::ssize(features), 1})};
  }

  std::vector<Index> models;
  std::vector<double> probabilities, losses, costs, features;
};

inline std::vector<double> even_chances() { return {1.0 / 3, 1.0 / 3, 1.0 / 3}; }

}  // namespace bregot
