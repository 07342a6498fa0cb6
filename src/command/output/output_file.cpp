#include "output/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <optional>
#include <span>
#include <system_error>
#include <utility>

#include "diagnostics.hpp"

namespace bregot::command {
namespace {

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

}  // namespace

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
                 : detail::follow_links(output.path) == detail::follow_links(earlier.path)) {
        throw refuse(earlier);
      }
    }
  }
}

Outputs::Outputs(const CommonSettings& settings, std::vector<NamedPath> side_files) {
  std::vector<NamedPath> paths;
  if (settings.state_path) paths.push_back({"--state", *settings.state_path});
  if (settings.trace_path) paths.push_back({"--trace", *settings.trace_path});
  if (settings.report_path) paths.push_back({"--report", *settings.report_path});
  if (settings.weights_path) paths.push_back({"--weights", *settings.weights_path});
  side_files.insert(side_files.begin(), {"the table", settings.table.path});
  require_separate(side_files, paths);
  if (settings.trace_path) trace.emplace(*settings.trace_path);
  if (settings.weights_path) weights.emplace(*settings.weights_path);
  if (settings.report_path) report.emplace(*settings.report_path, detail::Contents::page);
}

std::vector<OutputFile*> Outputs::all() {
  std::vector<OutputFile*> files;
  for (std::optional<OutputFile>* file : {&trace, &weights, &report}) {
    if (*file) files.push_back(&**file);
  }
  return files;
}

OutputFile::OutputFile(std::string path, detail::Contents contents) : path_(std::move(path)) {
  const FileStatus status = status_of(path_, STDOUT_FILENO);
  if (!status && errno != ENOENT) fail();
  // A redirected stream is shared, not opened again, so that its offset and `>>` hold.
  if (same_file(status, status_of("-", STDOUT_FILENO))) {
    standard_output_ = !is_null_device(status);
    direct_.reset(::dup(STDOUT_FILENO));
  } else if (same_file(status, status_of("-", STDERR_FILENO))) {
    direct_.reset(::dup(STDERR_FILENO));
  } else if (status && !S_ISREG(status->st_mode)) {
    direct_.reset(::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    replacement_.emplace(path_, contents);
    return;
  }
  if (direct_.get() < 0) fail();
}

void OutputFile::write(std::string_view text) {
  if (replacement_) return replacement_->write(text);
  if (!direct_.write(text)) fail();
}

void OutputFile::close() {
  if (replacement_) return replacement_->sync();
  if (!direct_.reset()) fail();
}

void OutputFile::commit() {
  if (replacement_) replacement_->commit();
}

void OutputFile::fail() const {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(),
                          "cannot write " + (path_ == "-" ? "standard output" : path_));
}

}  // namespace bregot::command
