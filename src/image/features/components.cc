// Connected components. The image is read once, as runs of pixels. Runs that touch are joined into
// trees, the trees are numbered and measured, and the labels are written once.
#include <cmath>

#include "cpu/parallel.h"
#include "image/dense_rows.h"
#include "image/features/lists.h"
#include "kernels/features/features.h"
#include "ops/movement/copy.h"
#include "swath/regions.h"

namespace swath {
namespace {

constexpr const char* kOp = "connected_components";

using kernels::PixelRun;

TensorInfo check_components(const TensorInfo& image) {
  const Size size = image::check_grey(kOp, image, {DType::kUInt8, DType::kBool});
  return {DType::kInt32, {size.height, size.width}};
}

// The runs of an image, in row-major order. A run's parent is an earlier run, or itself at a root.
class RunForest {
 public:
  RunForest(Size size, bool joins_corners)
      : height_(size.height),
        most_in_row_(ceil_div(size.width, 2)),
        reach_(joins_corners ? 1 : 0),
        run_memory_(size.height * most_in_row_ * static_cast<int64_t>(sizeof(PixelRun))),
        row_memory_(size.height * static_cast<int64_t>(sizeof(std::span<PixelRun>))),
        runs_(run_memory_.data<PixelRun>()),
        rows_(row_memory_.data<std::span<PixelRun>>()) {}

  std::span<PixelRun> row(int64_t y) const { return rows_[y]; }

  // Each band has room for the most runs that it could have, and touches only what it fills.
  void set_row(int64_t y, bool starts_band, const int32_t* bounds, int64_t count) {
    PixelRun* const first =
        starts_band ? runs_ + y * most_in_row_ : std::to_address(row(y - 1).end());
    rows_[y] = {first, first + count};
    for (int64_t i = 0; i < count; ++i) {
      first[i] = {bounds[2 * i], bounds[2 * i + 1], static_cast<int32_t>(first - runs_ + i), 0};
    }
  }

  void join_to_row_above(int64_t y) {
    auto above = row(y - 1).begin();
    const auto end = row(y - 1).end();
    for (PixelRun& run : row(y)) {
      while (above != end && above->end + reach_ <= run.begin) ++above;
      for (auto other = above; other != end && other->begin < run.end + reach_; ++other) {
        const int32_t own_root = root_of(run), other_root = root_of(*other);
        runs_[std::max(own_root, other_root)].parent = std::min(own_root, other_root);
      }
    }
  }

  // Labels every run, and returns the highest label. OpenCV numbers components as it meets them,
  // and goes along two rows at once where corners join.
  int32_t number() {
    int32_t count = 0;
    const auto label = [&](PixelRun& run) {
      int32_t& shared = runs_[root_of(run)].label;
      if (shared == 0) shared = ++count;
      run.label = shared;
    };
    for (int64_t y = 0; y < height_; y += 1 + reach_) {
      const std::span<PixelRun> lower =
          reach_ > 0 && y + 1 < height_ ? row(y + 1) : row(y).first(0);
      auto next = lower.begin();
      for (PixelRun& run : row(y)) {
        while (next != lower.end() && next->begin < run.begin) label(*next++);
        label(run);
      }
      while (next != lower.end()) label(*next++);
    }
    return count;
  }

 private:
  // Halves the path on its way.
  int32_t root_of(const PixelRun& run) {
    int32_t at = run.parent;
    while (runs_[at].parent != at) at = runs_[at].parent = runs_[runs_[at].parent].parent;
    return at;
  }

  int64_t height_, most_in_row_;
  int32_t reach_;
  Scratch run_memory_, row_memory_;
  PixelRun* runs_;
  std::span<PixelRun>* rows_;
};

struct RegionTotals {
  // Rows come in order.
  void add(int32_t y, int32_t begin, int32_t end) {
    top = std::min(top, y);
    bottom = y + 1;
    left = std::min(left, begin);
    right = std::max(right, end);
    area += end - begin;
    y_sum += int64_t{y} * (end - begin);
    twice_x_sum += (int64_t{begin} + end - 1) * (end - begin);
  }

  void write(const image::Lists& lists, int64_t label) const {
    const bool is_empty = area == 0;
    const int32_t y = is_empty ? 0 : top, x = is_empty ? 0 : left;
    image::write_row(lists.first, label, {y, x, bottom - y, right - x, area});
    const double pixels = is_empty ? NAN : static_cast<double>(area);
    image::write_row(
        lists.second, label,
        {static_cast<double>(y_sum) / pixels, static_cast<double>(twice_x_sum / 2) / pixels});
  }

