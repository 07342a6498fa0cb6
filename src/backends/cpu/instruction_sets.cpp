#include "src/backends/cpu/instruction_sets.hpp"

#include <hwy/highway.h>

#include <cstdlib>

#include "src/core/require.hpp"

namespace bregot::detail {

std::vector<InstructionSet> instruction_sets() {
  std::vector<InstructionSet> sets;
#ifdef __x86_64__
  // Highway's own test would load its library, which spends milliseconds on calibrating a timer.
  // These are the features that it compiles for.
  const bool basics = __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul");
  if (basics && (HWY_TARGETS & HWY_AVX3) != 0 && __builtin_cpu_supports("x86-64-v4"))
    sets.push_back({"avx512", 0});
  if (basics && (HWY_TARGETS & HWY_AVX2) != 0 && __builtin_cpu_supports("x86-64-v3"))
    sets.push_back({"avx2", 1});
#endif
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
