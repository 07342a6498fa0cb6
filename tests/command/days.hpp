#pragma once

#include <string>

namespace bregot::test {

/// A date like 2024-03-01, which rises with `number` from 2000-01-01. Every month has 28 days.
inline std::string day(int number) {
  const auto two_digits = [](int value) { return std::to_string(100 + value).substr(1); };
  return std::to_string(2000 + number / 336) + '-' + two_digits(number / 28 % 12 + 1) + '-' +
         two_digits(number % 28 + 1);
}

}  // namespace bregot::test
