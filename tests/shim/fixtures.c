#include "tests/shim/fixtures.h"

#include "tests/support/unit.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

const char fill_ptx[] = ".version 8.0\n"
                        ".target sm_75\n"
                        ".address_size 64\n"
                        ".global .align 4 .u32 base = 100;\n"
                        ".global .attribute(.managed) .align 4 .u32 counter = 5;\n"
                        ".visible .entry fill(.param .u8 step, .param .u64 out) {\n"
                        "    .reg .u32 %i, %step, %value;\n"
                        "    .reg .u64 %out;\n"
                        "    mov.u32 %i, %tid.x;\n"
                        "    ld.param.u8 %step, [step];\n"
                        "    ld.param.u64 %out, [out];\n"
                        "    ld.global.u32 %value, [base];\n"
                        "    mad.lo.u32 %value, %step, %i, %value;\n"
                        "    mad.wide.u32 %out, %i, 4, %out;\n"
                        "    st.u32 [%out], %value;\n"
                        "    ret;\n"
                        "}\n";

void messages_collect(void) {
    int file = memfd_create("stderr", 0);
    ck_assert_int_eq(dup2(file, STDERR_FILENO), STDERR_FILENO);
    close(file);
}

int messages_count(const char *text) {
    char messages[8192] = "";
    ck_assert_int_ge(pread(STDERR_FILENO, messages, sizeof messages - 1, 0), 0);
    int count = 0;
    for (const char *place = messages; (place = strstr(place, text)); place++)
        count++;
    return count;
}

void *open_built(const char *path) {
    char whole[PATH_MAX];
    snprintf(whole, sizeof whole, "%s/%s", BUILD_ROOT, path);
    void *library = dlopen(whole, RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    return library;
}
