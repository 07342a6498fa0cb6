#include "bregot/state_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "src/core/files/descriptor.hpp"
#include "src/core/files/replacement.hpp"

namespace bregot {
namespace {

/// Tells the lock files that bregot made from a user's own. The sticky bit has no other effect on a
/// file, and unlike any contents it is there from the start, however early a run is killed.
constexpr mode_t own_mark = S_ISVTX;

bool same_inode(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/// Whether this process inherited a lock on the file, as under `flock FILE.lock COMMAND`.
bool inherited_lock_on(const struct stat& file) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fdinfo", ignored)) {
    const int descriptor = std::stoi(entry.path().filename());
    struct stat open{};
    if (::fstat(descriptor, &open) != 0 || !same_inode(open, file)) continue;
    if (::fcntl(descriptor, F_GETFD) == FD_CLOEXEC) continue;
    std::ifstream facts(entry.path());
    for (std::string line; std::getline(facts, line);) {
      if (line.starts_with("lock:")) return true;
    }
  }
  return false;
}

/// The first of FILE.lock, FILE.lock.lock and so on that can be waited for.
std::string lock_path_of(const std::filesystem::path& state) {
  std::string path = detail::follow_links(state);
  struct stat found{};
  do {
    path += ".lock";
  } while (::lstat(path.c_str(), &found) == 0 &&
           (!S_ISREG(found.st_mode) || inherited_lock_on(found)));
  return path;
}

/// Opens the file, or else creates it and returns true. On failure `file` is none.
bool open_lock_file(const char* path, detail::Descriptor& file) {
  constexpr int flags = O_CLOEXEC | O_NOFOLLOW;
  do {
    file.reset(::open(path, O_RDWR | flags));  // NFS locks only what is open for writing.
    if (file.get() < 0 && errno != ENOENT) file.reset(::open(path, O_RDONLY | flags));
    if (file.get() >= 0 || errno != ENOENT) return false;
    file.reset(::open(path, O_RDWR | O_CREAT | O_EXCL | flags, DEFFILEMODE | own_mark));
  } while (file.get() < 0 && errno == EEXIST);
  struct stat made{};
  if (file.get() < 0 || ::fstat(file.get(), &made) != 0) return false;
  ::fchmod(file.get(), made.st_mode | S_IRGRP | S_IROTH);  // Whatever the umask, others can wait.
  return true;
}

}  // namespace

struct [[gnu::visibility("hidden")]] StateLock::File {
  std::string path;
  detail::Descriptor descriptor;
  bool created = false;  // Some file systems store no mark.

  /// Whether `path` still names it. If so, `status` is filled.
  bool in_place(struct stat& status) const {
    struct stat held{};
    return ::fstat(descriptor.get(), &held) == 0 && ::lstat(path.c_str(), &status) == 0 &&
           same_inode(held, status);
  }
};

StateLock::StateLock(const std::filesystem::path& state, std::function<void()> on_wait)
    : file_(std::make_unique<File>()) {
  file_->path = lock_path_of(state);
  const auto require = [&](bool holds) {
    if (!holds)
      throw std::system_error(errno, std::generic_category(), "cannot lock " + file_->path);
  };
  struct stat status{};
  do {
    file_->created = open_lock_file(file_->path.c_str(), file_->descriptor);
    const int file = file_->descriptor.get();
    require(file >= 0);
    if (::flock(file, LOCK_EX | LOCK_NB) != 0) {
      require(errno == EWOULDBLOCK);
      if (on_wait) std::exchange(on_wait, {})();
      require(TEMP_FAILURE_RETRY(::flock(file, LOCK_EX)) == 0);
    }
    // The run that had the lock has removed its file, and a third may have made a new one.
  } while (!file_->in_place(status));
}

StateLock::~StateLock() {
  struct stat status{};
  if (!file_->in_place(status) || status.st_size > 0) return;
  if (file_->created || (status.st_mode & own_mark) != 0) ::unlink(file_->path.c_str());
}

}  // namespace bregot
