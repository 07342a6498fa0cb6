// What --report shares between the commands.
#pragma once

#include <string>
#include <vector>

#include "bregot/report.hpp"
#include "output/layout.hpp"

namespace bregot::command {

/// `facts` are the rows of the summary's heading.
inline ReportText report_text(const std::string& source, const std::vector<Row>& facts) {
  ReportText text{.title = source.substr(source.rfind('/') + 1)};
  for (const Row& row : facts) text.facts.emplace_back(row.at(0), row.at(1));
  return text;
}

}  // namespace bregot::command
