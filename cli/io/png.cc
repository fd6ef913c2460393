#include <png.h>

#include <vector>

#include "io/codecs.h"

namespace swath::cli {
namespace {

using Pixels = ImageOptions::Pixels;

[[noreturn]] void throw_error(png_structp /*png*/, const char* message) {
  throw Error(std::string("PNG: ") + message);
}

// Warnings are about chunks that do not change the pixels, such as a faulty colour profile.
void ignore_warning(png_structp /*png*/, const char* /*message*/) {}

struct Reader {
  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_error, ignore_warning);
  png_infop info = png_create_info_struct(png);
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }
};

struct Writer {
  png_structp png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_error, ignore_warning);
  png_infop info = png_create_info_struct(png);
  ~Writer() { png_destroy_write_struct(&png, &info); }
};

void read_bytes(png_structp png, png_bytep to, size_t count) {
  auto* file = static_cast<std::FILE*>(png_get_io_ptr(png));
  if (std::fread(to, 1, count, file) != count) throw Error("the file is cut short");
}

std::vector<png_bytep> rows_of(const TensorView& image) {
  std::vector<png_bytep> rows(image.shape()[0]);
  const int64_t row_bytes = image.info().bytes() / image.shape()[0];
  auto* first = static_cast<png_bytep>(const_cast<void*>(image.data()));
  for (size_t y = 0; y < rows.size(); ++y) rows[y] = first + y * row_bytes;
  return rows;
}

void request(png_structp png, Pixels pixels) {
  png_set_expand(png);
  png_set_interlace_handling(png);
  if (pixels == Pixels::kAsStored) return png_set_swap(png);
  png_set_scale_16(png);
  png_set_strip_alpha(png);
  if (pixels == Pixels::kRgb8) return png_set_gray_to_rgb(png);
  // JPEG's weights, on the stored values: a gamma of one keeps libpng from linearising them.
  png_set_gamma(png, 1, 1);
  png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
}

}  // namespace

Decoded read_png(std::FILE* file, const ImageOptions& options) {
  const Reader reader;
  const auto [png, info] = std::pair(reader.png, reader.info);
  png_set_read_fn(png, file, read_bytes);
  png_read_info(png, info);
  const int64_t height = png_get_image_height(png, info);
  const int64_t width = png_get_image_width(png, info);
  require_within_limit(height, width, options);

  request(png, options.pixels);
  png_read_update_info(png, info);
  const DType dtype = png_get_bit_depth(png, info) == 16 ? DType::kUInt16 : DType::kUInt8;
  Decoded decoded{Tensor({dtype, {height, width, png_get_channels(png, info)}})};
  png_read_image(png, rows_of(decoded.pixels).data());
  png_read_end(png, info);

  png_uint_32 length = 0;
  png_bytep tags = nullptr;
  if (png_get_eXIf_1(png, info, &length, &tags) != 0) {
    decoded.exif.append(kExifPrefix).append(tags, tags + length);
  }
  return decoded;
}

void write_png(std::FILE* file, const TensorView& image) {
  constexpr int kTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                            PNG_COLOR_TYPE_RGB_ALPHA};
  const Shape& shape = image.shape();
  if ((image.dtype() != DType::kUInt8 && image.dtype() != DType::kUInt16) || shape[2] > 4) {
    throw Error("the image is " + to_string(image.info()) +
                "; PNG holds uint8 or uint16, with one to four channels");
  }
  const Writer writer;
  png_init_io(writer.png, file);
  png_set_IHDR(writer.png, writer.info, shape[1], shape[0],
               static_cast<int>(8 * size_of(image.dtype())), kTypes[shape[2] - 1],
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_compression_level(writer.png, 3);  // higher levels cost much time and save little
  png_write_info(writer.png, writer.info);
  png_set_swap(writer.png);
  png_write_image(writer.png, rows_of(image).data());
  png_write_end(writer.png, nullptr);
}

}  // namespace swath::cli
