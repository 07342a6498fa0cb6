#include "src/backends/cpu/transport_runner.hpp"

#include "kernels/transport/workspace_layout.hpp"
#include "src/core/buffer.hpp"

namespace bregot::detail {
namespace {

/// Threads take whole problems where there are enough, and otherwise share each product.
class TransportRunner final : public Runner<TransportJob> {
 public:
  TransportRunner(Backend& backend, const TransportJob& model, const InstructionSet& set,
                  int threads)
      : kernel_(transport_kernel(set)),
        threads_(threads),
        slabs_(model.cost.kind == CostKind::line
                   ? 1
                   : slabs_for(model.cost.sources.places, model.cost.targets.places)),
        bench_(plan_workbench(model, slabs_)),
        workers_(std::min({model.problems, Index{threads}, 1 + workspace_budget / bench_.size})) {
    if (workers_ < std::min<Index>(slabs_, threads)) workers_ = 1;
    memory_ = {backend, workers_ * bench_.size};
  }

  void run(const TransportJob& job) override {
    job_ = &job;
    // A round of a rule takes a few sweeps, and a solve takes many.
    const bool brief =
        job.task == Task::show_logs || (job.task == Task::move_rule && !solves_steps(job));
    const Index sweeps = brief ? 8 : 256;
    const double work = static_cast<double>(job.problems) *
                        static_cast<double>((sweep_size(job.cost) + 64) * sweeps) / slab_grain;
    const auto most = static_cast<double>(std::min(workers_, job.problems));
    in_parallel(static_cast<int>(std::clamp(work, 1.0, most)), &work_apart, this);
  }

 private:
  static void work_apart(void* context, Seat seat) {
    const auto& self = *static_cast<const TransportRunner*>(context);
    self.kernel_(*self.job_, {self.bench_,
                              self.memory_.data() + seat.rank * self.bench_.size,
                              {seat.rank, self.job_->problems, seat.size},
                              seat.size == 1 ? self.threads_ : 1,
                              self.slabs_});
  }

  TransportKernel kernel_;
  int threads_;
  Index slabs_;
  Workbench bench_;
  Index workers_;
  Buffer<double> memory_;
  const TransportJob* job_ = nullptr;
};

}  // namespace

std::unique_ptr<Runner<TransportJob>> cpu_transport_runner(Backend& backend,
                                                           const TransportJob& model,
                                                           const InstructionSet& set, int threads) {
  return std::make_unique<TransportRunner>(backend, model, set, threads);
}

}  // namespace bregot::detail
