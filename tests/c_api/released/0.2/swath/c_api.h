// The C interface as release 0.2 declared it. A released record never changes.
#ifndef SWATH_C_API_H
#define SWATH_C_API_H
#include <stddef.h>
#include <stdint.h>
#include "swath/export.h"
#ifdef __cplusplus
extern "C" {
#endif
typedef int32_t swath_status;
enum {
  SWATH_OK = 0,
  SWATH_INVALID_ARGUMENT = 1,
  SWATH_REFUSED = 2,
  SWATH_CANCELLED = 3,
  SWATH_OUT_OF_MEMORY = 4,
  SWATH_FAILED = 5
};
SWATH_API const char* swath_last_error(void);
SWATH_API const char* swath_version(void);
typedef int32_t swath_dtype;
enum {
  SWATH_FLOAT32 = 0,
  SWATH_FLOAT16 = 1,
  SWATH_BFLOAT16 = 2,
  SWATH_FLOAT64 = 3,
  SWATH_INT8 = 4,
  SWATH_INT16 = 5,
  SWATH_INT32 = 6,
  SWATH_INT64 = 7,
  SWATH_UINT8 = 8,
  SWATH_UINT16 = 9,
  SWATH_UINT32 = 10,
  SWATH_UINT64 = 11,
  SWATH_BOOL = 12
};
enum { SWATH_MAX_RANK = 8, SWATH_UNKNOWN = -1 };
typedef struct swath_tensor_info {
  swath_dtype dtype;
  int32_t rank;
  int64_t shape[SWATH_MAX_RANK];
} swath_tensor_info;
SWATH_API swath_status swath_tensor_bytes(const swath_tensor_info* info, size_t* bytes);
typedef struct swath_view {
  const void* data;
  swath_tensor_info info;
  const int64_t* strides;
} swath_view;
typedef struct swath_mutable_view {
  void* data;
  swath_tensor_info info;
  const int64_t* strides;
} swath_mutable_view;
typedef struct swath_context swath_context;
typedef void (*swath_task)(void* argument, int index);
typedef struct swath_context_options {
  uint32_t struct_size;
  int32_t threads;
  const char* isa;
  void (*scheduler)(void* data, int count, swath_task task, void* argument);
  void* scheduler_data;
} swath_context_options;
SWATH_API swath_status swath_context_create(const swath_context_options* options,
                                            swath_context** context);
SWATH_API void swath_context_destroy(swath_context* context);
SWATH_API swath_status swath_context_threads(const swath_context* context, int32_t* threads);
SWATH_API swath_status swath_context_isa(const swath_context* context, const char** isa);
typedef struct swath_model swath_model;
typedef int32_t swath_precision;
enum { SWATH_PRECISION_F32 = 0, SWATH_PRECISION_BF16 = 1, SWATH_PRECISION_F16 = 2 };
typedef struct swath_model_options {
  uint32_t struct_size;
  swath_precision precision;
  int32_t low_memory;
  int32_t max_nesting;
  int64_t max_tensor_bytes;
  int64_t max_loop_trips;
  int64_t max_nodes;
  int64_t max_run_bytes;
  double max_run_seconds;
  const char* device;        ///< such as "opencl" or "opencl:1"; "cpu"
  const char* cache_folder;  ///< keeps an OpenCL device's programs and tunings; none
  int32_t tune;              ///< nonzero times an OpenCL device's work-group sizes
} swath_model_options;
SWATH_API swath_status swath_model_load(const swath_context* context, const char* path,
                                        const swath_model_options* options, swath_model** model);
SWATH_API swath_status swath_model_load_bytes(const swath_context* context, const void* bytes,
                                              size_t size, const swath_model_options* options,
                                              swath_model** model);
SWATH_API void swath_model_destroy(swath_model* model);
typedef struct swath_value_info {
  const char* name;
  swath_tensor_info info;
  const char* axis_names[SWATH_MAX_RANK];
  int32_t is_sequence;
  int32_t is_optional;
} swath_value_info;
typedef struct swath_text_pair {
  const char* key;
  const char* value;
} swath_text_pair;
SWATH_API swath_status swath_model_inputs(const swath_model* model, const swath_value_info** inputs,
                                          size_t* count);
SWATH_API swath_status swath_model_outputs(const swath_model* model,
                                           const swath_value_info** outputs, size_t* count);
SWATH_API swath_status swath_model_metadata(const swath_model* model,
                                            const swath_text_pair** entries, size_t* count);
SWATH_API swath_status swath_model_precision(const swath_model* model, swath_precision* precision);
typedef struct swath_named_view {
  const char* name;
  swath_view view;
} swath_named_view;
typedef struct swath_named_mutable_view {
  const char* name;
  swath_mutable_view view;
} swath_named_mutable_view;
typedef struct swath_run_options {
  uint32_t struct_size;
  int (*cancelled)(void* data);
  void* cancelled_data;
} swath_run_options;
typedef struct swath_results swath_results;
SWATH_API swath_status swath_model_run(const swath_model* model, const swath_named_view* inputs,
                                       size_t input_count, const swath_named_mutable_view* outputs,
                                       size_t output_count, const swath_run_options* options);
SWATH_API swath_status swath_model_evaluate(const swath_model* model,
                                            const swath_named_view* inputs, size_t input_count,
                                            const char* const* names, size_t name_count,
                                            const swath_run_options* options,
                                            swath_results** results);
SWATH_API swath_status swath_results_tensors(const swath_results* results,
                                             const swath_named_view** tensors, size_t* count);
SWATH_API void swath_results_destroy(swath_results* results);
typedef struct swath_session swath_session;
typedef struct swath_session_options {
  uint32_t struct_size;
  const swath_text_pair* carry;
  size_t carry_count;
  int64_t max_context;
} swath_session_options;
SWATH_API swath_status swath_session_create(const swath_model* model,
                                            const swath_session_options* options,
                                            swath_session** session);
SWATH_API void swath_session_destroy(swath_session* session);
SWATH_API swath_status swath_session_inputs(const swath_session* session,
                                            const swath_value_info** inputs, size_t* count);
SWATH_API swath_status swath_session_outputs(const swath_session* session,
                                             const swath_value_info** outputs, size_t* count);
SWATH_API swath_status swath_session_length(const swath_session* session, int64_t* length);
SWATH_API swath_status swath_session_run(swath_session* session, const swath_named_view* inputs,
                                         size_t input_count,
                                         const swath_named_mutable_view* outputs,
                                         size_t output_count, const swath_run_options* options);
SWATH_API swath_status swath_session_evaluate(swath_session* session,
                                              const swath_named_view* inputs, size_t input_count,
                                              const swath_run_options* options,
                                              swath_results** results);
SWATH_API swath_status swath_session_reset(swath_session* session);
typedef int32_t swath_interpolation;
enum {
  SWATH_INTERPOLATION_LINEAR = 0,
  SWATH_INTERPOLATION_NEAREST = 1,
  SWATH_INTERPOLATION_FLOOR = 2,
  SWATH_INTERPOLATION_CUBIC = 3,
  SWATH_INTERPOLATION_AREA = 4,
  SWATH_INTERPOLATION_LANCZOS = 5
};
typedef struct swath_per_channel {
  const double* values;
  size_t count;
} swath_per_channel;
typedef struct swath_preprocess swath_preprocess;
typedef int32_t swath_pixel_format;
enum {
  SWATH_FORMAT_RGB = 0,
  SWATH_FORMAT_BGR = 1,
  SWATH_FORMAT_RGBA = 2,
  SWATH_FORMAT_BGRA = 3,
  SWATH_FORMAT_GRAY = 4,
  SWATH_FORMAT_NV12 = 5,
  SWATH_FORMAT_NV21 = 6,
  SWATH_FORMAT_I420 = 7,
  SWATH_FORMAT_YUYV = 8,
  SWATH_FORMAT_UYVY = 9,
  SWATH_FORMAT_I444 = 10,
  SWATH_FORMAT_P010 = 11
};
typedef int32_t swath_color_matrix;
enum { SWATH_MATRIX_BT601 = 0, SWATH_MATRIX_BT709 = 1, SWATH_MATRIX_BT2020 = 2 };
typedef int32_t swath_color_range;
enum { SWATH_RANGE_LIMITED = 0, SWATH_RANGE_FULL = 1 };
typedef int32_t swath_fit;
enum { SWATH_FIT_STRETCH = 0, SWATH_FIT_CROP = 1, SWATH_FIT_LETTERBOX = 2 };
typedef int32_t swath_layout;
enum { SWATH_LAYOUT_NCHW = 0, SWATH_LAYOUT_NHWC = 1 };
typedef struct swath_preprocess_options {
  uint32_t struct_size;
  swath_pixel_format source;
  swath_color_matrix matrix;
  swath_color_range range;
  const swath_view* map_x;
  const swath_view* map_y;
  double crop_fraction;
  swath_fit fit;
  swath_interpolation interpolation;
  int32_t no_antialias;
  swath_pixel_format target;
  swath_per_channel fill;
  swath_per_channel scale;
  swath_per_channel mean;
  swath_per_channel std;
  swath_layout layout;
  swath_dtype dtype;
  float quantization_scale;
  int32_t quantization_zero_point;
} swath_preprocess_options;
typedef struct swath_rect {
  int64_t top;
  int64_t left;
  int64_t height;
  int64_t width;
} swath_rect;
typedef struct swath_frame_transform {
  double scale_x;
  double scale_y;
  double offset_x;
  double offset_y;
} swath_frame_transform;
SWATH_API swath_status swath_preprocess_create(const swath_context* context, int64_t height,
                                               int64_t width,
                                               const swath_preprocess_options* options,
                                               swath_preprocess** preprocess);
SWATH_API void swath_preprocess_destroy(swath_preprocess* preprocess);
SWATH_API swath_status swath_preprocess_validate(const swath_preprocess* preprocess,
                                                 const swath_tensor_info* planes,
                                                 size_t plane_count, const swath_rect* crop,
                                                 swath_tensor_info* output);
SWATH_API swath_status swath_preprocess_run(const swath_preprocess* preprocess,
                                            const swath_view* planes, size_t plane_count,
                                            const swath_rect* crop,
                                            const swath_mutable_view* output);
SWATH_API swath_status swath_preprocess_transform(const swath_preprocess* preprocess,
                                                  int64_t height, int64_t width,
                                                  const swath_rect* crop,
                                                  swath_frame_transform* transform);
SWATH_API swath_status swath_preprocess_validate_boxes(const swath_preprocess* preprocess,
                                                       const swath_tensor_info* planes,
                                                       size_t plane_count,
                                                       const swath_tensor_info* boxes,
                                                       swath_tensor_info* output);
SWATH_API swath_status swath_preprocess_run_boxes(const swath_preprocess* preprocess,
                                                  const swath_view* planes, size_t plane_count,
                                                  const swath_view* boxes,
                                                  const swath_mutable_view* output);
SWATH_API swath_status swath_preprocess_transform_boxes(const swath_preprocess* preprocess,
                                                        int64_t height, int64_t width,
                                                        const swath_view* boxes,
                                                        swath_frame_transform* transforms);
typedef struct swath_remap swath_remap;
typedef int32_t swath_border;
enum {
  SWATH_BORDER_CONSTANT = 0,
  SWATH_BORDER_REPLICATE = 1,
  SWATH_BORDER_REFLECT = 2,
  SWATH_BORDER_REFLECT101 = 3,
  SWATH_BORDER_WRAP = 4,
  SWATH_BORDER_TRANSPARENT = 5
};
typedef struct swath_remap_options {
  uint32_t struct_size;
  swath_interpolation interpolation;
  swath_border border;
  swath_per_channel fill;
} swath_remap_options;
SWATH_API swath_status swath_remap_create(const swath_context* context, const swath_view* map_x,
                                          const swath_view* map_y, int64_t height, int64_t width,
                                          const swath_remap_options* options, swath_remap** remap);
SWATH_API void swath_remap_destroy(swath_remap* remap);
SWATH_API swath_status swath_remap_validate(const swath_remap* remap,
                                            const swath_tensor_info* image,
                                            swath_tensor_info* output);
SWATH_API swath_status swath_remap_run(const swath_remap* remap, const swath_view* image,
                                       const swath_mutable_view* output);
#ifdef __cplusplus
}
#endif
#endif
