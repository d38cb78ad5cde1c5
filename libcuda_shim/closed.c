#include "libcuda_shim/closed.h"

#include <stddef.h>
#include <string.h>

static const struct {
    const char *stem, *product;
} libraries[] = {
    {"libcublas", "cuBLAS"},
    {"libcublasLt", "cuBLAS"},
    {"libnvblas", "cuBLAS"},
    {"libcudnn", "cuDNN"},
    {"libcudnn_adv", "cuDNN"},
    {"libcudnn_cnn", "cuDNN"},
    {"libcudnn_graph", "cuDNN"},
    {"libcudnn_ops", "cuDNN"},
    {"libcudnn_heuristic", "cuDNN"},
    {"libcudnn_engines_precompiled", "cuDNN"},
    {"libcudnn_engines_runtime_compiled", "cuDNN"},
    {"libcufft", "cuFFT"},
    {"libcufftw", "cuFFT"},
    {"libcurand", "cuRAND"},
    {"libcusolver", "cuSOLVER"},
    {"libcusolverMg", "cuSOLVER"},
    {"libcusparse", "cuSPARSE"},
    {"libcusparseLt", "cuSPARSELt"},
    {"libcutensor", "cuTENSOR"},
    {"libcufile", "cuFile"},
    {"libcupti", "CUPTI"},
    {"libnvjpeg", "nvJPEG"},
    {"libnvinfer", "TensorRT"},
};

static const char *const compilers[] = {"libnvrtc", "libnvJitLink", "libnvvm", "libnvfatbin"};

static bool has_stem(const char *path, const char *stem) {
    const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;
    // Python's wheels put a dash and a hash before the suffix.
    size_t length = strcspn(file, ".-");
    return strlen(stem) == length && memcmp(file, stem, length) == 0;
}

const char *shim_closed_product(const char *path) {
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (has_stem(path, libraries[i].stem)) return libraries[i].product;
    return NULL;
}

bool shim_closed_is_compiler(const char *path) {
    for (size_t i = 0; i < sizeof compilers / sizeof *compilers; i++)
        if (has_stem(path, compilers[i])) return true;
    return false;
}
