// nvcc:
// nvcc: -G
// Device printf against the host's, with standard output captured in a file.
#include "tests/e2e/expect.h"

#include <algorithm>
#include <string>
#include <unistd.h>

BOTH void print_everything(const char *format, const char *text) {
    char local[] = "on the stack";
    local[0] = text[0];
    printf("no arguments, 100%%\n");
    printf("%d %i %u %x %X %o %c\n", -1, INT32_MIN, ~0u, 0xbeefu, 0xbeefu, 8, 'q');
    printf("%hhd %hhu %hd %hu %ld %lu %lld %llx\n", 200, 300, 40000, 70000, -5l, ~0ul, INT64_MIN, 1ull << 60);
    printf("%c %f %c %lld %d %s %d %g\n", 'a', 1.5, 'b', 1ll << 40, 3, text, 4, 0.1f);
    printf("[%5d] [%-5d] [%05d] [%+d] [% d] [%#x] [%#o] [%.4d]\n", 42, 42, -42, 42, 42, 42, 42, 42);
    printf("[%*d] [%-*d] [%.*f] [%*.*e]\n", 6, 1, 6, 2, 2, 3.14159, 14, 3, 12345.678);
    printf("%f %e %E %g %G %a %.0f %#.0f %10.3f\n", 1e10, 1e-10, 2.5, 1e-5, 1e20, 0.75, 2.5, 3.0, -0.0);
    printf("%f %f\n", INFINITY, -INFINITY);
    printf("[%s] [%12s] [%-12s] [%.3s] [%s]\n", local, text, text, text, "");
    printf("%300d|\n", 7);
    printf(format, 1, "two");
    printf("a line ");
    printf("in two parts\n");
}

__global__ void print(const char *format, const char *text) {
    __shared__ char shared[6];
    for (int i = 0; i < 6; i++)
        shared[i] = text[i];
    print_everything(format, shared);
}

__global__ void chorus() {
    for (int verse = 0; verse < 2; verse++)
        if (GID % 3) printf("thread %04d says %s\n", GID, verse ? "two" : "one");
}

__global__ void count_arguments(int *out) {
    out[0] = printf("%d%s%f\n", 1, "", 2.0), out[1] = printf("\n");
}

template <class Print> std::string captured(Print print_it) {
    FILE *file = tmpfile();
    int terminal = dup(STDOUT_FILENO);
    dup2(fileno(file), STDOUT_FILENO);
    print_it();
    cudaError_t status = cudaDeviceSynchronize();
    fflush(stdout);
    dup2(terminal, STDOUT_FILENO);
    CUDA(status);
    std::string text;
    rewind(file);
    for (int c; (c = getc(file)) != EOF;)
        text += c;
    return text;
}

int main() {
    const char format[] = "%d and %s from global memory\n", text[] = "Words";
    char *device_format = upload(std::vector<char>(format, format + sizeof format));
    char *device_text = upload(std::vector<char>(text, text + sizeof text));
    std::string got = captured([&] { print<<<1, 1>>>(device_format, device_text); });
    std::string want = captured([&] { print_everything(format, text); });
    if (got != want) printf("the device printed:\n%s\nthe host printed:\n%s", got.c_str(), want.c_str());
    EXPECT(got == want);

    // Lines from many threads come in any order, but whole, and each thread's in its own order.
    got = captured([] { chorus<<<6, 100>>>(); });
    EXPECT_EQ(std::count(got.begin(), got.end(), '\n'), 800);
    for (int thread = 1; thread < 600; thread += 3) {
        char line[32];
        snprintf(line, sizeof line, "thread %04d says one\n", thread);
        size_t first = got.find(line);
        snprintf(line, sizeof line, "thread %04d says two\n", thread);
        EXPECT(first != got.npos && got.find(line, first) != got.npos);
    }

    // What a kernel printed is out by the time the host has waited for it.
    int *counts = zeros<int>(2);
    got = captured([&] {
        printf("before\n");
        count_arguments<<<1, 1>>>(counts);
        cudaDeviceSynchronize();
        printf("after\n");
    });
    EXPECT(got == "before\n12.000000\n\nafter\n");
    EXPECT_EACH(counts, 2, i ? 0 : 3);
    return ok();
}
