// What the host's API lends to the device runtime, so that a kernel gets the same answers as the host.
#pragma once

#include "runtime/child/child.h"

extern const struct child_vocabulary shim_vocabulary;
