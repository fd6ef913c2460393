#include "base/shape_cache.h"
#include "opencl/ops/ops.h"
#include "opencl/runtime/arena.h"
#include "opencl/tensor_state.h"
#include "ops/conv/convolution.h"
#include "ops/operator_parts.h"
#include "ops/pooling/indices.h"

namespace swath {

using opencl::Commands;
using opencl::View;

class DeviceOperator::State {
 public:
  using Views = std::span<const View>;
  using Infos = std::vector<TensorInfo>;
  struct Recipe {
    std::string_view op;
    size_t least_inputs, most_inputs;
    // The outputs, or the CPU's refusal.
    std::function<Infos(Views inputs)> check;
    std::function<void(Commands&, Views inputs, Views outputs)> add;
    bool reads_its_output = false;
  };

  State(const Device& device, Recipe recipe) : device_(device), recipe_(std::move(recipe)) {
    require(!device.is_cpu(), recipe_.op, ": a DeviceOperator needs an OpenCL device, not the CPU");
  }

  void run(const std::vector<DeviceTensor>& inputs, std::vector<DeviceTensor>& outputs) const {
    const std::string_view op = recipe_.op;
    require(inputs.size() >= recipe_.least_inputs && inputs.size() <= recipe_.most_inputs, op,
            ": there are ", inputs.size(), " inputs; it takes ", recipe_.least_inputs,
            recipe_.most_inputs > recipe_.least_inputs ? " or more" : "");
    require(outputs.size() <= kMostOutputs, op, ": there are ", outputs.size(),
            " outputs, which is too many");
    if (outputs.empty()) {
      require(!recipe_.reads_its_output, op,
              ": a transparent border needs an output to show through");
      std::vector<DeviceTensor> made;
      for (const TensorInfo& info : recipe_.check(views_of(inputs, 0)))
        made.emplace_back(device_, info);
      outputs = std::move(made);
    }
    Key key;
    std::array<opencl::Place, kMostOperands> places;
    for (size_t i = 0; i < inputs.size() + outputs.size(); ++i) {
      const bool is_input = i < inputs.size();
      const DeviceTensor::State& tensor =
          (is_input ? inputs[i] : outputs[i - inputs.size()]).state();
      tensor.require_on(device_, is_input ? "an input" : "an output");
      key[i] = {is_input, tensor.info, tensor.strides};
      places[i] = tensor.place();
      for (size_t other = 0; !is_input && other < i; ++other) {
        const auto whole = [&](size_t n) {
          return View(0, key[n]->info, key[n]->strides, places[n].offset);
        };
        if (places[other].buffer == places[i].buffer) require_apart(op, whole(other), whole(i));
      }
    }
    const auto prepared = cache_.get(key, [&] { return prepare(inputs, outputs); });
    // The queue is in order, so calls can share working space as long as they do not interleave.
    const std::lock_guard lock(prepared->mutex);
    prepared->arena.enqueue(prepared->commands, places);
    if (!prepared->commands.fault_message().empty()) return prepared->arena.wait();
    SWATH_CL(clFlush, device_.queue());
  }

 private:
  static constexpr size_t kMostOutputs = 2, kMostOperands = 5;
  struct Form {
    bool operator==(const Form&) const = default;

    bool is_input;
    TensorInfo info;
    Strides strides;
  };
  using Key = std::array<std::optional<Form>, kMostOperands>;
  struct Prepared {
    explicit Prepared(const std::shared_ptr<opencl::Queue>& queue)
        : commands(queue), arena(queue) {}

    Commands commands;
    mutable std::mutex mutex;
    mutable opencl::Arena arena;
  };

  static std::vector<View> views_of(const std::vector<DeviceTensor>& tensors, size_t first_slot) {
    std::vector<View> views;
    for (const DeviceTensor& tensor : tensors) {
      views.push_back(tensor.state().view(static_cast<int>(first_slot + views.size())));
    }
    return views;
  }

