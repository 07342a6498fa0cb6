// Arrays into and out of the library. The package converts them first, so that only NumPy arrays
// and DLPack capsules of the right element arrive here.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <array>
#include <bregot/error.hpp>
#include <bregot/result.hpp>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace bregot::python {

namespace nb = nanobind;

/// An array that lasts for one call, or None. It converts to a view without the GIL.
class Argument {
 public:
  /// False for anything that the library cannot read where it is.
  bool borrow(nb::handle object) noexcept;

  template <class T>
  [[nodiscard]] bool holds() const {
    return element_ == nb::dtype<std::remove_const_t<T>>();
  }

  template <class T>
  operator View<T>() const {
    if (rank_ == 0) return {};
    if (!holds<T>()) throw ArgumentError("an array has the wrong type of element");
    if (!std::is_const_v<T> && read_only_) throw ArgumentError("an output is read-only");
    return {static_cast<T*>(data_),
            Layout::of(std::span(extents_).first(rank_), std::span(strides_).first(rank_)),
            device_};
  }

  /// Of a contiguous array of doubles on the host.
  [[nodiscard]] std::span<const double> span() const;

 private:
  bool borrow_buffer(nb::handle object);
  bool borrow_capsule(nb::handle object);

  nb::ndarray<nb::ro> capsule_;
  void* data_ = nullptr;
  std::array<Index, Layout::max_rank> extents_{1, 1, 1};
  std::array<Index, Layout::max_rank> strides_{1, 1, 1};
  std::size_t rank_ = 0;
  nb::dlpack::dtype element_;
  Device device_ = Device::cpu;
  bool read_only_ = false;
};
using Arg = const Argument&;

/// Row-major memory on its way to Python.
struct Block {
  std::shared_ptr<void> owner;  ///< Null for a `Result` on a device, which the package copies.
  const void* data = nullptr;
  nb::dlpack::dtype element;
  std::vector<std::size_t> shape;

  template <class T>
  static Block of(std::vector<T> values) {
    values.reserve(1);  // NumPy takes no null pointer.
    const auto kept = std::make_shared<std::vector<T>>(std::move(values));
    return {kept, kept->data(), nb::dtype<T>(), {kept->size()}};
  }

  template <class T>
  static Block of(const Result<T>& result, bool to_host) {
    Block block = to_host ? of(result.to_vector()) : Block{{}, result.data(), nb::dtype<T>(), {}};
    block.shape.clear();
    for (int axis = 0; axis < result.layout().rank(); ++axis) {
      block.shape.push_back(static_cast<std::size_t>(result.layout().extent(axis)));
    }
    return block;
  }

  /// Of host memory, which it keeps alive.
  [[nodiscard]] nb::object numpy() const;
};

}  // namespace bregot::python

template <>
struct nanobind::detail::type_caster<bregot::python::Argument> {
  NB_TYPE_CASTER(bregot::python::Argument, const_name("object"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    return value.borrow(source);
  }
};
