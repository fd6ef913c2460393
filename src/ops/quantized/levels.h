// The 8-bit weights of a product: how they are seen as matrices, and the form that a kernel reads.
#pragma once

#include <string_view>

#include "kernels/quantized_gemm/quantized_gemm.h"
#include "ops/gemm/gemm.h"
#include "ops/weights/weights.h"
#include "swath/conv.h"

namespace swath::ops {

// The weights are [outputs, inputs / groups, kernel...], [..., inputs, outputs], or the transpose
// of that.
enum class ProductKind : uint8_t { kConv, kMatMul, kTransposedMatMul };

// `groups` matrices. Each of a matrix's columns is `taps` runs of `depth` weights.
struct LevelMatrices {
  // Refuses a shape or options that do not suit the kind.
  static LevelMatrices of(ProductKind kind, const TensorInfo& levels, const ConvOptions& options);

  std::string_view op() const {
    return kind == ProductKind::kConv ? "quantized_conv" : "quantized_matmul";
  }
  int64_t all_columns() const { return groups * columns; }
  int64_t length() const { return taps * depth; }
  // Makes a weight's byte an int8.
  uint8_t flip() const { return dtype == DType::kUInt8 ? 0x80 : 0; }
  // The order of the tensor's axes in which it goes by group, column, tap and depth.
  Dims order(int rank) const;
  // The tensor in that order, and dense. It is copied only if it has to be.
  Tensor by_column(const Context& context, const Tensor& levels) const;
  // `zero_points` has one for each column, or is null if the form does not depend on any.
  PackedFormat format(std::string_view name, std::initializer_list<int64_t> tile,
                      const int32_t* zero_points) const;

  ProductKind kind;
  DType dtype;
  int64_t groups = 1, columns = 0, taps = 1, depth = 0;
  // Each column meets only the input channel of its own number.
  bool depthwise = false;
};

// A kernel, and where each weight goes for it. Narrow groups of channels may be joined into one
// block-diagonal matrix, and the last such matrix may then reach past the last channel.
class LevelPacking {
 public:
  LevelPacking(const Context& context, const LevelMatrices& matrices, kernels::WeightTraits traits);

  // With any groups joined.
  const LevelMatrices& matrices() const { return joined_; }
  const kernels::QuantizedKernel& kernel() const { return kernel_; }
  const Panels& panels() const { return panels_; }
  // With the zeros that fill the kernel's last step.
  int64_t padded_taps() const { return padded_taps_; }
  int64_t padded_depth() const { return padded_depth_; }
  // In bytes.
  int64_t offset(int64_t group, int64_t panel) const {
    return (group * panels_.padded_columns() + panels_.first_column(panel)) * column_bytes_;
  }
  int64_t weight_bytes() const { return offset(joined_.groups, 0); }
  // With zero points, the weights are followed by a panel whose one column is all ones.
  int64_t bytes() const {
    return weight_bytes() + (has_ones() ? kernel_.lanes * column_bytes_ : 0);
  }
  std::string explain(const Context& context) const;

  // `levels` go by column. `zero_points` are as int8, and null if all are zero.
  void pack(const Context& context, const uint8_t* levels, const int32_t* zero_points,
            int8_t* to) const;
  void unpack(const Context& context, const int8_t* from, uint8_t* levels) const;
  // The same for constants, once for all who share them.
  std::shared_ptr<const int8_t> packed(const Context& context, const Weights& weights,
                                       const int32_t* zero_points) const;

 private:
  bool has_ones() const { return traits_.has_zero_points && !given_.depthwise; }
  void join_narrow_groups();
  template <class Visit>
  void for_each_run(const Context& context, const Visit& visit) const;
  void pack_depthwise(int64_t panel, const uint8_t* levels, const int32_t* zero_points,
                      int8_t* to) const;

  LevelMatrices given_, joined_;
  kernels::WeightTraits traits_;
  kernels::QuantizedKernel kernel_;
  Panels panels_{0, 1, 1};
  int64_t padded_taps_, padded_depth_, column_bytes_;
};

}  // namespace swath::ops
