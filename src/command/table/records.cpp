#include "table/records.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>
#include <vector>

#include "diagnostics.hpp"
#include "src/core/files/contents.hpp"
#include "table/cells.hpp"
#include "table/date_cells.hpp"
#include "table/missing_marks.hpp"
#include "table/npy.hpp"
#include "table/sniff.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{1} << 16;
constexpr std::size_t most_record_mebibytes = 256;
constexpr std::size_t most_record_lines = 100;
constexpr std::size_t model_lines = 200;
constexpr std::size_t signature_bytes = 8;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// A fence comes along when a table is copied out of a Markdown page.
bool is_blank_or_fence(std::string_view line) {
  line = trim(line);
  return line.empty() || line.starts_with("```");
}

/// Whether it is ASCII without a zero byte or a quote. The loop vectorises.
bool is_plain(std::string_view text) {
  unsigned char all = 0;
  for (const char byte : text) all |= static_cast<unsigned char>(byte | (byte - 1));
  return all < 0x80 && text.find('"') == std::string_view::npos;
}

/// What a file that starts so is, if it is a known kind other than text; else empty.
std::string_view binary_kind(std::string_view start) {
  if (start.starts_with("PK\x03\x04")) return "a workbook or a zip archive";
  if (start.starts_with("\xD0\xCF\x11\xE0")) return "an Excel workbook";
  if (start.starts_with("\x1F\x8B")) return "compressed with gzip";
  if (start.starts_with("PAR1\x15")) return "a Parquet file";
  if (start.starts_with(detail::checkpoint_magic)) return "a state file or a router's checkpoint";
  return {};
}

/// How many cells a row has and where its numbers are, before the table's delimiter is known.
class RowForm {
 public:
  explicit RowForm(std::string_view text) : RowForm(text, likeliest_delimiter(text)) {}
  RowForm(std::string_view text, char delimiter) : delimiter_(delimiter) {
    CellSplitter splitter;
    for (const std::string_view cell : splitter.split(text, delimiter)) {
      numbers_.push_back(content_of(cell) == Content::number);
    }
  }

  [[nodiscard]] char delimiter() const { return delimiter_; }
  [[nodiscard]] std::size_t width() const { return numbers_.size(); }
  /// Whether `line` has as many cells, with a number or a date, and no word in place of a number.
  [[nodiscard]] bool fits(std::string_view line) const {
    CellSplitter splitter;
    const Cells cells = splitter.split(line, delimiter_);
    if (cells.size() != width()) return false;
    bool filled = false;
    for (std::size_t column = 0; column < width(); ++column) {
      const std::string_view cell = cells[column];
      const Content content = content_of(cell);
      if (numbers_[column] && content == Content::text && !looks_like_mark(cell)) return false;
      filled = filled || content == Content::number || read_time(cell).kind != TimeKind::none;
    }
    return filled;
  }

 private:
  static char likeliest_delimiter(std::string_view text) {
    const Record record{std::string(text)};
    return text.find_first_of(usual_delimiters) == std::string_view::npos
               ? ' '
               : sniff_delimiter(std::span(&record, 1));
  }

  char delimiter_;
  std::vector<bool> numbers_;
};

}  // namespace

RecordReader::RecordReader(const Source& source, const TableFile& file)
    : source_(source.name),
      file_(source.file.get()),
      option_(file.option_prefix + "encoding"),
      decoder_(file.encoding, option_) {}

bool RecordReader::read(Record& record) {
  std::string& text = record.text;
  do {
    if (!read_line(text)) return false;
    if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  } while (is_blank_or_fence(text));
  record.line = lines_ - returned_.size();
  if (!plain_line_ && ends_in_quotes(text, false)) close_quote(record);
  if (lines_ <= model_lines) model_ = text;
  return true;
}

bool RecordReader::read_line(std::string& text) {
  text.clear();
  if (returned_.empty()) return append_line(text);
  text = std::move(returned_.front());
  returned_.pop_front();
  plain_line_ = false;
  return true;
}

