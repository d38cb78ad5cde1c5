#include "libcuda_shim/common/private.h"

#include "libcuda_shim/closed.h"
#include "libcuda_shim/common/process.h"
#include "runtime/message.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

struct shim_obstacle {
    struct shim_obstacle *next;
    const char *text;
    char file[];
};

static const char *find_obstacle(const char *file) {
    const struct shim_obstacle *obstacle = shim_process_lock()->obstacles;
    while (obstacle && strcmp(obstacle->file, file) != 0)
        obstacle = obstacle->next;
    shim_process_unlock();
    return obstacle ? obstacle->text : NULL;
}

void shim_private_note_obstacle(const char *file, const char *obstacle) {
    size_t size = strlen(file) + 1;
    struct shim_obstacle *note = find_obstacle(file) == obstacle ? NULL : malloc(sizeof *note + size);
    if (!note) return;
    memcpy(note->file, file, size);
    note->text = obstacle;
    struct shim_tables *tables = shim_process_lock();
    note->next = tables->obstacles;
    tables->obstacles = note;
    shim_process_unlock();
}

// It is in this front. A runner that drops LD_PRELOAD may keep LD_LIBRARY_PATH, through which the driver is
// found.
static bool has_redirector(void) {
    void *front = dlopen("libcudart.so.13", RTLD_LAZY | RTLD_NOLOAD);
    if (front) dlclose(front);
    return front != NULL;
}

static void explain(const char *file, const char *obstacle) {
    const char *product = shim_closed_product(file);
    if (shim_closed_is_compiler(file) || !shim_process_first_mention(product ? product : file)) return;
    if (product)
        gpgpu_message(
            "error: %s (%s) cannot start: it is a closed library that needs NVIDIA's own driver and a "
            "GPU. Skip the code that uses it, or replace its calls with kernels built from source.",
            product, file);
    else if (obstacle)
        gpgpu_message(
            "error: cannot redirect the static CUDA runtime in %s: %s. Build it with CUDA 12 or later "
            "and `-cudart shared`.",
            file, obstacle);
    else if (!has_redirector())
        gpgpu_message("error: %s cannot use Heddle, because LD_PRELOAD did not reach it. Have whatever "
                      "starts it pass that variable on, or put `heddle run` directly before it.",
                      file);
    else
        gpgpu_message(
            "error: %s cannot use Heddle: it asks for NVIDIA's private export tables. If it holds a "
            "closed library such as cuBLAS, skip the code that uses that. Otherwise its static CUDA "
            "runtime was not recognised: link it with `-cudart shared`.",
            file);
}

enum abi_error shim_private_refuse(const void **table, const void *caller) {
    if (table) *table = NULL;
    Dl_info info;
    struct link_map *object;
    if (dladdr1(caller, &info, (void **)&object, RTLD_DL_LINKMAP) && info.dli_fname)
        explain(info.dli_fname, find_obstacle(object->l_name));
    else
        explain("the program", NULL);
    return ABI_ERROR_NOT_SUPPORTED;
}
