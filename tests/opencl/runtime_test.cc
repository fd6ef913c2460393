#include <filesystem>
#include <fstream>

#include "opencl/driver_calls.h"
#include "opencl/on_device.h"
#include "support/temporary_folder.h"

namespace swath::test {
namespace {

namespace fs = std::filesystem;

// y = 2x + 1. The 1 is added in place, so that a launch too many would show.
void expect_increment(const Device& device) {
  GraphBuilder graph;
  const std::string twice = graph.add("Add", {graph.input("x", f32({3, 40})), "x"});
  graph.output("y",
               graph.add("Add", {twice, graph.constant(Tensor::of<float>({3, 1}, {1, 1, 1}))}));
  const Tensor x = Random(0).tensor(f32({3, 40}));
  EXPECT_TRUE(same_bits(Model(cpu(), graph, {.device = device}).run({{"x", x}}).at("y"),
                        Model(cpu(), graph).run({{"x", x}}).at("y")));
}

class OpenClCache : public testing::Test {
 protected:
  // How many programs a new start compiles.
  int start(bool tune = false) {
    const Device device = separate_device({folder().string(), tune});
    const DriverCalls calls;
    expect_increment(device);
    launches_ = calls.count("clEnqueueNDRangeKernel");
    return calls.count("clCreateProgramWithSource");
  }
  fs::path folder() const { return fs::path(root_.path()) / "not yet made"; }
  std::vector<fs::path> files() const { return {fs::directory_iterator(folder()), {}}; }

