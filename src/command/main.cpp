#include <cerrno>
#include <cstdio>
#include <exception>
#include <new>
#include <string>
#include <system_error>

#include "arguments.hpp"
#include "bregot/context.hpp"
#include "bregot/error.hpp"
#include "diagnostics.hpp"
#include "fit/fit.hpp"
#include "fit/summary.hpp"
#include "json.hpp"
#include "oracle/oracle.hpp"
#include "run.hpp"
#include "settings.hpp"
#include "summary.hpp"
#include "trace_files.hpp"

namespace bregot::command {
namespace {

constexpr int other_failure = 1;
constexpr int bad_input = 2;

void print(const std::string& text, std::FILE* stream = stdout) {
  if (std::fputs(text.c_str(), stream) < 0 || std::fflush(stream) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write standard output");
  }
}

template <class Files, class Settings>
void run_table(const Settings& settings, bool json) {
  Files files(settings);
  const auto outcome = run(settings, files);
  files.close();
  if (json) {
    print(as_json(settings, outcome));
  } else {
    // A CSV file on standard output stays one that a program can read.
    print(summary(settings, outcome), files.uses_standard_output() ? stderr : stdout);
  }
  files.commit();  // Last, so that no failure has replaced a file.
}

void act(const Arguments& arguments) {
  switch (arguments.action) {
    case Action::print:
      return print(arguments.text);
    case Action::info:
      return print(arguments.json ? as_json(capabilities()) : summary(capabilities()));
    case Action::run:
      return run_table<TraceFiles>(make_settings(arguments.run), arguments.json);
    case Action::fit:
      return run_table<FitTrace>(make_settings(arguments.fit), arguments.json);
    case Action::oracle:
      return run_table<OracleTrace>(make_settings(arguments.oracle), arguments.json);
  }
}

int fail(const char* message, int status) {
  std::fprintf(stderr, "bregot: error: %s\n", message);
  return status;
}

}  // namespace
}  // namespace bregot::command

int main(int argc, char** argv) {
  using namespace bregot::command;
  try {
    act(parse_arguments(argc, argv));
    return 0;
  } catch (const InputError& error) {
    return fail(error.what(), bad_input);
  } catch (const bregot::ArgumentError& error) {
    return fail(error.what(), bad_input);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", other_failure);
  } catch (const std::exception& error) {
    return fail(error.what(), other_failure);
  }
}
