// What the preload in scarcity.c exports, under the name "scarcity".
#pragma once

#include <stdbool.h>

struct scarcity {
    // Fails the allocation with this number, counting from 1 and from now, and if it `lasts` all later ones.
    void (*plan)(unsigned number, bool lasts);
    bool (*has_struck)(void);
};
