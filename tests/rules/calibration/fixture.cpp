#include "tests/rules/calibration/fixture.hpp"

namespace harness {
namespace {

/// The arrays of one call, in the precision under test.
template <class Real>
struct Call {
  Call(const bregot::Aggregator<Real>& mix, const Rounds& data)
      : table{data.rounds, data.batch, data.learners},
        column{data.rounds, data.batch},
        ends{data.rounds, data.batch, std::ssize(mix.options().intervals)},
        values(data.values.begin(), data.values.end()),
        targets(data.targets.begin(), data.targets.end()),
        awake(data.awake.begin(), data.awake.end()),
        forecasts(column.size()),
        lower(ends.size()),
        upper(ends.size()),
        corrections(mix.options().debias ? column.size() : 0) {}

  static bregot::View<Real> of(std::vector<Real>& array, const bregot::Layout& layout) {
    return array.empty() ? bregot::View<Real>() : bregot::view(array, layout);
  }
  bregot::ForecastOutput<Real> output() {
    return {of(forecasts, column), of(lower, ends), of(upper, ends), of(corrections, column)};
  }
  Issued result(bregot::Aggregator<Real>& mix) const {
    const auto wide = [](const std::vector<Real>& x) { return Numbers(x.begin(), x.end()); };
    return {wide(forecasts), wide(lower), wide(upper), wide(corrections), mix.accounts()};
  }

  bregot::Layout table, column, ends;
  std::vector<Real> values, targets, awake, forecasts, lower, upper, corrections;
};

constexpr std::array members{&Issued::forecasts, &Issued::lower, &Issued::upper,
                             &Issued::corrections};

}  // namespace

void Issued::append(const Issued& later) {
  for (const auto member : members) {
    (this->*member).insert((this->*member).end(), (later.*member).begin(), (later.*member).end());
  }
  accounts = later.accounts;
}

void expect_same(const Issued& one, const Issued& other) {
  for (const auto member : members) {
    const Numbers& x = one.*member;
    const Numbers& y = other.*member;
    ASSERT_EQ(x.size(), y.size());
    for (std::size_t k = 0; k < x.size(); ++k) {
      ASSERT_TRUE(x[k] == y[k] || (std::isnan(x[k]) && std::isnan(y[k])))
          << x[k] << " and " << y[k] << " at " << k;
    }
  }
}

template <class Real>
Issued issue(bregot::Aggregator<Real>& mix, const Rounds& data, const std::vector<Index>& lengths) {
  Call<Real> call(mix, data);
  bregot::Feedback<Real> rounds{call.of(call.values, call.table),
                                call.of(call.targets, call.column),
                                call.of(call.awake, call.table)};
  if (!lengths.empty()) rounds.lengths = lengths;
  const bregot::ForecastOutput<Real> output = call.output();
  mix.replay(rounds, {.forecasts = output.forecasts,
                      .lower = output.lower,
                      .upper = output.upper,
                      .corrections = output.corrections});
  return call.result(mix);
}

template <class Real>
Issued predict(bregot::Aggregator<Real>& mix, const Rounds& data, const std::vector<Index>& ahead) {
  Call<Real> call(mix, data);
  mix.predict(call.of(call.values, call.table), call.output(), call.of(call.awake, call.table),
              ahead.empty() ? bregot::View<const Index>() : bregot::View<const Index>(ahead));
  return call.result(mix);
}

template Issued issue(bregot::Aggregator<float>&, const Rounds&, const std::vector<Index>&);
template Issued issue(bregot::Aggregator<double>&, const Rounds&, const std::vector<Index>&);
template Issued predict(bregot::Aggregator<float>&, const Rounds&, const std::vector<Index>&);
template Issued predict(bregot::Aggregator<double>&, const Rounds&, const std::vector<Index>&);

reference::Series series_of(const Rounds& data, const Numbers& mixtures, Index problem,
                            const bregot::AggregatorOptions& options) {
  reference::Series series{{}, {}, {}, options.block, options.delay};
  for (Index t = 0; t < data.rounds; ++t) {
    const Index row = t * data.batch + problem;
    reference::Vector& counted = series.forecasts.emplace_back();
    for (Index i = 0; i < data.learners; ++i) {
      const Index cell = row * data.learners + i;
      const bool awake = data.awake.empty() || data.awake[cell] > 0;
      if (awake && (options.prior.empty() || options.prior[i] > 0))
        counted.push_back(data.values[cell]);
    }
    series.mixtures.push_back(mixtures[row]);
    series.targets.push_back(data.targets[row]);
  }
  return series;
}

Issued Calibration::issued(const Rounds& data, const bregot::Rule& rule,
                           bregot::AggregatorOptions options) const {
  options.batch = data.batch;
  options.on_bad_data = bregot::OnBadData::record;
  return in_precision([&]<class Real>(Real) {
    bregot::Aggregator<Real> mix(context(), data.learners, rule, options);
    return issue(mix, data);
  });
}

Rounds Calibration::series(Index rounds, Index learners, Index batch,
                           const std::function<double(Index)>& noise, double persistence) {
  Rounds data{rounds, batch, learners, normal(rounds * batch * learners, 0.2),
              normal(rounds * batch)};
  Numbers errors(static_cast<std::size_t>(batch));
  for (Index row = 0; row < rounds * batch; ++row) {
    const Index t = row / batch;
    const double signal = 5 + 3 * std::sin(static_cast<double>(t) / 7);
    double& error = errors[row % batch];
    error = persistence * error + data.targets[row];
    data.targets[row] = rounded(signal + (noise ? noise(t) : 1) * error);
    for (double& value : std::span(data.values).subspan(row * learners, learners))
      value = rounded(signal + value);
  }
  return data;
}

}  // namespace harness
