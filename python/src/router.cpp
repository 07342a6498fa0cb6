// The router and its tickets.

#include <nanobind/stl/unique_ptr.h>
#include <pthread.h>

#include <atomic>
#include <bregot/router.hpp>

#include "binding.hpp"
#include "plain_values.hpp"

namespace bregot::python {
namespace {

using namespace nb::literals;

/// Calls that run without the GIL, and may hold a router's lock. They start only under the GIL.
class LongCalls {
 public:
  void start() { ++count_; }
  void end() {
    if (--count_ == 0) count_.notify_all();
  }
  [[nodiscard]] bool any() const { return count_ > 0; }
  void wait() const {
    while (const int seen = count_) count_.wait(seen);
  }

 private:
  std::atomic<int> count_ = 0;
};

/// A fork waits for them, so that no child has a router that is locked or half written.
LongCalls all_long_calls;

/// A choice takes far less time than getting the GIL back from a busy thread, so short calls keep
/// it. None needs the GIL while it holds the router's lock, so the two cannot deadlock.
class SharedRouter {
 public:
  explicit SharedRouter(Router router) : router_(std::move(router)) {}

  /// For a short call. It lets other threads run only if it may have to wait for a long one.
  template <class Use>
  auto operator()(const Use& use) {
    return long_calls_.any() ? unlocked(use) : use(router_);
  }

  template <class Use>
  auto for_rows(Index rows, const Use& use) {
    constexpr Index most_under_gil = 256;
    return rows > most_under_gil ? unlocked(use) : (*this)(use);
  }

  template <class Use>
  auto unlocked(const Use& use) {
    long_calls_.start();
    all_long_calls.start();
    const Unlocked released;
    // It ends before the GIL is taken again, since a fork waits for that while it holds the GIL.
    const std::unique_ptr<LongCalls, EndCall> call(&long_calls_);
    return use(router_);
  }

 private:
  struct EndCall {
    void operator()(LongCalls* own) const {
      own->end();
      all_long_calls.end();
    }
  };

  Router router_;
  LongCalls long_calls_;
};

/// A `Ticket` that needs no router.
struct OwnedTicket {
  std::int64_t id = 0;
  Index index = 0;
  std::string model;
  double probability = 0;
  std::vector<double> probabilities;
  double reserved = 0;

  static OwnedTicket of(const Ticket& ticket, std::vector<double> probabilities) {
    return {ticket.id,
            ticket.index,
            std::string(ticket.model),
            ticket.probability,
            std::move(probabilities),
            ticket.reserved};
  }
  bool operator==(const OwnedTicket&) const = default;
};

std::optional<Cost> switching_of(nb::handle cost) { return nb::cast<std::optional<Cost>>(cost); }

std::unique_ptr<SharedRouter> make_router(const std::vector<std::string>& names, Arg costs,
                                          const nb::dict& given) {
  const std::span usual = costs.span();
  if (usual.size() != names.size()) throw ArgumentError("each model needs a name and a cost");
  std::vector<RouterModel> models;
  models.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) models.push_back({names[i], usual[i]});

