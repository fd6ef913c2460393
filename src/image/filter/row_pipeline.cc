#include "image/filter/row_pipeline.h"

#include <cstring>

#include "cpu/parallel.h"

namespace swath::image {
namespace {

using kernels::Combine;
using kernels::kRowBlock;

// Rough cycles for each tap of each element.
constexpr double kCyclesPerTap = 0.1;

kernels::TapWeight packed(double weight, DType work) {
  if (work == DType::kFloat32) return {static_cast<float>(weight), 0};
  return {0, static_cast<uint16_t>(static_cast<int64_t>(weight)) * 0x10001U};
}

}  // namespace

bool is_output(const std::vector<Stage>& stages, int index) {
  return std::none_of(stages.begin() + index, stages.end(), [&](const Stage& stage) {
    return std::any_of(stage.taps.begin(), stage.taps.end(),
                       [&](const Tap& tap) { return tap.ring == index + 1; });
  });
}

RowPipeline::RowPipeline(const Context& context, const kernels::RowLoadFamily::Problem& load,
                         const std::vector<Stage>& stages)
    : load_(kernels::select<kernels::RowLoadFamily>(context, load).function()),
      last_problem_(stages.back().problem),
      rings_(stages.size() + 1),
      can_read_in_place_(load.from == load.to) {
  require(rings_.size() <= kMaxRings, "filter: ", stages.size(), " stages are too many");
  rings_[kImageRing].element_bytes = size_of(load.to);
  // What a stage must provide follows from the stages after it.
  for (size_t index = stages.size(); index-- > 0;) {
    const Ring& ring = rings_[index + 1];
    const int64_t span = std::max<int64_t>(stages[index].problem.side - 1, 0);
    for (const Tap& tap : stages[index].taps) {
      Ring& source = rings_[tap.ring];
      source.lead = std::max(source.lead, ring.lead + tap.dy);
      source.reach = std::max(source.reach, ring.reach + tap.dx + span);
    }
  }
  for (size_t index = 0; index < stages.size(); ++index) {
    const Stage& stage = stages[index];
    Ring& ring = rings_[index + 1];
    ring.element_bytes = size_of(stage.problem.to);
    ring.finish = stage.finish;
    ring.depth = stage.rows_kept;
    ring.slides = stage.problem.combine == Combine::kSlidingSum;
    state_bytes_ = std::max(state_bytes_, kernels::state_bytes(stage.problem));
    ring.kernel = stage.problem.combine == Combine::kMedian
                      ? kernels::select<kernels::MedianFamily>(context, stage.problem).function()
                      : kernels::select<kernels::TapFamily>(context, stage.problem).function();
    for (const Tap& tap : stage.taps) {
      Ring& source = rings_[tap.ring];
      const int64_t age = source.lead - ring.lead - tap.dy;
      source.depth = std::max(source.depth, age + 1);
      ring.reads.push_back({tap.ring, age, tap.dx});
      ring.weights.push_back(packed(tap.weight, stage.problem.from));
    }
    const auto is_down_a_column = [](const Tap& tap) {
      return tap.ring == kImageRing && tap.dx == 0;
    };
    ring.reads_image = std::any_of(stage.taps.begin(), stage.taps.end(),
                                   [](const Tap& tap) { return tap.ring == kImageRing; });
    if (ring.reads_image &&
        (is_output(stages, static_cast<int>(index)) ||
         !std::all_of(stage.taps.begin(), stage.taps.end(), is_down_a_column))) {
      can_read_in_place_ = false;
    }
    total_taps_ += static_cast<int64_t>(stage.taps.size());
  }
}

std::string RowPipeline::explain(const Context& context) const {
  return last_problem_.combine == Combine::kMedian
             ? kernels::explain<kernels::MedianFamily>(context, last_problem_)
             : kernels::explain<kernels::TapFamily>(context, last_problem_);
}

int64_t RowPipeline::band_count(const Context& context, int64_t rows, int64_t length) const {
  const int64_t taps = total_taps_ * std::max<int64_t>(last_problem_.side, 1);
  const double cycles =
      kCyclesPerTap * static_cast<double>(taps) * static_cast<double>(rows * length);
  const int64_t threads = context.threads();
  const int64_t worthwhile = rows / (16 * (rings_[kImageRing].lead + 1) * threads) * threads;
  return std::min({task_count(context, cycles), std::max(threads, worthwhile), rows});
}

int64_t RowPipeline::padded_width(const InputRows& image, const WindowPlacement& placement) const {
  return std::max(placement.left + image.width(), placement.width + rings_[kImageRing].reach);
}

// A constant border would have to pass through the stages, and a short row has no room for a block.
bool RowPipeline::reads_in_place(const InputRows& image, const WindowPlacement& placement) const {
  return can_read_in_place_ && placement.before != Border::kConstant && image.length() >= kRowBlock;
}

RowPipeline::Layout RowPipeline::lay_out(const InputRows& image,
                                         const WindowPlacement& placement) const {
  const int64_t length = checked_mul(padded_width(image, placement), image.channels());
  Layout layout{.capacity = round_up(checked_add(length, kRowBlock), kCacheLine)};
  ScratchLayout block;
  const auto add_rows = [&](int64_t element_bytes) {
    return block.add<std::byte>(checked_mul(layout.capacity, element_bytes));
  };
  for (size_t ring = 0; ring < rings_.size(); ++ring) {
    layout.rings[ring] = add_rows(rings_[ring].depth * rings_[ring].element_bytes);
    if (rings_[ring].reads_image && reads_in_place(image, placement)) {
      // The stage writes after the left border, and that is the place to align.
      const int64_t border_bytes = placement.left * image.channels() * rings_[ring].element_bytes;
      layout.rings[ring].offset += round_up(border_bytes, kCacheLine) - border_bytes;
      block.add<std::byte>(kCacheLine);
    }
  }
  layout.fill_row = add_rows(rings_[kImageRing].element_bytes);
  layout.short_row = block.add<std::byte>(kRowBlock * size_of(image.dtype()));
  layout.state = add_rows(state_bytes_);
  layout.taps = block.add<const std::byte*>(total_taps_);
  layout.border_sources = block.add<int64_t>(padded_width(image, placement) - image.width());
  layout.bytes = block.bytes();
  return layout;
}

int64_t RowPipeline::scratch_bytes(const InputRows& image, const WindowPlacement& placement) const {
  return lay_out(image, placement).bytes;
}

RowBand::RowBand(const RowPipeline& pipeline, const InputRows& image,
                 const WindowPlacement& placement, int64_t first_row, std::byte* scratch)
    : pipeline_(pipeline),
      image_(image),
      placement_(placement),
      layout_(pipeline.lay_out(image, placement)),
      scratch_(scratch),
      reads_in_place_(pipeline.reads_in_place(image, placement)),
      border_pixels_(pipeline.padded_width(image, placement) - image.width()),
      first_row_(first_row),
      next_row_(first_row - pipeline.rings_[kImageRing].lead) {
  if (placement.before == Border::kConstant) prepare_fill_row();
  for (int64_t i = 0; i < border_pixels_; ++i) {
    const int64_t x = i - placement.left + (i < placement.left ? 0 : image.width());
    layout_.border_sources.in(scratch)[i] = placement.source_of(x, image.width());
  }
  while (next_row_ < first_row) advance();
}

std::byte* RowBand::slot(int ring, int64_t age) const {
  const RowPipeline::Ring& plan = pipeline_.rings_[ring];
  const int64_t index = newest_[ring] - age + (age > newest_[ring] ? plan.depth : 0);
  return layout_.rings[ring].in(scratch_) + index * layout_.capacity * plan.element_bytes;
}

std::byte* RowBand::new_slot(int ring) {
  if (++newest_[ring] == pipeline_.rings_[ring].depth) newest_[ring] = 0;
  return slot(ring, 0);
}

// The fill is a pixel of the image's type, and is loaded like any other.
void RowBand::prepare_fill_row() {
  const int64_t pixels = pipeline_.padded_width(image_, placement_);
  const int64_t pixel_bytes = image_.channels() * size_of(image_.dtype());
  std::byte* unused = slot(kImageRing, 0);
  write_fill(placement_.fill, image_.dtype(), image_.channels(), unused);
  for (int64_t done = 1; done < pixels; done *= 2) {
    std::memcpy(unused + done * pixel_bytes, unused, std::min(done, pixels - done) * pixel_bytes);
  }
  pipeline_.load_(unused, layout_.fill_row.in(scratch_), pixels * image_.channels());
}

const std::byte* RowBand::image_row(int64_t age) const {
  const int64_t wanted = next_row_ + pipeline_.rings_[kImageRing].lead - placement_.top - age;
  const int64_t y = placement_.source_of(wanted, image_.height());
  return y == kNoPixel ? nullptr : image_.row(y);
}

void RowBand::add_side_borders(std::byte* padded, int64_t element_bytes) const {
  const int64_t pixel_bytes = image_.channels() * element_bytes;
  const int64_t left = placement_.left, width = image_.width(), count = border_pixels_;
  const int64_t* const sources = layout_.border_sources.in(scratch_);
  const std::byte* const fill = layout_.fill_row.in(scratch_);
  const auto copy_pixels = [=](auto bytes) {
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(padded + (i < left ? i : width + i) * bytes,
                  sources[i] == kNoPixel ? fill : padded + (left + sources[i]) * bytes, bytes);
    }
  };
  // A copy of a fixed size is one move, where any other is a call.
  if (pixel_bytes == 1) return copy_pixels(std::integral_constant<int64_t, 1>());
  if (pixel_bytes == 2) return copy_pixels(std::integral_constant<int64_t, 2>());
  if (pixel_bytes == 4) return copy_pixels(std::integral_constant<int64_t, 4>());
  copy_pixels(pixel_bytes);
}

