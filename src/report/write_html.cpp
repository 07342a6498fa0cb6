#include <fcntl.h>
#include <sys/stat.h>

#include <system_error>

#include "bregot/report.hpp"
#include "src/core/files/contents.hpp"
#include "src/core/files/descriptor.hpp"

namespace bregot {

void write_html(const std::filesystem::path& path, std::string_view page) {
  detail::require_replaceable(path, detail::Contents::page);
  detail::Descriptor file(
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE));
  if (file.get() >= 0 && file.write(page) && file.reset()) return;
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), "cannot write " + path.string());
}

}  // namespace bregot
