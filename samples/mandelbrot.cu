// Draws the Mandelbrot set, one thread to a pixel: in the terminal, and as mandelbrot.bmp.
//
// Neighbouring threads leave the loop at different times, so this is also a picture of warp divergence.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <unistd.h>

enum { WIDTH = 936, HEIGHT = 720, MOST_STEPS = 200 };

// How many steps of z = z * z + c take z out of the circle of radius 2. Every multiply-add is an explicit
// fmaf, so that the host and the device round alike.
__host__ __device__ int escape_time(int x, int y) {
    const float scale = 3.2f / WIDTH;
    float c_real = fmaf(x, scale, -2.25f), c_imaginary = (y - HEIGHT / 2) * scale, real = 0, imaginary = 0;
    int steps = 0;
    for (; steps < MOST_STEPS && fmaf(real, real, imaginary * imaginary) < 4; steps++) {
        float next_real = fmaf(real, real, fmaf(-imaginary, imaginary, c_real));
        imaginary = fmaf(2 * real, imaginary, c_imaginary);
        real = next_real;
    }
    return steps;
}

// In the order that a BMP file has them. Its fourth byte is unused, so it holds the steps here.
struct Pixel {
    uint8_t blue, green, red, steps;
};

__global__ void draw(Pixel *image) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= WIDTH || y >= HEIGHT) return;
    int steps = escape_time(x, y);
    float t = sqrtf(float(steps) / MOST_STEPS), u = 1 - t;
    image[y * WIDTH + x] = {uint8_t(2160 * t * u * u * u), uint8_t(3820 * t * t * u * u),
                            uint8_t(2290 * t * t * t * u), uint8_t(steps)};
}

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}

// A terminal gets two coloured pixels to a character; anything else gets plain text.
static void show(const Pixel *image) {
    const int step = 12;
    const bool colour = isatty(STDOUT_FILENO) && !getenv("NO_COLOR");
    for (int y = 0; y < HEIGHT; y += 2 * step) {
        for (int x = 0; x < WIDTH; x += step) {
            Pixel top = image[y * WIDTH + x], bottom = image[(y + step) * WIDTH + x];
            if (colour)
                printf("\033[38;2;%d;%d;%d;48;2;%d;%d;%dm\u2580", top.red, top.green, top.blue, bottom.red,
                       bottom.green, bottom.blue);
            else
                putchar(top.steps == MOST_STEPS ? '@' : "  .:-=+*"[ilogb(top.steps)]);
        }
        puts(colour ? "\033[0m" : "");
    }
}

static bool save(const Pixel *image, const char *path) {
    const uint32_t bytes = WIDTH * HEIGHT * sizeof(Pixel), offset = 54, one_plane_of_32_bits = 32 << 16 | 1;
    const uint32_t header[13] = {offset + bytes,      0, offset, 40, WIDTH, uint32_t(-HEIGHT),
                                 one_plane_of_32_bits};
    FILE *file = fopen(path, "wb");
    if (!file) return false;
    bool written =
        fputs("BM", file) >= 0 && fwrite(header, sizeof header, 1, file) && fwrite(image, bytes, 1, file);
    return fclose(file) == 0 && written;
}

int main() {
    Pixel *image;
    check(cudaMallocManaged(&image, WIDTH * HEIGHT * sizeof(Pixel)));
    const dim3 block(16, 16), grid((WIDTH + 15) / 16, (HEIGHT + 15) / 16);
    draw<<<grid, block>>>(image);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    show(image);

    for (int i = 0; i < WIDTH * HEIGHT; i++)
        if (image[i].steps != escape_time(i % WIDTH, i / WIDTH)) {
            fprintf(stderr, "Pixel %d differs from the host's.\n", i);
            return EXIT_FAILURE;
        }
    const char *path = "mandelbrot.bmp";
    if (!save(image, path)) {
        perror(path);
        return EXIT_FAILURE;
    }
    printf("The host agrees on all %d pixels. Saved as %s\n", WIDTH * HEIGHT, realpath(path, nullptr));
    check(cudaFree(image));
}
