// Turns an image into what a model's input asks for.
#pragma once

#include <string>

#include "commands.h"

namespace swath::cli {

class ImageInput {
 public:
  /// Accepts any input. If it cannot take an image, `prepare` says so.
  ImageInput(ValueInfo input, const ImageArguments& arguments);

  ImageOptions decoding() const;
  /// `image` was read with `decoding()`.
  Tensor prepare(const Context& context, const TensorView& image) const;
  /// The steps, in one line.
  std::string describe() const;

 private:
  Size size_for(const TensorView& image) const;

  ValueInfo input_;
  ImageArguments arguments_;
  PreprocessOptions options_;
  bool fits_image_ = false;
  bool batched_ = true;
  /// -1 where neither the model nor a flag says.
  Size size_;
};

}  // namespace swath::cli
