#include "src/solvers/transport/cost_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bregot::detail {
namespace {

std::vector<double> expected_by_matrix(const CostModel& cost, std::span<const double> prior) {
  std::vector<double> sums(static_cast<std::size_t>(cost.targets.count));
  for (std::size_t j = 0; j < prior.size(); ++j) {
    const double* row = cost.entries->on_host().data() + static_cast<Index>(j) * cost.row_pitch();
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] += prior[j] * std::min(row[i], cost.largest);
  }
  return sums;
}

/// The squared distance to the prior's mean, plus its variance.
std::vector<double> expected_by_moments(const CostModel& cost, std::span<const double> prior) {
  std::vector<double> sums(static_cast<std::size_t>(cost.targets.count));
  for (Index k = 0; k < cost.dimensions; ++k) {
    const double* from = cost.sources.coordinates.data() + k * cost.pitch();
    const double* to = cost.targets.coordinates.data() + k * cost.pitch();
    double mean = 0;
    for (std::size_t j = 0; j < prior.size(); ++j) mean += prior[j] * (from[j] - from[0]);
    const auto square = [&](double x) { return (x - from[0] - mean) * (x - from[0] - mean); };
    double variance = 0;
    for (std::size_t j = 0; j < prior.size(); ++j) variance += prior[j] * square(from[j]);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += square(to[i]) + variance;
  }
  return sums;
}

/// The expected cost is convex along the line, so it is largest at one of the ends.
std::vector<double> expected_at_ends(const CostModel& cost, std::span<const double> prior) {
  const std::vector<double>& places = cost.targets.coordinates;
  const double mean = std::inner_product(prior.begin(), prior.end(), places.begin(), 0.0);
  return {(cost.slope - cost.tilt) * mean,
          (cost.slope + cost.tilt) * (places[prior.size() - 1] - mean)};
}

/// How much more than staying it costs to move from `source` to the nearest target that costs more.
double least_move(const CostModel& cost, Index source) {
  const double stay = cost.at(source, source);
  double least = HUGE_VAL;
  const auto consider = [&](Index target) {
    const double extra = cost.at(target, source) - stay;
    if (extra > 0) least = std::min(least, extra);
  };
  if (cost.kind != CostKind::line) {
    for (Index target = 0; target < cost.targets.count; ++target) consider(target);
    return least;
  }
  const auto places = std::span(cost.targets.coordinates).first(cost.targets.order.size());
  const auto [first, end] = std::ranges::equal_range(places, places[cost.sources.place(source)]);
  if (first != places.begin()) consider(cost.targets.order[first - places.begin() - 1]);
  if (end != places.end()) consider(cost.targets.order[end - places.begin()]);
  return least;
}

}  // namespace

std::span<const double> CostEntries::on_host() const {
  if (backend_->device() == Device::cpu) return {data(), static_cast<std::size_t>(entries_.size())};
  std::call_once(downloaded_, [&] { host_copy_ = entries_.read(); });
  return host_copy_;
}

double CostModel::at(Index target, Index source) const {
  const auto i = static_cast<std::size_t>(targets.place(target));
  const auto j = static_cast<std::size_t>(sources.place(source));
  if (kind == CostKind::matrix)
    return entries->on_host()[j * static_cast<std::size_t>(row_pitch()) + i];
  if (kind == CostKind::line) {
    const double d = targets.coordinates[i] - targets.coordinates[j];
    return slope * std::fabs(d) + tilt * d;
  }
  double sum = 0;
  for (Index k = 0; k < dimensions; ++k) {
    const auto row = static_cast<std::size_t>(k * pitch());
    const double d = targets.coordinates[row + i] - sources.coordinates[row + j];
    sum += d * d;
  }
  return sum;
}

bool CostModel::is_self_cost() const {
  if (largest_stay == 0) return true;
  // A large finite cost that stands for a forbidden move must not set the scale.
  std::vector<double> sample;
  for (Index i = 0; i < targets.count; ++i) {
    const double entry = at(i, (2 * i + 1) % targets.count) - least;
    if (entry > 0) sample.push_back(entry);
  }
  std::ranges::sort(sample);
  const double usual = sample.empty() ? HUGE_VAL : sample[sample.size() / 4];
  // Tables are often computed in float.
  const double rounding = 1e-5 * std::min(largest - least, 1e3 * usual);
  if (largest_stay <= rounding / 10) return true;
  // Such as a negated inner product: it is symmetric, and no two points gain by changing places.
  for (Index i = 0; i < targets.count; ++i) {
    for (Index j = 0; j < i; ++j) {
      if (std::fabs(at(i, j) - at(j, i)) > rounding) return false;
      if (at(i, i) + at(j, j) > 2 * at(i, j) + 100 * rounding) return false;
    }
  }
  return true;
}

CostModel CostModel::with_shared_places() const {
  CostModel both = *this;
  both.symmetric = true;
  if (kind == CostKind::line) {
    const double length = std::ranges::max(targets.coordinates);
    both.least = std::min(0.0, (slope - tilt) * length);
    both.largest = (slope + tilt) * length;
    return both;
  }
  both.shared_places = targets.count + sources.count;
  both.least = both.largest = 0;
  std::vector<double> points(static_cast<std::size_t>(dimensions * both.pitch()));
  for (Index k = 0; k < dimensions; ++k) {
    const auto row = points.begin() + k * both.pitch();
    std::copy_n(targets.coordinates.begin() + k * pitch(), targets.count, row);
    std::copy_n(sources.coordinates.begin() + k * pitch(), sources.count, row + targets.count);
    const auto [low, high] = std::minmax_element(row, row + both.shared_places);
    both.largest += std::pow(*high - *low, 2);
  }
  const auto lay_out = [&](Points& side, Index first) {
    side.coordinates = points;
    side.ranks.resize(static_cast<std::size_t>(side.count));
    std::iota(side.ranks.begin(), side.ranks.end(), static_cast<int>(first));
    side.order.assign(static_cast<std::size_t>(both.shared_places), -1);
    std::iota(side.order.begin() + first, side.order.begin() + first + side.count, 0);
  };
  lay_out(both.targets, 0);
  lay_out(both.sources, targets.count);
  return both;
}

double CostModel::neighbour_cost() const {
  std::vector<double> moves;
  for (Index source = 0; source < sources.count; ++source) {
    if (const double move = least_move(*this, source); std::isfinite(move)) moves.push_back(move);
  }
  if (moves.empty()) return 0;
  const auto middle = moves.begin() + std::ssize(moves) / 2;
  std::ranges::nth_element(moves, middle);
  return *middle;
}

double CostModel::farthest(std::span<const double> prior) const {
  if (kind == CostKind::matrix) return std::ranges::max(expected_by_matrix(*this, prior));
  return std::ranges::max(kind == CostKind::line ? expected_at_ends(*this, prior)
                                                 : expected_by_moments(*this, prior));
}

}  // namespace bregot::detail
