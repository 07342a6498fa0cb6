#pragma once

#include <fcntl.h>

#include <cerrno>
#include <cstring>
#include <string>

#include "diagnostics.hpp"
#include "src/core/files/descriptor.hpp"

namespace bregot::command {

/// An open file, and what messages call it.
struct Source {
  std::string name;
  detail::Descriptor file;

  /// "-" is standard input.
  explicit Source(const std::string& path)
      : name(path == "-" ? "standard input" : path),
        file(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (file.get() < 0) throw InputError("cannot read {}: {}", name, std::strerror(errno));
  }
};

}  // namespace bregot::command
