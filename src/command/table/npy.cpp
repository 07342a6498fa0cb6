#include "table/npy.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <system_error>

#include "table/cells.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t most_header_bytes = 1 << 20;
constexpr std::size_t resident_bytes = 2 << 20;
constexpr std::size_t tile_cells = 1 << 12;
// In Fortran order a tile costs a page fault for each column, so it should be tall.
constexpr std::size_t tall_tile_rows = 512;
constexpr std::size_t most_tile_cells = 1 << 23;

/// IEEE 754's 16 bits.
struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    double size = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    if (exponent == 31) size = fraction == 0 ? HUGE_VAL : NAN;
    return bits >= 0x8000 ? -size : size;
  }
};

template <class Element>
void convert(const char* from, std::size_t count, bool swapped, double* to, std::size_t step) {
  if (!swapped && step == 1) {  // A loop of its own, so that it vectorises.
    for (std::size_t i = 0; i < count; ++i) {
      Element element;
      std::memcpy(&element, from + i * sizeof element, sizeof element);
      to[i] = static_cast<double>(element);
    }
    return;
  }
  std::array<char, sizeof(Element)> bytes;
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(bytes.data(), from + i * bytes.size(), bytes.size());
    if (swapped) std::ranges::reverse(bytes);
    to[i * step] = static_cast<double>(std::bit_cast<Element>(bytes));
  }
}

constexpr std::pair<std::string_view, NpyArray::Convert> element_types[] = {
    {"f8", convert<double>},        {"f4", convert<float>},         {"f2", convert<Half>},
    {"i8", convert<std::int64_t>},  {"i4", convert<std::int32_t>},  {"i2", convert<std::int16_t>},
    {"i1", convert<std::int8_t>},   {"u8", convert<std::uint64_t>}, {"u4", convert<std::uint32_t>},
    {"u2", convert<std::uint16_t>}, {"u1", convert<std::uint8_t>},  {"b1", convert<std::uint8_t>}};

/// What follows a key of the header, which is a Python dictionary; empty without the key.
std::string_view after_key(std::string_view header, std::string_view key) {
  std::size_t at = header.find(fmt::format("'{}'", key));
  if (at == std::string_view::npos) at = header.find(fmt::format("\"{}\"", key));
  const std::size_t colon = header.find(':', at);
  return colon == std::string_view::npos ? "" : trim(header.substr(colon + 1));
}

/// The lengths in a tuple such as "(3, 4)"; false if it is none.
bool read_shape(std::string_view text, std::vector<std::size_t>& shape) {
  if (!text.starts_with('(')) return false;
  for (text = trim(text.substr(1)); !text.starts_with(')');) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), shape.emplace_back());
    if (error != std::errc()) return false;
    text = {end, text.end()};
    if (text.starts_with('L')) text.remove_prefix(1);  // From Python 2.
    text = trim(text);
    if (text.starts_with(',')) text = trim(text.substr(1));
  }
  return true;
}

std::string describe_type(std::string_view text) {
  if (text.starts_with('[')) return "records with named fields";
  if (text.substr(0, 4).find('O') != std::string_view::npos) return "Python objects";
  return "elements of the type " + quote(text.substr(1, text.find_first_of("'\"", 1) - 1));
}

}  // namespace

void NpyArray::Unmap::operator()(char* start) const { ::munmap(start, bytes); }

bool NpyArray::is_in(const Source& source) {
  struct stat status{};
  std::string start(npy_signature.size(), ' ');
  return ::fstat(source.file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
         ::pread(source.file.get(), start.data(), start.size(), 0) > 0 && start == npy_signature;
}

NpyArray::NpyArray(const Source& source) {
  const auto bytes = static_cast<std::size_t>(::lseek(source.file.get(), 0, SEEK_END));
  void* start = ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED, source.file.get(), 0);
  if (start == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(), "cannot map " + source.name);
  }
  map_ = {static_cast<char*>(start), Unmap{bytes}};
  read_header(source.name);
}

