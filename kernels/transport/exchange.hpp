// Between the caller's arrays and the gang's columns, which are doubles in the cost's order.

namespace bregot::detail::BREGOT_TARGET {

// Both directions read out of order and write in order, which is several times faster than the
// reverse.

/// Places that the side lacks get `absent`.
BREGOT_APART void read_in(Desk& desk, const Input& input, const Side side, double absent,
                          double* column, Index fan = 1) {
  input.with_row(desk.problem / fan, [&](auto row) {
    desk.gang.indices(side.places, [=](Index place) {
      const Index i = side.order == nullptr ? place : side.order[place];
      column[place] = i < 0 ? absent : row.data[i * row.stride];
    });
  });
}

BREGOT_APART void write_out(Desk& desk, const double* column, const Side side,
                            const Output& output) {
  output.with_row(desk.problem, [&]<class T>(Row<T> row) {
    desk.gang.indices(side.count, [=](Index i) {
      row.data[i * row.stride] = static_cast<T>(column[side.place(i)]);
    });
  });
}

/// Writes `factor` times the logarithms. What came from `nil` becomes infinite.
BREGOT_APART void write_logs(Desk& desk, const double* logs, const Side side, const Output& output,
                             double factor) {
  if (!output) return;
  double* column = desk.cost_column(0);
  desk.gang.each(side.places, [=](auto at) {
    const Lane x = at(logs);
    at.set(column, x * select(abs(x) < endless, Lane(factor), factor * infinity<double>));
  });
  write_out(desk, column, side, output);
}

/// The first number of the input that is not finite, or is below `least`; else no fault.
BREGOT_APART Fault find_bad(Desk& desk, const Input& input, const Side side, const double* column,
                            double least, Cause cause) {
  const auto is_bad = [=](auto at) BREGOT_LAMBDA {
    return select(at(column) >= least && at(column) < infinity<double>, Lane(0), 1);
  };
  if (sum_of(desk.gang, side.places, is_bad) == 0) return {};
  double* marks = desk.cost_column(0);
  const Input from = input;
  const Index problem = desk.problem;
  desk.gang.indices(side.count, [=](Index i) {
    const double x = from.get(problem, i);
    marks[i] = x >= least && is_finite(x) ? 0 : 1;
  });
  const Index learner = first_reaching(desk.gang, side.count, marks, 1);
  return {cause, learner, from.get(problem, learner)};
}

struct Reading {
  Fault fault{};
  double mass = 0;
};

/// Reads weights, checks them, and scales them to sum 1.
BREGOT_APART Reading read_distribution(Desk& desk, const Input& input, const Side side,
                                       double* column) {
  read_in(desk, input, side, 0, column);
  const Fault fault = find_bad(desk, input, side, column, 0, Cause::weight);
  if (fault.cause != Cause::none) return {fault};
  const double mass = total(desk.gang, side.places, column);
  if (mass < smallest<double> || !is_finite(mass)) return {{Cause::mass, -1, mass}};
  rescale(desk.gang, side.places, column);
  return {{}, mass};
}

/// Equal weights on the places that the side has.
BREGOT_APART void fill_uniform(Desk& desk, const Side side, double* column) {
  const double even = 1 / static_cast<double>(side.count);
  fill(desk.gang, side.places, side.places > side.count ? 0 : even, column);
  if (side.places == side.count) return;
  desk.gang.indices(side.count, [=](Index i) { column[side.place(i)] = even; });
}

BREGOT_HOT Outcome failed_outcome() { return {infinity<double>, infinity<double>}; }

/// Notes a fault, or else a solve that did not converge.
BREGOT_FN void note(Desk& desk, Index round, Fault fault, const Outcome& outcome) {
  if (fault.cause == Cause::none) {
    if (outcome.converged) return;
    fault = {Cause::unconverged, -1, outcome.residual};
  }
  report(desk.gang, desk.job.faults, desk.job.first_problem + desk.problem, round, fault);
}

/// Ends a solver's task.
BREGOT_APART void conclude(Desk& desk, Fault fault, const Outcome& outcome) {
  const TransportJob& job = desk.job;
  note(desk, job.call, fault, outcome);
  if (!desk.gang.leads()) return;
  if (job.outcomes != nullptr) job.outcomes[job.first_problem + desk.problem] = outcome;
  job.values.put(desk.problem, 0, outcome.value);
}

}  // namespace bregot::detail::BREGOT_TARGET
