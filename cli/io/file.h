// Opening files, and writing them whole or not at all. Failures are `swath::Error`s.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <string>

#include "swath/error.h"

namespace swath::cli {

/// Names are in UTF-8. On Windows, a `path` that is made straight from a string garbles them.
std::filesystem::path path_of(const std::string& name);
std::string name_of(const std::filesystem::path& path);

/// Hands the open file to `read`, and puts `path` before the message of any error.
void read_file(const std::string& path, const std::function<void(std::FILE*)>& read);

/// Whether `path` is a device, a pipe or standard output, which are written to and not replaced.
bool is_stream(const std::string& path);

/// Refuses a folder, a read-only file, and a file in a folder that does not exist.
void require_writable(const std::string& path);

/// Hands a new file to `write`, which takes the place of `path` only once it is complete.
void write_file(const std::string& path, const std::function<void(std::FILE*)>& write);

/// The next byte, which stays unread, or EOF.
int peek(std::FILE* file);

/// In lower case, with its dot.
std::string extension_of(const std::string& path);

}  // namespace swath::cli
