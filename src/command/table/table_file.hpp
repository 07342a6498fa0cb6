#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "table/numbers.hpp"

namespace bregot::command {

/// A table to read, and what the user said about its form. The rest is worked out from the file.
struct TableFile {
  std::string path;
  std::string encoding = "UTF-8";  ///< Unless the file has a byte-order mark.
  std::optional<char> delimiter;
  std::optional<Decimal> decimal;
  std::optional<std::size_t> header_line;  ///< From 1; 0 for a table without a header.
  std::string option_prefix;               ///< How the options for this file start, for messages.
  std::vector<std::string> columns;        ///< What --columns lists; empty without it.
  std::vector<std::string> missing;        ///< The marks of --missing, or "none"; empty without it.
  std::vector<std::string> ignored;        ///< What --ignore lists.
  std::optional<std::string> target, group, time;  ///< The columns that these options name.
  bool ignores_time = false;                       ///< --time none.
  bool can_ignore = true;                          ///< Whether the command has --ignore.
  bool known_unordered = false;  ///< An earlier pass found that the times fall after the sample.
  bool finds_marks = true;       ///< Whether a sign such as "-" among numbers is a missing value.
};

}  // namespace bregot::command
