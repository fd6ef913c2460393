// Swath's paths are strings in UTF-8. On Windows a `path` made straight from a string may take it
// for the user's code page, so these are the only conversions.
#pragma once

#include <filesystem>
#include <string>

namespace swath::os {

// Refuses a zero byte, and on Windows what is not UTF-8. Other systems take any bytes as they are.
std::filesystem::path to_path(const std::string& utf8);

std::string to_utf8(const std::filesystem::path& path);

}  // namespace swath::os
