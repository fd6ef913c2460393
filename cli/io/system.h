// What the command needs of the operating system, beyond standard C++. Paths are in UTF-8: on
// Windows, windows.manifest makes that the code page of the arguments and of the C library.
#pragma once

#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

namespace swath::cli {

/// The same for all the names and links of one file. Absent if there is no such file.
std::optional<std::string> file_identity(const std::string& path);

/// Absent unless it is a regular file.
std::optional<int64_t> size_of_file(std::FILE* file);

/// Whether standard output goes to this file.
bool is_standard_output(const std::string& path);

/// Such as /dev/null, or NUL on Windows.
bool is_device(const std::string& path);

bool is_device_or_pipe(const std::string& path);

/// If not, `errno` says why.
bool may_write(const std::string& path);

/// Opens a file that must not exist yet. A failure is null and `errno`, or a `filesystem_error`.
std::FILE* create_file(const std::string& path);

/// Another stream to standard output, for bytes and not text.
std::FILE* duplicate_standard_output();

/// Removes `path` if a signal stops the process, until this is called again. Null for no file.
void remove_if_stopped(const char* path);

int process_number();

bool is_terminal(std::FILE* stream);

/// Writes UTF-8 and ANSI escapes, and flushes them. False if that fails.
bool write_text(std::FILE* stream, std::string_view text);

}  // namespace swath::cli