void NpyArray::read_header(const std::string& name) {
  const std::string_view file(map_.get(), map_.get_deleter().bytes);
  const auto require_sound = [&](bool condition) {
    if (!condition) throw InputError("{}: the NumPy header is damaged; save the array again", name);
  };
  require_sound(file.size() >= 12);
  const auto byte = [&](std::size_t at) {
    return std::size_t{static_cast<std::uint8_t>(file[at])};
  };
  if (byte(6) < 1 || byte(6) > 3) {
    throw InputError("{} has version {} of NumPy's format, but only 1 to 3 are read", name,
                     byte(6));
  }
  const std::size_t start = byte(6) == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t at = start; at-- > 8;) length = (length << 8U) | byte(at);
  data_ = start + length;
  require_sound(length <= most_header_bytes && data_ <= file.size());
  const std::string_view header = file.substr(start, length);

  const std::string_view type = after_key(header, "descr");
  require_sound(type.size() >= 5 && type.find_first_of("'\"[") == 0);
  for (const auto& [code, function] : element_types) {
    if (type.substr(2, 2) == code && type[4] == type[0]) convert_ = function;
  }
  if (convert_ == nullptr) {
    throw InputError("{} holds {}, not plain numbers; save an array of float64, or a CSV file",
                     name, describe_type(type));
  }
  require_sound(type.find_first_of("<>|=") == 1);
  element_bytes_ = static_cast<std::size_t>(type[3] - '0');
  swapped_ = type[1] == (std::endian::native == std::endian::little ? '>' : '<');

  const std::string_view order = after_key(header, "fortran_order");
  std::vector<std::size_t> shape;
  require_sound((order.starts_with("True") || order.starts_with("False")) &&
                read_shape(after_key(header, "shape"), shape));
  if (shape.empty() || shape.size() > 2) {
    throw InputError("{} has {} axes, but a table has two: rounds and columns", name, shape.size());
  }
  rows_ = shape[0];
  columns_ = shape.size() == 2 ? shape[1] : 1;
  by_columns_ = order.starts_with("True") && columns_ > 1;
  if (rows_ == 0 || columns_ == 0) throw InputError("{} is empty", name);
  require_few_columns(columns_, name);

  const std::size_t row_bytes = columns_ * element_bytes_;
  const std::size_t present = file.size() - data_;
  if (present / row_bytes < rows_) {
    throw InputError("{} is cut short: it has the bytes for {} of its {}; save it again", name,
                     present / row_bytes, counted(rows_, "row"));
  }
  if (present > rows_ * row_bytes) {
    throw InputError("{} has {} after its array; save just one array in a file", name,
                     counted(present - rows_ * row_bytes, "byte"));
  }
}

bool NpyArray::holds_doubles() const { return convert_ == convert<double>; }

std::span<const double> NpyArray::row(std::size_t index) {
  if (holds_doubles() && !swapped_ && !by_columns_ && data_ % alignof(double) == 0)
    return {reinterpret_cast<const double*>(element(index * columns_)), columns_};
  if (index < tile_first_ || (index - tile_first_) * columns_ >= tile_.size()) read_tile(index);
  return std::span(tile_).subspan((index - tile_first_) * columns_, columns_);
}

void NpyArray::read_tile(std::size_t row) {
  const std::size_t tall = by_columns_ ? std::min(tall_tile_rows, most_tile_cells / columns_) : 0;
  const std::size_t height = std::max({tile_cells / columns_, tall, std::size_t{1}});
  const std::size_t first = row - row % height;
  const std::size_t count = std::min(height, rows_ - first);
  tile_first_ = first;
  tile_.resize(count * columns_);
  if (!by_columns_)
    return convert_(element(first * columns_), tile_.size(), swapped_, tile_.data(), 1);
  for (std::size_t column = 0; column < columns_; ++column) {
    convert_(element(column * rows_ + first), count, swapped_, &tile_[column], columns_);
  }
}

const char* NpyArray::element(std::size_t index) {
  const std::size_t start = data_ + index * element_bytes_;
  if (std::max(start, resident_from_) - std::min(start, resident_from_) > resident_bytes) {
    // All of the map, since the kernel also brings in the pages round those that are read.
    ::madvise(map_.get(), map_.get_deleter().bytes, MADV_DONTNEED);
    resident_from_ = start;
  }
  return map_.get() + start;
}

}  // namespace bregot::command
