#include "common_settings.hpp"

#include "option_values.hpp"

namespace bregot::command {

void set_common(const CommonArguments& given, CommonSettings& settings) {
  settings.table = table_file(given.table, given.table_format, "--");
  settings.ignored = given.ignore;
  settings.trace_path = given.trace;
  settings.device =
      choose<Device>("--device", given.device,
                     {{"auto", Device::cpu}, {"cpu", Device::cpu}, {"cuda", Device::cuda}})
          .value_or(Device::cpu);
  settings.single_precision =
      choose<bool>("--precision", given.precision, {{"f64", false}, {"f32", true}}).value_or(false);
  refuse_unused("--threads", given.threads && settings.device == Device::cuda,
                "with --device cuda");
  if (given.threads) settings.cpu.threads = whole_number("--threads", *given.threads, 1);
}

}  // namespace bregot::command
