// Products with a stored matrix.
#if defined(BREGOT_TRANSPORT_PRODUCT_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_PRODUCT_HPP
#undef BREGOT_TRANSPORT_PRODUCT_HPP
#else
#define BREGOT_TRANSPORT_PRODUCT_HPP
#endif

#include "kernels/transport/columns.hpp"
#include "kernels/transport/product_rows.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The sources that take part in a sweep.
struct Sources {
  const double* mass;
  const int* list;  ///< Those with mass.
  Index count;
};

/// One team's rows. Each pass takes the dots of four rows from memory while it adds the four
/// before from the cache, so that memory never idles. The four are a quarter of the run apart, so
/// each goes on where the last pass ended, which is what a processor fetches ahead.
template <class T, class Team>
BREGOT_APART void stream_rows(Team& part, const Product<T>& product, Index first, Index end,
                              T* sums) {
  constexpr int ways = 4;
  using P = Pack<T>;
  const T* x = product.x;
  std::array<const T*, ways> behind{};
  std::array<T, ways> weights{};
  BREGOT_UNROLL
  for (int r = 0; r < ways; ++r) behind[r] = product.row(first);
  part.template each<T>(product.length, [=](auto at) { at.set(sums, P(0)); });
  const Index apart = (end - first + ways - 1) / ways;
  for (Index done = 0; done <= apart; ++done) {
    const auto place = [=](int r)
                           BREGOT_LAMBDA { return done < apart ? first + r * apart + done : end; };
    std::array<const T*, ways> ahead{};
    BREGOT_UNROLL
    for (int r = 0; r < ways; ++r) ahead[r] = product.row(place(r) < end ? place(r) : end - 1);
    const auto dots = part.template reduce<ways, T>(product.length, [=](auto at) {
      P sum = at(sums);
      std::array<P, ways> terms;
      BREGOT_UNROLL
      for (int r = 0; r < ways; ++r) {
        sum = fma(at(behind[r]), weights[r], sum);
        terms[r] = at(ahead[r]) * at(x);
      }
      at.set(sums, sum);
      return terms;
    });
    behind = ahead;
    BREGOT_UNROLL
    for (int r = 0; r < ways; ++r) {
      const Index k = place(r);
      weights[r] = k < end ? product.weight(product.mass_of(k), dots[r]) : 0;
      if (k < end && part.leads()) product.dots[product.list[k]] = dots[r];
    }
  }
}

/// Fills the product's dots for the listed sources, and `sums` for every target. The matrix must
/// have the cost's shape.
template <class T>
BREGOT_FN void multiply(Workspace& workspace, Product<T> product, Index count, double* sums) {
  product.backwards = workspace.products++ % 2 == 1;
  T* slabs = workspace.slabs<T>();
  const Index used = workspace.team.slabs(
      count, product.length, [=]<class Team>(Team& part, Index slab, Index first, Index end) {
        T* own = slabs + slab * product.pitch;
        if constexpr (Team::holds_rows) {
          if (part.multiply_on_chip(product, first, end, own)) return;
        }
        stream_rows(part, product, first, end, own);
      });
  workspace.team.merge<true>(workspace.slabs<T>(), workspace.cost.row_pitch, used,
                             workspace.targets(), sums);
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
