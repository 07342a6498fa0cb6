// Optimal transport from its definitions, slowly and in long double. It shares no code with the
// library, and solves the step by a method that the library lacks: a dense logarithmic barrier.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace exact {

using Number = long double;
using Vector = std::vector<Number>;

/// K = exp(−C / α), where C(i, j) is the cost of moving from source j to target i.
struct Kernel {
  std::size_t targets = 0;
  std::size_t sources = 0;
  std::function<Number(std::size_t, std::size_t)> cost{};
  Number alpha = 1;

  [[nodiscard]] Number log(std::size_t i, std::size_t j) const { return -cost(i, j) / alpha; }
  /// log (K e^x)_i
  [[nodiscard]] Number row(std::size_t i, const Vector& x) const;
  /// log (Kᵀ e^x)_j
  [[nodiscard]] Number column(std::size_t j, const Vector& x) const;
  /// log Z_j, the logarithm of a column's sum.
  [[nodiscard]] Number log_z(std::size_t j) const { return column(j, Vector(targets)); }
};

Number sum(const Vector& x);
Number dot(const Vector& x, const Vector& y);
Vector normalised(Vector x);
Vector logs(Vector x);

struct Coupled {
  Number value = 0;  ///< W_α
  Vector f, g, plan;
};

/// The plan and the dual value that two potentials stand for.
Coupled coupling(const Kernel& kernel, const Vector& rho, const Vector& pi, Vector f, Vector g);
/// Plain iterations to a marginal error of 1e-15, so α must not be small.
Coupled sinkhorn(const Kernel& kernel, const Vector& rho, const Vector& pi);
/// The larger of the two 1-norms between the plan's marginals and the given ones.
Number marginal_error(const Vector& plan, const Vector& rho, const Vector& pi);

struct Certificate {
  Number value = 0;  ///< −α Σ π_j log u_j
  Number gap = 0;    ///< α log max d
};

Certificate certify(const Kernel& kernel, const Vector& h, const Vector& pi, const Vector& rho);
/// The weights of the transport step. Takes O(p³) time, and throws if it cannot certify them.
Vector step(const Kernel& kernel, const Vector& h, const Vector& pi);

struct Smoothed {
  Vector log_weights;   ///< log Π(ρ)
  Number log_mass = 0;  ///< log A(ρ)
};

Smoothed smooth(const Kernel& kernel, const Vector& rho);

/// B(δ_i) of the `transport` rule.
Number penalty(const Kernel& kernel, const Vector& pi, std::size_t i);

enum class Rule : std::uint8_t { transport, tracking, proximal, leader };

struct Setup {
  Rule rule = Rule::transport;
  double rate = 0;  ///< 0: automatic.
  bool corrected = false;
  std::vector<double> prior{};
  bool forecasts = false;  ///< Under the square loss.
  bool gradient = true;
};

class Aggregator {
 public:
  Aggregator(Kernel kernel, Setup setup);

  /// What is played; zeros if nobody who has weight is awake.
  [[nodiscard]] Vector play(const Vector& awake) const;
  /// `draw` matters only under the correction.
  void update(const Vector& values, Number target, const Vector& awake, std::size_t draw);
  /// Δ_T, for `Rule::proximal`.
  [[nodiscard]] Number residual() const;
  /// What the regret bound of `Rule::transport` or `Rule::tracking` adds to the gap.
  [[nodiscard]] Number price_of(std::size_t learner) const;

  Vector totals;  ///< L
  Number mixture_loss = 0;
  Number paid = 0;  ///< The loss of the forecasts, or else `mixture_loss`.
  Number gap = 0;
  Number squared_ranges = 0;  ///< Σ range(h_t)²
  Number log_mass = 0;        ///< Σ log A(ρ_t)
  Number rate;

 private:
  [[nodiscard]] Vector spread(const Vector& log_sources, const Vector& tilt) const;
  [[nodiscard]] Number potential() const;
  void learn(const Vector& h);
  void learn_transport(Number expected, Number old_potential);

  Kernel kernel_;
  Setup setup_;
  Vector prior_;
  Vector log_weights_;  // Logarithms, since even long double underflows at a small α.
  Vector iterate_;      // ρ_t before smoothing.
  Vector sums_;         // H
  Number step_values_ = 0;
  std::size_t rounds_ = 0;
};

}  // namespace exact
