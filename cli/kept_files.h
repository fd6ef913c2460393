// Keeps a command from writing over what it reads.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace swath::cli {

/// Files that must stay as they are, under whatever name or link they are reached.
class KeptFiles {
 public:
  explicit KeptFiles(const std::vector<std::string>& paths = {});

  void add(const std::string& path);

  /// Adds an ONNX file, and the files that hold its external data.
  void add_model(const std::string& path);

  /// Refuses one of these files, and one that cannot be written.
  void check_destination(const std::string& path) const;

 private:
  std::set<std::string> identities_;
};

}  // namespace swath::cli
