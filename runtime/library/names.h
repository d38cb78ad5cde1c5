// The parts of a kernel's C++ name, and how well a name that a person typed fits it.
#pragma once

#include <stddef.h>

// A higher one hides the lower: "scale" means scale(int) rather than ns::scale(int).
enum library_fit { LIBRARY_NO_FIT, LIBRARY_PARTIAL_FIT, LIBRARY_QUALIFIED_FIT, LIBRARY_EXACT_FIT };

// `wanted` may leave out namespaces, template arguments, parameters and spaces. NULL fits every kernel.
enum library_fit library_name_fit(const char *mangled, const char *wanted);

// The bracket that opens the parameters of a demangled name, or NULL.
const char *library_name_parameters(const char *demangled);
// The length of the parameter that starts here.
size_t library_name_parameter_length(const char *parameter);
