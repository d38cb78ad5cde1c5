#include "libcuda_shim/common/memo.h"

#include "libcuda_shim/common/process.h"

#include <search.h>
#include <stdalign.h>
#include <stdlib.h>

struct memo {
    struct shim_memo_key key;
    alignas(max_align_t) uint8_t data[];
};

static int compare(const void *left, const void *right) {
    const struct shim_memo_key *a = left, *b = right;
    if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
    return (a->handle > b->handle) - (a->handle < b->handle);
}

static struct memo *find(void **tree, struct shim_memo_key key) {
    struct memo **node = tfind(&key, tree, compare);
    return node ? *node : NULL;
}

static void drop(void **tree, struct memo *memo) {
    if (memo) tdelete(memo, tree, compare);
    free(memo);
}

void *shim_memo_lock(struct shim_memo_key key, size_t size) {
    void **tree = &shim_process_lock()->memos;
    struct memo *memo = find(tree, key);
    if (memo && memo->key.id == key.id) return memo->data;
    drop(tree, memo);
    memo = size ? calloc(1, sizeof *memo + size) : NULL;
    if (!memo) return NULL;
    memo->key = key;
    if (tsearch(memo, tree, compare)) return memo->data;
    free(memo);
    return NULL;
}

void shim_memos_drop(uint64_t handle) {
    void **tree = &shim_process_lock()->memos;
    for (enum shim_memo_kind kind = 0; *tree && kind < SHIM_MEMO_KIND_COUNT; kind++)
        drop(tree, find(tree, (struct shim_memo_key){kind, handle, 0}));
    shim_process_unlock();
}
