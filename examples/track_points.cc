// Tracks corners through a sequence of frames, and draws their paths on the last one.
//
//   track_points OUTPUT.png [FRAME...]
//
// Without frames it makes its own: a wheel that rolls past a drifting background.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <random>
#include <span>

#include "io/console.h"
#include "io/file.h"
#include "io/tensor_file.h"
#include "swath/color.h"
#include "swath/corners.h"
#include "swath/optical_flow.h"
#include "swath/warp.h"

namespace {

using namespace swath;

constexpr int64_t kPoints = 250;
constexpr int kSampleFrames = 30;
// A point that does not come back to within this many pixels, when it is tracked backwards, has
// slipped or been covered.
constexpr float kMostRoundTripError = 0.5;

struct Point {
  float y, x;
};
using Path = std::vector<Point>;

Tensor tiles(const Context& context, Size size, int darkest) {
  constexpr int64_t kSide = 17;
  Tensor image({DType::kUInt8, {size.height, size.width}});
  for (int64_t i = 0; i < image.elements(); ++i) {
    const int64_t row = i / size.width / kSide, column = i % size.width / kSide;
    std::minstd_rand random(1 + 7919 * (row * row + column * column * 31 + row * column));
    random.discard(3);
    image.data<uint8_t>()[i] = static_cast<uint8_t>(darkest + random() % 110);
  }
  return gaussian_blur(context, image, {.sigma = 1});
}

Tensor sample_frame(const Context& context, int index) {
  constexpr Size kSize{400, 640};
  constexpr double kRadius = 130;
  const double angle = 0.035 * index, cosine = std::cos(angle), sine = std::sin(angle);
  const double x = 220 + kRadius * angle, y = 200;
  const Matrix3x3 drift{1, 0, -1.0 * index, 0, 1, -4 - 4 * std::sin(0.2 * index), 0, 0, 1};
  const Matrix3x3 roll{
      cosine, -sine, x - 150 * (cosine - sine), sine, cosine, y - 150 * (sine + cosine), 0, 0, 1};
  Tensor frame = evaluate(Warp(context, drift, kSize), tiles(context, {420, 700}, 10));
  const Tensor wheel = evaluate(Warp(context, roll, kSize), tiles(context, {300, 300}, 110));
  for (int i = 0; i < frame.elements(); ++i) {
    const auto [row, column] = std::div(i, static_cast<int>(kSize.width));
    if (std::hypot(row - y, column - x) < kRadius)
      frame.data<uint8_t>()[i] = wheel.data<uint8_t>()[i];
  }
  return frame;
}

Tensor read_frame(const std::string& path) {
  const cli::TensorFile file =
      cli::read_tensor(path, {.pixels = cli::ImageOptions::Pixels::kGrey8});
  if (!file.is_image) throw Error(path + ": not a JPEG or PNG file");
  return file.tensor;
}

std::vector<Path> start_paths(const Context& context, const Tensor& frame) {
  const Tensor corners = good_features(context, frame, kPoints, {.min_distance = 24});
  std::vector<Path> paths;
  for (int64_t i = 0; i < corners.shape()[0]; ++i) {
    const int32_t* place = corners.data<int32_t>() + 2 * i;
    paths.push_back({{static_cast<float>(place[0]), static_cast<float>(place[1])}});
  }
  return paths;
}

// Adds a point to each path, and drops the paths whose point is lost.
void extend_paths(const Context& context, const Tensor& before, const Tensor& after,
                  std::vector<Path>& paths) {
  std::vector<float> ends;
  for (const Path& path : paths) ends.insert(ends.end(), {path.back().y, path.back().x});
  const Flow forth = optical_flow(context, before, after, {ends.data(), {std::ssize(paths), 2}});
  const Flow back = optical_flow(context, after, before, forth.points);
  for (size_t i = 0; i < paths.size(); ++i) {
    const float* end = forth.points.data<float>() + 2 * i;
    const float* start = back.points.data<float>() + 2 * i;
    const float error = std::hypot(start[0] - paths[i].back().y, start[1] - paths[i].back().x);
    paths[i].push_back({end[0], end[1]});
    const bool found = forth.found.data<bool>()[i] && back.found.data<bool>()[i];
    if (!found || error > kMostRoundTripError) paths[i].clear();
  }
  std::erase_if(paths, [](const Path& path) { return path.empty(); });
}

void draw_dot(const Tensor& picture, Point centre, int radius, std::array<uint8_t, 3> color) {
  const int64_t height = picture.shape()[0], width = picture.shape()[1];
  for (int64_t y = std::lrint(centre.y) - radius; y <= std::lrint(centre.y) + radius; ++y) {
    for (int64_t x = std::lrint(centre.x) - radius; x <= std::lrint(centre.x) + radius; ++x) {
      if (y < 0 || y >= height || x < 0 || x >= width) continue;
      std::copy(color.begin(), color.end(), picture.data<uint8_t>() + 3 * (y * width + x));
    }
  }
}

void draw_path(const Tensor& picture, const Path& path) {
  for (size_t i = 1; i < path.size(); ++i) {
    const Point from = path[i - 1], to = path[i];
    const int steps = 1 + static_cast<int>(2 * std::hypot(to.y - from.y, to.x - from.x));
    for (int step = 0; step < steps; ++step) {
      const float share = static_cast<float>(step) / static_cast<float>(steps);
      draw_dot(picture, {std::lerp(from.y, to.y, share), std::lerp(from.x, to.x, share)}, 0,
               {0, 255, 90});
    }
  }
  draw_dot(picture, path.back(), 1, {255, 40, 40});
}

void track(const std::string& output, std::span<char*> files) {
  for (const char* file : files) {
    if (std::error_code absent;
        std::filesystem::equivalent(cli::path_of(output), cli::path_of(file), absent)) {
      throw Error(output + " is one of the frames, so it is left as it is");
    }
  }
  const Context& context = default_context();
  const int count = files.empty() ? kSampleFrames : static_cast<int>(files.size());
  const auto frame_at = [&](int i) {
    return files.empty() ? sample_frame(context, i) : read_frame(files[i]);
  };
  Tensor frame = frame_at(0);
  std::vector<Path> paths = start_paths(context, frame);
  const size_t started = paths.size();
  for (int i = 1; i < count; ++i) {
    const Tensor next = frame_at(i);
    extend_paths(context, frame, next, paths);
    frame = next;
  }
  const Tensor picture = convert_color(context, frame, PixelFormat::kGray, PixelFormat::kRgb);
  for (const Path& path : paths) draw_path(picture, path);
  cli::write_tensor(output, picture);
  cli::print(cli::formatted("Followed %zu of %zu points through ", paths.size(), started) +
             cli::counted(count, "frame") + ": " + output);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    swath::cli::note("usage: track_points OUTPUT.png [FRAME...]");
    return 2;
  }
  try {
    track(argv[1], {argv + 2, argv + argc});
  } catch (const swath::Error& error) {
    swath::cli::note(std::string("track_points: ") + error.what());
    return 1;
  }
}
