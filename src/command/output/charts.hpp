// What --report shares between the commands.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bregot/report.hpp"
#include "diagnostics.hpp"
#include "output/layout.hpp"

namespace bregot::command {

inline std::string as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Takes up a saved history, if there is one. Charts are no reason to refuse a state.
template <class AnyReport>
void load_history(AnyReport& report, const std::string& history) {
  try {
    if (!history.empty()) report.load(std::as_bytes(std::span(history)));
  } catch (const ArgumentError& error) {
    note("the report's charts start afresh: {}", error.what());
  }
}

/// `facts` are the rows of the summary's heading.
inline ReportText report_text(const std::string& source, const std::vector<Row>& facts) {
  ReportText text{.title = source.substr(source.rfind('/') + 1)};
  for (const Row& row : facts) text.facts.emplace_back(row.at(0), row.at(1));
  return text;
}

}  // namespace bregot::command
