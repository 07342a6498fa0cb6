// Moves structs on the host between their owner and a checkpoint's lists.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "bregot/checkpoint.hpp"

namespace bregot::detail {

/// Writes values or reads them back, so that a type names its members once, in `visit_state`. Each
/// member has one list, with an entry for each object; `NAME.size` has the lengths of vectors.
class ListVisitor {
 public:
  ListVisitor(Checkpoint& checkpoint, std::string prefix, bool reading)
      : lists_(&checkpoint.lists), name_(std::move(prefix)), reading_(reading) {}

  template <class T>
  void operator()(const char* member, T& value) {
    within(member, [&] { visit(value); });
  }
  /// A vector of pairs, whose members have these names.
  template <class Pair>
  void operator()(const char* member, std::vector<Pair>& pairs, const char* first,
                  const char* second) {
    within(member, [&] {
      visit_each(pairs, [&](Pair& pair) {
        (*this)(first, pair.first);
        (*this)(second, pair.second);
      });
    });
  }
  /// What was read must hold this.
  void require(bool holds) const {
    if (!holds) throw CheckpointError("the checkpoint is damaged at '" + name_ + "'");
  }

 private:
  template <class Visit>
  void within(const char* member, const Visit& visit_member) {
    const std::size_t outer = name_.size();
    (name_ += '.') += member;
    visit_member();
    name_.resize(outer);
  }

  template <class T>
  void visit(T& value) {
    if constexpr (requires { value.visit_state(*this); }) {
      value.visit_state(*this);
    } else {
      using Stored = std::conditional_t<std::is_integral_v<T>, Index, T>;
      auto& list = lists_->try_emplace(name_, std::vector<Stored>()).first->second;
      auto* values = std::get_if<std::vector<Stored>>(&list);
      require(values != nullptr && (!reading_ || read_[name_] < values->size()));
      if (!reading_) return values->push_back(static_cast<Stored>(value));
      value = static_cast<T>((*values)[read_[name_]++]);
    }
  }
  template <class T>
  void visit(std::vector<T>& values) {
    visit_each(values, [&](T& value) { visit(value); });
  }
  template <class T>
  void visit(std::optional<T>& value) {
    bool present = value.has_value();
    (*this)("size", present);
    if (present) visit(value ? *value : value.emplace());
  }
  /// It grows only by what it has read, so a false length allocates nothing.
  template <class T, class Visit>
  void visit_each(std::vector<T>& values, const Visit& visit_value) {
    std::size_t size = values.size();
    (*this)("size", size);
    if (reading_) values.clear();
    for (std::size_t i = 0; i < size; ++i)
      visit_value(reading_ ? values.emplace_back() : values[i]);
  }

  std::map<std::string, Checkpoint::List>* lists_;
  std::string name_;
  bool reading_;
  std::map<std::string, std::size_t> read_;  // How many entries of each list.
};

}  // namespace bregot::detail
