// Settings as a checkpoint's fields, and back. One list of a struct's members serves both ways.
#pragma once

#include <optional>
#include <type_traits>

#include "bregot/divergence.hpp"
#include "bregot/loss.hpp"
#include "src/core/checkpoint/fields.hpp"

namespace bregot::detail {

template <class T>
concept Whole = std::is_integral_v<T> || std::is_enum_v<T>;
template <class T>
concept Named = requires(const T& value) { T::parse(value.name()); };

class SettingWriter {
 public:
  static constexpr bool reads = false;

  SettingWriter(Fields& fields, std::string prefix)
      : fields_(&fields), prefix_(std::move(prefix)) {}

  void operator()(std::string_view name, const std::string& text) const { put(name, text); }
  void operator()(std::string_view name, const std::vector<double>& values) const {
    put(name, values);
  }
  void operator()(std::string_view name, double value) const { put(name, std::vector{value}); }
  void operator()(std::string_view name, Whole auto value) const {
    put(name, std::vector{static_cast<Index>(value)});
  }
  void operator()(std::string_view name, const Named auto& value) const { put(name, value.name()); }
  /// What is left out has no field.
  template <class T>
  void operator()(std::string_view name, const std::optional<T>& value) const {
    if (value) (*this)(name, *value);
  }

 private:
  void put(std::string_view name, Field field) const {
    (*fields_)[prefix_ + std::string(name)] = std::move(field);
  }

  Fields* fields_;
  std::string prefix_;
};

class SettingReader {
 public:
  static constexpr bool reads = true;

  SettingReader(const Fields& fields, std::string prefix)
      : fields_(&fields), prefix_(std::move(prefix)) {}

  [[nodiscard]] bool has(std::string_view name) const { return fields_->contains(full(name)); }

  void operator()(std::string_view name, std::string& text) const {
    text = fields_->array<std::string>(full(name));
  }
  void operator()(std::string_view name, std::vector<double>& values) const {
    values = fields_->array<std::vector<double>>(full(name));
  }
  void operator()(std::string_view name, double& value) const {
    value = fields_->scalar<double>(full(name));
  }
  template <Whole T>
  void operator()(std::string_view name, T& value) const {
    const auto stored = fields_->scalar<Index>(full(name));
    value = static_cast<T>(stored);
    if (static_cast<Index>(value) != stored) damaged("'{}' is {}", full(name), stored);
  }
  template <Named T>
  void operator()(std::string_view name, T& value) const {
    value = T::parse(fields_->array<std::string>(full(name)));
  }
  template <class T>
  void operator()(std::string_view name, std::optional<T>& value) const {
    if (has(name)) (*this)(name, value.emplace());
  }

 private:
  [[nodiscard]] std::string full(std::string_view name) const {
    return prefix_ + std::string(name);
  }

  const Fields* fields_;
  std::string prefix_;
};

/// Throws `ArgumentError`, naming the first of the rule's settings and the options in which an
/// object differs from a checkpoint. With a larger batch, its lists for each problem may go on.
void require_same_settings(const Checkpoint& checkpoint, const Fields& own, Index size,
                           Index batch);

/// Refuses, before anything is allocated for it, a state of more numbers than the fields hold.
void require_backing(const Fields& fields, double numbers);

}  // namespace bregot::detail
