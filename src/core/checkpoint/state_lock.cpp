#include "bregot/state_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "src/core/files/descriptor.hpp"
#include "src/core/files/replacement.hpp"

namespace bregot {

StateLock::StateLock(const std::filesystem::path& state, std::function<void()> on_wait)
    : path_(detail::follow_links(state) + ".lock"), file_(std::make_unique<detail::Descriptor>()) {
  const auto require = [&](bool holds) {
    if (!holds)
      throw std::system_error(errno, std::generic_category(), "cannot lock " + path_.string());
  };
  struct stat held{};
  struct stat named{};
  do {
    file_->reset(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, DEFFILEMODE));
    require(file_->get() >= 0);
    if (::flock(file_->get(), LOCK_EX | LOCK_NB) != 0) {
      require(errno == EWOULDBLOCK);
      if (on_wait) std::exchange(on_wait, {})();
      require(TEMP_FAILURE_RETRY(::flock(file_->get(), LOCK_EX)) == 0);
    }
    require(::fstat(file_->get(), &held) == 0);
    // The run that had the lock has removed its file, and a third may have made a new one.
  } while (::stat(path_.c_str(), &named) != 0 || named.st_ino != held.st_ino);
}

StateLock::~StateLock() { ::unlink(path_.c_str()); }

}  // namespace bregot
