#include "os/per_thread.h"

#include "os/windows/api.h"
#include "swath/error.h"

#if defined(__MINGW32__)
namespace swath::os {

ThreadSlot::ThreadSlot(void (*destroy)(void*)) : index_(FlsAlloc(destroy)) {
  if (index_ == FLS_OUT_OF_INDEXES) throw Error("no storage for threads: " + last_error());
  stay_loaded();  // for `destroy`
}

void* ThreadSlot::get() const { return FlsGetValue(index_); }

void ThreadSlot::set(void* value) const { FlsSetValue(index_, value); }

}  // namespace swath::os
#endif
