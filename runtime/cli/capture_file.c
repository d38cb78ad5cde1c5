#include "runtime/cli/capture_file.h"

#include "runtime/cli/launch/element.h"
#include "runtime/cli/launch/files.h"
#include "runtime/demangle.h"
#include "runtime/device.h"
#include "runtime/library/signature.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MOST_SHOWN_BYTES = 64 };

static ssize_t peek(int source, uint8_t *bytes, size_t size) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return -1;
    ssize_t count = tee(source, ends[1], size, 0);
    if (count > 0) count = read(ends[0], bytes, size);
    close(ends[0]);
    close(ends[1]);
    return count;
}

// A named pipe is left alone, since its writer would see it being opened twice.
bool cli_is_capture(const char *path) {
    struct stat status;
    struct statfs system;
    bool is_pipe = statfs(path, &system) == 0 && system.f_type == PIPEFS_MAGIC;
    if (!is_pipe && (stat(path, &status) != 0 || !S_ISREG(status.st_mode))) return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    uint8_t start[CAPTURE_MAGIC_SIZE];
    ssize_t count = is_pipe ? peek(descriptor, start, sizeof start) : read(descriptor, start, sizeof start);
    close(descriptor);
    return count > 0 && capture_is_recognised(start, (size_t)count);
}

static bool map(struct cli_capture_file *file, const char *path) {
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        file->size = (size_t)status.st_size;
        file->bytes = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        file->is_mapped = file->bytes != MAP_FAILED;
    }
    close(descriptor);
    return file->is_mapped;
}

enum cli_status cli_capture_open(struct cli_capture_file *file, const char *path) {
    *file = (struct cli_capture_file){0};
    if (!map(file, path)) file->bytes = cli_file_read(path, &file->size);
    if (!file->bytes) {
        gpgpu_message("error: cannot read %s: %s", path, strerror(errno));
        return CLI_INVALID_INPUT;
    }
    char problem[CAPTURE_PROBLEM_SIZE];
    enum capture_verdict verdict = capture_read(&file->capture, file->bytes, file->size, problem);
    if (verdict) {
        gpgpu_message("error: the capture %s %s", path, problem);
        return verdict == CAPTURE_TOO_NEW ? CLI_UNSUPPORTED : CLI_INVALID_INPUT;
    }
    struct gpgpu_device device;
    if (gpgpu_device_describe(file->capture.target, &device)) return CLI_OK;
    gpgpu_message("error: the capture %s needs a newer Heddle, which has an sm_%u device", path,
                  file->capture.target);
    return CLI_UNSUPPORTED;
}

void cli_capture_close(struct cli_capture_file *file) {
    capture_free(&file->capture);
    if (file->is_mapped)
        munmap(file->bytes, file->size);
    else
        free(file->bytes);
    *file = (struct cli_capture_file){0};
}

// Listing

static void list_shape(const struct capture *capture) {
    struct emu_dim3 grid = capture->grid, block = capture->block, cluster = capture->cluster;
    printf("  grid (%u, %u, %u), block (%u, %u, %u)", grid.x, grid.y, grid.z, block.x, block.y, block.z);
    if (cluster.x) printf(", cluster (%u, %u, %u)", cluster.x, cluster.y, cluster.z);
    if (capture->cooperative) fputs(", cooperative", stdout);
    if (capture->dynamic_shared) printf(", %u bytes of dynamic shared memory", capture->dynamic_shared);
    putchar('\n');
}

// False when the value is no address in the capture.
static bool list_pointer(const struct capture *capture, const struct capture_argument *argument,
                         enum heddle_type pointee) {
    uint64_t address = 0;
    if (argument->size == sizeof address) memcpy(&address, argument->bytes, sizeof address);
    const struct gpgpu_mapping *mapping = capture_find(capture, address);
    if (!mapping || address - mapping->allocation.address >= mapping->allocation.size) return false;
    uint64_t size = mapping->allocation.address + mapping->allocation.size - address;
    if (pointee == HEDDLE_BYTES)
        printf(" 0x%" PRIx64 ", which points to %" PRIu64 " bytes", address, size);
    else
        printf(" 0x%" PRIx64 ", which points to %s:%" PRIu64, address, library_type_name(pointee),
               size / library_type_size(pointee));
    return true;
}

