#include "emu/op.h"

#include "emu/observer.h"

#define EMU_CLASS_OF_u32 EMU_NARROW
#define EMU_CLASS_OF_s32 EMU_NARROW
#define EMU_CLASS_OF_f32 EMU_NARROW
#define EMU_CLASS_OF_ftz EMU_NARROW
#define EMU_CLASS_OF_raw EMU_NARROW
#define EMU_CLASS_OF_f16 EMU_NARROW
#define EMU_CLASS_OF_bf16 EMU_NARROW
#define EMU_CLASS_OF_u16 EMU_NARROW
#define EMU_CLASS_OF_u64 EMU_WIDE
#define EMU_CLASS_OF_s64 EMU_WIDE
#define EMU_CLASS_OF_f64 EMU_WIDE

const struct emu_operation emu_operations[EMU_OPCODE_COUNT] = {
#define EMU_OPERATION(name, result, traits) [EMU_##name] = {#name, result, traits},
#include "emu/ops/all.def"
};

// ops/table.c, compiled once for each.
extern emu_handler *const emu_handlers_baseline[EMU_OPCODE_COUNT];
extern emu_handler *const emu_handlers_avx2[EMU_OPCODE_COUNT];

emu_handler *const *emu_choose_handlers(bool baseline) {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (!baseline && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt"))
        return emu_handlers_avx2;
#endif
    (void)baseline;
    return emu_handlers_baseline;
}

enum emu_opcode emu_transfer_opcode(struct emu_access access) {
    if (access.space == PTX_LOCAL) return EMU_transfer_local;
    bool is_store = access.kind == EMU_ACCESS_WRITE;
    int first = emu_has_wide_address(access) ? (is_store ? EMU_store_8_1x1 : EMU_load_8_1x1)
                                             : (is_store ? EMU_store_4_1x1 : EMU_load_4_1x1);
    if (access.element < 4) return access.count == 1 ? first + access.element - 1 : EMU_transfer_whole;
    return first + (access.element == 4 ? EMU_load_4_4x1 : EMU_load_4_8x1) - EMU_load_4_1x1 +
           __builtin_ctz(access.count);
}
