// The jobs of the forecasting rules. *Base rules* weigh the learners; where there are several, a
// *meta-rule* weighs the base rules in the same way.
#pragma once

#include "kernels/common/prelude.hpp"

namespace bregot::detail {

enum class RuleKind : std::uint8_t;  // list.hpp has the values.

/// A base rule or the meta-rule. Checkpoints store these, so each kind's meaning is fixed.
struct BaseRule {
  RuleKind kind{};
  bool gradient = false;
  double forget = 0;
  /// Over the root of `RuleScalars::energy`. 0 stands for one with units: the problem's, or 1 for
  /// the meta-rule.
  double rate = 0;
  double share = 0;  ///< What `fixed-share` hands back, or `trimmed-mean` drops at each end.
  double prior = 1;  ///< With the meta-rule, up to a factor.
  /// If positive, a round's regrets are scaled down to at most this times the largest before, so
  /// that one outlier cannot outweigh all that follows.
  double clip = 0;
};

/// A GPU moves a record 16 bytes at a time.
template <class Double>
inline constexpr std::size_t record_alignment = std::max<std::size_t>(16, alignof(Double));

template <class Double>
struct alignas(record_alignment<Double>) RuleScalarsOf {
  Double peak = 0;    ///< The largest |r| so far, which is the unit of the rule's arrays.
  Double energy = 0;  ///< Σ max r², in that unit; for `ogd`, the count of rounds.
};
using RuleScalars = RuleScalarsOf<double>;

/// What the guard knows of a problem's errors. guard.hpp defines the terms.
template <class Double>
struct alignas(record_alignment<Double>) GuardScalarsOf {
  Double record = 0;        ///< D, of the median.
  Double least_record = 0;  ///< Of any learner.
  Double last_target = 0;
  Double targets = 0;
  Double suspects = 0;  ///< 1 if there are any.
};
using GuardScalars = GuardScalarsOf<double>;

/// The guard's arrays, which have a value for each learner.
enum GuardArray : std::uint8_t {
  guard_records,
  guard_counts,   ///< The rounds in which it was set aside.
  guard_strikes,  ///< Up by 1 in a round in which it was wild, and down by 1 in others; 0 to 4.
  guard_array_count
};

/// Where in a ring of snapshots a round finds the weights that forecast it, and leaves its own.
struct DelaySchedule {
  Index delay = 0;
  Index block = 1;

  [[nodiscard]] constexpr bool lags() const { return delay > 0 || block > 1; }
  [[nodiscard]] constexpr Index slots() const { return (delay + block - 1) / block + 1; }
  [[nodiscard]] constexpr bool starts_block(Index round) const {
    return block == 1 || round % block == 0;
  }
  [[nodiscard]] constexpr Index issued_from(Index round) const {
    const Index snapshot = round / block - delay / block;
    return snapshot < 0 ? 0 : snapshot % slots();
  }
  /// -1 if no block is forecast with the weights at the start of this round.
  [[nodiscard]] constexpr Index saved_to(Index round) const {
    return round == 0 || (round + delay) % block == 0 ? issued_from(round + delay) : -1;
  }
};

/// So many rows that each problem has, one after another.
template <class Real>
struct StateRows {
  Real* data;
  Index count;
  Index length;
  Index pitch;

  [[nodiscard]] constexpr Real* of(Index problem) const { return data + problem * count * pitch; }
};

/// The snapshots of a row under a delay. A slot takes the place of a round in `rows`.
template <class Real>
struct Ring {
  Table<Real> rows;
  Index length;
};

/// Of the rounds job's parameters, only the loss, the draws and the costs count.
template <class R>
struct MetaJob : RoundsJob<R> {
  using Real = R;

  enum Slot : std::uint8_t {
    value_slot,
    wake_slot,
    played_slot,
    loss_slot,
    signal_slot,
    base_weight_slot,
    spare_slot,
    guard_slot,
    // A team that works on rows where they lie needs no room for the rest.
    total_slot,
    total_error_slot,
    cost_slot,
    mean_slot,
    mean_error_slot,
    slots
  };
  static constexpr int scratch_slots = total_slot;
  /// The meta-rule's columns, which last one round.
  enum MetaSlot : std::uint8_t {
    latest_slot,  ///< Each base rule's forecast with all that it has learned.
    issued_slot,  ///< The one that was in force, which differs under a delay.
    meta_weight_slot,
    meta_signal_slot,
    meta_spare_slot,
    meta_slots
  };
  static constexpr int most_arrays = 3;

