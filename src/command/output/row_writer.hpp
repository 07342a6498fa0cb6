#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "output/output_file.hpp"
#include "table/record_file.hpp"

namespace bregot::command {

/// Writes an output file's text for each row of the table, in the table's order.
class RowWriter {
 public:
  /// `file` must outlast it. If it `holds` the rows, they may come in any order.
  RowWriter(OutputFile& file, bool holds) : file_(&file) {
    if (holds) held_.emplace();
  }

  void add(std::size_t line, std::string_view text) {
    if (held_) return held_->add({}, text, line);
    text_ += text;
    if (text_.size() >= piece_bytes) flush();
  }

  /// Writes the rows so far, unless they are held.
  void flush() {
    file_->write(text_);
    text_.clear();
  }

  /// Writes all rows so far, and holds no more.
  void release() {
    std::optional<RecordSorter> held = std::exchange(held_, std::nullopt);
    for (Record row; held && held->next(row);) add(row.line, row.text);
    flush();
  }

 private:
  static constexpr std::size_t piece_bytes = std::size_t{1} << 18;

  OutputFile* file_;
  std::optional<RecordSorter> held_;
  std::string text_;
};

}  // namespace bregot::command
