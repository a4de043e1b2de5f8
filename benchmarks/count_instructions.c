/* A plugin for qemu-aarch64. Each getsid() prints the instructions since the last, of all threads.
   Debian ships no header for plugins, so the few names that this needs are declared here. */
#include <stdint.h>
#include <stdio.h>

#define GETSID 156

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, void *callback);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, void *callback);
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void *callback, int flags, size_t data);
size_t qemu_plugin_tb_n_insns(void *block);

int qemu_plugin_version = VERSION;
static _Atomic uint64_t count;

static void on_run(unsigned cpu, size_t instructions) { count += instructions; }

static void on_translation(uint64_t plugin, void *block) {
    qemu_plugin_register_vcpu_tb_exec_cb(block, on_run, 0, qemu_plugin_tb_n_insns(block));
}

static void on_call(uint64_t plugin, unsigned cpu, int64_t number) {
    if (number == GETSID) {
        dprintf(1, "%lu\n", (uint64_t)count);
        count = 0;
    }
}

int qemu_plugin_install(uint64_t plugin) {
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(plugin, on_call);
    return 0;
}
