// Tells whether a row is dated after those that a series has learned.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "src/core/checkpoint/list_visitor.hpp"
#include "table/date_cells.hpp"

namespace bregot::command {

/// The latest date of a series. It need not know which reading is meant: it keeps all under which
/// the days have never fallen, so a learned row is not later under any, and a new one is under one.
class Calendar {
 public:
  /// Whether every round so far had a date, and their days never fell.
  [[nodiscard]] bool ordered() const;
  /// Whether two rounds have had one date.
  [[nodiscard]] bool shared() const { return shared_; }
  [[nodiscard]] std::size_t rounds() const { return rounds_; }
  [[nodiscard]] std::size_t rounds_on_latest() const { return on_latest_; }

  /// Against the latest date. Unordered if they have no reading in common.
  [[nodiscard]] std::partial_ordering compare(const Date& date) const;
  /// If a table's rounds of the latest date began with this one, how many came before them.
  [[nodiscard]] std::optional<std::size_t> start_of(std::uint64_t hash) const;
  /// `first` says that the round is the first that its table teaches this series.
  void add(const std::optional<Date>& date, std::uint64_t hash, bool first);
  /// After `add`, counts earlier rounds whose dates are not known.
  void add_undated(std::size_t rounds) { rounds_ += rounds; }

  void visit_state(detail::ListVisitor& lists) {
    for (std::optional<Moment>& reading : latest_) lists("latest", reading);
    lists("rounds", rounds_);
    lists("on_latest", on_latest_);
    lists("starts", starts_, "hash", "before");
    lists("shared", shared_);
  }

 private:
  Date latest_;
  std::size_t rounds_ = 0;
  std::size_t on_latest_ = 0;
  std::vector<std::pair<std::uint64_t, std::size_t>> starts_;  // For `start_of`.
  bool shared_ = false;
};

}  // namespace bregot::command
