#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>

#include "table/encoding.hpp"
#include "table/source.hpp"
#include "table/table_file.hpp"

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
  RecordReader(const Source& source, const TableFile& file);

  /// Reads the next record that is not blank, reusing `record`'s memory. False at the end.
  bool read(Record& record);
  /// The last line, once it has been read, if it has no line end; else 0.
  [[nodiscard]] std::size_t unended_line() const { return unended_line_; }
  /// How many bytes are known to follow, without waiting for any.
  [[nodiscard]] std::size_t bytes_at_hand() const {
    return position_ < chunk_.size() ? chunk_.size() - position_ : 0;
  }

 private:
  bool read_line(std::string& text);
  void close_quote(Record& record);
  bool append_line(std::string& text);
  [[noreturn]] void refuse_bytes() const;
  void read_signature();
  bool refill();
  bool read_bytes();
  void unify_line_ends();

  std::string source_;
  int file_;
  std::string option_;  // The one that gives this file's encoding.
  Decoder decoder_;
  bool started_ = false;
  bool marked_ = false;  // By a byte-order mark.
  bool exhausted_ = false;
  std::string bytes_;         // Read, but not yet decoded.
  std::string chunk_;         // Decoded, with "\n" for every line end.
  bool plain_chunk_ = false;  // Its lines need no check.
  bool plain_line_ = false;
  std::size_t position_ = 0;
  bool after_carriage_return_ = false;
  std::size_t lines_ = 0;
  std::size_t unended_line_ = 0;
  std::deque<std::string> returned_;  // Lines that were read ahead, and belong to later records.
  std::string model_;                 // The record before, or else an early row.
};

}  // namespace bregot::command
