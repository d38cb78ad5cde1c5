#include "runtime/debug/commands/prompt.h"

#include "frontend/text_stream.h"
#include "runtime/debug/commands/editor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

struct debug_prompt {
    int terminal;
    struct termios first_settings;
    struct debug_editor *editor; // NULL without libedit
};

static int open_terminal(void) {
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    // A job in the background is stopped when it reads, which is right only if it was meant to read.
    if (terminal >= 0 && (tcgetpgrp(terminal) == getpgrp() || isatty(STDIN_FILENO))) return terminal;
    if (terminal >= 0) close(terminal);
    return isatty(STDIN_FILENO) ? open("/proc/self/fd/0", O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
}

struct debug_prompt *debug_prompt_open(struct debug_completer completer) {
    int terminal = open_terminal();
    if (terminal < 0) return NULL;
    struct debug_prompt *prompt = calloc(1, sizeof *prompt);
    if (!prompt || tcgetattr(terminal, &prompt->first_settings) != 0) {
        free(prompt);
        close(terminal);
        return NULL;
    }
    prompt->terminal = terminal;
    prompt->editor = debug_editor_open(terminal, completer);
    debug_prompt_restore(prompt);
    return prompt;
}

void debug_prompt_restore(const struct debug_prompt *prompt) {
    if (prompt) tcsetattr(prompt->terminal, TCSADRAIN, &prompt->first_settings);
}

void debug_prompt_close(struct debug_prompt *prompt) {
    if (!prompt) return;
    debug_editor_close(prompt->editor);
    debug_prompt_restore(prompt);
    close(prompt->terminal);
    free(prompt);
}

int debug_prompt_descriptor(const struct debug_prompt *prompt) {
    return prompt->terminal;
}

char *debug_read_line(int descriptor, char other_end) {
    char *line = NULL;
    size_t length = 0;
    FILE *out = ptx_text_stream(&line, &length);
    if (!out) return NULL;
    for (;;) {
        char byte;
        ssize_t count = read(descriptor, &byte, 1);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) break;
        fputc(byte, out);
        if (byte == '\n' || byte == other_end) break;
    }
    fclose(out);
    if (length) return line;
    free(line);
    return NULL;
}

// Ctrl-C ends the line here, in place of sending a signal that any thread might take.
static char *read_plainly(const struct debug_prompt *prompt, const char *text) {
    struct termios settings = prompt->first_settings;
    settings.c_lflag |= ICANON | ECHO;
    settings.c_cc[VINTR] = _POSIX_VDISABLE;
    settings.c_cc[VEOL] = DEBUG_CONTROL_C;
    tcsetattr(prompt->terminal, TCSADRAIN, &settings);
    dprintf(prompt->terminal, "%s", text);
    return debug_read_line(prompt->terminal, DEBUG_CONTROL_C);
}

char *debug_prompt_read(struct debug_prompt *prompt, const char *text) {
    struct termios program_settings = prompt->first_settings;
    tcgetattr(prompt->terminal, &program_settings);
    char *line;
    for (;;) {
        debug_prompt_restore(prompt);
        line = prompt->editor ? debug_editor_read(prompt->editor, text) : read_plainly(prompt, text);
        if (!line || !strchr(line, DEBUG_CONTROL_C)) break;
        free(line);
        dprintf(prompt->terminal, "\nQuit\n");
    }
    if (line)
        line[strcspn(line, "\n")] = '\0';
    else
        dprintf(prompt->terminal, "quit\n");
    tcsetattr(prompt->terminal, TCSADRAIN, &program_settings);
    return line;
}
