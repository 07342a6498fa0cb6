#include "system/spool.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace bregot::command {

Spool::Spool(std::string remedy) : remedy_(std::move(remedy)) {
  const char* chosen = std::getenv("TMPDIR");
  folder_ = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string path = folder_ + "/bregot-XXXXXX";
  file_.reset(::mkostemp(path.data(), O_CLOEXEC));
  if (file_.get() < 0) fail("create", errno);
  ::unlink(path.c_str());
}

void Spool::write(std::size_t offset, std::span<const std::byte> bytes) {
  for (auto at = static_cast<off_t>(offset); !bytes.empty();) {
    const ssize_t count = TEMP_FAILURE_RETRY(::pwrite(file_.get(), bytes.data(), bytes.size(), at));
    if (count < 0) fail("write", errno);
    at += count;
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void Spool::read(std::size_t offset, std::span<std::byte> bytes) const {
  for (auto at = static_cast<off_t>(offset); !bytes.empty();) {
    const ssize_t count = TEMP_FAILURE_RETRY(::pread(file_.get(), bytes.data(), bytes.size(), at));
    if (count <= 0) fail("read", count < 0 ? errno : EIO);
    at += count;
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void Spool::fail(const char* verb, int cause) const {
  throw std::runtime_error(
      fmt::format("cannot {} a temporary file in {}: {}; set TMPDIR to a folder with room, or {}",
                  verb, folder_, std::generic_category().message(cause), remedy_));
}

}  // namespace bregot::command
