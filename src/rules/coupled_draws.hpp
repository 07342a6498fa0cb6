#pragma once

#include <optional>
#include <span>
#include <vector>

#include "src/core/host_copies.hpp"
#include "src/rules/engine.hpp"
#include "src/solvers/transport/coupling.hpp"

namespace bregot::detail {

/// One problem's last draw, and the totals of its draws in the rounds that it learned from.
struct DrawTotals {
  Index last = 0;  ///< The learner, counting from 1.
  Index draws = 0;
  Index switches = 0;
  double cost = 0;
  double planned_cost = 0;
  double loss = 0;
  double spend_sum = 0;
  double spend_max = 0;
};

/// Draws for the option `switching`, on the host, from the weights that an engine has played. The
/// engine never hears of them, so it learns what it would without the option.
template <class Real>
class CoupledDraws {
 public:
  CoupledDraws(const EngineSetup& setup, const Cost& switching);

  /// Has the engine run the rounds, and then draws for them. Waits.
  void run(RuleEngine<Real>& engine, const Rounds<Real>& rounds);
  /// Replaces what the engine says of its own, independent draws.
  void complete(Index first, std::span<Account> accounts) const;
  void visit_state(StateVisitor& visitor);

 private:
  struct Draw {
    Index learner = -1;
    double planned_cost = 0;
  };

  void follow(const Rounds<Real>& tile);
  Draw draw(Index problem, const DrawTotals& totals, std::span<const Real> last_weights);
  void record(DrawTotals& totals, const Draw& drawn, double loss) const;
  [[nodiscard]] double loss_of(Index round, Index problem, Index learner) const;

  Backend* backend_;
  Index problems_;
  Index learners_;
  Index tile_;
  std::uint64_t seed_;
  Index first_id_;
  std::optional<Loss> loss_;
  std::vector<double> criteria_;
  DrawCoupling coupling_;

  MirroredBuffer<DrawTotals> totals_;
  MirroredBuffer<Real> last_weights_;  // [B, p]: those that the last draw came from.

  // Of a tile.
  Buffer<Real> played_;  // For a caller that traces no weights.
  Buffer<Index> engine_draws_;
  TableFetcher<Real> weights_;
  TableFetcher<Real> values_;
  TableFetcher<Real> targets_;
  TableFetcher<Index> lengths_;
  std::vector<Index> draws_;

  // Of a round.
  std::vector<Real> row_;
  std::vector<double> from_;
  std::vector<double> to_;
  std::vector<double> next_;
};

}  // namespace bregot::detail
