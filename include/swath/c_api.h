/// @file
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
/// The values of `swath_status`.
enum {
  SWATH_OK = 0,                ///< success
  SWATH_INVALID_ARGUMENT = 1,  ///< a null pointer, unknown constant, bad view or bad `struct_size`
  SWATH_REFUSED = 2,           ///< a file, shape or option that cannot be used, or a limit exceeded
  SWATH_CANCELLED = 3,         ///< the run's `cancelled` callback stopped it
  SWATH_OUT_OF_MEMORY = 4,     ///< no memory was left; a model may report that as a refusal
  SWATH_FAILED = 5             ///< anything else, such as a thread that could not be started
};

/// Returns the message of this thread's latest failure, or an empty string. The text lasts until
/// this thread's next failure.
SWATH_API const char* swath_last_error(void);

/// Returns the release of the library that is running, such as "0.2.0".
SWATH_API const char* swath_version(void);

// ---- Tensors ----

/// The type of a tensor's elements.
typedef int32_t swath_dtype;
/// The values of `swath_dtype`.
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

/// Constants for describing tensors.
enum {
  SWATH_MAX_RANK = 8,  ///< the most axes that a tensor may have
  SWATH_UNKNOWN = -1   ///< a type, rank or length that a model leaves open
};

/// A tensor without its elements.
typedef struct swath_tensor_info {
  swath_dtype dtype;              ///< the elements' type
  int32_t rank;                   ///< how many axes there are
  int64_t shape[SWATH_MAX_RANK];  ///< each axis's length, outermost first; only `rank` are read
} swath_tensor_info;

/// Gives the size of a dense tensor in bytes. Fails if anything in `info` is unknown.
SWATH_API swath_status swath_tensor_bytes(const swath_tensor_info* info, size_t* bytes);

/// Elements that Swath reads. It touches no byte outside them.
typedef struct swath_view {
  const void* data;        ///< the first element, aligned for its type
  swath_tensor_info info;  ///< the type and shape
  /// One stride for each axis, counted in elements; they may be zero or negative. Null means dense,
  /// with the last axis fastest.
  const int64_t* strides;
} swath_view;

/// Elements that Swath writes. They must not overlap each other or an input.
typedef struct swath_mutable_view {
  void* data;              ///< the first element, aligned for its type
  swath_tensor_info info;  ///< the type and shape
  const int64_t* strides;  ///< one for each axis, counted in elements; null means dense
} swath_mutable_view;

// ---- Contexts ----

/// Threads and a choice of instruction sets. Make one and share it.
typedef struct swath_context swath_context;

/// A piece of Swath's work, for a scheduler to call.
typedef void (*swath_task)(void* argument, int index);

/// Options for `swath_context_create`.
typedef struct swath_context_options {
  uint32_t struct_size;  ///< `sizeof(swath_context_options)`
  int32_t threads;       ///< how many, with the calling one; by default, the usable cores
  const char* isa;       ///< the highest tier to use, such as "avx2"; by default, the best
  /// Lends Swath `threads` of your threads in place of its pool. It must call `task(argument, i)`
  /// once for each `i` below `count`, in any order and on any threads, and return when all have
  /// returned. Several threads may call it at once.
  void (*scheduler)(void* data, int count, swath_task task, void* argument);
  void* scheduler_data;  ///< the scheduler's `data`, used while anything from the context lives
} swath_context_options;

/// Makes a context. Like every function that makes a handle, it gives a null one on failure.
SWATH_API swath_status swath_context_create(const swath_context_options* options,
                                            swath_context** context);
/// Releases a context's handle. A null handle is allowed.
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
/// The values of `swath_precision`.
enum {
  SWATH_PRECISION_F32 = 0,   ///< float32
  SWATH_PRECISION_BF16 = 1,  ///< bfloat16, where the CPU has it
  SWATH_PRECISION_F16 = 2    ///< float16, where the CPU or the OpenCL device has it
};

