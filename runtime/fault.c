#include "runtime/fault.h"

#include "frontend/print.h"
#include "frontend/text_stream.h"
#include "runtime/demangle.h"
#include "runtime/memory/allocator.h"
#include "runtime/message.h"

#include <stdlib.h>
#include <string.h>

enum gpgpu_status gpgpu_fault_status(const struct emu_fault *fault) {
    switch (fault->kind) {
    case EMU_FAULT_ILLEGAL_ADDRESS: return GPGPU_ILLEGAL_ADDRESS;
    case EMU_FAULT_MISALIGNED_ADDRESS: return GPGPU_MISALIGNED_ADDRESS;
    case EMU_FAULT_INVALID_SPACE: return GPGPU_INVALID_SPACE;
    case EMU_FAULT_STACK_OVERFLOW: return GPGPU_STACK_OVERFLOW;
    case EMU_FAULT_INVALID_PC: return GPGPU_INVALID_PC;
    case EMU_FAULT_ILLEGAL_INSTRUCTION: return GPGPU_ILLEGAL_INSTRUCTION;
    case EMU_FAULT_ASSERT: return GPGPU_ASSERT;
    case EMU_FAULT_TIMEOUT: return GPGPU_LAUNCH_TIMEOUT;
    case EMU_FAULT_OUT_OF_MEMORY: return GPGPU_OUT_OF_MEMORY;
    default: return GPGPU_LAUNCH_FAILED;
    }
}

static void print_name(FILE *out, const char *mangled) {
    char *name = gpgpu_demangle(mangled);
    fputs(name ? name : mangled, out);
    free(name);
}

// Innermost first. The outermost place is in the function that holds the instruction.
static void print_source(FILE *out, const char *lead, const struct ptx_location *location,
                         const struct ptx_function *function) {
    for (; location; location = location->inlined_at, lead = "inlined at") {
        fprintf(out, "\n  %s %s:%u", lead, location->file, location->line);
        const char *name = location->inlined_at ? location->function : function->name;
        if (!name || (!location->inlined_at && function->is_kernel)) continue;
        fputs(" in ", out);
        print_name(out, name);
    }
}

// True if it has a source line.
static bool print_frame(FILE *out, const char *lead, struct emu_frame frame,
                        const struct ptx_module *module) {
    if (frame.instruction->location) {
        print_source(out, lead, frame.instruction->location, frame.function);
        return true;
    }
    fprintf(out, "\n  %s line %u of the PTX of %s", lead, frame.instruction->position.line,
            module->source.name);
    if (!frame.function->is_kernel) {
        fputs(" in ", out);
        print_name(out, frame.function->name);
    }
    return false;
}

static void print_place(FILE *out, const struct emu_fault *fault, const struct ptx_module *module) {
    const struct ptx_instruction *instruction = fault->instruction;
    fprintf(out, ", block (%u, %u, %u), thread (%u, %u, %u)", fault->block.x, fault->block.y, fault->block.z,
            fault->thread.x, fault->thread.y, fault->thread.z);
    bool has_source = print_frame(out, "at", (struct emu_frame){fault->function, instruction}, module);
    for (unsigned index = 0; index < fault->caller_count; index++)
        has_source |= print_frame(out, "called at", fault->callers[index], module);
    if (!has_source) fputs("; compile with -lineinfo to see the source line", out);
    fputs("\n  instruction: ", out);
    ptx_print_instruction(out, fault->function, instruction);
}

// Nearest first. A run of one kernel's launches takes one line.
static void print_ancestors(FILE *out, const struct emu_launch_event *launch) {
    enum { MOST_LINES = 8 };
    for (unsigned lines = 0; (launch = launch->parent) && lines < MOST_LINES; lines++) {
        fputs("\n  launched by kernel ", out);
        print_name(out, launch->kernel->name);
        unsigned levels = 1;
        for (; launch->parent && launch->parent->kernel == launch->kernel; launch = launch->parent)
            levels++;
        if (levels > 1) fprintf(out, ", %u levels deep", levels);
    }
    if (launch) fputs("\n  and so on", out);
}

static void print_fault(FILE *out, const struct emu_fault *fault, const struct emu_launch_event *launch,
                        struct gpgpu_allocator *allocator) {
    int headline = (int)strcspn(fault->message, "\n");
    fprintf(out, "%.*s\n  in kernel ", headline, fault->message);
    print_name(out, launch->kernel->name);
    if (fault->instruction) print_place(out, fault, launch->module);
    print_ancestors(out, launch);
    if (fault->has_address) {
        char place[GPGPU_DESCRIPTION_SIZE];
        gpgpu_allocator_describe(allocator, fault->address, place);
        fprintf(out, "\n  %s", place);
    }
    fputs(fault->message + headline, out);
    if (fault->kind == EMU_FAULT_STACK_OVERFLOW)
        fputs("\n  cudaDeviceSetLimit(cudaLimitStackSize, bytes) gives each thread a larger stack", out);
}

void gpgpu_fault_print(struct gpgpu_reporter reporter, const struct emu_fault *fault,
                       const struct emu_launch_event *launch, struct gpgpu_allocator *allocator) {
    if (fault->kind == EMU_FAULT_ASSERT && !launch->parent) return;
    char *text = NULL;
    size_t length;
    FILE *out = ptx_text_stream(&text, &length);
    if (out) {
        print_fault(out, fault, launch, allocator);
        fclose(out);
    }
    gpgpu_report(reporter, "%s", text ? text : fault->message);
    free(text);
}
