#include "os/mapped_file.h"

#include <cstring>

#include "os/path.h"
#include "os/windows/api.h"
#include "swath/error.h"

namespace swath::os {
namespace {

struct Handle {
  ~Handle() {
    if (is_open()) CloseHandle(value);
  }
  bool is_open() const { return value != nullptr && value != INVALID_HANDLE_VALUE; }
  HANDLE value;
};

[[noreturn]] void fail_to_read(const std::string& path, const std::string& reason = last_error()) {
  throw Error("cannot read " + path + ": " + reason);
}

// Unless a program opts out, Windows takes a path of MAX_PATH or more only in its "\\?\" form.
std::wstring of_any_length(const std::wstring& path) {
  const DWORD needed = GetFullPathNameW(path.c_str(), 0, nullptr, nullptr);
  if (needed <= MAX_PATH) return path;
  std::wstring full(needed, L'\0');
  full.resize(GetFullPathNameW(path.c_str(), needed, full.data(), nullptr));
  if (full.starts_with(LR"(\\?\)") || full.starts_with(LR"(\\.\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  const std::wstring name = of_any_length(to_path(path).native());
  // The last flag lets a folder be opened, so that the error can say what it is.
  const Handle file{CreateFileW(name.c_str(), GENERIC_READ,
                                FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr)};
  if (!file.is_open()) fail_to_read(path);
  if (GetFileType(file.value) != FILE_TYPE_DISK) fail_to_read(path, "it is not a regular file");
  BY_HANDLE_FILE_INFORMATION status;
  if (!GetFileInformationByHandle(file.value, &status)) fail_to_read(path);
  if (status.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) fail_to_read(path, "it is a folder");
  const size_t size = size_t{status.nFileSizeHigh} << 32 | status.nFileSizeLow;
  if (size == 0) return;
  const Handle mapping{CreateFileMappingW(file.value, nullptr, PAGE_READONLY, 0, 0, nullptr)};
  if (!mapping.is_open()) fail_to_read(path);
  const void* memory = MapViewOfFile(mapping.value, FILE_MAP_READ, 0, 0, size);
  if (memory == nullptr) fail_to_read(path);
  bytes_ = {static_cast<const char*>(memory), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) UnmapViewOfFile(bytes_.data());
}

void MappedFile::move_out(std::string_view part, void* to) const {
  std::memcpy(to, part.data(), part.size());
  // Unlocking pages that are not locked takes them out of the working set.
  if (part.size() >= kPageBytes) VirtualUnlock(const_cast<char*>(part.data()), part.size());
}

}  // namespace swath::os
