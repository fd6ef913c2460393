#include "io/file.h"

#include <cctype>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <memory>

#include "io/system.h"

namespace swath::cli {
namespace {

namespace fs = std::filesystem;

void require_success(bool succeeded) {
  if (!succeeded) throw Error(std::strerror(errno));
}

// Takes what `fopen` returned, and closes it.
void with_file(std::FILE* opened, const std::function<void(std::FILE*)>& use) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  std::unique_ptr<std::FILE, decltype(close)> file(opened);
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

// Puts the file's name in front of any error.
void writing(const std::string& path, const std::function<void()>& work) {
  try {
    work();
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot write " + path + ": " + error.code().message());
  } catch (const Error& error) {
    throw Error("cannot write " + path + ": " + error.what());
  }
}

// A file beside `target` that is removed on the way out, by an exception or by a signal.
class Draft {
 public:
  explicit Draft(const fs::path& target)
      : path_(name_of(target.parent_path() /
                      (".swath-" + std::to_string(process_number()) + ".partial"))) {
    remove_if_stopped(path_.c_str());
  }
  Draft(const Draft&) = delete;
  ~Draft() {
    std::remove(path_.c_str());
    remove_if_stopped(nullptr);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace

fs::path path_of(const std::string& name) { return std::u8string(name.begin(), name.end()); }

std::string name_of(const fs::path& path) {
  const std::u8string name = path.u8string();
  return {name.begin(), name.end()};
}

void read_file(const std::string& path, const std::function<void(std::FILE*)>& read) {
  try {
    with_file(std::fopen(path.c_str(), "rb"), read);
  } catch (const Error& error) {
    throw Error(path + ": " + error.what());
  }
}

bool is_stream(const std::string& path) {
  return is_device_or_pipe(path) || is_standard_output(path);
}

void require_writable(const std::string& path) {
  if (is_standard_output(path)) return;
  writing(path, [&] {
    // Windows has no status for its devices and pipes.
    if (is_device_or_pipe(path) && !file_identity(path)) return;
    const fs::file_status status = fs::status(path_of(path));
    if (fs::is_directory(status)) throw Error("it is a folder");
    if (!fs::exists(status)) {
      if (!fs::is_directory(fs::absolute(path_of(path)).parent_path()))
        throw Error("there is no such folder");
      return;
    }
    // Renaming ignores a file's mode, and so does root.
    using enum fs::perms;
    if ((status.permissions() & (owner_write | group_write | others_write)) == none) {
      throw Error("it is read-only");
    }
    require_success(may_write(path));
  });
}

void write_file(const std::string& path, const std::function<void(std::FILE*)>& write) {
  require_writable(path);
  writing(path, [&] {
    // Opening it again would empty a log that it appends to.
    if (is_standard_output(path)) return with_file(duplicate_standard_output(), write);
    if (is_stream(path)) return with_file(std::fopen(path.c_str(), "wb"), write);
    const fs::path target = fs::weakly_canonical(path_of(path));
    const Draft draft(target);
    with_file(create_file(draft.path()), write);
    if (fs::exists(target))
      fs::permissions(path_of(draft.path()), fs::status(target).permissions());
    fs::rename(path_of(draft.path()), target);
  });
}

int peek(std::FILE* file) { return std::ungetc(std::getc(file), file); }

std::string extension_of(const std::string& path) {
  std::string extension = name_of(path_of(path).extension());
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

}  // namespace swath::cli
