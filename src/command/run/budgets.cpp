#include "run/budgets.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "options/values.hpp"

namespace bregot::command {
namespace {

// Each has a state of its own, so a slip of the finger should not exhaust the memory.
constexpr std::size_t most_budgets = 10'000;

/// A step meant to be 0.3 or 10 must be just that, or a learner that costs it may be unaffordable.
double tidy(double value) { return parse_finite(fmt::format("{:.12g}", value)).value_or(value); }

void append_range(std::string_view range, std::vector<double>& budgets) {
  const auto require = [&](bool holds, std::string_view what) {
    if (!holds) throw InputError("--budget: the range {} must {}", quote(range), what);
  };
  const std::vector<std::string_view> parts = split(range, ':');
  const bool logarithmic = parts.size() == 4 && parts[3] == "log";
  require(parts.size() == 3 || logarithmic, "be LOW:HIGH:COUNT or LOW:HIGH:COUNT:log");
  const double low = parse_finite(parts[0]).value_or(NAN);
  const double high = parse_finite(parts[1]).value_or(NAN);
  require(low < high, "have finite numbers for LOW and HIGH, with LOW below HIGH");
  require(!logarithmic || low > 0, "start above 0 to be log-spaced");
  const std::size_t count = parse_all<std::size_t>(parts[2]).value_or(0);
  require(count >= 2 && count <= most_budgets,
          fmt::format("have a whole COUNT from 2 to {}", most_budgets));

  budgets.push_back(low);
  for (std::size_t step = 1; step + 1 < count; ++step) {
    const double share = static_cast<double>(step) / static_cast<double>(count - 1);
    const double budget = logarithmic ? std::exp(std::lerp(std::log(low), std::log(high), share))
                                      : std::lerp(low, high, share);
    budgets.push_back(std::clamp(tidy(budget), low, high));
  }
  budgets.push_back(high);
}

}  // namespace

std::vector<double> parse_budgets(std::string_view text) {
  std::vector<double> budgets;
  for (const std::string_view item : split(text, ',')) {
    if (item.find(':') != std::string_view::npos) {
      append_range(item, budgets);
    } else if (const auto budget = parse_finite(item)) {
      budgets.push_back(*budget);
    } else {
      throw InputError(
          "--budget must be a finite number, a list such as 0.5,1,2, or a range LOW:HIGH:COUNT or "
          "LOW:HIGH:COUNT:log, not {}",
          quote(text));
    }
    if (budgets.size() > most_budgets) {
      throw InputError("--budget {} has more than {}", quote(text),
                       counted(most_budgets, "budget"));
    }
  }
  // A run goes by its budget in every output.
  std::vector<double> sorted = budgets;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    throw InputError("--budget {} has {} twice", quote(text), *twice);
  }
  return budgets;
}

}  // namespace bregot::command
