#pragma once

#include <string>
#include <vector>

namespace swath::fuzz {

// ONNX files that run, for the seeded test to damage. It has no Python to make them with.
std::vector<std::string> small_models();

// One that adds the float in the file at `location` to "x", giving "y".
std::string model_with_external_data(const std::string& location);

// One that negates "x" within so many Ifs, whose condition is that "x" is above zero.
std::string model_with_nested_branches(int depth);

}  // namespace swath::fuzz
