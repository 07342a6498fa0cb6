#include "run/outlooks.hpp"

#include <fmt/core.h>

#include <cmath>

#include "output/layout.hpp"
#include "text.hpp"

namespace bregot::command {

constexpr std::size_t most_forecast_columns = 5;

std::string outlooks(const RunSettings& settings, const Outcome& outcome) {
  const std::span<const Run> lanes = outcome.runs_of(0);
  const std::vector<std::size_t> shown = evenly_spaced(lanes.size(), most_forecast_columns);
  std::vector<Row> rows = {{"Rows without a target"}};
  for (const std::size_t lane : shown) {
    std::string name = "forecast";
    if (settings.quantiles) name = "level " + figure(outcome.levels[lane]);
    if (const auto budget = lanes[lane].budget) name = "budget " + figure(*budget);
    rows.back().push_back(name);
  }
  std::size_t count = 0;
  bool cut = false;
  for (const Series& series : outcome.series) {
    cut = cut || series.outlooks.size() == Series::most_outlooks;
    for (const Outlook& outlook : series.outlooks) {
      if (count++ >= most_listed_rows) continue;
      std::string label = settings.group ? printable(series.name, most_name_width) + ", " : "";
      label += outlook.label.empty() ? fmt::format("line {}", outlook.line)
                                     : printable(outlook.label, most_name_width);
      Row& row = rows.emplace_back(1, "  " + label);
      for (const std::size_t lane : shown) {
        const double forecast = outlook.forecasts[lane];
        row.push_back(std::isnan(forecast) ? "nobody awake" : figure(forecast));
      }
    }
  }
  if (count == 0) return "";
  return '\n' + aligned(rows, shown.size()) +
         (cut ? "  There are many more; --trace has all.\n"
              : cut_short(most_listed_rows, count, "forecast"));
}

}  // namespace bregot::command
