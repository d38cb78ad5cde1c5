// scan_listing LIBRARY: prints the entry points that the scanner finds, as nm would, for a test to compare.
#include "libcuda_shim/redirect/scan.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int list(struct dl_phdr_info *object, size_t size, void *path) {
    (void)size;
    if (strcmp(object->dlpi_name, path) != 0) return 0;
    struct redirect_image image;
    redirect_image_of_loaded(&image, object);
    for (struct redirect_scan scan = {0}; redirect_scan_next(&scan, &image); free(scan.functions.items)) {
        if (scan.obstacle) fprintf(stderr, "%s\n", scan.obstacle);
        for (size_t i = 0; i < scan.functions.count; i++)
            printf("%016" PRIx64 " %s\n", scan.functions.items[i].address, scan.functions.items[i].name);
    }
    return 1;
}

int main(int count, char **arguments) {
    if (count != 2 || !dlopen(arguments[1], RTLD_LAZY)) return EXIT_FAILURE;
    return dl_iterate_phdr(list, arguments[1]) ? EXIT_SUCCESS : EXIT_FAILURE;
}
