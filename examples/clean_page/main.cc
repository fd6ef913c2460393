// Straightens and cleans a photographed page, and writes it beside the photo.
//
//   clean_page OUTPUT.png [PHOTO]
#include <algorithm>
#include <cmath>
#include <filesystem>

#include "embedded.h"
#include "geometry.h"
#include "io/console.h"
#include "io/file.h"
#include "io/stopwatch.h"
#include "io/tensor_file.h"
#include "sample_photo.h"
#include "swath/swath.h"

namespace demo {
namespace {

using namespace swath;
using cli::formatted;

// The network learnt letters of 10 to 40 pixels, which a whole page has at about this size.
constexpr int64_t kLongestSide = 1600;
// It halves the picture three times.
constexpr int64_t kSideMultiple = 8;
constexpr int kTimedRuns = 5;

Tensor read_photo(const Context& context, const std::string& path) {
  const cli::TensorFile file =
      cli::read_tensor(path, {.pixels = cli::ImageOptions::Pixels::kGrey8});
  if (!file.is_image) throw Error(path + ": not a JPEG or PNG file");
  const auto [height, width] = fitted(size_of(file.tensor), kLongestSide);
  const auto rounded = [](int64_t side) { return side + (-side & (kSideMultiple - 1)); };
  return resize(context, file.tensor, {rounded(height), rounded(width)}, {.antialias = true});
}

// The network's output as a picture.
Tensor levels_of(const Tensor& output) {
  const Tensor dense = Tensor::copy_of(output);
  Tensor picture({DType::kUInt8, {output.shape()[2], output.shape()[3], 1}});
  std::transform(dense.data<float>(), dense.data<float>() + dense.elements(),
                 picture.data<uint8_t>(), [](float paper) { return std::lrint(255 * paper); });
  return picture;
}

// The fastest of a few runs.
template <class Stage>
std::string milliseconds_for(const Stage& stage) {
  double fastest = INFINITY;
  for (int run = 0; run < kTimedRuns; ++run) {
    const cli::Stopwatch watch;
    stage();
    fastest = std::min(fastest, watch.milliseconds());
  }
  return formatted("%.3f", fastest);
}

// Each layer with its fastest time.
std::vector<LayerProfile> layers_of(const Model& model, Model::Inputs inputs) {
  std::vector<LayerProfile> layers = model.profile(inputs);
  for (int run = 1; run < kTimedRuns; ++run) {
    const std::vector<LayerProfile> next = model.profile(inputs);
    for (size_t i = 0; i < layers.size(); ++i) {
      layers[i].seconds = std::min(layers[i].seconds, next[i].seconds);
    }
  }
  return layers;
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

void clean(const Context& context, const Tensor& photo, const std::string& path) {
  const Size size = size_of(photo);
  const Model cleaner = Model::load(context, cleaner_onnx());
  const Preprocess to_input(
      context, size,
      {.source = PixelFormat::kGray, .target = PixelFormat::kGray, .scale = 1 / 255.0});
  const auto find_ink = [&](const Tensor& image) {
    return levels_of(cleaner.run({{"photo", evaluate(to_input, Frame(image))}}).at("page"));
  };

  // With a calibrated camera the geometry would be known. Here the lines of text give it away.
  const Geometry geometry = find_geometry(context, find_ink(photo));
  const Maps maps = straightening_maps(context, size, geometry);
  const Remap straighten(context, maps.x, maps.y, size,
                         {.interpolation = Interpolation::kCubic, .border = Border::kReplicate});
  const Tensor straight = straighten.run(photo);
  const Tensor page = find_ink(straight);

  cli::write_tensor(path, concat(context, {photo, page}, 1));

  const Tensor input = evaluate(to_input, Frame(straight));
  std::vector<std::vector<std::string>> rows{
      {"ms", "stage", "output", "kernel"},
      {milliseconds_for([&] { straighten.run(photo, straight); }), "Remap",
       to_string(straight.shape()), first_line(straighten.explain(photo.info()))},
      {milliseconds_for([&] { to_input.run(straight, input); }), "Preprocess",
       to_string(input.shape()), first_line(to_input.explain(straight.info()))}};
  for (const LayerProfile& layer : layers_of(cleaner, {{"photo", input}})) {
    rows.push_back({formatted("%.3f", 1e3 * layer.seconds), layer.op, to_string(layer.output.shape),
                    layer.kernel});
  }
  cli::print_table("rlll", rows);
  cli::print(formatted("\nUndid a tilt of %.1f degrees and a lens with k1 = %.3f.",
                       geometry.degrees, geometry.bulge));
  const auto run_network = [&] { cleaner.run({{"photo", input}}); };
  cli::print("The network takes " + milliseconds_for(run_network) + " ms (" +
             cli::describe(context) + ").");
  cli::print("Before and after: " + path);
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) {
  if (argc != 2 && argc != 3) {
    swath::cli::note("usage: clean_page OUTPUT.png [PHOTO]");
    return 2;
  }
  try {
    if (std::error_code absent;
        argc == 3 && std::filesystem::equivalent(swath::cli::path_of(argv[1]),
                                                 swath::cli::path_of(argv[2]), absent)) {
      throw swath::Error(std::string(argv[1]) + " is the photo, so it is left as it is");
    }
    const swath::Context& context = swath::default_context();
    demo::clean(context,
                argc == 3 ? demo::read_photo(context, argv[2]) : demo::sample_photo(context),
                argv[1]);
  } catch (const swath::Error& error) {
    swath::cli::note(std::string("clean_page: ") + error.what());
    return 1;
  }
}
