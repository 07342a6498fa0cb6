// Conversions to UTF-8 from the encodings that spreadsheets write.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace bregot::command {

enum class Encoding : std::uint8_t { bytes, utf16_little, utf16_big };

/// From a byte-order mark, or else from the zero bytes that ASCII leaves in UTF-16.
Encoding detect_encoding(std::string_view start);

/// What a file that starts so is, if it is a known kind other than text; else empty.
std::string_view binary_kind(std::string_view start);

/// Appends the whole code points of `bytes` to `text`, and returns how many bytes they took.
std::size_t append_utf16(std::string_view bytes, Encoding order, std::string& text);

/// Windows-1252 is Latin-1 with more punctuation, and is what files called Latin-1 tend to be.
std::string from_windows_1252(std::string_view bytes);

}  // namespace bregot::command
