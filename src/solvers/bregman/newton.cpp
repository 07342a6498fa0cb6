#include "src/solvers/bregman/newton.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace bregot::detail::bregman {
namespace {

// The most that a difference changes a weight, relatively. It is far above the usual √ε because
// truncation only slows Newton's method a little, while rounding hides the flat directions.
constexpr double nudge = 1e-3;

}  // namespace

void NewtonSystem::probe() {
  stiffness_.assign(at_.x.size(), 0);
  sensitivity_ = 0;
  // Weights of like size move together. Moving all at once would drown the curvature of the small
  // in the pull of the large.
  constexpr std::array edges{2.0, 1e-3, 1e-6, 1e-9, 1e-12, 1e-15, 1e-18, 0.0};
  std::vector<std::size_t> band;
  for (std::size_t k = 1; k < edges.size(); ++k) {
    band.clear();
    for (std::size_t i = 0; i < objective_.learners(); ++i) {
      if (at_.x[i] > edges[k] && at_.x[i] <= edges[k - 1]) band.push_back(i);
    }
    if (!band.empty()) probe_band(band, edges[k] > 0);
  }
}

void NewtonSystem::probe_band(const std::vector<std::size_t>& band, bool narrow) {
  const Vector& x = at_.x;
  double least = 1;
  for (const std::size_t i : band) least = std::min(least, x[i]);
  nearby_ = x;
  for (const std::size_t i : band) {
    const bool down = signs_() > std::minstd_rand::max() / 2 || x[i] > 0.5;
    nearby_[i] += (down ? -nudge : nudge) * (narrow ? least : x[i]);
  }
  if (!objective_.gradient(nearby_, nearby_gradient_)) return;
  Vector move(x.size());
  Vector response(x.size());
  for (const std::size_t i : band) {
    move[i] = nearby_[i] - x[i];
    if (move[i] == 0) continue;
    response[i] = nearby_gradient_[i] - at_.g[i];
    sensitivity_ += x[i] * std::abs(response[i]) * (x[i] / std::abs(move[i]));
  }
  if (narrow) deflate(band, move, response);
  for (const std::size_t i : band) {
    // A difference in log x is exact for entropy. Deflation may have cancelled a move by chance.
    const double moved = std::abs(std::log1p(move[i] / x[i]));
    stiffness_[i] = std::abs(response[i]) / std::max(0.3 * nudge * (least / x[i]), moved);
  }
}

void NewtonSystem::deflate(const std::vector<std::size_t>& band, Vector& move, Vector& response) {
  const auto misleading = [&](std::size_t i) {
    return at_.z[i] > 0 && response[i] / move[i] * at_.x[i] < -at_.z[i];
  };
  Vector whole;
  const auto within_band = [&](const Vector& v, Vector& product) {
    if (!bend(v, whole)) return false;
    product.assign(v.size(), 0);
    for (const std::size_t i : band) product[i] = whole[i];
    return true;
  };
  basis_.clear();
  Vector v;
  Vector product;
  for (std::size_t k = 0; k < std::min<std::size_t>(band.size() / 8, 32); ++k) {
    if (std::ranges::count_if(band, misleading) < 8) return;
    v = response;
    if (!basis_.extend(v, product, within_band)) return;
    const double length = dot(v, response);
    add(move, -length, v);
    add(response, -length, product);
  }
}

void NewtonSystem::precondition() {
  const std::size_t n = objective_.learners();
  mobility_.resize(at_.x.size());
  for (std::size_t i = 0; i < mobility_.size(); ++i) {
    mobility_[i] = at_.z[i] > 0 ? at_.x[i] / (stiffness_[i] + at_.z[i]) : 0;
  }
  total_mobility_ = 0;
  for (std::size_t i = 0; i < n; ++i) total_mobility_ += mobility_[i];
  if (!objective_.budgeted()) return;
  centred_ = objective_.excess();
  mean_excess_ = 0;
  for (int pass = 0; pass < 2; ++pass) {
    double mean = 0;
    for (std::size_t i = 0; i < n; ++i) mean += mobility_[i] * centred_[i];
    mean /= total_mobility_;
    for (std::size_t i = 0; i < n; ++i) centred_[i] -= mean;
    mean_excess_ += mean;
  }
  centred_norm_ = 0;
  for (std::size_t i = 0; i <= n; ++i) centred_norm_ += mobility_[i] * centred_[i] * centred_[i];
}