/// Options for loading a model. A file or a run that exceeds one of the limits is refused.
typedef struct swath_model_options {
  uint32_t struct_size;       ///< `sizeof(swath_model_options)`
  swath_precision precision;  ///< a request: `swath_model_precision` says what is in use
  int32_t low_memory;         ///< nonzero leaves out Winograd and FFT convolution, to save memory
  int32_t max_nesting;        ///< the greatest depth of nested graphs or functions; 32 by default
  int64_t max_tensor_bytes;   ///< the most bytes in any one tensor; 4 GiB by default
  int64_t max_loop_trips;     ///< the most trips of any one loop; a million by default
  int64_t max_nodes;          ///< the most nodes in the file; a million by default
  int64_t max_run_bytes;      ///< the most memory for one run; no limit by default
  double max_run_seconds;     ///< the most time for one run; no limit by default
  const char* device;         ///< where to run, such as "opencl" or "opencl:1"; "cpu" by default
  const char* cache_folder;   ///< keeps OpenCL programs and tunings; none by default
  int32_t tune;               ///< nonzero times an OpenCL device's work-group sizes
} swath_model_options;

/// Loads an ONNX file. A model that cannot run gets one message that lists every reason.
SWATH_API swath_status swath_model_load(const swath_context* context, const char* path,
                                        const swath_model_options* options, swath_model** model);
/// Loads a model from the contents of an ONNX file without external data.
SWATH_API swath_status swath_model_load_bytes(const swath_context* context, const void* bytes,
                                              size_t size, const swath_model_options* options,
                                              swath_model** model);
/// Releases a model's handle. A null handle is allowed.
SWATH_API void swath_model_destroy(swath_model* model);

/// An input or output, as far as the model declares it.
typedef struct swath_value_info {
  const char* name;        ///< the name by which a run takes or returns it
  swath_tensor_info info;  ///< the type, the rank and each length may be `SWATH_UNKNOWN`
  const char* axis_names[SWATH_MAX_RANK];  ///< each length's name, such as "batch", or empty
  int32_t is_sequence;                     ///< nonzero for a list of tensors, which C cannot pass
  int32_t is_optional;                     ///< nonzero if it may be empty
} swath_value_info;

/// An entry of a dictionary.
typedef struct swath_text_pair {
  const char* key;    ///< the key, which no other entry has
  const char* value;  ///< what the key stands for
} swath_text_pair;

/// Gives the inputs that a run needs. The array lasts as long as the handle.
SWATH_API swath_status swath_model_inputs(const swath_model* model, const swath_value_info** inputs,
                                          size_t* count);
/// Gives the outputs that the model declares. The array lasts as long as the handle.
SWATH_API swath_status swath_model_outputs(const swath_model* model,
                                           const swath_value_info** outputs, size_t* count);
/// Gives the file's `metadata_props`, in the order of their keys. The array lasts as long as the
/// handle.
SWATH_API swath_status swath_model_metadata(const swath_model* model,
                                            const swath_text_pair** entries, size_t* count);
/// Gives the precision in use.
SWATH_API swath_status swath_model_precision(const swath_model* model, swath_precision* precision);

/// An input of a run, or one of its results.
typedef struct swath_named_view {
  const char* name;  ///< the tensor's name in the model
  swath_view view;   ///< the tensor's elements
} swath_named_view;

/// Where a run puts an output.
typedef struct swath_named_mutable_view {
  const char* name;         ///< the tensor's name in the model
  swath_mutable_view view;  ///< the memory, with the type and shape that the run gives
} swath_named_mutable_view;

/// Options for one run of a model or a session.
typedef struct swath_run_options {
  uint32_t struct_size;          ///< `sizeof(swath_run_options)`
  int (*cancelled)(void* data);  ///< called between nodes, on the calling thread; nonzero stops
  void* cancelled_data;          ///< the argument of `cancelled`
} swath_run_options;

/// Tensors that Swath allocated.
typedef struct swath_results swath_results;

/// Runs a model into the caller's memory. An output may be any tensor in the graph. Once this
/// thread has run a set of shapes it allocates nothing, unless there is control flow or shapes
/// depend on data.
SWATH_API swath_status swath_model_run(const swath_model* model, const swath_named_view* inputs,
                                       size_t input_count, const swath_named_mutable_view* outputs,
                                       size_t output_count, const swath_run_options* options);
