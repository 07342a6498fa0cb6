// What the driver of a panel hands to a back end. A *panel* is one or more *members*, each a rule
// with weights of its own, and a *chair*, which weighs the members as they weigh the learners.
#pragma once

#include "kernels/common/prelude.hpp"

namespace bregot::detail {

/// Those from `exponential` on find their weights as exponentials, and those from `boa` on keep a
/// third column.
enum class RuleKind : std::uint8_t {
  uniform,
  ml_poly,
  fixed_share,
  ogd,
  exponential,
  ml_ewa,
  boa,
  ml_prod
};

/// Checkpoints store these, so a scheme's meaning is fixed.
struct Member {
  RuleKind scheme = RuleKind::uniform;
  bool gradient = false;
  double forget = 0;
  /// Over the root of `Record::energy`. 0 stands for one with units: the problem's, or a chair's 1.
  double rate = 0;
  double share = 0;
  double prior = 1;  ///< With the chair, up to a factor.
  /// If positive, a round's regrets are scaled down to at most this times the largest before, so
  /// that one outlier cannot outweigh all that follows.
  double clip = 0;
};

/// A member's scalars.
struct alignas(16) Record {
  double peak = 0;    ///< The largest |r| so far, which is the unit of the member's columns.
  double energy = 0;  ///< Σ max r², in that unit; for `ogd`, the count of rounds.
};

/// Where in a ring of snapshots a round finds the weights that forecast it, and leaves its own.
struct DelaySchedule {
  Index delay = 0;
  Index block = 1;

  [[nodiscard]] constexpr bool lags() const { return delay > 0 || block > 1; }
  [[nodiscard]] constexpr Index slots() const { return (delay + block - 1) / block + 1; }
  [[nodiscard]] constexpr Index issued_from(Index round) const {
    const Index snapshot = round / block - delay / block;
    return snapshot < 0 ? 0 : snapshot % slots();
  }
  /// -1 if no block is forecast with the weights at the start of this round.
  [[nodiscard]] constexpr Index saved_to(Index round) const {
    return round == 0 || (round + delay) % block == 0 ? issued_from(round + delay) : -1;
  }
};

/// The base holds the call and the account. Of its rule, only the loss counts.
template <class R>
struct MetaJob : RoundsJob<R> {
  using Real = R;

  enum Slot : std::uint8_t {
    value_slot,
    wake_slot,
    played_slot,
    loss_slot,
    signal_slot,
    member_slot,
    spare_slot,
    scratch_slots
  };
  /// The chair's columns, which last one round.
  enum Minute : std::uint8_t {
    own_minute,
    issued_minute,
    weight_minute,
    signal_minute,
    spare_minute,
    minutes
  };
  static constexpr int most_books = 3;

  int size = 1;
  const Member* members = nullptr;  ///< And then the chair.
  Table<const Real> origin{};       ///< The prior. Absent: uniform.
  const Real* chair_prior = nullptr;
  Real log_size = 1;  ///< The logarithm of the number of learners, or of 2 for one.
  Real chair_log_size = 1;
  bool confined = true;  ///< A learner without prior weight never gets any.

  // The state. A row of learners takes `pitch` values, and one of members `chair_pitch`.
  Index pitch = 0;
  Index chair_pitch = 0;
  int books = 0;                  ///< The columns that each member keeps.
  Real* member_books = nullptr;   ///< [B, size, books]
  Real* chair_books = nullptr;    ///< [B, most_books]
  Record* records = nullptr;      ///< [B, size + 1]
  Real* member_ring = nullptr;    ///< [B, slots, size]
  Real* chair_ring = nullptr;     ///< [B, slots]
  Real* chair_minutes = nullptr;  ///< [B, minutes]

  DelaySchedule timetable{};

  /// Given where other jobs have run the members: their weights in each round, in groups of
  /// `group_size`, each group with all the problems.
  Table<const Real> offers{};
  int group_size = 1;
  bool linear = false;  ///< The offers are free of sign and sum, and take no heed of sleepers.

  /// If positive, the job is another: `problems` are runs of so many in the batch, whose
  /// `traced_forecasts` it sorts. When learning it adds their losses to `quantile_losses`.
  int quantiles = 0;
  double* quantile_losses = nullptr;

  [[nodiscard]] constexpr Row<const Real> offer(Index round, Index problem, int member) const {
    const Index group = member / group_size;
    return offers.row(round, (group * this->problems + problem) * group_size + member % group_size);
  }
};

}  // namespace bregot::detail
