#include "output/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include "diagnostics.hpp"

namespace bregot::command {
namespace {

namespace fs = std::filesystem;
using FileStatus = std::optional<struct stat>;

/// Nothing if the file does not exist. "-" stands for the descriptor `dash`.
FileStatus status_of(const std::string& path, int dash) {
  struct stat status{};
  const int result = path == "-" ? ::fstat(dash, &status) : ::stat(path.c_str(), &status);
  return result == 0 ? FileStatus(status) : std::nullopt;
}

bool same_file(const FileStatus& a, const FileStatus& b) {
  return a && b && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_null_device(const FileStatus& status) {
  return same_file(status, status_of("/dev/null", STDOUT_FILENO));
}

/// The temporary files that a fatal signal must remove; there is room for every output.
std::array<std::atomic<const char*>, 8> unfinished;

void remove_unfinished(int signal) {
  for (const auto& slot : unfinished) {
    if (const char* path = slot.load()) ::unlink(path);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void exchange_unfinished(const char* before, const char* after) {
  for (auto& slot : unfinished) {
    if (const char* expected = before; slot.compare_exchange_strong(expected, after)) return;
  }
}

void remove_on_signal(const char* path) {
  exchange_unfinished(nullptr, path);
  for (const int signal : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
    // What the caller ignores, as nohup does, stays ignored.
    if (std::signal(signal, remove_unfinished) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

mode_t new_file_mode() {
  const mode_t mask = ::umask(0);
  ::umask(mask);
  return DEFFILEMODE & ~mask;
}

}  // namespace

std::string follow_links(const std::string& start) {
  constexpr int most_links = 40;
  fs::path path = start;
  std::error_code ignored;  // Opening the file reports what is wrong with the path.
  for (int links = 0; links < most_links && fs::is_symlink(path, ignored); ++links) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  return resolved.empty() ? path : resolved;
}

void require_separate(std::span<const NamedPath> inputs, std::span<const NamedPath> outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const NamedPath& output = outputs[i];
    if (output.path.empty()) throw InputError("{} needs the name of a file", output.option);
    const FileStatus status = status_of(output.path, STDOUT_FILENO);
    const auto refuse = [&](const NamedPath& other) {
      return InputError("{} {} is the same file as {}; give it another name", output.option,
                        output.path, other.option);
    };
    // A terminal can be read and written at once.
    const bool stored = status && S_ISREG(status->st_mode);
    for (const NamedPath& input : inputs) {
      if (stored && same_file(status, status_of(input.path, STDIN_FILENO))) throw refuse(input);
    }
    if (is_null_device(status)) continue;
    for (const NamedPath& earlier : outputs.first(i)) {
      if (status ? same_file(status, status_of(earlier.path, STDOUT_FILENO))
                 : follow_links(output.path) == follow_links(earlier.path)) {
        throw refuse(earlier);
      }
    }
  }
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  const FileStatus status = status_of(path_, STDOUT_FILENO);
  if (!status && errno != ENOENT) fail();
  // A redirected stream is shared, not opened again, so that its offset and `>>` hold.
  if (same_file(status, status_of("-", STDOUT_FILENO))) {
    standard_output_ = !is_null_device(status);
    file_.reset(::dup(STDOUT_FILENO));
  } else if (same_file(status, status_of("-", STDERR_FILENO))) {
    file_.reset(::dup(STDERR_FILENO));
  } else if (status && !S_ISREG(status->st_mode)) {
    file_.reset(::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else if (!status || ::access(path_.c_str(), W_OK) == 0) {
    open_beside(status ? status->st_mode & ACCESSPERMS : new_file_mode());
  }
  if (file_.get() < 0) fail();
}

void OutputFile::open_beside(unsigned mode) {
  const fs::path destination = follow_links(path_);
  destination_ = destination;
  temporary_ = destination.parent_path() / ".bregot-XXXXXX";
  file_.reset(::mkostemp(temporary_.data(), O_CLOEXEC));
  if (file_.get() < 0) fail();
  remove_on_signal(temporary_.c_str());
  ::fchmod(file_.get(), mode);  // Some file systems have no modes, which is no reason to stop.
}

OutputFile::~OutputFile() {
  if (temporary_.empty()) return;
  ::unlink(temporary_.c_str());
  exchange_unfinished(temporary_.c_str(), nullptr);
}

void OutputFile::write(std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(file_.get(), text.data(), text.size()));
    if (count < 0) fail();
    text.remove_prefix(static_cast<std::size_t>(count));
  }
}

void OutputFile::close() {
  if (!temporary_.empty() && ::fsync(file_.get()) != 0) fail();
  if (!file_.reset()) fail();
}

void OutputFile::commit() {
  if (temporary_.empty()) return;
  if (std::rename(temporary_.c_str(), destination_.c_str()) != 0) fail();
  exchange_unfinished(temporary_.c_str(), nullptr);
  temporary_.clear();
}

void OutputFile::fail() const {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(),
                          "cannot write " + (path_ == "-" ? "standard output" : path_));
}

}  // namespace bregot::command
