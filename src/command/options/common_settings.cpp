#include "options/common_settings.hpp"

#include "options/values.hpp"

namespace bregot::command {

void set_common(const CommonArguments& given, CommonSettings& settings) {
  settings.table = table_file(given.table, given.table_format, "--");
  settings.table.target = given.target;
  settings.ignored = settings.table.ignored = given.ignore;
  settings.trace_path = given.trace;
  settings.report_path = given.report;
  settings.charted = given.report.has_value();
  settings.state_path = given.state;
  refuse_unused("--rows", given.rows && !given.state, "without --state");
  settings.overlap =
      choose<Overlap>("--rows", given.rows,
                      {{"auto", Overlap::unknown}, {"new", Overlap::none}, {"all", Overlap::all}})
          .value_or(Overlap::unknown);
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
