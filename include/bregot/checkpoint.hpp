#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "bregot/error.hpp"
#include "bregot/view.hpp"

namespace bregot {

namespace detail {
class Fields;
struct CheckpointAccess;
}  // namespace detail

/// A checkpoint that cannot be read or written, is damaged, or comes from a newer release.
class BREGOT_API CheckpointError : public Error {
 public:
  using Error::Error;
};

/// The settings and the whole state of an aggregator or of anything else that learns, on the host.
/// Their `checkpoint()` makes one; their constructors and `restore` take one, on any back end.
class BREGOT_API Checkpoint {
 public:
  /// What wrote it. Later releases may add kinds.
  enum class Kind : std::uint8_t {
    aggregator,
    variational_linear,
    variational_model,
    series,
    combiner,
    router
  };
  using List = std::variant<std::vector<std::string>, std::vector<Index>, std::vector<double>>;

  static Checkpoint load(const std::filesystem::path& path);
  static Checkpoint from_bytes(std::string_view bytes);

  /// Replaces the file at once and syncs it to the disk. After a failure or a kill at any moment,
  /// the file is the old one or the new one, whole.
  void save(const std::filesystem::path& path) const;
  /// What `save` writes.
  [[nodiscard]] std::string to_bytes() const;

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] bool single_precision() const;
  /// The number of learners, features or parameters.
  [[nodiscard]] Index size() const;
  /// The number of problems; for a `SeriesBatch`, that of its series, and at least 1.
  [[nodiscard]] Index batch() const;

  /// The caller's own, such as the learners' names. Any bytes, saved and loaded with the rest.
  std::map<std::string, std::string> notes;
  /// Likewise, lists of texts or numbers.
  std::map<std::string, List> lists;
  /// Further checkpoints in the same file, which are saved without notes, lists or parts of their
  /// own. Those of a `SeriesBatch` are its aggregators.
  std::vector<Checkpoint> parts;

 private:
  friend detail::CheckpointAccess;
  explicit Checkpoint(std::shared_ptr<const detail::Fields> fields);

  std::shared_ptr<const detail::Fields> fields_;
};

}  // namespace bregot
