#include "src/core/files/permissions.hpp"

#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <utility>

namespace bregot::detail {
namespace {

constexpr const char* acl_attribute = "system.posix_acl_access";

/// An entry's tag, and the user or group that it names. Linux wants the entries in this order.
using Grantee = std::pair<std::uint16_t, std::uint32_t>;
using Acl = std::map<Grantee, std::uint16_t>;

constexpr Grantee owner{ACL_USER_OBJ, ACL_UNDEFINED_ID};
constexpr Grantee owning_group{ACL_GROUP_OBJ, ACL_UNDEFINED_ID};
constexpr Grantee mask{ACL_MASK, ACL_UNDEFINED_ID};
constexpr Grantee others{ACL_OTHER, ACL_UNDEFINED_ID};

/// A file without one has the three entries of its mode.
Acl read_acl(const char* path, mode_t mode) {
  Acl acl{{owner, mode >> 6U & 7U}, {owning_group, mode >> 3U & 7U}, {others, mode & 7U}};
  std::string bytes(XATTR_SIZE_MAX, '\0');
  const ssize_t size = ::getxattr(path, acl_attribute, bytes.data(), bytes.size());
  posix_acl_xattr_entry entry{};
  for (auto at = sizeof(posix_acl_xattr_header); std::cmp_less(at, size); at += sizeof entry) {
    std::memcpy(&entry, &bytes[at], sizeof entry);
    acl[{entry.e_tag, entry.e_id}] = entry.e_perm;
  }
  return acl;
}

/// Also sets the mode, and drops the entries that the file inherited from its folder.
void write_acl(const Descriptor& file, const Acl& acl) {
  const posix_acl_xattr_header header{POSIX_ACL_XATTR_VERSION};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  for (const auto& [grantee, rights] : acl) {
    const posix_acl_xattr_entry entry{grantee.first, rights, grantee.second};
    bytes.append(reinterpret_cast<const char*>(&entry), sizeof entry);
  }
  ::fsetxattr(file.get(), acl_attribute, bytes.data(), bytes.size(), 0);
}

/// Gives `named` the rights of `role`, and nobody else any more than before.
void grant(Acl& acl, Grantee named, Grantee role) {
  const std::uint16_t limit = acl.try_emplace(mask, acl[owning_group]).first->second;
  for (auto& [grantee, rights] : acl) {
    if (grantee != owner && grantee != others) rights &= limit;
  }
  acl[mask] |= acl[named] = acl[role];
}

}  // namespace

void copy_permissions(const char* path, const struct stat& old, const Descriptor& file) {
  Acl acl = read_acl(path, old.st_mode);
  if (::fchown(file.get(), static_cast<uid_t>(-1), old.st_gid) != 0) {
    grant(acl, {ACL_GROUP, old.st_gid}, owning_group);
    acl[owning_group] = acl[others];
  }
  if (::fchown(file.get(), old.st_uid, static_cast<gid_t>(-1)) != 0) {
    grant(acl, {ACL_USER, old.st_uid}, owner);
  }
  ::fchmod(file.get(), old.st_mode & ACCESSPERMS);  // For a file system without ACLs.
  write_acl(file, acl);
}

}  // namespace bregot::detail
