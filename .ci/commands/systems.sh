# Commands of ./dev for other operating systems. Each passes its arguments on to CMake.

# need_zig: sets $zig.
need_zig() {
  local prefix=$root/.cache/zig version=0.15.2
  need_packages cmake ninja-build libhwy-dev libprotozero-dev googletest python3-venv
  if [[ $("$prefix/bin/python" -m ziglang version 2>/dev/null) != "$version" ]]; then
    say "Installing Zig $version"
    python3 -m venv --clear "$prefix"
    "$prefix/bin/pip" install --quiet --disable-pip-version-check "ziglang==$version"
  fi
  zig=$("$prefix/bin/python" -c 'import ziglang; print(ziglang.__path__[0])')/zig
  export ZIG_GLOBAL_CACHE_DIR=$prefix/cache ZIG_LOCAL_CACHE_DIR=$prefix/cache
}

dev_musl() {
  need_zig
  # Zig would ask for large stacks. With this, threads get musl's own default.
  build musl --toolchain cmake/x86_64-linux-musl.cmake -DSWATH_ZIG="$zig" -DSWATH_BUILD_CLI=OFF \
    -DBUILD_SHARED_LIBS=OFF -DCMAKE_EXE_LINKER_FLAGS=-Wl,-z,stack-size=131072 "$@"
  gtest build/musl/bin/swath_tests
}

dev_macos() {
  need_zig
  build macos --toolchain cmake/aarch64-macos.cmake -DSWATH_ZIG="$zig" -DSWATH_BUILD_CLI=OFF "$@"
}

# need_windows_codecs PREFIX: static libjpeg, libpng and libexif, from the distribution's sources.
need_windows_codecs() {
  local prefix=$1 work=$1/work
  [[ ! -e $prefix/.complete ]] || return 0
  say "Building libjpeg, libpng and libexif for Windows"
  rm -rf "$prefix"
  mkdir -p "$work/lists/partial"
  (
    cd "$work"
    # apt gets lists of its own, since few machines have those of sources.
    local apt=(apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=-
      -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)")
    source /etc/os-release
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' \
      "Release: $VERSION_CODENAME" 'Component: main' "Origin: ${NAME%% *}" | sort -u >sources.list
    "${apt[@]}" update
    "${apt[@]}" source libjpeg-turbo libpng1.6 libexif

    local options=(-G Ninja --toolchain "$root/cmake/x86_64-windows-mingw.cmake" -Wno-dev
      -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=-O1 -DCMAKE_INSTALL_PREFIX="$prefix"
      -DCMAKE_INSTALL_LIBDIR="$prefix/lib")
    cmake -S libjpeg-turbo-*/ -B jpeg "${options[@]}" -DENABLE_SHARED=OFF -DWITH_SIMD=OFF \
      -DWITH_TURBOJPEG=OFF
    cmake --build jpeg --target install
    cmake -S libpng1.6-*/ -B png "${options[@]}" -DPNG_SHARED=OFF -DPNG_TESTS=OFF
    cmake --build png --target install
    cd libexif-*/
    autoreconf --install --force
    ./configure --host x86_64-w64-mingw32 --prefix "$prefix" --disable-shared --disable-nls CFLAGS=-O1
    make -C libexif -j "$CMAKE_BUILD_PARALLEL_LEVEL" install
  ) >"$prefix/log" 2>&1 &
  # In the background, since a subshell whose status is tested would go on after an error.
  wait $! || die "that failed; see $prefix/log"
  rm -rf "$work"
  touch "$prefix/.complete"
}

dev_windows() {
  need_packages cmake ninja-build libhwy-dev libprotozero-dev libcli11-dev nlohmann-json3-dev \
    googletest g++-mingw-w64-x86-64-posix libz-mingw-w64-dev wine wine64 python3-venv \
    dpkg-dev autoconf automake autopoint libtool make pkg-config
  local codecs=$root/.cache/windows-codecs
  need_windows_codecs "$codecs"
  need_python test
  build windows --toolchain cmake/x86_64-windows-mingw.cmake -DCMAKE_FIND_ROOT_PATH="$codecs" "$@"

  local runtime
  runtime=$(dirname "$(x86_64-w64-mingw32-g++-posix -print-file-name=libstdc++-6.dll)")
  # Wine names files in the locale's encoding. The overrides stop it offering to download .NET.
  export WINEPREFIX=$root/.cache/wine WINEPATH="$runtime;/usr/x86_64-w64-mingw32/lib" \
    WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=' LC_ALL=C.UTF-8
  wineboot --init 2>/dev/null
  gtest wine build/windows/bin/swath_tests.exe
  say "Testing: a process that exits while the DLL has workers"
  timeout 60 wine build/windows/bin/swath_exits.exe
  say "Testing: the command"
  "$python" -m pytest -q tests/os/windows/command_under_wine.py
  wineserver --wait
}
