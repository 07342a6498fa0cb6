#include "state/options.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>

#include "bregot/rule_table.hpp"
#include "options/values.hpp"

namespace bregot::command {
namespace {

enum class Kind : std::uint8_t {
  setting,  ///< If it is new, the library knows whether it changes anything.
  own,      ///< The library knows nothing of it.
  format,   ///< How to read a file, which may change.
  path,     ///< It may change too, since the library checks what the file holds.
};

struct Option {
  std::string name;
  Given* given;
  Kind kind = Kind::setting;
};

bool same_value(std::string_view a, std::string_view b) {
  const auto same = [](std::string_view x, std::string_view y) {
    if (parse_all<std::uint64_t>(x) && parse_all<std::uint64_t>(y)) {  // A seed outgrows a double.
      return parse_all<std::uint64_t>(x) == parse_all<std::uint64_t>(y);
    }
    return same_word(x, y) || (parse_finite(x) && parse_finite(x) == parse_finite(y));
  };
  return std::ranges::equal(split(a, ','), split(b, ','), same);
}

void keep(const Option& option, const std::string& value, KeptOptions& kept) {
  std::erase_if(kept, [&](const auto& entry) { return entry.first == option.name; });
  if (option.kind != Kind::path) {
    kept.emplace_back(option.name, value);
  } else if (std::error_code ignored; std::filesystem::is_regular_file(value, ignored)) {
    kept.emplace_back(option.name, std::filesystem::absolute(value, ignored));
  }
}

void recall_all(const std::vector<Option>& options, KeptOptions& kept, bool resumed,
                const std::string& state) {
  for (const Option& option : options) {
    Given& given = *option.given;
    const auto found = std::ranges::find(kept, option.name, &KeptOptions::value_type::first);
    const Given before = found == kept.end() ? Given() : found->second;
    if (!given) {
      given = before;
    } else if (!resumed || option.kind == Kind::format || option.kind == Kind::path) {
      keep(option, *given, kept);
    } else if (before ? !same_value(*before, *given) : option.kind == Kind::own) {
      throw InputError(
          "{} was started {}, so it cannot go on with {} {}; leave that out, or start a new state",
          state,
          before ? fmt::format("with {} {}", option.name, printable(*before))
                 : "without " + option.name,
          option.name, printable(*given));
    }
  }
}

void add_file(std::vector<Option>& options, const std::string& name, Given& path,
              FormatArguments& format) {
  options.push_back({name, &path, Kind::path});
  options.push_back({name + "-encoding", &format.encoding, Kind::format});
  options.push_back({name + "-delimiter", &format.delimiter, Kind::format});
  options.push_back({name + "-decimal", &format.decimal, Kind::format});
  options.push_back({name + "-header", &format.header, Kind::format});
}

std::vector<Option> common_options(CommonArguments& given, bool resumed) {
  if (!resumed && !given.precision) given.precision = "f64";
  return {{"--target", &given.target, Kind::own},
          {"--loss", &given.loss},
          {"--precision", &given.precision, Kind::own}};
}

}  // namespace

void recall(RunArguments& given, KeptOptions& kept, bool resumed, const std::string& state) {
  std::vector<Option> options = common_options(given, resumed);
  options.insert(options.end(), {{"--group", &given.group, Kind::own},
                                 {"--quantiles", &given.quantiles, Kind::own},
                                 {"--gradient", &given.gradient},
                                 {"--delay", &given.delay},
                                 {"--block", &given.block},
                                 {"--rule", &given.rule},
                                 {"--divergence", &given.divergence},
                                 {"--rate", &given.rate},
                                 {"--correction", &given.correction},
                                 {"--feedback", &given.feedback},
                                 {"--seed", &given.seed},
                                 {"--prior", &given.prior},
                                 {"--criterion", &given.criterion, Kind::own},
                                 {"--error", &given.error},
                                 {"--budget", &given.budget, Kind::own},
                                 {"--cost", &given.cost}});
  for (const NumericSetting& setting : numeric_settings()) {
    options.push_back(
        {fmt::format("--{}", setting.flag), &given.numbers.at(std::string(setting.name))});
  }
  add_file(options, "--learners", given.learners, given.learners_format);
  add_file(options, "--cost-matrix", given.cost_matrix, given.cost_matrix_format);
  recall_all(options, kept, resumed, state);
  // Later runs read these files again, perhaps beside a table in another encoding.
  const auto keep_default = [&](const char* name, const Given& path, const Given& own) {
    const Given& encoding = given.table_format.encoding;
    if (path && !own && encoding) kept.emplace_back(name, *encoding);
  };
  keep_default("--learners-encoding", given.learners, given.learners_format.encoding);
  keep_default("--cost-matrix-encoding", given.cost_matrix, given.cost_matrix_format.encoding);
}

void recall(FitArguments& given, KeptOptions& kept, bool resumed, const std::string& state) {
  std::vector<Option> options = common_options(given, resumed);
  if (!resumed && !given.rule) given.rule = "ngvi";  // The library would accept a longer list.
  options.insert(options.end(), {{"--positive", &given.positive, Kind::own},
                                 {"--standardize", &given.standardize},
                                 {"--intercept", &given.intercept},
                                 {"--rule", &given.rule},
                                 {"--rate", &given.rate},
                                 {"--prior-scale", &given.prior_scale},
                                 {"--forget", &given.forget},
                                 {"--covariance", &given.covariance},
                                 {"--radius", &given.radius}});
  recall_all(options, kept, resumed, state);
}

std::string spelled(const KeptOptions& kept) {
  std::string text;
  for (const auto& [name, value] : kept) text += fmt::format(" {} {}", name, printable(value));
  return std::string(trim(text));
}

}  // namespace bregot::command
