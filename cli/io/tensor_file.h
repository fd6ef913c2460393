// Images and arrays on disk: JPEG, PNG and .npy.
#pragma once

#include <cstdint>
#include <string>

#include "swath/tensor.h"

namespace swath::cli {

/// A few bytes can claim any size, so a larger image is refused before it is decoded.
inline constexpr int64_t kDefaultMaxPixels = int64_t{1} << 28;

struct ImageOptions {
  enum class Pixels : uint8_t {
    kAsStored,  ///< one to four channels of 8 or 16 bits; a palette is expanded
    kRgb8,      ///< any alpha is dropped, as the loaders that networks are trained with do
    kGrey8,
  };

  Pixels pixels = Pixels::kAsStored;
  int64_t max_pixels = kDefaultMaxPixels;
};

struct TensorFile {
  Tensor tensor;
  /// An image is [height, width, channels], and turned upright as its EXIF orientation says.
  bool is_image = false;
};

/// The format is told from the contents, whatever the name.
TensorFile read_tensor(const std::string& path, const ImageOptions& options = {});

/// Whether `path` ends in .npy, .png, .jpg or .jpeg.
bool has_tensor_extension(const std::string& path);

/// In the format that the name's extension says. An image is [height, width] or
/// [height, width, channels]. PNG holds uint8 or uint16; JPEG holds uint8 without alpha.
/// A device or a pipe whose name does not say gets `stream_format`.
void write_tensor(const std::string& path, const TensorView& tensor,
                  const std::string& stream_format = "npy");

}  // namespace swath::cli