  std::shared_ptr<const Prepared> prepare(const std::vector<DeviceTensor>& inputs,
                                          const std::vector<DeviceTensor>& outputs) const {
    const std::string_view op = recipe_.op;
    const std::vector<View> from = views_of(inputs, 0), to = views_of(outputs, inputs.size());
    const Infos expected = recipe_.check(from);
    require(to.size() == expected.size(), op, ": there are ", to.size(), " outputs; it gives ",
            expected.size());
    for (size_t i = 0; i < to.size(); ++i) require_output(op, to[i], expected[i]);
    auto prepared = std::make_shared<Prepared>(device_.state());
    if (to[0].elements() > 0) {
      const auto added = attempt([&] {
        for (const View& view : from) {
          require(view.elements() > 0, "an input is empty, which the device's kernels do not take");
          opencl::require_countable(view);
        }
        opencl::require_countable(to[0]);
        return recipe_.add(prepared->commands, from, to), true;
      });
      require(added.ok(), op, ": ", added.reason());
    }
    prepared->commands.prepare();
    prepared->arena.reserve(0, prepared->commands.scratch_bytes());
    return prepared;
  }

  Device device_;
  Recipe recipe_;
  ShapeCache<Key, Prepared> cache_;
};

DeviceOperator::DeviceOperator(const Device& device, const Pool& pool) {
  const ops::Pooling pooling = OperatorParts::of(pool);
  const auto check = [pooling](State::Views x) {
    State::Infos outputs{ops::check_pooling(pooling, x[0].info())};
    if (const std::optional<IndexKind> kind = pooling.options.indices) {
      outputs.push_back({ops::index_dtype(*kind), outputs[0].shape});
    }
    return outputs;
  };
  const auto add = [pooling](Commands& commands, State::Views x, State::Views y) {
    opencl::pool(commands, pooling, x[0], y[0], y.size() > 1 ? std::optional(y[1]) : std::nullopt);
  };
  state_ = std::make_shared<State>(device, State::Recipe{"pool", 1, 1, check, add});
}

DeviceOperator::DeviceOperator(const Device& device, const MaxUnpool& unpool) {
  const auto check = [unpool](State::Views x) {
    return State::Infos{unpool.validate(x[0].info(), x[1].info()).value()};
  };
  const auto add = [unpool](Commands& commands, State::Views x, State::Views y) {
    opencl::unpool(commands, "", OperatorParts::of(unpool), x[0], x[1], y[0]);
  };
  state_ = std::make_shared<State>(device, State::Recipe{"max_unpool", 2, 2, check, add});
}

DeviceOperator::DeviceOperator(const Device& device, const Conv& conv) {
  const auto check = [conv](State::Views x) {
    return State::Infos{conv.validate(x[0].info()).value()};
  };
  const auto add = [conv](Commands& commands, State::Views x, State::Views y) {
    const ops::Convolution& layer = OperatorParts::of(conv);
    opencl::convolve(
        commands, layer.filter(), layer.resolve(x[0].info()).window,
        {ops::as_ncdhw(x[0], layer.layout()), {}, ops::as_ncdhw(y[0], layer.layout())});
  };
  state_ = std::make_shared<State>(device, State::Recipe{"conv", 1, 1, check, add});
}

DeviceOperator::DeviceOperator(const Device& device, const Arange& range) {
  const auto check = [range](State::Views) { return State::Infos{range.validate().value()}; };
  const auto add = [range](Commands& commands, State::Views, State::Views y) {
    opencl::count_up(commands, OperatorParts::of(range), y[0]);
  };
  state_ = std::make_shared<State>(device, State::Recipe{"arange", 0, 0, check, add});
}

DeviceOperator::DeviceOperator(const Device& device, const Remap& remap) {
  const auto check = [remap](State::Views x) {
    return State::Infos{remap.validate(x[0].info()).value()};
  };
  const auto add = [remap](Commands& commands, State::Views x, State::Views y) {
    opencl::remap(commands, remap, x[0], y[0]);
  };
  const bool is_transparent = remap.options().border == Border::kTransparent;
  state_ =
      std::make_shared<State>(device, State::Recipe{"remap", 1, 1, check, add, is_transparent});
}

DeviceOperator::DeviceOperator(const Device& device, const Preprocess& preprocess) {
  const auto check = [preprocess](State::Views planes) {
    return State::Infos{preprocess.validate(opencl::frame_info(planes)).value()};
  };
  const auto add = [preprocess](Commands& commands, State::Views planes, State::Views y) {
    opencl::preprocess(commands, preprocess, planes, y[0]);
  };
  state_ = std::make_shared<State>(device, State::Recipe{"preprocess", 1, 3, check, add});
}

void DeviceOperator::run(const std::vector<DeviceTensor>& inputs,
                         std::vector<DeviceTensor>& outputs) const {
  state_->run(inputs, outputs);
}

}  // namespace swath
