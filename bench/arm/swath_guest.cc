// Swath's side of the counts.
#include <swath/model.h>
#include <swath/pooling.h>
#include <swath/preprocess.h>

#include "guest.h"

namespace swath {
namespace {

Tensor read(const std::string& path, const TensorInfo& info) {
  Tensor tensor(info);
  guest::read(path, tensor.data(), info.bytes());
  return tensor;
}

template <class Work>
void count_warm(const Work& work) {
  work();
  guest::count(work);
}

Tensor run_model(const Context& context, const std::string& folder, bool is_layer,
                 std::istream& job) {
  std::string precision;
  job >> precision;
  const Model model =
      Model::load(context, folder + "model.onnx", {.precision = parse<Precision>(precision)});
  const ValueInfo &input = model.inputs()[0], &output = model.outputs()[0];
  const Tensor x = read(folder + "x", input.tensor_info());
  Tensor y(output.tensor_info());
  if (is_layer) {
    // A profile leaves out the copy of the result, which a layer inside a network does not make.
    model.run({{input.name, x}}, {{output.name, y}});
    guest::count([&] { model.profile({{input.name, x}}); });
    return y;
  }
  // A whole run to warm up would double the wait. This one plans, packs and stops at its first
  // step.
  int asked = 0;
  try {
    model.run({{input.name, x}}, {{output.name, y}}, {[&] { return ++asked > 1; }});
  } catch (const Error&) {
    if (asked < 2) throw;
  }
  guest::count([&] { model.run({{input.name, x}}, {{output.name, y}}); });
  return y;
}

Tensor run_pool(const Context& context, const std::string& folder, std::istream& job) {
  int64_t side = 0, channels = 0;
  job >> side >> channels;
  const Tensor x = read(folder + "x", {DType::kFloat32, {1, side, side, channels}});
  const Pool pool(context, PoolKind::kMax,
                  {3, 2, 1, 1, false, IndexKind::kKernel, false, false, Layout::kNHWC});
  Tensor y(pool.validate(x.info()).value());
  const Tensor indices(pool.validate_indices(x.info()).value());
  count_warm([&] { pool.run(x, y, indices); });
  return y;
}

Tensor run_image(const Context& context, const std::string& folder, const std::string& kind,
                 std::istream& job) {
  int64_t height = 0, width = 0, channels = 0;
  Size size;
  job >> height >> width >> channels >> size.height >> size.width;
  if (kind == "nv12") {
    const Tensor frame = read(folder + "x", {DType::kUInt8, {height * 3 / 2, width}});
    const Preprocess preprocess(
        context, size, {.source = PixelFormat::kNv12, .antialias = false, .scale = 1.0F / 255});
    Tensor y(preprocess.validate(frame.info()).value());
    count_warm([&] { preprocess.run(frame, y); });
    return y;
  }
  const TensorInfo map{DType::kFloat32, {height, width}};
  const Tensor image = read(folder + "x", {DType::kUInt8, {height, width, channels}});
  const Tensor map_x = read(folder + "map_x", map), map_y = read(folder + "map_y", map);
  Tensor y(image.info());
  if (kind == "remap") {
    count_warm([&] { remap(context, image, map_x, map_y, {}, y); });
  } else {
    const Remap prepared(context, map_x, map_y, {height, width});
    count_warm([&] { prepared.run(image, y); });
  }
  return y;
}

}  // namespace
}  // namespace swath

int main() {
  return guest::for_each_job(
      [](const std::string& folder, const std::string& kind, std::istream& job) {
        using namespace swath;
        const Context context({.threads = 1});
        const Tensor y = kind == "layer" || kind == "network"
                             ? run_model(context, folder, kind == "layer", job)
                         : kind == "pool" ? run_pool(context, folder, job)
                                          : run_image(context, folder, kind, job);
        guest::write(folder + "Swath.y", y.data(), y.info().bytes());
      });
}
