#include "src/core/files/replacement.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>
#include <utility>

namespace bregot::detail {
namespace {

namespace fs = std::filesystem;

std::string random_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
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

Replacement::Replacement(std::string path, Writers writers)
    : path_(std::move(path)), destination_(follow_links(path_)) {
  const fs::path folder = destination_.parent_path();
  const bool locked = writers == Writers::locked;
  temporary_ = folder / (".bregot-" + (locked ? destination_.filename().string() : random_name()));
  if (locked) ::unlink(temporary_.c_str());

  struct stat old{};
  const bool exists = ::stat(destination_.c_str(), &old) == 0;
  if (exists && ::access(destination_.c_str(), W_OK) != 0) fail();
  const mode_t mode = exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
  file_.reset(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  // Naming it later takes /proc.
  named_ = file_.get() < 0 || ::access(file_.path().c_str(), F_OK) != 0;
  if (named_) {
    file_.reset();
    file_.reset(::open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
  }
  const int file = file_.get();
  if (file < 0) fail();
  // Some file systems have no modes, which is no reason to stop.
  if (exists) ::fchmod(file, mode);
}

void Replacement::discard() {
  if (std::exchange(named_, false)) ::unlink(temporary_.c_str());
}

void Replacement::write(std::string_view bytes) {
  if (!file_.write(bytes)) fail();
}

void Replacement::sync() {
  if (::fsync(file_.get()) != 0 || (named_ && !file_.reset())) fail();
}

void Replacement::commit() {
  if (!named_) {  // A link cannot replace a file.
    if (::linkat(AT_FDCWD, file_.path().c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) !=
        0) {
      fail();
    }
    named_ = true;
  }
  if (std::rename(temporary_.c_str(), destination_.c_str()) != 0) fail();
  named_ = false;
  // Makes the new name last. Where that is refused, the file is whole under either name.
  const Descriptor folder(::open(destination_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (folder.get() >= 0) ::fsync(folder.get());
}

void Replacement::fail() const {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), "cannot write " + path_);
}

}  // namespace bregot::detail
