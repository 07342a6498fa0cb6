#pragma once

#include <sys/stat.h>

#include "src/core/files/descriptor.hpp"

namespace bregot::detail {

/// Lets the same users read and write `file` as the one at `path`, whose status is `old`. It takes
/// the owner, group, mode and access control list (ACL). Only root may give a file away, so an
/// owner or a group that cannot be kept gets an entry in the ACL. What the file system cannot store
/// is left out.
void copy_permissions(const char* path, const struct stat& old, const Descriptor& file);

}  // namespace bregot::detail
