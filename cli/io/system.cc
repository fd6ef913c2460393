#include "io/system.h"

#if defined(_WIN32)
#include <fcntl.h>
#include <io.h>
#include <windows.h>
#else
#include <sys/stat.h>
#include <unistd.h>
#endif

#include <atomic>
#include <csignal>
#include <filesystem>
#include <memory>

namespace swath::cli {
namespace {

std::atomic<const char*> unfinished_file = nullptr;

bool write_bytes(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

}  // namespace

#if defined(_WIN32)
namespace {

HANDLE handle_of(std::FILE* stream) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
}

// Without the right to read or write, which another program may have kept to itself.
std::shared_ptr<void> look_at(const std::string& path) {
  HANDLE file = CreateFileA(path.c_str(), 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                            nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return file == INVALID_HANDLE_VALUE ? nullptr : std::shared_ptr<void>(file, CloseHandle);
}

// Where devices and pipes live. Opening a pipe in order to ask would take a client's place.
std::string device_name_of(const std::string& path) {
  char full[MAX_PATH] = {};
  GetFullPathNameA(path.c_str(), sizeof full, full, nullptr);
  const std::string_view name(full), prefix = R"(\\.\)";
  const bool is_on_a_drive = name.find(':') != name.npos;
  return std::string(name.starts_with(prefix) && !is_on_a_drive ? name.substr(prefix.size()) : "");
}

std::optional<std::string> identity_of(HANDLE file) {
  BY_HANDLE_FILE_INFORMATION status;
  if (GetFileType(file) != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &status)) return {};
  return std::to_string(status.dwVolumeSerialNumber) + ":" + std::to_string(status.nFileIndexHigh) +
         ":" + std::to_string(status.nFileIndexLow);
}

}  // namespace

std::optional<std::string> file_identity(const std::string& path) {
  return is_device_or_pipe(path) ? std::nullopt : identity_of(look_at(path).get());
}

std::optional<int64_t> size_of_file(std::FILE* file) {
  if (GetFileType(handle_of(file)) != FILE_TYPE_DISK) return std::nullopt;
  return _filelengthi64(_fileno(file));
}

bool is_standard_output(const std::string& path) {
  const std::optional<std::string> output = identity_of(handle_of(stdout));
  return output && output == file_identity(path);
}

bool is_device(const std::string& path) {
  const std::string name = device_name_of(path);
  return !name.empty() && name.find('\\') == name.npos;
}

bool is_device_or_pipe(const std::string& path) { return !device_name_of(path).empty(); }

bool may_write(const std::string& path) { return _access(path.c_str(), 2) == 0; }

// The C library that MinGW uses has no "x" mode. The file may be removed while it is open.
std::FILE* create_file(const std::string& path) {
  HANDLE file = CreateFileA(path.c_str(), GENERIC_WRITE, FILE_SHARE_DELETE, nullptr, CREATE_NEW,
                            FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE) {
    throw std::filesystem::filesystem_error(
        "", std::error_code(static_cast<int>(GetLastError()), std::system_category()));
  }
  return _fdopen(_open_osfhandle(reinterpret_cast<intptr_t>(file), _O_WRONLY), "wb");
}

std::FILE* duplicate_standard_output() {
  const int copy = _dup(_fileno(stdout));
  return copy < 0 || _setmode(copy, _O_BINARY) < 0 ? nullptr : _fdopen(copy, "wb");
}

void remove_if_stopped(const char* path) {
  unfinished_file = path;
  static const PHANDLER_ROUTINE remove = [](DWORD /*event*/) -> BOOL {
    if (const char* file = unfinished_file) DeleteFileA(file);
    return FALSE;  // so that the process still ends
  };
  SetConsoleCtrlHandler(remove, path != nullptr);
}

int process_number() { return static_cast<int>(GetCurrentProcessId()); }

bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) != 0;
}

// A console has a code page of its own, so it gets UTF-16.
bool write_text(std::FILE* stream, std::string_view text) {
  HANDLE console = handle_of(stream);
  DWORD mode = 0, written = 0;
  if (!GetConsoleMode(console, &mode)) return write_bytes(stream, text);
  std::wstring wide(text.size(), L' ');
  const auto size = static_cast<int>(text.size());
  const int length = MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size);
  SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  const bool succeeded = WriteConsoleW(console, wide.data(), length, &written, nullptr) != 0;
  SetConsoleMode(console, mode);
  return succeeded;
}
#else
namespace {

std::string identity_in(const struct stat& status) {
  return std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino);
}

void remove_and_stop(int signal) {
  if (const char* path = unfinished_file) unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

std::optional<std::string> file_identity(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return identity_in(status);
}

std::optional<int64_t> size_of_file(std::FILE* file) {
  struct stat status {};
  if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

bool is_standard_output(const std::string& path) {
  struct stat output {};
  return fstat(STDOUT_FILENO, &output) == 0 && file_identity(path) == identity_in(output);
}

bool is_device(const std::string& path) { return std::filesystem::is_character_file(path); }

bool is_device_or_pipe(const std::string& path) {
  std::error_code unreachable;
  return std::filesystem::is_other(path, unreachable);
}

bool may_write(const std::string& path) { return access(path.c_str(), W_OK) == 0; }

std::FILE* create_file(const std::string& path) { return std::fopen(path.c_str(), "wbx"); }

std::FILE* duplicate_standard_output() { return fdopen(dup(STDOUT_FILENO), "wb"); }

void remove_if_stopped(const char* path) {
  unfinished_file = path;
  if (path == nullptr) return;
  for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGXFSZ}) {
    if (std::signal(signal, remove_and_stop) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

int process_number() { return getpid(); }

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

bool write_text(std::FILE* stream, std::string_view text) { return write_bytes(stream, text); }
#endif

}  // namespace swath::cli
