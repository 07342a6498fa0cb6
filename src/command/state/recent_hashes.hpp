// Recognises the latest rounds of earlier runs by their cells, wherever they stand in a table and
// however it is dated.
#pragma once

#include <cstdint>
#include <unordered_set>

#include "state/seen_rows.hpp"

namespace bregot::command {

class RecentHashes {
 public:
  explicit RecentHashes(const SeenRows& seen);

  /// Whether they are all the rounds that the state has learned.
  [[nodiscard]] bool complete() const { return complete_; }
  /// One of them has the same labels and numbers, and that is no chance.
  [[nodiscard]] bool has_row(const Fingerprint& round) const;
  /// One of them has the same labels, and no two of them do.
  [[nodiscard]] bool has_labels(const Fingerprint& round) const;
  /// Two of them in a row have the numbers of these. Equal ones, as over a holiday, do not count.
  [[nodiscard]] bool has_sequence(const Fingerprint& before, const Fingerprint& round) const;
  [[nodiscard]] bool ends_with(const Fingerprint& round) const;

 private:
  std::unordered_set<std::uint64_t> rows_, labels_, sequences_;
  std::uint64_t last_ = 0;
  bool complete_;
};

}  // namespace bregot::command
