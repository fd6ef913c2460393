/// Swath for C99, and for any language that can call C. docs/c.md has examples, and says what stays
/// compatible.
///
/// - A function that can fail returns a `swath_status`, and `swath_last_error` says why.
/// - A pointer may be null only where that is said, or where it points to no elements.
/// - Handles may be destroyed in any order. Each keeps alive what it needs.
/// - Nothing that is passed in is needed after the call, except a context's scheduler.
/// - Text, paths included, is UTF-8 and ends with a zero byte.
/// - In a struct of options, set `struct_size` to the struct's `sizeof`. Any other member that is
///   zero takes its default, and a null pointer to the struct takes all the defaults.
#ifndef SWATH_C_API_H
#define SWATH_C_API_H

#include <stddef.h>
#include <stdint.h>

#include "swath/export.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)

// ---- Errors and the version ----

/// How a call ended. Later releases may add failures.
typedef int32_t swath_status;
enum {
  SWATH_OK = 0,                ///< success
  SWATH_INVALID_ARGUMENT = 1,  ///< a null pointer, unknown constant, bad view or bad `struct_size`
  SWATH_REFUSED = 2,           ///< a file, shape or option that cannot be used, or a limit passed
  SWATH_CANCELLED = 3,         ///< `swath_run_options.cancelled` said so
  SWATH_OUT_OF_MEMORY = 4,     ///< no memory was left; a model may report that as a refusal
  SWATH_FAILED = 5             ///< anything else, such as a thread that could not be started
};

/// The message of this thread's latest failure, or "". It lasts until this thread's next failure.
SWATH_API const char* swath_last_error(void);

/// The release of the library that is running, such as "0.2.0".
SWATH_API const char* swath_version(void);

// ---- Tensors ----

/// The type of a tensor's elements.
typedef int32_t swath_dtype;
enum {
  SWATH_FLOAT32 = 0,   ///< `float`
  SWATH_FLOAT16 = 1,   ///< IEEE 754 binary16
  SWATH_BFLOAT16 = 2,  ///< the upper half of a `float`
  SWATH_FLOAT64 = 3,   ///< `double`
  SWATH_INT8 = 4,      ///< `int8_t`
  SWATH_INT16 = 5,     ///< `int16_t`
  SWATH_INT32 = 6,     ///< `int32_t`
  SWATH_INT64 = 7,     ///< `int64_t`
  SWATH_UINT8 = 8,     ///< `uint8_t`
  SWATH_UINT16 = 9,    ///< `uint16_t`
  SWATH_UINT32 = 10,   ///< `uint32_t`
  SWATH_UINT64 = 11,   ///< `uint64_t`
  SWATH_BOOL = 12      ///< a byte that is 0 or 1
};

enum {
  SWATH_MAX_RANK = 8,  ///< the most axes that a tensor may have
  SWATH_UNKNOWN = -1   ///< a type, rank or length that a model leaves open
};

/// A tensor without its elements.
typedef struct swath_tensor_info {
  swath_dtype dtype;              ///< the elements' type
  int32_t rank;                   ///< how many axes there are
  int64_t shape[SWATH_MAX_RANK];  ///< their lengths, outermost first; the rest is not read
} swath_tensor_info;

/// Gives the size of a dense tensor. Fails if anything in `info` is unknown.
SWATH_API swath_status swath_tensor_bytes(const swath_tensor_info* info, size_t* bytes);

/// Elements that Swath reads. It touches no byte outside them.
typedef struct swath_view {
  const void* data;        ///< the first element, aligned for its type
  swath_tensor_info info;  ///< the type and shape
  /// One for each axis, counted in elements; they may be zero or negative. Null means dense, with
  /// the last axis fastest.
  const int64_t* strides;
} swath_view;

