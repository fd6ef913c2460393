#!/usr/bin/env bash
# fetch_headers.sh FOLDER: puts Swath's header-only dependencies there. cibuildwheel's systems have
# no packages for some of them.
set -euo pipefail
folder=$1
mkdir -p "$folder"

# fetch REPOSITORY TAG HEADERS
fetch() {
  local clone
  clone=$(mktemp -d)
  git clone --quiet --depth 1 --branch "$2" "https://github.com/$1" "$clone"
  cp -R "$clone/$3" "$folder"
}

fetch google/highway 1.4.0 hwy
fetch mapbox/protozero v1.7.1 include/protozero
fetch KhronosGroup/OpenCL-Headers v2023.02.06 CL
fetch CLIUtils/CLI11 v2.1.2 include/CLI
fetch nlohmann/json v3.11.2 include/nlohmann
