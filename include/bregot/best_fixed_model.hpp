// The best linear model in hindsight, for rows that need not fit in memory. It runs on one host
// thread.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "bregot/export.hpp"
#include "bregot/loss.hpp"
#include "bregot/view.hpp"

namespace bregot {

/// Bytes that grow as they are written, such as a temporary file. Only what was written is read.
class BREGOT_API ScratchStorage {
 public:
  ScratchStorage() = default;
  ScratchStorage(const ScratchStorage&) = delete;
  ScratchStorage& operator=(const ScratchStorage&) = delete;
  virtual ~ScratchStorage() = default;

  virtual void write(std::size_t offset, std::span<const std::byte> bytes) = 0;
  virtual void read(std::size_t offset, std::span<std::byte> bytes) const = 0;
};

struct BestFixedOptions {
  Loss loss{};  ///< Square, absolute, hinge or logistic.
  bool intercept = true;
  /// Stops after 4 × 10¹⁰ multiplications and 8,000 more for each cell, which takes some seconds.
  bool limit_work = false;
  /// Gives a new, empty storage at each call: for the rows, and for what the solver keeps about
  /// each. Left out, these are in memory.
  std::function<std::unique_ptr<ScratchStorage>()> open_storage{};
};

/// The least total loss that a search over fixed models met.
struct BestLoss {
  double loss = 0;
  bool converged = false;  ///< Otherwise `loss` is only an upper bound.
  bool cut_short = false;  ///< By `limit_work`.
};

/// Finds the least total loss of a fixed linear model, which an online rule's regret is measured
/// against. A bad argument throws `ArgumentError` and changes nothing.
class BREGOT_API BestFixedModel {
 public:
  explicit BestFixedModel(Index features, BestFixedOptions options = {});
  BestFixedModel(BestFixedModel&&) noexcept;
  BestFixedModel& operator=(BestFixedModel&&) noexcept;
  ~BestFixedModel();

  /// Takes a row of `features` for each target. A feature that is NaN counts as its running mean;
  /// all else is finite. Under the hinge and logistic losses, the targets are −1 and 1.
  void add(std::span<const double> features, std::span<const double> targets);
  /// Uses the rows up, so it is the last call.
  BestLoss solve();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bregot