/// Runs a model into new memory, for when the outputs' shapes are not known beforehand. The results
/// are the tensors that `names` lists, in that order, or the model's outputs if `name_count` is 0.
SWATH_API swath_status swath_model_evaluate(const swath_model* model,
                                            const swath_named_view* inputs, size_t input_count,
                                            const char* const* names, size_t name_count,
                                            const swath_run_options* options,
                                            swath_results** results);
/// Gives the tensors, which are dense. They and the array last as long as the handle.
SWATH_API swath_status swath_results_tensors(const swath_results* results,
                                             const swath_named_view** tensors, size_t* count);
/// Frees the results and their tensors. A null handle is allowed.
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
/// Frees a session and what it carries. A null handle is allowed.
SWATH_API void swath_session_destroy(swath_session* session);
/// Gives the model's inputs, without those that are carried. The array lasts as long as the handle.
SWATH_API swath_status swath_session_inputs(const swath_session* session,
                                            const swath_value_info** inputs, size_t* count);
/// Gives the model's outputs, without those that are carried. The array lasts as long as the
/// handle.
SWATH_API swath_status swath_session_outputs(const swath_session* session,
                                             const swath_value_info** outputs, size_t* count);
/// Gives the number of positions in the longest cache.
SWATH_API swath_status swath_session_length(const swath_session* session, int64_t* length);
/// Runs a session once, into the caller's memory. After the first token that follows a prompt this
/// allocates nothing, as long as the cache has room.
SWATH_API swath_status swath_session_run(swath_session* session, const swath_named_view* inputs,
                                         size_t input_count,
                                         const swath_named_mutable_view* outputs,
                                         size_t output_count, const swath_run_options* options);
/// Runs a session once, into new memory. The results are the session's outputs, in their order.
SWATH_API swath_status swath_session_evaluate(swath_session* session,
                                              const swath_named_view* inputs, size_t input_count,
                                              const swath_run_options* options,
                                              swath_results** results);
/// Forgets what is carried, and keeps its memory.
SWATH_API swath_status swath_session_reset(swath_session* session);

// ---- What the image operators share ----

/// How to sample between pixels.
typedef int32_t swath_interpolation;
/// The values of `swath_interpolation`.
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
  size_t count;          ///< how many values there are; 0 takes the default
} swath_per_channel;

// ---- Preprocess ----

/// Turns frames of any size into a network's input, in one pass. Any number of threads may run it
/// at once.
typedef struct swath_preprocess swath_preprocess;

/// How a frame holds its pixels: in one array, or for some formats in two or three planes.
typedef int32_t swath_pixel_format;
/// The values of `swath_pixel_format`, for a frame of `H` by `W` pixels.
enum {
  SWATH_FORMAT_RGB = 0,   ///< `[H, W, 3]`: red, green and blue
  SWATH_FORMAT_BGR = 1,   ///< `[H, W, 3]`: blue, green and red
  SWATH_FORMAT_RGBA = 2,  ///< `[H, W, 4]`: red, green, blue and alpha
  SWATH_FORMAT_BGRA = 3,  ///< `[H, W, 4]`: blue, green, red and alpha
  SWATH_FORMAT_GRAY = 4,  ///< `[H, W]` or `[H, W, 1]`
  /// `[H * 3 / 2, W]`; or Y `[H, W]` and UV, either `[H / 2, W / 2, 2]` or `[H / 2, W]`
  SWATH_FORMAT_NV12 = 5,
  SWATH_FORMAT_NV21 = 6,   ///< as NV12, with V before U
  SWATH_FORMAT_I420 = 7,   ///< `[H * 3 / 2, W]`; or Y `[H, W]`, and U and V `[H / 2, W / 2]`
  SWATH_FORMAT_YUYV = 8,   ///< `[H, W, 2]` or `[H, W * 2]`, in the order Y, U, Y, V
  SWATH_FORMAT_UYVY = 9,   ///< as YUYV, in the order U, Y, V, Y
  SWATH_FORMAT_I444 = 10,  ///< `[H * 3, W]`; or Y, U and V, each `[H, W]`
  SWATH_FORMAT_P010 = 11   ///< as NV12, in the high ten bits of uint16. Other formats are uint8
};

