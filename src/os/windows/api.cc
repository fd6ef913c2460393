#include "os/windows/api.h"

#include "os/path.h"

namespace swath::os {

std::string last_error() {
  const DWORD code = GetLastError();
  wchar_t words[512];
  const DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS,
                                      nullptr, code, 0, words, std::size(words), nullptr);
  if (length == 0) return "error " + std::to_string(code);
  std::string text = to_utf8(std::wstring(words, length));
  return text.erase(text.find_last_not_of(". \r\n") + 1);
}

void stay_loaded() {
  static const wchar_t within_the_module = 0;
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     &within_the_module, &module);
}

}  // namespace swath::os
