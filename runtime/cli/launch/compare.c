#include "runtime/cli/launch/compare.h"

#include "runtime/cli/launch/error.h"

#include <math.h>
#include <stdio.h>

enum { MOST_LISTED = 10 };

struct comparison {
    const char *name;
    const struct cli_array *got, *expected;
    struct cli_tolerance tolerance;
};

// 0 for a match.
static long double miss_at(const struct comparison *comparison, size_t index) {
    enum heddle_type type = comparison->got->type;
    long double got = cli_element_load(type, cli_array_element(comparison->got, index));
    long double expected = cli_element_load(type, cli_array_element(comparison->expected, index));
    if (got == expected || (isnan(got) && isnan(expected))) return 0;
    if (!isfinite(got) || !isfinite(expected)) return INFINITY;
    long double distance = fabsl(got - expected);
    struct cli_tolerance tolerance = comparison->tolerance;
    return distance <= tolerance.absolute + tolerance.relative * fabsl(expected) ? 0 : distance;
}

static void print_miss(const struct comparison *comparison, const char *lead, size_t index) {
    const struct cli_array *got = comparison->got, *expected = comparison->expected;
    fprintf(stderr, "  %s%s", lead, comparison->name);
    size_t stride = cli_shape_count(&got->shape);
    for (unsigned axis = 0; axis < got->shape.rank; axis++) {
        stride /= got->shape.sizes[axis];
        fprintf(stderr, "[%zu]", index / stride % got->shape.sizes[axis]);
    }
    char got_text[CLI_ELEMENT_TEXT_SIZE], expected_text[CLI_ELEMENT_TEXT_SIZE];
    fprintf(stderr, " is %s, expected %s\n",
            cli_element_format(got->type, cli_array_element(got, index), got_text),
            cli_element_format(got->type, cli_array_element(expected, index), expected_text));
}

bool cli_compare(const char *name, const struct cli_array *got, const struct cli_array *expected,
                 struct cli_tolerance tolerance) {
    struct comparison comparison = {name, got, expected, tolerance};
    size_t count = cli_shape_count(&got->shape), misses = 0, listed[MOST_LISTED], worst = 0;
    long double worst_miss = 0;
    for (size_t index = 0; index < count; index++) {
        long double miss = miss_at(&comparison, index);
        if (miss == 0) continue;
        if (misses < MOST_LISTED) listed[misses] = index;
        misses++;
        if (miss <= worst_miss) continue;
        worst_miss = miss;
        worst = index;
    }
    if (!misses) return true;
    gpgpu_message("error: buffer '%s' is not as expected in %zu of its %zu values (--atol %g, --rtol %g)",
                  name, misses, count, tolerance.absolute, tolerance.relative);
    for (size_t index = 0; index < misses && index < MOST_LISTED; index++)
        print_miss(&comparison, "", listed[index]);
    if (misses > MOST_LISTED) print_miss(&comparison, "the worst: ", worst);
    return false;
}
