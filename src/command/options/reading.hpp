// The options that say how to read a table.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "table/table_file.hpp"

namespace bregot::command {

/// What was typed about one file.
struct FormatArguments {
  std::optional<std::string> encoding, delimiter, decimal, header;
  std::vector<std::string> columns;
};

/// An option, described apart from CLI11, which is slow to compile.
struct ReadingOption {
  std::string name, value, help;
  std::function<void(const std::string&)> keep;
  bool repeats = false;
};

/// Those of a command's main table. `inputs` is what its columns are.
std::vector<ReadingOption> table_options(FormatArguments& format, std::vector<std::string>& ignore,
                                         const std::string& inputs);

/// Those of the file that `option` names.
std::vector<ReadingOption> side_file_options(const std::string& option, FormatArguments& format);

/// `prefix` is how the options of `given` start.
TableFile table_file(const std::string& path, const FormatArguments& given,
                     const std::string& prefix);

}  // namespace bregot::command
