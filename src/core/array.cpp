#include "bregot/array.hpp"

#include "src/core/access.hpp"
#include "src/core/buffer.hpp"
#include "src/core/transfer.hpp"

namespace bregot {

using namespace detail;

template <class T>
struct [[gnu::visibility("hidden")]] Array<T>::State {
  State(std::shared_ptr<Backend> owner, Index size)
      : backend(std::move(owner)), buffer(Buffer<T>::zeros(*backend, size)) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  /// Another context or library may still be reading it, on a stream that the pool does not know.
  ~State() { backend->synchronize_device(); }

  std::shared_ptr<Backend> backend;
  Buffer<T> buffer;
};

template <class T>
Array<T>::Array(const Context& context, Index size) {
  require(size >= 0, "the size of an array cannot be {}", size);
  state_ = std::make_unique<State>(Access::backend(context), size);
}

template <class T>
Array<T>::Array(const Context& context, View<const T> values)
    : Array(context, values.layout().size()) {
  require(values.device() == Device::cpu, "an array copies from host memory only");
  const Layout& layout = values.layout();
  const Operand<const T> source(
      *state_->backend, values,
      {{round_axis}, {round_axis, problem_axis}, {round_axis, problem_axis, learner_axis}},
      {layout.extent(0), layout.extent(1), layout.extent(2)}, "values");
  if (source.data != nullptr) upload(*state_->backend, state_->buffer.data(), source);
}

template <class T>
Array<T>::Array(Array&&) noexcept = default;
template <class T>
Array<T>& Array<T>::operator=(Array&&) noexcept = default;
template <class T>
Array<T>::~Array() = default;

template <class T>
Array<T>::operator View<T>() {
  return {state_->buffer.data(), {state_->buffer.size()}, state_->backend->device()};
}

template <class T>
Array<T>::operator View<const T>() const {
  return {state_->buffer.data(), {state_->buffer.size()}, state_->backend->device()};
}

template <class T>
std::vector<T> Array<T>::to_vector() const {
  return state_->buffer.read();
}

template class Array<float>;
template class Array<double>;
template class Array<Index>;

}  // namespace bregot
