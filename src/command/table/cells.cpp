#include "table/cells.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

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

constexpr std::size_t mask_bytes = 64;

/// A bit for each byte of a piece of a record.
struct Places {
  std::uint64_t delimiters = 0;
  std::uint64_t blanks = 0;  // Or any byte beyond ASCII, which may belong to one.
};

/// Among the up to 64 bytes of `text` from `first` on. Cells are too short to pay for a call of
/// memchr each.
Places places_of(std::string_view text, std::size_t first, char delimiter) {
  const std::size_t end = std::min(first + mask_bytes, text.size());
  Places places;
#if defined(__SSE2__)
  if (text.size() >= 16) {
    for (std::size_t at = first; at < end; at += 16) {
      const std::size_t from = std::min(at, text.size() - 16);  // The last load may overlap.
      const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(&text[from]));
      const auto bits = [&](__m128i matches) {
        return static_cast<std::uint64_t>(_mm_movemask_epi8(matches)) >> (at - from)
                                                                             << (at - first);
      };
      places.delimiters |= bits(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(delimiter)));
      places.blanks |= bits(_mm_cmplt_epi8(bytes, _mm_set1_epi8('!')));
    }
    return places;
  }
#endif
  for (std::size_t at = first; at < end; ++at) {
    places.delimiters |= static_cast<std::uint64_t>(text[at] == delimiter) << (at - first);
    places.blanks |= static_cast<std::uint64_t>(text[at] <= ' ' || !is_ascii(text[at]))
                     << (at - first);
  }
  return places;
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
  if (delimiter != ' ' && record.find('"') == none) return split_plain(record, delimiter);
  cells_.clear();
  unescaped_.clear();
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

Cells CellSplitter::split_plain(std::string_view record, char delimiter) {
  std::size_t count = 0;
  std::size_t start = 0;
  bool padded = false;
  for (std::size_t first = 0; first <= record.size() && count <= most_columns;
       first += mask_bytes) {
    auto [ends, blanks] = places_of(record, first, delimiter);
    if (record.size() - first < mask_bytes) ends |= std::uint64_t{1} << (record.size() - first);
    // A cell may also start or stop where this piece does.
    const std::uint64_t edges = ends << 1U | ends >> 1U | 1U | std::uint64_t{1} << (mask_bytes - 1);
    padded = padded || (blanks & ~ends & edges) != 0;
    // Room for all, so that no cell has to ask for it.
    if (cells_.size() < count + mask_bytes) cells_.resize(count + mask_bytes);
    for (std::string_view* cells = cells_.data(); ends != 0; ends &= ends - 1) {
      const std::size_t end = first + static_cast<std::size_t>(std::countr_zero(ends));
      cells[count++] = {record.data() + start, end - start};
      start = end + 1;
    }
  }
  const auto cells = std::span(cells_).first(std::min(count, most_columns + 1));
  if (!padded) return cells;
  for (std::string_view& cell : cells) {
    if (!cell.empty() && !(is_graphic(cell.front()) && is_graphic(cell.back()))) cell = trim(cell);
  }
  return cells;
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
