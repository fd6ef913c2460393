// Files that train.py made, built into the program.
#pragma once

#include <cstddef>
#include <span>

namespace demo {

/// The network, as ONNX.
std::span<const std::byte> cleaner_onnx();
/// A clean page of text.
std::span<const std::byte> page_png();

}  // namespace demo
