#include "src/solvers/transport/exact_plan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace bregot::detail {

ExactPlan::ExactPlan(std::span<const double> costs, Index size)
    : size_(size),
      costs_(costs.size()),
      flows_(costs.size()),
      potentials_(size),
      distances_(size),
      source_before_(size),
      target_before_(size) {
  sources_.reserve(size);
  targets_.reserve(size);
  // No potential or distance exceeds four times the largest cost.
  constexpr double longest = 0x1p59;
  constexpr Length for_moving = Length{1} << 9;
  const auto [least, largest] = std::ranges::minmax(costs);
  const double range = largest > least ? largest - least : 1;
  for (Index k = 0; k < std::ssize(costs); ++k) {
    const bool moves = k / size != k % size;
    costs_[k] = std::llround((costs[k] - least) / range * longest) + (moves ? for_moving : 0);
  }
}

bool ExactPlan::obeys_triangle_inequality() const {
  for (int source = 0; source < size_; ++source) {
    const Length* direct = costs_from(source);
    for (int stop = 0; stop < size_; ++stop) {
      const Length* onward = costs_from(stop);
      const Length to_stop = direct[stop] - onward[stop];
      Length signs = 0;
      for (Index k = 0; k < size_; ++k) signs |= to_stop + onward[k] - direct[k];
      if (signs < 0) return false;
    }
  }
  return true;
}

void ExactPlan::solve(std::span<Mass> supply, std::span<Mass> demand) {
  start(supply, demand);
  for (const int source : sources_) {
    while (supply[source] > 0) {
      const int target = nearest_demand(source, demand);
      const Mass moved = augment(source, target, std::min(supply[source], demand[target]));
      supply[source] -= moved;
      demand[target] -= moved;
    }
  }
}

/// Mass stays wherever that is cheapest, so only the change of the weights is left to the searches.
void ExactPlan::start(std::span<Mass> supply, std::span<Mass> demand) {
  sources_.clear();
  targets_.clear();
  for (int i = 0; i < size_; ++i) {
    if (supply[i] > 0) sources_.push_back(i);
    if (demand[i] > 0) targets_.push_back(i);
  }
  for (const int target : targets_) {
    potentials_[target] = 0;
    for (const int source : sources_) flow(source, target) = 0;
  }
  for (const int i : sources_) {
    const Length* costs = costs_from(i);
    const auto is_cheaper = [=](int target) { return costs[target] < costs[i]; };
    if (demand[i] == 0 || std::ranges::any_of(targets_, is_cheaper)) continue;
    flow(i, i) = std::min(supply[i], demand[i]);
    supply[i] -= flow(i, i);
    demand[i] -= flow(i, i);
  }
}

/// Dijkstra's search from a source to a target that still lacks mass. A path goes forward along any
/// move, and back along one that carries mass. Targets at the same distance are settled in the
/// order in which they were reached, so that tiny flows cannot be sent to and fro.
int ExactPlan::nearest_demand(int root, std::span<const Mass> demand) {
  for (const int source : sources_) target_before_[source] = -1;
  target_before_[root] = root;
  for (const int target : targets_) {
    distances_[target] = costs_from(root)[target] - potentials_[target];
    source_before_[target] = root;
  }
  const std::size_t count = targets_.size();
  std::size_t settled = 0;
  std::size_t queued = 0;  // Those from `settled` up to here are at the distance `nearest`.
  Length nearest = 0;
  int found = -1;
  const auto enqueue = [&](std::size_t place) {
    if (found < 0 && demand[targets_[place]] > 0) found = targets_[place];
    std::swap(targets_[place], targets_[queued++]);
  };
  const auto go_on_from = [&](int source, Length so_far) {
    const Length* costs = costs_from(source);
    for (std::size_t place = queued; place < count; ++place) {
      const int target = targets_[place];
      const Length distance = so_far + costs[target] - potentials_[target];
      if (distance >= distances_[target]) continue;
      distances_[target] = distance;
      source_before_[target] = source;
      if (distance == nearest) enqueue(place);
    }
  };

  while (found < 0) {
    if (settled == queued) {
      nearest = distances_[targets_[queued]];
      for (std::size_t place = queued; place < count; ++place)
        nearest = std::min(nearest, distances_[targets_[place]]);
      for (std::size_t place = queued; place < count; ++place) {
        if (distances_[targets_[place]] == nearest) enqueue(place);
      }
      continue;
    }
    const int target = targets_[settled++];
    for (const int source : sources_) {
      if (flow(source, target) == 0 || target_before_[source] >= 0) continue;
      target_before_[source] = target;
      go_on_from(source, nearest - costs_from(source)[target] + potentials_[target]);
    }
  }
  for (const int target : std::span(targets_).first(settled))
    potentials_[target] += distances_[target] - nearest;
  return found;
}

/// Sends as much along the last search's path as its backward moves carry, up to `most`.
Mass ExactPlan::augment(int root, int end, Mass most) {
  for (int source = source_before_[end]; source != root;) {
    const int target = target_before_[source];
    most = std::min(most, flow(source, target));
    source = source_before_[target];
  }
  for (int target = end;;) {
    const int source = source_before_[target];
    flow(source, target) += most;
    if (source == root) return most;
    target = target_before_[source];
    flow(source, target) -= most;
  }
}

}  // namespace bregot::detail
