// Tells whether a row is dated after those that a series has learned.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "src/core/checkpoint/list_visitor.hpp"

namespace bregot::command {

struct Moment {
  double day = 0;
  double second = 0;

  auto operator<=>(const Moment&) const = default;
  void visit_state(detail::ListVisitor& lists) {
    lists("day", day);
    lists("second", second);
  }
};

/// What a date means with its year first, its day first, its month first, and as a count of days or
/// seconds; nothing under a reading that it rules out.
using Date = std::array<std::optional<Moment>, 4>;

/// Whether a column of this name is the one to date the rows by, if several could.
bool is_date_name(std::string_view name);

/// A plain number is a date only if like 20240301, or under a `column` name such as "year".
std::optional<Date> read_date(std::string_view cell, std::string_view column);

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
