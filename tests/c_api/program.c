// Uses each kind of handle, and checks the answers. It is C99, and also C++14 without exceptions.
// It uses nothing newer than release 0.2, since it is built with that release's header too.
// tests/python/c_api/test_c_header.py makes the two models that it takes.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "swath/c_api.h"

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define CALL(call) EXPECT((call) == SWATH_OK)
#define CLEAR(options) \
  (memset(&(options), 0, sizeof(options)), (options).struct_size = sizeof(options))

static void expect(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s; the last error is '%s'\n", line, condition, swath_last_error());
  exit(1);
}

static void run_backwards(void* calls, int count, swath_task task, void* argument) {
  ++*(int*)calls;
  while (count-- > 0) task(argument, count);
}

static int say_yes(void* calls) { return ++*(int*)calls; }

static void use_model(const swath_context* context, const char* path) {
  swath_model_options options;
  CLEAR(options);
  options.max_tensor_bytes = 1 << 20;
  swath_model* model;
  EXPECT(swath_model_load(context, "missing.onnx", &options, &model) == SWATH_REFUSED);
  EXPECT(model == NULL && strstr(swath_last_error(), "missing.onnx") != NULL);
  CALL(swath_model_load(context, path, &options, &model));

  const swath_value_info* declared;
  size_t count;
  CALL(swath_model_inputs(model, &declared, &count));
  EXPECT(count == 1 && strcmp(declared->name, "x") == 0 && declared->info.shape[1] == 2);

  // The input is transposed, and the output's rows have a gap between them.
  const float x[] = {1, 0, 0, 4};
  float y[] = {9, 9, 9, 9, 9};
  const int64_t transposed[] = {1, 2}, apart[] = {3, 1};
  const swath_named_view input = {"x", {x, {SWATH_FLOAT32, 2, {2, 2}}, transposed}};
  const swath_named_mutable_view output = {"y", {y, {SWATH_FLOAT32, 2, {2, 2}}, apart}};
  CALL(swath_model_run(model, &input, 1, &output, 1, NULL));
  EXPECT(y[0] == 1 && y[1] == 2 && y[2] == 9 && y[3] == 12 && y[4] == 16);

  int calls = 0;
  const swath_run_options impatient = {sizeof impatient, say_yes, &calls};
  EXPECT(swath_model_run(model, &input, 1, &output, 1, &impatient) == SWATH_CANCELLED);
  EXPECT(calls == 1);

  const char* const name = "places";
  swath_results* results;
  const swath_named_view* tensors;
  CALL(swath_model_evaluate(model, &input, 1, &name, 1, NULL, &results));
  swath_model_destroy(model);
  CALL(swath_results_tensors(results, &tensors, &count));
  const int64_t places[] = {0, 1, 0, 1};
  size_t bytes;
  CALL(swath_tensor_bytes(&tensors->view.info, &bytes));
  EXPECT(count == 1 && bytes == sizeof places && memcmp(tensors->view.data, places, bytes) == 0);
  swath_results_destroy(results);
}

static void use_session(const swath_context* context, const char* path) {
  swath_model* model;
  swath_session* session;
  CALL(swath_model_load(context, path, NULL, &model));
  const swath_session_options options = {sizeof options, NULL, 0, 3};
  CALL(swath_session_create(model, &options, &session));
  swath_model_destroy(model);

  float token = 0, total = 0;
  const swath_named_view input = {"token", {&token, {SWATH_FLOAT32, 2, {1, 1}}, NULL}};
  const swath_named_mutable_view output = {"total", {&total, {SWATH_FLOAT32, 2, {1, 1}}, NULL}};
  for (token = 1; token <= 3; ++token)
    CALL(swath_session_run(session, &input, 1, &output, 1, NULL));
  EXPECT(total == 6);
  EXPECT(swath_session_run(session, &input, 1, &output, 1, NULL) == SWATH_REFUSED);
  CALL(swath_session_reset(session));
  CALL(swath_session_run(session, &input, 1, &output, 1, NULL));
  EXPECT(total == 4);
  swath_session_destroy(session);
}

static void use_preprocess(const swath_context* context) {
  const double mean[] = {1, 2, 3};
  swath_preprocess_options options;
  CLEAR(options);
  options.source = SWATH_FORMAT_BGR;
  options.mean.values = mean;
  options.mean.count = 3;
  swath_preprocess* preprocess;
  CALL(swath_preprocess_create(context, 1, 1, &options, &preprocess));

  const uint8_t pixels[] = {10, 20, 30, 30, 40, 50};
  float means[3];
  const swath_view frame = {pixels, {SWATH_UINT8, 3, {1, 2, 3}}, NULL};
  swath_mutable_view output = {means, {0, 0, {0}}, NULL};
  CALL(swath_preprocess_validate(preprocess, &frame.info, 1, NULL, &output.info));
  CALL(swath_preprocess_run(preprocess, &frame, 1, NULL, &output));
  EXPECT(means[0] == 39 && means[1] == 28 && means[2] == 17);
  swath_preprocess_destroy(preprocess);
}

// The image is large enough to be shared between threads.
static void use_remap(const swath_context* context) {
  enum { kSide = 1024 };
  static float places[kSide];
  static uint8_t image[kSide][kSide], moved[kSide][kSide];
  for (int i = 0; i < kSide; ++i) places[i] = (float)i - 1;
  image[2][5] = 200;
  const int64_t across[] = {0, 1}, down[] = {1, 0};
  const swath_view map_x = {places, {SWATH_FLOAT32, 2, {kSide, kSide}}, across};
  const swath_view map_y = {places, map_x.info, down};
  const double fill = 7;
  const swath_remap_options options = {sizeof options, 0, SWATH_BORDER_CONSTANT, {&fill, 1}};
  swath_remap* remap;
  CALL(swath_remap_create(context, &map_x, &map_y, kSide, kSide, &options, &remap));

  const swath_view input = {image, {SWATH_UINT8, 2, {kSide, kSide}}, NULL};
  const swath_mutable_view output = {moved, input.info, NULL};
  CALL(swath_remap_run(remap, &input, &output));
  EXPECT(moved[0][0] == 7 && moved[3][6] == 200 && moved[2][5] == 0);
  swath_remap_destroy(remap);
}

int main(int argc, char** argv) {
  EXPECT(argc == 3);
  int calls = 0;
  const swath_context_options options = {sizeof options, 3, NULL, run_backwards, &calls};
  swath_context* context;
  CALL(swath_context_create(&options, &context));
  use_model(context, argv[1]);
  use_session(context, argv[2]);
  use_preprocess(context);
  use_remap(context);
  swath_context_destroy(context);
  EXPECT(calls > 0);
  puts(swath_version());
  return 0;
}
