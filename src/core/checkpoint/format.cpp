// A checkpoint as bytes. docs/checkpoints.md describes the format.

#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "src/core/checkpoint/fields.hpp"
#include "src/core/files/contents.hpp"
#include "src/core/memory.hpp"
#include "src/core/require.hpp"

namespace bregot {

using namespace detail;

namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr std::string_view magic = checkpoint_magic;
constexpr std::uint32_t format_version = 1;
constexpr std::size_t header_size = magic.size() + sizeof(std::uint32_t) + sizeof(std::uint64_t);
constexpr std::string_view note_prefix = "note.";
constexpr std::string_view list_prefix = "list.";
constexpr std::string_view part_prefix = "part.";
constexpr std::string_view lengths_prefix = "lengths.";
// In the order of `Checkpoint::Kind`.
constexpr std::array<std::string_view, 6> kinds{
    "aggregator", "variational-linear", "variational-model", "series", "combiner", "router"};

std::uint32_t checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

template <class T>
void append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class Array>
void append_field(std::string& bytes, std::string_view name, std::size_t type,
                  const Array& values) {
  append(bytes, static_cast<std::uint32_t>(name.size()));
  bytes += name;
  append(bytes, static_cast<std::uint8_t>(type));
  append(bytes, static_cast<std::uint64_t>(values.size()));
  if (values.empty()) return;
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof values.front());
}

void append_fields(std::string& bytes, const std::string& prefix, const Fields& fields) {
  for (const auto& entry : fields) {
    const auto append_values = [&](const auto& values) {
      append_field(bytes, prefix + entry.first, entry.second.index(), values);
    };
    std::visit(append_values, entry.second);
  }
}

/// At least what `append_fields` adds.
std::size_t size_bound(const Fields& fields) {
  constexpr std::size_t prefix_and_counts = 48;
  std::size_t size = 0;
  for (const auto& [name, field] : fields) {
    size += prefix_and_counts + name.size() +
            std::visit([](const auto& values) { return std::span(values).size_bytes(); }, field);
  }
  return size;
}

std::string part_name(std::size_t place) { return fmt::format("{}{}.", part_prefix, place); }
std::string lengths_name(std::string_view name) {
  return fmt::format("{}{}", lengths_prefix, name);
}

/// Moves out the fields whose names start with `prefix`, which they lose.
Fields take_fields(Fields& fields, std::string_view prefix) {
  Fields taken;
  for (auto next = fields.lower_bound(prefix);
       next != fields.end() && next->first.starts_with(prefix);) {
    auto node = fields.extract(next++);
    node.key().erase(0, prefix.size());
    taken.insert(std::move(node));
  }
  return taken;
}

Fields fields_of_lists(const std::map<std::string, Checkpoint::List>& lists) {
  Fields fields;
  for (const auto& [name, list] : lists) {
    const std::string full = std::string(list_prefix) + name;
    if (const auto* texts = std::get_if<std::vector<std::string>>(&list)) {
      fields.put_texts(full, *texts);
    } else if (const auto* integers = std::get_if<std::vector<Index>>(&list)) {
      fields[full] = *integers;
    } else {
      fields[full] = std::get<std::vector<double>>(list);
    }
  }
  return fields;
}

