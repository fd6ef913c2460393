// Keeps compiled programs and tunings in a folder, a file for each. Any number of processes may
// share it.
//
// A file holds a hash of the rest of it, its whole key, a zero byte, and its value. One that is
// damaged, or that has another key, counts as missing.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace swath::opencl {

class DiskCache {
 public:
  // An empty folder keeps nothing. `owner` says what device and driver the entries are for.
  DiskCache(const std::string& folder, std::string owner);

  bool keeps_anything() const { return !folder_.empty(); }
  std::optional<std::string> find(std::string_view key) const;
  // A full or read-only disk costs only time, so it is no error.
  void store(std::string_view key, std::string_view value) const;

 private:
  std::filesystem::path folder_;
  std::string owner_;
};

// 16 hexadecimal digits.
std::string hash_of(std::string_view bytes);

}  // namespace swath::opencl
