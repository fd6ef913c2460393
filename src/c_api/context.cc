#include "c_api/boundary.h"
#include "swath/machine.h"

namespace swath::c_api {
namespace {

class LentThreads : public Scheduler {
 public:
  explicit LentThreads(const swath_context_options& options) : options_(options) {
    if (options.threads < 1) Argument("options.threads").refuse("must be given with a scheduler");
  }

  int threads() const override { return options_.threads; }
  void run(int count, Task task, void* argument) override {
    options_.scheduler(options_.scheduler_data, count, task, argument);
  }

 private:
  swath_context_options options_;
};

ContextOptions options_of(const swath_context_options& given) {
  ContextOptions options{.threads = given.threads};
  if (given.isa != nullptr) options.isa = given.isa;
  if (given.scheduler != nullptr) options.scheduler = std::make_shared<LentThreads>(given);
  return options;
}

}  // namespace
}  // namespace swath::c_api

using namespace swath::c_api;

const char* swath_version() {
  // It is short enough for a string to hold without allocating, so this cannot throw.
  static const std::string version = swath::version();
  return version.c_str();
}

swath_status swath_context_create(const swath_context_options* options, swath_context** context) {
  return create(__func__, context, "context",
                [&] { return swath_context{swath::Context(options_of(read_options(options)))}; });
}

void swath_context_destroy(swath_context* context) { delete context; }

swath_status swath_context_threads(const swath_context* context, int32_t* threads) {
  return guarded(__func__, [&] {
    required(threads, "threads") = required(context, "context").context.threads();
  });
}

swath_status swath_context_isa(const swath_context* context, const char** isa) {
  return guarded(__func__,
                 [&] { required(isa, "isa") = required(context, "context").isa.c_str(); });
}
