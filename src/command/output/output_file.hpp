#pragma once

#include <cstdio>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "options/common_settings.hpp"
#include "src/core/files/descriptor.hpp"
#include "system/tidy_replacement.hpp"

namespace bregot::command {

using Print = void (*)(const std::string& text, std::FILE* stream);

/// A `TidyReplacement` where that is possible. Pipes, devices and the standard streams are written
/// directly.
class OutputFile {
 public:
  /// "-" is standard output.
  explicit OutputFile(std::string path, detail::Contents contents = detail::Contents::other);

  [[nodiscard]] const std::string& path() const { return path_; }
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

/// Throws `InputError` if an output is an input or another output, under whatever name. "-" is
/// standard input among the first and standard output among the second.
void require_separate(std::span<const NamedPath> inputs, std::span<const NamedPath> outputs);

/// The files of --trace, --weights and --report, each of which may be absent.
struct Outputs {
  /// Opens them, after `require_separate`.
  Outputs(const CommonSettings& settings, std::vector<NamedPath> side_files);

  /// Those that are there.
  std::vector<OutputFile*> all();

  std::optional<OutputFile> trace, weights, report;
};

}  // namespace bregot::command
