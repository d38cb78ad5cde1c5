// Finds the libraries that stand in for CUDA's, wherever Heddle was built or installed.
#pragma once

// Their paths as LD_PRELOAD takes them, which the caller frees. NULL after a message.
char *heddle_preload_list(void);
