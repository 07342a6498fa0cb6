#include "state/options.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>

#include "options/values.hpp"

namespace bregot::command {
namespace {

bool same_value(const Flag& flag, std::string_view a, std::string_view b) {
  const auto same = [](std::string_view x, std::string_view y) {
    if (parse_all<std::uint64_t>(x) && parse_all<std::uint64_t>(y)) {  // A seed outgrows a double.
      return parse_all<std::uint64_t>(x) == parse_all<std::uint64_t>(y);
    }
    return same_word(x, y) || (parse_finite(x) && parse_finite(x) == parse_finite(y));
  };
  if (flag.value == "LEVELS")
    return std::ranges::is_permutation(split(a, ','), split(b, ','), same);
  return std::ranges::equal(split(a, ','), split(b, ','), same);
}

void keep(const Flag& flag, const std::string& value, KeptOptions& kept) {
  std::erase_if(kept, [&](const auto& entry) { return entry.first == flag.name; });
  if (flag.kept != Kept::path) {
    kept.emplace_back(flag.name, value);
  } else if (std::error_code ignored; std::filesystem::is_regular_file(value, ignored)) {
    kept.emplace_back(flag.name, std::filesystem::absolute(value, ignored));
  }
}

/// A flag that may be repeated has an entry for each value.
void recall_list(const std::string& name, std::vector<std::string>& given, KeptOptions& kept) {
  if (given.empty()) {
    for (const auto& [its_name, value] : kept) {
      if (its_name == name) given.push_back(value);
    }
    return;
  }
  std::erase_if(kept, [&](const auto& entry) { return entry.first == name; });
  for (const std::string& value : given) kept.emplace_back(name, value);
}

void recall_all(const std::vector<Flag>& flags, KeptOptions& kept, bool resumed,
                const std::string& state) {
  for (const Flag& flag : flags) {
    if (flag.kept == Kept::no) continue;
    if (const auto* list = std::get_if<std::vector<std::string>*>(&flag.given)) {
      recall_list(flag.name, **list, kept);
      continue;
    }
    Given& given = *std::get<Given*>(flag.given);
    const auto found = std::ranges::find(kept, flag.name, &KeptOptions::value_type::first);
    const Given before = found == kept.end() ? Given() : found->second;
    if (!given) {
      given = before;
    } else if (!resumed || flag.kept == Kept::format || flag.kept == Kept::path) {
      keep(flag, *given, kept);
    } else if (before ? !same_value(flag, *before, *given) : flag.kept == Kept::command) {
      throw InputError(
          "{} was started {}, so it cannot go on with {}; leave that out, or start a new state",
          state, before ? "with " + spelled({{flag.name, *before}}) : "without " + flag.name,
          spelled({{flag.name, *given}}));
    }
  }
}

}  // namespace

void recall(RunArguments& given, KeptOptions& kept, bool resumed, const std::string& state) {
  recall_all(flags_of(given), kept, resumed, state);
  // Later runs read these files again, perhaps beside a table in another encoding.
  const auto keep_default = [&](const char* name, const Given& path, const Given& own) {
    const Given& encoding = given.table_format.encoding;
    if (path && !own && encoding) kept.emplace_back(name, *encoding);
  };
  keep_default("--learners-encoding", given.learners, given.learners_format.encoding);
  keep_default("--cost-matrix-encoding", given.cost_matrix, given.cost_matrix_format.encoding);
  keep_default("--switching-matrix-encoding", given.switching_matrix,
               given.switching_matrix_format.encoding);
}

void recall(FitArguments& given, KeptOptions& kept, bool resumed, const std::string& state) {
  if (!resumed && !given.rule) given.rule = "auto";  // The library would accept a longer list.
  recall_all(flags_of(given), kept, resumed, state);
}

bool describes_model(const std::vector<Flag>& flags) {
  return std::ranges::any_of(flags, [](const Flag& flag) {
    return flag.kept != Kept::no &&
           !is_one_of(flag.name, {"--target", "--group", "--precision", "--missing", "--time"}) &&
           *std::get<Given*>(flag.given);
  });
}

std::string spelled(const KeptOptions& kept) {
  std::string text;
  for (const auto& [name, value] : kept)
    text += ' ' + name + (value.empty() ? "" : ' ' + printable(value));
  return std::string(trim(text));
}

}  // namespace bregot::command
