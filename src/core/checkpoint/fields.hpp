// What a checkpoint holds: arrays with names. docs/checkpoints.md lists them.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "bregot/checkpoint.hpp"

namespace bregot::detail {

/// In the order of the types' codes in a file.
using Field =
    std::variant<std::string, std::vector<Index>, std::vector<double>, std::vector<float>>;

template <class... Values>
[[noreturn]] void damaged(fmt::format_string<Values...> what, Values&&... values) {
  throw CheckpointError("the checkpoint is damaged: " +
                        fmt::format(what, std::forward<Values>(values)...));
}

class Fields : public std::map<std::string, Field, std::less<>> {
 public:
  template <class T>
  [[nodiscard]] const T& array(std::string_view name) const {
    const auto found = find(name);
    if (found == end()) damaged("it lacks '{}'", name);
    const T* values = std::get_if<T>(&found->second);
    if (values == nullptr) damaged("'{}' has the wrong type", name);
    return *values;
  }

  template <class T>
  [[nodiscard]] T scalar(std::string_view name) const {
    const auto& values = array<std::vector<T>>(name);
    if (values.size() != 1) damaged("'{}' has {} values in place of one", name, values.size());
    return values.front();
  }

  /// A list of texts is two fields: their bytes, and their lengths.
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  void put_texts(std::string_view name, std::span<const std::string> texts);
};

struct CheckpointAccess {
  /// Adds what every kind has.
  static Checkpoint make(Fields fields, Checkpoint::Kind kind, bool single, Index size,
                         Index batch);
  static const Fields& fields(const Checkpoint& checkpoint) { return *checkpoint.fields_; }
  /// The fields, once the checkpoint is known to be of that kind and precision.
  static const Fields& open(const Checkpoint& checkpoint, Checkpoint::Kind kind, bool single);
  /// The aggregator of a `SeriesBatch` with one series. A checkpoint of another kind is itself.
  static const Checkpoint& only_series(const Checkpoint& checkpoint);
  static const Checkpoint& only_series(Checkpoint&&) = delete;
};

}  // namespace bregot::detail
