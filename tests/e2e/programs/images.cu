// Arrays, textures and surfaces through the runtime API, and the driver's calls on the same objects.
// nvcc: -w -lcuda
// case: filtering
// case: copies
// case: descriptors
// case: views
// case: mipmaps
// case: queued
// case: observed
// options: --trace
// stderr: tex\.1d.*\n +global read 4 bytes at 0x[0-9a-f]+ stride 4$
// stderr: sust\.b\.2d.*\n +global write 4 bytes at 0x[0-9a-f]+00c$
// case: confused
// stderr: a 3D fetch from a layered texture
// case: depth
// stderr: tex.* on a depth texture
// case: invalid
// stderr: cannot make an array of 4 x 5 x 6 texels: a cubemap's faces are square
// stderr: cannot make a texture object: it runs past the end of its allocation
// stderr: block-compressed.* is not supported
// case: destroyed
// stderr: 0x1 is not a texture object, or has been destroyed
// case: freed
// stderr: the memory of texture object 0x1 has been freed
// case: misaligned
// stderr: misaligned 4-byte access at \(2, 0, 0\) of a surface of 4 x 2 x 1 4-byte texels
#include "tests/e2e/expect.h"

#include <cuda.h>

const cudaChannelFormatDesc FLOATS = cudaCreateChannelDesc<float>(), INTS = cudaCreateChannelDesc<int>();

static cudaResourceDesc over(cudaArray_t array) {
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    return resource;
}

static cudaResourceDesc over(void *memory, size_t size) {
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {memory, INTS, size};
    return resource;
}

static cudaTextureObject_t texture_of(cudaResourceDesc resource, cudaTextureDesc sampling = {},
                                      const cudaResourceViewDesc *view = nullptr) {
    cudaTextureObject_t texture;
    CUDA(cudaCreateTextureObject(&texture, &resource, &sampling, view));
    return texture;
}

static cudaSurfaceObject_t surface_of(cudaArray_t array) {
    cudaResourceDesc resource = over(array);
    cudaSurfaceObject_t surface;
    CUDA(cudaCreateSurfaceObject(&surface, &resource));
    return surface;
}

static cudaArray_t array_of(cudaChannelFormatDesc format, cudaExtent extent, unsigned flags = 0) {
    cudaArray_t array;
    CUDA(cudaMalloc3DArray(&array, &format, extent, flags));
    return array;
}

static std::vector<int> counting(int count) {
    std::vector<int> numbers(count);
    for (int i = 0; i < count; i++)
        numbers[i] = i;
    return numbers;
}

static void fill(cudaArray_t array, cudaExtent extent, std::vector<int> numbers) {
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {numbers.data(), extent.width * 4, extent.width, extent.height};
    copy.dstArray = array;
    copy.extent = extent;
    copy.kind = cudaMemcpyHostToDevice;
    CUDA(cudaMemcpy3D(&copy));
}

__global__ void sweep(cudaTextureObject_t texture, float *out) {
    out[GID] = tex2D<float>(texture, GID * 0.5f - 1, 1.f);
}

__global__ void fetch(cudaTextureObject_t texture, int *out) {
    out[GID] = tex1Dfetch<int>(texture, GID);
}

__global__ void fetch_layers(cudaTextureObject_t texture, uchar4 *out) {
    out[GID] = tex2DLayered<uchar4>(texture, GID % 2, 0, GID / 2);
}

__global__ void fetch_levels(cudaTextureObject_t texture, int *out) {
    out[GID] = tex2DLod<int>(texture, 0.1f, 0.1f, GID);
}

__global__ void fetch_volume(cudaTextureObject_t texture, float *out) {
    *out = tex3D<float>(texture, 0, 0, 1);
}

__global__ void compare_depth(cudaTextureObject_t texture, float *out) {
    asm("{.reg .f32 g, b, a; tex.1d.v4.f32.f32 {%0, g, b, a}, [%1, {%0}], %0;}" : "+f"(*out) : "l"(texture));
}

__global__ void paint(cudaSurfaceObject_t surface, int x, int value) {
    surf2Dwrite(value, surface, x, 0);
}

__global__ void wait_for(volatile int *flag) {
    while (!*flag)
        continue;
}

