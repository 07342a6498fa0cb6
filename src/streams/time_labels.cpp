#include "src/streams/time_labels.hpp"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "bregot/error.hpp"
#include "src/core/text/text.hpp"
#include "src/report/history.hpp"

namespace bregot::detail {
namespace {

/// A word with Y for each year, n for each other number of one or two digits, m for a month's name,
/// and - for each separator. So "2024-03-01" is "Y-n-n".
std::string shape_of(std::string_view word) {
  constexpr std::string_view months = " jan feb mar apr may jun jul aug sep oct nov dec ";
  std::string shape;
  while (!word.empty()) {
    std::size_t size = std::min(word.find_first_not_of("0123456789"), word.size());
    if (size > 0) {
      const bool year = size == 4 && (word.starts_with("19") || word.starts_with("20"));
      shape += size <= 2 ? 'n' : (year ? 'Y' : '#');
    } else if (word.size() >= 3 && is_utf8(word.substr(0, 3)) &&
               months.find(' ' + fold_case(word.substr(0, 3)) + ' ') != std::string_view::npos) {
      shape += 'm';
      size = 3;
    } else {
      const bool separator = word.find_first_of("-/.") == 0;
      shape += separator ? '-' : (word.find_first_of("QWTZ:+") == 0 ? word[0] : '?');
      size = 1;
    }
    word.remove_prefix(size);
  }
  return shape;
}

bool is_clock(std::string_view shape) {
  return shape.starts_with("n:n") && shape.find_first_not_of("n:-+Z#") == std::string_view::npos;
}

bool is_day(std::string_view shape) {
  constexpr std::string_view days[] = {"Y-n-n", "n-n-Y", "n-n-n", "n-m-Y", "n-m-n", "m-Y",
                                       "m-n",   "Y-n",   "n-Y",   "Y-Qn",  "YQn",   "Y-Wn"};
  return std::ranges::count(days, shape) > 0 ||
         (shape.starts_with("Y-n-nT") && is_clock(shape.substr(6)));
}

/// `label` is the cells of a row's dates and labels, joined by spaces.
std::string time_in(const std::string& label) {
  if (const std::string shape = shape_of(label); shape == "Y" || shape == "m?Y") return label;
  std::vector<std::string> times;
  bool after_day = false;
  for (std::size_t start = 0; start < label.size();) {
    const std::string word = label.substr(start, label.find(' ', start) - start);
    start += word.size() + 1;
    const std::string shape = shape_of(word);
    if (after_day && is_clock(shape)) times.back() += ' ' + word;
    after_day = is_day(shape);
    if (after_day) times.push_back(word);
  }
  return times.size() == 1 ? times.front() : "";
}

}  // namespace

std::string with_time_labels(const std::string& history) try {
  const std::vector<std::byte> bytes =
      report::relabelled(std::as_bytes(std::span(history)), time_in);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
} catch (const ArgumentError&) {  // Charts are no reason to refuse a state.
  return "";
}

}  // namespace bregot::detail