/// Elements that Swath writes. They must not overlap each other or an input.
typedef struct swath_mutable_view {
  void* data;              ///< the first element, aligned for its type
  swath_tensor_info info;  ///< the type and shape
  const int64_t* strides;  ///< as in `swath_view`
} swath_mutable_view;

// ---- Contexts ----

/// Threads and a choice of instruction sets. Make one and share it.
typedef struct swath_context swath_context;

/// A piece of Swath's work, for a scheduler to call.
typedef void (*swath_task)(void* argument, int index);

/// Options for `swath_context_create`.
typedef struct swath_context_options {
  uint32_t struct_size;  ///< `sizeof(swath_context_options)`
  int32_t threads;       ///< counts the calling thread; by default, every core that may be used
  const char* isa;       ///< the highest tier to use, such as "avx2"; by default, the best
  /// Lends Swath `threads` of your threads in place of its pool. It must call `task(argument, i)`
  /// once for each `i` below `count`, in any order and on any threads, and return when all have
  /// returned. Several threads may call it at once.
  void (*scheduler)(void* data, int count, swath_task task, void* argument);
  void* scheduler_data;  ///< is passed to `scheduler`, while anything made from the context lives
} swath_context_options;

/// Makes a context. Like every function that makes a handle, it gives a null one on failure.
SWATH_API swath_status swath_context_create(const swath_context_options* options,
                                            swath_context** context);
/// Does nothing to a null handle.
SWATH_API void swath_context_destroy(swath_context* context);
/// Gives the number of threads, with the calling one.
SWATH_API swath_status swath_context_threads(const swath_context* context, int32_t* threads);
/// Gives the highest tier in use. The text lasts as long as the handle.
SWATH_API swath_status swath_context_isa(const swath_context* context, const char** isa);

// ---- Models ----

/// A network that is ready to run. Any number of threads may run it at once.
typedef struct swath_model swath_model;

/// The type that matrix work is done in.
typedef int32_t swath_precision;
enum {
  SWATH_PRECISION_F32 = 0,   ///< float32
  SWATH_PRECISION_BF16 = 1,  ///< bfloat16, where the CPU has it
  SWATH_PRECISION_F16 = 2    ///< float16, where the CPU has it
};

/// Options for loading a model. Past one of the limits it is refused.
typedef struct swath_model_options {
  uint32_t struct_size;       ///< `sizeof(swath_model_options)`
  swath_precision precision;  ///< a request: `swath_model_precision` says what is in use
  int32_t low_memory;         ///< nonzero leaves out Winograd convolution and its larger weights
  int32_t max_nesting;        ///< graphs within graphs, and functions within functions; 32
  int64_t max_tensor_bytes;   ///< for any one tensor; 4 GiB
  int64_t max_loop_trips;     ///< for any one loop; a million
  int64_t max_nodes;          ///< in the file; a million
  int64_t max_run_bytes;      ///< for all the memory of one run; no limit
  double max_run_seconds;     ///< for the time of one run; no limit
  const char* device;         ///< such as "opencl" or "opencl:1"; "cpu"
  const char* cache_folder;   ///< keeps an OpenCL device's programs and tunings; none
  int32_t tune;               ///< nonzero times an OpenCL device's work-group sizes
} swath_model_options;

/// Loads an ONNX file. A model that cannot run gets one message that lists every reason.
SWATH_API swath_status swath_model_load(const swath_context* context, const char* path,
                                        const swath_model_options* options, swath_model** model);
/// The same from the contents of an ONNX file without external data.
SWATH_API swath_status swath_model_load_bytes(const swath_context* context, const void* bytes,
                                              size_t size, const swath_model_options* options,
                                              swath_model** model);
/// Does nothing to a null handle.
SWATH_API void swath_model_destroy(swath_model* model);

