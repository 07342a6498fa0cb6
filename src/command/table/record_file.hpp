// Records that are set aside, in memory that does not grow with them.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "system/spool.hpp"
#include "table/records.hpp"

namespace bregot::command {

/// A list of records. A short one stays in memory, and a long one goes to a temporary file.
class RecordFile {
 public:
  /// A place in the list, with the bytes that were read ahead from there.
  struct Cursor {
    std::size_t offset = 0;
    std::size_t buffer_offset = 0;
    std::string buffer{};
  };

  /// The offset of the next record to be appended.
  [[nodiscard]] std::size_t end() const { return spooled_ + tail_.size(); }
  void append(std::string_view text, std::size_t line);
  /// Reads the record at `cursor`, and moves that on. False at the end.
  bool read(Cursor& cursor, Record& record) const;

 private:
  std::string_view take(Cursor& cursor, std::size_t count) const;

  std::unique_ptr<Spool> spool_;
  std::size_t spooled_ = 0;
  std::string tail_;  // What follows the spooled bytes.
};

/// Sorts records by their keys, and those of one key by their lines, with an external merge sort.
class RecordSorter {
 public:
  using Key = std::array<double, 5>;

  void add(const Key& key, std::string_view text, std::size_t line);
  /// Takes out the least record, or returns false. Nothing may be added after the first call.
  bool next(Record& record);

 private:
  struct Entry {
    Key key;
    std::size_t line, start, size;
  };
  /// Sorted records in the file, of which the first has been read.
  struct Run {
    RecordFile::Cursor cursor;
    std::size_t end = 0;
    Key key{};
    Record record{};
  };

  void close_run();
  bool advance(Run& run) const;

  std::vector<Entry> entries_;  // Of the run that is being gathered.
  std::string texts_;
  RecordFile file_;
  std::vector<Run> runs_;
  std::vector<std::size_t> heap_;  // Of the runs that have records left.
  bool merging_ = false;
};

}  // namespace bregot::command
