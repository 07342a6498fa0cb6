// Replaying a table a few rounds at a time.
#pragma once

#include <array>
#include <exception>
#include <string_view>

#include "bregot/status.hpp"
#include "bregot/view.hpp"
#include "src/core/require.hpp"

namespace bregot::report {

/// `count` of a replay's `total` rounds, from `first` on.
struct Slice {
  Index first, count, total;

  /// `extra` is how many more rows than rounds the view has.
  template <class T>
  [[nodiscard]] View<T> of(std::string_view name, const View<T>& whole, Index extra = 0) const {
    if (!whole.given()) return whole;
    const Layout& layout = whole.layout();
    detail::require(layout.extent(0) == total + extra, "the {} are for {} rounds, not {}", name,
                    layout.extent(0) - extra, total);
    const auto rank = static_cast<std::size_t>(layout.rank());
    const std::array extents = {count + extra, layout.extent(1), layout.extent(2)};
    const std::array strides = {layout.stride(0), layout.stride(1), layout.stride(2)};
    return {whole.data() == nullptr ? nullptr : whole.data() + first * layout.stride(0),
            Layout::of(std::span(extents).first(rank), std::span(strides).first(rank)),
            whole.device()};
  }
};

/// Holds back the first `DataError`, since a whole replay would have played on after it.
class HeldError {
 public:
  template <class Call>
  void run(const Call& call) {
    try {
      call();
    } catch (const DataError&) {
      if (!first_) first_ = std::current_exception();
    }
  }
  void raise() const {
    if (first_) std::rethrow_exception(first_);
  }

 private:
  std::exception_ptr first_;
};

}  // namespace bregot::report
