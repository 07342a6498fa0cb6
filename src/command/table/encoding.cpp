#include "table/encoding.hpp"

#include <bit>
#include <clocale>
#include <cwctype>
#include <optional>

namespace bregot::command {
namespace {

using namespace std::string_view_literals;

constexpr char32_t replacement_character = 0xFFFD;

unsigned byte_at(std::string_view bytes, std::size_t at) {
  return static_cast<unsigned char>(bytes[at]);
}

bool is_surrogate(char32_t unit) { return unit >= 0xD800 && unit < 0xE000; }

/// How many bytes follow the first in the UTF-8 form of `code`.
int continuation_bytes(char32_t code) {
  if (code < 0x80) return 0;
  if (code < 0x800) return 1;
  return code < 0x10000 ? 2 : 3;
}

void append_code_point(char32_t code, std::string& text) {
  constexpr unsigned leads[] = {0x00, 0xC0, 0xE0, 0xF0};
  const int following = continuation_bytes(code);
  text += static_cast<char>(leads[following] | (code >> (6 * following)));
  for (int shift = 6 * (following - 1); shift >= 0; shift -= 6) {
    text += static_cast<char>(0x80U | ((code >> shift) & 0x3FU));
  }
}

/// Moves past the UTF-8 at `at`. Nothing if it is malformed.
std::optional<char32_t> take_code_point(std::string_view bytes, std::size_t& at) {
  const unsigned lead = byte_at(bytes, at++);
  if (lead < 0x80) return lead;
  const int following = std::countl_one(static_cast<unsigned char>(lead)) - 1;
  if (following < 1 || following > 3) return std::nullopt;
  char32_t code = lead & (0x3FU >> following);
  for (int i = 0; i < following; ++i) {
    if (at == bytes.size() || (byte_at(bytes, at) & 0xC0U) != 0x80U) return std::nullopt;
    code = (code << 6U) | (byte_at(bytes, at++) & 0x3FU);
  }
  if (continuation_bytes(code) != following || is_surrogate(code) || code > 0x10FFFF) {
    return std::nullopt;
  }
  return code;
}

}  // namespace

Encoding detect_encoding(std::string_view start) {
  if (start.starts_with("\xFF\xFE")) return Encoding::utf16_little;
  if (start.starts_with("\xFE\xFF")) return Encoding::utf16_big;
  if (start.size() < 4 || (start[0] == 0) != (start[2] == 0)) return Encoding::bytes;
  if (start[0] != 0 && start[1] == 0 && start[3] == 0) return Encoding::utf16_little;
  if (start[0] == 0 && start[1] != 0 && start[3] != 0) return Encoding::utf16_big;
  return Encoding::bytes;
}

std::string_view binary_kind(std::string_view start) {
  if (start.starts_with("PK\x03\x04")) return "a workbook or a zip archive";
  if (start.starts_with("\xD0\xCF\x11\xE0")) return "an Excel workbook";
  if (start.starts_with("\x1F\x8B")) return "compressed with gzip";
  if (start.starts_with("PAR1\x15")) return "a Parquet file";
  if (start.starts_with("\xFF\xFE\0\0"sv) || start.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32";
  return {};
}

std::size_t append_utf16(std::string_view bytes, Encoding order, std::string& text) {
  const std::size_t high = order == Encoding::utf16_little ? 1 : 0;
  const auto unit = [&](std::size_t at) -> char32_t {
    return (byte_at(bytes, at + high) << 8U) | byte_at(bytes, at + 1 - high);
  };
  std::size_t at = 0;
  // Nearly every chunk is ASCII, and these loops vectorise.
  const std::size_t units = bytes.size() / 2;
  unsigned char beyond = 0;
  for (std::size_t i = 0; i < units; ++i) {
    beyond |= byte_at(bytes, 2 * i + high) | (byte_at(bytes, 2 * i + 1 - high) & 0x80U);
  }
  if (beyond == 0) {
    text.resize(text.size() + units);
    char* const ascii = text.data() + text.size() - units;
    for (std::size_t i = 0; i < units; ++i) ascii[i] = bytes[2 * i + 1 - high];
    return 2 * units;
  }
  for (; at + 2 <= bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code >= 0xD800 && code < 0xDC00) {
      if (at + 4 > bytes.size()) break;
      if (const char32_t low = unit(at + 2); low >= 0xDC00 && low < 0xE000) {
        code = 0x10000 + ((code - 0xD800) << 10U) + (low - 0xDC00);
        at += 2;
      }
    }
    append_code_point(is_surrogate(code) ? replacement_character : code, text);
  }
  return at;
}

bool is_utf8(std::string_view bytes) {
  // Nearly every line is ASCII, and this loop vectorises.
  unsigned char all = 0;
  for (const char byte : bytes) all |= static_cast<unsigned char>(byte);
  if (all < 0x80) return true;

  for (std::size_t at = 0; at < bytes.size();) {
    if (!take_code_point(bytes, at)) return false;
  }
  return true;
}

std::string fold_case(std::string_view text) {
  static auto* const unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  std::string folded;
  for (std::size_t at = 0; at < text.size();) {
    char32_t code = take_code_point(text, at).value_or(replacement_character);
    if (code >= 'a' && code <= 'z') code -= 'a' - 'A';
    if (code >= 0x80 && unicode != nullptr) code = ::towupper_l(code, unicode);
    append_code_point(code, folded);
  }
  return folded;
}

std::string from_windows_1252(std::string_view bytes) {
  constexpr std::u16string_view from_0x80 =
      u"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
  static_assert(from_0x80.size() == 32);
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const unsigned byte = byte_at(bytes, at);
    append_code_point(byte >= 0x80 && byte < 0xA0 ? from_0x80[byte - 0x80] : byte, text);
  }
  return text;
}

}  // namespace bregot::command
