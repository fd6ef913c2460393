// A file's contents, read-only, without reading them all.
#pragma once

#include <string>
#include <string_view>

namespace swath::os {

class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return bytes_; }

  // Copies a part of `bytes()` and lets its pages go, so that weights are not resident twice.
  void move_out(std::string_view part, void* to) const;

 private:
  std::string_view bytes_;
};

}  // namespace swath::os
