// The options that say how to read a table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "table/table_file.hpp"

namespace bregot::command {

/// What was typed about one file.
struct FormatArguments {
  std::optional<std::string> encoding, delimiter, decimal, header;
  std::vector<std::string> columns, missing;
  std::optional<std::string> time;
  bool known_unordered = false;  ///< No flag: see `TableFile`.
};

/// `prefix` is how the options of `given` start.
TableFile table_file(const std::string& path, const FormatArguments& given,
                     const std::string& prefix);

}  // namespace bregot::command
