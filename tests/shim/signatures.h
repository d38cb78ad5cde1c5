// Compares the parameters of an entry point with a toolkit's prototype, for the program that
// against_toolkit.py writes. The types are spelled differently, so it compares how they are passed.
#pragma once

#include "libcuda_shim/abi/graph.h"
#include "libcuda_shim/abi/image.h"
#include "libcuda_shim/abi/streams.h"

#include <cstdio>
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#include <type_traits>

using shim_function = void();
using shim_callback = void();
using shim_host_function = void();
using shared_for_block = void();

// 0 for a pointer to what has no size, and for anything else.
template <typename T> constexpr auto target_size(T *) -> decltype(sizeof(T)) {
    return std::is_void<T>::value || std::is_function<T>::value ? 0 : sizeof(T);
}
constexpr size_t target_size(...) {
    return 0;
}

template <typename T> using pointer_or_null = std::conditional_t<std::is_pointer<T>::value, T, void *>;

template <typename Ours, typename Theirs> constexpr bool is_passed_alike() {
    size_t ours = target_size(pointer_or_null<Ours>{}), theirs = target_size(pointer_or_null<Theirs>{});
    // Some of our structures stop before the reserved space. abi_check.cu compares their members.
    bool may_be_shorter = std::is_compound<std::remove_pointer_t<Ours>>::value;
    return sizeof(Ours) == sizeof(Theirs) && std::is_class<Ours>::value == std::is_class<Theirs>::value &&
           std::is_floating_point<Ours>::value == std::is_floating_point<Theirs>::value &&
           (!ours || !theirs || ours == theirs || (may_be_shorter && ours < theirs));
}

template <typename Result, typename... Ours, typename... Theirs>
int count_differences(const char *name, void (*)(Ours...), Result (*)(Theirs...)) {
    if constexpr (sizeof...(Ours) == sizeof...(Theirs))
        if ((is_passed_alike<Ours, Theirs>() && ...)) return 0;
    printf("%s: its parameters differ from the toolkit's\n", name);
    return 1;
}

#define COMPARE(name, parameters, theirs) count_differences(#name, (void(*) parameters)0, (theirs)0)