void RowBand::load_row() {
  if (reads_in_place_) return;
  const int64_t element_bytes = pipeline_.rings_[kImageRing].element_bytes;
  const int64_t pixel_bytes = image_.channels() * element_bytes;
  std::byte* padded = new_slot(kImageRing);
  const std::byte* from = image_row(0);
  if (from == nullptr) {
    std::memcpy(padded, layout_.fill_row.in(scratch_),
                pipeline_.padded_width(image_, placement_) * pixel_bytes);
    return;
  }
  if (image_.length() < kRowBlock) {
    std::byte* roomy = layout_.short_row.in(scratch_);
    std::memcpy(roomy, from, image_.length() * size_of(image_.dtype()));
    from = roomy;
  }
  pipeline_.load_(from, padded + placement_.left * pixel_bytes, image_.length());
  add_side_borders(padded, element_bytes);
}

void RowBand::skip() {
  load_row();
  ++next_row_;
}

void RowBand::run_stage(int index, std::byte* out) {
  const RowPipeline::Ring& ring = pipeline_.rings_[index];
  const int64_t row = next_row_ + ring.lead;
  if (row < first_row_) return;
  const int64_t channels = image_.channels();
  const bool in_place = reads_in_place_ && ring.reads_image;
  const std::byte** taps = layout_.taps.in(scratch_);
  const int64_t count = std::ssize(ring.reads);
  const int64_t step = ring.slides && row > first_row_ ? count - 1 : 1;
  for (int64_t tap = 0; tap < count; tap += step) {
    const RowPipeline::Read& read = ring.reads[tap];
    const int64_t offset = read.dx * channels * pipeline_.rings_[read.ring].element_bytes;
    taps[tap] = in_place ? image_row(read.age) : slot(read.ring, read.age) + offset;
  }
  const int64_t length = in_place ? image_.length() : (placement_.width + ring.reach) * channels;
  std::byte* to = out != nullptr && length >= kRowBlock ? out : new_slot(index);
  const int64_t border_bytes = in_place ? placement_.left * channels * ring.element_bytes : 0;
  ring.kernel({taps, ring.weights.data(), count, to + border_bytes, length, ring.finish,
               std::exchange(upcoming_[index], {}), channels, layout_.state.in(scratch_),
               row == first_row_});
  if (in_place) add_side_borders(to, ring.element_bytes);
  if (out != nullptr && to != out) std::memcpy(out, to, length * ring.element_bytes);
}

void RowBand::advance(std::byte* out) {
  load_row();
  const int last = static_cast<int>(pipeline_.rings_.size()) - 1;
  if (const std::byte* next = image_row(-1)) upcoming_[last] = {next, size_of(image_.dtype())};
  if (out != nullptr) upcoming_[last - 1] = {out, pipeline_.rings_[last].element_bytes};
  for (int ring = 1; ring <= last; ++ring) run_stage(ring, ring == last ? out : nullptr);
  ++next_row_;
}

}  // namespace swath::image
