#pragma once

#include <string>

namespace bregot::detail {

/// A report's saved history in which each label has only its date and time. A label with several
/// dates loses all, since any may be a birthday. A damaged history comes back empty.
std::string with_time_labels(const std::string& history);

}  // namespace bregot::detail