/// What YUV values mean. It also gives the weights of grey.
typedef int32_t swath_color_matrix;
/// The values of `swath_color_matrix`.
enum {
  SWATH_MATRIX_BT601 = 0,  ///< standard definition, and JPEG
  SWATH_MATRIX_BT709 = 1,  ///< high definition
  SWATH_MATRIX_BT2020 = 2  ///< ultra-high definition
};

/// Where YUV has black and white.
typedef int32_t swath_color_range;
/// The values of `swath_color_range`.
enum {
  SWATH_RANGE_LIMITED = 0,  ///< black is Y = 16, and white is 235
  SWATH_RANGE_FULL = 1      ///< black is Y = 0, and white is 255
};

/// What to do when the frame and the output differ in shape.
typedef int32_t swath_fit;
/// The values of `swath_fit`.
enum {
  SWATH_FIT_STRETCH = 0,   ///< scale each axis by itself
  SWATH_FIT_CROP = 1,      ///< scale until the frame covers the output, and keep the centre
  SWATH_FIT_LETTERBOX = 2  ///< scale until the frame fits in the output, and pad both sides
};

/// Where a network's input has its channels.
typedef int32_t swath_layout;
/// The values of `swath_layout`.
enum {
  SWATH_LAYOUT_NCHW = 0,  ///< batch, channels, height and width
  SWATH_LAYOUT_NHWC = 1   ///< batch, height, width and channels
};

/// Options for `swath_preprocess_create`, in the order in which the steps run.
typedef struct swath_preprocess_options {
  uint32_t struct_size;       ///< `sizeof(swath_preprocess_options)`
  swath_pixel_format source;  ///< the frames' format
  swath_color_matrix matrix;  ///< what YUV values mean, and the weights of grey
  swath_color_range range;    ///< where YUV has black and white
  const swath_view* map_x;    ///< the x map that corrects a lens, of the frame's size; may be null
  const swath_view* map_y;    ///< the y map that corrects a lens; give both maps or neither
  /// With `SWATH_FIT_CROP`, the part of the short side to keep; 1 by default.
  double crop_fraction;
  swath_fit fit;                      ///< what to do when the frame and the output differ in shape
  swath_interpolation interpolation;  ///< the filter for resizing
  int32_t no_antialias;               ///< nonzero does not widen the filter when shrinking
  swath_pixel_format target;          ///< the output's channels: RGB, BGR or grey
  swath_per_channel fill;             ///< a letterbox's padding, from 0 to 255; 0 by default
  swath_per_channel scale;  ///< level `x` becomes `(x * scale - mean) / std`; 1 by default
  swath_per_channel mean;   ///< the term that is subtracted after scaling; 0 by default
  swath_per_channel std;    ///< the divisor, applied last; 1 by default
  swath_layout layout;      ///< where the output has its channels
  swath_dtype dtype;        ///< the output's type: float32, float16, uint8 or int8
  /// For a uint8 or int8 output, the scale in `real = scale * (q - zero_point)`; 1 by default.
  float quantization_scale;
  int32_t quantization_zero_point;  ///< the uint8 or int8 value that stands for zero; 0 by default
} swath_preprocess_options;

/// A rectangle of whole pixels in a frame.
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
  double offset_y;  ///< where the output's top edge is in the frame
} swath_frame_transform;

/// Makes a preprocessor for an output of `height` by `width` pixels.
SWATH_API swath_status swath_preprocess_create(const swath_context* context, int64_t height,
                                               int64_t width,
                                               const swath_preprocess_options* options,
                                               swath_preprocess** preprocess);
