#include "kept_files.h"

#include <filesystem>
#include <fstream>

#include "io/file.h"
#include "io/system.h"

namespace swath::cli {
namespace {

namespace fs = std::filesystem;

// A file is known by its inode, or by its full path while it does not exist.
std::string identity_of(const std::string& path) {
  if (const std::optional<std::string> identity = file_identity(path)) return *identity;
  try {
    return name_of(fs::weakly_canonical(fs::absolute(path_of(path))));
  } catch (const std::system_error&) {
    return "";  // what cannot be reached cannot be replaced either
  }
}

// The files that an ONNX file names as its external data. Each name follows the key "location", the
// tag of a value, and the name's length in seven-bit digits. A chance match among the weights would
// only keep one more file.
std::set<std::string> data_files_of(const std::string& model) {
  std::set<std::string> paths;
  const std::string folder = name_of(path_of(model).remove_filename());
  std::ifstream file(model, std::ios::binary);
  for (std::string before_tag; std::getline(file, before_tag, '\x12');) {
    if (!before_tag.ends_with("location")) continue;
    unsigned length = file.get() & 0xff;
    if (length >= 0x80) length = (length & 0x7f) | (file.get() & 0x7f) << 7;
    std::string name(length, ' ');
    // As strings, since on Windows a `path` refuses a chance match that is not UTF-8.
    if (file.read(name.data(), length)) paths.insert(folder + name);
  }
  return paths;
}

}  // namespace

KeptFiles::KeptFiles(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) add(path);
}

void KeptFiles::add(const std::string& path) {
  // Writing to a device or a pipe takes nothing from it.
  if (!path.empty() && !is_device_or_pipe(path)) identities_.insert(identity_of(path));
}

void KeptFiles::add_model(const std::string& path) {
  add(path);
  for (const std::string& data_file : data_files_of(path)) add(data_file);
}

void KeptFiles::check_destination(const std::string& path) const {
  if (identities_.contains(identity_of(path))) {
    throw Error(path + " is an input or an earlier result, so it is left as it is");
  }
  require_writable(path);
}

}  // namespace swath::cli
