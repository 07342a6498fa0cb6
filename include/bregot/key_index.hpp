#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "bregot/view.hpp"

namespace bregot {

/// Numbers distinct names from 0, in the order in which they were added. A number never changes.
class BREGOT_API KeyIndex {
 public:
  /// The number of the name with these very bytes, which is the next free one if the name is new.
  Index add(const std::string& name);

  /// The name with these bytes, or else the first that is the same: it differs only in its Unicode
  /// normal form, or is the same whole number, as "1" and "1.0" are.
  [[nodiscard]] std::optional<Index> find(const std::string& name) const;
  /// The first name that differs from this at most in letter case and in spaces.
  [[nodiscard]] std::optional<Index> find_but_for_case(const std::string& name) const;
  /// The first name that differs from this number at most in zeros, as "007" does from "7" and
  /// "1.10" from "1.1".
  [[nodiscard]] std::optional<Index> find_but_for_zeros(const std::string& name) const;

  [[nodiscard]] Index size() const noexcept { return std::ssize(names_); }
  [[nodiscard]] const std::vector<std::string>& names() const noexcept { return names_; }

 private:
  using Numbers = std::unordered_map<std::string, Index>;

  std::vector<std::string> names_;
  Numbers numbers_;
  // By a form that the names of each kind of `find` share, where that is not the name itself.
  Numbers normalised_, folded_, unpadded_;
};

}  // namespace bregot
