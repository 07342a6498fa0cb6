#include "table/records.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "diagnostics.hpp"
#include "table/cells.hpp"
#include "table/npy.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{1} << 16;
constexpr std::size_t most_record_mebibytes = 256;
constexpr std::size_t most_record_lines = 100;
constexpr std::size_t signature_bytes = 8;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// A fence comes along when a table is copied out of a Markdown page.
bool is_blank_or_fence(std::string_view line) {
  line = trim(line);
  return line.empty() || line.starts_with("```");
}

}  // namespace

bool RecordReader::read(Record& record) {
  std::string& text = record.text;
  do {
    text.clear();
    if (!append_line(text)) return false;
    if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  } while (is_blank_or_fence(text));
  record.line = lines_;

  for (bool open = ends_in_quotes(text, false); open;) {
    text += '\n';
    const std::size_t start = text.size();
    if (lines_ - record.line + 1 == most_record_lines || !append_line(text)) {
      throw InputError("{}, line {}: a quote opens here and is not closed within {} lines", source_,
                       record.line, most_record_lines);
    }
    open = ends_in_quotes(std::string_view(text).substr(start), true);
  }
  if (text.find('\0') != std::string::npos) {
    throw InputError("{}, line {}: a zero byte, so this is not text; save the table as CSV",
                     source_, record.line);
  }
  if (!is_utf8(text)) text = from_windows_1252(text);
  return true;
}

bool RecordReader::append_line(std::string& text) {
  const std::size_t start = text.size();
  bool ended = false;
  while (!ended && (position_ < chunk_.size() || refill())) {
    const std::size_t end = std::min(chunk_.find('\n', position_), chunk_.size());
    text.append(chunk_, position_, end - position_);
    if (text.size() > most_record_mebibytes << 20U) {
      throw InputError("{}, line {}: longer than the limit of {} MiB", source_, lines_ + 1,
                       most_record_mebibytes);
    }
    ended = end < chunk_.size();
    position_ = end + 1;
  }
  if (!ended && text.size() == start) return false;
  ++lines_;
  return true;
}

bool RecordReader::refill() {
  const bool more = read_bytes();
  if (!encoding_) {
    // A pipe may hand over less than a signature at first.
    while (bytes_.size() < signature_bytes && read_bytes()) {
    }
    if (bytes_.starts_with(npy_signature)) {
      throw InputError("{} is a NumPy array, which cannot be mapped from a pipe; name its file",
                       source_);
    }
    if (const std::string_view kind = binary_kind(bytes_); !kind.empty()) {
      throw InputError("{} is {}; save the table as CSV in UTF-8", source_, kind);
    }
    encoding_ = detect_encoding(bytes_);
  }
  if (!more) {
    if (bytes_.empty()) return false;
    throw InputError("{}, line {}: the file ends in the middle of a UTF-16 character", source_,
                     lines_ + 1);
  }
  chunk_.clear();
  position_ = 0;
  if (*encoding_ == Encoding::bytes) {
    chunk_.swap(bytes_);
  } else {
    bytes_.erase(0, append_utf16(bytes_, *encoding_, chunk_));
  }
  unify_line_ends();
  return true;
}

bool RecordReader::read_bytes() {
  if (exhausted_) return false;
  const std::size_t held = bytes_.size();
  bytes_.resize(held + chunk_bytes);
  const ssize_t count = TEMP_FAILURE_RETRY(::read(file_, &bytes_[held], chunk_bytes));
  if (count < 0 && errno == EISDIR) throw InputError("{} is a folder, not a table", source_);
  if (count < 0) throw std::system_error(errno, std::generic_category(), "cannot read " + source_);
  bytes_.resize(held + static_cast<std::size_t>(count));
  exhausted_ = count == 0;
  return !exhausted_;
}

void RecordReader::unify_line_ends() {
  if (!after_carriage_return_ && chunk_.find('\r') == std::string::npos) return;
  if (chunk_.empty()) return;
  std::size_t at = after_carriage_return_ && chunk_.front() == '\n' ? 1 : 0;
  after_carriage_return_ = chunk_.back() == '\r';
  std::size_t kept = 0;
  while (at < chunk_.size()) {
    const std::size_t end = std::min(chunk_.find('\r', at), chunk_.size());
    std::memmove(&chunk_[kept], &chunk_[at], end - at);
    kept += end - at;
    if (end == chunk_.size()) break;
    at = end + (chunk_[end + 1] == '\n' ? 2 : 1);
    chunk_[kept++] = '\n';
  }
  chunk_.resize(kept);
}

}  // namespace bregot::command
