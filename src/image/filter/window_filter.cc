#include "image/filter/window_filter.h"

#include <cmath>

#include "base/dtypes.h"
#include "cpu/parallel.h"

namespace swath {
namespace {

TensorInfo check_filter(const WindowFilter::State& filter, const TensorInfo& image) {
  image::require_fill(filter.name, filter.fill, image::check_image(filter.name, image).channels);
  return {filter.output_type(image.dtype), image.shape};
}

auto filter_pipeline(const WindowFilter::State& filter, DType dtype) {
  return filter.pipelines.get(
      dtype, [&] { return std::make_shared<image::RowPipeline>(filter.prepare(dtype)); });
}

// Its kernels read the border from the image.
std::optional<kernels::Filter3x3Family::Problem> problem_3x3(const WindowFilter::State& filter,
                                                             DType image) {
  if (filter.border == Border::kConstant || filter.border == Border::kTransparent) return {};
  return filter.as_3x3(image);
}

void run_3x3(const Context& context, const kernels::Filter3x3Family::Problem& problem,
             Border border, const image::InputRows& from, const image::OutputRows& to) {
  // Each call sums two rows more than it writes.
  constexpr int64_t kRowsAtOnce = 16;
  const auto kernel = kernels::select<kernels::Filter3x3Family>(context, problem).function();
  const int64_t left = border_index(-1, from.width(), border) * from.channels();
  const int64_t right = border_index(from.width(), from.width(), border) * from.channels();
  const double cycles = 0.1 * static_cast<double>(to.length() * size_of(to.dtype()));
  parallel_ranges(context, to.height(), cycles, [&](Interval band) {
    for (int64_t y = band.begin; y < band.end; y += kRowsAtOnce) {
      const int64_t count = std::min(kRowsAtOnce, band.end - y);
      const std::byte* rows[kRowsAtOnce + 2];
      for (int64_t i = 0; i < count + 2; ++i) {
        rows[i] = from.row(border_index(y + i - 1, from.height(), border));
      }
      kernel({rows, to.row(y), to.row_stride(), count, to.length(), to.channels(), left, right});
    }
  });
}

}  // namespace

WindowFilter::State::State(Context context, const char* name, Size window, Border border,
                           PerChannel fill)
    : context(std::move(context)),
      name(name),
      window(window),
      border(border),
      fill(std::move(fill)) {
  require(border <= Border::kTransparent, name, ": border is ", border);
}

Result<TensorInfo> WindowFilter::validate(const TensorInfo& image) const {
  return attempt([&] { return check_filter(*state_, image); });
}

void WindowFilter::run(const TensorView& image, const MutableView& out) const {
  const State& filter = *state_;
  const Context& context = filter.context;
  require_output(filter.name, out, check_filter(filter, image.info()));
  const Size centre{filter.window.height / 2, filter.window.width / 2};
  image::WindowPlacement placement{centre.height, centre.width,  image.shape()[1],
                                   filter.border, filter.border, filter.fill};
  MutableView written = out;
  if (filter.border == Border::kTransparent) {
    const int64_t rows = std::max<int64_t>(image.shape()[0] - filter.window.height + 1, 0);
    placement.width = std::max<int64_t>(image.shape()[1] - filter.window.width + 1, 0);
    placement.top = placement.left = 0;
    written = sliced(sliced(out, 0, centre.height, rows), 1, centre.width, placement.width);
  }
  if (written.elements() == 0) return;

  const image::InputRows from(context, image, may_overlap(image, out));
  const image::OutputRows to(context, written);
  if (const auto problem = problem_3x3(filter, image.dtype())) {
    run_3x3(context, *problem, filter.border, from, to);
    return to.finish();
  }
  const auto pipeline = filter_pipeline(filter, image.dtype());
  const int64_t bands = pipeline->band_count(context, to.height(), to.length());
  parallel_for(context, bands, {pipeline->scratch_bytes(from, placement)},
               [&](int64_t index, std::byte* scratch) {
                 const Interval rows = even_part(to.height(), bands, index);
                 image::RowBand band(*pipeline, from, placement, rows.begin, scratch);
                 for (int64_t y = rows.begin; y < rows.end; ++y) band.advance(to.row(y));
               });
  to.finish();
}

Tensor WindowFilter::operator()(const TensorView& image) const {
  require(state_->border != Border::kTransparent, state_->name,
          ": border is 'transparent', which needs an output to write into");
  return evaluate(*this, image);
}

std::string WindowFilter::explain(const TensorInfo& image) const {
  check_filter(*state_, image);
  if (const auto problem = problem_3x3(*state_, image.dtype)) {
    return kernels::explain<kernels::Filter3x3Family>(state_->context, *problem);
  }
  return filter_pipeline(*state_, image.dtype)->explain(state_->context);
}

namespace image {

Size window_size(const char* op, const char* argument, const PerAxis& size, int64_t least) {
  const Dims& sides = size.values;
  require(sides.rank() == 1 || sides.rank() == 2, op, ": ", argument, " is ", sides,
          "; it must be one number, or (height, width)");
  for (const int64_t side : sides) {
    require(side >= least && side <= kMaxWindowSide, op, ": ", argument, " is ", sides,
            "; a side must be from ", least, " to ", kMaxWindowSide);
  }
  return {sides[0], sides.back()};
}

std::vector<double> read_window(const char* op, const char* argument, const TensorView& values,
                                int rank) {
  require(values.rank() == rank, op, ": ", argument, " is ", values.info(), "; it must be ", rank,
          "-D");
  window_size(op, text(argument, "'s shape").c_str(), values.shape());
  const Tensor dense = Tensor::copy_of(values);
  std::vector<double> numbers(dense.elements());
  visit_dtype(dense.dtype(), [&]<class T>(T) {
    const T* given = dense.data<T>();
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<double>(given[i]);
  });
  for (const double number : numbers) {
    require(std::isfinite(static_cast<float>(number)), op, ": ", argument, " holds ", number,
            "; it must be finite in float32");
  }
  return numbers;
}

Stage taps_of_window(const std::vector<double>& values, int64_t width) {
  Stage stage;
  for (int64_t i = 0; i < static_cast<int64_t>(values.size()); ++i) {
    if (values[i] != 0) stage.taps.push_back({kImageRing, i / width, i % width, values[i]});
  }
  return stage;
}

}  // namespace image
}  // namespace swath