/// An input or output, as far as the model declares it.
typedef struct swath_value_info {
  const char* name;        ///< as a run takes it
  swath_tensor_info info;  ///< the type, the rank and each length may be `SWATH_UNKNOWN`
  const char* axis_names[SWATH_MAX_RANK];  ///< such as "batch", or ""
  int32_t is_sequence;                     ///< nonzero for a list of tensors, which C cannot pass
  int32_t is_optional;                     ///< nonzero if it may be empty
} swath_value_info;

/// An entry of a dictionary.
typedef struct swath_text_pair {
  const char* key;    ///< no two entries have the same
  const char* value;  ///< what the key stands for
} swath_text_pair;

/// Gives the inputs that a run needs. The array lasts as long as the handle.
SWATH_API swath_status swath_model_inputs(const swath_model* model, const swath_value_info** inputs,
                                          size_t* count);
/// The same for the outputs.
SWATH_API swath_status swath_model_outputs(const swath_model* model,
                                           const swath_value_info** outputs, size_t* count);
/// The same for the file's `metadata_props`, in the order of their keys.
SWATH_API swath_status swath_model_metadata(const swath_model* model,
                                            const swath_text_pair** entries, size_t* count);
/// Gives the precision in use.
SWATH_API swath_status swath_model_precision(const swath_model* model, swath_precision* precision);

/// An input of a run, or one of its results.
typedef struct swath_named_view {
  const char* name;  ///< the tensor's name in the model
  swath_view view;   ///< its elements
} swath_named_view;

/// Where a run puts an output.
typedef struct swath_named_mutable_view {
  const char* name;         ///< the tensor's name in the model
  swath_mutable_view view;  ///< must have the type and shape that the run gives
} swath_named_mutable_view;

/// Options for one run of a model or a session.
typedef struct swath_run_options {
  uint32_t struct_size;          ///< `sizeof(swath_run_options)`
  int (*cancelled)(void* data);  ///< is asked between nodes, on the calling thread; nonzero stops
  void* cancelled_data;          ///< is passed to `cancelled`
} swath_run_options;

/// Tensors that Swath allocated.
typedef struct swath_results swath_results;

/// Runs into the caller's memory. An output may be any tensor in the graph. Once this thread has
/// run a set of shapes it allocates nothing, unless there is control flow or shapes depend on data.
SWATH_API swath_status swath_model_run(const swath_model* model, const swath_named_view* inputs,
                                       size_t input_count, const swath_named_mutable_view* outputs,
                                       size_t output_count, const swath_run_options* options);
/// Runs into new memory, for when the outputs' shapes are not known beforehand. The results are the
/// tensors that `names` lists, in that order, or with a count of 0 the model's outputs.
SWATH_API swath_status swath_model_evaluate(const swath_model* model,
                                            const swath_named_view* inputs, size_t input_count,
                                            const char* const* names, size_t name_count,
                                            const swath_run_options* options,
                                            swath_results** results);
/// Gives the tensors, which are dense. They and the array last as long as the handle.
SWATH_API swath_status swath_results_tensors(const swath_results* results,
                                             const swath_named_view** tensors, size_t* count);
/// Does nothing to a null handle.
SWATH_API void swath_results_destroy(swath_results* results);

// ---- Sessions ----

/// Runs a model again and again, and keeps its key-value cache or recurrent state in between. The
/// carried tensors start empty or zero, and are left out of inputs and outputs. A run that fails
/// leaves them as they were. One thread may use a session at a time.
typedef struct swath_session swath_session;

/// Options for `swath_session_create`.
typedef struct swath_session_options {
  uint32_t struct_size;  ///< `sizeof(swath_session_options)`
  /// For each output that is fed back, the input that it becomes. If this is null, each `present.X`
  /// becomes `past_key_values.X`.
  const swath_text_pair* carry;
  size_t carry_count;   ///< how many entries `carry` has
  int64_t max_context;  ///< room for this many positions is set aside; by default a cache grows
} swath_session_options;

/// Starts a session. A model may have many.
SWATH_API swath_status swath_session_create(const swath_model* model,
                                            const swath_session_options* options,
                                            swath_session** session);
