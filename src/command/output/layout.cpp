#include "output/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "text.hpp"

namespace bregot::command {

std::string aligned(const std::vector<Row>& rows, std::size_t numbers) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width(row[i]));
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width(row[i]), ' ');
      text += i > 0 && i <= numbers ? padding + row[i] : row[i] + padding;
      text += "   ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string figure(double value) {
  const double size = std::abs(value);
  if (size >= 1e5 && size < 1e12) return fmt::format("{:.0f}", value);
  return fmt::format("{:.6g}", size == 0 ? 0 : value);
}

std::string percent(double share) {
  if (share > 0 && share < 1e-6) return "<0.0001%";
  return share < 1e-3 ? fmt::format("{:.2g}%", 100 * share) : fmt::format("{:.1f}%", 100 * share);
}

std::string bar(double share, double full) {
  const double length = std::min(std::abs(share), 1.0) * full;
  std::string marks(static_cast<std::size_t>(std::lround(length)), share < 0 ? '-' : '#');
  return marks;
}

std::vector<std::size_t> evenly_spaced(std::size_t count, std::size_t most) {
  std::vector<std::size_t> places(std::min(count, most));
  for (std::size_t i = 1; i < places.size(); ++i) {
    places[i] = (i * (count - 1) + (places.size() - 1) / 2) / (places.size() - 1);
  }
  return places;
}

std::string cut_short(std::size_t shown, std::size_t count, std::string_view noun) {
  if (shown >= count) return "";
  return fmt::format("These are {} of {}; --json has all.", shown, counted(count, noun));
}

std::string footnote(const std::string& text) { return text.empty() ? "" : "  " + text + '\n'; }

}  // namespace bregot::command
