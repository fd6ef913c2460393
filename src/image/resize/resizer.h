// The row pipeline behind every resize: of images, of camera frames and of tensors.
//
// Source rows are filtered across into a small ring, and each output row is a weighted sum down
// that ring. Rows that no output needs are never asked for, so a source can make them on demand.
#pragma once

#include <string>
#include <vector>

#include "base/function_ref.h"
#include "base/memory.h"
#include "image/resize/taps.h"

namespace swath::image {

// The first pass makes rows of the output's width from all of the source's. Whether those would
// dwarf both images, as when a column becomes a row.
constexpr bool is_lopsided(Size from, Size to) {
  return from.height * to.width > 64 * (from.height * from.width + to.height * to.width);
}

// Bytes are resized in fixed point up to this many taps. Beyond it, 14-bit weights are too coarse
// to stay within a level.
inline constexpr int64_t kMaxFixedTaps = 128;

class Resizer {
 public:
  // Returns source row `y`, made in `buffer`: kernels read some way past a row's end, and ignore
  // what they find.
  using RowSource = FunctionRef<const std::byte*(int64_t y, std::byte* buffer)>;

  // Neither the source nor the output is empty. The type is uint8, uint16 or float32, or any type
  // if every output has a single tap.
  Resizer(const Context& context, DType dtype, int64_t channels, ImageTaps taps);

  // Resizes NHWC to NHWC, with any strides, on the context's threads.
  void run(const Context& context, const TensorView& images, const MutableView& output) const;
  std::string explain(const Context& context) const;

  int64_t scratch_bytes() const { return layout_.bytes(); }
  double cycles_per_row() const { return cycles_per_row_; }

  // The `RowSource` of an HWC image in memory. It copies only rows that cannot be read in place.
  class ImageRows {
   public:
    ImageRows(const Context& context, const Resizer& resizer, const TensorView& image);
    const std::byte* operator()(int64_t y, std::byte* buffer) const;

   private:
    const Context& context_;
    TensorView image_;
    bool dense_rows_;
    int64_t row_bytes_, stride_;
    int64_t rows_in_place_;
  };

  // One thread's pass over one image. Any order of rows works; neighbours share their work.
  class Pass {
   public:
    Pass(const Resizer& resizer, std::byte* scratch, RowSource source);
    // The row written before must be unchanged, because it may be copied.
    void write_row(int64_t y, std::byte* to);

   private:
    const std::byte* source_row(int64_t index, int64_t buffer);
    const std::byte* filtered_batch(int64_t batch);
    void write_in_one_pass(kernels::TapSpan rows, std::byte* to);

    const Resizer& plan_;
    std::byte* scratch_;
    RowSource source_;
    kernels::ResizeAcross across_;
    int64_t* batch_in_slot_;
    int64_t last_written_ = -1;  // the first source row of a row made in one pass
  };

 private:
  using Arithmetic = kernels::ResizeFamily::Arithmetic;

  PackedWeights weights_of(const Taps& taps) const;
  void cut_windows(const Taps& across, int64_t channels);
  void lay_out_scratch(int64_t longest_down);

  kernels::ResizeFamily::Problem problem_;
  kernels::ResizeFamily::Function kernel_;

  std::vector<int32_t> source_rows_;  // those in use, which `down_spans_` index
  std::vector<kernels::TapSpan> down_spans_, across_spans_;
  std::vector<kernels::ResizeWindow> windows_;
  PackedWeights down_weights_, across_weights_;
  bool saturates_;

  int64_t pixel_bytes_, source_row_bytes_, output_elements_;
  int64_t reach_;
  int batch_shift_ = 0;  // log2 of the rows that are filtered across at once
  int64_t ring_batches_ = 0, buffer_stride_ = 0;
  int64_t to_stride_ = 0;  // between the ring's rows or, with no second pass, the length of a row
  double cycles_per_row_ = 0;

  ScratchLayout layout_;
  ScratchLayout::Slot<std::byte> buffers_, ring_;
  ScratchLayout::Slot<int64_t> batch_in_slot_;
  ScratchLayout::Slot<const std::byte*> tap_rows_;
};

}  // namespace swath::image
