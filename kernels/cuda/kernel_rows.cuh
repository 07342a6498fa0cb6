// Newton's model of a transport step on one warp, from the rows of the transposed kernel. All the
// problems of a batch share those, so they come from the cache, and no problem stores its atoms.
#pragma once

#include "kernels/cuda/transport_team.cuh"

namespace bregot::detail::gpu {

/// The rows of a few targets, each times its scale.
struct KernelRows {
  const double* transposed;
  Index pitch;
  const int* list;
  int count;
  const double* scale;

  [[nodiscard]] BREGOT_FN const double* row(int k) const { return transposed + list[k] * pitch; }

  /// A pack of Σ factor(k) row_k.
  template <class Factor>
  [[nodiscard]] BREGOT_FN Pack<double> combine(ArrayCursor<double> at, Factor factor) const {
    Pack<double> sum = 0;
#pragma unroll 4
    for (int k = 0; k < count; ++k) sum = fma(at(row(k)), factor(k) * scale[list[k]], sum);
    return sum;
  }
};

/// Has the members of `Atoms` that a Newton step uses.
struct SharedKernelModel {
  KernelRows rows;
  Index length;
  const double* prior;
  const double* inverse;    ///< 1 / u
  const double* curvature;  ///< π / u², with a padding of 0.

  [[nodiscard]] BREGOT_FN Pack<double> mass(ArrayCursor<double> at) const { return at(prior); }
  [[nodiscard]] BREGOT_FN Pack<double> change(ArrayCursor<double> at, const double* move) const {
    return rows.combine(at, [=](int k) { return move[k]; }) * at(inverse);
  }

  /// A batched syrk would need each problem's rows copied out and padded to one size, and could not
  /// skip the problems that are done.
  BREGOT_FN void fill_hessian(GpuTransportTeam<OneWarp>& team, double* hessian, Index pitch) const {
    const int across = (rows.count + tile - 1) / tile;
    team.rows(across * (across + 1) / 2, length, [=, *this](auto& /*part*/, Index number) {
      int row = 0;
      int column = static_cast<int>(number);
      while (column > row) column -= ++row;
      fill_tile(row * tile, column * tile, hessian, pitch);
    });
  }

 private:
  static constexpr int tile = OneWarp::row_lanes;

  /// A few lanes share the sources, and then each writes one row of the tile, and its mirror image.
  BREGOT_FN void fill_tile(int first_row, int first_column, double* hessian, Index pitch) const {
    WarpGroup lanes = OneWarp::lanes();
    const double* down[tile];
    const double* along[tile];
    repeat<tile>([&](int k) {
      down[k] = rows.row(::min(first_row + k, rows.count - 1));
      along[k] = rows.row(::min(first_column + k, rows.count - 1));
    });
    Reduction<tile * tile, double, tile * tile> sums;
    GpuArrayTeam<double, WarpGroup>(lanes).each(length, [&](auto at) BREGOT_LAMBDA {
      repeat<tile>([&](int r) BREGOT_LAMBDA {
        const Pack<double> weighed = at(down[r]) * at(curvature);
        repeat<tile>([&](int c) BREGOT_LAMBDA {
          double& sum = sums.values[r * tile + c];
          sum = std::fma(weighed[1], at(along[c])[1], std::fma(weighed[0], at(along[c])[0], sum));
        });
      });
    });
    lanes.combine(sums);

    const int row = first_row + lanes.rank();
    if (row >= rows.count) return;
    const double row_scale = rows.scale[rows.list[row]];
    repeat<tile>([&](int c) BREGOT_LAMBDA {
      const int column = first_column + c;
      if (column > row) return;
      double sum = 0;
      repeat<tile>([&](int r) { sum = r == lanes.rank() ? sums.values[r * tile + c] : sum; });
      hessian[row * pitch + column] = hessian[column * pitch + row] =
          sum * row_scale * rows.scale[rows.list[column]];
    });
  }
};

}  // namespace bregot::detail::gpu
