// Runs the real `bregot` through a shell, in a folder of the test's own.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace bregot::test {

using Numbers = std::vector<double>;
using Words = std::vector<std::string>;

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
  long peak_kibibytes = 0;
};

/// A JSON object by the types of its values. A lone number or string is a list of one, and a
/// matrix the list of its entries.
struct Object {
  std::map<std::string, Numbers> numbers;  ///< NaN stands for null.
  std::map<std::string, Words> words;
  std::vector<Object> intervals;
  std::vector<Object> runs;  ///< The objects under any other key.
  std::string notes;         ///< Standard error.

  [[nodiscard]] double number(const std::string& key) const { return numbers.at(key).at(0); }
  [[nodiscard]] std::string word(const std::string& key) const { return words.at(key).at(0); }
  [[nodiscard]] bool has(const std::string& key) const {
    return numbers.contains(key) || words.contains(key);
  }
};

class Command : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  void write(const std::string& name, std::string_view bytes) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  /// A CSV file without quotes, by row and cell.
  [[nodiscard]] std::vector<Words> read_rows(const std::string& name) const;
  /// The numbers in one column of such a file; NaN for an empty cell.
  [[nodiscard]] Numbers read_column(const std::string& name, const std::string& column) const;
  /// The folder's files, sorted.
  [[nodiscard]] Words files() const;

  [[nodiscard]] Finished shell(const std::string& line) const;
  /// Runs `line`, which must succeed, with --json after it.
  [[nodiscard]] Object json(const std::string& line) const;
  /// Whether `line` ends with `status`, printing nothing but an error that has all of `words`.
  [[nodiscard]] testing::AssertionResult refuses(const std::string& line, const Words& words,
                                                 int status = 2) const;

 private:
  std::string root_;
};

testing::AssertionResult holds(const std::string& text, const Words& words);
testing::AssertionResult near(const Numbers& found, const Numbers& expected,
                              double tolerance = 1e-12);

/// Weights in proportion to prior × exp(−rate × total), with a uniform prior if none is given.
Numbers exponential_weights(const Numbers& totals, double rate, const Numbers& prior = {});

/// Rows of a target and three forecasts of it, which depend only on the row's number.
std::string forecast_rows(int first, int count);

inline std::string joined(const Words& pieces) {
  std::string all;
  for (const std::string& piece : pieces) all += piece;
  return all;
}

std::string repeated(std::string_view text, int times);

/// Names a parameterised test after its case.
inline constexpr auto case_name = [](const auto& test) { return std::string(test.param.name); };

}  // namespace bregot::test
