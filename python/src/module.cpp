// The module, and what all its parts use: arrays, settings, errors, contexts and checkpoints.

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <bregot/array.hpp>
#include <bregot/migration.hpp>
#include <bregot/report.hpp>
#include <bregot/router.hpp>
#include <bregot/series_batch.hpp>
#include <bregot/state_lock.hpp>
#include <chrono>
#include <span>
#include <thread>

#include "binding.hpp"

namespace bregot::python {

using namespace nb::literals;

bool Argument::borrow(nb::handle object) noexcept {
  if (object.is_none()) return true;
  return PyCapsule_CheckExact(object.ptr()) ? borrow_capsule(object) : borrow_buffer(object);
}

// The buffer protocol costs a fraction of what DLPack does, which matters to a single round.
bool Argument::borrow_buffer(nb::handle object) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(object.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return false;
  }
  const std::string_view format = buffer.format;
  if (format == "d") element_ = nb::dtype<double>();
  if (format == "f") element_ = nb::dtype<float>();
  if (format == "?") element_ = nb::dtype<bool>();
  if ((format == "l" || format == "q") && buffer.itemsize == 8) element_ = nb::dtype<Index>();
  bool usable = element_.bits > 0 && buffer.ndim <= Layout::max_rank;
  for (int axis = 0; usable && axis < buffer.ndim; ++axis) {
    extents_[axis] = buffer.shape[axis];
    strides_[axis] = buffer.strides[axis] / buffer.itemsize;
    usable = buffer.strides[axis] % buffer.itemsize == 0;
  }
  rank_ = std::max(buffer.ndim, 1);
  data_ = buffer.buf;
  read_only_ = buffer.readonly != 0;
  PyBuffer_Release(&buffer);  // The caller's reference keeps the array.
  return usable;
}

bool Argument::borrow_capsule(nb::handle object) {
  if (!nb::try_cast(object, capsule_, false) || capsule_.ndim() > Layout::max_rank) return false;
  for (std::size_t axis = 0; axis < capsule_.ndim(); ++axis) {
    extents_[axis] = static_cast<Index>(capsule_.shape(axis));
    strides_[axis] = capsule_.stride(axis);
  }
  rank_ = std::max<std::size_t>(capsule_.ndim(), 1);
  data_ = const_cast<void*>(capsule_.data());
  element_ = capsule_.dtype();
  device_ = Device::cuda;
  return true;
}

std::span<const double> Argument::span() const {
  const View<const double> view = *this;
  if (device_ != Device::cpu || rank_ > 1 || (extents_[0] > 1 && strides_[0] != 1)) {
    throw ArgumentError("an array must be one contiguous axis on the host");
  }
  return {view.data(), static_cast<std::size_t>(view.layout().size())};
}

nb::object Block::numpy() const {
  if (!owner) throw ArgumentError("the result is on a device");
  const nb::capsule holder(new std::shared_ptr<void>(owner), [](void* kept) noexcept {
    delete static_cast<std::shared_ptr<void>*>(kept);
  });
  return nb::cast(nb::ndarray<nb::numpy>(const_cast<void*>(data), shape.size(), shape.data(),
                                         holder, nullptr, element));
}

Unlocked::~Unlocked() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // At exit Python ends a daemon thread here by unwinding it, which would abort the process.
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

nb::object Settings::find(const char* name) const {
  return given_.contains(name) ? nb::object(given_[name]) : nb::none();
}

template <class T>
void Settings::read(const char* name, nb::handle value, T& field) const {
  if (std::is_floating_point_v<T> && nb::hasattr(value, "requires_grad"))
    nb::module_::import_("bregot._numbers").attr("refuse_gradient")(value, name);
  if (nb::try_cast(value, field)) return;
  if constexpr (std::is_same_v<T, bool>) {
    field = value.equal(nb::bool_(true));  // NumPy's booleans are no instances of Python's.
    if (field || value.equal(nb::bool_(false))) return;
  }
  const char* kind = std::is_same_v<T, bool>       ? "True or False"
                     : std::is_unsigned_v<T>       ? "an integer that is not negative"
                     : std::is_integral_v<T>       ? "an integer"
                     : std::is_floating_point_v<T> ? "a number"
                                                   : "a string";
  throw nb::type_error(nb::str("{} must be {}, not {!r}").format(name, kind, value).c_str());
}
template void Settings::read(const char*, nb::handle, bool&) const;
template void Settings::read(const char*, nb::handle, Index&) const;
template void Settings::read(const char*, nb::handle, std::uint64_t&) const;
template void Settings::read(const char*, nb::handle, double&) const;
template void Settings::read(const char*, nb::handle, std::string&) const;
template void Settings::read(const char*, nb::handle, std::vector<std::string>&) const;

void Settings::read(const char* /*name*/, nb::handle value, std::vector<double>& field) const {
  const std::span values = nb::cast<Argument>(value).span();
  field.assign(values.begin(), values.end());
}

void Settings::read(const char* name, nb::handle value, Loss& field) const {
  std::string word;
  read(name, value, word);
  field = Loss::parse(word);
}

