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

template <class Real>
struct LearnerJob;
template <class Real>
struct VariationalJob;
template <class Real>
struct MetaJob;

/// Runs jobs of one shape, with the kernel and workspace chosen for it.
template <class Job>
class Runner {
 public:
  virtual ~Runner() = default;
  /// Queues the job. It allocates nothing and does not wait for a device.
  virtual void run(const Job& job) = 0;
};

/// Aᵀ X = B for square, column-major matrices. A is destroyed, and X replaces B.
struct LinearSystem {
  double* matrix;
  double* sides;
  int size;
  int pitch;
};

class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual Device device() const noexcept = 0;
  [[nodiscard]] virtual std::string description() const = 0;
  virtual void synchronize() = 0;

  /// Uninitialised, and aligned for any vector.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  virtual void zero(void* memory, std::size_t bytes) = 0;
  /// Queues a copy from the host, whose memory may be reused on return.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  /// Copies to the host after all queued work, and waits.
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
  /// Why memory that claims to be on `claimed` is of no use here; empty if it is.
  [[nodiscard]] virtual std::string objection(const void* memory, Device claimed) const = 0;

  /// By LU factors. Allocates and waits. False if the matrix is singular.
  virtual bool solve(const LinearSystem& system) = 0;

  /// The argument has the sizes and options of all the jobs to come; they may have fewer problems.
  virtual std::unique_ptr<Runner<NormaliseJob<float>>> prepare(const NormaliseJob<float>&) = 0;
  virtual std::unique_ptr<Runner<NormaliseJob<double>>> prepare(const NormaliseJob<double>&) = 0;
  virtual std::unique_ptr<Runner<RoundsJob<float>>> prepare(const RoundsJob<float>&) = 0;
  virtual std::unique_ptr<Runner<RoundsJob<double>>> prepare(const RoundsJob<double>&) = 0;
  virtual std::unique_ptr<Runner<TransportJob>> prepare(const TransportJob&) = 0;
  virtual std::unique_ptr<Runner<LearnerJob<float>>> prepare(const LearnerJob<float>&) = 0;
  virtual std::unique_ptr<Runner<LearnerJob<double>>> prepare(const LearnerJob<double>&) = 0;
  virtual std::unique_ptr<Runner<VariationalJob<float>>> prepare(const VariationalJob<float>&) = 0;
  virtual std::unique_ptr<Runner<VariationalJob<double>>> prepare(
      const VariationalJob<double>&) = 0;
  virtual std::unique_ptr<Runner<MetaJob<float>>> prepare(const MetaJob<float>&) = 0;
  virtual std::unique_ptr<Runner<MetaJob<double>>> prepare(const MetaJob<double>&) = 0;
};

/// Implements every `prepare` by `Derived::make_runner<Job>`.
template <class Derived>
class BackendOf : public Backend {
 public:
  std::unique_ptr<Runner<NormaliseJob<float>>> prepare(
      const NormaliseJob<float>& job_template) final {
    return self().make_runner(job_template);
  }
  std::unique_ptr<Runner<NormaliseJob<double>>> prepare(
      const NormaliseJob<double>& job_template) final {
    return self().make_runner(job_template);
  }
  std::unique_ptr<Runner<RoundsJob<float>>> prepare(const RoundsJob<float>& job_template) final {
    return self().make_runner(job_template);
  }
  std::unique_ptr<Runner<RoundsJob<double>>> prepare(const RoundsJob<double>& job_template) final {
    return self().make_runner(job_template);
  }
  std::unique_ptr<Runner<TransportJob>> prepare(const TransportJob& job_template) final {
    return self().make_runner(job_template);
  }
  std::unique_ptr<Runner<LearnerJob<float>>> prepare(const LearnerJob<float>& job_template) final {
    return self().make_runner(job_template);
  }
  std::unique_ptr<Runner<LearnerJob<double>>> prepare(
      const LearnerJob<double>& job_template) final {
    return self().make_runner(job_template);
  }
  std::unique_ptr<Runner<VariationalJob<float>>> prepare(
      const VariationalJob<float>& job_template) final {
    return self().make_runner(job_template);
  }
  std::unique_ptr<Runner<VariationalJob<double>>> prepare(
      const VariationalJob<double>& job_template) final {
    return self().make_runner(job_template);
  }
  std::unique_ptr<Runner<MetaJob<float>>> prepare(const MetaJob<float>& job_template) final {
    return self().make_runner(job_template);
  }
  std::unique_ptr<Runner<MetaJob<double>>> prepare(const MetaJob<double>& job_template) final {
    return self().make_runner(job_template);
  }

 private:
  friend Derived;
  BackendOf() = default;
  Derived& self() { return static_cast<Derived&>(*this); }
};

/// What the CUDA module exports, as the variable `bregot_cuda_module`.
struct CudaModule {
  const char* version;  ///< Must equal the library's: the interface above is not stable.
  std::vector<std::string> (*devices)();
  std::shared_ptr<Backend> (*open)(const CudaOptions&);
};

}  // namespace bregot::detail