static void filtering() {
    float texels[2][4] = {{0, 8, 16, 24}, {32, 40, 48, 56}};
    cudaArray_t array;
    CUDA(cudaMallocArray(&array, &FLOATS, 4, 2));
    CUDA(cudaMemcpy2DToArray(array, 0, 0, texels, 16, 16, 2, cudaMemcpyHostToDevice));
    cudaTextureDesc sampling = {{cudaAddressModeClamp, cudaAddressModeClamp}, cudaFilterModeLinear};
    float *out = zeros<float>(12);
    sweep<<<1, 12>>>(texture_of(over(array), sampling), out);
    SYNC();
    auto got = download(out, 12);
    for (int i = 0; i < 12; i++)
        EXPECT(got[i] == 16 + 8 * fminf(fmaxf(i * 0.5f - 1.5f, 0), 3));
}

static void copies() {
    cudaArray_t volume = array_of(INTS, {5, 4, 3}), plane = array_of(INTS, {3, 2, 0}),
                other = array_of(INTS, {3, 2, 0});
    fill(volume, {5, 4, 3}, counting(60));
    cudaMemcpy3DParms box = {};
    box.srcArray = volume;
    box.srcPos = {1, 2, 2};
    box.dstArray = plane;
    box.extent = {3, 2, 1};
    box.kind = cudaMemcpyHostToHost; // which a 3D copy corrects
    CUDA(cudaMemcpy3DAsync(&box));
    int *out = zeros<int>(8), host[6];
    CUDA(cudaMemcpy2DFromArrayAsync(out, 16, plane, 0, 0, 12, 2, cudaMemcpyDeviceToDevice));
    EXPECT_EACH(out, 8, i % 4 == 3 ? 0 : 51 + i % 4 + i / 4 * 5);

    CUDA(cudaMemcpyToArray(other, 0, 0, counting(6).data(), 24, cudaMemcpyHostToDevice));
    CUDA(cudaMemcpyArrayToArray(other, 8, 0, plane, 4, 0, 12));
    CUDA(cudaMemcpy2DArrayToArray(other, 0, 0, plane, 8, 1, 4, 1));
    CUDA(cudaMemcpyFromArray(host, other, 0, 0, 24, cudaMemcpyDeviceToHost));
    EXPECT(std::vector<int>(host, host + 6) == std::vector<int>({58, 1, 52, 53, 56, 5}));

    CUarray row, second;
    CUDA_ARRAY_DESCRIPTOR shape = {6, 0, CU_AD_FORMAT_SIGNED_INT32, 1};
    CUDA(cuArrayCreate(&row, &shape));
    CUDA(cuArrayCreate(&second, &shape));
    CUDA(cuMemcpyHtoA(row, 0, counting(6).data(), 24));
    CUDA(cuMemcpyDtoA(second, 0, (CUdeviceptr)out, 24));
    CUDA(cuMemcpyAtoA(row, 4, second, 16, 8));
    CUDA_MEMCPY2D strip = {};
    strip.srcMemoryType = strip.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    strip.srcArray = (CUarray)plane;
    strip.srcY = 1;
    strip.dstArray = row;
    strip.dstXInBytes = 20;
    strip.WidthInBytes = 4;
    strip.Height = 1;
    CUDA(cuMemcpy2D(&strip));
    CUDA(cuMemcpyAtoH(host, row, 0, 24));
    EXPECT(std::vector<int>(host, host + 6) == std::vector<int>({0, 56, 57, 3, 4, 56}));
    CUDA(cuMemcpyAtoD((CUdeviceptr)out, row, 12, 8));
    EXPECT_EACH(out, 2, 3 + i);
    CUDA(cuArrayDestroy(row));
    CUDA(cudaFreeArray(volume));
}

