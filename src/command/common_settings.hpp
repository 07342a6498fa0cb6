#pragma once

#include <optional>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "bregot/context.hpp"
#include "table/table_file.hpp"

namespace bregot::command {

/// Which table a command reads, and where it computes.
struct CommonSettings {
  TableFile table;
  std::vector<std::string> ignored;
  std::optional<std::string> trace_path;

  Device device = Device::cpu;
  CpuOptions cpu;
  bool single_precision = false;

  [[nodiscard]] Context open_context() const {
    return device == Device::cuda ? Context::cuda() : Context::cpu(cpu);
  }
  [[nodiscard]] const char* device_name() const { return device == Device::cuda ? "cuda" : "cpu"; }
  [[nodiscard]] const char* precision_name() const { return single_precision ? "f32" : "f64"; }
};

void set_common(const CommonArguments& given, CommonSettings& settings);

}  // namespace bregot::command
