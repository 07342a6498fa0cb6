#include "table/missing_marks.hpp"

#include <cmath>
#include <utility>

#include "table/numbers.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t most_mark_bytes = 8;
constexpr std::size_t most_marks_in_column = 3;

/// It may as well be a slip of the finger, or an O for a 0.
bool is_lone_letter(std::string_view cell) { return cell.size() == 1 && is_letter(cell[0]); }

bool has_digit(std::string_view cell) { return std::ranges::any_of(cell, is_digit); }

/// Such as #VALUE! or #DIV/0!.
bool is_spreadsheet_error(std::string_view cell) {
  return cell.size() > 2 && cell[0] == '#' && upper_case(cell) == cell &&
         (cell.ends_with('!') || cell.ends_with('?') || (is_letter(cell[1]) && !has_digit(cell)));
}

}  // namespace

GivenMarks::GivenMarks(std::span<const std::string> marks) {
  for (const std::string& mark : marks) {
    if (const double number = read_number(mark); !std::isnan(number)) {
      numbers_.push_back(number);
      // As an array of f32 holds it.
      if (std::abs(number) < 1e38) numbers_.push_back(static_cast<float>(number));
    } else if (mark != "none") {
      words_.push_back(fold_case(mark));
    }
  }
}

bool GivenMarks::has(std::string_view cell) const {
  if (words_.empty() && numbers_.empty()) return false;
  const double number = read_number(cell);
  return std::isnan(number) ? std::ranges::count(words_, fold_case(cell)) > 0 : has(number);
}

bool looks_like_mark(std::string_view cell) {
  if (is_spreadsheet_error(cell) || cell == "None" || same_word(cell, "missing")) return true;
  if (cell.empty() || cell.size() > most_mark_bytes || has_digit(cell)) return false;
  // A ditto mark, an infinity or a "no" is a value.
  if (cell.find('"') != std::string_view::npos || cell.ends_with("∞") || read_answer(cell)) {
    return false;
  }
  std::size_t letters = 0;
  for (const char byte : cell) {
    const bool continues = (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
    if (!continues) letters = is_in_word(byte) ? letters + 1 : 0;
    if (letters > 3 || (letters == 3 && upper_case(cell) != cell)) return false;
  }
  return true;
}

void FoundMarks::add(Cells cells) {
  const bool digits_seen = rows_++ > 0 || std::ranges::any_of(cells, has_digit);
  for (std::size_t place = 0; place < cells.size(); ++place) {
    const std::string_view cell = cells[place];
    Column& column = columns_[place];
    const Content content = content_of(cell);
    column.numbers = column.numbers || content == Content::number;
    if (content != Content::text) continue;
    if (digits_seen) {
      std::erase(units_, cell);
    } else {
      units_.emplace_back(cell);
    }
    column.words = column.words || !looks_like_mark(cell);
    if (column.words) continue;
    if (is_lone_letter(cell)) letters_.emplace_back(place, cell[0]);
    if (std::ranges::count(column.marks, cell) == 0) column.marks.emplace_back(cell);
    column.words = column.marks.size() > most_marks_in_column;
  }
}

void FoundMarks::settle() {
  std::string once;
  for (const auto& [column, letter] : std::exchange(letters_, {})) {
    if (!columns_[column].numbers || std::string_view("OoIl").find(letter) != std::string::npos) {
      continue;
    }
    if (once.find(letter) == std::string::npos) {
      once += letter;
    } else if (recurring_.find(letter) == std::string::npos) {
      recurring_ += letter;
    }
  }
  std::vector<std::string_view> among_numbers;
  for (Column& column : columns_) {
    const auto holds = [&](const std::string& mark) { return is_mark(mark); };
    column.marked = !column.words && !column.marks.empty() && column.numbers &&
                    std::ranges::all_of(column.marks, holds);
    if (column.marked && among_numbers.size() < 100) {
      among_numbers.insert(among_numbers.end(), column.marks.begin(), column.marks.end());
    }
  }
  // Without a number beside it, "DE" or "FR" is a label, unless another column shows otherwise.
  for (Column& column : columns_) {
    if (column.words || column.numbers || column.marks.size() != 1) continue;
    const std::string& mark = column.marks.front();
    column.marked = std::ranges::none_of(mark, is_letter) || is_spreadsheet_error(mark) ||
                    std::ranges::count(among_numbers, mark) > 0;
  }
}

bool FoundMarks::is_mark(std::string_view cell) const {
  if (is_lone_letter(cell)) return recurring_.find(cell[0]) != std::string::npos;
  return looks_like_mark(cell);
}

}  // namespace bregot::command