  TemporaryFolder root_;
  int launches_ = 0;
};

TEST_F(OpenClCache, ASecondStartCompilesNothing) {
  const int programs = start();
  EXPECT_GT(programs, 0);
  EXPECT_EQ(std::ssize(files()), programs);
  EXPECT_EQ(start(), 0);
}

TEST_F(OpenClCache, ADamagedEntryIsRebuilt) {
  start();
  const fs::path file = files()[0];
  const auto size = static_cast<std::streamoff>(fs::file_size(file));
  for (const std::streamoff length : {std::streamoff{0}, std::streamoff{7}, size - 1}) {
    fs::resize_file(file, length);
    EXPECT_EQ(start(), 1);
  }
  std::fstream(file).seekp(size / 2 + size / 4) << "damage";
  EXPECT_EQ(start(), 1);
  fs::copy_file(files()[files()[0] == file ? 1 : 0], file, fs::copy_options::overwrite_existing);
  EXPECT_EQ(start(), 1);
  EXPECT_EQ(start(), 0);
}

TEST_F(OpenClCache, AnEntryOfAnotherDriverIsNotUsed) {
  opencl::DiskCache(folder().string(), "driver 1").store("key", "value");
  EXPECT_EQ(opencl::DiskCache(folder().string(), "driver 1").find("key"), "value");
  EXPECT_EQ(opencl::DiskCache(folder().string(), "driver 2").find("key"), std::nullopt);
}

TEST_F(OpenClCache, ABinaryThatTheDriverRefusesIsRebuilt) {
  start();
  const Device device = separate_device({folder().string()});
  DriverCalls calls;
  calls.fail("clCreateProgramWithBinary", CL_INVALID_BINARY);
  expect_increment(device);
  EXPECT_EQ(calls.count("clCreateProgramWithSource"), 1);
}

TEST_F(OpenClCache, TuningChangesNoResultAndIsKept) {
  const int programs = start(true);
  EXPECT_GT(launches_, 10);
  EXPECT_GT(std::ssize(files()), programs);
  EXPECT_EQ(start(true), 0);
  EXPECT_EQ(launches_, 2);
}

TEST_F(OpenClCache, AFolderThatCannotBeMadeIsRefusedAndOneThatVanishesIsNot) {
  const Device device = separate_device({folder().string()});
  fs::remove_all(folder());
  std::ofstream(folder()) << "a file";
  expect_increment(device);
  EXPECT_TRUE(
      throws([&] { separate_device({folder().string()}); }, "cannot make the cache folder"));
}

TEST(OpenClFaults, NoDriverAndNoDevice) {
  EXPECT_TRUE(throws([] { Device("cuda"); }, "the choices are cpu, opencl"));
  EXPECT_TRUE(throws([] { Device("opencl:99"); }, "this machine has cpu, opencl:0 ("));
  const size_t count = devices().size();
  DriverCalls calls;
  calls.fail("clGetPlatformIDs", -1001);
  EXPECT_TRUE(throws([] { Device("opencl"); }, "no OpenCL driver is installed"));
  calls.fail("clGetPlatformIDs", -1001);
  EXPECT_EQ(devices(), std::vector<std::string>{"cpu"});
  opencl::api().clGetDeviceIDs = [](cl_platform_id, cl_device_type, cl_uint, cl_device_id*,
                                    cl_uint*) { return CL_DEVICE_NOT_FOUND; };
  EXPECT_TRUE(throws([] { Device("opencl"); }, "have found no device"));
  EXPECT_GT(count, 1U);
}

TEST(OpenClFaults, AFailedBuildShowsTheDriversLog) {
  const Device device = separate_device();
  DriverCalls calls;
  calls.preamble = "#error out of cheese\n";
  EXPECT_TRUE(throws([&] { expect_increment(device); }, "cannot compile map.cl"));
  EXPECT_TRUE(throws([&] { expect_increment(device); }, "out of cheese"));
  calls.preamble.clear();
  expect_increment(device);
}

TEST(OpenClFaults, TooLittleMemory) {
  const Device device = separate_device();
  opencl::Limits& limits = device.state()->limits;
  limits.buffer_bytes = 400, limits.memory_bytes = 700;
  EXPECT_TRUE(throws([&] { DeviceTensor(device, f32({101})); },
                     "float32[101] needs 404 bytes, but the device's largest buffer has 400"));
  EXPECT_TRUE(throws([&] { expect_increment(device); }, "the memory for a run's tensors needs"));
  {
    const DeviceTensor held(device, f32({100}));
    EXPECT_TRUE(throws([&] { DeviceTensor(device, f32({100})); }, "out of memory"));
  }
  EXPECT_EQ(device.state()->bytes_in_use, 0);
}

// Whichever call fails, the error names it, no buffer is lost, and the device goes on working.
TEST(OpenClFaults, EveryStatusIsChecked) {
  const auto use = [](const Device& device) {
    expect_increment(device);
    DeviceTensor::copy_of(device, zeros(f32({3}))).read();
  };
  for (const bool shares_memory : {true, false}) {
    const auto fresh = [&] {
      Device device = separate_device();
      device.state()->limits.shares_memory = shares_memory;
      return device;
    };
    std::map<std::string, int> counts;
    {
      const Device device = fresh();
      const DriverCalls calls;
      use(device);
      counts = calls.counts;
    }
    for (const auto& [function, count] : counts) {
      if (function.starts_with("clRelease") ||
          (!shares_memory && !function.starts_with("clEnqueue") && function != "clFinish"))
        continue;
      const Device device = fresh();
      DriverCalls calls;
      calls.fail(function, CL_OUT_OF_RESOURCES, count / 2);
      EXPECT_TRUE(throws([&] { use(device); }, "out of memory or of other resources (" + function));
      EXPECT_EQ(device.state()->bytes_in_use, 0) << function;
      use(device);
    }
  }
}

TEST(OpenClTensors, InTheCallersQueueAndBuffer) {
  cl_device_id id = real_device().state()->id;
  cl_int status = CL_SUCCESS;
  const opencl::Api& cl = opencl::api();
  opencl::Owned<cl_context> context(cl.clCreateContext(nullptr, 1, &id, nullptr, nullptr, &status));
  opencl::Owned<cl_command_queue> queue(cl.clCreateCommandQueue(context.get(), id, 0, &status));
  // Two rows of four, each with a fifth element that is not the image's.
  float pixels[] = {-1, 1, 2, 3, 4, 99, 5, 6, 7, 8};
  opencl::Owned<cl_mem> memory(
      cl.clCreateBuffer(context.get(), CL_MEM_COPY_HOST_PTR, sizeof pixels, pixels, &status));
  const Device device = Device::from_queue(queue.get());
  EXPECT_EQ(device.queue(), queue.get());
  EXPECT_EQ(device.name(), real_device().name());
  const TensorInfo info = f32({1, 1, 2, 4});
  const DeviceTensor x(device, memory.get(), info, {0, 0, 5, 1}, 1),
      whole(device, memory.get(), f32({10}));
  EXPECT_TRUE(throws(
      [&] {
        DeviceTensor(device, memory.get(), info, {0, 0, 5, 1}, 2);
      },
      "ends at byte 44, but the buffer has 40"));
  EXPECT_TRUE(throws(
      [&] {
        DeviceTensor(device, memory.get(), info, {0, 0, -5, 1}, 5);
      },
      "none may be negative"));
  EXPECT_TRUE(throws([&] { DeviceTensor(real_device(), memory.get(), info); }, "another context"));
  memory.reset(), queue.reset(), context.reset();

  std::vector<DeviceTensor> y;
  DeviceOperator(device, Pool(cpu(), PoolKind::kMax, {.kernel = 2, .indices = IndexKind::kPlane}))
      .run({x}, y);
  EXPECT_TRUE(holds(y.at(0).read(), {6, 8}));
  EXPECT_TRUE(holds(y.at(1).read(), {5, 7}));
  x.write(zeros(info));
  x.map([](const MutableView& own) { own.data<float>()[own.strides()[2]] = 3; });
  EXPECT_TRUE(holds(whole.read(), {-1, 0, 0, 0, 0, 99, 3, 0, 0, 0}));
}

TEST(OpenClTensors, RefuseWhatTheyCannotBe) {
  EXPECT_TRUE(throws([] { DeviceTensor(Device(), f32({1})); }, "the device is the CPU"));
  EXPECT_TRUE(throws([] { DeviceTensor(real_device(), f32({-1})); }, "-1"));
  EXPECT_TRUE(throws([] { DeviceTensor(real_device(), nullptr, f32({1})); }, "the buffer is null"));
  EXPECT_TRUE(throws([] { DeviceTensor(real_device(), f32({2})).write(zeros(f32({3}))); },
                     "cannot write float32[3]"));
  EXPECT_TRUE(throws([] { Device::from_queue(nullptr); }, "the queue is null"));
  EXPECT_EQ(DeviceTensor::copy_of(real_device(), zeros(f32({0, 2}))).read().shape(), (Shape{0, 2}));
}

TEST(OpenClOperators, AChainStaysOnTheDeviceAndAWarmCallDoesNotWait) {
  const Device device = real_device();
  Random random(7);
  const Tensor frame = random.tensor({DType::kUInt8, {18, 16}}, 0, 255);
  const Lens lens{{12, 0, 8, 0, 12, 6, 0, 0, 1}, {-0.2, 0.05}};
  const Preprocess preprocess(
      cpu(), {6, 6}, {.source = PixelFormat::kNv12, .maps = lens_maps(cpu(), {12, 16}, lens)});
  const Conv conv(cpu(), random.tensor(f32({12, 3, 3, 3})), {},
                  {.padding = PaddingMode::kSameUpper});
  const DeviceOperator first(device, preprocess), second(device, conv);
  const std::vector inputs{DeviceTensor::copy_of(device, frame)};
  std::vector<DeviceTensor> tensor, features;
  first.run(inputs, tensor), second.run(tensor, features);
  {
    const DriverCalls calls;
    first.run(inputs, tensor), second.run(tensor, features);
    EXPECT_EQ(calls.count("clCreate") + calls.waits(), 0);
  }
  EXPECT_TRUE(close_to(features[0].read(), evaluate(conv, evaluate(preprocess, Frame(frame)))));
}

TEST(OpenClOperators, RefuseAsTheCpusDo) {
  const Device device = real_device();
  const auto on = [&](const Tensor& values) { return DeviceTensor::copy_of(device, values); };
  const auto refused = [](const DeviceOperator& op, const std::vector<DeviceTensor>& inputs,
                          std::vector<DeviceTensor> outputs, std::string_view words) {
    return throws([&] { op.run(inputs, outputs); }, words);
  };
  const DeviceTensor x = on(Tensor::of<float>({1, 1, 2}, {3, 4}));
  const DeviceOperator unpool(device, MaxUnpool(cpu(), {.kernel = 2})),
      pool(device, Pool(cpu(), PoolKind::kAvg, {.kernel = 1}));
  EXPECT_TRUE(refused(unpool, {x, on(Tensor::of<int64_t>({1, 1, 2}, {0, 4}))}, {},
                      "index is outside the output"));
  std::vector<DeviceTensor> y;
  unpool.run({x, on(Tensor::of<int64_t>({1, 1, 2}, {1, 2}))}, y);
  EXPECT_TRUE(holds(y.at(0).read(), {0, 3, 4, 0}));
  EXPECT_TRUE(refused(unpool, {x, x}, {}, "the kind 'plane' needs int64"));
  EXPECT_TRUE(refused(unpool, {x}, {}, "there are 1 inputs; it takes 2"));
  EXPECT_TRUE(refused(pool, {x}, {x}, "overlap"));
  EXPECT_TRUE(refused(pool, {x}, y, "float32[1, 1, 2]"));
  EXPECT_TRUE(refused(pool, {DeviceTensor(like_a_card(), x.info())}, {}, "another queue"));
  EXPECT_TRUE(
      refused(pool, {on(Tensor::of<double>({1, 1, 2}, {3, 4}))}, {}, "no kernel for float64"));
  EXPECT_TRUE(throws([] { DeviceOperator(Device(), Arange(cpu(), 0, 3, 1, DType::kInt32)); },
                     "not the CPU"));
  y.clear();
  DeviceOperator(device, Arange(cpu(), 0, 3, 1, DType::kInt32)).run({}, y);
  EXPECT_TRUE(holds(y.at(0).read(), {0, 1, 2}));
}

}  // namespace
}  // namespace swath::test
