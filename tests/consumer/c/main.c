// Needs threads and the C++ runtime: it prints the message of an exception inside the library.
#include <stdio.h>

#include "swath/c_api.h"

#if defined(__cplusplus) && __cplusplus > 201402L
#error "linking Swath raised this program's C++ standard"
#endif

int main(void) {
  const swath_context_options options = {sizeof options, 2};
  swath_context* context;
  swath_model* model;
  if (swath_context_create(&options, &context) != SWATH_OK) return 1;
  if (swath_model_load(context, "missing.onnx", NULL, &model) != SWATH_REFUSED) return 1;
  puts(swath_last_error());
  swath_context_destroy(context);
  return 0;
}
