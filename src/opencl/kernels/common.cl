// What all kernels share.
//
// For each tensor, say X, the host defines X_T as the type of its elements, and X_ACCESS as
// `plain`, or as `packed` for float16 on a device that can only store that type. Strides count
// elements.
#ifdef HAS_FLOAT16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define VECTOR(type, n) JOIN(type, n)
#define CONVERT(type, n) JOIN(convert_, VECTOR(type, n))
#define UNROLL _Pragma("unroll")

// A tensor is two arguments: its buffer, and where in that its first element is.
#define TENSOR(type, name) global type *name, int name##_start

// The last groups of a launch may reach past its range.
#define IS_OUTSIDE(range) (get_global_id(0) >= range.x || get_global_id(1) >= range.y)

#define load_plain(from) (*(from))
#define load_packed(from) vload_half(0, from)
#define load_plain_n(n, from) vload##n(0, from)
#define load_packed_n(n, from) vload_half##n(0, from)
#define store_plain(type, value, to) (*(to) = (type)(value))
#define store_packed(type, value, to) vstore_half(value, 0, to)
#define store_plain_n(type, n, value, to) vstore##n(CONVERT(type, n)(value), 0, to)
#define store_packed_n(type, n, value, to) vstore_half##n(value, 0, to)

#define LOAD(X, from) JOIN(load_, X##_ACCESS)(from)
#define LOAD_N(X, n, from) JOIN(JOIN(load_, X##_ACCESS), _n)(n, from)
#define STORE(X, value, to) JOIN(store_, X##_ACCESS)(X##_T, value, to)
#define STORE_N(X, n, value, to) JOIN(JOIN(store_, X##_ACCESS), _n)(X##_T, n, value, to)

// These define read_X and write_X, which move a slice of n elements that are `step` apart. Only the
// first `count` exist: the others read as zero, and are not written. So no tensor needs padding.
#define READER(X, type, n)                                                                        \
  VECTOR(type, n) read_##X(global const X##_T* from, int step, int count) {                       \
    if (step == 1 && count >= n) return CONVERT(type, n)(LOAD_N(X, n, from));                     \
    type lanes[n];                                                                                \
    UNROLL for (int i = 0; i < n; ++i) lanes[i] = i < count ? (type)LOAD(X, from + i * step) : 0; \
    return load_plain_n(n, lanes);                                                                \
  }

#define WRITER(X, type, n)                                                       \
  void write_##X(VECTOR(type, n) slice, global X##_T* to, int step, int count) { \
    if (step == 1 && count >= n) {                                               \
      STORE_N(X, n, slice, to);                                                  \
      return;                                                                    \
    }                                                                            \
    type lanes[n];                                                               \
    store_plain_n(type, n, slice, lanes);                                        \
    UNROLL for (int i = 0; i < n; ++i) {                                         \
      if (i < count) STORE(X, lanes[i], to + i * step);                          \
    }                                                                            \
  }

// The coordinates of one place in a loop, innermost first. `axes` is a constant, so only the
// divisions that are needed remain.
int8 coordinates(int index, int8 lengths, int axes) {
  int8 at = 0;
#define NEXT_AXIS(i)                                                   \
  if (i < axes) at.s##i = i + 1 < axes ? index % lengths.s##i : index; \
  if (i + 1 < axes) index /= lengths.s##i
  NEXT_AXIS(0);
  NEXT_AXIS(1);
  NEXT_AXIS(2);
  NEXT_AXIS(3);
  NEXT_AXIS(4);
  NEXT_AXIS(5);
  NEXT_AXIS(6);
  NEXT_AXIS(7);
  return at;
}

int offset4(int4 at, int4 strides) {
  const int4 parts = at * strides;
  return parts.x + parts.y + parts.z + parts.w;
}

int offset8(int8 at, int8 strides) {
  return offset4(at.lo, strides.lo) + offset4(at.hi, strides.hi);
}

// A tensor in a loop of slices, along which its elements are `step` apart.
#define LOOPED(type, name) TENSOR(type, name), int name##_step, int8 name##_strides
#define SLICE(name, first, at) \
  (name + name##_start + (first)*name##_step + offset8(at, name##_strides))