std::map<std::string, Checkpoint::List> take_lists(Fields& fields) {
  std::map<std::string, Checkpoint::List> lists;
  for (const auto& [name, field] : fields) {
    if (!name.starts_with(list_prefix)) continue;
    Checkpoint::List& list = lists[name.substr(list_prefix.size())];
    if (std::holds_alternative<std::string>(field)) {
      list = fields.texts(name);
    } else if (const auto* integers = std::get_if<std::vector<Index>>(&field)) {
      list = *integers;
    } else {
      list = fields.array<std::vector<double>>(name);
    }
  }
  const Fields taken = take_fields(fields, list_prefix);
  for (const auto& [name, lengths] : take_fields(fields, lengths_name(list_prefix))) {
    const auto list = taken.find(name);
    if (list == taken.end() || !std::holds_alternative<std::string>(list->second))
      damaged("it has lengths for a list of texts that it lacks");
  }
  return lists;
}

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }

  template <class Array>
  Array array(std::uint64_t count) {
    constexpr std::size_t size = sizeof(typename Array::value_type);
    if (count > rest_.size() / size) damaged("a field runs past its end");
    Array values(count, {});
    rest_.copy(reinterpret_cast<char*>(values.data()), count * size);
    rest_.remove_prefix(count * size);
    return values;
  }

  template <class T>
  T number() {
    return array<std::vector<T>>(1).front();
  }

  Field field() {
    const auto type = number<std::uint8_t>();
    const auto count = number<std::uint64_t>();
    switch (type) {
      case 0:
        return array<std::variant_alternative_t<0, Field>>(count);
      case 1:
        return array<std::variant_alternative_t<1, Field>>(count);
      case 2:
        return array<std::variant_alternative_t<2, Field>>(count);
      case 3:
        return array<std::variant_alternative_t<3, Field>>(count);
      default:
        damaged("a field has the unknown type {}", type);
    }
  }

 private:
  std::string_view rest_;
};

/// The fields' bytes, once the header and the checksum hold.
std::string_view body_of(std::string_view bytes) {
  if (bytes.empty()) throw CheckpointError("the checkpoint is empty");
  if (!magic.starts_with(bytes.substr(0, magic.size())))
    throw CheckpointError("this is not a bregot checkpoint");
  constexpr std::size_t frame = header_size + sizeof(std::uint32_t);
  if (bytes.size() < frame) damaged("it ends after {} bytes", bytes.size());
  Cursor header(bytes.substr(magic.size()));
  const auto version = header.number<std::uint32_t>();
  const auto length = header.number<std::uint64_t>();
  if (version > format_version) {
    throw CheckpointError(fmt::format(
        "the checkpoint has format version {}, but this release reads up to {}; use a newer bregot",
        version, format_version));
  }
  if (length != bytes.size()) damaged("it has {} bytes in place of {}", bytes.size(), length);
  const std::string_view covered = bytes.substr(0, bytes.size() - sizeof(std::uint32_t));
  if (Cursor(bytes.substr(covered.size())).number<std::uint32_t>() != checksum(covered) ||
      version == 0) {
    damaged("its checksum is wrong");
  }
  return covered.substr(header_size);
}

Index count_of(const Fields& fields, std::string_view name) {
  const auto count = fields.scalar<Index>(name);
  if (count < 1) damaged("'{}' is {}", name, count);
  return count;
}

/// So that none of these throws later.
void check_heading(const Checkpoint& checkpoint) {
  static_cast<void>(std::tuple(checkpoint.kind(), checkpoint.single_precision(), checkpoint.size(),
                               checkpoint.batch()));
}

}  // namespace

std::vector<std::string> Fields::texts(std::string_view name) const {
  std::string_view rest = array<std::string>(name);
  std::vector<std::string> found;
  for (const Index length : array<std::vector<Index>>(lengths_name(name))) {
    if (length < 0 || length > std::ssize(rest)) damaged("a text runs past the end of '{}'", name);
    rest.remove_prefix(found.emplace_back(rest.substr(0, static_cast<std::size_t>(length))).size());
  }
  if (!rest.empty()) damaged("'{}' is longer than its texts", name);
  return found;
}

void Fields::put_texts(std::string_view name, std::span<const std::string> texts) {
  std::string bytes;
  std::vector<Index> lengths;
  for (const std::string& text : texts) {
    bytes += text;
    lengths.push_back(std::ssize(text));
  }
  (*this)[std::string(name)] = std::move(bytes);
  (*this)[lengths_name(name)] = std::move(lengths);
}

Checkpoint::Checkpoint(std::shared_ptr<const Fields> fields) : fields_(std::move(fields)) {}