static void descriptors() {
    cudaArray_t array = array_of(cudaCreateChannelDesc<short2>(), {7, 0, 3}, cudaArrayLayered);
    cudaChannelFormatDesc format;
    cudaExtent extent;
    unsigned flags;
    CUDA(cudaArrayGetInfo(&format, &extent, &flags, array));
    EXPECT(format.x == 16 && format.y == 16 && format.z == 0 && format.f == cudaChannelFormatKindSigned);
    EXPECT(extent.width == 7 && extent.height == 0 && extent.depth == 3 && flags == cudaArrayLayered);
    CUDA_ARRAY3D_DESCRIPTOR shape;
    CUDA(cuArray3DGetDescriptor(&shape, (CUarray)array));
    EXPECT(shape.Format == CU_AD_FORMAT_SIGNED_INT16 && shape.NumChannels == 2 && shape.Depth == 3);

    cudaTextureDesc sampling = {{cudaAddressModeBorder, cudaAddressModeMirror},
                                cudaFilterModeLinear,
                                cudaReadModeNormalizedFloat,
                                0,
                                {1, 2, 3, 4},
                                1,
                                4},
                    kept;
    cudaTextureObject_t texture = texture_of(over(array), sampling);
    CUDA(cudaGetTextureObjectTextureDesc(&kept, texture));
    EXPECT(!memcmp(&kept, &sampling, sizeof kept));
    CUDA_TEXTURE_DESC in_driver;
    CUDA(cuTexObjectGetTextureDesc(&in_driver, texture));
    EXPECT(in_driver.flags == CU_TRSF_NORMALIZED_COORDINATES && in_driver.borderColor[2] == 3);

    int *memory = zeros<int>(9);
    cudaResourceDesc resource;
    CUDA(cudaGetTextureObjectResourceDesc(&resource, texture_of(over(memory, 36))));
    EXPECT(resource.resType == cudaResourceTypeLinear && resource.res.linear.devPtr == memory);
    EXPECT(resource.res.linear.sizeInBytes == 36 && !memcmp(&resource.res.linear.desc, &INTS, sizeof INTS));
    cudaDeviceProp device;
    CUDA(cudaGetDeviceProperties(&device, 0));
    EXPECT(device.maxTexture2D[1] == 65536 && device.maxSurface2DLayered[2] == 2048);

    CUDA(cudaDeviceReset());
    EXPECT_EQ(cudaFreeArray(array), cudaErrorInvalidResourceHandle);
    EXPECT_EQ(cudaDestroyTextureObject(texture), cudaErrorInvalidValue);
}

static void views() {
    cudaArray_t array = array_of(INTS, {2, 1, 4}, cudaArrayLayered);
    fill(array, {2, 1, 4}, counting(8));
    cudaResourceViewDesc view = {cudaResViewFormatUnsignedChar4, 2, 1, 4, 0, 0, 1, 2}, kept;
    cudaTextureObject_t texture = texture_of(over(array), {}, &view);
    int *out = zeros<int>(4);
    fetch_layers<<<1, 4>>>(texture, (uchar4 *)out);
    EXPECT_EACH(out, 4, 2 + i);
    CUDA(cudaGetTextureObjectResourceViewDesc(&kept, texture));
    EXPECT(kept.format == view.format && kept.firstLayer == 1 && kept.lastLayer == 2);
}

static void mipmaps() {
    cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
    CUDA(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &INTS, {8, 4, 0}, 99,
                                  cudaArraySurfaceLoadStore));
    cudaArray_t level;
    for (int index = 0; index < 4; index++) {
        CUDA(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, index));
        cudaSurfaceObject_t surface = surface_of(level);
        paint<<<1, 1>>>(surface, 0, 10 + index);
        CUDA(cudaDestroySurfaceObject(surface));
    }
    cudaTextureDesc sampling = {};
    sampling.normalizedCoords = 1;
    sampling.minMipmapLevelClamp = 1;
    sampling.maxMipmapLevelClamp = 9;
    int *out = zeros<int>(5);
    fetch_levels<<<1, 5>>>(texture_of(resource, sampling), out);
    EXPECT_EACH(out, 5, 10 + std::min(std::max(i, 1), 3));
    CUDA(cudaFreeArray(level));
    EXPECT_EQ(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, 4), cudaErrorInvalidValue);
    CUDA(cudaFreeMipmappedArray(resource.res.mipmap.mipmap));
    EXPECT_EQ(cudaFreeArray(level), cudaErrorInvalidResourceHandle);
}

