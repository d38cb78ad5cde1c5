#include "runtime/memory/shared_file.h"

#include "emu/zeros.h"
#include "runtime/clock.h"
#include "runtime/message.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// It changes with the layout of any file, so that releases that disagree refuse one another's.
#define MAGIC "heddle1"
#define NAME_FORMAT "heddle-%016" PRIx64

enum { PATH_SIZE = 64 };

struct header {
    char magic[sizeof MAGIC];
    uint64_t token;
    struct gpgpu_shared_label label;
};

static enum gpgpu_status complain(const char *deed) {
    int error = errno;
    gpgpu_message("error: cannot %s shared memory: %s%s", deed, strerror(error),
                  error == EMFILE ? "; `ulimit -n` raises the limit" : "");
    return GPGPU_OUT_OF_MEMORY;
}

static uint64_t make_token(void) {
    uint64_t token;
    if (getrandom(&token, sizeof token, GRND_NONBLOCK) != sizeof token)
        token = gpgpu_nanoseconds() * (uint64_t)getpid() << 1;
    return token | 1;
}

enum gpgpu_status gpgpu_shared_file_create(struct gpgpu_shared_file *file, struct gpgpu_shared_label label) {
    struct header header = {MAGIC, make_token(), label};
    char name[PATH_SIZE];
    snprintf(name, sizeof name, NAME_FORMAT, header.token);
    struct gpgpu_shared_file made = {header.token, memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING)};
    if (made.descriptor < 0) return complain("make");
    if (gpgpu_shared_file_grow(&made, GPGPU_SHARED_START, label.size) &&
        pwrite(made.descriptor, &header, sizeof header, 0) == sizeof header) {
        fcntl(made.descriptor, F_ADD_SEALS, F_SEAL_SHRINK);
        *file = made;
        return GPGPU_OK;
    }
    enum gpgpu_status status = complain("make");
    close(made.descriptor);
    return status;
}

void gpgpu_shared_file_close(struct gpgpu_shared_file *file) {
    if (file->token) close(file->descriptor);
    *file = (struct gpgpu_shared_file){0};
}

enum gpgpu_status gpgpu_shared_file_export(const struct gpgpu_shared_file *file, int *descriptor) {
    int copy = fcntl(file->descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (copy < 0) return complain("export");
    *descriptor = copy;
    return GPGPU_OK;
}

static bool read_label(struct gpgpu_shared_file *file, struct gpgpu_shared_label *label) {
    struct header header;
    if (!gpgpu_shared_file_holds(file, GPGPU_SHARED_START, 0) ||
        pread(file->descriptor, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.magic, MAGIC, sizeof MAGIC) != 0 || !header.token || header.label.use != label->use ||
        !gpgpu_shared_file_holds(file, GPGPU_SHARED_START, header.label.size))
        return false;
    file->token = header.token;
    *label = header.label;
    return true;
}

enum gpgpu_status gpgpu_shared_file_import(struct gpgpu_shared_file *file, int descriptor,
                                           struct gpgpu_shared_label *label) {
    struct gpgpu_shared_file theirs = {.descriptor = descriptor};
    if (!read_label(&theirs, label)) {
        gpgpu_message("error: file descriptor %d was not exported for this purpose by a program under Heddle",
                      descriptor);
        return GPGPU_INVALID_VALUE;
    }
    enum gpgpu_status status = gpgpu_shared_file_export(&theirs, &file->descriptor);
    if (!status) file->token = theirs.token;
    return status;
}

struct gpgpu_ticket gpgpu_shared_file_ticket(const struct gpgpu_shared_file *file) {
    return (struct gpgpu_ticket){file->token, getpid(), file->descriptor};
}

// The number may have been given to any other file since, and merely opening some files has effects.
static int open_if_same(struct gpgpu_ticket ticket) {
    char path[PATH_SIZE], expected[PATH_SIZE], target[PATH_SIZE] = "";
    snprintf(path, sizeof path, "/proc/%" PRId32 "/fd/%" PRId32, ticket.process, ticket.descriptor);
    snprintf(expected, sizeof expected, "memfd:" NAME_FORMAT, ticket.token);
    if (readlink(path, target, sizeof target - 1) < 0) return -1;
    if (strstr(target, expected)) return open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    errno = ENOENT;
    return -1;
}

enum gpgpu_status gpgpu_shared_file_redeem(struct gpgpu_shared_file *file, struct gpgpu_ticket ticket,
                                           struct gpgpu_shared_label *label) {
    if (!ticket.token || ticket.process <= 0 || ticket.descriptor < 0) return GPGPU_INVALID_VALUE;
    struct gpgpu_shared_file opened = {.descriptor = open_if_same(ticket)};
    if (opened.descriptor < 0 && errno == EMFILE) return complain("open");
    if (opened.descriptor < 0) {
        const char *reason =
            errno == ENOENT
                ? "it has freed the original or ended, or is in another container or on another machine"
                : "its descriptors in /proc are closed to this process; run both as one user";
        gpgpu_message("error: cannot open an IPC handle of process %" PRId32 ": %s", ticket.process, reason);
        return GPGPU_INVALID_HANDLE;
    }
    if (read_label(&opened, label) && opened.token == ticket.token) {
        *file = opened;
        return GPGPU_OK;
    }
    close(opened.descriptor);
    return GPGPU_INVALID_VALUE;
}

bool gpgpu_shared_file_holds(const struct gpgpu_shared_file *file, uint64_t offset, uint64_t size) {
    struct stat facts;
    return fstat(file->descriptor, &facts) == 0 && S_ISREG(facts.st_mode) &&
           offset <= (uint64_t)facts.st_size && size <= (uint64_t)facts.st_size - offset;
}

bool gpgpu_shared_file_grow(const struct gpgpu_shared_file *file, uint64_t offset, uint64_t size) {
    if (gpgpu_shared_file_holds(file, offset, size)) return true;
    // Linux would end the process for going beyond the limit.
    struct rlimit limit;
    errno = EFBIG;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size <= limit.rlim_cur &&
           ftruncate(file->descriptor, (off_t)(offset + size)) == 0;
}

bool gpgpu_shared_file_fill(const struct gpgpu_shared_file *file, uint64_t offset, const uint8_t *bytes,
                            uint64_t size) {
    uint64_t page = (uint64_t)getpagesize();
    for (uint64_t start = 0, end; start < size; start = end + page) {
        for (end = start; end < size && !emu_is_all_zeros(bytes + end, page);)
            end += page;
        while (start < end) {
            ssize_t written = pwrite(file->descriptor, bytes + start, end - start, (off_t)(offset + start));
            if (written <= 0 && errno != EINTR) return false;
            if (written > 0) start += (uint64_t)written;
        }
    }
    return true;
}

void gpgpu_shared_file_discard(const struct gpgpu_shared_file *file, uint64_t offset, uint64_t size) {
    fallocate(file->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}
