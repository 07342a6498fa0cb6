// Reads any bytes as a checkpoint, and then its settings. An `Error` is the only way to fail.
//
// sources: src/core/{memory,operand,view,checkpoint/format,checkpoint/setting_fields}.cpp
// sources: src/solvers/{divergence,loss,prior}.cpp
// sources: src/solvers/transport/{cost,cost_fields,cost_model,coupling,exact_plan}.cpp
// sources: src/rules/{rate,table,configuration,base_rules}.cpp
// sources: src/models/{aggregator_fields,variational/fields,variational/configuration}.cpp
// flags: -lz -Lbuild/dev/lib -lbregot -Wl,-rpath,$ORIGIN/../../dev/lib

#include <zlib.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "src/core/checkpoint/setting_fields.hpp"
#include "src/models/aggregator_fields.hpp"
#include "src/models/variational/fields.hpp"

namespace bregot::detail {
namespace {

/// With the length and the checksum made good, which a mutation would never get past.
std::string sealed(std::string bytes) {
  constexpr std::size_t length_at = 12;
  const std::uint64_t length = bytes.size();
  if (length < length_at + sizeof length + sizeof(std::uint32_t)) return bytes;
  std::memcpy(&bytes[length_at], &length, sizeof length);
  const auto sum = static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), length - 4));
  std::memcpy(&bytes[length - sizeof sum], &sum, sizeof sum);
  return bytes;
}

void read(const std::string& bytes) try {
  const Checkpoint checkpoint = Checkpoint::from_bytes(bytes);
  if (checkpoint.to_bytes().size() != bytes.size()) std::abort();
  Fields again;
  if (checkpoint.kind() == Checkpoint::Kind::aggregator) {
    const Request request = stored_request(checkpoint);
    again = request_fields(request, resolve_stored<double>(checkpoint.size(), request,
                                                           CheckpointAccess::fields(checkpoint)));
  } else if (const auto rules = stored_rules(checkpoint);
             checkpoint.kind() == Checkpoint::Kind::variational_linear) {
    again = variational_fields(rules, stored_linear_options(checkpoint));
  } else {
    again = variational_fields(rules, stored_model_options(checkpoint));
  }
  require_same_settings(checkpoint, again, checkpoint.size(), checkpoint.batch());
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
}

}  // namespace
}  // namespace bregot::detail

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  bregot::detail::read(bytes);
  bregot::detail::read(bregot::detail::sealed(bytes));
  return 0;
}
