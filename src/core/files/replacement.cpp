#include "src/core/files/replacement.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <functional>
#include <random>
#include <system_error>
#include <utility>

#include "src/core/files/permissions.hpp"

namespace bregot::detail {
namespace {

namespace fs = std::filesystem;

/// One that no user's file has.
std::string temporary_name(const fs::path& destination, bool repeatable) {
  std::random_device random;
  return fmt::format(".bregot-{:016x}", repeatable
                                            ? std::hash<std::string>()(destination.filename())
                                            : std::uniform_int_distribution<std::size_t>()(random));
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

Replacement::Replacement(std::string path, Contents contents, Writers writers)
    : path_(std::move(path)), destination_(follow_links(path_)) {
  require_replaceable(path_, contents);
  const fs::path folder = destination_.parent_path();
  const bool locked = writers == Writers::locked;
  temporary_ = folder / temporary_name(destination_, locked);
  if (locked) ::unlink(temporary_.c_str());

  struct stat old{};
  const bool exists = ::stat(destination_.c_str(), &old) == 0;
  if (exists && ::access(destination_.c_str(), W_OK) != 0) fail();
  const mode_t mode = exists ? S_IRUSR | S_IWUSR : DEFFILEMODE;
  file_.reset(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  // Naming it later takes /proc.
  named_ = file_.get() < 0 || ::access(file_.path().c_str(), F_OK) != 0;
  if (named_) {
    file_.reset();
    file_.reset(::open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
  }
  if (file_.get() < 0) fail();
  if (exists) copy_permissions(destination_.c_str(), old, file_);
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
