// What a report remembers of one run: a bounded number of evenly spaced samples.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "bregot/view.hpp"

namespace bregot::report {

inline constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
inline constexpr std::size_t kept_losses = 128;
inline constexpr std::size_t kept_weights = 64;
inline constexpr std::size_t most_samples = 400;
inline constexpr std::size_t kept_intervals = 3;
inline constexpr Index kept_rounds = 300;

struct Entry {
  std::size_t learner = 0;
  double value = 0;
};

/// Sums over the rounds between two samples in which weights were played.
struct Span {
  Index played = 0;
  std::vector<Entry> weights{};  ///< The largest in size.
  double mass = 0;               ///< Of all weights.
  double effective = 0;          ///< The effective number of learners.
  double spend = 0;
  double most_spend = unknown;  ///< The largest, not a sum.
  bool recorded = false;        ///< False if the rounds went by without the report.
};

/// An interval's rounds so far, and those whose target it held.
struct Coverage {
  double rounds = unknown;
  double covered = unknown;
};

/// The account after a round, and what was played since the sample before.
struct Sample {
  Index round = 0;
  Index learned = 0;  ///< Without idle and skipped rounds.
  std::string label{};
  double loss = 0;
  double uniform_loss = unknown;
  double regret = unknown;
  double bound = unknown;
  /// Of the learners that lead, since the best is known only at the end.
  std::vector<Entry> losses{};
  Span span{};
  double uncorrected_loss = unknown;
  std::array<Coverage, kept_intervals> coverage{};  ///< For each of `History::levels`.
};

/// One round's forecast and target, and the intervals of `History::levels`.
struct Issued {
  Index round = 0;  ///< From 1, as in a sample taken after it.
  std::string label{};
  double target = unknown;
  double forecast = unknown;
  std::array<double, kept_intervals> lower{};
  std::array<double, kept_intervals> upper{};
};

struct History {
  std::string name;
  std::size_t capacity = most_samples;
  Index stride = 1;  ///< A power of two. Its multiples are the rounds that are sampled.
  std::vector<Sample> samples{};
  std::vector<double> levels{};  ///< Of the intervals that are charted.
  std::vector<Issued> latest{};  ///< With intervals: those of the last `kept_rounds` rounds.

  [[nodiscard]] Index until_sample(Index round) const { return stride - round % stride; }
  /// Goes on from `now`, dropping whatever does not lead up to it.
  void resume(Sample now);
  /// Doubles the stride as often as the capacity demands.
  void add(Sample sample);
  void add(Issued issued);
  /// Drops what it has of intervals with other levels.
  void chart_intervals(std::span<const double> all_levels);
};

/// The learner's value, or `absent`.
double value_of(std::span<const Entry> entries, std::size_t learner, double absent);

/// Up to `most` of the indices below `count`, with their keys, the largest first. Ties go to the
/// first, and a key of NaN or −∞ leaves its index out.
template <class Key>
std::vector<Entry> leading(std::size_t count, std::size_t most, const Key& key) {
  std::vector<Entry> kept;
  double least = -std::numeric_limits<double>::infinity();
  const auto cut = [&] {
    std::ranges::sort(kept, {}, [](const Entry& at) { return std::pair(-at.value, at.learner); });
    if (kept.size() < most) return;
    kept.resize(most);
    least = kept.back().value;
  };
  for (std::size_t index = 0; index < count; ++index) {
    if (const double value = key(index); value > least) {
      kept.push_back({index, value});
      if (kept.size() == 2 * most) cut();
    }
  }
  cut();
  kept.shrink_to_fit();
  return kept;
}

/// Up to `most` of the indices below `count`, evenly spaced, with both ends.
inline std::vector<std::size_t> evenly_spaced(std::size_t count, std::size_t most) {
  std::vector<std::size_t> indices(std::min(count, most));
  for (std::size_t i = 1; i < indices.size(); ++i) {
    indices[i] = i * (count - 1) / (indices.size() - 1);
  }
  return indices;
}

inline std::vector<std::size_t> charted_intervals(std::size_t count) {
  return evenly_spaced(count, kept_intervals);
}

/// The name at `index`, or its number from 1 if there are no names.
inline std::string name_at(std::span<const std::string> names, std::size_t index) {
  return names.empty() ? std::to_string(index + 1) : names[index];
}

/// Versioned and checksummed. It holds the name of every learner that it mentions.
std::vector<std::byte> to_bytes(std::span<const History> histories,
                                std::span<const std::string> learners);

/// The same bytes, with `change` applied to each label. Throws `ArgumentError`.
std::vector<std::byte> relabelled(std::span<const std::byte> bytes,
                                  std::string (*change)(const std::string& label));

/// Numbers the learners as in `learners`, unless that is empty. Throws `ArgumentError`.
std::vector<History> from_bytes(std::span<const std::byte> bytes,
                                std::span<const std::string> learners);

}  // namespace bregot::report
