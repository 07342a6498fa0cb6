#include "src/core/files/contents.hpp"

#include <filesystem>
#include <fstream>

#include "src/core/require.hpp"
#include "src/core/text/ascii.hpp"

namespace bregot::detail {

void require_replaceable(const std::string& path, Contents coming) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return;
  std::string head(checkpoint_magic.size(), '\0');
  std::ifstream file(path, std::ios::binary);
  head.resize(static_cast<std::size_t>(file.read(head.data(), std::ssize(head)).gcount()));
  if (head.empty()) return;
  const bool checkpoint = checkpoint_magic.starts_with(head);
  require(checkpoint == (coming == Contents::checkpoint),
          "{} is {} state file or checkpoint, and would be lost; give another name, or delete it",
          path, checkpoint ? "a" : "no");
  // `--report *.csv` would otherwise replace the first table with a page about the second.
  const bool page = head.starts_with('<') ||
                    is_one_of(std::filesystem::path(path).extension().string(), {".html", ".htm"});
  require(page || coming != Contents::page,
          "{} is no HTML page, and would be lost; give another name, or delete it", path);
}

}  // namespace bregot::detail