// Destroying an object neither waits for the launches that use it, nor takes it from them.
static void queued() {
    int *flag, *out = zeros<int>(8), *memory = upload(counting(6));
    CUDA(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    wait_for<<<1, 1>>>(flag);
    cudaTextureObject_t texture = texture_of(over(memory, 24));
    fetch<<<1, 8>>>(texture, out);
    CUDA(cudaDestroyTextureObject(texture));
    EXPECT(texture_of(over(memory, 4)) != texture);
    *(volatile int *)flag = 1;
    EXPECT_EACH(out, 8, i < 6 ? i : 0);
}

static void observed() {
    int *memory = zeros<int>(8);
    fetch<<<1, 8>>>(texture_of(over(memory, 32)), memory);
    paint<<<1, 1>>>(surface_of(array_of(INTS, {4, 2, 0}, cudaArraySurfaceLoadStore)), 12, 1);
    SYNC();
}

static void confused() {
    fetch_volume<<<1, 1>>>(texture_of(over(array_of(FLOATS, {2, 2, 2}, cudaArrayLayered))), zeros<float>(1));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalInstruction);
}

static void depth() {
    compare_depth<<<1, 1>>>(texture_of(over(array_of(FLOATS, {2, 0, 0}))), zeros<float>(1));
    EXPECT_EQ(cudaGetLastError(), cudaErrorNotSupported);
}

static void invalid() {
    cudaArray_t array = array_of(INTS, {4, 2, 0}), none;
    cudaChannelFormatDesc three = {8, 8, 8, 0, cudaChannelFormatKindUnsigned};
    cudaChannelFormatDesc compressed = {8, 8, 8, 8, cudaChannelFormatKindUnsignedBlockCompressed1};
    EXPECT_EQ(cudaMallocArray(&none, &three, 4, 4), cudaErrorInvalidChannelDescriptor);
    EXPECT_EQ(cudaMallocArray(&none, &compressed, 4, 4), cudaErrorNotSupported);
    EXPECT_EQ(cudaMallocArray(&none, &INTS, 1ULL << 32 | 4, 4), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMalloc3DArray(&none, &INTS, {4, 5, 6}, cudaArrayCubemap), cudaErrorInvalidValue);

    int host[16], *memory = zeros<int>(200);
    EXPECT_EQ(cudaMemcpy2DToArray(array, 4, 0, host, 16, 16, 1, cudaMemcpyHostToDevice),
              cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpy2DToArray(array, 0, 0, host, 8, 16, 2, cudaMemcpyHostToDevice),
              cudaErrorInvalidPitchValue);
    EXPECT_EQ(cudaMemcpyToArray(array, 0, 1, host, 20, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpyToArray(array, 0, 0, host, 4, cudaMemcpyDeviceToHost),
              cudaErrorInvalidMemcpyDirection);

    auto create = [](cudaResourceDesc resource, cudaTextureDesc sampling) {
        cudaTextureObject_t texture;
        return cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    };
    EXPECT_EQ(create(over(array), {{}, cudaFilterModeLinear}), cudaErrorInvalidFilterSetting);
    EXPECT_EQ(create(over(array), {{}, cudaFilterModePoint, cudaReadModeNormalizedFloat}),
              cudaErrorInvalidNormSetting);
    EXPECT_EQ(create(over(memory + 1, 4), {}), cudaErrorInvalidValue);
    EXPECT_EQ(create(over(memory, 804), {}), cudaErrorInvalidValue);
    EXPECT_EQ(create(over((cudaArray_t)memory), {}), cudaErrorInvalidResourceHandle);
    EXPECT_EQ(cudaDestroySurfaceObject(texture_of(over(array))), cudaErrorInvalidValue);
}

static void destroyed() {
    int *memory = zeros<int>(4);
    cudaTextureObject_t texture = texture_of(over(memory, 16));
    CUDA(cudaDestroyTextureObject(texture));
    fetch<<<1, 4>>>(texture, memory);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

static void freed() {
    float *out = zeros<float>(4);
    cudaArray_t array = array_of(FLOATS, {4, 2, 0});
    cudaTextureObject_t texture = texture_of(over(array));
    CUDA(cudaFreeArray(array));
    sweep<<<1, 4>>>(texture, out);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

static void misaligned() {
    paint<<<1, 1>>>(surface_of(array_of(INTS, {4, 2, 0}, cudaArraySurfaceLoadStore)), 2, 1);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorMisalignedAddress);
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {CASE(filtering), CASE(copies), CASE(descriptors), CASE(views), CASE(mipmaps),
                     CASE(queued), CASE(observed), CASE(confused), CASE(depth), CASE(invalid),
                     CASE(destroyed), CASE(freed), CASE(misaligned)});
}