static void list_value(const struct capture_argument *argument, enum heddle_type type) {
    char text[CLI_ELEMENT_TEXT_SIZE];
    if (type == HEDDLE_BYTES || library_type_size(type) != argument->size) {
        for (uint32_t index = 0; index < argument->size && index < MOST_SHOWN_BYTES; index++)
            printf("%s%02x", index % 4 ? "" : " ", argument->bytes[index]);
        printf("%s (%u bytes)", argument->size > MOST_SHOWN_BYTES ? " ..." : "", argument->size);
    } else if (type == HEDDLE_POINTER) {
        uint64_t address;
        memcpy(&address, argument->bytes, sizeof address);
        printf(" 0x%" PRIx64 "%s", address, address ? ", which is in no allocation" : "");
    } else {
        printf(" %s", cli_element_format(type, argument->bytes, text));
    }
}

static void list_arguments(const struct capture *capture, const struct ptx_function *kernel) {
    struct library_signature signature = {0};
    bool has_types = kernel && library_signature_create(&signature, kernel);
    for (size_t index = 0; index < capture->arguments.count; index++) {
        struct heddle_parameter parameter = {.type = HEDDLE_BYTES, .pointee = HEDDLE_BYTES};
        if (has_types && index < signature.count) parameter = signature.parameters[index].shown;
        printf("  arg%zu =", index + 1);
        const struct capture_argument *argument = &capture->arguments.items[index];
        if (!list_pointer(capture, argument, parameter.pointee)) list_value(argument, parameter.type);
        putchar('\n');
    }
    library_signature_free(&signature);
}

static void list_memory(const struct capture *capture) {
    puts(capture->memory.count ? "memory:" : "memory: none");
    for (size_t index = 0; index < capture->memory.count; index++) {
        const struct gpgpu_mapping *mapping = &capture->memory.items[index];
        const struct gpgpu_allocation *allocation = &mapping->allocation;
        printf("  0x%" PRIx64 ": %" PRIu64 " bytes, %s%s", allocation->address, allocation->size,
               gpgpu_memory_kind_name(allocation->kind), allocation->read_only ? ", read-only" : "");
        if (mapping->purpose) printf(" (%s)", mapping->purpose);
        if (allocation->address == capture->heap_address) printf("; blocks in use: %zu", capture->heap.count);
        putchar('\n');
    }
    for (size_t index = 0; index < capture->placement.count; index++) {
        const struct gpgpu_placed_variable *variable = &capture->placement.items[index];
        printf("  variable %s at 0x%" PRIx64 "\n", variable->name, variable->address);
    }
    for (size_t index = 0; index < capture->images.count; index++) {
        const struct emu_image *image = &capture->images.items[index];
        const uint32_t *size = image->levels[0].size;
        printf("  %s %" PRIu64 " of %u x %u x %u texels at 0x%" PRIx64 "\n",
               image->is_surface ? "surface" : "texture", image->handle, size[0], size[1], size[2],
               image->address);
    }
}

void cli_capture_list(const struct capture *capture, const struct ptx_module *module) {
    char *name = gpgpu_demangle(capture->kernel);
    printf("capture of %s, launch %" PRIu64 " of its process\n", name ? name : capture->kernel,
           capture->launch_id);
    free(name);
    printf("  device sm_%u, stack limit %" PRIu64 ", heap limit %" PRIu64 "\n", capture->target,
           capture->stack_limit, capture->heap_limit);
    list_shape(capture);
    list_arguments(capture, module ? ptx_find_function(module, capture->kernel) : NULL);
    list_memory(capture);
}