/// Does nothing to a null handle.
SWATH_API void swath_session_destroy(swath_session* session);
/// As `swath_model_inputs`, without those that are carried.
SWATH_API swath_status swath_session_inputs(const swath_session* session,
                                            const swath_value_info** inputs, size_t* count);
/// As `swath_model_outputs`, without those that are carried.
SWATH_API swath_status swath_session_outputs(const swath_session* session,
                                             const swath_value_info** outputs, size_t* count);
/// Gives the number of positions in the longest cache.
SWATH_API swath_status swath_session_length(const swath_session* session, int64_t* length);
/// Runs into the caller's memory. After the first token that follows a prompt this allocates
/// nothing, as long as the cache has room.
SWATH_API swath_status swath_session_run(swath_session* session, const swath_named_view* inputs,
                                         size_t input_count,
                                         const swath_named_mutable_view* outputs,
                                         size_t output_count, const swath_run_options* options);
/// Runs into new memory. The results are the session's outputs, in their order.
SWATH_API swath_status swath_session_evaluate(swath_session* session,
                                              const swath_named_view* inputs, size_t input_count,
                                              const swath_run_options* options,
                                              swath_results** results);
/// Forgets what is carried, and keeps its memory.
SWATH_API swath_status swath_session_reset(swath_session* session);

// ---- What the image operators share ----

/// How to sample between pixels.
typedef int32_t swath_interpolation;
enum {
  SWATH_INTERPOLATION_LINEAR = 0,   ///< from 2 x 2 pixels
  SWATH_INTERPOLATION_NEAREST = 1,  ///< the nearest pixel
  SWATH_INTERPOLATION_FLOOR = 2,    ///< the pixel at or before the place; only for a remap
  SWATH_INTERPOLATION_CUBIC = 3,    ///< from 4 x 4 pixels
  SWATH_INTERPOLATION_AREA = 4,     ///< the mean of what is covered; not for a remap
  SWATH_INTERPOLATION_LANCZOS = 5   ///< a windowed sinc; not for a remap
};

/// One value for all channels, or one for each.
typedef struct swath_per_channel {
  const double* values;  ///< in the order of the channels
  size_t count;          ///< 0 takes the default
} swath_per_channel;

// ---- Preprocess ----

/// Turns frames of any size into a network's input, in one pass. Any number of threads may run it
/// at once.
typedef struct swath_preprocess swath_preprocess;

/// How a frame holds its pixels: in one array, or for some formats in two or three planes.
typedef int32_t swath_pixel_format;
enum {
  SWATH_FORMAT_RGB = 0,    ///< (H, W, 3)
  SWATH_FORMAT_BGR = 1,    ///< (H, W, 3)
  SWATH_FORMAT_RGBA = 2,   ///< (H, W, 4)
  SWATH_FORMAT_BGRA = 3,   ///< (H, W, 4)
  SWATH_FORMAT_GRAY = 4,   ///< (H, W) or (H, W, 1)
  SWATH_FORMAT_NV12 = 5,   ///< (H * 3 / 2, W); or Y (H, W) and UV, (H / 2, W / 2, 2) or (H / 2, W)
  SWATH_FORMAT_NV21 = 6,   ///< the same with V before U
  SWATH_FORMAT_I420 = 7,   ///< (H * 3 / 2, W); or Y (H, W), U (H / 2, W / 2) and V
  SWATH_FORMAT_YUYV = 8,   ///< (H, W, 2) or (H, W * 2)
  SWATH_FORMAT_UYVY = 9,   ///< the same with chroma before luma
  SWATH_FORMAT_I444 = 10,  ///< (H * 3, W); or Y, U and V, each (H, W)
  SWATH_FORMAT_P010 = 11   ///< as NV12, in the high ten bits of uint16. The others are uint8
};

