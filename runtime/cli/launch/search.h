// Finds one kernel among all the modules of a file, holding only one of them parsed at a time.
#pragma once

#include "runtime/cli/launch/request.h"

// The caller frees it with cli_code_free, whatever the outcome.
struct cli_code {
    char *module_name; // for messages
    char *text;        // the module's PTX
    size_t size;
    char *kernel; // as the PTX spells it
};

// `device` chooses among a module's targets, and may be 0. Any failure has printed the candidates.
enum cli_status cli_search(const struct cli_request *request, unsigned device, struct cli_code *code);
void cli_code_free(struct cli_code *code);
