#include "src/screening/column_names.hpp"

#include <algorithm>
#include <initializer_list>

namespace bregot::detail {
namespace {

enum class CharacterKind : std::uint8_t { separator, digit, capital, letter };

CharacterKind kind_of(char byte) {
  if (byte >= '0' && byte <= '9') return CharacterKind::digit;
  if (byte >= 'A' && byte <= 'Z') return CharacterKind::capital;
  const bool letter = (byte >= 'a' && byte <= 'z') || static_cast<unsigned char>(byte) >= 0x80;
  return letter ? CharacterKind::letter : CharacterKind::separator;
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_variable(std::string_view word) { return is_among(word, {"t", "x"}); }
bool is_date_word(std::string_view word) {
  return is_among(word, {"date", "datetime", "timestamp"});
}
bool is_id_word(std::string_view word) {
  return is_among(word, {"id", "index", "row", "round", "fold"});
}

bool is_time_word(std::string_view word) {
  return is_among(word,
                  {"time", "step", "period", "year", "quarter", "month", "week", "day", "hour"});
}

}  // namespace

std::vector<std::string> words_of(std::string_view name) {
  using enum CharacterKind;
  std::vector<std::string> words;
  words.reserve(4);
  CharacterKind before = separator;
  for (const char byte : name) {
    const CharacterKind kind = kind_of(byte);
    const bool goes_on = kind == before || (kind == letter && before == capital);
    before = kind;
    if (kind == separator) continue;
    if (!goes_on) words.emplace_back();
    words.back() += kind == capital ? static_cast<char>(byte - 'A' + 'a') : byte;
  }
  return words;
}

NameHint hint_of(std::string_view name) {
  if (is_among(name, {"Unnamed: 0", "...1"})) return NameHint::index;  // From pandas and readr.
  const std::vector<std::string> words = words_of(name);
  if (words.empty()) return NameHint::none;
  std::string joined;
  for (const std::string& word : words) joined += word;
  if (is_date_word(joined)) return NameHint::index;
  if (is_date_word(words.front()) || is_date_word(words.back()) || is_among(joined, {"ds", "ts"})) {
    return NameHint::dated;
  }
  if (is_variable(joined)) return NameHint::variable;
  if (std::ranges::all_of(words, is_time_word)) return NameHint::time;
  const bool id = words.back() == "id" || std::ranges::all_of(words, is_id_word);
  return id ? NameHint::id : NameHint::none;
}

bool mentions_time(std::string_view name) {
  return std::ranges::any_of(words_of(name), [](std::string_view word) {
    if (word.ends_with('s')) word.remove_suffix(1);
    return is_time_word(word) || is_variable(word) || word == "trend";
  });
}

}  // namespace bregot::detail
