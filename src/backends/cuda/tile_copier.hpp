// Orders the copies of a call's tiles with its kernels.
#pragma once

#include <array>
#include <memory>

#include "src/backends/cuda/copier.hpp"
#include "src/backends/cuda/transposition.hpp"

namespace bregot::detail::gpu {

class CudaTileCopier final : public TileCopier {
 public:
  CudaTileCopier(const Card& card, Copiers& copiers) : card_(card), copiers_(&copiers) {}

  void begin(bool overlap) override {
    const OnDevice scope(card_.device);
    copier_ = overlap ? &copiers_->aside() : &copiers_->in_order();
    overlap_ = overlap;
    if (!overlap) return;
    if (!events_) events_ = std::make_unique<Events>();
    // The slots' allocation, and the work that last used their memory, come first.
    for (const Event& finished : events_->finished) finished.record(card_.stream);
  }

  void upload(std::size_t slot, std::span<const TileCopy> inputs) override {
    const OnDevice scope(card_.device);
    if (overlap_) events_->finished[slot].precede(copier_->stream());
    for (const TileCopy& input : inputs) copier_->upload(input.dense, input.host);
    if (overlap_) {
      events_->uploaded.record(copier_->stream());
      events_->uploaded.precede(card_.stream);
    }
    for (const TileCopy& input : inputs) {
      if (input.transposed()) transpose(card_, input, {input.dense, input.order}, {input.table});
    }
  }

  void finish(std::size_t slot, std::span<const TileCopy> outputs) override {
    const OnDevice scope(card_.device);
    for (const TileCopy& output : outputs) {
      if (output.transposed())
        transpose(card_, output, {output.table}, {output.dense, output.order});
    }
    if (overlap_) events_->finished[slot].record(card_.stream);
  }

  void download(std::size_t slot, std::span<const TileCopy> outputs) override {
    if (outputs.empty()) return;
    const OnDevice scope(card_.device);
    if (overlap_) events_->finished[slot].precede(copier_->stream());
    copier_->download(outputs);
  }

 private:
  struct Events {
    Event uploaded;
    std::array<Event, 2> finished;  ///< The kernels of each slot's last tile.
  };

  Card card_;
  Copiers* copiers_;
  Copier* copier_ = nullptr;
  bool overlap_ = false;
  std::unique_ptr<Events> events_;
};

}  // namespace bregot::detail::gpu
