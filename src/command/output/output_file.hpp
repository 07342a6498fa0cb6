#pragma once

#include <span>
#include <string>
#include <string_view>

#include "system/descriptor.hpp"

namespace bregot::command {

/// A path from the command line, and what gave it.
struct NamedPath {
  std::string_view option;
  std::string path;
};

/// Where writing to `start` would land, even through a link to a file that does not exist yet.
std::string follow_links(const std::string& start);

/// Throws if an output is an input or another output, under whatever name. "-" is standard input
/// among the first and standard output among the second.
void require_separate(std::span<const NamedPath> inputs, std::span<const NamedPath> outputs);

/// A file that takes the place of an existing one only on `commit`. Until then it is written
/// beside it, and a failure or a signal removes it. Pipes, devices and the standard streams cannot
/// be replaced, and are written directly.
class OutputFile {
 public:
  /// "-" is standard output.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] bool is_standard_output() const { return standard_output_; }

  /// Unbuffered, so hand over large pieces.
  void write(std::string_view text);
  /// Ends the writing. A full disk shows here at the latest.
  void close();
  /// After `close`, puts the file in its place.
  void commit();

 private:
  void open_beside(unsigned mode);
  [[noreturn]] void fail() const;

  std::string path_;
  std::string destination_;  // `path_` with its links followed.
  std::string temporary_;    // Empty when writing directly, and after `commit`.
  Descriptor file_;
  bool standard_output_ = false;
};

}  // namespace bregot::command
