// A checkpoint on the disk.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "src/core/checkpoint/fields.hpp"
#include "src/core/files/replacement.hpp"
#include "src/core/memory.hpp"

namespace bregot {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view verb, const fs::path& path, const std::string& cause) {
  throw CheckpointError(fmt::format("cannot {} the checkpoint {}: {}", verb, path.string(), cause));
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

Checkpoint Checkpoint::load(const fs::path& path) {
  const detail::Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) fail("read", path, last_error());
  std::string bytes;
  std::array<char, 1U << 16U> piece{};
  // Something else, however long, is refused by its first piece.
  for (bool plausible = true; plausible; plausible = bytes.starts_with('\x89')) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file.get(), piece.data(), piece.size()));
    if (count < 0) fail("read", path, last_error());
    if (count == 0) break;
    if (struct stat status{}; bytes.size() == piece.size() && ::fstat(file.get(), &status) == 0) {
      // Its bytes, and then the fields that are copied from them.
      detail::require_host_memory(2 * static_cast<double>(status.st_size), "loading a checkpoint");
      bytes.reserve(static_cast<std::size_t>(status.st_size));
    }
    bytes.append(piece.data(), static_cast<std::size_t>(count));
  }
  try {
    return from_bytes(bytes);
  } catch (const CheckpointError& error) {
    throw CheckpointError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

void Checkpoint::save(const fs::path& path) const {
  const std::string bytes = to_bytes();
  if (struct stat old{}; ::stat(path.c_str(), &old) == 0 && !S_ISREG(old.st_mode)) {
    fail("write", path, "it is not a regular file");
  }
  try {
    detail::Replacement file(path, detail::Contents::checkpoint);
    file.write(bytes);
    file.sync();
    file.commit();
  } catch (const std::system_error& error) {
    fail("write", path, error.code().message());
  } catch (const ArgumentError& error) {
    throw CheckpointError(error.what());
  }
}

}  // namespace bregot