/// Adds the lines of a cell that holds line ends. But a ditto mark or a stray quote also opens one,
/// which shows in that the line is a whole row as it stands, and so is the next.
void RecordReader::close_quote(Record& record) {
  const RowForm model(model_);
  const RowForm own(record.text, model.delimiter());
  const bool whole = own.width() == model.width() && !model_.empty();
  const auto refuse = [&](std::string_view what) {
    return InputError("{}, line {}: a quote opens here and {}", source_, record.line, what);
  };
  std::vector<std::string> following;
  const auto leave_open = [&] {
    returned_.insert(returned_.begin(), following.begin(), following.end());
  };
  bool blank_so_far = true;
  for (bool open = true; open;) {
    std::string line;
    if (following.size() + 1 == most_record_lines || !read_line(line)) {
      if (whole) return leave_open();
      throw refuse(fmt::format("is not closed within {} lines", most_record_lines));
    }
    following.push_back(line);
    open = ends_in_quotes(line, true);
    if ((open || own.width() >= model.width()) && (whole ? own : model).fits(line)) {
      if (whole && blank_so_far) return leave_open();
      throw refuse(fmt::format("takes in the row on line {}. Remove it, or close it on its line",
                               record.line + following.size()));
    }
    blank_so_far = blank_so_far && is_blank_or_fence(line);
  }
  for (const std::string& line : following) (record.text += '\n') += line;
}

bool RecordReader::append_line(std::string& text) {
  const std::size_t start = text.size();
  bool ended = false;
  plain_line_ = true;
  while (!ended && (position_ < chunk_.size() || refill())) {
    const std::size_t end = std::min(chunk_.find('\n', position_), chunk_.size());
    text.append(chunk_, position_, end - position_);
    if (text.size() > most_record_mebibytes << 20U) {
      throw InputError("{}, line {}: longer than the limit of {} MiB", source_, lines_ + 1,
                       most_record_mebibytes);
    }
    plain_line_ = plain_line_ && plain_chunk_;
    ended = end < chunk_.size();
    position_ = end + 1;
  }
  if (!ended && text.size() == start) return false;
  const std::string_view line = std::string_view(text).substr(start);
  if (!plain_line_ && line.find('\0') != std::string_view::npos) {
    throw InputError(
        "{}, line {}: a zero byte, so this is not text in {}. If it is UTF-16, give {} utf-16le or "
        "utf-16be; otherwise save the table as CSV",
        source_, lines_ + 1, decoder_.encoding(), option_);
  }
  if (!plain_line_ && !is_utf8(line)) refuse_bytes();
  ++lines_;
  if (!ended) unended_line_ = lines_;
  return true;
}

void RecordReader::refuse_bytes() const {
  if (marked_) {
    throw InputError(
        "{}, line {}: not valid {}. The file's byte-order mark names that encoding and overrides "
        "{}, so save the file again",
        source_, lines_ + 1, decoder_.encoding(), option_);
  }
  throw InputError(
      "{0}, line {1}: not valid {2}. Give the file's encoding with {3} NAME, such as windows-1252 "
      "for Western Europe or windows-1251 for Cyrillic",
      source_, lines_ + 1, decoder_.encoding(), option_);
}

void RecordReader::read_signature() {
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
  const std::string_view encoding = marked_encoding(bytes_);
  marked_ = !encoding.empty();
  if (marked_) decoder_ = Decoder(std::string(encoding), option_);
}

bool RecordReader::refill() {
  read_bytes();
  if (!std::exchange(started_, true)) read_signature();
  const bool more = !bytes_.empty();
  // The text before an invalid character comes first, so that the error has the right line.
  if (!decoder_.decode(bytes_, exhausted_, chunk_)) refuse_bytes();
  position_ = 0;
  unify_line_ends();
  plain_chunk_ = is_plain(chunk_);
  return more || !chunk_.empty();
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
