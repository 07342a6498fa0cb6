// Moves structs on the host between their owner and a checkpoint's lists.
#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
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
      : lists_(&checkpoint.lists), root_{.name = std::move(prefix)}, reading_(reading) {}

  [[nodiscard]] bool reading() const { return reading_; }

  template <class T>
  void operator()(const char* member, T& value) {
    within(member, [&] { visit(value); });
  }
  /// A member that has no lists unless it is `in_use`, as in checkpoints from before it was added.
  /// All objects of its owner must agree in that.
  template <class T>
  void if_used(const char* member, T& value, bool in_use) {
    within(member, [&] {
      if (reading_ ? has_lists() : in_use) visit(value);
    });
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
  /// A map is stored as such a vector.
  template <class Key, class T>
  void operator()(const char* member, std::map<Key, T>& map, const char* first,
                  const char* second) {
    std::vector<std::pair<Key, T>> pairs(map.begin(), map.end());
    (*this)(member, pairs, first, second);
    if (reading_) map = {pairs.begin(), pairs.end()};
  }
  /// Under the name of the member that is being visited, for a type that wraps a vector.
  template <class T>
  void visit(std::vector<T>& values) {
    if constexpr (std::is_same_v<T, double> || std::is_same_v<T, Index>) {
      visit_numbers(values);
    } else {
      visit_each(values, [&](T& value) { visit(value); });
    }
  }
  /// What was read must hold this.
  void require(bool holds) const {
    if (!holds) refuse();
  }

 private:
  /// It remembers its list, since finding that by name for each value would take most of the time.
  struct Member {
    std::string last_part{};
    std::string name;
    std::list<Member> members{};
    Checkpoint::List* list = nullptr;
    std::size_t read = 0;
    Member* last = nullptr;  // Of its members, the one that was visited last.
    Member* next = nullptr;  // The one that was last visited after it.
  };

  [[noreturn]] void refuse() const {
    const Member& here = inner_ == nullptr ? root_ : *inner_;
    throw CheckpointError("the checkpoint is damaged at '" + here.name + "'");
  }

  template <class Visit>
  void within(std::string_view member, const Visit& visit_member) {
    Member* const outer = inner_;
    Member& parent = outer == nullptr ? root_ : *outer;
    // The members of one object after another come in the same order.
    Member*& next = parent.last == nullptr ? parent.last : parent.last->next;
    if (next == nullptr || next->last_part != member) next = &member_of(parent, member);
    inner_ = parent.last = next;
    visit_member();
    inner_ = outer;
  }

  static Member& member_of(Member& parent, std::string_view part) {
    const auto known = std::ranges::find(parent.members, part, &Member::last_part);
    if (known != parent.members.end()) return *known;
    return parent.members.emplace_back(Member{std::string(part), (parent.name + '.').append(part)});
  }

  [[nodiscard]] bool has_lists() const {
    const std::string prefix = inner_->name + '.';
    const auto next = lists_->lower_bound(prefix);
    return lists_->contains(inner_->name) ||
           (next != lists_->end() && next->first.starts_with(prefix));
  }

  /// That of the member that is being visited, with `count` more values to read.
  template <class T>
  std::vector<T>& list_for(std::size_t count) {
    Member& member = *inner_;
    if (member.list == nullptr)
      member.list = &lists_->try_emplace(member.name, std::vector<T>()).first->second;
    auto* values = std::get_if<std::vector<T>>(member.list);
    require(values != nullptr && (!reading_ || count <= values->size() - member.read));
    return *values;
  }

  template <class T>
  void visit(T& value) {
    if constexpr (requires { value.visit_state(*this); }) {
      value.visit_state(*this);
    } else {
      using Stored = std::conditional_t<std::is_integral_v<T> || std::is_enum_v<T>, Index, T>;
      std::vector<Stored>& list = list_for<Stored>(1);
      if (!reading_) return list.push_back(static_cast<Stored>(value));
      value = static_cast<T>(list[inner_->read++]);
    }
  }
  template <class T>
  void visit_numbers(std::vector<T>& values) {
    std::size_t size = values.size();
    (*this)("size", size);
    if (reading_) values.clear();
    if (size == 0) return;
    std::vector<T>& list = list_for<T>(size);
    if (reading_) {
      const std::span<const T> stored(&list[std::exchange(inner_->read, inner_->read + size)],
                                      size);
      values.assign(stored.begin(), stored.end());
    } else {
      list.insert(list.end(), values.begin(), values.end());
    }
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
  Member root_;
  Member* inner_ = nullptr;  // The member that is being visited.
  bool reading_;
};

}  // namespace bregot::detail
