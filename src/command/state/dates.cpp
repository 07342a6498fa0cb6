#include "state/dates.hpp"

#include <algorithm>

namespace bregot::command {

bool Calendar::ordered() const { return latest_ != Date{}; }

std::partial_ordering Calendar::compare(const Date& date) const {
  auto order = std::partial_ordering::unordered;
  for (std::size_t reading = 0; reading < date.size(); ++reading) {
    if (!date[reading] || !latest_[reading]) continue;
    order = date[reading] <=> latest_[reading];
    if (order >= 0) break;
  }
  return order;
}

std::optional<std::size_t> Calendar::start_of(std::uint64_t hash) const {
  for (const auto& [first, before] : starts_) {
    if (first == hash) return before;
  }
  return std::nullopt;
}

void Calendar::add(const std::optional<Date>& date, std::uint64_t hash, bool first) {
  constexpr std::size_t most_starts = 100;
  const Date read = date.value_or(Date{});
  const std::partial_ordering order = compare(read);
  if (rounds_++ == 0) latest_ = read;
  if (order == 0) {
    shared_ = true;
    if (starts_.size() == most_starts) starts_.erase(starts_.begin() + 1);
    if (first) starts_.emplace_back(hash, on_latest_);
    ++on_latest_;
  } else if (order != std::partial_ordering::less) {
    starts_.assign(1, {hash, 0});
    on_latest_ = 1;
  }
  for (std::size_t reading = 0; reading < read.size(); ++reading) {
    const std::optional<Moment>& next = read[reading];
    std::optional<Moment>& latest = latest_[reading];
    // The hours may fall, as when summer time ends.
    latest = next && latest && next->day >= latest->day ? std::max(next, latest) : std::nullopt;
  }
}

}  // namespace bregot::command
