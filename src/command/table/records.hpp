#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "table/encoding.hpp"
#include "table/source.hpp"

namespace bregot::command {

/// One row of a file in UTF-8: a line, or several where a quoted cell holds line ends.
struct Record {
  std::string text;
  std::size_t line = 0;  ///< Where it starts, from 1.
};

/// Streams the records of a file, whatever its encoding and line ends.
class RecordReader {
 public:
  /// `source` must outlast it.
  explicit RecordReader(const Source& source) : source_(source.name), file_(source.file.get()) {}

  /// Reads the next record that is not blank, reusing `record`'s memory. False at the end.
  bool read(Record& record);

 private:
  bool append_line(std::string& text);
  bool refill();
  bool read_bytes();
  void unify_line_ends();

  std::string source_;
  int file_;
  std::optional<Encoding> encoding_;
  bool exhausted_ = false;
  std::string bytes_;  // Read, but not yet decoded.
  std::string chunk_;  // Decoded, with "\n" for every line end.
  std::size_t position_ = 0;
  bool after_carriage_return_ = false;
  std::size_t lines_ = 0;
};

}  // namespace bregot::command
