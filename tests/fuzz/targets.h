// The fuzz targets, which libFuzzer and the seeded tests share. Each takes any bytes, and says
// whether they led to an answer rather than an `Error`. Any other ending is a fault.
#pragma once

#include <string_view>

namespace swath::fuzz {

// Loads an ONNX file under tight limits, and runs it on inputs like those that it declares.
bool model(std::string_view bytes);

// Reads a .npy file, and writes it out again.
bool npy(std::string_view bytes);

// The bytes choose a public operator, its options and its inputs.
bool operators(std::string_view bytes);

}  // namespace swath::fuzz
