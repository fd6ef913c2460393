#include "image/geometry/remap_rows.h"

#include "base/shape_cache.h"
#include "image/geometry/maps.h"
#include "image/geometry/tiled_remap.h"
#include "image/image.h"

namespace swath {

struct Remap::State {
  // Offsets are in bytes, so maps are compiled for each of these.
  struct SourceForm {
    DType dtype;
    int64_t channels, row_stride;

    bool operator==(const SourceForm&) const = default;
  };

  TensorInfo check(const TensorInfo& image) const {
    const TensorInfo out = image::check_remap("remap", image, maps.size(), options);
    require(Size{image.shape[0], image.shape[1]} == source_size, "remap: image is ", image,
            ", but the maps were prepared for a source_size of (", source_size.height, ", ",
            source_size.width, ")");
    return out;
  }

  std::shared_ptr<const image::CompiledMaps> compiled_for(const image::SamplerPlan& plan) const {
    return compiled.get(SourceForm{plan.sampling.dtype, plan.sampling.channels, plan.row_stride},
                        [&] { return std::make_shared<image::CompiledMaps>(maps, plan); });
  }

  Context context;
  Size source_size;
  RemapOptions options;
  Tensor map_x, map_y;
  image::MapViews maps{map_x, map_y};
  image::Flow flow = maps.typical_flow();
  ShapeCache<SourceForm, image::CompiledMaps> compiled{};
};

Tensor remap(const Context& context, const TensorView& image, const TensorView& map_x,
             const TensorView& map_y, const RemapOptions& options) {
  const Size size = image::check_maps(map_x, map_y).size();
  const TensorInfo info = image::check_remap("remap", image.info(), size, options);
  Tensor out = image::new_output(context, info, options);
  remap(context, image, map_x, map_y, options, out);
  return out;
}

void remap(const Context& context, const TensorView& image, const TensorView& map_x,
           const TensorView& map_y, const RemapOptions& options, const MutableView& out) {
  const image::MapViews maps = image::check_maps(map_x, map_y);
  require_output("remap", out, image::check_remap("remap", image.info(), maps.size(), options));
  for (const TensorView* input : {&image, &map_x, &map_y}) require_apart("remap", *input, out);
  if (out.elements() == 0) return;
  image::TiledRemap(context, image, options, maps.typical_flow(), out)
      .run([&](image::Sampler& sampler, int64_t row, Interval columns, std::byte* to) {
        sampler.sample(maps.read(sampler, row, columns), columns.size(), to);
      });
}

Remap::Remap(Context context, const TensorView& map_x, const TensorView& map_y, Size source_size,
             RemapOptions options) {
  image::check_maps(map_x, map_y);
  image::require_size("remap", "source_size", source_size);
  image::require_remap_options("remap", options);
  state_.reset(new State{std::move(context), source_size, std::move(options),
                         image::copy_map(map_x), image::copy_map(map_y)});
}

Result<TensorInfo> Remap::validate(const TensorInfo& image) const {
  return attempt([&] { return state_->check(image); });
}

Tensor Remap::run(const TensorView& image) const {
  Tensor out = image::new_output(state_->context, state_->check(image.info()), state_->options);
  run(image, out);
  return out;
}

void Remap::run(const TensorView& image, const MutableView& out) const {
  require_output("remap", out, state_->check(image.info()));
  require_apart("remap", image, out);
  if (out.elements() == 0) return;
  const image::TiledRemap tiled(state_->context, image, state_->options, state_->flow, out);
  const auto compiled = state_->compiled_for(tiled.plan());
  tiled.run([&](image::Sampler& sampler, int64_t row, Interval columns, std::byte* to) {
    compiled->sample(state_->maps, sampler, row, columns, to);
  });
}

std::string Remap::explain(const TensorInfo& image) const {
  state_->check(image);
  return kernels::explain<kernels::RemapFamily>(
      state_->context, image::sampling_of(image, state_->options.interpolation));
}

TensorView Remap::map_x() const { return state_->map_x; }
TensorView Remap::map_y() const { return state_->map_y; }
Size Remap::source_size() const { return state_->source_size; }
const RemapOptions& Remap::options() const { return state_->options; }

namespace image {

RemapRows::RemapRows(const Remap& remap, const TensorView& image)
    : state_(remap.state()),
      plan_(state_.context, image, state_.options, state_.flow),
      compiled_(state_.compiled_for(plan_)),
      scratch_(plan_.scratch.bytes()),
      sampler_(plan_, image.data(), scratch_.data()) {}

void RemapRows::run(int64_t row, Interval columns, void* to) {
  for (int64_t left = columns.begin; left < columns.end;) {
    const int64_t right = std::min(columns.end, round_up(left + 1, plan_.span));
    compiled_->sample(state_.maps, sampler_, row, {left, right},
                      static_cast<std::byte*>(to) + (left - columns.begin) * plan_.pixel_bytes);
    left = right;
  }
}

}  // namespace image
}  // namespace swath
