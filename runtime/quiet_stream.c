#include "runtime/quiet_stream.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

struct outlet {
    int descriptor;
    atomic_int error;
};

static int write_all(int descriptor, const char *bytes, size_t size) {
    while (size) {
        ssize_t count = write(descriptor, bytes, size);
        if (count >= 0) {
            bytes += count;
            size -= (size_t)count;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

// Both signals go to the thread that wrote, which can take them back while they are blocked.
bool gpgpu_quiet_write(int descriptor, const void *bytes, size_t size) {
    sigset_t signals, saved;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &saved);
    int error = write_all(descriptor, bytes, size);
    if (error == EPIPE || error == EFBIG) {
        sigdelset(&signals, error == EPIPE ? SIGXFSZ : SIGPIPE);
        sigtimedwait(&signals, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (error) errno = error;
    return !error;
}

static ssize_t put(void *cookie, const char *bytes, size_t size) {
    struct outlet *outlet = cookie;
    if (!outlet->error && !gpgpu_quiet_write(outlet->descriptor, bytes, size)) outlet->error = errno;
    if (!outlet->error) return (ssize_t)size;
    errno = outlet->error;
    return 0;
}

static int finish(void *cookie) {
    int descriptor = ((struct outlet *)cookie)->descriptor;
    free(cookie);
    return close(descriptor);
}

FILE *gpgpu_quiet_stream(int descriptor) {
    if (descriptor < 0) return NULL;
    struct outlet *outlet = malloc(sizeof *outlet);
    if (outlet) {
        *outlet = (struct outlet){.descriptor = descriptor};
        FILE *stream = fopencookie(outlet, "w", (cookie_io_functions_t){.write = put, .close = finish});
        if (stream) return stream; // NOLINT(clang-analyzer-unix.Malloc): the stream keeps it
    }
    free(outlet);
    close(descriptor);
    errno = ENOMEM;
    return NULL;
}

bool gpgpu_quiet_flush(FILE *stream) {
    // This byte is refused, which brings the error back.
    if (ferror(stream)) fputc('\n', stream);
    return fflush(stream) == 0 && !ferror(stream);
}
