#include "src/streams/series_names.hpp"

#include <fmt/core.h>

#include "src/core/text/text.hpp"

namespace bregot::detail {
namespace {

[[noreturn]] void refuse_name(const std::string& name, const KeyIndex& others, Index other,
                              std::string_view difference) {
  throw SeriesNameError(fmt::format("the series {} and {} differ only in {}",
                                    quote(others.names()[other]), quote(name), difference));
}

void require_own_letters(const std::string& name, const KeyIndex& others) {
  if (const auto other = others.find_but_for_case(name)) {
    refuse_name(name, others, *other, "letter case or spaces");
  }
}

}  // namespace

void require_clear_names(const SeriesRecords& records, std::span<const std::string> names) {
  KeyIndex fresh;
  for (const std::string& name : names) {
    if (records.names.find(name) || fresh.find(name)) continue;
    require_own_letters(name, records.names);
    require_own_letters(name, fresh);
    // Side by side these are two codes, but between two runs a spreadsheet may have dropped zeros.
    const std::optional<Index> padded = records.names.find_but_for_zeros(name);
    if (padded && *padded < records.restored) refuse_name(name, records.names, *padded, "zeros");
    fresh.add(name);
  }
}

}  // namespace bregot::detail