void Settings::read(const char* name, nb::handle value, Divergence& field) const {
  std::string word;
  read(name, value, word);
  field = Divergence::parse(word);
}

void Settings::read(const char* name, nb::handle /*value*/, OnBadData& field) const {
  (*this)(name, field, std::array<std::string_view, 2>{"raise", "record"});
}

std::size_t Settings::choose(const char* name, std::span<const std::string_view> words) const {
  std::string word;
  (*this)(name, word);
  const auto found = std::ranges::find(words, word);
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  std::string message = std::string(name) + " must be one of ";
  for (const std::string_view known : words) (message += known) += ", ";
  throw ArgumentError(message + "not '" + word + "'");
}

RoundLabels round_labels(nb::handle labels) {
  if (labels.is_none()) return {};
  return [labels](Index round, Index /*problem*/) {
    const nb::gil_scoped_acquire locked;
    return nb::cast<std::string>(labels(round));
  };
}

ReportText report_text(const Settings& get) {
  ReportText text;
  get("title", text.title);
  get("criterion", text.criterion);
  text.facts = nb::cast<decltype(text.facts)>(get.find("facts"));
  return text;
}

namespace {

// In the order of `Cause`.
constexpr auto causes = std::to_array<std::string_view>(
    {"none",        "value",        "target",       "zero-target",  "label",    "refused-target",
     "wakefulness", "overflow",     "unaffordable", "score",        "no-score", "weight",
     "mass",        "unequal-mass", "infeasible",   "unconverged",  "feature",  "class-label",
     "prediction",  "step",         "sparse-row",   "sparse-index", "gradient", "outcome",
     "probability", "price",        "missing",      "not-drawn"});
static_assert(causes.size() == static_cast<std::size_t>(Cause::not_drawn) + 1);

nb::object from_errors(const char* name) {
  return nb::module_::import_("bregot._errors").attr(name);
}

/// With its bytes escaped where they are not UTF-8, as a path's may be.
nb::object message_of(const std::exception& error) {
  return nb::bytes(error.what()).attr("decode")("utf-8", "backslashreplace");
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) try {
  const auto raise = [](nb::handle error) { PyErr_SetObject(error.type().ptr(), error.ptr()); };
  try {
    std::rethrow_exception(thrown);
  } catch (const DataError& error) {
    raise(from_errors("DataError")(message_of(error), to_python(error.statuses())));
  } catch (const CheckpointError& error) {
    raise(from_errors("CheckpointError")(message_of(error)));
  } catch (const BudgetExhausted& error) {
    raise(from_errors("BudgetExhausted")(message_of(error)));
  } catch (const ArgumentError& error) {
    PyErr_SetObject(PyExc_ValueError, message_of(error).ptr());
  } catch (const MemoryError& error) {
    PyErr_SetObject(PyExc_MemoryError, message_of(error).ptr());
  } catch (const Error& error) {
    PyErr_SetObject(PyExc_RuntimeError, message_of(error).ptr());
  }
} catch (nb::python_error& error) {
  // Making the error runs Python code, where a Ctrl-C that came during the call is raised.
  error.restore();
}

/// So that the error of a call made of several has the library's words.
void raise_data_error(const std::vector<nb::dict>& given, bool from_solver) {
  std::vector<Status> statuses;
  for (const nb::dict& fields : given) {
    const Settings get(fields);
    Status& status = statuses.emplace_back(Status{.from_solver = from_solver});
    get("problem", status.problem);
    get("round", status.round);
    get("learner", status.learner);
    get("count", status.count);
    get("value", status.value);
    get("cause", status.cause, causes);
  }
  if (!statuses.empty()) throw DataError(std::move(statuses));
}

template <class T>
Block zeros(const Context& context, const std::vector<std::size_t>& shape) {
  Index size = 1;
  for (const std::size_t extent : shape) size *= static_cast<Index>(extent);
  const auto array = std::make_shared<Array<T>>(context, std::max<Index>(size, 1));
  return {array, View<T>(*array).data(), nb::dtype<T>(), shape};
}

void bind_context(nb::module_& module) {
  nb::class_<Context>(module, "Context")
      .def_static("cpu", [](int threads) { return Context::cpu({threads}); })
      .def_static(
          "cuda",
          [](int device, std::uintptr_t stream, nb::handle /*owner*/) {
            const Unlocked unlocked;
            // NOLINTNEXTLINE(performance-no-int-to-ptr): Python holds a stream as an integer.
            return Context::cuda({device, reinterpret_cast<CUstream_st*>(stream)});
          },
          "device"_a, "stream"_a, maybe("owner"), nb::keep_alive<0, 3>())
      .def("description", &Context::description)
      .def("synchronize", &Context::synchronize, nb::call_guard<Unlocked>())
      .def(
          "zeros",
          [](const Context& context, const std::vector<std::size_t>& shape,
             const std::string& element) {
            const Unlocked unlocked;
            if (element == "int64") return zeros<Index>(context, shape);
            return element == "float32" ? zeros<float>(context, shape)
                                        : zeros<double>(context, shape);
          },
          nb::keep_alive<0, 1>());

  nb::class_<Block>(module, "Block")
      .def("numpy", &Block::numpy)
      .def("capsule", [](const Block& block, int device) {
        return nb::ndarray<>(const_cast<void*>(block.data), block.shape.size(), block.shape.data(),
                             nb::find(block), nullptr, block.element, nb::device::cuda::value,
                             device);
      });

  module.def("version", &version);
  module.def("capabilities", [] {
    const Capabilities found = capabilities();
    return nb::make_tuple(found.version, found.instruction_set, found.instruction_sets,
                          found.threads, found.cuda_devices, found.cuda_problem);
  });
}

/// Here NaN equals itself, since a state's stored rows may have missing values.
bool same_lists(const Checkpoint& one, const Checkpoint& other) {
  return std::ranges::equal(one.lists, other.lists, [](const auto& own, const auto& its) {
    const auto* left = std::get_if<std::vector<double>>(&own.second);
    const auto* right = std::get_if<std::vector<double>>(&its.second);
    if (left == nullptr || right == nullptr) return own == its;
    return own.first == its.first &&
           std::ranges::equal(std::as_bytes(std::span(*left)), std::as_bytes(std::span(*right)));
  });
}

/// Those of a `SeriesBatch`'s learners, or of the features in a state of `bregot fit`; or none.
std::vector<std::string> stored_names(const Checkpoint& saved) {
  if (saved.kind() == Checkpoint::Kind::series) return series_settings(saved).learners;
  const auto found = saved.lists.find("fit.inputs");
  if (found == saved.lists.end()) return {};
  const auto* names = std::get_if<std::vector<std::string>>(&found->second);
  return names == nullptr ? std::vector<std::string>() : *names;
}

void bind_checkpoint(nb::module_& module) {
  const auto text = [](const nb::bytes& bytes) { return std::string(bytes.c_str(), bytes.size()); };
  const auto bytes = [](const std::string& from) { return nb::bytes(from.data(), from.size()); };
  module.def("with_state_lock", [=](const nb::bytes& path, const nb::callable& action) {
    const StateLock lock(text(path),
                         [] { throw CheckpointError("a run of the command is using it"); });
    action();
  });
  module.def("write_html", [=](const nb::bytes& path, const std::string& page) {
    try {
      write_html(text(path), page);
    } catch (const std::system_error& error) {
      errno = error.code().value();
      PyErr_SetFromErrnoWithFilename(PyExc_OSError, path.c_str());
      throw nb::python_error();
    }
  });
  nb::class_<Checkpoint>(module, "Checkpoint")
      .def_static("load",
                  [=](const nb::bytes& path) {
                    const std::string name = text(path);
                    const Unlocked unlocked;
                    return Checkpoint::load(name);
                  })
      .def_static("from_bytes",
                  [](const nb::bytes& saved) {
                    return Checkpoint::from_bytes({saved.c_str(), saved.size()});
                  })
      .def("save",
           [=](const Checkpoint& saved, const nb::bytes& path) {
             const std::string name = text(path);
             const Unlocked unlocked;
             saved.save(name);
           })
      .def("to_bytes", [=](const Checkpoint& saved) { return bytes(saved.to_bytes()); })
      .def("single_precision", &Checkpoint::single_precision)
      .def("is_combiner",
           [](const Checkpoint& saved) { return saved.kind() == Checkpoint::Kind::combiner; })
      .def("size", &Checkpoint::size)
      .def("problems",
           [](const Checkpoint& saved) {
             const bool series = saved.kind() == Checkpoint::Kind::series && !saved.parts.empty();
             return (series ? saved.parts.front() : saved).batch();
           })
      .def("migrated", &migrate)
      .def("parts", [](const Checkpoint& saved) { return saved.parts.size(); })
      .def("same_lists", &same_lists)
      .def("names", &stored_names)
      .def("note",
           [=](const Checkpoint& saved, const std::string& name) {
             return bytes(saved.notes.contains(name) ? saved.notes.at(name) : "");
           })
      .def("set_note", [=](Checkpoint& saved, const std::string& name, const nb::bytes& note) {
        saved.notes[name] = text(note);
      });
}

}  // namespace

nb::list to_python(const std::vector<Status>& statuses) {
  const nb::object type = from_errors("Status");
  nb::list found;
  for (const Status& status : statuses) {
    found.append(type(status.problem, status.round, status.learner, status.count, status.value,
                      std::string(causes.at(static_cast<std::size_t>(status.cause))),
                      status.reason()));
  }
  return found;
}

}  // namespace bregot::python

NB_MODULE(_core, module) {
  using namespace bregot::python;
  module.doc() = "The library's calls, for the package's use alone.";
  nb::set_leak_warnings(false);  // Daemon threads and other libraries' caches outlive the module.
  nb::register_exception_translator(translate);
  module.def("raise_data_error", &raise_data_error);
  bind_context(module);
  bind_checkpoint(module);
  bind_solvers(module);
  bind_aggregator(module);
  bind_combiner(module);
  bind_layers(module);
  bind_route_log(module);
  bind_router(module);
  bind_screening(module);
  bind_series(module);
  bind_variational(module);
}
