#include "io/tensor_file.h"

#include <libexif/exif-data.h>

#include <memory>

#include "io/codecs.h"
#include "io/file.h"
#include "io/npy.h"
#include "swath/reorient.h"

namespace swath::cli {
namespace {

// EXIF's number, from 1 (upright) to 8.
int orientation_in(const std::string& exif) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(exif.data()), exif.size()),
      exif_data_unref);
  // The main picture's directory alone: the thumbnail's may differ.
  const ExifEntry* entry =
      data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

Tensor upright(const Decoded& decoded) {
  const int orientation = orientation_in(decoded.exif);
  if (orientation < 2 || orientation > 8) return decoded.pixels;
  return reorient(Context({.threads = 1}), decoded.pixels,
                  static_cast<Reorientation>(orientation - 1));
}

Tensor dense_image(const TensorView& tensor) {
  Shape shape = tensor.shape();
  if (shape.rank() == 2) shape.push_back(1);
  if (shape.rank() != 3 || tensor.elements() == 0 || std::max(shape[0], shape[1]) > INT32_MAX) {
    throw Error(to_string(tensor.info()) + " is not an image; write it to a .npy file");
  }
  Tensor image = Tensor::copy_of(tensor);
  image.reframe(shape, {shape[1] * shape[2], shape[2], 1});
  return image;
}

}  // namespace

TensorFile read_tensor(const std::string& path, const ImageOptions& options) {
  TensorFile result;
  read_file(path, [&](std::FILE* file) {
    switch (peek(file)) {
      case kNpyFirstByte:
        result = {read_npy(file), false};
        break;
      case kJpegFirstByte:
        result = {upright(read_jpeg(file, options)), true};
        break;
      case kPngFirstByte:
        result = {upright(read_png(file, options)), true};
        break;
      case EOF:
        throw Error("the file is empty");
      default:
        throw Error("not a JPEG, PNG or .npy file");
    }
  });
  return result;
}

bool has_tensor_extension(const std::string& path) {
  const std::string extension = extension_of(path);
  return extension == ".npy" || extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

void write_tensor(const std::string& path, const TensorView& tensor,
                  const std::string& stream_format) {
  write_file(path, [&](std::FILE* file) {
    const bool is_named = has_tensor_extension(path);
    if (!is_named && !is_stream(path)) throw Error("the name must end in .npy, .png or .jpg");
    const std::string extension = is_named ? extension_of(path) : "." + stream_format;
    if (extension == ".npy") return write_npy(file, tensor);
    (extension == ".png" ? write_png : write_jpeg)(file, dense_image(tensor));
  });
}

}  // namespace swath::cli
