// Strided, unaligned and fenced views, in host memory and in the context's.

#include <algorithm>

#include "tests/support/harness.hpp"

namespace {

using namespace harness;

/// How to lay out a table in a larger buffer.
struct Spacing {
  Index offset;
  Index padding;  ///< Between rows.
  Index step;     ///< Between learners; negative runs backwards.
  bool transposed;
};
constexpr std::array<Spacing, 6> spacings{{{0, 0, 1, false},
                                           {1, 0, 1, false},
                                           {3, 5, 1, false},
                                           {2, 1, 3, false},
                                           {0, 2, -1, false},
                                           {1, 0, 1, true}}};

/// A table amid sentinels.
template <class Real>
class Fenced {
 public:
  Fenced(const bregot::Context& context, bool on_device, Spacing spacing, Index rows,
         Index learners, const Numbers& values = {})
      : learners_(learners),
        row_stride_(spacing.transposed ? 1 : learners * std::abs(spacing.step) + spacing.padding),
        step_(spacing.transposed ? rows : spacing.step),
        start_(margin + spacing.offset + (step_ < 0 ? learners - 1 : 0)),
        layout_(bregot::Layout::strided({rows, learners}, {row_stride_, step_})),
        host_(rows * (3 * learners + 8) + 2 * margin, sentinel) {
    for (Index k = 0; k < std::ssize(values); ++k) host_[place(k)] = static_cast<Real>(values[k]);
    if (on_device) device_.emplace(context, host_);
  }

  bregot::View<Real> view() {
    const auto whole = device_ ? bregot::View<Real>(*device_) : bregot::View<Real>(host_);
    return {whole.data() + start_, layout_, whole.device()};
  }

  /// Also checks that nothing around the table was written.
  Numbers values() {
    std::vector<Real> all = device_ ? device_->to_vector() : host_;
    Numbers table;
    for (Index k = 0; k < layout_.size(); ++k)
      table.push_back(std::exchange(all[place(k)], sentinel));
    EXPECT_EQ(std::ranges::count(all, sentinel), std::ssize(all));
    return table;
  }

 private:
  static constexpr Index margin = 16;
  static constexpr Real sentinel = 1e30F;

  [[nodiscard]] Index place(Index k) const {
    return start_ + k / learners_ * row_stride_ + k % learners_ * step_;
  }

  Index learners_;
  Index row_stride_;
  Index step_;
  Index start_;
  bregot::Layout layout_;
  std::vector<Real> host_;
  std::optional<bregot::Array<Real>> device_;
};

class Views : public Suite {};

TEST_P(Views, TheNormaliserGivesTheSameBitsInAnyLayout) {
  in_precision([&]<class Real>(Real) {
    for (const Index p : {1, 7, 64, 301}) {
      const Numbers scores = normal(3 * p);
      const bregot::NormaliserOptions options{p == 64 ? bregot::euclidean() : bregot::kl()};
      const Numbers want = normalise(scores, p, options).weights;
      bregot::Normaliser<Real> normaliser(context(), 5, p, options);
      for (std::size_t k = 0; k < 2 * spacings.size(); ++k) {
        const bool on_device = k >= spacings.size();
        Fenced<Real> input(context(), on_device, spacings[k % spacings.size()], 3, p, scores);
        Fenced<Real> output(context(), on_device, spacings[(k + 2) % spacings.size()], 3, p);
        normaliser.solve(input.view(), output.view());
        EXPECT_EQ(output.values(), want) << "p " << p << ", layout " << k;
        EXPECT_EQ(input.values(), scores);
        normaliser.solve(input.view(), input.view());
        EXPECT_EQ(input.values(), want) << "in place, p " << p << ", layout " << k;
      }
    }
  });
}

TEST_P(Views, AReplayGivesTheSameBitsInAnyLayout) {
  in_precision([&]<class Real>(Real) {
    for (const Index p : {5, 131}) {
      Rounds data = forecasts(3, 1, p, "square");
      data.awake = uniform(3 * p);
      const bregot::AggregatorOptions options{.loss = bregot::square_loss()};
      const Outcome want = replay(data, {}, options);
      for (std::size_t k = 0; k < 2 * spacings.size(); ++k) {
        const auto fenced = [&](std::size_t turn, Index width, const Numbers& values) {
          return Fenced<Real>(context(), (k + turn / 2) % 12 >= spacings.size(),
                              spacings[(k + turn) % spacings.size()], 3, width, values);
        };
        auto values = fenced(0, p, data.values);
        auto awake = fenced(1, p, data.awake);
        auto targets = fenced(2, 1, data.targets);
        auto played = fenced(3, p, {});
        auto mixed = fenced(4, 1, {});
        bregot::Aggregator<Real> mix(context(), p, {}, options);
        mix.replay({values.view(), targets.view(), awake.view()},
                   {.forecasts = mixed.view(), .weights = played.view()});
        EXPECT_EQ(played.values(), want.played) << "p " << p << ", layout " << k;
        EXPECT_EQ(mixed.values(), want.forecasts);
        EXPECT_EQ(values.values(), data.values);
        EXPECT_EQ(awake.values(), data.awake);
      }
    }
  });
}

TEST_P(Views, AStrideOfZeroRepeatsAnInput) {
  in_precision([&]<class Real>(Real) {
    const bregot::Array<Real> stored(context(), std::vector<Real>{2, 0});
    const bregot::View<const Real> row = stored;
    bregot::Aggregator<Real> mix(context(), 2, bregot::Leader{.rate = 0.25});
    mix.replay(bregot::View<const Real>(row.data(), bregot::Layout::strided({4, 2}, {0, 1}),
                                        row.device()));
    mix.update(
        bregot::View<const Real>(row.data(), bregot::Layout::strided({2}, {0}), row.device()));
    EXPECT_EQ(mix.learner_losses(), (Numbers{10, 2}));
  });
}

TEST_P(Views, NoRoundsAndNoRowsChangeNothing) {
  in_precision([&]<class Real>(Real) {
    bregot::Aggregator<Real> mix(context(), 2);
    mix.replay(bregot::View<const Real>(nullptr, {0, 2}));
    EXPECT_EQ(mix.account().rounds, 0);
    EXPECT_EQ(mix.weights().to_vector(), (std::vector<Real>{0.5, 0.5}));
    bregot::Normaliser<Real> normaliser(context(), 4, 2);
    normaliser.solve({nullptr, {0, 2}}, {nullptr, {0, 2}});
    EXPECT_TRUE(normaliser.statuses().empty());
  });
}

TEST_P(Views, AHostInputMayBeReusedOnReturn) {
  in_precision([&]<class Real>(Real) {
    bregot::Aggregator<Real> mix(context(), 2, {}, {.loss = bregot::absolute_loss()});
    std::vector<Real> row(2);
    for (int t = 1; t <= 4; ++t) {
      row = {static_cast<Real>(t), 0};
      mix.update(row, static_cast<Real>(-t));
    }
    EXPECT_EQ(mix.learner_losses(), (Numbers{20, 10}));
  });
}

BREGOT_ON_EVERY_TARGET(Views);

}  // namespace
