// Tables with one row a learner, matched to the table of rounds by name.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "table/table.hpp"

namespace bregot::command {

class LearnerRows {
 public:
  /// Both arguments must outlast this, and no row of `table` may have been read.
  LearnerRows(Table& table, std::span<const std::string> learners);

  /// The column of each learner, in a table whose header names them too.
  [[nodiscard]] std::vector<std::size_t> columns() const;
  /// Stops the table at the row of each learner, which must have exactly one.
  void for_each(const std::function<void(std::size_t learner)>& visit);

 private:
  /// The one learner that has this name in another letter case, if there is just one.
  std::optional<std::size_t> learner_like(std::string_view name) const;
  /// Throws if a learner's place is 0, and notes the `strangers`: rows or columns of no learner.
  void require_all(std::span<const std::size_t> places, std::string_view where,
                   std::size_t strangers, std::string_view noun) const;

  Table* table_;
  std::span<const std::string> learners_;
  std::unordered_map<std::string_view, std::size_t> positions_;
  // Made only when a name does not match exactly. Nothing where learners share a folded name.
  mutable std::unordered_map<std::string, std::optional<std::size_t>> folded_;
  std::size_t name_column_ = 0;
  bool named_ = false;  // Whether the first rows name any learner.
};

}  // namespace bregot::command
