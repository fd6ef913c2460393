#include "io/codecs.h"

// These need <cstdio> first, and this order.
#include <jpeglib.h>

#include <jerror.h>

namespace swath::cli {
namespace {

using Pixels = ImageOptions::Pixels;

// Encoders write about ten. Each scan is a pass over the whole image, and costs only a few bytes.
constexpr int kMostScans = 500;
constexpr int kQuality = 95;

[[noreturn]] void throw_error(j_common_ptr codec) {
  char message[JMSG_LENGTH_MAX];
  codec->err->format_message(codec, message);
  throw Error(message);
}

// libjpeg only warns when it makes up pixels. Its other warnings are common in cameras' files.
void throw_if_pixels_are_lost(j_common_ptr codec, int /*level*/) {
  switch (codec->err->msg_code) {
    case JWRN_JPEG_EOF:
    case JWRN_HIT_MARKER:
    case JWRN_HUFF_BAD_CODE:
    case JWRN_ARITH_BAD_CODE:
    case JWRN_MUST_RESYNC:
      throw_error(codec);
  }
}

void limit_scans(j_common_ptr codec) {
  if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number > kMostScans) {
    throw Error("the JPEG has more than " + std::to_string(kMostScans) + " scans");
  }
}

template <class State>
struct Codec : State {
  Codec() : State{} {
    this->err = jpeg_std_error(&errors);
    errors.error_exit = throw_error;
    errors.emit_message = throw_if_pixels_are_lost;
  }
  Codec(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<State*>(this))); }

  jpeg_error_mgr errors{};
};

// Editors store the four inks inverted, so a colour is the light that both its ink and black let
// by.
Tensor from_cmyk(const Tensor& cmyk, bool grey) {
  Tensor image({DType::kUInt8, {cmyk.shape()[0], cmyk.shape()[1], grey ? 1 : 3}});
  uint8_t* to = image.data<uint8_t>();
  const uint8_t* ink = cmyk.data<uint8_t>();
  for (const uint8_t* end = ink + cmyk.elements(); ink != end; ink += 4) {
    const auto darkened = [&](int light) { return (light * ink[3] + 127) / 255; };
    if (grey) {
      *to++ = darkened((299 * ink[0] + 587 * ink[1] + 114 * ink[2] + 500) / 1000);
    } else {
      for (int channel = 0; channel < 3; ++channel) *to++ = darkened(ink[channel]);
    }
  }
  return image;
}

std::string exif_of(const jpeg_decompress_struct& jpeg) {
  for (auto* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view bytes(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (bytes.starts_with(kExifPrefix)) return std::string(bytes);
  }
  return {};
}

}  // namespace

Decoded read_jpeg(std::FILE* file, const ImageOptions& options) {
  Codec<jpeg_decompress_struct> jpeg;
  jpeg_create_decompress(&jpeg);
  jpeg_progress_mgr progress{.progress_monitor = limit_scans};
  jpeg.progress = &progress;
  jpeg_stdio_src(&jpeg, file);
  jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xffff);
  jpeg_read_header(&jpeg, TRUE);
  require_within_limit(jpeg.image_height, jpeg.image_width, options);

  const bool cmyk = jpeg.out_color_space == JCS_CMYK;
  if (!cmyk && options.pixels != Pixels::kAsStored) {
    jpeg.out_color_space = options.pixels == Pixels::kGrey8 ? JCS_GRAYSCALE : JCS_RGB;
  }
  jpeg_start_decompress(&jpeg);
  const Tensor image(
      {DType::kUInt8, {jpeg.output_height, jpeg.output_width, jpeg.output_components}});
  while (jpeg.output_scanline < jpeg.output_height) {
    JSAMPROW row = image.data<uint8_t>() + jpeg.output_scanline * image.strides()[0];
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  return {cmyk ? from_cmyk(image, options.pixels == Pixels::kGrey8) : image, exif_of(jpeg)};
}

void write_jpeg(std::FILE* file, const TensorView& image) {
  const int64_t channels = image.shape()[2];
  if (image.dtype() != DType::kUInt8 || (channels != 1 && channels != 3)) {
    throw Error("the image is " + to_string(image.info()) + "; JPEG holds uint8, grey or RGB");
  }
  Codec<jpeg_compress_struct> jpeg;
  jpeg_create_compress(&jpeg);
  jpeg_stdio_dest(&jpeg, file);
  jpeg.image_height = image.shape()[0];
  jpeg.image_width = image.shape()[1];
  jpeg.input_components = static_cast<int>(channels);
  jpeg.in_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, kQuality, TRUE);
  jpeg_start_compress(&jpeg, TRUE);
  while (jpeg.next_scanline < jpeg.image_height) {
    auto* row = const_cast<JSAMPROW>(image.data<uint8_t>() +
                                     jpeg.next_scanline * image.shape()[1] * channels);
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
}

}  // namespace swath::cli
