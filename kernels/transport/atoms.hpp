// The quadratic model of the step's objective over a few learners.
#if defined(BREGOT_TRANSPORT_ATOMS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_ATOMS_HPP
#undef BREGOT_TRANSPORT_ATOMS_HPP
#else
#define BREGOT_TRANSPORT_ATOMS_HPP
#endif

#include "kernels/transport/certificate.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/product.hpp"
#include "kernels/transport/softmin.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The learners that one iteration works on.
struct WorkingSet {
  int* list;
  Index count;
};

/// Row k is √π_j exp(v_k) K_kj / u_j over the sources with mass, so the Hessian is its Gram matrix.
struct Atoms {
  double* rows;
  Index pitch;
  Index count;
  Index length;
  double* roots;  ///< √π_j

  [[nodiscard]] BREGOT_HOT double* row(Index k) const { return rows + k * pitch; }

  /// π, for a pack of those sources.
  template <class At>
  [[nodiscard]] BREGOT_HOT Lane mass(At at) const {
    return at(roots) * at(roots);
  }
  /// Their change of u, relative to u, when the atoms' weights change by `move`.
  template <class At>
  [[nodiscard]] BREGOT_HOT Lane change(At at, const double* move) const {
    Lane sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 8  // As in `LogKernel`.
#endif
    for (Index k = 0; k < count; ++k) sum = fma(at(row(k)), move[k], sum);
    return sum / at(roots);
  }
  BREGOT_APART void fill_hessian(TransportTeam& team, double* gram, Index gram_pitch) const;
};

BREGOT_APART Atoms fill_atoms(Workspace& workspace, const Step& step, const WorkingSet set) {
  const Sources sources = step.sources;
  const Atoms atoms{workspace.memory + workspace.layout.atom_rows, pitch_for(sources.count),
                    set.count, sources.count,
                    workspace.solver_column(WorkspaceLayout::step_columns + 1)};
  double* offsets = workspace.solver_column(WorkspaceLayout::step_columns + 2);
  const LogKernel kernel(workspace);
  const double* log_u = step.log_u;
  const double* scores = step.scores;
  workspace.team.indices(sources.count, [=](Index c) {
    const Index j = sources.list[c];
    atoms.roots[c] = std::sqrt(sources.mass[j]);
    offsets[c] = std::log(atoms.roots[c]) - log_u[j];
  });
  workspace.team.rows(set.count, sources.count, [=](auto& part, Index k) {
    const Index i = set.list[k];
    const double score = scores[i];
    double* row = atoms.row(k);
    part.indices(atoms.length, [=](Index c) { row[c] = kernel(i, sources.list[c]); });
    part.each(atoms.length,
              [=](auto at) { at.set(row, capped_exp(at(row) + score + at(offsets))); });
  });
  return atoms;
}

/// In tiles of 2 × 3, which is as many sums as one reduction returns.
BREGOT_APART void Atoms::fill_hessian(TransportTeam& team, double* gram, Index gram_pitch) const {
  const Atoms atoms = *this;
  const Index last = atoms.count - 1;
  team.rows((atoms.count + 1) / 2, atoms.length * atoms.count, [=](auto& part, Index pair) {
    const Index k = 2 * pair;
    const std::array<const double*, 2> own{atoms.row(k), atoms.row(k < last ? k + 1 : last)};
    for (Index first = 0; first <= k + 1; first += 3) {
      std::array<const double*, 3> other{};
      BREGOT_UNROLL
      for (int c = 0; c < 3; ++c) other[c] = atoms.row(first + c < last ? first + c : last);
      const auto sums = part.template reduce<6>(atoms.length, [=](auto at) {
        std::array<Lane, 6> terms;
        BREGOT_UNROLL
        for (int e = 0; e < 6; ++e) terms[e] = at(own[e / 3]) * at(other[e % 3]);
        return terms;
      });
      BREGOT_UNROLL
      for (int e = 0; e < 6; ++e) {
        const Index row = k + e / 3;
        const Index column = first + e % 3;
        if (!part.leads() || row > last || column > row) continue;
        gram[row * gram_pitch + column] = gram[column * gram_pitch + row] = sums[e];
      }
    }
  });
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
