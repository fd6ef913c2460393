#include "c_api/boundary.h"

#include <limits>
#include <new>

#include "os/per_thread.h"

namespace swath::c_api {
namespace {

struct KeptMessage : std::string {};
thread_local const char* last_message = "";

// The C++ interface's own messages already say what refused.
swath_status report(swath_status status, const char* function, const char* message) noexcept {
  try {
    std::string& kept_message = os::per_thread<KeptMessage>();
    kept_message = status == SWATH_REFUSED ? message : std::string(function) + ": " + message;
    last_message = kept_message.c_str();
  } catch (const std::exception&) {
    last_message = "out of memory";
  }
  return status;
}

Dims dims_of(const int64_t* values, int32_t rank) {
  return Dims(std::span(values, static_cast<size_t>(rank)));
}

template <class View, class CView>
View checked_view(const CView& view, Argument argument) {
  const TensorInfo info = info_of(view.info, argument);
  try {
    if (view.strides == nullptr) return View(view.data, info);
    return View(view.data, info, dims_of(view.strides, view.info.rank));
  } catch (const Error& error) {
    argument.refuse(std::string("is not valid: ") + error.what());
  }
}

}  // namespace

swath_status report_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const InvalidArgument& error) {
    return report(SWATH_INVALID_ARGUMENT, function, error.what());
  } catch (const Cancelled&) {
    return report(SWATH_CANCELLED, function, "the run was cancelled");
  } catch (const Error& error) {
    return report(SWATH_REFUSED, function, error.what());
  } catch (const std::bad_alloc&) {
    return report(SWATH_OUT_OF_MEMORY, function, "out of memory");
  } catch (const std::exception& error) {
    return report(SWATH_FAILED, function, error.what());
  } catch (...) {
    return report(SWATH_FAILED, function, "a callback threw an exception");
  }
}

void Argument::refuse(const std::string& fault) const {
  throw InvalidArgument(name + (index ? '[' + std::to_string(*index) + "] " : " ") + fault);
}

void check_struct_size(size_t given, size_t first, size_t latest) {
  if (given >= first && given <= latest) return;
  Argument("options.struct_size")
      .refuse("is " + std::to_string(given) + ", but this library's struct has " +
              std::to_string(latest) + " bytes; set it to the struct's sizeof" +
              (given > latest ? ", or use a library that is as new as the header" : ""));
}

int32_t checked_constant(int32_t value, int32_t last, Argument argument) {
  if (value < 0 || value > last) {
    argument.refuse("is " + std::to_string(value) + "; its constants are from 0 to " +
                    std::to_string(last));
  }
  return value;
}

TensorInfo info_of(const swath_tensor_info& info, Argument argument) {
  static_assert(SWATH_MAX_RANK == kMaxRank);
  const auto check = [&](const char* member, int32_t value, int32_t last) {
    if (value >= 0 && value <= last) return;
    argument.refuse("has the " + (member + (' ' + std::to_string(value))) +
                    "; it must be from 0 to " + std::to_string(last));
  };
  check("dtype", info.dtype, SWATH_BOOL);
  check("rank", info.rank, SWATH_MAX_RANK);
  const TensorInfo checked{static_cast<DType>(info.dtype), dims_of(info.shape, info.rank)};
  try {
    checked.elements();
  } catch (const Error& error) {
    argument.refuse(std::string("is not valid: ") + error.what());
  }
  return checked;
}

swath_tensor_info c_info_of(const TensorInfo& info) {
  swath_tensor_info c_info{static_cast<swath_dtype>(info.dtype), info.shape.rank(), {}};
  std::copy(info.shape.begin(), info.shape.end(), c_info.shape);
  return c_info;
}

TensorView view_of(const swath_view& view, Argument argument) {
  return checked_view<TensorView>(view, argument);
}

MutableView view_of(const swath_mutable_view& view, Argument argument) {
  return checked_view<MutableView>(view, argument);
}

}  // namespace swath::c_api

using namespace swath::c_api;

const char* swath_last_error() { return last_message; }

swath_status swath_tensor_bytes(const swath_tensor_info* info, size_t* bytes) {
  return guarded(__func__, [&] {
    const uint64_t size = info_of(required(info, "info"), "info").bytes();
    if (size > std::numeric_limits<size_t>::max()) Argument("info").refuse("is too large");
    required(bytes, "bytes") = static_cast<size_t>(size);
  });
}
