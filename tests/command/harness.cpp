#include "harness.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

namespace bregot::test {
namespace {

Words split(const std::string& text, char separator) {
  Words pieces;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream, piece, separator);) pieces.push_back(piece);
  return pieces;
}

Object object_of(const nlohmann::json& parsed) {
  Object object;
  for (const auto& [key, value] : parsed.items()) {
    for (const auto& item : value.is_array() ? value : nlohmann::json::array({value})) {
      if (item.is_object()) {
        (key == "intervals" ? object.intervals : object.runs).push_back(object_of(item));
      } else if (key == "intervals") {  // A list for each budget.
        for (const auto& entry : item) object.intervals.push_back(object_of(entry));
      } else if (item.is_array()) {
        for (const auto& entry : item) object.numbers[key].push_back(entry.get<double>());
      } else if (item.is_boolean()) {
        object.numbers[key].push_back(item.get<bool>() ? 1 : 0);
      } else if (item.is_string()) {
        object.words[key].push_back(item.get<std::string>());
      } else {
        object.numbers[key].push_back(item.is_null() ? std::nan("") : item.get<double>());
      }
    }
  }
  return object;
}

}  // namespace

void Command::SetUp() {
  root_ = testing::TempDir() + "bregot-test-XXXXXX";
  ASSERT_NE(::mkdtemp(root_.data()), nullptr);
  std::filesystem::create_directory(root_ + "/files");
}

void Command::TearDown() { std::filesystem::remove_all(root_); }

void Command::write(const std::string& name, std::string_view bytes) const {
  std::ofstream(root_ + "/files/" + name, std::ios::binary) << bytes;
}

std::string Command::read(const std::string& name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(root_ + "/files/" + name, std::ios::binary).rdbuf();
  return bytes.str();
}

std::vector<Words> Command::read_rows(const std::string& name) const {
  std::vector<Words> rows;
  for (const std::string& line : split(read(name), '\n')) rows.push_back(split(line + ',', ','));
  return rows;
}

Numbers Command::read_column(const std::string& name, const std::string& column) const {
  const std::vector<Words> rows = read_rows(name);
  const auto place = std::ranges::find(rows.at(0), column) - rows.at(0).begin();
  Numbers numbers;
  for (std::size_t row = 1; row < rows.size(); ++row) {
    const std::string& cell = rows[row].at(static_cast<std::size_t>(place));
    numbers.push_back(cell.empty() ? std::nan("") : std::stod(cell));
  }
  return numbers;
}

Words Command::files() const {
  Words names;
  for (const auto& entry : std::filesystem::directory_iterator(root_ + "/files")) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

Finished Command::shell(const std::string& line) const {
  const std::string script =
      R"(PATH="$1:$PATH"; cd "$2/files" || exit 99; exec </dev/null >../out 2>../err; )" + line;
  const pid_t child = ::fork();
  if (child == 0) {
    ::execlp("sh", "sh", "-c", script.c_str(), "sh", BREGOT_COMMAND_FOLDER, root_.c_str(), nullptr);
    ::_exit(127);
  }
  int status = 0;
  rusage usage{};
  if (child < 0 || ::wait4(child, &status, 0, &usage) != child) {
    throw std::runtime_error("cannot start a shell");
  }
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .out = read("../out"),
          .err = read("../err"),
          .peak_kibibytes = usage.ru_maxrss};
}

Object Command::json(const std::string& line) const {
  const Finished finished = shell(line + " --json");
  if (finished.status != 0) throw std::runtime_error(line + " failed: " + finished.err);
  Object object = object_of(nlohmann::json::parse(finished.out));
  object.notes = finished.err;
  return object;
}

testing::AssertionResult Command::refuses(const std::string& line, const Words& words,
                                          int status) const {
  const Finished finished = shell(line);
  const std::size_t error = finished.err.find("bregot: error: ");
  if (finished.status != status || !finished.out.empty() || error == std::string::npos) {
    return testing::AssertionFailure()
           << "status " << finished.status << ", after: " << finished.out << finished.err;
  }
  return holds(finished.err.substr(error), words);
}

testing::AssertionResult holds(const std::string& text, const Words& words) {
  for (const std::string& word : words) {
    if (text.find(word) != std::string::npos) continue;
    return testing::AssertionFailure() << "no \"" << word << "\" in: " << text;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult near(const Numbers& found, const Numbers& expected, double tolerance) {
  const auto close = [&](double a, double b) { return std::abs(a - b) <= tolerance; };
  if (std::ranges::equal(found, expected, close)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << testing::PrintToString(found) << " is not within "
                                     << tolerance << " of " << testing::PrintToString(expected);
}

Numbers exponential_weights(const Numbers& totals, double rate, const Numbers& prior) {
  Numbers weights;
  double sum = 0;
  for (std::size_t i = 0; i < totals.size(); ++i) {
    sum += weights.emplace_back((prior.empty() ? 1 : prior[i]) * std::exp(-rate * totals[i]));
  }
  for (double& weight : weights) weight /= sum;
  return weights;
}

std::string forecast_rows(int first, int count) {
  std::ostringstream rows;
  for (int row = first; row < first + count; ++row) {
    const double target = 5 + 2 * std::sin(0.3 * row);
    rows << target << ',' << target + std::sin(1.7 * row) << ',' << target + 0.6 << ','
         << 5 + std::cos(0.9 * row) << '\n';
  }
  return rows.str();
}

std::string repeated(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

}  // namespace bregot::test
