#include "table/encoding.hpp"

#include <cerrno>
#include <cstdint>
#include <utility>

#include "diagnostics.hpp"
#include "text.hpp"

namespace bregot::command {

std::string_view marked_encoding(std::string_view start) {
  using namespace std::string_view_literals;
  if (start.starts_with("\xEF\xBB\xBF")) return "UTF-8";
  if (start.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (start.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (start.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (start.starts_with("\xFE\xFF")) return "UTF-16BE";
  return {};
}

Decoder::Decoder(std::string encoding, std::string_view option) : encoding_(std::move(encoding)) {
  if (same_word(encoding_, "UTF-8")) return;
  // To iconv, an empty name means the locale's encoding.
  iconv_t opened = encoding_.empty() ? nullptr : ::iconv_open("UTF-8", encoding_.c_str());
  if (opened == nullptr || reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw InputError(
        "{} must name an encoding that iconv -l lists, such as windows-1252 or utf-16le, not {}",
        option, quote(encoding_));
  }
  converter_.reset(opened);
}

bool Decoder::decode(std::string& bytes, bool last, std::string& text) {
  if (!converter_) {
    text.swap(bytes);
    bytes.clear();
    return true;
  }
  text.resize(3 * bytes.size() + 16);
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  // Without input, iconv writes the letter that it held back in case an accent followed.
  ::iconv(converter_.get(), bytes.empty() ? nullptr : &from, &unread, &to, &room);
  const bool invalid = unread > 0 && unread == bytes.size() && (last || errno == EILSEQ);
  bytes.erase(0, bytes.size() - unread);
  text.resize(text.size() - room);
  return !invalid;
}

}  // namespace bregot::command
