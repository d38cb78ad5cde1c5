#include "runtime/library/names.h"

#include "runtime/message.h"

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

const char *library_name_parameters(const char *demangled) {
    const char *end = strchr(demangled, '\0'), *open = group_start(demangled, end, '(', ')');
    return open == end ? NULL : open;
}

size_t library_name_parameter_length(const char *parameter) {
    size_t length = 0;
    for (int depth = 0; parameter[length]; length++) {
        char symbol = parameter[length];
        if (depth == 0 && (symbol == ',' || symbol == ')')) break;
        depth += (strchr("(<[{", symbol) != NULL) - (strchr(")>]}", symbol) != NULL);
    }
    return length;
}

// Compares from the right, without regard to spaces.
static enum library_fit fit_of_ending(const char *start, const char *end, const char *wanted) {
    for (const char *at = strchr(wanted, '\0'); at-- != wanted;) {
        if (*at == ' ') continue;
        while (end != start && end[-1] == ' ')
            end--;
        if (end == start || *--end != *at) return LIBRARY_NO_FIT;
    }
    return end == start ? LIBRARY_QUALIFIED_FIT : end[-1] == ':' ? LIBRARY_PARTIAL_FIT : LIBRARY_NO_FIT;
}

// Only a template's name has a result type.
static const char *skip_result(const char *name) {
    return strncmp(name, "void ", strlen("void ")) == 0 ? name + strlen("void ") : name;
}

static enum library_fit fit_of_plain(const char *name, const char *wanted) {
    const char *parameters = library_name_parameters(name);
    if (!parameters) return LIBRARY_NO_FIT;
    const char *ends[] = {strchr(name, '\0'), parameters, group_start(name, parameters, '<', '>')};
    for (size_t index = 0; index < sizeof ends / sizeof *ends; index++) {
        enum library_fit fit = fit_of_ending(name, ends[index], wanted);
        if (fit) return fit;
    }
    return LIBRARY_NO_FIT;
}

enum library_fit library_name_fit(const char *mangled, const char *wanted) {
    if (!wanted || strcmp(mangled, wanted) == 0) return LIBRARY_EXACT_FIT;
    char *plain = gpgpu_demangle(mangled);
    enum library_fit fit = plain ? fit_of_plain(skip_result(plain), skip_result(wanted)) : LIBRARY_NO_FIT;
    free(plain);
    return fit;
}
