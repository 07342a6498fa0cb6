// The best that learners reach in a chart of loss against cost.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "src/report/chart.hpp"

namespace bregot::report {

/// More learners than this are thinned out, and not named.
inline constexpr std::size_t most_named = 300;

/// Those that beat every cheaper one, the cheapest first. Of very many, the last in each step of
/// the axis.
std::vector<std::size_t> efficient(std::span<const Point> points, const Axis& x);

/// Draws the least loss that fixed weights reach at each cost, and returns the learners on it.
std::vector<std::size_t> draw_hull(Chart& chart, const Axis& x, std::span<const Point> points,
                                   std::span<const std::size_t> candidates);

}  // namespace bregot::report
