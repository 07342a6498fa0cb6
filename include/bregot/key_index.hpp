#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "bregot/view.hpp"

namespace bregot {

/// Numbers distinct names from 0, in the order in which they were added. A number never changes.
class KeyIndex {
 public:
  /// The name's number, which is the next free one if the name is new.
  Index add(const std::string& name) {
    if (const std::optional<Index> known = find(name)) return *known;
    names_.push_back(name);
    return numbers_[name] = size() - 1;
  }

  [[nodiscard]] std::optional<Index> find(const std::string& name) const {
    const auto found = numbers_.find(name);
    return found == numbers_.end() ? std::nullopt : std::optional(found->second);
  }

  [[nodiscard]] Index size() const noexcept { return std::ssize(names_); }
  [[nodiscard]] const std::vector<std::string>& names() const noexcept { return names_; }

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, Index> numbers_;
};

}  // namespace bregot
