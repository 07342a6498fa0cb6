#include "fit/word_pairs.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "text.hpp"

namespace bregot::command {
namespace {

/// With fewer, two names or remarks would pass for a pair.
constexpr std::size_t fewest_cells_of_pair = 4;

/// A column that has had no more than two words so far.
class Candidate {
 public:
  explicit Candidate(std::size_t column) : column_(column) {}

  [[nodiscard]] std::size_t column() const { return column_; }
  [[nodiscard]] bool has_words() const { return cells_ > 0; }

  /// False if the cell rules the column out. A word with a digit is a date or an identifier.
  bool add(std::string_view cell) {
    if (content_of(cell) == Content::missing) return true;
    if (std::ranges::any_of(cell, is_digit) || read_time(cell).kind != TimeKind::none) return false;
    ++cells_;
    const bool sign = std::ranges::none_of(cell, is_letter) && looks_like_mark(cell);
    std::vector<std::string>& list = sign ? signs_ : words_;
    if (std::ranges::count(list, cell) > 0) return true;
    const auto same = std::ranges::find(list, fold_case(cell), fold_case);
    if (same == list.end()) {
      list.emplace_back(cell);
    } else if (cell < *same) {  // So that the spelling, too, is the same in any order of rows.
      *same = cell;
    }
    return list.size() <= 2;
  }

  [[nodiscard]] std::optional<WordPair> pair(const std::string& name) const {
    // Beside two words, a sign marks a missing value. Otherwise it is a word itself, as + and -
    // are.
    std::vector<std::string> words = words_;
    if (words.size() < 2) words.insert(words.end(), signs_.begin(), signs_.end());
    if (words.empty() || words.size() > 2) return std::nullopt;
    if (words.size() == 1) {
      if (!is_one_of(words[0], {"yes", "no"})) return std::nullopt;
      return read_answer(words[0]) == true ? WordPair{name, "", words[0]}
                                           : WordPair{name, words[0], ""};
    }
    if (cells_ < fewest_cells_of_pair && !(read_answer(words[0]) && read_answer(words[1]))) {
      return std::nullopt;
    }
    std::ranges::sort(words, {}, [](const std::string& word) {
      const bool negative = read_answer(word) == false || is_one_of(word, {"n", "-"});
      return std::pair(!negative, fold_case(word));
    });
    return WordPair{name, words[0], words[1]};
  }

 private:
  std::size_t column_;
  std::vector<std::string> words_, signs_;
  std::size_t cells_ = 0;
};

/// Whether the options leave the column to be a feature, as far as plain names tell.
bool may_be_feature(const Table& table, std::size_t column) {
  const TableFile& file = table.file();
  const auto is_named = [&](const std::string& name) {
    return same_word(name, table.names()[column]);
  };
  return !table.unnamed(column) && !table.holds_numbers(column) && !table.holds_truths(column) &&
         !is_named(file.target.value_or("")) && !is_named(file.time.value_or("")) &&
         std::ranges::none_of(file.ignored, is_named);
}

}  // namespace

std::vector<WordPair> find_word_pairs(Table& table) {
  std::vector<Candidate> candidates;
  for (std::size_t column = 0; column < table.names().size(); ++column) {
    if (may_be_feature(table, column)) candidates.emplace_back(column);
  }
  if (candidates.empty()) return {};
  // Sorted rows may show the second word late, or a third.
  table.scan([&] {
    const auto goes_on = [&](Candidate& its) {
      if (!table.in_sample() && !its.has_words()) return false;
      return table.missing(its.column()) || its.add(table.cell(its.column()));
    };
    for (auto its = candidates.begin(); its != candidates.end();) {
      its = goes_on(*its) ? its + 1 : candidates.erase(its);
    }
    return !candidates.empty();
  });
  std::vector<WordPair> pairs;
  for (const Candidate& candidate : candidates) {
    if (auto pair = candidate.pair(table.names()[candidate.column()])) pairs.push_back(*pair);
  }
  return pairs;
}

}  // namespace bregot::command
