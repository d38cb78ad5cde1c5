#include "runtime/kernel_name.h"

#include "runtime/demangle.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// Where the bracketed group that ends just before `end` starts; `end` if there is none.
static const char *group_start(const char *start, const char *end, char open, char close) {
    if (end == start || end[-1] != close) return end;
    int depth = 0;
    for (const char *at = end; at-- != start;) {
        depth += (*at == close) - (*at == open);
        if (depth == 0) return at;
    }
    return end;
}

const char *gpgpu_name_parameters(const char *demangled) {
    const char *end = strchr(demangled, '\0'), *open = group_start(demangled, end, '(', ')');
    return open == end ? NULL : open;
}

size_t gpgpu_name_parameter_length(const char *parameter) {
    size_t length = 0;
    for (int depth = 0; parameter[length]; length++) {
        char symbol = parameter[length];
        if (depth == 0 && (symbol == ',' || symbol == ')')) break;
        depth += (strchr("(<[{", symbol) != NULL) - (strchr(")>]}", symbol) != NULL);
    }
    return length;
}

// Compares from the right, without regard to spaces.
static enum gpgpu_fit fit_of_ending(const char *start, const char *end, const char *wanted) {
    for (const char *at = strchr(wanted, '\0'); at-- != wanted;) {
        if (*at == ' ') continue;
        while (end != start && end[-1] == ' ')
            end--;
        if (end == start || *--end != *at) return GPGPU_NO_FIT;
    }
    return end == start ? GPGPU_QUALIFIED_FIT : end[-1] == ':' ? GPGPU_PARTIAL_FIT : GPGPU_NO_FIT;
}

// Only a template's name has a result type.
static const char *skip_result(const char *name) {
    return strncmp(name, "void ", strlen("void ")) == 0 ? name + strlen("void ") : name;
}

static enum gpgpu_fit fit_of_plain(const char *name, const char *wanted) {
    const char *parameters = gpgpu_name_parameters(name);
    if (!parameters) return GPGPU_NO_FIT;
    const char *ends[] = {strchr(name, '\0'), parameters, group_start(name, parameters, '<', '>')};
    for (size_t index = 0; index < sizeof ends / sizeof *ends; index++) {
        enum gpgpu_fit fit = fit_of_ending(name, ends[index], wanted);
        if (fit) return fit;
    }
    return GPGPU_NO_FIT;
}

enum gpgpu_fit gpgpu_name_fit(const char *mangled, const char *wanted) {
    if (!wanted || strcmp(mangled, wanted) == 0) return GPGPU_EXACT_FIT;
    char *plain = gpgpu_demangle(mangled);
    enum gpgpu_fit fit = plain ? fit_of_plain(skip_result(plain), skip_result(wanted)) : GPGPU_NO_FIT;
    free(plain);
    return fit;
}
