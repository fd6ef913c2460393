# Commands of ./dev that make packages.

# A wheel's compilers see an old C library and none of this system's headers. So the Debian packages
# that it needs are unpacked for it alone, without being installed.
wheel_packages=(libhwy-dev libprotozero-dev opencl-c-headers libcli11-dev nlohmann-json3-dev
  libexif-dev libexif12 libjpeg62-turbo-dev libpng-dev zlib1g-dev)

# need_wheel_libraries ARCH: headers and static libraries, in .cache/wheel-libraries-ARCH.
need_wheel_libraries() {
  local folder=$root/.cache/wheel-libraries-$1 package
  [[ $(cat "$folder/.packages" 2>/dev/null) != "${wheel_packages[*]}" ]] || return 0
  say "Unpacking ${wheel_packages[*]} for $1"
  local -A debian_name=([x86_64]=amd64 [aarch64]=arm64)
  local apt=(apt-get -qq -o Dir::State::lists="$folder/lists" -o Dir::State::status=/dev/null
    -o Dir::Cache="$folder" -o APT::Sandbox::User=root
    -o APT::Architecture="${debian_name[$1]}" -o APT::Architectures="${debian_name[$1]}")
  rm -rf "$folder"
  mkdir -p "$folder/lists/partial"
  "${apt[@]}" update || true # as in need_packages
  (cd "$folder" && "${apt[@]}" download "${wheel_packages[@]}")
  for package in "$folder"/*.deb; do dpkg -x "$package" "$folder"; done
  rm -r "$folder"/{lists,*.deb}
  find "$folder" -name '*.so*' -delete
  echo "${wheel_packages[*]}" >"$folder/.packages"
}

# emulate ARCH PROGRAM: replaces the program with a script that runs it under QEMU. It keeps its own
# name, so a Python can start itself again, and make virtual environments.
emulate() {
  mv "$2" "$2.real"
  printf '#!/bin/sh\nexec qemu-%s -L "%s" -0 "$0" "%s" "$@"\n' \
    "$1" "$wheel_tools/$1-conda-linux-gnu/sysroot" "$2.real" >"$2"
  chmod +x "$2"
}

# need_wheel_python ARCH VERSION: sets $python to one that can build the package.
need_wheel_python() {
  local name=wheel-python-$1-$2
  local -A conda_name=([x86_64]=linux-64 [aarch64]=linux-aarch64)
  CONDA_OVERRIDE_GLIBC=2.28 need_conda "$name" --platform "${conda_name[$1]}" --no-pyc \
    "python=$2" pip libstdcxx # NumPy needs the last
  python=$root/.cache/$name/bin/python$2
  [[ $1 == x86_64 || -e $python.real ]] || emulate "$1" "$python"
  "$python" -m pip install --quiet --no-compile --group wheel
}

# build_wheel ARCH VERSION: leaves a wheel in build/wheels/ARCH/VERSION. The versions of Python
# share a build folder, so only the bindings are compiled again.
build_wheel() {
  say "Building the wheel for $1 and Python $2"
  local folder=build/wheels/$1 libraries=$root/.cache/wheel-libraries-$1/usr
  local options=(
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$1"
    -DCMAKE_CROSSCOMPILING=OFF # the target's Python runs here, and so can write the type stubs
    -DCMAKE_CXX_COMPILER="$wheel_tools/bin/$1-conda-linux-gnu-g++"
    -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF -DCMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH=OFF
    -DCMAKE_INCLUDE_PATH="$libraries/include" -DCMAKE_LIBRARY_PATH="$libraries/lib/$1-linux-gnu"
    -DCMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES="$libraries/include/$1-linux-gnu" # for jconfig.h
    -DSWATH_REQUIRE_TIERS=ON -DSWATH_OPENCL=ON)
  rm -rf "$folder/$2" "$folder/cmake/CMakeCache.txt"
  mkdir -p "$folder"
  (cd "$libraries/share/doc" && tail -n +1 -- */copyright) >"$folder/NOTICES"
  # The C++ runtime is linked in and hidden. The unwinder stays the system's libgcc_s: Python ends a
  # daemon thread by unwinding it with that one, and a second copy aborts.
  # conda-forge's own specs would have the wheel search this machine's folders for libraries.
  SWATH_BUILD_CLI=ON CMAKE_ARGS="${options[*]@Q}" PATH=$wheel_tools/bin:$PATH \
    LDFLAGS='-static-libstdc++ -Wl,--exclude-libs,ALL -specs=builtin.specs' \
    "$python" -m pip wheel . --verbose --no-deps --no-build-isolation --wheel-dir "$folder/$2/plain" \
    -C build-dir="$folder/cmake" -C wheel.py-api=cp312 \
    -C wheel.license-files="LICENSE;$folder/NOTICES"
  PATH=$wheel_tools/bin:$PATH "$python" -m auditwheel repair --plat "manylinux_2_28_$1" \
    --only-plat --wheel-dir "$folder/$2" "$folder/$2"/plain/*.whl
}

# test_wheel ARCH VERSION: installs it where there is nothing else, and uses it.
test_wheel() {
  say "Testing the wheel for $1 and Python $2"
  local folder=$root/build/wheels/$1/$2
  "$python" -m venv --without-pip "$folder/venv"
  "$python" -m pip --python "$folder/venv/bin/python" install --quiet --no-compile "$folder"/*.whl
  [[ $(readelf -d "$folder"/venv/{bin/swath,lib/*/site-packages/swath/*.so}) != *PATH\)* ]] ||
    die "the wheel looks for libraries in this machine's folders"
  [[ $1 == x86_64 ]] || emulate "$1" "$folder/venv/bin/swath"
  # QEMU's root has the C library alone, so libgcc_s comes from beside the Python.
  LD_LIBRARY_PATH=${python%/bin/*}/lib PATH=$folder/venv/bin:$PATH python -I tests/wheel/check_wheel.py
}

# wheels [ARCH [PYTHON]]. Python 3.12's wheel has the stable ABI, and serves the later versions too.
dev_wheels() {
  local architectures=${1:-x86_64 aarch64} versions=${2:-3.10 3.11 3.12} architecture version
  [[ ${1:-x86_64} =~ ^(x86_64|aarch64)$ && ${2:-3.12} =~ ^3\.1[012]$ ]] ||
    die "wheels takes x86_64 or aarch64, and then 3.10, 3.11 or 3.12, not $*"
  [[ $(uname -m) == x86_64 && -e /etc/debian_version ]] || die "wheels needs Debian on x86-64"
  export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
  local wheel_tools=$root/.cache/wheel-tools
  need_packages binutils qemu-user
  need_conda wheel-tools gxx_impl_linux-{64,aarch64}=14 sysroot_linux-{64,aarch64}=2.28 \
    cmake ninja patchelf
  mkdir -p dist
  for architecture in $architectures; do
    need_wheel_libraries "$architecture"
    for version in $versions; do
      need_wheel_python "$architecture" "$version"
      build_wheel "$architecture" "$version"
      test_wheel "$architecture" "$version"
      cp "build/wheels/$architecture/$version"/*.whl dist
    done
  done
  ls -l dist
}

dev_workflows() {
  need_conda actionlint actionlint
  .cache/actionlint/bin/actionlint
}
