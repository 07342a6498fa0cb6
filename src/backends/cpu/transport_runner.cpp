#include "src/backends/cpu/transport_runner.hpp"

#include "kernels/transport/workspace_layout.hpp"
#include "src/core/buffer.hpp"

namespace bregot::detail {
namespace {

/// Threads take whole problems where there are enough, and otherwise share each product.
class TransportRunner final : public Runner<TransportJob> {
 public:
  TransportRunner(Backend& backend, const TransportJob& job_template, const InstructionSet& set,
                  int threads)
      : kernel_(transport_kernel(set)),
        threads_(threads),
        slabs_(job_template.cost.kind == CostKind::line
                   ? 1
                   : slabs_for(job_template.cost.sources.places, job_template.cost.targets.places)),
        layout_(plan_workspace(job_template, slabs_)),
        workers_(std::min(
            {job_template.problems, Index{threads}, 1 + workspace_budget / layout_.size})) {
    if (workers_ < std::min<Index>(slabs_, threads)) workers_ = 1;
    memory_ = {backend, workers_ * layout_.size};
  }

  void run(const TransportJob& job) override {
    job_ = &job;
    // A round of a rule takes a few sweeps, and a solve takes many.
    const bool brief =
        job.task == Task::show_logs || (job.task == Task::move_rule && !takes_steps(job.rule.kind));
    const Index sweeps = brief ? 8 : 256;
    const double work = static_cast<double>(job.problems) *
                        static_cast<double>((sweep_size(job.cost) + 64) * sweeps) / slab_grain;
    const auto most = static_cast<double>(std::min(workers_, job.problems));
    in_parallel(static_cast<int>(std::clamp(work, 1.0, most)), &work_apart, this);
  }

 private:
  static void work_apart(void* context, ThreadRank thread) {
    const auto& self = *static_cast<const TransportRunner*>(context);
    self.kernel_(*self.job_, {self.layout_,
                              self.memory_.data() + thread.rank * self.layout_.size,
                              {thread.rank, self.job_->problems, thread.size},
                              thread.size == 1 ? self.threads_ : 1,
                              self.slabs_});
  }

  TransportKernel kernel_;
  int threads_;
  Index slabs_;
  WorkspaceLayout layout_;
  Index workers_;
  Buffer<double> memory_;
  const TransportJob* job_ = nullptr;
};

}  // namespace

std::unique_ptr<Runner<TransportJob>> cpu_transport_runner(Backend& backend,
                                                           const TransportJob& job_template,
                                                           const InstructionSet& set, int threads) {
  return std::make_unique<TransportRunner>(backend, job_template, set, threads);
}

}  // namespace bregot::detail
