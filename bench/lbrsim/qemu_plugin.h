// The part of QEMU's plugin interface (version 1) used here. Debian 12 ships no header for it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t plugin_id;
struct qemu_block;
struct qemu_instruction;
struct qemu_info {
    const char *target_name;
};

enum { QEMU_NO_REGISTERS = 0, QEMU_LOADS_AND_STORES = 3 };

void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id id, void (*callback)(plugin_id, struct qemu_block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_block *block, void (*callback)(unsigned, void *), int flags,
                                          void *data);
void qemu_plugin_register_atexit_cb(plugin_id id, void (*callback)(plugin_id, void *), void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_instruction *instruction,
                                      void (*callback)(unsigned, uint32_t, uint64_t, void *), int flags, int accesses,
                                      void *data);
bool qemu_plugin_mem_is_store(uint32_t access);
uint64_t qemu_plugin_start_code(void);
size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
struct qemu_instruction *qemu_plugin_tb_get_insn(const struct qemu_block *block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_instruction *instruction);
void *qemu_plugin_insn_haddr(const struct qemu_instruction *instruction);
size_t qemu_plugin_insn_size(const struct qemu_instruction *instruction);
const void *qemu_plugin_insn_data(const struct qemu_instruction *instruction);

// What QEMU looks up in the plugin.
extern int qemu_plugin_version;
int qemu_plugin_install(plugin_id id, const struct qemu_info *info, int argc, char **argv);
