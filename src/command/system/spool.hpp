#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "bregot/best_fixed_model.hpp"
#include "src/core/files/descriptor.hpp"

namespace bregot::command {

/// Bytes in a temporary file. The file has no name, so it goes however the process ends.
class Spool final : public ScratchStorage {
 public:
  /// `remedy` is the user's way to do without the file, for errors.
  explicit Spool(std::string remedy);

  /// Its offset stays at the start.
  [[nodiscard]] const detail::Descriptor& descriptor() const { return file_; }

  void write(std::size_t offset, std::span<const std::byte> bytes) override;
  void read(std::size_t offset, std::span<std::byte> bytes) const override;

 private:
  [[noreturn]] void fail(const char* verb, int cause) const;

  std::string folder_;
  std::string remedy_;
  detail::Descriptor file_;
};

}  // namespace bregot::command
