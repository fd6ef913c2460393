// The names of a classifier's classes.
#pragma once

#include <string>
#include <vector>

namespace swath::cli {

/// UTF-8 text with one label a line; or, in a .json file, a list, an object keyed by index, or a
/// Hugging Face configuration with its `id2label`.
std::vector<std::string> read_labels(const std::string& path);

}  // namespace swath::cli
