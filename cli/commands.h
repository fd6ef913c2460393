// Each command's arguments. main.cc fills them in from the flags, and says what they mean.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/tensor_file.h"
#include "swath/model.h"
#include "swath/preprocess.h"
#include "swath/remap.h"

namespace swath::cli {

struct ModelArguments {
  /// Opens the device.
  ModelOptions with_device() const {
    ModelOptions all = options;
    all.device = Device(device, device_options);
    return all;
  }

  std::string path;
  ModelOptions options;
  std::string device = "cpu";
  DeviceOptions device_options;
};

/// How an image becomes a model's input. What is left empty comes from the model.
struct ImageArguments {
  std::vector<int64_t> size;
  std::optional<Layout> layout;
  Fit fit = Fit::kCrop;
  double crop_fraction = 1;
  Interpolation interpolation = Interpolation::kLinear;
  bool no_antialias = false;
  bool bgr = false;
  std::vector<double> scale, mean, std;
  int64_t max_pixels = kDefaultMaxPixels;
};

struct RunArguments {
  ModelArguments model;
  std::vector<std::string> inputs;
  ImageArguments image;

  std::vector<std::string> tensors;
  std::optional<int64_t> top;
  std::string labels;
  bool softmax = false;

  std::string output;
  std::string format = "npy";
  std::vector<double> range{0, 1};
};

struct BenchArguments {
  ModelArguments model;
  std::vector<std::string> inputs;
  std::vector<std::string> shapes;
  double seconds = 1;
  std::optional<int64_t> runs;
  std::string trace;
};

struct RemapArguments {
  std::string image, output;
  std::string map_x, map_y;
  std::vector<double> camera, distortion;
  LensModel model = LensModel::kPinhole;
  double zoom = 1;
  RemapOptions options;
  int64_t max_pixels = kDefaultMaxPixels;
};

/// Notes it if the precision asked for is not to be had.
Model load_model(const Context& context, const ModelArguments& arguments);

/// Goes on past inputs that fail, and then throws.
void run_command(const Context& context, const RunArguments& arguments, bool json);
void bench_command(const Context& context, const BenchArguments& arguments, bool json);
void inspect_command(const ModelArguments& arguments, bool json);
void kernels_command(const Context& context, bool json);
void remap_command(const Context& context, const RemapArguments& arguments, bool json);

}  // namespace swath::cli
