// Windows's own interface, and the helpers that its ways call for.
#pragma once

#if !defined(NOMINMAX)
#define NOMINMAX
#endif
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <string>

namespace swath::os {

inline constexpr size_t kPageBytes = 4096;

// What `GetLastError` says, in UTF-8.
std::string last_error();

// Keeps the DLL that holds Swath until the process ends. `FreeLibrary` would otherwise run its
// destructors under the loader's lock, which a thread needs in order to end and be joined.
void stay_loaded();

// A function of one of the system's DLLs that MinGW's headers lack. Null if this Windows does too.
template <class Function>
Function* system_function(const wchar_t* library, const char* name) {
  return reinterpret_cast<Function*>(
      reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(library), name)));
}

}  // namespace swath::os
