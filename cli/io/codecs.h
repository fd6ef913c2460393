// JPEG and PNG through libjpeg and libpng. Their error callbacks must not return; here they throw.
#pragma once

#include <cstdio>
#include <string>

#include "io/tensor_file.h"

namespace swath::cli {

inline constexpr int kJpegFirstByte = 0xff;
inline constexpr int kPngFirstByte = 0x89;
inline constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

struct Decoded {
  /// [height, width, channels], as stored.
  Tensor pixels;
  /// `kExifPrefix` and the tags, or empty.
  std::string exif;
};

Decoded read_jpeg(std::FILE* file, const ImageOptions& options);
Decoded read_png(std::FILE* file, const ImageOptions& options);

/// `image` is dense, [height, width, channels].
void write_jpeg(std::FILE* file, const TensorView& image);
void write_png(std::FILE* file, const TensorView& image);

inline void require_within_limit(int64_t height, int64_t width, const ImageOptions& options) {
  if (height * width <= options.max_pixels) return;
  throw Error("the image is " + std::to_string(height) + " x " + std::to_string(width) +
              ", which is over the limit of " + std::to_string(options.max_pixels) +
              " pixels (--max-pixels)");
}

}  // namespace swath::cli
