// What the judges of forecasts, losses and features have in common.
#pragma once

#include <cstddef>
#include <span>

#include "bregot/screening.hpp"
#include "src/screening/column_names.hpp"
#include "src/screening/pattern.hpp"
#include "src/screening/sample.hpp"

namespace bregot::detail {

inline constexpr ColumnVerdict an_input{ColumnRole::input};
inline constexpr ColumnVerdict a_named_key{ColumnRole::key,
                                           "its name and its numbers are those of a date or an id"};
inline constexpr ColumnVerdict a_date{ColumnRole::key, "it holds dates"};
inline constexpr ColumnVerdict a_counter{ColumnRole::key, "it counts like a date or a row number"};
inline constexpr ColumnVerdict perhaps_a_counter{ColumnRole::undecided, a_counter.reason};

/// An undecided column whose pattern or name could be a key's.
struct Suspect {
  std::size_t column = 0;
  Pattern pattern;
  NameHint hint = NameHint::none;  ///< `none` if the values cannot be what the name suggests.
};

// Each writes the verdicts of the suspects. Those of all other columns are made.
void judge_beside_target(const SampleReader& sample, std::span<const Suspect> suspects,
                         std::span<ColumnVerdict> verdicts);
void judge_beside_learners(const SampleReader& sample, std::span<const Suspect> suspects,
                           std::span<ColumnVerdict> verdicts);
void judge_features(const SampleReader& sample, std::span<const Suspect> suspects,
                    std::span<ColumnVerdict> verdicts);

/// Gives the role `bound` to the undecided columns that are the ends of an interval.
void mark_interval_ends(const SampleReader& sample, std::span<ColumnVerdict> verdicts);

}  // namespace bregot::detail
