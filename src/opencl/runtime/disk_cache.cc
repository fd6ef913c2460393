#include "opencl/runtime/disk_cache.h"

#include <fstream>
#include <iterator>
#include <random>

#include "base/check.h"
#include "os/path.h"

namespace swath::opencl {
namespace {

constexpr size_t kHashDigits = 16;

}  // namespace

// FNV-1a, which unlike std::hash is the same in every build.
std::string hash_of(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  std::string digits;
  for (size_t i = 0; i < kHashDigits; ++i, hash >>= 4) digits += "0123456789abcdef"[hash & 15];
  return digits;
}

DiskCache::DiskCache(const std::string& folder, std::string owner) : owner_(std::move(owner)) {
  if (folder.empty()) return;
  std::error_code error;
  folder_ = std::filesystem::absolute(os::to_path(folder), error);
  if (!error) std::filesystem::create_directories(folder_, error);
  require(!error, "cannot make the cache folder ", folder, ": ", error.message());
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (!keeps_anything()) return {};
  const std::string head = text(owner_, key) + '\0';
  const std::filesystem::path path = folder_ / hash_of(head);
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return {};
  std::ifstream file(path, std::ios::binary);
  const std::string contents(std::istreambuf_iterator<char>(file), {});
  if (contents.size() < kHashDigits) return {};
  const std::string_view rest = std::string_view(contents).substr(kHashDigits);
  if (!rest.starts_with(head) || !contents.starts_with(hash_of(rest))) return {};
  return std::string(rest.substr(head.size()));
}

void DiskCache::store(std::string_view key, std::string_view value) const {
  if (!keeps_anything()) return;
  const std::string head = text(owner_, key) + '\0';
  const std::string rest = text(head, value);
  const std::filesystem::path unfinished =
      folder_ / text(hash_of(head), ".", std::random_device()());
  std::ofstream file(unfinished, std::ios::binary);
  file << hash_of(rest) << rest;
  file.close();
  std::error_code error;
  if (file) std::filesystem::rename(unfinished, folder_ / hash_of(head), error);
  std::filesystem::remove(unfinished, error);
}

}  // namespace swath::opencl
