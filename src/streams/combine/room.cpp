#include "src/streams/combine/room.hpp"

#include <fmt/core.h>

#include <map>

#include "src/core/memory.hpp"
#include "src/core/text/text.hpp"
#include "src/streams/combine/round.hpp"
#include "src/streams/combine/window.hpp"

namespace bregot::combining {
namespace {

double round_bytes(const CombinerOptions& options, std::size_t tasks, std::size_t models,
                   std::size_t levels) {
  const std::size_t intervals = options.calibrate ? levels / 2 : options.intervals.size();
  const std::size_t calibrated = intervals == 0 ? 0
                                                : intervals * sizeof(Calibrated::Offset) +
                                                      (2 * intervals + 2) * sizeof(double);
  return static_cast<double>(tasks) *
         static_cast<double>(levels * (models * sizeof(double) + sizeof(Combined)) + calibrated);
}

}  // namespace

void require_room(const ForecastTable& table, const CombinerOptions& options, Tick lag) {
  // Most tables would fit even if no origin ever closed.
  const double most = round_bytes(options, table.most_tasks(), table.models().values.size(),
                                  table.levels().values.size());
  if (most < 16 * detail::small_memory) return;
  const double available = detail::available_host_memory();
  if (most < available) return;

  std::multimap<Tick, double> open;  // The bytes of each, by its last time.
  double bytes = 0;
  Window window;
  for (std::size_t origin = 0; origin < table.origins().size(); ++origin) {
    for (; !open.empty() && open.begin()->first < window.closed_before(); open.erase(open.begin()))
      bytes -= open.begin()->second;
    const Submissions given = table.outline(origin).submissions;
    const auto [tasks, models, levels] =
        std::tuple(given.tasks.size(), given.models.size(), given.levels.size());
    const Tick last_time = std::ranges::max(given.tasks, {}, &Target::time).time;
    bytes += open.emplace(last_time, round_bytes(options, tasks, models, levels))->second;
    window.pass(given.origin, given.tasks, options.window, lag);
    if (bytes <= available) continue;
    detail::require_memory(
        bytes, available,
        fmt::format("{}, the last of {} tasks, {} models and {} levels,",
                    detail::counted(open.size(), "open origin"), tasks, models, levels));
  }
}

}  // namespace bregot::combining
