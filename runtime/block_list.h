// The text of --blocks, such as "0,8-15,(1,2,0),(*,3)".
#pragma once

#include "emu/block_filter.h"

// False when the text is no such list, or has more than EMU_MOST_BLOCK_RANGES items.
bool gpgpu_block_list_parse(const char *text, struct emu_block_filter *filter);
