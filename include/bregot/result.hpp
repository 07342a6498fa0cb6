#pragma once

#include <vector>

#include "bregot/view.hpp"

namespace bregot {

namespace detail {
class StatusLog;
}

/// A view of an aggregator's output, on its device and ordered on its stream. It lasts until the
/// aggregator's next update, or the next call of the function that returned it.
template <class T>
class BREGOT_API Result : public View<const T> {
 public:
  /// Waits, reports bad data as `Aggregator::check` does, and copies to the host, row-major.
  [[nodiscard]] std::vector<T> to_vector() const;
  /// The same for a result with exactly one element.
  [[nodiscard]] T item() const;

 private:
  friend detail::StatusLog;
  Result(View<const T> values, detail::StatusLog& status_log)
      : View<const T>(values), status_log_(&status_log) {}

  detail::StatusLog* status_log_;
};

}  // namespace bregot