/// What YUV values mean. It also gives the weights of grey.
typedef int32_t swath_color_matrix;
enum {
  SWATH_MATRIX_BT601 = 0,  ///< standard definition, and JPEG
  SWATH_MATRIX_BT709 = 1,  ///< high definition
  SWATH_MATRIX_BT2020 = 2  ///< ultra-high definition
};

/// Where YUV has black and white.
typedef int32_t swath_color_range;
enum {
  SWATH_RANGE_LIMITED = 0,  ///< at Y = 16 and 235
  SWATH_RANGE_FULL = 1      ///< at Y = 0 and 255
};

/// What to do when the frame and the output differ in shape.
typedef int32_t swath_fit;
enum {
  SWATH_FIT_STRETCH = 0,   ///< scale each axis by itself
  SWATH_FIT_CROP = 1,      ///< scale until the frame covers the output, and keep the centre
  SWATH_FIT_LETTERBOX = 2  ///< scale until the frame fits in the output, and pad both sides
};

/// Where a network's input has its channels.
typedef int32_t swath_layout;
enum {
  SWATH_LAYOUT_NCHW = 0,  ///< first
  SWATH_LAYOUT_NHWC = 1   ///< last
};

/// Options for `swath_preprocess_create`. The steps run in this order.
typedef struct swath_preprocess_options {
  uint32_t struct_size;       ///< `sizeof(swath_preprocess_options)`
  swath_pixel_format source;  ///< the frames' format
  swath_color_matrix matrix;  ///< for YUV and grey
  swath_color_range range;    ///< for YUV
  const swath_view* map_x;    ///< lens correction: a map of the frame's size, as for a remap
  const swath_view* map_y;    ///< the other map; give both or neither
  double crop_fraction;       ///< with `SWATH_FIT_CROP`, the part of the short side to keep; 1
  swath_fit fit;              ///< for a frame of another shape
  swath_interpolation interpolation;  ///< for resizing
  int32_t no_antialias;               ///< nonzero does not widen the filter when shrinking
  swath_pixel_format target;          ///< the output's channels: RGB, BGR or grey
  swath_per_channel fill;             ///< a letterbox's padding, from 0 to 255; 0
  swath_per_channel scale;            ///< each level `x` becomes `(x * scale - mean) / std`; 1
  swath_per_channel mean;             ///< 0
  swath_per_channel std;              ///< 1
  swath_layout layout;                ///< of the output
  swath_dtype dtype;                  ///< of the output: float32, float16, uint8 or int8
  float quantization_scale;           ///< in uint8 and int8, `real = scale * (q - zero_point)`; 1
  int32_t quantization_zero_point;    ///< 0
} swath_preprocess_options;

/// Whole pixels of a frame.
typedef struct swath_rect {
  int64_t top;     ///< the first row
  int64_t left;    ///< the first column
  int64_t height;  ///< how many rows
  int64_t width;   ///< how many columns
} swath_rect;

/// Takes places in the output, such as the corners of a detected box, back to the frame. Both count
/// from the outer corner of the first pixel.
typedef struct swath_frame_transform {
  double scale_x;   ///< the frame's x is `x * scale_x + offset_x`
  double scale_y;   ///< the frame's y is `y * scale_y + offset_y`
  double offset_x;  ///< where the output's left edge is in the frame
  double offset_y;  ///< where its top edge is
} swath_frame_transform;

/// Prepares for an output of that height and width.
SWATH_API swath_status swath_preprocess_create(const swath_context* context, int64_t height,
                                               int64_t width,
                                               const swath_preprocess_options* options,
                                               swath_preprocess** preprocess);
/// Does nothing to a null handle.
SWATH_API void swath_preprocess_destroy(swath_preprocess* preprocess);
/// Gives the output's type and shape, a batch of one, for a frame of one to three planes. `crop`
/// takes a part of the frame, after lens correction; null takes it all.
SWATH_API swath_status swath_preprocess_validate(const swath_preprocess* preprocess,
                                                 const swath_tensor_info* planes,
                                                 size_t plane_count, const swath_rect* crop,
                                                 swath_tensor_info* output);