void NewtonSystem::project(Vector& r) const {
  const std::size_t n = objective_.learners();
  // The mobilities span many decades, so the first pass leaves a rounding error that matters.
  for (int pass = 0; pass < 2; ++pass) {
    const double mean = std::transform_reduce(r.data(), r.data() + n, mobility_.data(), 0.0);
    for (std::size_t i = 0; i < n; ++i) r[i] -= mean / total_mobility_;
    if (!objective_.budgeted()) continue;
    double along = 0;
    for (std::size_t i = 0; i <= n; ++i) along += mobility_[i] * centred_[i] * r[i];
    add(r, -along / centred_norm_, centred_);
  }
}

void NewtonSystem::restore(Vector& x) const {
  const std::size_t n = objective_.learners();
  const auto mass = [&] { return std::accumulate(x.data(), x.data() + n, 0.0L); };
  if (objective_.budgeted()) {
    const auto missing = static_cast<double>(1 - mass());
    const auto over = static_cast<double>(
        std::inner_product(x.begin(), x.end(), objective_.excess().begin(), 0.0L));
    const double along = -(over + mean_excess_ * missing) / centred_norm_;
    for (std::size_t i = 0; i <= n; ++i) {
      const double move = along * centred_[i] + (i < n ? missing / total_mobility_ : 0);
      x[i] += std::clamp(mobility_[i] * move, -x[i] / 2, x[i]);
    }
  }
  const long double sum = mass();
  for (double& weight : x) weight = static_cast<double>(weight / sum);
}

bool NewtonSystem::bend(const Vector& v, Vector& product) {
  const Vector& x = at_.x;
  double reach = 0;
  for (std::size_t i = 0; i < objective_.learners(); ++i) {
    if (v[i] != 0) reach = std::max(reach, std::abs(v[i]) / x[i]);
  }
  if (!std::isnormal(reach)) return false;
  nearby_ = x;
  add(nearby_, nudge / reach, v);
  if (!objective_.gradient(nearby_, product)) return false;
  for (std::size_t i = 0; i < x.size(); ++i) product[i] = (product[i] - at_.g[i]) * (reach / nudge);
  return true;
}

Vector NewtonSystem::solve(Vector r, const Vector& allowance) {
  const std::size_t size = r.size();
  const auto multiply = [&](const Vector& v, Vector& product) {
    if (!bend(v, product)) return false;
    for (std::size_t i = 0; i < size; ++i) {
      product[i] = mobility_[i] > 0 ? product[i] + at_.z[i] * (v[i] / at_.x[i]) : 0;
    }
    return true;
  };
  basis_.clear();
  Vector step(size);
  Vector v(size);
  Vector product;
  bool done = false;
  for (std::size_t k = 0; k < std::min<std::size_t>(size, 1000) && !done; ++k) {
    for (std::size_t i = 0; i < size; ++i) v[i] = mobility_[i] * r[i];
    // If rounding has taken over at once, the preconditioned gradient is still a way down.
    if (!basis_.extend(v, product, multiply)) return k == 0 ? v : step;
    const double length = dot(v, r);
    add(step, length, v);
    add(r, -length, product);
    project(r);
    done = true;
    for (std::size_t i = 0; i < size && done; ++i) {
      done = mobility_[i] == 0 || std::abs(r[i]) <= allowance[i];
    }
  }
  return step;
}

}  // namespace bregot::detail::bregman
