#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "src/core/files/contents.hpp"
#include "src/core/files/descriptor.hpp"

namespace bregot::detail {

/// Where writing to `start` would land, even through a link to a file that does not exist yet.
std::string follow_links(const std::string& start);

/// A new file that takes the place of any old one in one step, and keeps its permissions and
/// symbolic links. Until then it has no name, so it goes however the process ends. On a file system
/// that cannot do that, it has a temporary name, which a failure removes. Errors are
/// `std::system_error`, or those of `require_replaceable`.
class Replacement {
 public:
  /// Under a lock the temporary name is always the same, so whatever a killed run left goes too.
  enum class Writers : std::uint8_t { many, locked };

  Replacement(std::string path, Contents contents, Writers writers = Writers::many);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() { discard(); }

  void write(std::string_view bytes);
  /// Ends the writing. A full disk shows here at the latest.
  void sync();
  /// After `sync`, puts the file in its place.
  void commit();

 protected:
  [[nodiscard]] const char* temporary() const { return temporary_.c_str(); }
  void discard();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::filesystem::path destination_;  // `path_` with its links followed.
  std::string temporary_;
  bool named_ = false;  // Whether the file is at `temporary_`.
  Descriptor file_;
};

}  // namespace bregot::detail
