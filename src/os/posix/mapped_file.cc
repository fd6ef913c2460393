#include "os/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "os/path.h"
#include "swath/error.h"

namespace swath::os {
namespace {

struct Descriptor {
  ~Descriptor() {
    if (number >= 0) close(number);
  }
  int number;
};

[[noreturn]] void fail_to_read(const std::string& path,
                               const std::string& reason = std::generic_category().message(errno)) {
  throw Error("cannot read " + path + ": " + reason);
}

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  // Opening a pipe would otherwise wait for a writer.
  const Descriptor file{open(to_path(path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status {};
  if (file.number < 0 || fstat(file.number, &status) != 0) fail_to_read(path);
  if (S_ISDIR(status.st_mode)) fail_to_read(path, "it is a folder");
  if (!S_ISREG(status.st_mode)) fail_to_read(path, "it is not a regular file");
  if (status.st_size == 0) return;
  if (!std::in_range<ptrdiff_t>(status.st_size)) fail_to_read(path, "it is too large to address");
  const void* memory = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.number, 0);
  if (memory == MAP_FAILED) fail_to_read(path);
  bytes_ = {static_cast<const char*>(memory), static_cast<size_t>(status.st_size)};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::move_out(std::string_view part, void* to) const {
  std::memcpy(to, part.data(), part.size());
  if (part.size() < static_cast<size_t>(sysconf(_SC_PAGESIZE))) return;
  // Reading one page may map up to a huge page's worth around it, of parts that were moved before.
  constexpr size_t kMappedAtOnce = 2 << 20;
  const size_t lead = (part.data() - bytes_.data()) % kMappedAtOnce;
  madvise(const_cast<char*>(part.data()) - lead, lead + part.size(), MADV_DONTNEED);
}

}  // namespace swath::os
