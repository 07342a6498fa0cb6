#include "table/encoding.hpp"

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
