// Every plan that a test makes goes through the checker.
#include "support/system.h"

namespace swath::test {

[[maybe_unused]] static const bool kChecksPlans = set_variable("SWATH_CHECK_PLANS", "1");

}  // namespace swath::test
