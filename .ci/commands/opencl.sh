# Commands of ./dev for the OpenCL back end.

# with_driver LIBRARY COMMAND...: the loader sees that driver alone.
with_driver() {
  local vendors=$root/build/opencl/$(basename "$1")
  mkdir -p "$vendors"
  echo "$1" >"$vendors/driver.icd"
  OCL_ICD_VENDORS=$vendors POCL_CACHE_DIR=$root/build/opencl/pocl "${@:2}"
}

# Oclgrind is a simulated device that reports races, stray accesses and misuse of the interface.
# The tests of faults and threads have no kernels of their own, and would only be slow.
check_with_oclgrind() {
  local log=$root/build/opencl/oclgrind.log
  # It cannot simulate all that its optimiser makes of vector code.
  GTEST_FILTER='-OpenClFaults*:OpenClThreads*' OCLGRIND_BUILD_OPTIONS=-cl-opt-disable \
    OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1 OCLGRIND_CHECK_API=1 \
    with_driver /usr/lib/oclgrind/liboclgrind-rt-icd.so gtest "$1" 2>"$log" || echo failed >>"$log"
  ! grep -vE '^$|^== |warnings? generated' "$log" >&2 || die "Oclgrind found faults: see $log"
}

# Intel's runtime for CPUs computes in float16, which the other two cannot.
check_with_intel_runtime() {
  local prefix=$root/.cache/intel-opencl
  [[ -e $prefix/lib/libtbb.so.12 ]] ||
    "$python" -m pip install --quiet --ignore-installed --prefix "$prefix" intel-opencl-rt intel-cmplr-lib-rt
  local -x LD_LIBRARY_PATH=$prefix/lib
  with_driver "$prefix/lib/libintelocl.so" gtest "$1"
  with_driver "$prefix/lib/libintelocl.so" pytest release -m opencl
}

dev_opencl() {
  local group=test selection='opencl and not full' tests=build/release/bin/swath_opencl_tests
  case ${1:-} in
    --full) group=full selection=opencl ;;
    ?*) die "opencl takes --full or nothing, not $1" ;;
  esac
  need_packages ocl-icd-libopencl1 pocl-opencl-icd oclgrind
  local pocl
  pocl=$(cat /etc/OpenCL/vendors/pocl.icd)
  build_for_tests $group -DSWATH_OPENCL=ON
  cmake --build build/release --target swath_opencl_tests
  with_driver "$pocl" gtest $tests
  with_driver "$pocl" pytest release -m "$selection" -n "$cores"
  check_with_oclgrind $tests
  if [[ $group == full && $(uname -m) == x86_64 ]]; then check_with_intel_runtime $tests; fi
}
