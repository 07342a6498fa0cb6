// Conversion to UTF-8, by iconv.
#pragma once

#include <iconv.h>

#include <memory>
#include <string>
#include <string_view>

namespace bregot::command {

/// The encoding that a byte-order mark at the start of a file names; empty without one.
std::string_view marked_encoding(std::string_view start);

class Decoder {
 public:
  /// `option` is what gave the name, for the error if it is unknown.
  Decoder(std::string encoding, std::string_view option);

  [[nodiscard]] const std::string& encoding() const { return encoding_; }

  /// Replaces `text` with as much of `bytes` as converts, and removes that from `bytes`. False if
  /// they start with an invalid character, or with an incomplete one when they are the `last`.
  /// UTF-8 is passed on unchecked, since iconv takes far longer over it than `is_utf8` does.
  bool decode(std::string& bytes, bool last, std::string& text);

 private:
  std::string encoding_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, ::iconv_close};
};

}  // namespace bregot::command
