// A plugin for Debian 12's QEMU 7.2 that counts a single-threaded AArch64 guest's instructions.
// Each getppid() in the guest prints the count since the last one.
#include <stdint.h>
#include <stdio.h>

enum { kInlineAdd = 0, kGetppid = 173 };

// Debian ships no qemu-plugin.h.
int qemu_plugin_version = 1;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void*));
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void (*)(uint64_t, unsigned, int64_t));
void qemu_plugin_register_vcpu_tb_exec_inline(void* block, int operation, void* sum, uint64_t term);
size_t qemu_plugin_tb_n_insns(void* block);

static uint64_t count;

static void on_block(uint64_t id, void* block) {
  qemu_plugin_register_vcpu_tb_exec_inline(block, kInlineAdd, &count,
                                           qemu_plugin_tb_n_insns(block));
}

static void on_system_call(uint64_t id, unsigned cpu, int64_t number) {
  if (number != kGetppid) return;
  fprintf(stderr, "instructions %lu\n", count);
  count = 0;
}

int qemu_plugin_install(uint64_t id, const void* info, int argc, char** argv) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_block);
  qemu_plugin_register_vcpu_syscall_cb(id, on_system_call);
  return 0;
}
