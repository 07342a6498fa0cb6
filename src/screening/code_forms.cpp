#include "src/screening/code_forms.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace bregot::detail {
namespace {

template <class Integer>
void add_limits(std::vector<double>& codes) {
  const double most = std::numeric_limits<Integer>::max();
  codes.insert(codes.end(), {most, -most, -most - 1, 2 * most + 1});
}

std::vector<double> sorted_codes() {
  std::vector<double> codes = {-99, -9.99, -777, -888, -997, -998, -9997, -9998};
  const auto add_both_signs = [&](double size) { codes.insert(codes.end(), {size, -size}); };
  const auto add_in_both_precisions = [&](double size) {
    add_both_signs(size);
    add_both_signs(static_cast<float>(size));
  };
  double nines = 999;
  for (int digits = 3; digits <= 15; ++digits, nines = 10 * nines + 9) {
    for (const double scale : {1, 10, 100, 1000}) {
      if (nines / scale < 99) continue;
      // A float rounds eight nines to a power of ten.
      digits < 8 ? add_in_both_precisions(nines / scale) : add_both_signs(nines / scale);
    }
    if (digits == 3) continue;
    add_both_signs(nines / 9 * 7);
    add_both_signs(nines / 9 * 8);
  }
  for (int power = 20; power <= 38; ++power) {
    add_in_both_precisions(std::stod("1e" + std::to_string(power)));
  }
  add_in_both_precisions(9.96921e36);  // NetCDF's fill value.
  add_both_signs(std::numeric_limits<float>::max());
  add_both_signs(3.4028235e38);  // The same, as it is printed.
  add_both_signs(std::numeric_limits<double>::max());
  add_limits<std::int16_t>(codes);
  add_limits<std::int32_t>(codes);
  std::ranges::sort(codes);
  return codes;
}

}  // namespace

bool has_code_form(double value) {
  static const std::vector<double> codes = sorted_codes();
  return (value < -9 || value > 99) && std::ranges::binary_search(codes, value);
}

}  // namespace bregot::detail
