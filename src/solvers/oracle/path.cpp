// The best path, by dynamic programming over (switches, learner). Hirschberg's halving recovers the
// path without a table of choices, for twice the time of a sweep.

#include <algorithm>
#include <optional>
#include <vector>

#include "src/core/require.hpp"
#include "src/solvers/oracle/record.hpp"

namespace bregot {
namespace hindsight {
namespace {

constexpr double infinity = detail::infinity<double>;

/// The learner of the row next to a stretch, unless that is the table's edge.
using Neighbour = std::optional<std::size_t>;

/// For each number of switches and each learner: the least loss of the rows taken so far, if the
/// next row follows that learner.
class Frontier {
 public:
  Frontier(std::size_t width, std::size_t switches, Neighbour start)
      : width_(width), least_((switches + 1) * width) {
    if (!start) return;
    std::fill_n(least_.begin(), width, infinity);
    least_[*start] = 0;
  }

  void take(Values losses) {
    double with_one_less = infinity;
    for (std::span<double> rest = least_; !rest.empty(); rest = rest.subspan(width_)) {
      double best = infinity;
#pragma omp simd reduction(min : best)
      for (std::size_t k = 0; k < width_; ++k) {
        const double stay = rest[k] + losses[k];
        best = stay < best ? stay : best;
        rest[k] = stay < with_one_less ? stay : with_one_less;
      }
      with_one_less = best;
    }
  }

  [[nodiscard]] Values with(std::size_t switches) const {
    return Values(least_).subspan(switches * width_, width_);
  }

 private:
  std::size_t width_;
  Vector least_;
};

class PathSearch {
 public:
  explicit PathSearch(const Record& record)
      : width_(record.width()), excess_(record.rows() * width_), path_(record.rows()) {
    for (std::size_t t = 0; t < record.rows(); ++t) {
      const std::span<double> losses = row(t);
      for (std::size_t k = 0; k < width_; ++k) losses[k] = record.loss(t, record.row(t)[k]);
      const auto best = std::ranges::min_element(losses);
      path_[t] = static_cast<std::size_t>(best - losses.begin());
      if (t > 0 && path_[t] != path_[t - 1]) ++enough_;
      const double least = *best;
      floor_ += least;
      for (double& loss : losses) loss -= least;
    }
  }

  /// Returns the least loss for each number of switches, up to the last that gains anything.
  Vector solve(std::size_t switches) {
    switches = std::min(switches, enough_);
    Frontier all(width_, switches, std::nullopt);
    for (std::size_t t = 0; t < path_.size(); ++t) all.take(row(t));
    Vector losses;
    for (std::size_t used = 0; used <= switches; ++used)
      losses.push_back(std::ranges::min(all.with(used)));
    losses.erase(std::ranges::min_element(losses) + 1, losses.end());
    fill(0, path_.size(), losses.size() - 1);
    for (double& loss : losses) loss += floor_;
    return losses;
  }

  [[nodiscard]] const std::vector<std::size_t>& path() const { return path_; }

 private:
  struct Crossing {
    std::size_t learner = 0;
    std::size_t switches_before = 0;
  };

  std::span<double> row(std::size_t t) { return std::span(excess_).subspan(t * width_, width_); }

  /// Finds the path from `first` to before `end`. The rows next to those are settled.
  void fill(std::size_t first, std::size_t end, std::size_t switches) {
    if (first == end) return;
    switches = std::min(switches, end - first + 1);
    const std::size_t middle = first + (end - first) / 2;
    const Crossing crossing = cross(first, middle, end, switches);
    path_[middle] = crossing.learner;
    fill(first, middle, crossing.switches_before);
    fill(middle + 1, end, switches - crossing.switches_before);
  }

  Crossing cross(std::size_t first, std::size_t middle, std::size_t end, std::size_t switches) {
    const Neighbour before = first > 0 ? Neighbour(path_[first - 1]) : std::nullopt;
    const Neighbour after = end < path_.size() ? Neighbour(path_[end]) : std::nullopt;
    if (switches == 0 && before) return {*before};
    if (switches == 0 && after) return {*after};
    Frontier left(width_, switches, before);
    Frontier right(width_, switches, after);
    for (std::size_t t = first; t < middle; ++t) left.take(row(t));
    for (std::size_t t = end - 1; t > middle; --t) right.take(row(t));

    Crossing best;
    double least = infinity;
    for (std::size_t used = 0; used <= switches; ++used) {
      for (std::size_t k = 0; k < width_; ++k) {
        const double loss = left.with(used)[k] + row(middle)[k] + right.with(switches - used)[k];
        if (loss >= least) continue;
        least = loss;
        best = {k, used};
      }
    }
    return best;
  }

  std::size_t width_;
  Vector
      excess_;  // Over each row's least loss, so that a round that is dear for all drowns nothing.
  std::vector<std::size_t> path_;
  double floor_ = 0;        // The sum of those least losses,
  std::size_t enough_ = 0;  // and a number of switches that reaches it.
};

}  // namespace
}  // namespace hindsight

Oracle best_path(const History& history, Index switches) {
  detail::require(switches >= 0, "switches must be at least 0, not {}", switches);
  const hindsight::Record record(history);
  hindsight::PathSearch search(record);
  std::vector<double> losses = search.solve(static_cast<std::size_t>(switches));
  Oracle oracle = record.follow(search.path());
  // Where paths tie but for rounding, the one found may have fewer switches than were allotted.
  losses.resize(oracle.path.size());
  losses.back() = oracle.loss;
  oracle.losses_by_switches = std::move(losses);
  return oracle;
}

Oracle best_learner(const History& history) {
  const hindsight::Record record(history);
  return record.mix(record.alone(record.best()));
}

}  // namespace bregot