  const Settings get(given);
  RouterOptions options{.switching = switching_of(get.find("switching"))};
  get("budget", options.budget);
  get("total", options.total);
  get("requests", options.requests);
  get("features", options.features);
  get("seed", options.seed);
  get("burst", options.burst);
  get("max_credit", options.max_credit);
  get("explore", options.explore);
  get("least_loss", options.loss_range[0]);
  get("most_loss", options.loss_range[1]);
  get("max_open", options.max_open);
  get("switching_fee", options.switching_fee);
  const Unlocked unlocked;
  return std::make_unique<SharedRouter>(Router(models, options));
}

nb::dict router_options(SharedRouter& self) {
  const RouterOptions options = self([](Router& router) { return router.options(); });
  nb::dict fields;
  fields["budget"] = options.budget;
  fields["total"] = options.total;
  fields["requests"] = options.requests;
  fields["features"] = options.features;
  fields["seed"] = options.seed;
  fields["burst"] = options.burst;
  fields["max_credit"] = options.max_credit;
  fields["explore"] = options.explore;
  fields["loss_range"] = nb::make_tuple(options.loss_range[0], options.loss_range[1]);
  fields["max_open"] = options.max_open;
  fields["switching"] = options.switching ? nb::cast(options.switching->name()) : nb::none();
  fields["switching_fee"] = options.switching_fee;
  return fields;
}

nb::dict router_account(SharedRouter& self) {
  const RouterAccount account = self([](Router& router) { return router.account(); });
  nb::list models;
  for (const RouterAccount::Model& model : account.models) {
    models.append(nb::make_tuple(model.name, model.retired, model.cost, model.draws, model.losses,
                                 model.mean_loss, model.level, model.deviation, model.mean_cost));
  }
  nb::dict fields;
  fields["requests"] = account.requests;
  fields["open"] = account.open;
  fields["expired"] = account.expired;
  fields["cancelled"] = account.cancelled;
  fields["ignored"] = account.ignored;
  fields["spent"] = account.spent;
  fields["estimated"] = account.estimated;
  fields["credit"] = account.credit;
  fields["price"] = account.price;
  fields["trust"] = account.trust;
  fields["switches"] = account.switches;
  fields["switching_cost"] = account.switching_cost;
  fields["planned_switching_cost"] = account.planned_switching_cost;
  fields["models"] = models;
  return fields;
}

OwnedTicket choose(SharedRouter& self, const View<const double>& features,
                   const View<const bool>& allowed, const View<const double>& costs) {
  std::vector<double> probabilities;
  const Ticket ticket = self(
      [&](Router& router) { return router.choose(features, {allowed, costs, &probabilities}); });
  return OwnedTicket::of(ticket, std::move(probabilities));
}

std::vector<OwnedTicket> choose_many(SharedRouter& self, Index count, Arg features, Arg allowed,
                                     Arg costs) {
  return self.for_rows(count, [&](Router& router) {
    std::vector<double> probabilities;
    const std::vector chosen =
        router.choose_many(count, features, {allowed, costs, &probabilities});
    std::vector<OwnedTicket> tickets;
    tickets.reserve(chosen.size());
    const Index models = std::ssize(probabilities) / std::max<Index>(count, 1);
    for (auto row = probabilities.begin(); const Ticket& ticket : chosen) {
      tickets.push_back(OwnedTicket::of(ticket, {row, row + models}));
      row += models;
    }
    return tickets;
  });
}

nb::handle numpy_array_type;

/// Not of a subclass, whose buffer may hide a mask.
bool is_numpy_array(nb::handle value) { return value.type().is(numpy_array_type); }

bool is_plain_or_none(nb::handle value, const PlainRow<double>& row) {
  if (value.is_none()) return true;
  return row.plain() && (is_numpy_array(value) || PyObject_CheckBuffer(value.ptr()) == 0);
}

/// None, with nothing changed, for arguments that the package must first convert.
std::optional<OwnedTicket> try_choose(SharedRouter& self, nb::handle features, nb::handle allowed,
                                      nb::handle costs) {
  const PlainRow<double> x(features);
  const PlainRow<double> estimates(costs);
  if (!is_plain_or_none(features, x) || !is_plain_or_none(costs, estimates)) return {};
  Argument mask;
  if (!allowed.is_none() &&
      !(is_numpy_array(allowed) && mask.borrow(allowed) && mask.holds<bool>())) {
    return {};
  }
  return choose(self, x.view(), mask, estimates.view());
}

std::optional<std::int64_t> plain_id(nb::handle ticket) {
  if (std::int64_t id = 0; PyLong_CheckExact(ticket.ptr()) && nb::try_cast(ticket, id)) return id;
  if (const OwnedTicket* whole = nullptr; nb::try_cast(ticket, whole) && whole != nullptr) {
    return whole->id;
  }
  return {};
}

/// Likewise.
std::optional<bool> try_feedback(SharedRouter& self, nb::handle ticket, nb::handle loss,
                                 nb::handle cost) {
  const std::optional id = plain_id(ticket);
  const CallResult result{plain_number(loss.ptr()), plain_number(cost.ptr())};
  if (!id || (!result.loss && !loss.is_none()) || (!result.cost && !cost.is_none())) return {};
  return self([&](Router& router) { return router.feedback(*id, result); });
}

void bind_ticket(nb::module_& module) {
  nb::class_<OwnedTicket>(module, "Ticket", nb::is_final(),
                          "One choice of a `Router`. It never changes, and needs no router.")
      .def(nb::init<std::int64_t, Index, std::string, double, std::vector<double>, double>(),
           "id"_a, "index"_a, "model"_a, "probability"_a, "probabilities"_a, "reserved"_a)
      .def_ro("id", &OwnedTicket::id, "A positive integer, and all that ``feedback`` needs.")
      .def_ro("index", &OwnedTicket::index, "The model's place among the router's.")
      .def_ro("model", &OwnedTicket::model, "Its name.")
      .def_ro("probability", &OwnedTicket::probability, "The chance that this model had.")
      .def_prop_ro(
          "probabilities",
          [](const OwnedTicket& ticket) { return Block::of(ticket.probabilities).numpy(); },
          "Every model's chance by index, as a new array.")
      .def_ro("reserved", &OwnedTicket::reserved,
              "The estimate that counts as spent until the real cost comes.")
      .def("__eq__", &OwnedTicket::operator==, nb::is_operator())
      .def("__hash__", [](const OwnedTicket& ticket) { return ticket.id; })
      .def("__reduce__",
           [](const OwnedTicket& it) {
             return nb::make_tuple(nb::type<OwnedTicket>(),
                                   nb::make_tuple(it.id, it.index, it.model, it.probability,
                                                  it.probabilities, it.reserved));
           })
      .def("__repr__", [](const OwnedTicket& it) {
        return nb::str("Ticket(id={}, index={}, model={!r}, probability={:.6g}, reserved={:.6g})")
            .format(it.id, it.index, it.model, it.probability, it.reserved);
      });
}

}  // namespace

