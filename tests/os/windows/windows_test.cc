#include <filesystem>
#include <fstream>

#include "os/mapped_file.h"
#include "os/path.h"
#include "os/processor.h"
#include "support/expect.h"
#include "support/temporary_folder.h"

namespace swath::test {
namespace {

TEST(Windows, RefusesAPathThatIsNotUtf8) {
  EXPECT_TRUE(throws([] { os::MappedFile{"gr\xf6n.onnx"}; }, "the path is not UTF-8"));
}

TEST(Windows, ReadsAPathOfMoreThan260Characters) {
  const TemporaryFolder folder;
  const std::string name(250, 'n');
  std::ofstream(os::to_path(R"(\\?\)" + folder.path() + "\\" + name)) << "far";
  EXPECT_EQ(os::MappedFile(folder.path() + "/./" + name).bytes(), "far");
}

TEST(Windows, KnowsTheCaches) {
  EXPECT_GE(os::data_cache_bytes(0, 1), 16 << 10);
  EXPECT_GT(os::data_cache_bytes(0, 2), os::data_cache_bytes(0, 1));
}

}  // namespace
}  // namespace swath::test
