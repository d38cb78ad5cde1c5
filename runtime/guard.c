#include "runtime/guard.h"

#include "runtime/memory/allocator.h"
#include "runtime/parts.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

void gpgpu_guard_enable(struct gpgpu_context *context, void (*handler)(int, siginfo_t *, void *)) {
    if (!context->options.host_access && !context->guard.installed) context->guard.handler = handler;
}

void gpgpu_guard_install(struct gpgpu_guard *guard) {
    if (!guard->handler) return;
    struct sigaction action = {.sa_sigaction = atomic_exchange(&guard->handler, NULL)};
    if (!action.sa_sigaction || sigaction(SIGSEGV, NULL, &guard->previous) != 0) return;
    // The program's handler runs inside ours, so ours takes on its mask and its flags.
    action.sa_mask = guard->previous.sa_mask;
    action.sa_flags = SA_SIGINFO | (guard->previous.sa_flags & (SA_ONSTACK | SA_NODEFER | SA_RESTART));
    guard->installed = sigaction(SIGSEGV, &action, NULL) == 0;
}

void gpgpu_guard_remove(struct gpgpu_guard *guard) {
    if (guard->installed) sigaction(SIGSEGV, &guard->previous, NULL);
}

static void explain(struct gpgpu_allocator *allocator, uint64_t address) {
    char place[GPGPU_DESCRIPTION_SIZE], text[GPGPU_DESCRIPTION_SIZE + 256];
    if (!gpgpu_allocator_describe_hidden(allocator, address, place)) return;
    char *end =
        stpcpy(text, "heddle: error: host code touched device memory, which crashes beside a GPU too\n  ");
    end = stpcpy(end, place);
    end = stpcpy(end,
                 "\n  copy it with cudaMemcpy or use cudaMallocManaged; --host-access allows the access\n");
    while (write(STDERR_FILENO, text, (size_t)(end - text)) < 0 && errno == EINTR)
        continue;
}

void gpgpu_guard_handle(struct gpgpu_context *context, int signal, siginfo_t *info, void *machine) {
    int saved_errno = errno;
    bool is_fault = info->si_code > 0; // rather than sent by a process
    if (is_fault) explain(context->allocator, (uint64_t)info->si_addr);
    errno = saved_errno;

    const struct sigaction *previous = &context->guard.previous;
    bool spent =
        (previous->sa_flags & SA_RESETHAND) && atomic_exchange(&context->guard.previous_is_spent, true);
    if (previous->sa_handler == SIG_IGN && !is_fault) return;
    if (spent || previous->sa_handler == SIG_DFL || previous->sa_handler == SIG_IGN) {
        // A fault comes again by itself, and then ends the process at the guilty instruction.
        sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        if (!is_fault) raise(signal);
    } else if (previous->sa_flags & SA_SIGINFO) {
        previous->sa_sigaction(signal, info, machine);
    } else {
        previous->sa_handler(signal);
    }
}
