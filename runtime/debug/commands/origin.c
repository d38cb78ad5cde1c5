#include "runtime/debug/commands/origin.h"

#include "frontend/text_stream.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <unistd.h>

enum { STANDARD_STREAMS = 3, LARGEST_TEXT = 64 << 20 };

static const char variable[] = "HEDDLE_RESTART";

// A list as exec takes it, with room for one more word.
struct words {
    char *text;
    char **items;
    size_t count;
};

struct debug_origin {
    char program[PATH_MAX]; // by name, so that a restart picks up a new build
    char folder[PATH_MAX];
    struct words arguments, environment;
    sigset_t blocked, ignored;
    fd_set inherited;
    int streams[STANDARD_STREAMS]; // copies; -1 for one that was closed
    off_t stdin_offset;            // -1 unless it can seek
};

char *debug_read_whole(int descriptor, size_t *size) {
    char *text = NULL, chunk[4096];
    FILE *out = ptx_text_stream(&text, size);
    if (!out) return NULL;
    int error = 0;
    for (ssize_t count; !error && (count = read(descriptor, chunk, sizeof chunk));) {
        if (count < 0)
            error = errno == EINTR ? 0 : errno;
        else if (fwrite(chunk, (size_t)count, 1, out) != 1)
            error = ENOMEM;
        else if (ftell(out) > LARGEST_TEXT)
            error = EFBIG;
    }
    if (fclose(out) != 0) error = ENOMEM;
    if (!error) return text;
    free(text);
    errno = error;
    return NULL;
}

// The kernel's copies are as they were at exec, which `environ` need not be. `items` stays NULL on failure.
static void read_words(const char *path, struct words *words) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return;
    size_t size = 0;
    words->text = debug_read_whole(descriptor, &size);
    close(descriptor);
    if (!words->text) return;
    for (size_t at = 0; at < size; at += strlen(words->text + at) + 1)
        words->count++;
    words->items = calloc(words->count + 2, sizeof *words->items);
    for (size_t at = 0, index = 0; words->items && at < size; at += strlen(words->text + at) + 1)
        words->items[index++] = words->text + at;
}

static void visit_descriptors(void (*visit)(int descriptor, fd_set *inherited), fd_set *inherited) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder) return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor >= STANDARD_STREAMS) visit(descriptor, inherited);
    }
    closedir(folder);
}

static void note_if_inheritable(int descriptor, fd_set *inherited) {
    if (descriptor < FD_SETSIZE && !(fcntl(descriptor, F_GETFD) & FD_CLOEXEC)) FD_SET(descriptor, inherited);
}

static void drop_unless_inherited(int descriptor, fd_set *inherited) {
    if (descriptor >= FD_SETSIZE || !FD_ISSET(descriptor, inherited)) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

static bool is_ignored(int signal) {
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct debug_origin *debug_origin_create(void) {
    struct debug_origin *origin = calloc(1, sizeof *origin);
    if (!origin) return NULL;
    if (readlink("/proc/self/exe", origin->program, sizeof origin->program - 1) < 0)
        origin->program[0] = '\0';
    if (!getcwd(origin->folder, sizeof origin->folder)) strcpy(origin->folder, ".");
    read_words("/proc/self/cmdline", &origin->arguments);
    read_words("/proc/self/environ", &origin->environment);
    pthread_sigmask(SIG_SETMASK, NULL, &origin->blocked);
    sigemptyset(&origin->ignored);
    for (int signal = 1; signal < NSIG; signal++)
        if (is_ignored(signal)) sigaddset(&origin->ignored, signal);
    visit_descriptors(note_if_inheritable, &origin->inherited);
    for (int stream = 0; stream < STANDARD_STREAMS; stream++)
        origin->streams[stream] = fcntl(stream, F_DUPFD_CLOEXEC, STANDARD_STREAMS);
    origin->stdin_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    return origin;
}

void debug_origin_destroy(struct debug_origin *origin) {
    if (!origin) return;
    for (int stream = 0; stream < STANDARD_STREAMS; stream++)
        if (origin->streams[stream] >= 0) close(origin->streams[stream]);
    free(origin->arguments.text);
    free(origin->arguments.items);
    free(origin->environment.text);
    free(origin->environment.items);
    free(origin);
}

// Ignoring a signal also drops any that is pending, which was meant for the run that is ending.
static void restore_signals(const struct debug_origin *origin) {
    alarm(0);
    for (int signal = 1; signal < NSIG; signal++) {
        sigaction(signal, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
        if (sigismember(&origin->ignored, signal) != 1)
            sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
    pthread_sigmask(SIG_SETMASK, &origin->blocked, NULL);
}

static void restore_files(const struct debug_origin *origin, bool rewinds_stdin) {
    fcloseall(); // in glibc this only flushes, as exit does
    fd_set inherited = origin->inherited;
    visit_descriptors(drop_unless_inherited, &inherited);
    for (int stream = 0; stream < STANDARD_STREAMS; stream++)
        if (origin->streams[stream] >= 0) dup2(origin->streams[stream], stream);
    if (rewinds_stdin && origin->stdin_offset >= 0) lseek(STDIN_FILENO, origin->stdin_offset, SEEK_SET);
}

// A child may have been given a copy of the environment, so the value starts with the process that it is for.
int debug_origin_take_descriptor(void) {
    char *rest = getenv(variable);
    bool is_ours = rest && strtol(rest, &rest, 10) == getpid() && *rest == ':';
    int descriptor = is_ours ? (int)strtol(rest + 1, NULL, 10) : -1;
    unsetenv(variable);
    return descriptor;
}

// In place of the setting that an earlier restart left, if there is one.
static void put_setting(const struct words *environment, char *setting) {
    size_t index = 0, length = strcspn(setting, "=") + 1;
    while (index < environment->count && strncmp(environment->items[index], setting, length) != 0)
        index++;
    environment->items[index] = setting;
}

bool debug_origin_return(const struct debug_origin *origin, bool rewinds_stdin, int descriptor,
                         struct debug_failure *failure) {
    if (!origin->arguments.items || !origin->environment.items)
        return debug_fail(failure, "Cannot restart the program without /proc.");
    if (access(origin->program, X_OK) != 0)
        return debug_fail(failure, "Cannot restart %s: %s.", origin->program, strerror(errno));
    if (chdir(origin->folder) != 0)
        return debug_fail(failure, "Cannot restart in %s: %s.", origin->folder, strerror(errno));

    char setting[NAME_MAX];
    snprintf(setting, sizeof setting, "%s=%d:%d", variable, getpid(), descriptor);
    put_setting(&origin->environment, setting);
    restore_files(origin, rewinds_stdin);
    fcntl(descriptor, F_SETFD, 0);
    restore_signals(origin);
    execve(origin->program, origin->arguments.items, origin->environment.items);
    // Too much has been undone for the old run to go on.
    dprintf(STDERR_FILENO, "heddle: error: cannot restart %s: %s\n", origin->program, strerror(errno));
    _exit(EXIT_FAILURE);
}
