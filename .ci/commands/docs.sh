# The command of ./dev that makes a site of the manual and the reference.

# The Python reference is read from the built package's stubs. Any warning is an error.
dev_docs() {
  need_conda doxygen doxygen=1.13
  build_for_tests docs
  say "Building build/docs/html"
  rm -rf build/docs
  mkdir -p build/docs
  .cache/doxygen/bin/doxygen docs/Doxyfile
  "$python" -m sphinx --quiet --fail-on-warning --jobs auto --conf-dir docs \
    --doctree-dir build/docs/doctrees . build/docs/html
  cp build/docs/html/README.html build/docs/html/index.html
}
