// Costs in both the library's form and the reference's, and the solvers in the precision under
// test.
#pragma once

#include <array>
#include <cstdint>

#include "tests/solvers/transport/reference.hpp"
#include "tests/support/harness.hpp"

namespace harness {

using exact::Vector;

enum class Kind : std::uint8_t { matrix, absolute, increase, difference, squared, distance };
inline constexpr std::array every_kind{Kind::matrix,     Kind::absolute, Kind::increase,
                                       Kind::difference, Kind::squared,  Kind::distance};
inline constexpr std::array linear_kinds{Kind::absolute, Kind::increase, Kind::difference};

/// A cost and an α.
struct Geometry {
  bregot::Cost cost;
  exact::Kernel kernel;

  [[nodiscard]] double alpha() const { return static_cast<double>(kernel.alpha); }
  [[nodiscard]] Index targets() const { return static_cast<Index>(kernel.targets); }
  [[nodiscard]] Index sources() const { return static_cast<Index>(kernel.sources); }
  [[nodiscard]] std::string label() const;
};

Geometry from_table(const Numbers& costs, Index targets, double alpha);
/// `Kind::distance` takes the criteria in threes. Without `sources`, the targets are the sources.
Geometry on_criteria(Kind kind, double alpha, const Numbers& criteria, const Numbers& sources = {});
/// 0 to stay and 1 to move.
Geometry zero_one(Index size, double alpha);
/// The same costs as a matrix.
Geometry stored(const Geometry& geometry);

bregot::Rule rule_of(const Geometry& geometry, const exact::Setup& setup, const bregot::Rate& rate);
bregot::Rule rule_of(const Geometry& geometry, const exact::Setup& setup);
bregot::AggregatorOptions options_for(const exact::Setup& setup);
inline constexpr std::array every_rule{exact::Rule::transport, exact::Rule::tracking,
                                       exact::Rule::proximal, exact::Rule::leader};
inline bool solves_steps(exact::Rule rule) {
  return rule == exact::Rule::proximal || rule == exact::Rule::leader;
}

/// Row `row` of a table, or the only one if the problems share it.
Vector shared_row(const Numbers& table, Index row, Index width);
Numbers joined(std::initializer_list<Numbers> rows);

struct Couplings {
  Numbers values, f, g, plans;
  std::vector<bregot::SinkhornReport> reports;
  std::vector<bregot::Status> statuses;
};

struct Steps {
  Numbers weights, values;
  std::vector<bregot::StepReport> reports;
  std::vector<bregot::Status> statuses;
};

struct Smoothings {
  Numbers weights, log_masses;
  std::vector<bregot::Status> statuses;
};

class TransportSuite : public Suite {
 protected:
  /// Random, with a range near 1. Square without `sources`.
  Geometry geometry(Kind kind, double alpha, Index targets, Index sources = 0);
  /// Rows of positive weights that sum to 1, up to rounding.
  Numbers distribution(Index size, Index rows = 1);
  /// Around the widths of vectors, warps and blocks.
  [[nodiscard]] std::vector<Index> boundary_sizes() const;
  /// All of `cases`; but a simulated grid pays for all its blocks on the smallest problem, so there
  /// one or two of them, which differ between tests, calls and precisions.
  template <class Case, std::size_t size>
  std::vector<Case> some(const std::array<Case, size>& cases) {
    std::vector<Case> chosen;
    for (const std::size_t k : choose(size)) chosen.push_back(cases.at(k));
    return chosen;
  }
  template <class Case, std::size_t size>
  std::vector<Case> some(const Case (&cases)[size]) {
    return some(std::to_array(cases));
  }
  /// `single` in float and `twice` in double.
  static double by_precision(double single, double twice) {
    return GetParam().single ? single : twice;
  }

  // Each table has one row, which the problems share, or one for each. Bad data is recorded.
  [[nodiscard]] Couplings couple(const Geometry& geometry, const Numbers& target,
                                 const Numbers& source, bregot::SinkhornOptions options = {},
                                 const Numbers& start = {}) const;
  /// The debiased divergence, or with an `anchor` the Bregman one.
  [[nodiscard]] Couplings diverge(const Geometry& geometry, const Numbers& rho, const Numbers& pi,
                                  const Numbers& anchor = {}) const;
  [[nodiscard]] Steps step(const Geometry& geometry, const Numbers& losses,
                           const Numbers& prior = {}, bregot::StepSolver solver = {},
                           const Numbers& start = {}) const;
  [[nodiscard]] Smoothings smooth(const Geometry& geometry, const Numbers& weights) const;

 private:
  std::vector<std::size_t> choose(std::size_t count);

  std::size_t choices_ = 0;
};

/// Whether no weight is negative or NaN, and they sum to 1 within `tolerance`.
testing::AssertionResult is_distribution(const Vector& weights, double tolerance);

}  // namespace harness

/// Also runs a fixture where every step that can takes the GPU's path for large batches.
#define BREGOT_IN_BATCHED_STEPS(Fixture)                                                          \
  INSTANTIATE_TEST_SUITE_P(Batched, Fixture,                                                      \
                           testing::Values(harness::Target{bregot::Device::cuda, "warp", true},   \
                                           harness::Target{bregot::Device::cuda, "warp", false}), \
                           harness::name_of)
