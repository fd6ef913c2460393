// Where and how `swath run` saves its results.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "feeds.h"

namespace swath::cli {

class OutputFiles {
 public:
  /// Refuses a destination that cannot take `outputs` results from each of `runs`.
  OutputFiles(const RunArguments& arguments, const std::vector<Files>& runs, size_t outputs);

  /// Returns the file's name. Never replaces one of the inputs, or an earlier result.
  std::string save(const Files& run, const std::string& name, const TensorView& tensor);

 private:
  std::string path_for(const Files& run, std::string name) const;

  const RunArguments& arguments_;
  bool is_folder_;
  bool several_outputs_;
  std::set<std::string> taken_;
};

}  // namespace swath::cli
