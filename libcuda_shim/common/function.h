// Launches, attributes and occupancy, for both APIs. A `function` is whatever shim_registry_kernel accepts.
#pragma once

#include "libcuda_shim/common/call.h"
#include "runtime/kernel_settings.h"
#include "runtime/launch.h"

struct shim_launch {
    uint64_t function, stream;
    struct abi_dim3 grid, block;
    size_t dynamic_shared;
    void *const *arguments;
    void *const *extra; // the driver API's other way to pass arguments
    const struct abi_launch_attribute *attributes;
    unsigned attribute_count;
    bool cooperative; // whatever the attributes say
};

enum abi_error shim_launch(const struct shim_call *call, const struct shim_launch *launch);
// Its steps, for a graph's kernel node.
enum abi_error shim_launch_translate(const struct shim_call *call, const struct shim_launch *launch,
                                     struct gpgpu_launch *request);
enum abi_error shim_launch_read_attribute(const struct abi_launch_attribute *attribute,
                                          struct gpgpu_launch *launch);

enum abi_error shim_function_describe(const struct shim_call *call, uint64_t function,
                                      struct gpgpu_kernel_attributes *attributes);
enum abi_error shim_function_identify(const struct shim_call *call, uint64_t function,
                                      struct gpgpu_kernel_identity *identity);
// One of a kernel's attributes, by the driver API's number for it.
enum abi_error shim_function_attribute(const struct gpgpu_kernel_attributes *kernel, int attribute,
                                       int *value);
enum abi_error shim_function_name(const struct shim_call *call, const char **name, uint64_t function);
// `size` may be NULL.
enum abi_error shim_function_parameter(const struct shim_call *call, uint64_t function, size_t index,
                                       size_t *offset, size_t *size);
enum abi_error shim_function_set_attribute(const struct shim_call *call, uint64_t function,
                                           enum gpgpu_setting_level level, int attribute, int value);
// A cache or bank preference, from 0 to `last`: checked, and without effect.
enum abi_error shim_function_prefer(const struct shim_call *call, uint64_t function, unsigned config,
                                    unsigned last);

enum abi_error shim_occupancy(const struct shim_call *call, int *blocks, uint64_t function, int block_size,
                              size_t dynamic_shared, unsigned flags);
enum abi_error shim_available_shared(const struct shim_call *call, size_t *dynamic_shared, uint64_t function,
                                     int blocks, int block_size);

typedef enum abi_error shim_cluster_query(const struct shim_call *call, int *answer,
                                          const struct shim_launch *launch);
// How many clusters fit on the device, and the most blocks that one could have.
shim_cluster_query shim_cluster_occupancy, shim_largest_cluster;

#define SHIM_LAUNCH_NOTE                                                                           \
    "attributes that steer performance are hints; events fire at the end; preferred clusters and " \
    "device-updatable nodes are refused"
