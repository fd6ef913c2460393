#include "base/check.h"
#include "fuzz/small_models.h"
#include "os/mapped_file.h"
#include "os/path.h"
#include "support/expect.h"
#include "support/temporary_folder.h"
#include "swath/model.h"

namespace swath::test {
namespace {

using namespace std::string_literals;

// Characters of two, three and four bytes, which no one code page holds.
constexpr const char* kForeignName = "größe-模型-😀";

TEST(Path, IsUtf8BothWays) {
  EXPECT_EQ(os::to_path(kForeignName).u32string(), U"größe-模型-😀");
  EXPECT_EQ(os::to_utf8(U"größe-模型-😀"), kForeignName);
  EXPECT_TRUE(os::to_path("").empty());
  EXPECT_EQ(os::to_utf8({}), "");
  EXPECT_TRUE(throws([] { os::to_path("a\0b"s); }, "zero byte"));
}

TEST(MappedFile, HoldsTheFilesBytes) {
  const TemporaryFolder folder;
  std::string contents = "a\r\n\x1a\0b"s;
  contents.resize(100'000, 'c');
  const os::MappedFile file(folder.write(text(kForeignName, "/", kForeignName), contents));
  EXPECT_EQ(file.bytes(), contents);
  std::string moved(contents.size() - 1, ' ');
  file.move_out(file.bytes().substr(1), moved.data());
  EXPECT_EQ(moved, contents.substr(1));
  EXPECT_EQ(file.bytes(), contents);
  EXPECT_TRUE(os::MappedFile(folder.write("empty", "")).bytes().empty());
}

TEST(MappedFile, SaysWhatItCannotRead) {
  const TemporaryFolder folder;
  const std::string missing = text(folder.path(), "/", kForeignName);
  EXPECT_TRUE(throws([&] { os::MappedFile{missing}; }, "cannot read " + missing + ": "));
  EXPECT_TRUE(throws([&] { os::MappedFile{folder.path()}; }, "it is a folder"));
  EXPECT_TRUE(throws([&] { os::MappedFile{folder.write("a", "a") + "\0b"s}; }, "zero byte"));
}

TEST(ExternalData, IsFoundBesideTheModelUnderAnyName) {
  const TemporaryFolder folder;
  const std::string location = text("data/", kForeignName);
  folder.write(text(kForeignName, "/", location), "\0\0\x20\x40"s);  // 2.5
  const std::string path =
      folder.write(text(kForeignName, "/model.onnx"), fuzz::model_with_external_data(location));
  const Model model = Model::load(Context({.threads = 1}), path);
  EXPECT_TRUE(holds(model.run({{"x", Tensor::of<float>({1}, {1})}}).at("y"), {3.5}));
}

TEST(ExternalData, MayNotLieOutsideTheModelsFolder) {
  const TemporaryFolder folder;
  std::vector<std::string> locations{"../w", "a/../../w", "/w", folder.write("w", "1234")};
#if defined(_WIN32)
  locations.insert(locations.end(), {"..\\w", "\\w", "C:w"});
#endif
  for (const std::string& location : locations) {
    const std::string path = folder.write("in/m.onnx", fuzz::model_with_external_data(location));
    EXPECT_TRUE(throws([&] { inspect(path); }, "outside the model's folder")) << location;
  }
}

}  // namespace
}  // namespace swath::test