void bind_router(nb::module_& module) {
  numpy_array_type = nb::object(nb::module_::import_("numpy").attr("ndarray")).release();
  pthread_atfork([] { all_long_calls.wait(); }, nullptr, nullptr);
  bind_ticket(module);
  nb::class_<SharedRouter>(module, "Router")
      .def_static("make", &make_router)
      .def_static("resume",
                  [](const Checkpoint& saved) {
                    const Unlocked unlocked;
                    return std::make_unique<SharedRouter>(Router(saved));
                  })
      .def("try_choose", &try_choose, maybe("x"), maybe("allowed"), maybe("costs"))
      .def("try_feedback", &try_feedback, maybe("ticket"), maybe("loss"), maybe("cost"))
      .def(
          "choose",
          [](SharedRouter& self, Arg x, Arg allowed, Arg costs) {
            return choose(self, x, allowed, costs);
          },
          maybe("x"), maybe("allowed"), maybe("costs"))
      .def("choose_many", &choose_many, "count"_a, maybe("x"), maybe("allowed"), maybe("costs"))
      .def(
          "probabilities",
          [](SharedRouter& self, Arg x, Arg allowed, Arg costs) {
            const auto ask = [&](Router& it) { return it.probabilities(x, {allowed, costs}); };
            return Block::of(self(ask)).numpy();
          },
          maybe("x"), maybe("allowed"), maybe("costs"))
      .def(
          "predict",
          [](SharedRouter& self, Arg x) {
            RoutePrediction found = self([&](Router& it) { return it.predict(x); });
            return nb::make_tuple(Block::of(std::move(found.losses)).numpy(),
                                  Block::of(std::move(found.costs)).numpy());
          },
          maybe("x"))
      .def("cancel",
           [](SharedRouter& self, std::int64_t id) {
             return self([&](Router& it) { return it.cancel(id); });
           })
      .def(
          "learn",
          [](SharedRouter& self, Arg x, const std::vector<Index>& models, Arg losses, Arg costs) {
            self.for_rows(std::ssize(models),
                          [&](Router& it) { it.learn(x, models, losses, costs); });
          },
          maybe("x"), "models"_a, maybe("losses"), maybe("costs"))
      .def(
          "add",
          [](SharedRouter& self, const std::string& name, double cost, nb::handle switching) {
            const std::optional among_all = switching_of(switching);
            return self([&](Router& it) { return it.add({name, cost}, among_all); });
          },
          "name"_a, "cost"_a, maybe("switching"))
      .def("retire", [](SharedRouter& self,
                        const std::string& name) { self([&](Router& it) { it.retire(name); }); })
      .def("set_cost", [](SharedRouter& self, const std::string& name,
                          double cost) { self([&](Router& it) { it.set_cost(name, cost); }); })
      .def("set_budget", [](SharedRouter& self,
                            double budget) { self([&](Router& it) { it.set_budget(budget); }); })
      .def("set_total",
           [](SharedRouter& self, double total, Index requests) {
             self([&](Router& it) { it.set_total(total, requests); });
           })
      .def("options", &router_options)
      .def("account", &router_account)
      .def("checkpoint", [](SharedRouter& self) {
        return self.unlocked([](Router& it) { return it.checkpoint(); });
      });
}

}  // namespace bregot::python
