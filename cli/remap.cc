// swath remap
#include <algorithm>

#include "commands.h"
#include "io/stopwatch.h"
#include "json.h"
#include "kept_files.h"

namespace swath::cli {
namespace {

Lens lens_for(Size size, const RemapArguments& arguments) {
  std::vector<double> camera = arguments.camera;
  if (camera.empty()) {
    const auto focal = static_cast<double>(std::max(size.height, size.width));
    camera = {focal, focal, 0.5 * (size.width - 1), 0.5 * (size.height - 1)};
    note(formatted("assuming --camera %g,%g,%g,%g", focal, focal, camera[2], camera[3]));
  }
  if (camera.size() != 4) throw Error("--camera takes four numbers: FX,FY,CX,CY");
  const auto matrix = [&](double zoom) {
    return Matrix3x3{camera[0] * zoom, 0, camera[2], 0, camera[1] * zoom, camera[3], 0, 0, 1};
  };
  return {matrix(1), arguments.distortion, arguments.model, matrix(arguments.zoom)};
}

Maps maps_for(const Context& context, const TensorView& image, const RemapArguments& arguments) {
  if (!arguments.map_x.empty()) {
    return {read_tensor(arguments.map_x).tensor, read_tensor(arguments.map_y).tensor};
  }
  if (arguments.distortion.empty() && arguments.model == LensModel::kPinhole) {
    throw Error("give either --map-x and --map-y, or a lens's --distortion");
  }
  if (image.rank() < 2) throw Error(to_string(image.info()) + " is not an image");
  const Size size{image.shape()[0], image.shape()[1]};
  return lens_maps(context, size, lens_for(size, arguments));
}

}  // namespace

void remap_command(const Context& context, const RemapArguments& arguments, bool json) {
  KeptFiles({arguments.image, arguments.map_x, arguments.map_y})
      .check_destination(arguments.output);
  const Tensor image = read_tensor(arguments.image, {.max_pixels = arguments.max_pixels}).tensor;
  const Maps maps = maps_for(context, image, arguments);
  const Stopwatch watch;
  const Tensor result = remap(context, image, maps.x, maps.y, arguments.options);
  const double milliseconds = watch.milliseconds();
  write_tensor(arguments.output, result);
  if (json) {
    return print(to_text({{"input", arguments.image},
                          {"file", arguments.output},
                          {"dtype", to_string(result.dtype())},
                          {"shape", sizes_of(result.shape())},
                          {"ms", milliseconds}}));
  }
  print(arguments.output + ": " + to_string(result.info()) +
        formatted(", remapped in %.2f ms", milliseconds));
}

}  // namespace swath::cli
