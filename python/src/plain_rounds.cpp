#include "plain_rounds.hpp"

#include <cmath>

#include "plain_values.hpp"

namespace bregot::python {
namespace {

/// What `use(aggregator, row)` gives without the GIL, if the row is plain.
template <class Answer, class Use>
std::optional<Answer> with_plain_row(const Either<Aggregator>& self, nb::handle values,
                                     const Use& use) {
  return std::visit(
      [&]<class Real>(const std::shared_ptr<Aggregator<Real>>& mix) -> std::optional<Answer> {
        const PlainRow<Real> row(values);
        // A bandit's NaN is for the package to refuse.
        if (!row.plain() || mix->options().bandit) return {};
        const Unlocked unlocked;
        return use(*mix, row.view());
      },
      self.held);
}

}  // namespace

std::optional<double> try_forecast(const Either<Aggregator>& self, nb::handle values) {
  return with_plain_row<double>(
      self, values, [](auto& mix, const auto& row) { return mix.forecast(row).item(); });
}

std::optional<std::pair<double, double>> try_interval(const Either<Aggregator>& self,
                                                      nb::handle values) {
  return with_plain_row<std::pair<double, double>>(self, values, [](auto& mix, const auto& row) {
    const std::vector ends = mix.interval(row).to_vector();
    return std::pair<double, double>(ends[0], ends[1]);
  });
}

bool try_update(const Either<Aggregator>& self, nb::handle values, nb::handle target) {
  const std::optional truth = plain_number(target.ptr());
  if (truth ? std::isnan(*truth) : !target.is_none()) return false;
  const auto update = [&]<class Real>(Aggregator<Real>& mix, const View<const Real>& row) {
    truth ? mix.update(row, static_cast<Real>(*truth)) : mix.update(row);
    mix.check();
    return true;
  };
  return with_plain_row<bool>(self, values, update).has_value();
}

}  // namespace bregot::python
