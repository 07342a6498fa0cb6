#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <exception>
#include <new>
#include <optional>
#include <string>
#include <system_error>

#include "bregot/context.hpp"
#include "bregot/error.hpp"
#include "combine/combine.hpp"
#include "diagnostics.hpp"
#include "fit/fit.hpp"
#include "fit/summary.hpp"
#include "info.hpp"
#include "json.hpp"
#include "options/arguments.hpp"
#include "options/second_pass.hpp"
#include "oracle/oracle.hpp"
#include "route/route.hpp"
#include "run/run.hpp"
#include "run/settings.hpp"
#include "run/summary.hpp"
#include "state/state_file.hpp"
#include "state/stop.hpp"

namespace bregot::command {
namespace {

constexpr int other_failure = 1;
constexpr int bad_input = 2;

void print(const std::string& text, std::FILE* stream = stdout) {
  if (std::fputs(text.c_str(), stream) < 0 || std::fflush(stream) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write standard output");
  }
}

/// The inputs other than the table.
std::vector<NamedPath> side_files(const FitSettings& /*settings*/) { return {}; }
std::vector<NamedPath> side_files(const RunSettings& settings) {
  std::vector<NamedPath> paths;
  if (settings.learners) paths.push_back({"--learners", settings.learners->file.path});
  if (settings.cost.matrix) paths.push_back({"--cost-matrix", settings.cost.matrix->path});
  if (settings.switching.matrix)
    paths.push_back({"--switching-matrix", settings.switching.matrix->path});
  if (settings.awake) paths.push_back({"--awake", settings.awake->path});
  return paths;
}

/// Prints the results, and only then lets the files replace old ones.
template <class Settings, class Found>
void deliver(const Settings& settings, const Found& outcome, Outputs& outputs, bool json) {
  const std::vector<OutputFile*> files = outputs.all();
  std::ranges::for_each(files, &OutputFile::close);
  // After a stop, what is printed might pass for the whole table's result.
  if (stop_signal() == 0) {
    // A file on standard output stays one that a program can read.
    const bool taken = std::ranges::any_of(files, &OutputFile::is_standard_output);
    print(json ? as_json(settings, outcome) : summary(settings, outcome),
          taken && !json ? stderr : stdout);
  }
  std::ranges::for_each(files, &OutputFile::commit);
}

template <class Given>
void run_table(const char* command, Given given, bool json) {
  std::optional<StateFile> state;
  if (given.state) state.emplace(*given.state, command).recall_options(given);
  auto settings = make_settings(given);
  Outputs outputs(settings, side_files(settings));
  settings.charted = settings.charted || (state && state->charted());
  deliver(settings, run(settings, outputs, state ? &*state : nullptr), outputs, json);
  // Last, so that no row counts as learned before its results are out.
  if (!state || !state->save() || stop_signal() == 0) return;
  note("stopped, and saved {}; run it again to go on", given.state.value_or(""));
}

void look_back(const OracleArguments& given, bool json) {
  const auto settings = make_settings(given);
  Outputs outputs(settings, {});
  deliver(settings, run(settings, outputs), outputs, json);
}

void act(const Arguments& arguments) {
  switch (arguments.action) {
    case Action::print:
      return print(arguments.text);
    case Action::info:
      return print(arguments.json ? as_json(capabilities()) : summary(capabilities()));
    case Action::run:
      return run_table("run", arguments.run, arguments.json);
    case Action::fit:
      return run_table("fit", arguments.fit, arguments.json);
    case Action::oracle:
      return look_back(arguments.oracle, arguments.json);
    case Action::combine:
      return combine(arguments.combine, arguments.json, print);
    case Action::route:
      return route(arguments.route, arguments.json, print);
  }
}

/// Or else a file would get the number of a closed stream, and with it the stream's text.
void open_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // The lowest free number is this one.
    if (::fcntl(stream, F_GETFD) < 0 && ::open("/dev/null", O_RDWR) != stream) {
      throw std::system_error(errno, std::generic_category(), "cannot open /dev/null");
    }
  }
}

/// A long table's times may fall after some of its rows have been learned.
void act_in_time_order(Arguments arguments) {
  try {
    act(arguments);
  } catch (const LateDisorder&) {
    if (!prepare_second_pass(arguments)) throw;
    act(arguments);
  }
}

int fail(const char* message, int status) {
  std::fprintf(stderr, "bregot: error: %s\n", message);
  return status;
}

int status_of_acting(int argc, char** argv) {
  try {
    open_closed_streams();
    act_in_time_order(parse_arguments(argc, argv));
    return 0;
  } catch (const InputError& error) {
    return fail(error.what(), bad_input);
  } catch (const ArgumentError& error) {
    return fail(error.what(), bad_input);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", other_failure);
  } catch (const std::exception& error) {
    return fail(error.what(), other_failure);
  }
}

}  // namespace
}  // namespace bregot::command

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file over its limit is then an error with a name.
  const int status = bregot::command::status_of_acting(argc, argv);
  bregot::command::obey_stop();
  return status;
}
