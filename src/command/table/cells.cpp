#include "table/cells.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "diagnostics.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t none = std::string_view::npos;

/// The quote that ends a cell whose text starts at `at`. Doubled quotes belong to the text.
std::size_t closing_quote(std::string_view text, std::size_t at) {
  while ((at = text.find('"', at)) != none && text.substr(at, 2) == R"("")") at += 2;
  return at;
}

std::size_t skip_spaces(std::string_view text, std::size_t at) {
  while (at < text.size() && text[at] == ' ') ++at;
  return at;
}

bool is_graphic(char byte) { return byte > ' ' && byte <= '~'; }

/// Visits the place of each `byte`, and then the end, until told to stop. Cells are too short to
/// pay for a call of memchr each, so this looks at eight bytes at a time.
template <class Visit>
void for_each_place(std::string_view text, char byte, const Visit& visit) {
  constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
  constexpr std::uint64_t lows = 0x7F * ones;
  std::size_t at = 0;
  if constexpr (std::endian::native == std::endian::little) {
    for (std::uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
      std::memcpy(&word, text.data() + at, sizeof word);
      word ^= ones * static_cast<unsigned char>(byte);
      for (auto zeros = ~(((word & lows) + lows) | word | lows); zeros != 0; zeros &= zeros - 1) {
        if (!visit(at + static_cast<std::size_t>(std::countr_zero(zeros)) / 8)) return;
      }
    }
  }
  for (; at < text.size(); ++at) {
    if (text[at] == byte && !visit(at)) return;
  }
  visit(text.size());
}

/// A quote inside a cell, as in `12" pipe`, is plain text.
bool starts_cell(std::string_view line, std::size_t at) {
  while (at > 0 && line[at - 1] == ' ') --at;
  return at == 0 || usual_delimiters.find(line[at - 1]) != none;
}

}  // namespace

void require_few_columns(std::size_t count, std::string_view place) {
  if (count <= most_columns) return;
  throw InputError("{}: more than the limit of {}", place, counted(most_columns, "column"));
}

bool ends_in_quotes(std::string_view line, bool open) {
  for (std::size_t at = 0;; ++at) {
    at = open ? closing_quote(line, at) : line.find('"', at);
    if (at == none) return open;
    open = !open && starts_cell(line, at);
  }
}

Cells CellSplitter::split(std::string_view record, char delimiter) {
  cells_.clear();
  unescaped_.clear();
  if (delimiter != ' ' && record.find('"') == none) return split_plain(record, delimiter);
  if (delimiter == ' ') record = trim(record);
  for (std::size_t at = 0; at <= record.size() && cells_.size() <= most_columns; ++at) {
    at = skip_spaces(record, at);
    if (at < record.size() && record[at] == '"' && take_quoted(record, delimiter, at)) continue;
    const std::size_t end = std::min(record.find(delimiter, at), record.size());
    cells_.push_back(trim(record.substr(at, end - at)));
    at = end;
  }
  return cells_;
}

[[gnu::flatten]] Cells CellSplitter::split_plain(std::string_view record, char delimiter) {
  std::size_t start = 0;
  for_each_place(record, delimiter, [&](std::size_t end) {
    std::string_view& cell = cells_.emplace_back(record.data() + start, end - start);
    if (end > start && !(is_graphic(record[start]) && is_graphic(record[end - 1]))) {
      cell = trim(cell);
    }
    start = end + 1;
    return cells_.size() <= most_columns;
  });
  return cells_;
}

/// Takes the cell at `at` and moves to its end, unless text follows its closing quote.
bool CellSplitter::take_quoted(std::string_view record, char delimiter, std::size_t& at) {
  const std::size_t close = closing_quote(record, at + 1);
  if (close == none) return false;
  const std::size_t end = delimiter == ' ' ? close + 1 : skip_spaces(record, close + 1);
  if (end < record.size() && record[end] != delimiter) return false;

  std::string_view text = record.substr(at + 1, close - at - 1);
  if (text.find('"') != none) {
    // Room for the whole record, so that the views of earlier cells stay valid.
    if (unescaped_.empty()) unescaped_.reserve(record.size());
    const std::size_t start = unescaped_.size();
    for (std::size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) unescaped_ += text[i];
    text = std::string_view(unescaped_).substr(start);
  }
  cells_.push_back(trim(text));
  at = end;
  return true;
}

}  // namespace bregot::command