/// Turns one frame into that output.
SWATH_API swath_status swath_preprocess_run(const swath_preprocess* preprocess,
                                            const swath_view* planes, size_t plane_count,
                                            const swath_rect* crop,
                                            const swath_mutable_view* output);
/// Gives the way back from the output to a frame of that height and width. `crop` may be null.
SWATH_API swath_status swath_preprocess_transform(const swath_preprocess* preprocess,
                                                  int64_t height, int64_t width,
                                                  const swath_rect* crop,
                                                  swath_frame_transform* transform);

/// These three are the same with a batch item for each of `boxes`, which is (N, 4) of any type:
/// rows of x1, y1, x2 and y2, as a detector gives them.
SWATH_API swath_status swath_preprocess_validate_boxes(const swath_preprocess* preprocess,
                                                       const swath_tensor_info* planes,
                                                       size_t plane_count,
                                                       const swath_tensor_info* boxes,
                                                       swath_tensor_info* output);
/// A box grows to whole pixels and is cut to the frame. One that is left with none takes the
/// nearest.
SWATH_API swath_status swath_preprocess_run_boxes(const swath_preprocess* preprocess,
                                                  const swath_view* planes, size_t plane_count,
                                                  const swath_view* boxes,
                                                  const swath_mutable_view* output);
/// `transforms` must have room for N.
SWATH_API swath_status swath_preprocess_transform_boxes(const swath_preprocess* preprocess,
                                                        int64_t height, int64_t width,
                                                        const swath_view* boxes,
                                                        swath_frame_transform* transforms);

// ---- Remap ----

/// Resamples images at fixed coordinates: `output[r, c] = image(map_x[r, c], map_y[r, c])`. Pixel
/// centres are at whole coordinates. Any number of threads may run it at once.
typedef struct swath_remap swath_remap;

/// What lies beyond the edges of the row `abcd`.
typedef int32_t swath_border;
enum {
  SWATH_BORDER_CONSTANT = 0,    ///< ff|abcd|ff, where f is the fill
  SWATH_BORDER_REPLICATE = 1,   ///< aa|abcd|dd
  SWATH_BORDER_REFLECT = 2,     ///< ba|abcd|dc
  SWATH_BORDER_REFLECT101 = 3,  ///< cb|abcd|cb
  SWATH_BORDER_WRAP = 4,        ///< cd|abcd|ab
  SWATH_BORDER_TRANSPARENT = 5  ///< nothing: the output keeps what it held
};

/// Options for `swath_remap_create`.
typedef struct swath_remap_options {
  uint32_t struct_size;               ///< `sizeof(swath_remap_options)`
  swath_interpolation interpolation;  ///< linear, nearest, floor or cubic
  swath_border border;                ///< for places outside the image
  swath_per_channel fill;             ///< for a constant border, and for a NaN in a map; 0
} swath_remap_options;

/// Compiles two HW maps of float32 or float64, for images of that height and width.
SWATH_API swath_status swath_remap_create(const swath_context* context, const swath_view* map_x,
                                          const swath_view* map_y, int64_t height, int64_t width,
                                          const swath_remap_options* options, swath_remap** remap);
/// Does nothing to a null handle.
SWATH_API void swath_remap_destroy(swath_remap* remap);
/// Gives the output's type and shape, for an HW or HWC image of uint8, uint16, float16 or float32.
SWATH_API swath_status swath_remap_validate(const swath_remap* remap,
                                            const swath_tensor_info* image,
                                            swath_tensor_info* output);
/// Resamples one image into that output.
SWATH_API swath_status swath_remap_run(const swath_remap* remap, const swath_view* image,
                                       const swath_mutable_view* output);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif
