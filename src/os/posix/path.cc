#include "os/path.h"

#include "swath/error.h"

namespace swath::os {

std::filesystem::path to_path(const std::string& utf8) {
  if (utf8.find('\0') != std::string::npos) throw Error("the path holds a zero byte");
  return utf8;
}

std::string to_utf8(const std::filesystem::path& path) { return path.native(); }

}  // namespace swath::os
