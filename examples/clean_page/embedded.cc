#include "embedded.h"

#define EMBED(name, file)                                                                   \
  asm(".pushsection .rodata\n" #name "_begin: .incbin \"" DEMO_FOLDER "/" file "\"\n" #name \
      "_end:\n.popsection");                                                                \
  extern "C" [[gnu::visibility("hidden")]] const std::byte name##_begin[], name##_end[];    \
  std::span<const std::byte> demo::name() { return {name##_begin, name##_end}; }

EMBED(cleaner_onnx, "cleaner.onnx")
EMBED(page_png, "page.png")
