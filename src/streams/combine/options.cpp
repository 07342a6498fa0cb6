#include "src/streams/combine/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "src/core/require.hpp"
#include "src/core/text/text.hpp"

namespace bregot {
namespace {

// In the order of `CombiningRule`.
constexpr std::array<std::string_view, 4> combining_rules{"auto", "median", "trimmed-mean", "mean"};

void check_intervals(const CombinerOptions& options) {
  constexpr std::size_t most = 64;
  const std::vector<double>& levels = options.intervals;
  detail::require(levels.size() <= most, "the option 'interval' takes at most {} levels, not {}",
                  most, levels.size());
  for (const double level : levels) {
    detail::require(
        level > 0 && level < 1,
        "a level of the option 'interval' must lie between 0 and 1, as 0.9 does for 90%, not {}",
        level);
  }
  const std::vector<combining::Level> uppers = combining::upper_levels(options);
  for (std::size_t k = 0; k < levels.size(); ++k) {
    detail::require(uppers[k] > combining::middle_level && uppers[k] < combining::whole_level,
                    "a level of the option 'interval' must be from 0.00001 to 0.99999, not {}",
                    levels[k]);
    if (k == 0) continue;
    detail::require(uppers[k] > uppers[k - 1],
                    "the levels of the option 'interval' must rise in their first five decimals, "
                    "but {} follows {}",
                    levels[k], levels[k - 1]);
  }
  detail::require(levels.empty() || !options.calibrate,
                  "the option 'interval' is for point forecasts, and the option 'calibrate' for "
                  "quantiles; give only one");
}

std::string written_intervals(const CombinerOptions& options) {
  return options.intervals.empty() ? "none" : fmt::format("{}", fmt::join(options.intervals, ","));
}

}  // namespace

std::string_view name_of(CombiningRule rule) {
  const auto place = static_cast<std::size_t>(rule);
  detail::require(place < combining_rules.size(), "there is no combining rule number {}", place);
  return combining_rules[place];
}

CombiningRule combining_rule(std::string_view name) {
  const auto* found = std::ranges::find(combining_rules, name);
  detail::require(found != combining_rules.end(),
                  "the rule must be auto, median, trimmed-mean or mean, not {}",
                  detail::quote(name));
  return static_cast<CombiningRule>(found - combining_rules.begin());
}

std::string combination_name(const CombinerOptions& options, const TableLayout& layout) {
  if (!options.name.empty()) return options.name;
  return layout.model ? "bregot-ensemble" : "bregot";
}

void combining::check_options(const CombinerOptions& options) {
  constexpr Index longest_window = 1'000'000;
  constexpr double longest_lag = 10'000'000;
  static_cast<void>(name_of(options.rule));
  detail::require(options.trim >= 0 && options.trim < 0.5,
                  "the option 'trim' must be at least 0 and below 0.5, not {}", options.trim);
  detail::require(options.window >= 1 && options.window <= longest_window,
                  "the option 'window' must be from 1 to {}, not {}", longest_window,
                  options.window);
  detail::require(options.lag >= 0 && options.lag <= longest_lag,
                  "the option 'lag' must be from 0 to {}, not {}", longest_lag, options.lag);
  check_intervals(options);
  const std::string& type = options.output_type;
  detail::require(type == "quantile" || type == "median" || type == "mean",
                  "the option 'output_type' must be quantile, median or mean, not {}",
                  detail::quote(type));
}

void combining::check_fixed_options(const CombinerOptions& given, const CombinerOptions& held) {
  const auto same = [](const char* option, const auto& now, const auto& before) {
    detail::require(
        now == before,
        "the option '{}' is {}, but the state has {}; leave it out, or start a new state", option,
        now, before);
  };
  same("rule", name_of(given.rule), name_of(held.rule));
  same("trim", given.trim, held.trim);
  same("window", given.window, held.window);
  same("lag", given.lag, held.lag);
  same("interval", written_intervals(given), written_intervals(held));
  same("calibrate", std::string_view(given.calibrate ? "on" : "off"),
       held.calibrate ? "on" : "off");
}

std::vector<combining::Level> combining::upper_levels(const CombinerOptions& options) {
  constexpr Level steps = 100'000;
  std::vector<Level> uppers(options.intervals.size());
  std::ranges::transform(options.intervals, uppers.begin(), [](double level) {
    return middle_level + std::llround(level * steps) * (middle_level / steps);
  });
  return uppers;
}

}  // namespace bregot
