// The seam between the drivers and a back end. The CUDA module implements it too.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "bregot/context.hpp"
#include "kernels/common/jobs.hpp"
#include "kernels/transport/job.hpp"

namespace bregot::detail {

struct CombineJob;
struct CostTable;
template <class Real>
struct LearnerJob;
template <class Real>
struct VariationalJob;
template <class Real>
struct MetaJob;
template <class Real>
struct QuantileJob;
template <class Real>
struct RidgeJob;
template <class Real>
struct SummaryJob;
template <class Real>
struct CalibrationJob;
template <class Real>
struct NormaliserLayerJob;
template <class Real>
struct SinkhornLayerJob;
class TileCopier;

/// Runs jobs of one shape, with the kernel and workspace chosen for it.
template <class Job>
class Runner {
 public:
  virtual ~Runner() = default;
  /// Queues the job. It allocates nothing, and does not wait for a device's queue to empty.
  virtual void run(const Job& job) = 0;
};

/// Aᵀ X = B for square, column-major matrices. A is destroyed, and X replaces B.
struct LinearSystem {
  double* matrix;
  double* sides;
  int size;
  int pitch;
};

template <class Job>
class Preparer {
 public:
  virtual ~Preparer() = default;
  /// The argument has the sizes and options of all the jobs to come; they may have fewer problems.
  virtual std::unique_ptr<Runner<Job>> prepare(const Job& job_template) = 0;
};

/// Implements each job's `prepare` by `Derived::make_runner`.
template <class Derived, class Base, class... Jobs>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): the next link derives from it.
class PreparedBy : public Base {};

template <class Derived, class Base, class Job, class... Rest>
class PreparedBy<Derived, Base, Job, Rest...> : public PreparedBy<Derived, Base, Rest...> {
 public:
  using PreparedBy<Derived, Base, Rest...>::prepare;
  std::unique_ptr<Runner<Job>> prepare(const Job& job_template) final {
    return static_cast<Derived&>(*this).make_runner(job_template);
  }
};

template <class... Jobs>
class Preparers : public Preparer<Jobs>... {
 public:
  using Preparer<Jobs>::prepare...;
  template <class Derived, class Base>
  using Implementation = PreparedBy<Derived, Base, Jobs...>;
};

template <template <class> class... Jobs>
using InBothPrecisions = Preparers<TransportJob, CombineJob, Jobs<float>..., Jobs<double>...>;

class Backend : public InBothPrecisions<NormaliseJob, RoundsJob, MetaJob, QuantileJob, LearnerJob,
                                        VariationalJob, RidgeJob, SummaryJob, CalibrationJob,
                                        NormaliserLayerJob, SinkhornLayerJob> {
 public:
  [[nodiscard]] virtual Device device() const noexcept = 0;
  [[nodiscard]] virtual std::string description() const = 0;
  virtual void synchronize() = 0;
  /// Also waits for the device's other streams.
  virtual void synchronize_device() noexcept {}
  /// Whether the system ends a kernel after a few seconds, as on a card that drives a display.
  [[nodiscard]] virtual bool ends_long_kernels() const noexcept { return false; }

  /// The bytes that `allocate` can still give.
  [[nodiscard]] virtual double available_memory() const = 0;
  /// Uninitialised, and aligned for any vector.
  virtual void* allocate(std::size_t bytes) = 0;
  /// Work that is already queued may still use the memory.
  virtual void release(void* memory) noexcept = 0;
  virtual void zero(void* memory, std::size_t bytes) = 0;
  /// Queues a copy from the host, whose memory may be reused on return.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  /// Copies to the host after all queued work, and waits.
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
  /// Null where jobs read the host's memory themselves.
  virtual std::unique_ptr<TileCopier> tile_copier() = 0;
  /// Why memory that claims to be on `claimed` is of no use here; empty if it is.
  [[nodiscard]] virtual std::string objection(const void* memory, Device claimed) const = 0;

  /// By LU factors. Allocates and waits. False if the matrix is singular.
  virtual bool solve(const LinearSystem& system) = 0;
  /// Queues the copy of a table in this back end's memory.
  virtual void copy_costs(const CostTable& table) = 0;
};

template <class Derived>
using BackendOf = Backend::Implementation<Derived, Backend>;

/// What the CUDA module exports, as the variable `bregot_cuda_module`.
struct CudaModule {
  const char* version;  ///< Must equal the library's: the interface above is not stable.
  std::vector<std::string> (*devices)();
  std::shared_ptr<Backend> (*open)(const CudaOptions&);
};

}  // namespace bregot::detail
