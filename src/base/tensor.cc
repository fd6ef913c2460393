#include "swath/tensor.h"

#include <cstring>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/run_budget.h"
#include "base/strided_loop.h"
#include "base/views.h"

namespace swath {
namespace {

constexpr int64_t most_elements(DType dtype) {
  if constexpr (sizeof(ptrdiff_t) < sizeof(int64_t)) return PTRDIFF_MAX / size_of(dtype);
  // More than any machine can address, and small enough that sums of byte offsets cannot overflow.
  return int64_t{1} << 48;
}

}  // namespace

Dims::Dims(std::span<const int64_t> values) : rank_(static_cast<int>(values.size())) {
  require(values.size() <= kMaxRank, "a tensor has ", values.size(), " axes; the limit is ",
          kMaxRank);
  std::copy(values.begin(), values.end(), values_.begin());
}

Dims Dims::filled(int rank, int64_t value) {
  Dims dims;
  for (int axis = 0; axis < rank; ++axis) dims.push_back(value);
  return dims;
}

void Dims::push_back(int64_t value) {
  require(rank_ < kMaxRank, "a tensor has more than ", kMaxRank, " axes, which is the limit");
  values_[rank_++] = value;
}

int64_t TensorInfo::elements() const {
  // An empty tensor's other dimensions are limited too, as strides are made from them.
  int64_t extent = 1;
  bool empty = false;
  for (const int64_t length : shape) {
    require(length >= 0, "the shape ", shape, " has a negative dimension");
    empty |= length == 0;
    const bool wrapped = __builtin_mul_overflow(extent, std::max<int64_t>(length, 1), &extent);
    require(!wrapped && extent <= most_elements(dtype), "the shape ", shape, " is too large");
  }
  return empty ? 0 : extent;
}

std::string to_string(const Dims& dims) {
  std::string list;
  for (const int64_t value : dims) list += text(list.empty() ? "" : ", ", value);
  return text("[", list, "]");
}

std::string to_string(const TensorInfo& info) { return text(info.dtype, info.shape); }

TensorView::TensorView(const void* data, const TensorInfo& info)
    : TensorView(data, info, dense_strides(info.shape)) {}

TensorView::TensorView(const void* data, const TensorInfo& info, const Strides& strides)
    : data_(data), info_(info), strides_(strides) {
  require(strides.rank() == rank(), "a view of ", info, " was given the strides ", strides);
  require(elements() == 0 || data != nullptr, "a view of ", info, " was given a null pointer");
  require((reinterpret_cast<uintptr_t>(data) & (size_of(dtype()) - 1)) == 0, "a view of ", info,
          " was given a pointer that is not aligned to ", size_of(dtype()), " bytes");
}

bool TensorView::is_dense() const {
  int64_t expected = 1;
  bool dense = true;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    dense &= shape()[axis] == 1 || strides_[axis] == expected;
    expected *= shape()[axis];
  }
  return dense || expected == 0;
}

void TensorView::reframe(const Shape& shape, const Strides& strides, int64_t offset) {
  require(strides.rank() == shape.rank(), "the shape ", shape, " was given the strides ", strides);
  if (data_ != nullptr) data_ = static_cast<const std::byte*>(data_) + offset * size_of(dtype());
  info_.shape = shape;
  strides_ = strides;
}

void TensorView::refuse_as(DType wanted) const {
  fail("a ", info_, " tensor was read as ", wanted);
}

Tensor::Tensor(const TensorInfo& info) {
  const RunBudget::Receipt receipt = RunBudget::take(info.bytes());
  owner_ = std::shared_ptr<void>(allocate_aligned(info.bytes()).release(), [receipt](void* memory) {
    RunBudget::give_back(receipt);
    FreeAligned()(static_cast<std::byte*>(memory));
  });
  MutableView::operator=(MutableView(owner_.get(), info));
}

Tensor Tensor::copy_of(const TensorView& view) {
  Tensor copy(view.info());
  const StridedLoop loop({&copy, &view});
  const int64_t size = size_of(view.dtype());
  const int64_t step = loop.byte_stride(1, 0);
  loop.for_each_run({0, loop.elements()}, [&](const StridedLoop::Pointers& at, int64_t count) {
    if (step == size) {
      std::memcpy(at[0], at[1], count * size);
    } else {
      for (int64_t i = 0; i < count; ++i) std::memcpy(at[0] + i * size, at[1] + i * step, size);
    }
  });
  return copy;
}

Tensor Tensor::from_values(const Shape& shape, const TensorView& values) {
  require(TensorInfo{values.dtype(), shape}.elements() == values.elements(), "the shape ", shape,
          " was given ", values.elements(), " values");
  return reshaped(copy_of(values), shape);
}

}  // namespace swath
