#pragma once

#include <string>
#include <vector>

namespace swath::fuzz {

// ONNX files that run, for the seeded test to damage. It has no Python to make them with.
std::vector<std::string> small_models();

}  // namespace swath::fuzz
