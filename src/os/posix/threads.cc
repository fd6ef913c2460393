#include "os/threads.h"

#include <unistd.h>

namespace swath::os {

int64_t process_id() { return getpid(); }

bool threads_are_gone(int64_t process) { return process_id() != process; }

}  // namespace swath::os
