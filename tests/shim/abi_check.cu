// Compares the shim's ABI headers with those of the toolkit that compiles this. Prints each difference.
#include "libcuda_shim/abi/device.h"
#include "libcuda_shim/abi/errors.h"
#include "libcuda_shim/abi/graph.h"
#include "libcuda_shim/abi/image.h"
#include "libcuda_shim/abi/pools.h"
#include "libcuda_shim/abi/streams.h"
#include "libcuda_shim/abi/types.h"

#include <cstdio>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fatbinary_section.h>
#include <initializer_list>

static int compared, differences;

static void compare(const char *what, long ours, long theirs) {
    compared++;
    if (ours == theirs) return;
    differences++;
    printf("%s: ours is %ld, the toolkit's %ld\n", what, ours, theirs);
}

template <typename... Values> static void compare_all(const char *what, long ours, Values... theirs) {
    for (long value : {(long)theirs...})
        compare(what, ours, value);
}

#define SIZE(ours, theirs) compare("size of " #theirs, sizeof(ours), sizeof(theirs))
#define FIELD(ours, our_field, theirs, field)                                                     \
    compare("offset of " #theirs "." #field, offsetof(ours, our_field), offsetof(theirs, field)); \
    compare("size of " #theirs "." #field, sizeof(((ours *)0)->our_field), sizeof(((theirs *)0)->field))

#if CUDART_VERSION >= 13000
using properties = abi_device_properties_13;
#define IN_THIS_VERSION(versions) ABI_IN_13_##versions
#else
using properties = abi_device_properties_12;
#define IN_THIS_VERSION(versions) ABI_IN_12_##versions
#endif

static void compare_values() {
#define ABI_CONSTANT(name, value, ...) compare_all(#name, ABI_##name, __VA_ARGS__);
#define ABI_CONSTANT_13(...) IN_THIS_VERSION(ONLY_13)(ABI_CONSTANT(__VA_ARGS__))
#include "libcuda_shim/abi/constants.def"

    // These lists only ever grow, so the newest toolkit settles them.
#if CUDART_VERSION >= 13000
#define ERROR_DRIVER(value, driver, cudart) compare(#driver, value, driver);
#define ERROR_CUDART(value, driver, cudart) compare(#cudart, value, cudart);
#define ERROR_BOTH(...) ERROR_DRIVER(__VA_ARGS__) ERROR_CUDART(__VA_ARGS__)
#define ABI_ERROR(apis, value, driver, cudart, text) \
    ERROR_##apis(ABI_ERROR_##driver, CUDA_ERROR_##driver, cudaError##cudart)
#include "libcuda_shim/abi/errors.def"
#define ABI_DEVICE_ATTRIBUTE(value, name) compare(#name, ABI_DEVICE_##name, CU_DEVICE_ATTRIBUTE_##name);
#include "libcuda_shim/abi/device_attributes.def"
#endif
}

static void compare_properties() {
    SIZE(properties, cudaDeviceProp);
    FIELD(properties, identity.name, cudaDeviceProp, name);
    FIELD(properties, identity.uuid, cudaDeviceProp, uuid);
    FIELD(properties, identity.memory_size, cudaDeviceProp, totalGlobalMem);
#define ABI_PROPERTY(versions, type, name, ...) \
    IN_THIS_VERSION(versions)(FIELD(properties, name, cudaDeviceProp, name);)
#include "libcuda_shim/abi/device_properties.def"
}

static void compare_small_structures() {
    SIZE(abi_fatbin_wrapper, __fatBinC_Wrapper_t);
    FIELD(abi_fatbin_wrapper, magic, __fatBinC_Wrapper_t, magic);
    FIELD(abi_fatbin_wrapper, version, __fatBinC_Wrapper_t, version);
    FIELD(abi_fatbin_wrapper, fatbin, __fatBinC_Wrapper_t, data);
    FIELD(abi_fatbin_wrapper, parts, __fatBinC_Wrapper_t, filename_or_fatbins);
    SIZE(abi_dim3, dim3);
    FIELD(abi_dim3, x, dim3, x);
    FIELD(abi_dim3, y, dim3, y);
    FIELD(abi_dim3, z, dim3, z);
    SIZE(abi_location, cudaMemLocation);
    FIELD(abi_location, type, cudaMemLocation, type);
    FIELD(abi_location, id, cudaMemLocation, id);
    SIZE(abi_location, CUmemLocation);
    FIELD(abi_location, type, CUmemLocation, type);
    FIELD(abi_location, id, CUmemLocation, id);
    SIZE(abi_channel_format, cudaChannelFormatDesc);
    FIELD(abi_channel_format, x, cudaChannelFormatDesc, x);
    FIELD(abi_channel_format, y, cudaChannelFormatDesc, y);
    FIELD(abi_channel_format, z, cudaChannelFormatDesc, z);
    FIELD(abi_channel_format, w, cudaChannelFormatDesc, w);
    FIELD(abi_channel_format, kind, cudaChannelFormatDesc, f);
    SIZE(abi_extent, cudaExtent);
    FIELD(abi_extent, width, cudaExtent, width);
    FIELD(abi_extent, height, cudaExtent, height);
    FIELD(abi_extent, depth, cudaExtent, depth);
    SIZE(abi_position, cudaPos);
    FIELD(abi_position, x, cudaPos, x);
    FIELD(abi_position, y, cudaPos, y);
    FIELD(abi_position, z, cudaPos, z);
    SIZE(abi_pitched_pointer, cudaPitchedPtr);
    FIELD(abi_pitched_pointer, address, cudaPitchedPtr, ptr);
    FIELD(abi_pitched_pointer, pitch, cudaPitchedPtr, pitch);
    FIELD(abi_pitched_pointer, width, cudaPitchedPtr, xsize);
    FIELD(abi_pitched_pointer, height, cudaPitchedPtr, ysize);
    FIELD(abi_pointer_attributes, type, cudaPointerAttributes, type);
    FIELD(abi_pointer_attributes, device, cudaPointerAttributes, device);
    FIELD(abi_pointer_attributes, device_pointer, cudaPointerAttributes, devicePointer);
    FIELD(abi_pointer_attributes, host_pointer, cudaPointerAttributes, hostPointer);
    SIZE(abi_context_parameters, CUctxCreateParams);
    FIELD(abi_context_parameters, affinities, CUctxCreateParams, execAffinityParams);
    FIELD(abi_context_parameters, affinity_count, CUctxCreateParams, numExecAffinityParams);
    FIELD(abi_context_parameters, graphics, CUctxCreateParams, cigParams);
}

static void compare_launches() {
    SIZE(abi_launch_attribute, cudaLaunchAttribute);
    FIELD(abi_launch_attribute, id, cudaLaunchAttribute, id);
    FIELD(abi_launch_attribute, value, cudaLaunchAttribute, val);
    FIELD(abi_launch_attribute, value.enabled, cudaLaunchAttribute, val.cooperative);
    FIELD(abi_launch_attribute, value.shape, cudaLaunchAttribute, val.clusterDim);
    SIZE(abi_launch_attribute, CUlaunchAttribute);
    FIELD(abi_launch_attribute, id, CUlaunchAttribute, id);
    FIELD(abi_launch_attribute, value, CUlaunchAttribute, value);
    SIZE(abi_cudart_launch, cudaLaunchConfig_t);
    FIELD(abi_cudart_launch, grid, cudaLaunchConfig_t, gridDim);
    FIELD(abi_cudart_launch, block, cudaLaunchConfig_t, blockDim);
    FIELD(abi_cudart_launch, dynamic_shared, cudaLaunchConfig_t, dynamicSmemBytes);
    FIELD(abi_cudart_launch, stream, cudaLaunchConfig_t, stream);
    FIELD(abi_cudart_launch, attributes, cudaLaunchConfig_t, attrs);
    FIELD(abi_cudart_launch, attribute_count, cudaLaunchConfig_t, numAttrs);
    SIZE(abi_driver_launch, CUlaunchConfig);
    FIELD(abi_driver_launch, grid.x, CUlaunchConfig, gridDimX);
    FIELD(abi_driver_launch, block.x, CUlaunchConfig, blockDimX);
    FIELD(abi_driver_launch, dynamic_shared, CUlaunchConfig, sharedMemBytes);
    FIELD(abi_driver_launch, stream, CUlaunchConfig, hStream);
    FIELD(abi_driver_launch, attributes, CUlaunchConfig, attrs);
    FIELD(abi_driver_launch, attribute_count, CUlaunchConfig, numAttrs);
    SIZE(abi_function_attributes, cudaFuncAttributes);
    FIELD(abi_function_attributes, static_shared, cudaFuncAttributes, sharedSizeBytes);
    FIELD(abi_function_attributes, constant_size, cudaFuncAttributes, constSizeBytes);
    FIELD(abi_function_attributes, local_size, cudaFuncAttributes, localSizeBytes);
    FIELD(abi_function_attributes, max_threads_per_block, cudaFuncAttributes, maxThreadsPerBlock);
    FIELD(abi_function_attributes, registers, cudaFuncAttributes, numRegs);
    FIELD(abi_function_attributes, ptx_version, cudaFuncAttributes, ptxVersion);
    FIELD(abi_function_attributes, binary_version, cudaFuncAttributes, binaryVersion);
    FIELD(abi_function_attributes, max_dynamic_shared, cudaFuncAttributes, maxDynamicSharedSizeBytes);
    FIELD(abi_function_attributes, shared_carveout, cudaFuncAttributes, preferredShmemCarveout);
    FIELD(abi_function_attributes, cluster_required, cudaFuncAttributes, clusterDimMustBeSet);
    FIELD(abi_function_attributes, cluster_width, cudaFuncAttributes, requiredClusterWidth);
    FIELD(abi_function_attributes, cluster_height, cudaFuncAttributes, requiredClusterHeight);
    FIELD(abi_function_attributes, cluster_depth, cudaFuncAttributes, requiredClusterDepth);
    FIELD(abi_function_attributes, cluster_policy, cudaFuncAttributes, clusterSchedulingPolicyPreference);
    FIELD(abi_function_attributes, cluster_non_portable, cudaFuncAttributes, nonPortableClusterSizeAllowed);
}

static void compare_graph_nodes() {
    SIZE(abi_kernel_node, cudaKernelNodeParams);
    FIELD(abi_kernel_node, function, cudaKernelNodeParams, func);
    FIELD(abi_kernel_node, grid, cudaKernelNodeParams, gridDim);
    FIELD(abi_kernel_node, block, cudaKernelNodeParams, blockDim);
    FIELD(abi_kernel_node, dynamic_shared, cudaKernelNodeParams, sharedMemBytes);
    FIELD(abi_kernel_node, arguments, cudaKernelNodeParams, kernelParams);
    FIELD(abi_kernel_node, extra, cudaKernelNodeParams, extra);
    SIZE(abi_kernel_node, CUDA_KERNEL_NODE_PARAMS_v1);
    FIELD(abi_kernel_node, grid.x, CUDA_KERNEL_NODE_PARAMS_v1, gridDimX);
    FIELD(abi_kernel_node, block.x, CUDA_KERNEL_NODE_PARAMS_v1, blockDimX);
    FIELD(abi_kernel_node, dynamic_shared, CUDA_KERNEL_NODE_PARAMS_v1, sharedMemBytes);
    FIELD(abi_kernel_node, arguments, CUDA_KERNEL_NODE_PARAMS_v1, kernelParams);
    FIELD(abi_kernel_node, extra, CUDA_KERNEL_NODE_PARAMS_v1, extra);
    SIZE(abi_driver_kernel_node, CUDA_KERNEL_NODE_PARAMS);
    FIELD(abi_driver_kernel_node, launch.extra, CUDA_KERNEL_NODE_PARAMS, extra);
    FIELD(abi_driver_kernel_node, kernel, CUDA_KERNEL_NODE_PARAMS, kern);
    FIELD(abi_driver_kernel_node, context, CUDA_KERNEL_NODE_PARAMS, ctx);
    SIZE(abi_fill_node, cudaMemsetParams);
    FIELD(abi_fill_node, address, cudaMemsetParams, dst);
    FIELD(abi_fill_node, pitch, cudaMemsetParams, pitch);
    FIELD(abi_fill_node, value, cudaMemsetParams, value);
    FIELD(abi_fill_node, value_size, cudaMemsetParams, elementSize);
    FIELD(abi_fill_node, count, cudaMemsetParams, width);
    FIELD(abi_fill_node, height, cudaMemsetParams, height);
    SIZE(abi_fill_node, CUDA_MEMSET_NODE_PARAMS);
    FIELD(abi_fill_node, address, CUDA_MEMSET_NODE_PARAMS, dst);
    FIELD(abi_fill_node, pitch, CUDA_MEMSET_NODE_PARAMS, pitch);
    FIELD(abi_fill_node, value, CUDA_MEMSET_NODE_PARAMS, value);
    FIELD(abi_fill_node, value_size, CUDA_MEMSET_NODE_PARAMS, elementSize);
    FIELD(abi_fill_node, count, CUDA_MEMSET_NODE_PARAMS, width);
    FIELD(abi_fill_node, height, CUDA_MEMSET_NODE_PARAMS, height);
    SIZE(abi_host_node, cudaHostNodeParams);
    FIELD(abi_host_node, function, cudaHostNodeParams, fn);
    FIELD(abi_host_node, data, cudaHostNodeParams, userData);
    SIZE(abi_host_node, CUDA_HOST_NODE_PARAMS);
    FIELD(abi_host_node, function, CUDA_HOST_NODE_PARAMS, fn);
    FIELD(abi_host_node, data, CUDA_HOST_NODE_PARAMS, userData);
    SIZE(abi_allocation_node, cudaMemAllocNodeParams);
    FIELD(abi_allocation_node, pool, cudaMemAllocNodeParams, poolProps);
    FIELD(abi_allocation_node, accesses, cudaMemAllocNodeParams, accessDescs);
    FIELD(abi_allocation_node, access_count, cudaMemAllocNodeParams, accessDescCount);
    FIELD(abi_allocation_node, size, cudaMemAllocNodeParams, bytesize);
    FIELD(abi_allocation_node, address, cudaMemAllocNodeParams, dptr);
    SIZE(abi_allocation_node, CUDA_MEM_ALLOC_NODE_PARAMS);
    FIELD(abi_allocation_node, pool, CUDA_MEM_ALLOC_NODE_PARAMS, poolProps);
    FIELD(abi_allocation_node, accesses, CUDA_MEM_ALLOC_NODE_PARAMS, accessDescs);
    FIELD(abi_allocation_node, access_count, CUDA_MEM_ALLOC_NODE_PARAMS, accessDescCount);
    FIELD(abi_allocation_node, size, CUDA_MEM_ALLOC_NODE_PARAMS, bytesize);
    FIELD(abi_allocation_node, address, CUDA_MEM_ALLOC_NODE_PARAMS, dptr);
    SIZE(abi_batch_node, CUDA_BATCH_MEM_OP_NODE_PARAMS);
    FIELD(abi_batch_node, context, CUDA_BATCH_MEM_OP_NODE_PARAMS, ctx);
    FIELD(abi_batch_node, count, CUDA_BATCH_MEM_OP_NODE_PARAMS, count);
    FIELD(abi_batch_node, operations, CUDA_BATCH_MEM_OP_NODE_PARAMS, paramArray);
    FIELD(abi_batch_node, flags, CUDA_BATCH_MEM_OP_NODE_PARAMS, flags);
}

static void compare_graph_calls() {
    SIZE(abi_node, cudaGraphNodeParams);
    FIELD(abi_node, type, cudaGraphNodeParams, type);
    FIELD(abi_node, child.graph, cudaGraphNodeParams, graph.graph);
    FIELD(abi_node, child.ownership, cudaGraphNodeParams, graph.ownership);
    FIELD(abi_node, conditional.condition, cudaGraphNodeParams, conditional.handle);
    FIELD(abi_node, conditional.type, cudaGraphNodeParams, conditional.type);
    FIELD(abi_node, conditional.body_count, cudaGraphNodeParams, conditional.size);
    FIELD(abi_node, conditional.bodies, cudaGraphNodeParams, conditional.phGraph_out);
    FIELD(abi_node, last_reserved, cudaGraphNodeParams, reserved2);
    FIELD(abi_node, kernel.launch, cudaGraphNodeParams, kernel);
    FIELD(abi_node, copy.cudart, cudaGraphNodeParams, memcpy.copyParams);
    FIELD(abi_node, fill.rows, cudaGraphNodeParams, memset);
    SIZE(abi_node, CUgraphNodeParams);
    FIELD(abi_node, type, CUgraphNodeParams, type);
    FIELD(abi_node, child.graph, CUgraphNodeParams, graph.graph);
    FIELD(abi_node, child.ownership, CUgraphNodeParams, graph.ownership);
    FIELD(abi_node, conditional.condition, CUgraphNodeParams, conditional.handle);
    FIELD(abi_node, conditional.type, CUgraphNodeParams, conditional.type);
    FIELD(abi_node, conditional.body_count, CUgraphNodeParams, conditional.size);
    FIELD(abi_node, conditional.bodies, CUgraphNodeParams, conditional.phGraph_out);
    FIELD(abi_node, last_reserved, CUgraphNodeParams, reserved2);
    FIELD(abi_node, kernel, CUgraphNodeParams, kernel);
    FIELD(abi_node, copy.context, CUgraphNodeParams, memcpy.copyCtx);
    FIELD(abi_node, copy.driver, CUgraphNodeParams, memcpy.copyParams);
    FIELD(abi_node, fill.context, CUgraphNodeParams, memset.ctx);
    FIELD(abi_node, batch, CUgraphNodeParams, memOp);
    FIELD(abi_node, conditional.context, CUgraphNodeParams, conditional.ctx);
    SIZE(abi_instantiation, cudaGraphInstantiateParams);
    FIELD(abi_instantiation, flags, cudaGraphInstantiateParams, flags);
    FIELD(abi_instantiation, upload_stream, cudaGraphInstantiateParams, uploadStream);
    FIELD(abi_instantiation, bad_node, cudaGraphInstantiateParams, errNode_out);
    FIELD(abi_instantiation, result, cudaGraphInstantiateParams, result_out);
    SIZE(abi_instantiation, CUDA_GRAPH_INSTANTIATE_PARAMS);
    FIELD(abi_instantiation, flags, CUDA_GRAPH_INSTANTIATE_PARAMS, flags);
    FIELD(abi_instantiation, upload_stream, CUDA_GRAPH_INSTANTIATE_PARAMS, hUploadStream);
    FIELD(abi_instantiation, bad_node, CUDA_GRAPH_INSTANTIATE_PARAMS, hErrNode_out);
    FIELD(abi_instantiation, result, CUDA_GRAPH_INSTANTIATE_PARAMS, result_out);
    SIZE(abi_update_result, cudaGraphExecUpdateResultInfo);
    FIELD(abi_update_result, result, cudaGraphExecUpdateResultInfo, result);
    FIELD(abi_update_result, bad_node, cudaGraphExecUpdateResultInfo, errorNode);
    FIELD(abi_update_result, bad_dependency, cudaGraphExecUpdateResultInfo, errorFromNode);
    SIZE(abi_update_result, CUgraphExecUpdateResultInfo);
    FIELD(abi_update_result, result, CUgraphExecUpdateResultInfo, result);
    FIELD(abi_update_result, bad_node, CUgraphExecUpdateResultInfo, errorNode);
    FIELD(abi_update_result, bad_dependency, CUgraphExecUpdateResultInfo, errorFromNode);
}

static void compare_copies() {
    SIZE(abi_cudart_copy_3d, cudaMemcpy3DParms);
    FIELD(abi_cudart_copy_3d, source.array, cudaMemcpy3DParms, srcArray);
    FIELD(abi_cudart_copy_3d, source.position, cudaMemcpy3DParms, srcPos);
    FIELD(abi_cudart_copy_3d, source.pointer, cudaMemcpy3DParms, srcPtr);
    FIELD(abi_cudart_copy_3d, destination.array, cudaMemcpy3DParms, dstArray);
    FIELD(abi_cudart_copy_3d, destination.position, cudaMemcpy3DParms, dstPos);
    FIELD(abi_cudart_copy_3d, destination.pointer, cudaMemcpy3DParms, dstPtr);
    FIELD(abi_cudart_copy_3d, extent, cudaMemcpy3DParms, extent);
    FIELD(abi_cudart_copy_3d, kind, cudaMemcpy3DParms, kind);
    SIZE(abi_driver_copy_2d, CUDA_MEMCPY2D);
    FIELD(abi_driver_copy_2d, source.x, CUDA_MEMCPY2D, srcXInBytes);
    FIELD(abi_driver_copy_2d, source.y, CUDA_MEMCPY2D, srcY);
    FIELD(abi_driver_copy_2d, source.type, CUDA_MEMCPY2D, srcMemoryType);
    FIELD(abi_driver_copy_2d, source.host, CUDA_MEMCPY2D, srcHost);
    FIELD(abi_driver_copy_2d, source.device, CUDA_MEMCPY2D, srcDevice);
    FIELD(abi_driver_copy_2d, source.array, CUDA_MEMCPY2D, srcArray);
    FIELD(abi_driver_copy_2d, source.pitch, CUDA_MEMCPY2D, srcPitch);
    FIELD(abi_driver_copy_2d, destination.x, CUDA_MEMCPY2D, dstXInBytes);
    FIELD(abi_driver_copy_2d, destination.y, CUDA_MEMCPY2D, dstY);
    FIELD(abi_driver_copy_2d, destination.type, CUDA_MEMCPY2D, dstMemoryType);
    FIELD(abi_driver_copy_2d, destination.host, CUDA_MEMCPY2D, dstHost);
    FIELD(abi_driver_copy_2d, destination.device, CUDA_MEMCPY2D, dstDevice);
    FIELD(abi_driver_copy_2d, destination.array, CUDA_MEMCPY2D, dstArray);
    FIELD(abi_driver_copy_2d, destination.pitch, CUDA_MEMCPY2D, dstPitch);
    FIELD(abi_driver_copy_2d, width, CUDA_MEMCPY2D, WidthInBytes);
    FIELD(abi_driver_copy_2d, height, CUDA_MEMCPY2D, Height);
    SIZE(abi_driver_copy_3d, CUDA_MEMCPY3D);
    FIELD(abi_driver_copy_3d, source.position.x, CUDA_MEMCPY3D, srcXInBytes);
    FIELD(abi_driver_copy_3d, source.position.z, CUDA_MEMCPY3D, srcZ);
    FIELD(abi_driver_copy_3d, source.level, CUDA_MEMCPY3D, srcLOD);
    FIELD(abi_driver_copy_3d, source.type, CUDA_MEMCPY3D, srcMemoryType);
    FIELD(abi_driver_copy_3d, source.host, CUDA_MEMCPY3D, srcHost);
    FIELD(abi_driver_copy_3d, source.device, CUDA_MEMCPY3D, srcDevice);
    FIELD(abi_driver_copy_3d, source.array, CUDA_MEMCPY3D, srcArray);
    FIELD(abi_driver_copy_3d, source.pitch, CUDA_MEMCPY3D, srcPitch);
    FIELD(abi_driver_copy_3d, source.height, CUDA_MEMCPY3D, srcHeight);
    FIELD(abi_driver_copy_3d, destination.position.x, CUDA_MEMCPY3D, dstXInBytes);
    FIELD(abi_driver_copy_3d, destination.position.z, CUDA_MEMCPY3D, dstZ);
    FIELD(abi_driver_copy_3d, destination.level, CUDA_MEMCPY3D, dstLOD);
    FIELD(abi_driver_copy_3d, destination.type, CUDA_MEMCPY3D, dstMemoryType);
    FIELD(abi_driver_copy_3d, destination.host, CUDA_MEMCPY3D, dstHost);
    FIELD(abi_driver_copy_3d, destination.device, CUDA_MEMCPY3D, dstDevice);
    FIELD(abi_driver_copy_3d, destination.array, CUDA_MEMCPY3D, dstArray);
    FIELD(abi_driver_copy_3d, destination.pitch, CUDA_MEMCPY3D, dstPitch);
    FIELD(abi_driver_copy_3d, destination.height, CUDA_MEMCPY3D, dstHeight);
    FIELD(abi_driver_copy_3d, extent.width, CUDA_MEMCPY3D, WidthInBytes);
    FIELD(abi_driver_copy_3d, extent.depth, CUDA_MEMCPY3D, Depth);
}

static void compare_stream_work() {
    SIZE(abi_signal, CUstreamBatchMemOpParams);
    FIELD(abi_signal, operation, CUstreamBatchMemOpParams, operation);
    FIELD(abi_signal, fence_flags, CUstreamBatchMemOpParams, memoryBarrier.flags);
    FIELD(abi_signal, address, CUstreamBatchMemOpParams, waitValue.address);
    FIELD(abi_signal, value, CUstreamBatchMemOpParams, waitValue.value64);
    FIELD(abi_signal, flags, CUstreamBatchMemOpParams, waitValue.flags);
    FIELD(abi_signal, flags, CUstreamBatchMemOpParams, writeValue.flags);
    SIZE(abi_copy_attributes, cudaMemcpyAttributes);
    FIELD(abi_copy_attributes, source_order, cudaMemcpyAttributes, srcAccessOrder);
    FIELD(abi_copy_attributes, flags, cudaMemcpyAttributes, flags);
    SIZE(abi_copy_attributes, CUmemcpyAttributes);
    FIELD(abi_copy_attributes, source_order, CUmemcpyAttributes, srcAccessOrder);
    FIELD(abi_copy_attributes, flags, CUmemcpyAttributes, flags);
    SIZE(abi_copy_operand, cudaMemcpy3DOperand);
    FIELD(abi_copy_operand, type, cudaMemcpy3DOperand, type);
    FIELD(abi_copy_operand, handle, cudaMemcpy3DOperand, op.ptr.ptr);
    FIELD(abi_copy_operand, memory.row_length, cudaMemcpy3DOperand, op.ptr.rowLength);
    FIELD(abi_copy_operand, memory.height, cudaMemcpy3DOperand, op.ptr.layerHeight);
    FIELD(abi_copy_operand, position, cudaMemcpy3DOperand, op.array.offset);
    SIZE(abi_copy_operand, CUmemcpy3DOperand);
    FIELD(abi_copy_operand, type, CUmemcpy3DOperand, type);
    FIELD(abi_copy_operand, handle, CUmemcpy3DOperand, op.ptr.ptr);
    FIELD(abi_copy_operand, memory.row_length, CUmemcpy3DOperand, op.ptr.rowLength);
    FIELD(abi_copy_operand, memory.height, CUmemcpy3DOperand, op.ptr.layerHeight);
    FIELD(abi_copy_operand, position, CUmemcpy3DOperand, op.array.offset);
    SIZE(abi_batched_box, cudaMemcpy3DBatchOp);
    FIELD(abi_batched_box, source, cudaMemcpy3DBatchOp, src);
    FIELD(abi_batched_box, destination, cudaMemcpy3DBatchOp, dst);
    FIELD(abi_batched_box, extent, cudaMemcpy3DBatchOp, extent);
    FIELD(abi_batched_box, source_order, cudaMemcpy3DBatchOp, srcAccessOrder);
    FIELD(abi_batched_box, flags, cudaMemcpy3DBatchOp, flags);
    SIZE(abi_batched_box, CUDA_MEMCPY3D_BATCH_OP);
    FIELD(abi_batched_box, source, CUDA_MEMCPY3D_BATCH_OP, src);
    FIELD(abi_batched_box, destination, CUDA_MEMCPY3D_BATCH_OP, dst);
    FIELD(abi_batched_box, extent, CUDA_MEMCPY3D_BATCH_OP, extent);
    FIELD(abi_batched_box, source_order, CUDA_MEMCPY3D_BATCH_OP, srcAccessOrder);
    FIELD(abi_batched_box, flags, CUDA_MEMCPY3D_BATCH_OP, flags);
    SIZE(abi_cudart_peer_copy, cudaMemcpy3DPeerParms);
    FIELD(abi_cudart_peer_copy, source.pointer, cudaMemcpy3DPeerParms, srcPtr);
    FIELD(abi_cudart_peer_copy, source_device, cudaMemcpy3DPeerParms, srcDevice);
    FIELD(abi_cudart_peer_copy, destination.array, cudaMemcpy3DPeerParms, dstArray);
    FIELD(abi_cudart_peer_copy, destination_device, cudaMemcpy3DPeerParms, dstDevice);
    FIELD(abi_cudart_peer_copy, extent, cudaMemcpy3DPeerParms, extent);
    SIZE(abi_driver_copy_3d, CUDA_MEMCPY3D_PEER);
    FIELD(abi_driver_copy_3d, source.reserved, CUDA_MEMCPY3D_PEER, srcContext);
    FIELD(abi_driver_copy_3d, destination.reserved, CUDA_MEMCPY3D_PEER, dstContext);
    FIELD(abi_driver_copy_3d, extent.depth, CUDA_MEMCPY3D_PEER, Depth);
    SIZE(abi_access_policy, cudaAccessPolicyWindow);
    FIELD(abi_access_policy, address, cudaAccessPolicyWindow, base_ptr);
    FIELD(abi_access_policy, size, cudaAccessPolicyWindow, num_bytes);
    FIELD(abi_access_policy, hit_ratio, cudaAccessPolicyWindow, hitRatio);
    FIELD(abi_access_policy, on_hit, cudaAccessPolicyWindow, hitProp);
    FIELD(abi_access_policy, on_miss, cudaAccessPolicyWindow, missProp);
    SIZE(abi_access_policy, CUaccessPolicyWindow);
    FIELD(abi_access_policy, address, CUaccessPolicyWindow, base_ptr);
    FIELD(abi_access_policy, size, CUaccessPolicyWindow, num_bytes);
    FIELD(abi_access_policy, hit_ratio, CUaccessPolicyWindow, hitRatio);
    FIELD(abi_access_policy, on_hit, CUaccessPolicyWindow, hitProp);
    FIELD(abi_access_policy, on_miss, CUaccessPolicyWindow, missProp);
    SIZE(abi_domain_map, CUlaunchMemSyncDomainMap);
    FIELD(abi_domain_map, local, CUlaunchMemSyncDomainMap, default_);
    FIELD(abi_domain_map, remote, CUlaunchMemSyncDomainMap, remote);
    SIZE(abi_driver_properties, CUdevprop);
    FIELD(abi_driver_properties, block, CUdevprop, maxThreadsDim);
    FIELD(abi_driver_properties, grid, CUdevprop, maxGridSize);
    FIELD(abi_driver_properties, shared_per_block, CUdevprop, sharedMemPerBlock);
    FIELD(abi_driver_properties, constant_size, CUdevprop, totalConstantMemory);
    FIELD(abi_driver_properties, warp_size, CUdevprop, SIMDWidth);
    FIELD(abi_driver_properties, pitch, CUdevprop, memPitch);
    FIELD(abi_driver_properties, registers, CUdevprop, regsPerBlock);
    FIELD(abi_driver_properties, clock, CUdevprop, clockRate);
    FIELD(abi_driver_properties, texture_alignment, CUdevprop, textureAlign);
    FIELD(abi_launch_attribute, value.event.handle, CUlaunchAttribute, value.programmaticEvent.event);
    FIELD(abi_launch_attribute, value.event.flags, CUlaunchAttribute, value.programmaticEvent.flags);
    FIELD(abi_launch_attribute, value.event.handle, CUlaunchAttribute, value.launchCompletionEvent.event);
    FIELD(abi_launch_attribute, value.event.flags, CUlaunchAttribute, value.launchCompletionEvent.flags);
}

static void compare_resources() {
    SIZE(abi_array_2d, CUDA_ARRAY_DESCRIPTOR);
    FIELD(abi_array_2d, width, CUDA_ARRAY_DESCRIPTOR, Width);
    FIELD(abi_array_2d, height, CUDA_ARRAY_DESCRIPTOR, Height);
    FIELD(abi_array_2d, format, CUDA_ARRAY_DESCRIPTOR, Format);
    FIELD(abi_array_2d, channels, CUDA_ARRAY_DESCRIPTOR, NumChannels);
    SIZE(abi_array_3d, CUDA_ARRAY3D_DESCRIPTOR);
    FIELD(abi_array_3d, extent.width, CUDA_ARRAY3D_DESCRIPTOR, Width);
    FIELD(abi_array_3d, extent.height, CUDA_ARRAY3D_DESCRIPTOR, Height);
    FIELD(abi_array_3d, extent.depth, CUDA_ARRAY3D_DESCRIPTOR, Depth);
    FIELD(abi_array_3d, format, CUDA_ARRAY3D_DESCRIPTOR, Format);
    FIELD(abi_array_3d, channels, CUDA_ARRAY3D_DESCRIPTOR, NumChannels);
    FIELD(abi_array_3d, flags, CUDA_ARRAY3D_DESCRIPTOR, Flags);
    SIZE(abi_driver_resource, CUDA_RESOURCE_DESC);
    FIELD(abi_driver_resource, type, CUDA_RESOURCE_DESC, resType);
    FIELD(abi_driver_resource, storage, CUDA_RESOURCE_DESC, res.linear.devPtr);
    FIELD(abi_driver_resource, width, CUDA_RESOURCE_DESC, res.linear.sizeInBytes);
    FIELD(abi_driver_resource, width, CUDA_RESOURCE_DESC, res.pitch2D.width);
    FIELD(abi_driver_resource, height, CUDA_RESOURCE_DESC, res.pitch2D.height);
    FIELD(abi_driver_resource, pitch, CUDA_RESOURCE_DESC, res.pitch2D.pitchInBytes);
    FIELD(abi_driver_resource, format, CUDA_RESOURCE_DESC, res.pitch2D.format);
    FIELD(abi_driver_resource, channels, CUDA_RESOURCE_DESC, res.pitch2D.numChannels);
    FIELD(abi_driver_resource, flags, CUDA_RESOURCE_DESC, flags);
    FIELD(abi_cudart_resource, type, cudaResourceDesc, resType);
    FIELD(abi_cudart_resource, storage, cudaResourceDesc, res.linear.devPtr);
    FIELD(abi_cudart_resource, width, cudaResourceDesc, res.linear.sizeInBytes);
    FIELD(abi_cudart_resource, width, cudaResourceDesc, res.pitch2D.width);
    FIELD(abi_cudart_resource, height, cudaResourceDesc, res.pitch2D.height);
    FIELD(abi_cudart_resource, pitch, cudaResourceDesc, res.pitch2D.pitchInBytes);
    FIELD(abi_cudart_resource, format, cudaResourceDesc, res.pitch2D.desc);
    FIELD(abi_view, format, CUDA_RESOURCE_VIEW_DESC, format);
    FIELD(abi_view, extent.width, CUDA_RESOURCE_VIEW_DESC, width);
    FIELD(abi_view, extent.height, CUDA_RESOURCE_VIEW_DESC, height);
    FIELD(abi_view, extent.depth, CUDA_RESOURCE_VIEW_DESC, depth);
    FIELD(abi_view, first_level, CUDA_RESOURCE_VIEW_DESC, firstMipmapLevel);
    FIELD(abi_view, last_level, CUDA_RESOURCE_VIEW_DESC, lastMipmapLevel);
    FIELD(abi_view, first_layer, CUDA_RESOURCE_VIEW_DESC, firstLayer);
    FIELD(abi_view, last_layer, CUDA_RESOURCE_VIEW_DESC, lastLayer);
    FIELD(abi_view, format, cudaResourceViewDesc, format);
    FIELD(abi_view, extent.width, cudaResourceViewDesc, width);
    FIELD(abi_view, extent.height, cudaResourceViewDesc, height);
    FIELD(abi_view, extent.depth, cudaResourceViewDesc, depth);
    FIELD(abi_view, first_level, cudaResourceViewDesc, firstMipmapLevel);
    FIELD(abi_view, last_level, cudaResourceViewDesc, lastMipmapLevel);
    FIELD(abi_view, first_layer, cudaResourceViewDesc, firstLayer);
    FIELD(abi_view, last_layer, cudaResourceViewDesc, lastLayer);
}

static void compare_pools() {
    SIZE(abi_pool_properties, cudaMemPoolProps);
    SIZE(abi_pool_properties, CUmemPoolProps);
    FIELD(abi_pool_properties, handle_types, cudaMemPoolProps, handleTypes);
    FIELD(abi_pool_properties, location, cudaMemPoolProps, location);
    FIELD(abi_pool_properties, limit, cudaMemPoolProps, maxSize);
    FIELD(abi_pool_properties, usage, cudaMemPoolProps, usage);
    FIELD(abi_pool_properties, limit, CUmemPoolProps, maxSize);
    FIELD(abi_pool_properties, usage, CUmemPoolProps, usage);
    SIZE(abi_access, cudaMemAccessDesc);
    SIZE(abi_access, CUmemAccessDesc);
    FIELD(abi_access, flags, CUmemAccessDesc, flags);
    SIZE(abi_physical_properties, CUmemAllocationProp);
    FIELD(abi_physical_properties, handle_types, CUmemAllocationProp, requestedHandleTypes);
    FIELD(abi_physical_properties, location, CUmemAllocationProp, location);
    FIELD(abi_physical_properties, compression, CUmemAllocationProp, allocFlags.compressionType);
    FIELD(abi_physical_properties, rdma, CUmemAllocationProp, allocFlags.gpuDirectRDMACapable);
    FIELD(abi_physical_properties, usage, CUmemAllocationProp, allocFlags.usage);
    compare_all("size of a handle", sizeof(abi_opaque), sizeof(CUipcMemHandle), sizeof(CUipcEventHandle),
                sizeof(CUmemPoolPtrExportData), sizeof(cudaIpcMemHandle_t), sizeof(cudaIpcEventHandle_t),
                sizeof(cudaMemPoolPtrExportData));
}

static void compare_sampling() {
    SIZE(abi_driver_sampling, CUDA_TEXTURE_DESC);
    FIELD(abi_driver_sampling, anisotropy, CUDA_TEXTURE_DESC, maxAnisotropy);
    FIELD(abi_driver_sampling, level_filter, CUDA_TEXTURE_DESC, mipmapFilterMode);
    FIELD(abi_driver_sampling, level_bias, CUDA_TEXTURE_DESC, mipmapLevelBias);
    FIELD(abi_driver_sampling, least_level, CUDA_TEXTURE_DESC, minMipmapLevelClamp);
    FIELD(abi_driver_sampling, most_level, CUDA_TEXTURE_DESC, maxMipmapLevelClamp);
    FIELD(abi_driver_sampling, border, CUDA_TEXTURE_DESC, borderColor);
    FIELD(abi_driver_sampling, address_modes, CUDA_TEXTURE_DESC, addressMode);
    FIELD(abi_driver_sampling, filter, CUDA_TEXTURE_DESC, filterMode);
    FIELD(abi_driver_sampling, flags, CUDA_TEXTURE_DESC, flags);
    SIZE(abi_cudart_sampling, cudaTextureDesc);
    FIELD(abi_cudart_sampling, anisotropy, cudaTextureDesc, maxAnisotropy);
    FIELD(abi_cudart_sampling, level_filter, cudaTextureDesc, mipmapFilterMode);
    FIELD(abi_cudart_sampling, level_bias, cudaTextureDesc, mipmapLevelBias);
    FIELD(abi_cudart_sampling, least_level, cudaTextureDesc, minMipmapLevelClamp);
    FIELD(abi_cudart_sampling, most_level, cudaTextureDesc, maxMipmapLevelClamp);
    FIELD(abi_cudart_sampling, border, cudaTextureDesc, borderColor);
    FIELD(abi_cudart_sampling, address_modes, cudaTextureDesc, addressMode);
    FIELD(abi_cudart_sampling, filter, cudaTextureDesc, filterMode);
    FIELD(abi_cudart_sampling, read_mode, cudaTextureDesc, readMode);
    FIELD(abi_cudart_sampling, srgb, cudaTextureDesc, sRGB);
    FIELD(abi_cudart_sampling, normalized_coordinates, cudaTextureDesc, normalizedCoords);
    FIELD(abi_cudart_sampling, exact_trilinear, cudaTextureDesc, disableTrilinearOptimization);
    FIELD(abi_cudart_sampling, seamless, cudaTextureDesc, seamlessCubemap);
}

int main() {
    compare_values();
    compare_properties();
    compare_small_structures();
    compare_launches();
    compare_graph_nodes();
    compare_graph_calls();
    compare_copies();
    compare_stream_work();
    compare_resources();
    compare_pools();
    compare_sampling();
    printf("CUDA %d: %d sizes, offsets and values compared, %d differ\n", CUDART_VERSION, compared,
           differences);
    return differences != 0;
}
