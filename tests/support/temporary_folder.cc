#include "support/temporary_folder.h"

#include <filesystem>
#include <fstream>
#include <random>

#include "base/check.h"

namespace swath::test {
namespace {

// Not `os::to_path`, so that a fault in that cannot cancel itself out.
std::filesystem::path from_utf8(const std::string& name) {
  return std::u8string(name.begin(), name.end());
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
  const std::u8string parent = (std::filesystem::temp_directory_path() / "").u8string();
  do {
    path_ = text(std::string(parent.begin(), parent.end()), "swath_", std::random_device()());
  } while (!std::filesystem::create_directory(from_utf8(path_)));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(from_utf8(path_), ignored);
}

std::string TemporaryFolder::write(const std::string& name, std::string_view contents) const {
  std::string path = path_ + "/" + name;
  std::filesystem::create_directories(from_utf8(path).parent_path());
  require((std::ofstream(from_utf8(path), std::ios::binary) << contents << std::flush).good(),
          "could not write ", path);
  return path;
}

}  // namespace swath::test
