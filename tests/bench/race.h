// Times a kernel beside the same algorithm in scalar C, in one process, and checks that they agree.
#pragma once

#include "tests/e2e/expect.h"

#include <algorithm>
#include <chrono>

static int shrink = 1; // argv[1]: divide the work by this, for slow emulators
static double log_sum;
static int raced, wrong;

template <class F> double best_seconds(F run) {
    double best = 1e30;
    for (int i = 0; i < (shrink > 1 ? 1 : 3); i++) {
        auto start = std::chrono::steady_clock::now();
        run();
        best =
            std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return best;
}

template <class T>
void record(const char *name, const std::vector<T> &got, const std::vector<T> &want, double tolerance,
            double emulated, double native) {
    for (size_t i = 0; i < got.size(); i++)
        if (!(std::fabs((double)got[i] - (double)want[i]) <= tolerance * (1 + std::fabs((double)want[i])))) {
            printf("%s is WRONG: element %zu is %.9g, expected %.9g\n", name, i, (double)got[i],
                   (double)want[i]);
            wrong++;
            break;
        }
    printf("%-12s kernel %10.3f ms   scalar C %9.4f ms   ratio %8.2f\n", name, emulated * 1e3, native * 1e3,
           emulated / native);
    log_sum += std::log(emulated / native);
    raced++;
}

template <class Scalar> double scalar_seconds(Scalar scalar) {
    return best_seconds([&] {
        scalar();
        asm volatile("" ::: "memory");
    });
}

template <class T, class Launch, class Scalar>
void race(const char *name, const T *device_out, std::vector<T> &host_out, double tolerance, Launch launch,
          Scalar scalar) {
    double emulated = best_seconds([&] {
        launch();
        SYNC();
    });
    double native = scalar_seconds(scalar);
    record(name, download(device_out, host_out.size()), host_out, tolerance, emulated, native);
}

inline int report() {
    printf("geomean %.2f, %d wrong\n", std::exp(log_sum / raced), wrong);
    return wrong ? 2 : 0;
}
