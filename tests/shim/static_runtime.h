// A stand-in for a static CUDA runtime, and code that is linked with it. STATIC_VERSION picks 11, 12 or 13.
#pragma once

// What the stand-in's own functions return, unless they have been redirected.
enum { NOT_REDIRECTED = 5000 };

int cudaRuntimeGetVersion(int *version);
int cudaGetDeviceCount(int *count);
int cudaGetLastError(void);
int cudaFromANewerToolkit(void);

// What the linked code got from each call.
struct static_report {
    int version_in_constructor, device_count_result, newer_result, own_result, last_error;
};

__attribute__((visibility("default"))) struct static_report static_client(void);
