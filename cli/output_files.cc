#include "output_files.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <filesystem>

#include "io/console.h"
#include "io/file.h"
#include "io/numbers.h"
#include "io/system.h"

namespace swath::cli {
namespace {

namespace fs = std::filesystem;

// Without the batch axis, and with the channels last.
TensorView pixels_of(TensorView tensor) {
  const Shape shape = tensor.shape();
  const Strides strides = tensor.strides();
  const auto keep = [&](int y, int x, int c) {
    tensor.reframe({shape[y], shape[x], shape[c]}, {strides[y], strides[x], strides[c]});
    return tensor;
  };
  const auto could_be_channels = [](int64_t size) { return size == 1 || size == 3 || size == 4; };
  if (shape.rank() == 2) return tensor;
  if (shape.rank() == 3 || (shape.rank() == 4 && shape[0] == 1)) {
    const int first = shape.rank() - 3;
    if (could_be_channels(shape[first])) return keep(first + 1, first + 2, first);
    if (could_be_channels(shape.back())) return keep(first, first + 1, first + 2);
  }
  throw Error(to_string(tensor.info()) + " is not one image; write it to a .npy file");
}

// Integers, such as a map of classes, keep their values.
Tensor as_image(const TensorView& tensor, const std::vector<double>& range) {
  const TensorView pixels = pixels_of(tensor);
  if (pixels.dtype() == DType::kUInt8 || pixels.dtype() == DType::kUInt16) {
    return Tensor::copy_of(pixels);
  }
  const bool scaled = is_real(pixels.dtype()) || pixels.dtype() == DType::kBool;
  const auto [black, white] = scaled ? std::pair(range[0], range[1]) : std::pair(0.0, 255.0);
  std::vector<double> levels = numbers_in(pixels);
  int64_t clipped = 0;
  for (double& level : levels) {
    const double exact = std::nearbyint((level - black) * 255 / (white - black));
    level = exact > 0 ? std::min(exact, 255.0) : 0;
    clipped += level != exact ? 1 : 0;
  }
  if (clipped > 0) {
    note(formatted("clipped %" PRId64 " of %zu values that are not between %g and %g%s", clipped,
                   levels.size(), black, white, scaled ? "; see --range" : ""));
  }
  return tensor_of({DType::kUInt8, pixels.shape()}, levels);
}

bool names_a_folder(const std::string& path) {
  return !is_stream(path) && (fs::is_directory(path_of(path)) || extension_of(path).empty());
}

}  // namespace

OutputFiles::OutputFiles(const RunArguments& arguments, const std::vector<Files>& runs,
                         size_t outputs, KeptFiles kept)
    : arguments_(arguments),
      is_folder_(names_a_folder(arguments.output)),
      several_outputs_(outputs > 1),
      kept_(std::move(kept)) {
  const std::vector<double>& range = arguments.range;
  if (range.size() != 2 || !std::isnormal(range[1] - range[0])) {
    throw Error("--range takes two different numbers: LOW,HIGH");
  }
  for (const Files& run : runs) {
    for (const auto& [name, path] : run) kept_.add(path);
  }
  const std::string& path = arguments.output;
  if (is_folder_) {
    std::error_code error;
    fs::create_directories(path_of(path), error);
    if (error) throw Error("cannot make the folder " + path + ": " + error.message());
    return;
  }
  if (!has_tensor_extension(path) && !is_stream(path)) {
    throw Error("--output is " + path + "; give a .npy, .png or .jpg file, or a folder");
  }
  // A device, such as /dev/null, takes any number of results.
  if (is_device(path)) return;
  if (runs.size() > 1) throw Error("there are several input files, so --output must be a folder");
  if (several_outputs_) {
    throw Error("there are several outputs: make --output a folder, or choose one with --tensor");
  }
  kept_.check_destination(path);
}

std::string OutputFiles::path_for(const Files& run, std::string name) const {
  if (!is_folder_) return arguments_.output;
  // A tensor's name comes from the model, and may hold slashes.
  std::replace_if(
      name.begin(), name.end(),
      [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0 && c != '-'; }, '_');
  std::vector<std::string> parts;
  if (run.size() == 1) parts.push_back(name_of(path_of(run.begin()->second).stem()));
  if (run.size() != 1 || several_outputs_) parts.push_back(name);
  return name_of(path_of(arguments_.output) /
                 path_of(joined(parts, ".") + "." + arguments_.format));
}

std::string OutputFiles::save(const Files& run, const std::string& name, const TensorView& tensor) {
  std::string path = path_for(run, name);
  kept_.check_destination(path);
  const bool is_array =
      has_tensor_extension(path) ? extension_of(path) == ".npy" : arguments_.format == "npy";
  if (is_array) {
    write_tensor(path, tensor);
  } else {
    write_tensor(path, as_image(tensor, arguments_.range), arguments_.format);
  }
  kept_.add(path);
  return path;
}

}  // namespace swath::cli
