// A checkpoint on the disk.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>
#include <utility>

#include "src/checkpoint/fields.hpp"

namespace bregot {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view verb, const fs::path& path, const std::string& cause) {
  throw CheckpointError(fmt::format("cannot {} the checkpoint {}: {}", verb, path.string(), cause));
}

std::string last_error() { return std::generic_category().message(errno); }

class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags, mode_t mode = 0)
      : number_(::open(path.c_str(), flags | O_CLOEXEC, mode)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  [[nodiscard]] int get() const { return number_; }
  bool close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

 private:
  int number_;
};

/// The file behind any links, so that replacing it keeps them. It need not exist.
fs::path behind_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code ignored;  // Writing reports what is wrong with the path.
  for (int links = 0; links < most_links && fs::is_symlink(path, ignored); ++links) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

bool write_all(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(file.get(), bytes.data(), bytes.size()));
    if (count < 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return ::fsync(file.get()) == 0;
}

}  // namespace

Checkpoint Checkpoint::load(const fs::path& path) {
  const Descriptor file(path, O_RDONLY);
  if (file.get() < 0) fail("read", path, last_error());
  std::string bytes;
  std::array<char, 1U << 16U> piece{};
  // Something else, however long, is refused by its first piece.
  for (bool plausible = true; plausible; plausible = bytes.starts_with('\x89')) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file.get(), piece.data(), piece.size()));
    if (count < 0) fail("read", path, last_error());
    if (count == 0) break;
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
  const fs::path destination = behind_links(path);
  struct stat old{};
  const bool exists = ::stat(destination.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) fail("write", path, "it is not a regular file");
  if (exists && ::access(destination.c_str(), W_OK) != 0) fail("write", path, last_error());

  const fs::path folder = destination.has_parent_path() ? destination.parent_path() : ".";
  std::random_device random;
  const fs::path temporary = folder / fmt::format(".bregot-{:08x}{:08x}", random(), random());
  const mode_t mode = exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
  Descriptor file(temporary, O_WRONLY | O_CREAT | O_EXCL, mode);
  if (file.get() < 0) fail("write", path, last_error());
  if (exists)
    ::fchmod(file.get(), mode);  // Some file systems have no modes, which is no reason to stop.
  if (!write_all(file, bytes) || !file.close() ||
      std::rename(temporary.c_str(), destination.c_str()) != 0) {
    const std::string cause = last_error();
    ::unlink(temporary.c_str());
    fail("write", path, cause);
  }
  // Makes the new name last. Where that is refused, the state is whole under either name.
  if (const Descriptor names(folder, O_RDONLY | O_DIRECTORY); names.get() >= 0)
    ::fsync(names.get());
}

}  // namespace bregot
