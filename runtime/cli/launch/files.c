#include "runtime/cli/launch/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_READ = 1 << 16, PERMISSIONS = 0777, NEW_FILE_PERMISSIONS = 0666 };

// What a pipe or a device may deliver, so that an endless one fails before it fills the host.
#define MOST_STREAM_BYTES ((size_t)1 << 30)

static uint8_t *read_stream(FILE *stream, size_t *size) {
    struct stat status;
    bool is_regular = fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode);
    uint8_t *bytes = NULL;
    *size = 0;
    for (size_t capacity = FIRST_READ + (is_regular ? (size_t)status.st_size : 0);; capacity *= 2) {
        errno = EFBIG;
        uint8_t *larger = is_regular || capacity <= MOST_STREAM_BYTES ? realloc(bytes, capacity) : NULL;
        if (!larger) break;
        bytes = larger;
        *size += fread(bytes + *size, 1, capacity - *size, stream);
        if (ferror(stream)) break;
        if (*size < capacity) return bytes;
    }
    free(bytes);
    return NULL;
}

uint8_t *cli_file_read(const char *path, size_t *size) {
    if (strcmp(path, "-") == 0) return read_stream(stdin, size);
    FILE *stream = fopen(path, "re");
    if (!stream) return NULL;
    uint8_t *bytes = read_stream(stream, size);
    int error = errno;
    fclose(stream);
    errno = error;
    return bytes;
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return NEW_FILE_PERMISSIONS & ~mask;
}

static bool open_draft(struct cli_output *output, mode_t mode) {
    if (asprintf(&output->draft, "%s.XXXXXX", output->path) < 0) return false;
    int descriptor = mkstemp(output->draft);
    if (descriptor >= 0) {
        fchmod(descriptor, mode); // some file systems have no modes
        output->stream = fdopen(descriptor, "w");
        if (output->stream) return true;
        close(descriptor);
        unlink(output->draft);
    }
    free(output->draft);
    return false;
}

bool cli_output_open(struct cli_output *output, const char *path) {
    *output = (struct cli_output){0};
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        output->stream = stdout;
        return true;
    }
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        output->stream = fopen(path, "we");
        return output->stream != NULL;
    }
    if (exists && access(path, W_OK) != 0) return false;
    // A symbolic link stays, and the file behind it is replaced.
    output->path = exists ? realpath(path, NULL) : strdup(path);
    if (output->path && open_draft(output, exists ? status.st_mode & PERMISSIONS : new_file_mode()))
        return true;
    free(output->path);
    return false;
}

bool cli_output_close(struct cli_output *output) {
    if (output->stream == stdout) return true; // main() checks it
    bool whole = fflush(output->stream) == 0 && !ferror(output->stream) &&
                 (!output->draft || fsync(fileno(output->stream)) == 0);
    whole = fclose(output->stream) == 0 && whole;
    if (whole && output->draft) whole = rename(output->draft, output->path) == 0;
    int error = errno;
    if (!whole && output->draft) unlink(output->draft);
    free(output->draft);
    free(output->path);
    errno = error;
    return whole;
}
