// The OpenCL device as the planner and the executor see it.
#include "graph/device/backend.h"

#include "graph/precision.h"
#include "opencl/runtime/arena.h"
#include "opencl/steps/lower.h"
#include "opencl/tensor_state.h"

namespace swath {
namespace opencl {
namespace {

struct LoweredStep final : graph::DeviceStep {
  explicit LoweredStep(std::shared_ptr<Queue> queue) : commands(std::move(queue)) {}

  void prepare() override { commands.prepare(); }
  int64_t scratch_bytes() const override { return commands.scratch_bytes(); }
  std::string kernel() const override { return commands.kernel_names(); }

  Commands commands;
};

// A value's number is its slot.
class PlanArena final : public graph::DeviceArena {
 public:
  explicit PlanArena(std::shared_ptr<Queue> queue) : arena_(std::move(queue)) {}

  void reserve(int64_t tensor_bytes, int64_t scratch_bytes, int values) override {
    arena_.reserve(tensor_bytes, scratch_bytes);
    places_.assign(values, {});
  }
  void place(int value, int64_t offset) override { places_[value] = arena_.at(offset); }
  void place(int value, const DeviceTensor& within, int64_t offset) override {
    places_[value] = within.state().place();
    places_[value].offset += offset;
  }

  void enqueue(const graph::DeviceStep& step) override {
    arena_.enqueue(static_cast<const LoweredStep&>(step).commands, places_);
  }
  void upload(Interval bytes, const std::byte* from) override { arena_.upload(bytes, from); }
  void download(Interval bytes, std::byte* to) override { arena_.download(bytes, to); }
  void wait() override { arena_.wait(); }
  std::byte* map(Interval bytes) override { return arena_.map(bytes); }
  void unmap() override { arena_.unmap(); }

 private:
  Arena arena_;
  std::vector<Place> places_;
};

// The copies on the device of a model's known tensors, which its plans share.
class KnownTensors {
 public:
  // The plan that asks keeps the tensor as long as the copy, so no other can get its address.
  std::shared_ptr<const Buffer> copy_of(const std::shared_ptr<Queue>& queue,
                                        const TensorView& tensor) {
    const Interval bytes = byte_span(tensor);
    const std::byte* const lowest = static_cast<const std::byte*>(tensor.data()) + bytes.begin;
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const Buffer> copy = copies_[{lowest, bytes.size()}].lock();
    if (copy) return copy;
    std::erase_if(copies_, [](const auto& entry) { return entry.second.expired(); });
    copy = std::make_shared<const Buffer>(queue, bytes.size(), text("the constant ", tensor.info()),
                                          lowest);
    copies_[{lowest, bytes.size()}] = copy;
    return copy;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<const std::byte*, int64_t>, std::weak_ptr<const Buffer>> copies_;
};

class OpenClBackend final : public graph::Backend {
 public:
  explicit OpenClBackend(const ModelOptions& options)
      : options_(options), queue_(options.device.state()) {}

  bool shares_memory() const override { return queue_->limits.shares_memory; }

  Result<std::shared_ptr<graph::DeviceStep>> lower(
      const graph::Work& work, const graph::Operands& operands,
      const std::vector<bool>& is_known) const override {
    return attempt([&]() -> std::shared_ptr<graph::DeviceStep> {
      auto step = std::make_shared<LoweredStep>(queue_);
      const auto view_of = [&](int value, const TensorView& tensor) -> View {
        if (!is_known[value]) return {value, tensor.info(), tensor.strides()};
        return step->commands.constant(tensor.info(), tensor.strides(),
                                       [this, tensor] { return known_.copy_of(queue_, tensor); });
      };
      const Precision precision = graph::granted_precision(operands.context(), options_);
      opencl::lower(step->commands, work, {operands, view_of, graph::operand_type(precision)});
      return step;
    });
  }

  std::unique_ptr<graph::DeviceArena> new_arena() const override {
    return std::make_unique<PlanArena>(queue_);
  }

 private:
  ModelOptions options_;
  std::shared_ptr<Queue> queue_;
  mutable KnownTensors known_;
};

}  // namespace
}  // namespace opencl

std::shared_ptr<const graph::Backend> graph::backend_of(const ModelOptions& options) {
  return options.device.is_cpu() ? nullptr : std::make_shared<opencl::OpenClBackend>(options);
}

bool graph::computes_in_float16(const Device& device) { return device.state()->limits.has_float16; }

void graph::require_dense_on(const Device& device, std::string_view name,
                             const DeviceTensor& tensor) {
  const DeviceTensor::State& state = tensor.state();
  state.require_on(device, name);
  require(state.view(0).is_dense(), "'", name, "' has the strides ", state.strides,
          "; a model's tensors on a device must be dense");
}

}  // namespace swath
