// Every plan that a test makes goes through the checker.
#include <cstdlib>

namespace swath::test {

[[maybe_unused]] static const int kChecksPlans = setenv("SWATH_CHECK_PLANS", "1", 1);

}  // namespace swath::test
