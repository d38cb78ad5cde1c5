// Prints a line for each row of the shim's tables, for the scripts here: ABIs, name, support, note, first
// version and signature.
#include "libcuda_shim/entries.h"

#include <stdio.h>

int main(void) {
    static const char *const supports[] = {
        [SHIM_SUPPORT_WORKS] = "works", [SHIM_SUPPORT_HINT] = "hint", [SHIM_SUPPORT_REFUSED] = "refused"};
    struct shim_description entry;
    for (unsigned index = 0; heddle_shim_core.describe(index, &entry); index++)
        printf("%u\t%s\t%s\t%s\t%d\t%s\n", entry.api, entry.name, supports[entry.mark.support],
               entry.mark.note, entry.since, entry.signature ? entry.signature : "");
    return 0;
}
