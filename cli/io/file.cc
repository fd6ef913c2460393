#include "io/file.h"

#include <unistd.h>

#include <atomic>
#include <cctype>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <memory>

namespace swath::cli {
namespace {

namespace fs = std::filesystem;

void require_success(bool succeeded) {
  if (!succeeded) throw Error(std::strerror(errno));
}

void with_file(const fs::path& path, const char* mode, const std::function<void(std::FILE*)>& use) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), mode));
  require_success(file != nullptr);
  try {
    use(file.get());
  } catch (const Error&) {
    // The system's reason, such as a full disk, says more than a codec's "write error".
    if (std::ferror(file.get()) == 0) throw;
  }
  require_success(std::ferror(file.get()) == 0);
  require_success(std::fclose(file.release()) == 0);
}

// A file beside `target` that is removed on the way out, by an exception or by a signal.
class Draft {
 public:
  explicit Draft(const fs::path& target)
      : path_(target.parent_path() / (".swath-" + std::to_string(getpid()) + ".partial")) {
    current = path_.c_str();
    for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGXFSZ}) {
      if (std::signal(signal, remove_and_stop) == SIG_IGN) std::signal(signal, SIG_IGN);
    }
  }
  Draft(const Draft&) = delete;
  ~Draft() {
    unlink(path_.c_str());
    current = nullptr;
  }

  const fs::path& path() const { return path_; }

 private:
  static void remove_and_stop(int signal) {
    if (const char* path = current) unlink(path);
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  static inline std::atomic<const char*> current = nullptr;

  fs::path path_;
};

}  // namespace

void read_file(const std::string& path, const std::function<void(std::FILE*)>& read) {
  try {
    with_file(path, "rb", read);
  } catch (const Error& error) {
    throw Error(path + ": " + error.what());
  }
}

void write_file(const std::string& path, const std::function<void(std::FILE*)>& write) {
  try {
    // A pipe or a device must be written to, not replaced.
    if (fs::exists(path) && !fs::is_regular_file(path)) return with_file(path, "wb", write);
    const fs::path target = fs::weakly_canonical(path);
    const Draft draft(target);
    with_file(draft.path(), "wbx", write);
    if (fs::exists(target)) fs::permissions(draft.path(), fs::status(target).permissions());
    require_success(std::rename(draft.path().c_str(), target.c_str()) == 0);
  } catch (const std::runtime_error& error) {
    throw Error("cannot write " + path + ": " + error.what());
  }
}

int peek(std::FILE* file) { return std::ungetc(std::getc(file), file); }

std::string extension_of(const std::string& path) {
  std::string extension = fs::path(path).extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

}  // namespace swath::cli
