// CSV's delimiters and quotes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bregot::command {

/// Those that are recognised without being asked for; the first wins a tie.
inline constexpr std::string_view usual_delimiters = ",;\t|";
inline constexpr std::size_t most_columns = 10'000'000;

/// `place` starts the message.
void require_few_columns(std::size_t count, std::string_view place);

using Cells = std::span<const std::string_view>;

inline bool is_blank(Cells cells) { return std::ranges::all_of(cells, &std::string_view::empty); }

/// Whether a quoted cell is open at the end of `line`, given whether one is at its start.
/// The delimiter need not be known yet.
bool ends_in_quotes(std::string_view line, bool open);

/// Cuts records into trimmed, unquoted cells, reusing its memory.
class CellSplitter {
 public:
  /// The cells last while `record` does, until the next call. It stops one past `most_columns`.
  Cells split(std::string_view record, char delimiter);

 private:
  Cells split_plain(std::string_view record, char delimiter);
  bool take_quoted(std::string_view record, char delimiter, std::size_t& at);

  std::vector<std::string_view> cells_;
  std::string unescaped_;
};

}  // namespace bregot::command
