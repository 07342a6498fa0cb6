#include "src/report/frontier.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "bregot/priors.hpp"
#include "src/report/page.hpp"

namespace bregot::report {
namespace {

constexpr int hull_steps = 400;

}  // namespace

std::vector<std::size_t> efficient(std::span<const Point> points, const Axis& x) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (std::isfinite(points[i].x) && std::isfinite(points[i].y)) order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](auto i) { return std::tuple(points[i].x, points[i].y, i); });
  const auto step = [&](std::size_t i) { return std::floor(x.place(points[i].x) * hull_steps); };
  std::vector<std::size_t> kept;
  for (const std::size_t i : order) {
    if (!kept.empty() && points[i].y >= points[kept.back()].y) continue;
    if (points.size() > most_named && kept.size() > 1 && step(kept.back()) == step(i)) {
      kept.pop_back();
    }
    kept.push_back(i);
  }
  return kept;
}

std::vector<std::size_t> draw_hull(Chart& chart, const Axis& x, std::span<const Point> points,
                                   std::span<const std::size_t> candidates) {
  std::vector<double> costs;
  std::vector<double> losses;
  for (const std::size_t learner : candidates) {
    costs.push_back(points[learner].x);
    losses.push_back(points[learner].y);
  }
  std::vector<std::size_t> corners;
  for (std::size_t i = 0; i < costs.size(); ++i) {
    if (budget_prior(losses, costs, costs[i])[i] == 1) corners.push_back(candidates[i]);
  }
  Series hull{"best fixed weights", colour(1)};
  for (std::size_t i = 0; i < corners.size(); ++i) {
    const Point from = points[corners[i]];
    const Point to = i + 1 < corners.size() ? points[corners[i + 1]] : Point{x.high, from.y};
    // A straight edge bends on a logarithmic axis.
    const int steps = 1 + static_cast<int>(100 * std::fmin(x.place(to.x) - x.place(from.x), 1));
    for (int step = 0; step <= steps; ++step) {
      const double cost = x.at(std::lerp(x.place(from.x), x.place(to.x), 1.0 * step / steps));
      hull.points.push_back({cost, std::lerp(from.y, to.y, (cost - from.x) / (to.x - from.x))});
    }
  }
  chart.line(hull);
  chart.legend(hull.name, "line " + hull.style);
  return corners;
}

}  // namespace bregot::report
