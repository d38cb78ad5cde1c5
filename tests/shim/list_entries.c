// Prints a line for each row of the shim's tables, for api_docs.py: ABIs, name, support and note.
#include "libcuda_shim/entries.h"

#include <stdio.h>

int main(void) {
    static const char *const supports[] = {
        [SHIM_SUPPORT_WORKS] = "works", [SHIM_SUPPORT_HINT] = "hint", [SHIM_SUPPORT_REFUSED] = "refused"};
    struct shim_description entry;
    for (unsigned index = 0; heddle_shim_core.describe(index, &entry); index++)
        printf("%u\t%s\t%s\t%s\n", entry.api, entry.name, supports[entry.mark.support], entry.mark.note);
    return 0;
}
