// Runs an ImageNet classifier on each raw frame of standard input, and prints frames per second:
//
//   ffmpeg -i clip.mp4 -f rawvideo -pix_fmt nv12 - | classify_video model.onnx 1920x1080 nv12
//
// Standard output gets one line for each frame: its number, its best class and that class's score.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "swath/swath.h"

namespace {

using Clock = std::chrono::steady_clock;
using swath::PixelFormat;

swath::Size frame_size(const std::string& text) {
  int width = 0;
  int height = 0;
  char extra = 0;
  const int found = std::sscanf(text.c_str(), "%5dx%5d%c", &width, &height, &extra);
  if (found != 2 || width < 1 || height < 1) {
    throw swath::Error("the size is '" + text + "'; it must be WIDTHxHEIGHT, as in 1920x1080");
  }
  return {height, width};
}

PixelFormat pixel_format(const std::string& ffmpeg_name) {
  if (ffmpeg_name == "nv12") return PixelFormat::kNv12;
  if (ffmpeg_name == "yuv420p") return PixelFormat::kI420;
  if (ffmpeg_name == "rgb24") return PixelFormat::kRgb;
  throw swath::Error("the format is '" + ffmpeg_name + "'; it must be nv12, yuv420p or rgb24");
}

// The planes of one frame, in the order in which ffmpeg writes them.
swath::Planes<swath::Tensor> new_planes(PixelFormat format, swath::Size size) {
  const auto plane = [](const swath::Shape& shape) {
    return swath::Tensor({swath::DType::kUInt8, shape});
  };
  const auto [height, width] = size;
  const swath::Shape chroma{(height + 1) / 2, (width + 1) / 2};
  if (format == PixelFormat::kRgb) return plane({height, width, 3});
  if (format == PixelFormat::kI420) return {plane({height, width}), plane(chroma), plane(chroma)};
  return {plane({height, width}), plane({chroma[0], chroma[1], 2})};
}

swath::Frame view_of(const swath::Planes<swath::Tensor>& frame) {
  const auto& [first, second, third] = frame.planes;
  if (frame.count == 1) return first;
  return frame.count == 2 ? swath::Frame(first, second) : swath::Frame(first, second, third);
}

// Returns false at the end of the input.
bool read_frame(const swath::Planes<swath::Tensor>& frame) {
  size_t wanted = 0;
  size_t got = 0;
  for (int i = 0; i < frame.count; ++i) {
    const auto bytes = static_cast<size_t>(frame.planes[i].info().bytes());
    wanted += bytes;
    got += std::fread(frame.planes[i].data(), 1, bytes, stdin);
  }
  if (std::ferror(stdin) != 0) throw swath::Error("standard input cannot be read");
  if (got == 0 || got == wanted) return got > 0;
  throw swath::Error("the last frame has " + std::to_string(got) + " bytes of " +
                     std::to_string(wanted) + "; check the size and the format");
}

swath::Size input_size(const swath::Model& model) {
  const std::vector<swath::ValueInfo>& inputs = model.inputs();
  if (inputs.size() != 1 || !inputs[0].shape || inputs[0].shape->size() != 4) {
    throw swath::Error("the model must have one input, an NCHW image");
  }
  const auto side = [&](int axis) {
    const int64_t declared = (*inputs[0].shape)[axis].size;
    return declared < 0 ? 224 : declared;
  };
  return {side(2), side(3)};
}

void report(int64_t frames, Clock::duration elapsed) {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw swath::Error("standard output cannot be written");
  }
  std::fprintf(stderr, "%lld frame%s, %.1f frames per second\n", static_cast<long long>(frames),
               frames == 1 ? "" : "s",
               static_cast<double>(frames) / std::chrono::duration<double>(elapsed).count());
}

void classify_video(const std::string& model_path, swath::Size size, PixelFormat format) {
  const swath::Context& context = swath::default_context();
  const swath::Model model = swath::Model::load(context, model_path);
  const swath::Preprocess preprocess(context, input_size(model),
                                     {.source = format,
                                      .fit = swath::Fit::kCrop,
                                      .scale = 1.0 / 255,
                                      .mean = {0.485, 0.456, 0.406},
                                      .std = {0.229, 0.224, 0.225}});

  // Every buffer is made here, ahead of the loop. A first run, on zeros, gives the scores' shape.
  const swath::Planes<swath::Tensor> planes = new_planes(format, size);
  const swath::Frame frame = view_of(planes);
  const swath::Tensor image = swath::fill(context, preprocess.validate(frame.info()).value(), 0);
  const std::string& input = model.inputs().at(0).name;
  const std::string& output = model.outputs().at(0).name;
  const swath::Tensor scores(model.run({{input, image}}).at(output).info());
  if (scores.elements() == 0) throw swath::Error("the model gives no scores");
  const float* const first = scores.data<float>();

  if (!read_frame(planes)) throw swath::Error("standard input has no frames");
  const Clock::time_point start = Clock::now();
  Clock::time_point reported = start;
  int64_t frames = 0;
  do {
    preprocess.run(frame, image);
    model.run({{input, image}}, {{output, scores}});
    const float* best = std::max_element(first, first + scores.elements());
    std::printf("%lld %td %g\n", static_cast<long long>(frames++), best - first, *best);
    if (Clock::now() - reported >= std::chrono::seconds(1)) {
      reported = Clock::now();
      report(frames, reported - start);
    }
  } while (read_frame(planes));
  report(frames, Clock::now() - start);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: classify_video MODEL WIDTHxHEIGHT nv12|yuv420p|rgb24 < frames\n", stderr);
    return 2;
  }
  try {
    classify_video(argv[1], frame_size(argv[2]), pixel_format(argv[3]));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "classify_video: %s\n", error.what());
    return 1;
  }
}