/// Frees a preprocessor. A null handle is allowed.
SWATH_API void swath_preprocess_destroy(swath_preprocess* preprocess);
/// Gives the output's type and shape, a batch of one, for a frame of one to three planes. `crop`
/// takes a part of the frame, after lens correction; null takes it all.
SWATH_API swath_status swath_preprocess_validate(const swath_preprocess* preprocess,
                                                 const swath_tensor_info* planes,
                                                 size_t plane_count, const swath_rect* crop,
                                                 swath_tensor_info* output);
/// Turns one frame into `output`, which must have the type and shape that
/// `swath_preprocess_validate` gives. `crop` may be null.
SWATH_API swath_status swath_preprocess_run(const swath_preprocess* preprocess,
                                            const swath_view* planes, size_t plane_count,
                                            const swath_rect* crop,
                                            const swath_mutable_view* output);
/// Gives the way back from the output to a frame of `height` by `width` pixels. `crop` may be null.
SWATH_API swath_status swath_preprocess_transform(const swath_preprocess* preprocess,
                                                  int64_t height, int64_t width,
                                                  const swath_rect* crop,
                                                  swath_frame_transform* transform);

/// Gives the type and shape of the output of `swath_preprocess_run_boxes`, which has a batch item
/// for each of `boxes`.
SWATH_API swath_status swath_preprocess_validate_boxes(const swath_preprocess* preprocess,
                                                       const swath_tensor_info* planes,
                                                       size_t plane_count,
                                                       const swath_tensor_info* boxes,
                                                       swath_tensor_info* output);
/// Writes a batch item into `output` for each of `boxes`, which is `[N, 4]` of any type: rows of
/// x1, y1, x2 and y2, as a detector gives them. A box grows to whole pixels and is cut to the
/// frame. One that is left with no pixels takes the nearest.
SWATH_API swath_status swath_preprocess_run_boxes(const swath_preprocess* preprocess,
                                                  const swath_view* planes, size_t plane_count,
                                                  const swath_view* boxes,
                                                  const swath_mutable_view* output);
/// Gives the way back from each box's batch item to a frame of `height` by `width` pixels.
/// `transforms` must have room for one entry for each box.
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
/// The values of `swath_border`.
enum {
  SWATH_BORDER_CONSTANT = 0,    ///< `ff|abcd|ff`, where `f` is the fill
  SWATH_BORDER_REPLICATE = 1,   ///< `aa|abcd|dd`
  SWATH_BORDER_REFLECT = 2,     ///< `ba|abcd|dc`
  SWATH_BORDER_REFLECT101 = 3,  ///< `cb|abcd|cb`
  SWATH_BORDER_WRAP = 4,        ///< `cd|abcd|ab`
  SWATH_BORDER_TRANSPARENT = 5  ///< nothing: the output keeps what it held
};

/// Options for `swath_remap_create`.
typedef struct swath_remap_options {
  uint32_t struct_size;               ///< `sizeof(swath_remap_options)`
  swath_interpolation interpolation;  ///< linear, nearest, floor or cubic
  swath_border border;                ///< what lies beyond the image's edges
  swath_per_channel fill;  ///< for a constant border, and for a NaN in a map; 0 by default
} swath_remap_options;

/// Copies and compiles two HW maps of float32 or float64, for images of `height` by `width` pixels.
/// The output has the maps' size.
SWATH_API swath_status swath_remap_create(const swath_context* context, const swath_view* map_x,
                                          const swath_view* map_y, int64_t height, int64_t width,
                                          const swath_remap_options* options, swath_remap** remap);
/// Frees a remap. A null handle is allowed.
SWATH_API void swath_remap_destroy(swath_remap* remap);
/// Gives the output's type and shape, for an HW or HWC image of uint8, uint16, float16 or float32.
SWATH_API swath_status swath_remap_validate(const swath_remap* remap,
                                            const swath_tensor_info* image,
                                            swath_tensor_info* output);
/// Resamples one image into `output`, which must have the type and shape that
/// `swath_remap_validate` gives.
SWATH_API swath_status swath_remap_run(const swath_remap* remap, const swath_view* image,
                                       const swath_mutable_view* output);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif
