// What the parts of the extension share. It holds no locks and no names: the package does.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bregot/checkpoint.hpp>
#include <bregot/loss.hpp>
#include <bregot/report.hpp>
#include <bregot/transport_step.hpp>
#include <initializer_list>
#include <variant>

#include "arrays.hpp"

namespace bregot::python {

void bind_aggregator(nb::module_& module);
void bind_combiner(nb::module_& module);
void bind_layers(nb::module_& module);
void bind_route_log(nb::module_& module);
void bind_router(nb::module_& module);
void bind_screening(nb::module_& module);
void bind_series(nb::module_& module);
void bind_solvers(nb::module_& module);
void bind_variational(nb::module_& module);

/// An argument that may be None.
inline auto maybe(const char* name) { return nb::arg(name).none(); }

/// Releases the GIL for a scope.
class Unlocked {
 public:
  Unlocked() = default;
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

/// An object of the library in one of its precisions.
template <template <class> class Of>
struct Either {
  std::variant<std::shared_ptr<Of<float>>, std::shared_ptr<Of<double>>> held;

  /// From `make(float{})` or `make(double{})`, without the GIL.
  template <class Make>
  static Either make(bool single, const Make& make) {
    const Unlocked unlocked;
    if (single) return {std::make_shared<Of<float>>(make(float{}))};
    return {std::make_shared<Of<double>>(make(double{}))};
  }

  /// Calls `use` with the object, without the GIL.
  template <class Use>
  auto operator()(const Use& use) const {
    const Unlocked unlocked;
    return held.index() == 0 ? use(*std::get<0>(held)) : use(*std::get<1>(held));
  }
};

/// Reads the package's keyword arguments. One that is absent or None leaves its field as it is.
class Settings {
 public:
  explicit Settings(nb::dict given) : given_(std::move(given)) {}

  template <class T>
  void operator()(const char* name, T& field) const {
    if (const nb::object value = find(name); !value.is_none()) read(name, value, field);
  }

  /// An enumeration, by the words for its values in their order.
  template <class Enum>
  void operator()(const char* name, Enum& field, std::span<const std::string_view> words) const {
    if (!find(name).is_none()) field = static_cast<Enum>(choose(name, words));
  }

  [[nodiscard]] nb::object find(const char* name) const;

 private:
  [[nodiscard]] std::size_t choose(const char* name, std::span<const std::string_view> words) const;

  template <class T>
  void read(const char* name, nb::handle value, std::optional<T>& field) const {
    read(name, value, field.emplace());
  }
  template <class T>
  void read(const char* name, nb::handle value, T& field) const;
  void read(const char* name, nb::handle value, std::vector<double>& field) const;
  void read(const char* name, nb::handle value, Loss& field) const;
  void read(const char* name, nb::handle value, Divergence& field) const;
  void read(const char* name, nb::handle value, OnBadData& field) const;

  nb::dict given_;
};

inline constexpr std::array<std::string_view, 5> step_methods{"auto", "closed-form", "sinkhorn",
                                                              "newton", "interior-point"};
StepSolver step_solver(const Settings& get);

Rule rule_of(const std::string& name, const Settings& get);
AggregatorOptions options_of(const Settings& get);
NewLearners new_learners_of(const Settings& get);
/// Those that the package needs of an aggregator that it did not make.
nb::dict fields_of(const AggregatorOptions& options);
nb::dict fields_of(const Account& account);
nb::list fields_of(const std::vector<Account>& accounts);

nb::list to_python(const std::vector<Status>& statuses);

/// `labels(round, problem)` takes the GIL, and must outlive the result. It may be None.
RoundLabels round_labels(nb::handle labels);
ReportText report_text(const Settings& get);

inline nb::bytes to_python(const std::vector<std::byte>& bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}
inline std::span<const std::byte> span_of(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

/// The calls of everything that notes bad data.
template <class Held>
void bind_statuses(nb::class_<Held>& type) {
  type.def("check", [](const Held& self) { self([](auto& it) { it.check(); }); })
      .def("clear_statuses", [](const Held& self) { self([](auto& it) { it.clear_statuses(); }); })
      .def("statuses", [](const Held& self) {
        return to_python(self([](auto& it) { return it.statuses(); }));
      });
}

/// In the checkpoint's precision.
template <template <class> class Of>
Either<Of> resume(const Context& context, const Checkpoint& saved) {
  return Either<Of>::make(saved.single_precision(),
                          [&]<class Real>(Real) { return Of<Real>(context, saved); });
}

/// The calls of everything that learns. `Make` builds it from a context and a checkpoint.
template <template <class> class Of>
void bind_checkpoints(nb::class_<Either<Of>>& type) {
  using Held = Either<Of>;
  bind_statuses(type);
  type.def("checkpoint",
           [](const Held& self) { return self([](auto& it) { return it.checkpoint(); }); })
      .def("restore", [](const Held& self,
                         const Checkpoint& saved) { self([&](auto& it) { it.restore(saved); }); })
      .def_static("resume", &resume<Of>, nb::keep_alive<0, 1>());
}

}  // namespace bregot::python