Checkpoint Checkpoint::from_bytes(std::string_view bytes) {
  const auto fields = std::make_shared<Fields>();
  Checkpoint checkpoint(fields);
  for (Cursor cursor(body_of(bytes)); !cursor.done();) {
    const auto name = cursor.array<std::string>(cursor.number<std::uint32_t>());
    Field field = cursor.field();
    auto* text = std::get_if<std::string>(&field);
    const bool fresh =
        name.starts_with(note_prefix) && text != nullptr
            ? checkpoint.notes.emplace(name.substr(note_prefix.size()), std::move(*text)).second
            : fields->emplace(name, std::move(field)).second;
    if (!fresh) damaged("a field comes twice");
  }
  check_heading(checkpoint);
  checkpoint.lists = take_lists(*fields);
  for (Fields part; !(part = take_fields(*fields, part_name(checkpoint.parts.size()))).empty();) {
    checkpoint.parts.push_back(Checkpoint(std::make_shared<const Fields>(std::move(part))));
    check_heading(checkpoint.parts.back());
  }
  if (!take_fields(*fields, part_prefix).empty())
    damaged("it lacks part {}", checkpoint.parts.size());
  return checkpoint;
}

std::string Checkpoint::to_bytes() const {
  const Fields listed = fields_of_lists(lists);
  std::size_t size = header_size + size_bound(*fields_) + size_bound(listed);
  for (const Checkpoint& part : parts) size += size_bound(*part.fields_);
  for (const auto& [name, text] : notes) size += header_size + name.size() + text.size();
  require_host_memory(static_cast<double>(size), "the bytes of a checkpoint");
  std::string bytes(magic);
  bytes.reserve(size);  // Growing by doubling would take up to three times as much.
  append(bytes, format_version);
  append(bytes, std::uint64_t{0});
  append_fields(bytes, "", *fields_);
  append_fields(bytes, "", listed);
  for (std::size_t place = 0; place < parts.size(); ++place) {
    append_fields(bytes, part_name(place), *parts[place].fields_);
  }
  for (const auto& [name, text] : notes)
    append_field(bytes, std::string(note_prefix) + name, 0, text);
  const std::uint64_t length = bytes.size() + sizeof(std::uint32_t);
  std::memcpy(&bytes[header_size - sizeof length], &length, sizeof length);
  append(bytes, checksum(bytes));
  return bytes;
}

Checkpoint::Kind Checkpoint::kind() const {
  const auto* found = std::ranges::find(kinds, fields_->array<std::string>("kind"));
  if (found == kinds.end()) {
    throw CheckpointError(
        "the checkpoint holds a kind of learner that this release lacks; use a newer bregot");
  }
  return static_cast<Kind>(found - kinds.begin());
}

bool Checkpoint::single_precision() const {
  const auto& precision = fields_->array<std::string>("precision");
  if (precision != "f32" && precision != "f64") damaged("its precision is neither f32 nor f64");
  return precision == "f32";
}

Index Checkpoint::size() const { return count_of(*fields_, "size"); }
Index Checkpoint::batch() const { return count_of(*fields_, "batch"); }

Checkpoint CheckpointAccess::make(Fields fields, Checkpoint::Kind kind, bool single, Index size,
                                  Index batch) {
  fields["kind"] = std::string(kinds.at(static_cast<std::size_t>(kind)));
  fields["precision"] = std::string(single ? "f32" : "f64");
  fields["size"] = std::vector{size};
  fields["batch"] = std::vector{batch};
  return Checkpoint(std::make_shared<const Fields>(std::move(fields)));
}

const Fields& CheckpointAccess::open(const Checkpoint& checkpoint, Checkpoint::Kind kind,
                                     bool single) {
  const Fields& stored = fields(checkpoint);
  require(checkpoint.kind() == kind, "the checkpoint is of the kind {}, not {}",
          stored.array<std::string>("kind"), kinds.at(static_cast<std::size_t>(kind)));
  require(checkpoint.single_precision() == single, "the checkpoint has the precision {}, not {}",
          stored.array<std::string>("precision"), single ? "f32" : "f64");
  return stored;
}

const Checkpoint& CheckpointAccess::only_series(const Checkpoint& checkpoint) {
  if (checkpoint.kind() != Checkpoint::Kind::series) return checkpoint;
  require(checkpoint.batch() == 1, "the checkpoint has {} named series; load it as a SeriesBatch",
          checkpoint.batch());
  if (checkpoint.parts.empty()) damaged("it has no aggregator");
  return checkpoint.parts.front();
}

}  // namespace bregot
