#include "io/npy.h"

#include <cstring>

#include "fuzz/draw.h"
#include "fuzz/targets.h"

namespace swath::fuzz {
namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

// Unlike `fmemopen`'s, its length is known to the reader, as a real file's is.
File nameless_file() {
  File file(std::tmpfile());
  expect(file != nullptr, "the system makes a temporary file");
  return file;
}

Tensor read_from_start(const File& file) {
  std::fseek(file.get(), 0, SEEK_SET);
  return Tensor::copy_of(cli::read_npy(file.get()));
}

}  // namespace

bool npy(std::string_view bytes) {
  const File given = nameless_file();
  if (!bytes.empty()) std::fwrite(bytes.data(), 1, bytes.size(), given.get());
  Tensor array;
  try {
    array = read_from_start(given);
  } catch (const Error&) {
    return false;
  }
  const File written = nameless_file();
  cli::write_npy(written.get(), array);
  const Tensor again = read_from_start(written);
  expect(again.info() == array.info() &&
             std::memcmp(again.data(), array.data(), array.info().bytes()) == 0,
         "an array that is written reads back the same");
  return true;
}

}  // namespace swath::fuzz
