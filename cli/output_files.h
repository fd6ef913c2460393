// Where and how `swath run` saves its results.
#pragma once

#include <string>
#include <vector>

#include "feeds.h"
#include "kept_files.h"

namespace swath::cli {

class OutputFiles {
 public:
  /// Refuses a destination that cannot take `outputs` results from each of `runs`.
  OutputFiles(const RunArguments& arguments, const std::vector<Files>& runs, size_t outputs,
              KeptFiles kept);

  /// Returns the file's name. Never replaces one of `kept`, an input or an earlier result.
  std::string save(const Files& run, const std::string& name, const TensorView& tensor);

 private:
  std::string path_for(const Files& run, std::string name) const;

  const RunArguments& arguments_;
  bool is_folder_;
  bool several_outputs_;
  KeptFiles kept_;
};

}  // namespace swath::cli
