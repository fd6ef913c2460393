// Keeps a command from writing over what it reads.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace swath::cli {

/// Files that must stay as they are, under whatever name or link they are reached.
class KeptFiles {
 public:
  explicit KeptFiles(const std::vector<std::string>& paths);

  void add(const std::string& path);

  /// Refuses one of these files, and one that cannot be written.
  void check_destination(const std::string& path) const;

 private:
  std::set<std::string> identities_;
};

/// The files that an ONNX file names as its external data.
std::vector<std::string> data_files_of(const std::string& model);

}  // namespace swath::cli
