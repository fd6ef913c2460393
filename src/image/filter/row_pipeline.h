// The row-buffer driver that all window filters run on.
//
// A filter is a list of stages. Each makes a row from taps into the rows of the image or of earlier
// stages, and each keeps, in a ring, only the rows that later stages still need. So the image is
// read once, and the kernels know nothing of rings or borders. The first ring holds the image's
// rows with a border on either side. Where the image is read only down columns, that ring is left
// out: the rows are read where they lie, and the border is put around the results.
//
// Every row is computed the same way wherever a band starts, so threads cannot change a result.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "image/dense_rows.h"
#include "kernels/filter/filter.h"

namespace swath::image {

// Ring 0 holds the image, and ring `i + 1` the rows of stage `i`.
inline constexpr int kImageRing = 0;
inline constexpr int kMaxRings = 16;

// Offsets count from the window's top left corner, so none is negative.
struct Tap {
  int ring;
  int64_t dy, dx;
  double weight = 1;
};

struct Stage {
  std::vector<Tap> taps;
  // Chosen once the types are known.
  kernels::TapProblem problem{};
  kernels::TapFinish finish{};
  // How many of its newest rows the caller reads.
  int64_t rows_kept = 1;
};

// Whether no stage reads the rows of stage `index`.
bool is_output(const std::vector<Stage>& stages, int index);

// Where the image lies under the windows, and what is around it.
struct WindowPlacement {
  int64_t source_of(int64_t index, int64_t length) const {
    return border_index(index, length, index < 0 ? before : after);
  }

  // How far the first window reaches above and left of the image.
  int64_t top, left;
  // Windows in a row.
  int64_t width;
  Border before, after;
  const PerChannel& fill;
};

// A filter with its kernels selected and its rings sized, for one element type.
class RowPipeline {
 public:
  RowPipeline(const Context& context, const kernels::RowLoadFamily::Problem& load,
              const std::vector<Stage>& stages);

  // Of the last stage's kernel.
  std::string explain(const Context& context) const;

  // How many bands to cut `rows` rows of `length` elements into. Each band has to fill its rings.
  int64_t band_count(const Context& context, int64_t rows, int64_t length) const;
  int64_t scratch_bytes(const InputRows& image, const WindowPlacement& placement) const;

 private:
  friend class RowBand;

  struct Read {
    int ring;
    int64_t age;  // rows before that ring's newest
    int64_t dx;
  };

  struct Ring {
    int64_t element_bytes = 0;
    // How far below and right of an output pixel the later stages read.
    int64_t lead = 0, reach = 0;
    int64_t depth = 1;
    bool reads_image = false;
    bool slides = false;
    // What fills it, unless it holds the image.
    kernels::TapFamily::Function kernel = nullptr;
    kernels::TapFinish finish;
    std::vector<Read> reads;
    std::vector<kernels::TapWeight> weights;
  };

  struct Layout {
    // Elements that a row has room for.
    int64_t capacity;
    std::array<ScratchLayout::Slot<std::byte>, kMaxRings> rings;
    ScratchLayout::Slot<std::byte> fill_row, short_row, state;
    ScratchLayout::Slot<const std::byte*> taps;
    // For each pixel of the side borders, the column that it repeats.
    ScratchLayout::Slot<int64_t> border_sources;
    int64_t bytes;
  };

  // Pixels in a row of the first ring.
  int64_t padded_width(const InputRows& image, const WindowPlacement& placement) const;
  bool reads_in_place(const InputRows& image, const WindowPlacement& placement) const;
  Layout lay_out(const InputRows& image, const WindowPlacement& placement) const;

  kernels::RowLoadFamily::Function load_;
  kernels::TapProblem last_problem_;
  std::vector<Ring> rings_;
  int64_t total_taps_ = 0;
  int64_t state_bytes_ = 0;  // at most one stage has a state
  // Whether the image needs no conversion and is read only down columns, by no output stage.
  bool can_read_in_place_;
};

// One thread's way down consecutive rows.
class RowBand {
 public:
  RowBand(const RowPipeline& pipeline, const InputRows& image, const WindowPlacement& placement,
          int64_t first_row, std::byte* scratch);

  // Computes the next row of every output stage. The last stage's goes to `out`, if that is given.
  void advance(std::byte* out = nullptr);
  // Passes over a row. Only for pipelines in which only the image's ring keeps old rows.
  void skip();
  // Has `stage` fetch a row that the caller will write, during the next `advance`.
  void fetch_during(int stage, kernels::UpcomingRow row) { upcoming_[stage + 1] = row; }
  // A stage's row that is `age` before its newest. It has room for `kRowBlock` elements more.
  const std::byte* row_of(int stage, int64_t age = 0) const { return slot(stage + 1, age); }

 private:
  std::byte* slot(int ring, int64_t age) const;
  std::byte* new_slot(int ring);
  void prepare_fill_row();
  // The image's row that is `age` rows above the newest, or null where the fill is.
  const std::byte* image_row(int64_t age) const;
  void load_row();
  // Fills the ring `index`, or `out` if that is given.
  void run_stage(int index, std::byte* out);
  void add_side_borders(std::byte* padded, int64_t element_bytes) const;

  const RowPipeline& pipeline_;
  const InputRows& image_;
  const WindowPlacement& placement_;
  const RowPipeline::Layout layout_;
  std::byte* const scratch_;
  const bool reads_in_place_;
  const int64_t border_pixels_;
  const int64_t first_row_;
  int64_t next_row_;
  std::array<int64_t, kMaxRings> newest_{};
  std::array<kernels::UpcomingRow, kMaxRings> upcoming_{};
};

}  // namespace swath::image
