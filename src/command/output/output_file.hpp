#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "src/core/files/descriptor.hpp"
#include "system/tidy_replacement.hpp"

namespace bregot::command {

/// A path from the command line, and what gave it.
struct NamedPath {
  std::string_view option;
  std::string path;
};

/// Throws if an output is an input or another output, under whatever name. "-" is standard input
/// among the first and standard output among the second.
void require_separate(std::span<const NamedPath> inputs, std::span<const NamedPath> outputs);

/// A `TidyReplacement` where that is possible. Pipes, devices and the standard streams are written
/// directly.
class OutputFile {
 public:
  /// "-" is standard output.
  explicit OutputFile(std::string path);

  [[nodiscard]] bool is_standard_output() const { return standard_output_; }

  /// Unbuffered, so hand over large pieces.
  void write(std::string_view text);
  /// Ends the writing. A full disk shows here at the latest.
  void close();
  /// After `close`, puts the file in its place.
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::optional<TidyReplacement> replacement_;
  detail::Descriptor direct_;
  bool standard_output_ = false;
};

}  // namespace bregot::command
