#include "info.hpp"

#include <fmt/core.h>

#include "output/layout.hpp"
#include "text.hpp"

namespace bregot::command {

std::string summary(const Capabilities& machine) {
  std::string sets;
  for (const std::string& set : machine.instruction_sets) sets += (sets.empty() ? "" : ", ") + set;
  std::vector<Row> rows = {
      {"bregot", machine.version},
      {"cpu", fmt::format("{}, {} (instruction sets that run here: {})", machine.instruction_set,
                          counted(static_cast<std::size_t>(machine.threads), "thread"), sets)}};
  for (std::size_t i = 0; i < machine.cuda_devices.size(); ++i) {
    rows.push_back({"cuda", fmt::format("device {}: {}", i, machine.cuda_devices[i])});
  }
  if (machine.cuda_devices.empty()) rows.push_back({"cuda", machine.cuda_problem});
  return aligned(rows, 0);
}

}  // namespace bregot::command