  int32_t top = INT32_MAX, left = INT32_MAX, bottom = 0, right = 0, area = 0;
  int64_t y_sum = 0, twice_x_sum = 0;
};

void write_statistics(const RunForest& forest, Size size, int64_t count,
                      const image::Lists& lists) {
  const int64_t wanted = std::min(count, lists.rows());
  if (wanted == 0) return;
  const FloatMode mode(Denormals::kKeep);
  const Scratch memory(checked_mul(lists.rows(), sizeof(RegionTotals)));
  RegionTotals* const totals = memory.data<RegionTotals>();
  std::uninitialized_value_construct_n(totals, wanted);
  RegionTotals background;
  for (int32_t y = 0; y < size.height; ++y) {
    int32_t x = 0;
    for (const PixelRun& run : forest.row(y)) {
      if (run.begin > 0) background.add(y, x, run.begin);
      if (run.label < wanted) totals[run.label].add(y, run.begin, run.end);
      x = run.end;
    }
    if (x < size.width) background.add(y, x, static_cast<int32_t>(size.width));
  }
  totals[0] = background;
  for (int64_t label = 0; label < wanted; ++label) totals[label].write(lists, label);
}

}  // namespace

struct [[gnu::visibility("hidden")]] ConnectedComponents::State {
  int64_t label(const TensorView& image, const MutableView& labels, image::ListsFor lists_for)
      const;

  Context context;
  bool joins_corners;
  kernels::PixelRunFamily::Function kernel;
};

int64_t ConnectedComponents::State::label(const TensorView& image, const MutableView& labels,
                                          image::ListsFor lists_for) const {
  if (image.elements() == 0) {
    write_statistics(RunForest({}, false), {}, 1, lists_for(1));
    return 1;
  }
  const image::InputRows from(context, image);
  const Size size{from.height(), from.width()};
  RunForest forest(size, joins_corners);
  const int64_t bands =
      std::min(task_count(context, 0.5 * static_cast<double>(image.elements())), size.height);
  parallel_for(context, bands, {(size.width + 1) * size_of(DType::kInt32)},
               [&](int64_t index, std::byte* scratch) {
                 const Interval rows = even_part(size.height, bands, index);
                 auto* const bounds = reinterpret_cast<int32_t*>(scratch);
                 for (int64_t y = rows.begin; y < rows.end; ++y) {
                   const auto* pixels = reinterpret_cast<const uint8_t*>(from.row(y));
                   forest.set_row(y, y == rows.begin, bounds,
                                  kernel.find(pixels, size.width, bounds));
                   if (y > rows.begin) forest.join_to_row_above(y);
                 }
               });
  for (int64_t band = 1; band < bands; ++band) {
    forest.join_to_row_above(even_part(size.height, bands, band).begin);
  }
  const int64_t count = forest.number() + 1;
  write_statistics(forest, size, count, lists_for(count));

  const image::OutputRows to(context, labels);
  parallel_ranges(context, size.height, 0.5 * static_cast<double>(size.width), [&](Interval rows) {
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      kernel.paint(forest.row(y).data(), std::ssize(forest.row(y)),
                   reinterpret_cast<int32_t*>(to.row(y)), size.width);
    }
  });
  to.finish();
  return count;
}

ConnectedComponents::ConnectedComponents(Context context, const ComponentsOptions& options) {
  require(options.connectivity == 4 || options.connectivity == 8, kOp, ": connectivity is ",
          options.connectivity, "; it must be 4 or 8");
  state_.reset(new State{context, options.connectivity == 8,
                         kernels::select<kernels::PixelRunFamily>(context, {}).function()});
}

Result<TensorInfo> ConnectedComponents::validate(const TensorInfo& image) const {
  return attempt([&] { return check_components(image); });
}

int64_t ConnectedComponents::run(const TensorView& image, const MutableView& labels,
                                 const MutableView& stats, const MutableView& centroids) const {
  require_output(kOp, labels, check_components(image.info()));
  image::require_lists(kOp, {stats, centroids}, {DType::kInt32, {5}}, {DType::kFloat64, {2}});
  require(!may_overlap(labels, stats) && !may_overlap(labels, centroids), kOp,
          ": the outputs overlap in memory");
  return state_->label(image, labels, [&](int64_t) { return image::Lists{stats, centroids}; });
}

Components ConnectedComponents::operator()(const TensorView& image) const {
  Components found{Tensor(check_components(image.info()))};
  state_->label(image, found.labels, [&](int64_t count) {
    found.stats = Tensor({DType::kInt32, {count, 5}});
    found.centroids = Tensor({DType::kFloat64, {count, 2}});
    return image::Lists{found.stats, found.centroids};
  });
  return found;
}

}  // namespace swath
