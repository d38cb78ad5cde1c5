// Another owner of the hook that the redirector uses.

__attribute__((visibility("default"))) int profiler_hook_calls;

__attribute__((visibility("default"))) void __gmon_start__(void);
void __gmon_start__(void) {
    profiler_hook_calls++;
}
