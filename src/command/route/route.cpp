#include "route/route.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "json.hpp"
#include "output/charts.hpp"
#include "output/output_file.hpp"
#include "route/rows.hpp"
#include "route/summary.hpp"
#include "src/core/text/text.hpp"

namespace bregot::command {
namespace {

/// A service's router has an account and open tickets, and nothing in a log can bring them back.
void require_nothing_lost(const std::string& path) {
  namespace fs = std::filesystem;
  if (path == "-" || (fs::exists(path) && !fs::is_regular_file(path)))
    throw InputError("--save needs the name of an ordinary file, not {}", detail::quote(path));
  if (!fs::exists(path) || fs::is_empty(path)) return;
  detail::require_replaceable(path, detail::Contents::checkpoint);
  const char* what = "the state of something other than a router";
  try {
    if (const Checkpoint held = Checkpoint::load(path); held.kind() == Checkpoint::Kind::router) {
      if (Router(held).account().requests == 0) return;
      what = "a router that has served requests";
    }
  } catch (const CheckpointError&) {
    what = "a checkpoint that this release cannot read";
  }
  throw InputError("--save {} holds {}, which would be lost; give another name, or delete it", path,
                   what);
}

/// The option that mends what the library's message is about.
std::string_view remedy(std::string_view message) {
  const auto has = [&](std::string_view words) { return message.find(words) != message.npos; };
  if (has("give its usual cost")) return " in --usual-cost NAME=COST, or its column in --cost";
  if (has("outside the range")) return "; --range LOW:HIGH gives another, and --missing a code";
  if (has("is negative")) return "; --missing names a code for a missing value";
  return has("in which they were") ? ", or give --time COL" : "";
}

template <class Data>
void evaluate(const RouteRows& rows, const Data& data, const RouteSettings& settings,
              Routed& outcome, std::optional<TidyReplacement>& saved) {
  RouteOptions options = settings.options;
  options.scores = outcome.scores;
  outcome.found = evaluate_routing(rows.models, data, options);
  if (!saved) return;
  Checkpoint checkpoint = warm_router(rows.models, data, options).checkpoint();
  checkpoint.lists["route.features"] = outcome.features;
  saved->write(checkpoint.to_bytes());
}

Routed read_and_evaluate(const RouteSettings& settings, std::optional<TidyReplacement>& saved) {
  Table table(settings.table, Totals::skip);
  const RouteRoles roles = find_roles(table, settings);
  const RouteRows rows = read_route_rows(table, roles, settings);
  Routed outcome{{}, {}, roles.loss_name, roles.cost_name, roles.scores};
  for (const std::size_t column : roles.features) outcome.features.push_back(table.names()[column]);
  try {
    if (roles.decision) {
      evaluate(rows, rows.as_log(), settings, outcome, saved);
    } else {
      evaluate(rows, rows.as_table(), settings, outcome, saved);
    }
  } catch (const RouteRowError& error) {
    throw InputError("{}: {}{}", table.place(rows.lines.at(static_cast<std::size_t>(error.row()))),
                     error.reason(), remedy(error.reason()));
  } catch (const ArgumentError& error) {
    throw InputError("{}: {}{}", table.source(), error.what(), remedy(error.what()));
  }
  return outcome;
}

}  // namespace

void route(const RouteArguments& given, bool json, Print print) {
  const RouteSettings settings = make_settings(given);
  std::optional<TidyReplacement> saved;
  if (const auto& path = settings.save_path) {
    std::vector<NamedPath> written = {{"--save", *path}};
    if (settings.report_path) written.push_back({"--report", *settings.report_path});
    require_separate(std::array{NamedPath{"the table", settings.table.path}}, written);
    require_nothing_lost(*path);
    saved.emplace(*path, detail::Contents::checkpoint);
  }
  Outputs outputs(settings, {});

  const Routed outcome = read_and_evaluate(settings, saved);
  if (auto& report = outputs.report) {
    const std::string& path = settings.table.path;
    report->write(route_report(outcome.found, report_text(path == "-" ? "standard input" : path,
                                                          facts(settings, outcome))));
    report->close();
  }
  if (saved) saved->sync();
  const bool taken = outputs.report && outputs.report->is_standard_output();
  print(json ? as_json(outcome) : summary(settings, outcome), taken && !json ? stderr : stdout);
  if (outputs.report) outputs.report->commit();
  if (saved) saved->commit();
}

}  // namespace bregot::command
