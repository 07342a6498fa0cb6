#include "src/backends/cpu/instruction_sets.hpp"

#include <hwy/highway.h>

#include <cstdint>
#include <cstdlib>

#include "src/core/require.hpp"

namespace bregot::detail {

std::vector<InstructionSet> instruction_sets() {
  const std::int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  std::vector<InstructionSet> sets;
  if ((usable & HWY_AVX3) != 0) sets.push_back({"avx512", 0});
  if ((usable & HWY_AVX2) != 0) sets.push_back({"avx2", 1});
  sets.push_back({HWY_STATIC_TARGET == HWY_NEON ? "neon" : "baseline", 2});
  return sets;
}

InstructionSet chosen_instruction_set() {
  static const std::vector<InstructionSet> sets = instruction_sets();
  const char* wanted = std::getenv("BREGOT_CPU_TARGET");
  if (wanted == nullptr || *wanted == '\0') return sets.front();
  std::string known;
  for (const InstructionSet& set : sets) {
    if (set.name == wanted) return set;
    known += (known.empty() ? "" : ", ") + set.name;
  }
  refuse("BREGOT_CPU_TARGET is '{}', but this processor runs only {}", wanted, known);
}

}  // namespace bregot::detail
