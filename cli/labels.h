// The names of a classifier's classes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace swath::cli {

/// UTF-8 text with one label a line, perhaps beside its class's number; or, in a .json file, a
/// list, an object keyed by index, or a Hugging Face configuration with its `id2label`.
class LabelFile {
 public:
  explicit LabelFile(std::string path);

  /// One for each class, or an error. The count tells which rows are not labels.
  std::vector<std::string> labels_for(int64_t classes) const;

 private:
  std::string path_;
  bool is_json_;
  /// The lines of a text file, or the labels of a JSON one.
  std::vector<std::string> rows_;
};

}  // namespace swath::cli
