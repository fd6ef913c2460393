#include "os/path.h"

#include "os/windows/api.h"
#include "swath/error.h"

namespace swath::os {

std::filesystem::path to_path(const std::string& utf8) {
  if (utf8.find('\0') != std::string::npos) throw Error("the path holds a zero byte");
  // No character has more units in UTF-16 than bytes in UTF-8.
  std::wstring wide(utf8.size() + 1, L'\0');
  const int length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, utf8.c_str(), -1,
                                         wide.data(), static_cast<int>(wide.size()));
  if (length == 0) throw Error("the path is not UTF-8: " + utf8);
  return wide.erase(length - 1);
}

std::string to_utf8(const std::filesystem::path& path) {
  std::string utf8(3 * path.native().size() + 1, '\0');
  WideCharToMultiByte(CP_UTF8, 0, path.c_str(), -1, utf8.data(), static_cast<int>(utf8.size()),
                      nullptr, nullptr);
  return utf8.erase(utf8.find('\0'));
}

}  // namespace swath::os
