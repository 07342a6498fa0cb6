// The table of each command's flags, which parsing, the help and --state all read.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "options/arguments.hpp"

namespace bregot::command {

/// What a state file does with a flag.
enum class Kept : std::uint8_t {
  no,
  library,  ///< It keeps it. If it is new, the library knows whether it changes anything.
  command,  ///< It keeps it, and the library knows nothing of it.
  format,   ///< It keeps the latest: how to read a file may change.
  path,     ///< So may the file, since the library checks what it holds.
};

struct Flag {
  std::string name;
  std::string value;                                      ///< Its name; empty for a switch.
  std::variant<Given*, std::vector<std::string>*> given;  ///< A list if it may be repeated.
  std::string help;
  Kept kept = Kept::no;
  std::string section{};
};

std::vector<Flag> flags_of(RunArguments& given);
std::vector<Flag> flags_of(FitArguments& given);
std::vector<Flag> flags_of(OracleArguments& given);
std::vector<Flag> flags_of(CombineArguments& given);
std::vector<Flag> flags_of(RouteArguments& given);

}  // namespace bregot::command
