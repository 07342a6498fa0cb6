#include "options/second_pass.hpp"

#include <algorithm>
#include <filesystem>
#include <system_error>

namespace bregot::command {
namespace {

bool is_stream(const Given& path) {
  if (!path) return false;
  std::error_code ignored;
  const auto status = std::filesystem::status(*path, ignored);
  const auto is = [&](const char* other) {
    return std::filesystem::equivalent(*path, other, ignored);
  };
  if (*path == "/dev/null") return false;
  return *path == "-" || (exists(status) && !is_regular_file(status)) || is("/dev/stdout") ||
         is("/dev/stderr");
}

}  // namespace

bool prepare_second_pass(Arguments& arguments) {
  const RunArguments& run = arguments.run;
  CommonArguments* given = &arguments.run;
  if (arguments.action == Action::fit) given = &arguments.fit;
  if (arguments.action == Action::oracle) given = &arguments.oracle;
  given->table_format.known_unordered = true;
  const auto paths = {Given(given->table), given->trace,         run.weights, run.awake,
                      run.cost_matrix,     run.switching_matrix, run.learners};
  return std::ranges::none_of(paths, is_stream);
}

}  // namespace bregot::command
