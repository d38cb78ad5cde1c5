#include "emu/profile/banks.h"

#include "emu/profile/lanes.h"

enum { ROW_BYTES = EMU_BANKS * EMU_BANK_BYTES, WIDEST = 16 };

// Whether each lane has the address of the lane `distance` away in its group of four, if that one takes part.
static bool lanes_pair_up(const struct emu_access_event *event, uint32_t distance) {
    uint32_t lanes = event->site.lanes;
    for (uint32_t left = lanes; left; left &= left - 1) {
        uint32_t lane = (uint32_t)__builtin_ctz(left), partner = lane ^ distance;
        if (lanes >> partner & 1 && event->addresses[lane] != event->addresses[partner]) return false;
    }
    return true;
}

static bool holds(const uint32_t *units, uint32_t count, uint32_t unit) {
    while (count--)
        if (units[count] == unit) return true;
    return false;
}

// The most units that any bank must serve to these lanes. A unit is 1 << `shift` bytes. It is aligned, so two
// units have either all their banks in common or none, and its first bank can stand for the others.
static uint32_t phase_wavefronts(const struct emu_access_event *event, uint32_t lanes, uint32_t shift) {
    uint32_t units[EMU_BANKS][EMU_WARP_SIZE], highest[EMU_BANKS], used = 0, most = 1;
    uint8_t counts[EMU_BANKS];
    bool shares = event->kind != EMU_ACCESS_ATOMIC;
    for (; lanes; lanes &= lanes - 1) {
        uint32_t unit = (uint32_t)event->addresses[__builtin_ctz(lanes)] >> shift << shift;
        uint32_t bank = unit / EMU_BANK_BYTES % EMU_BANKS;
        if (!(used >> bank & 1)) {
            used |= 1U << bank;
            highest[bank] = units[bank][0] = unit;
            counts[bank] = 1;
            continue;
        }
        // Addresses mostly rise with the lane, which saves the search.
        if (unit > highest[bank])
            highest[bank] = unit;
        else if (shares && (unit == highest[bank] || holds(units[bank], counts[bank], unit)))
            continue;
        units[bank][counts[bank]++] = unit;
        if (counts[bank] > most) most = counts[bank];
    }
    return most;
}

// A whole warp of words at a fixed stride, as along a row or down a column. 0 for any other access.
static uint32_t strided_wavefronts(const struct emu_access_event *event) {
    uint64_t stride = event->addresses[1] - event->addresses[0];
    if (event->size > EMU_BANK_BYTES || stride % EMU_BANK_BYTES || !emu_has_stride(event, stride)) return 0;
    if (!stride) return event->kind == EMU_ACCESS_ATOMIC ? EMU_WARP_SIZE : 1;
    // The greatest common divisor of the stride in words and the number of banks.
    return 1U << __builtin_ctzll(stride / EMU_BANK_BYTES | EMU_BANKS);
}

struct emu_access_cost emu_bank_cost(const struct emu_access_event *event, enum emu_bank_rule rule) {
    if (rule == EMU_BANKS_BULK || event->size > WIDEST) {
        uint32_t rows = (uint32_t)(((uint64_t)event->size + ROW_BYTES - 1) / ROW_BYTES);
        rows *= emu_bit_count(event->site.lanes);
        return (struct emu_access_cost){rows, rows};
    }
    uint32_t strided = strided_wavefronts(event);
    if (strided) return (struct emu_access_cost){strided, 1};

    uint32_t shift = event->size > 8 ? 4 : event->size > 4 ? 3 : 2, phase_lanes = ROW_BYTES >> shift;
    if (phase_lanes < EMU_WARP_SIZE) {
        uint32_t phases = EMU_WARP_SIZE / phase_lanes;
        if (emu_has_stride(event, 1U << shift)) return (struct emu_access_cost){phases, phases};
        if (rule == EMU_BANKS_PLAIN && event->kind == EMU_ACCESS_READ &&
            (lanes_pair_up(event, 1) || lanes_pair_up(event, 2)))
            phase_lanes *= 2;
    }
    struct emu_access_cost cost = {0, 0};
    for (uint32_t first = 0; first < EMU_WARP_SIZE; first += phase_lanes) {
        uint32_t lanes = event->site.lanes & emu_bit_run(first, phase_lanes);
        if (!lanes) continue;
        cost.actual += phase_wavefronts(event, lanes, shift);
        cost.ideal++;
    }
    return cost;
}

struct emu_access_cost emu_constant_cost(const struct emu_access_event *event) {
    if (emu_has_stride(event, 0)) return (struct emu_access_cost){1, 1};
    uint32_t addresses[EMU_WARP_SIZE], count = 0;
    for (uint32_t left = event->site.lanes; left; left &= left - 1) {
        uint32_t address = (uint32_t)event->addresses[__builtin_ctz(left)];
        if (!holds(addresses, count, address)) addresses[count++] = address;
    }
    return (struct emu_access_cost){count, count > 0};
}
