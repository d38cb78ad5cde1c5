// How `heddle launch` fails. Its parts print their own message, and return false or one of these.
#pragma once

#include "runtime/message.h"

#include <stdbool.h>

enum cli_status {
    CLI_OK,
    CLI_INVALID_INPUT, // a file cannot be read or written, or what it holds does not fit
    CLI_WRONG_USAGE,   // the command line is malformed, or does not fit the kernel
    CLI_UNSUPPORTED,
    CLI_FAULT,
    CLI_MISMATCH,
};

static inline bool cli_failed(void) {
    return false;
}

// Prints the message, and is false.
#define CLI_FAIL(...) (gpgpu_message("error: " __VA_ARGS__), cli_failed())