  int size = 1;                          ///< The number of base rules.
  const BaseRule* base_rules = nullptr;  ///< And then the meta-rule.
  Table<const Real> origin{};            ///< The prior. Absent: uniform.
  const Real* meta_prior = nullptr;
  Real log_size = 1;  ///< The logarithm of the number of learners, or of 2 for one.
  Real meta_log_size = 1;
  bool confined = true;  ///< A learner without prior weight never gets any.

  // The state. A row of learners takes `pitch` values, and one of base rules `meta_pitch`.
  Index pitch = 0;
  Index meta_pitch = 0;
  int arrays = 0;                  ///< That each base rule keeps.
  Real* base_arrays = nullptr;     ///< [B, size, arrays]
  Real* meta_arrays = nullptr;     ///< [B, most_arrays]
  RuleScalars* scalars = nullptr;  ///< [B, size + 1]
  Real* base_ring = nullptr;       ///< [B, slots, size]
  Real* meta_ring = nullptr;       ///< [B, slots]
  Real* meta_scratch = nullptr;    ///< [B, meta_slots]

  // Null without a guard.
  Real* guard_arrays = nullptr;           ///< [B, guard_array_count]
  GuardScalars* guard_scalars = nullptr;  ///< [B]
  GuardScalars* guard_ring = nullptr;     ///< [B, slots]
  Real* strikes_ring = nullptr;           ///< [B, slots]

  DelaySchedule schedule{};

  /// Given where other jobs have run the base rules: their weights in each round, in groups of
  /// `group_size`, each group with all the problems.
  Table<const Real> base_weights{};
  int group_size = 1;
  bool linear = false;  ///< Those weights are free of sign and sum, and take no heed of sleepers.

  [[nodiscard]] constexpr int slots_used() const { return this->extended() ? slots : cost_slot; }

  constexpr void skip(Index count) {
    RoundsJob<Real>::skip(count);
    if (base_weights) base_weights.data += count * base_weights.round_stride;
  }

  [[nodiscard]] constexpr StateRows<Real> base_rows() const {
    return {base_arrays, size * arrays, this->learners, pitch};
  }
  [[nodiscard]] constexpr StateRows<Real> meta_rows() const {
    return {meta_arrays, size > 1 ? most_arrays : 0, size, meta_pitch};
  }
  [[nodiscard]] constexpr StateRows<Real> guard_rows() const {
    return {guard_arrays, guard_arrays == nullptr ? 0 : guard_array_count, this->learners, pitch};
  }

  [[nodiscard]] constexpr Ring<Real> ring_of(int rule) const {
    return {{base_ring + rule * pitch, size * pitch, schedule.slots() * size * pitch},
            this->learners};
  }
  [[nodiscard]] constexpr Ring<Real> ring_of_shares() const {
    return {{meta_ring, meta_pitch, schedule.slots() * meta_pitch}, size};
  }
  [[nodiscard]] constexpr Ring<Real> ring_of_strikes() const {
    return {{strikes_ring, pitch, schedule.slots() * pitch}, this->learners};
  }

  [[nodiscard]] constexpr Row<const Real> weights_of(Index round, Index problem, int rule) const {
    const Index group = rule / group_size;
    return base_weights.row(round,
                            (group * this->problems + problem) * group_size + rule % group_size);
  }
};

/// Sorts each distribution's forecasts, and when learning adds up their pinball losses. The inputs
/// are the aggregator's, in which a distribution is a run of `learners` problems.
template <class R>
struct QuantileJob : RoundInputs<R> {
  using Real = R;
  static constexpr int scratch_slots = 0;

  Index problems = 0;  ///< The number of distributions.
  Index learners = 0;  ///< The number of levels, which is the length of a team's row.
  Table<Real> forecasts{};
  double* losses = nullptr;
};

}  // namespace bregot::detail
