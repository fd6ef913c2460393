#include "opencl/runtime/commands.h"

#include <chrono>
#include <limits>

#include "base/memory.h"
#include "base/views.h"

namespace swath::opencl {
namespace {

alignas(kCacheLine) constexpr std::byte kViewOrigin{};

// The first launch of a size may compile, or wake the device.
constexpr int kTimedLaunches = 4;

}  // namespace

View::View(int slot, const TensorInfo& info, const Strides& strides, int64_t byte_offset)
    : TensorView(&kViewOrigin, info, strides), slot_(slot) {
  reframe(info.shape, strides, byte_offset / size_of(info.dtype));
}

int64_t View::byte_offset() const { return static_cast<const std::byte*>(data()) - &kViewOrigin; }

Argument::Argument(const View& view)
    : slot_(view.slot()),
      element_bytes_(size_of(view.dtype())),
      offset_(view.byte_offset()),
      span_(byte_span(view)) {}

Argument Argument::vector(int lanes, const Dims& values) {
  cl_int narrow[kMaxRank] = {};
  for (int i = 0; i < values.rank(); ++i) {
    require(std::abs(values[i]) <= std::numeric_limits<cl_int>::max(), "a size of ", values[i],
            " is more than the device's kernels can count");
    narrow[i] = static_cast<cl_int>(values[i]);
  }
  return {narrow, lanes * sizeof(cl_int)};
}

View Commands::constant(const TensorInfo& info, const Strides& strides, Upload upload) {
  const int slot = kFirstConstantSlot - static_cast<int>(uploads_.size());
  uploads_.push_back(std::move(upload));
  return {slot, info, strides, -byte_span(View(slot, info, strides)).begin};
}

View Commands::constant(const Tensor& dense) {
  return constant(dense.info(), dense.strides(), [dense, queue = queue_] {
    return std::make_shared<const Buffer>(queue, dense.info().bytes(), "a table", dense.data());
  });
}

View Commands::scratch(const TensorInfo& info, const Dims& order) {
  const int64_t offset = scratch_bytes_;
  scratch_bytes_ = round_up(checked_add(offset, info.bytes()), kCacheLine);
  return {kScratchSlot, info,
          order.rank() > 0 ? dense_strides(info.shape, order) : dense_strides(info.shape), offset};
}

View Commands::fault(std::string message) {
  fault_message_ = std::move(message);
  return {kFaultSlot, {DType::kInt32, {}}, {}};
}

void Commands::launch(const Program& program, const char* kernel, const Range& range,
                      std::vector<Argument> arguments, std::optional<Teamwork> teamwork) {
  if (std::ranges::count(range, 0) > 0) return;
  arguments.insert(arguments.begin(), int4({range[0], range[1], range[2]}));
  launches_.push_back({program, kernel, range, std::move(arguments), teamwork});
}

std::string Commands::kernel_names() const {
  std::string names;
  for (const Launch& launch : launches_)
    names += text(names.empty() ? "opencl/" : "+", launch.name);
  return names;
}

void Commands::prepare() {
  for (const Upload& upload : uploads_) constants_.push_back(upload());
  uploads_.clear();
  for (Launch& launch : launches_) {
    launch.kernel = &queue_->programs.kernel(launch.program, launch.name);
    size_groups(launch);
  }
}

void Commands::size_groups(Launch& launch) const {
  if (const std::optional<Teamwork>& team = launch.teamwork) {
    launch.group = within_limits(limits(), *launch.kernel, team->group);
    launch.range[team->axis] *= launch.group[team->axis];
    return;
  }
  // A kernel may work in place, so it is timed on zeros and not on the operands.
  std::string problem;
  std::map<int, Interval> slot_bytes;
  for (const Argument& argument : launch.arguments) {
    problem += argument.bytes_;
    if (!argument.bytes_.empty()) continue;
    Interval& bytes = slot_bytes[argument.slot_];
    bytes.begin = std::min(bytes.begin, argument.offset_ + argument.span_.begin);
    bytes.end = std::max(bytes.end, argument.offset_ + argument.span_.end);
  }
  std::map<int, Buffer> stand_ins;
  const auto find = [&](int slot) -> Place {
    const Interval bytes = slot_bytes[slot];
    if (!stand_ins.contains(slot)) {
      stand_ins.try_emplace(slot, queue_, bytes.size(), "tuning",
                            std::vector<std::byte>(bytes.size()).data());
    }
    return {stand_ins.at(slot).get(), -bytes.begin};
  };
  launch.group =
      choose_group(*queue_, *launch.kernel, launch.range, problem, [&](const Range& group) {
        using Clock = std::chrono::steady_clock;
        auto least = Clock::duration::max();
        for (int i = 0; i < kTimedLaunches; ++i) {
          const Clock::time_point start = Clock::now();
          enqueue(launch, group, find);
          SWATH_CL(clFinish, queue_->queue.get());
          least = std::min(least, Clock::now() - start);
        }
        return std::chrono::duration<double>(least).count();
      });
}

void Commands::enqueue(std::span<const Place> operands, Place scratch, Place fault) const {
  const auto find = [&](int slot) {
    return slot >= 0 ? operands[slot] : slot == kScratchSlot ? scratch : fault;
  };
  for (const Launch& launch : launches_) enqueue(launch, launch.group, find);
}

void Commands::enqueue(const Launch& launch, const Range& group,
                       FunctionRef<Place(int slot)> find) const {
  cl_kernel kernel = launch.kernel->handle.get();
  const std::lock_guard lock(queue_->launch_mutex);
  cl_uint index = 0;
  for (const Argument& argument : launch.arguments) {
    if (!argument.bytes_.empty()) {
      SWATH_CL(clSetKernelArg, kernel, index++, argument.bytes_.size(), argument.bytes_.data());
      continue;
    }
    const Place place = argument.slot_ > kFirstConstantSlot
                            ? find(argument.slot_)
                            : Place{constants_[kFirstConstantSlot - argument.slot_]->get()};
    const auto start =
        static_cast<cl_int>((place.offset + argument.offset_) / argument.element_bytes_);
    SWATH_CL(clSetKernelArg, kernel, index++, sizeof(cl_mem), &place.buffer);
    SWATH_CL(clSetKernelArg, kernel, index++, sizeof start, &start);
  }
  // OpenCL 1.2 takes only whole groups.
  size_t all[3], local[3];
  for (int axis = 0; axis < 3; ++axis) {
    local[axis] = group[axis];
    all[axis] = round_up(launch.range[axis], group[axis]);
  }
  SWATH_CL(clEnqueueNDRangeKernel, queue_->queue.get(), kernel, 3, nullptr, all, local, 0, nullptr,
           nullptr);
}

}  // namespace swath::opencl
