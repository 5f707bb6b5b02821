/* A breakpoint records the registers, runs its instruction under the trap flag, and is set again.
 * The handler calls no library code, since that may hold breakpoints too. */
#define _GNU_SOURCE /* NOLINT(*-reserved-identifier): for the names of the registers */
#include "probe.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { BREAKPOINT = 0xcc, TRAP_FLAG = 0x100, PAGE_BYTES = 4096, SECONDS = 5 };
enum { XMM_OFFSET = 160, XSAVE_FEATURES_OFFSET = 512, YMM_HIGH_OFFSET = 576, HAS_YMM = 4 };

static probe *all_probes, *stepping;
static size_t probe_count;
static hit *next_hit;

static volatile uint8_t *byte_at(uint64_t address) {
    return (volatile uint8_t *)address; // NOLINT(*-int-to-ptr)
}

static void copy(uint64_t *out, uint64_t address, size_t length) {
    for (size_t i = 0; i < length; i++) {
        ((uint8_t *)out)[i] = *byte_at(address + i);
    }
}

static void record(const probe *at, const mcontext_t *context) {
    const greg_t *registers = context->gregs;
    uint64_t saved = (uintptr_t)context->fpregs, operand = (uint64_t)at->displacement;
    next_hit->probe = (uint64_t)(at - all_probes);
    copy(next_hit->registers, (uintptr_t)registers, sizeof next_hit->registers);
    operand += at->base == NO_REGISTER ? 0 : (uint64_t)registers[at->base];
    operand += at->index == NO_REGISTER ? 0 : (uint64_t)registers[at->index] * at->scale;
    copy(next_hit->loaded, operand, at->load_bytes);
    for (size_t i = 0; i < 2 && at->vectors[i] != NO_REGISTER; i++) {
        uint64_t offset = 16 * (uint64_t)at->vectors[i];
        copy(next_hit->vectors[i], saved + XMM_OFFSET + offset, 16);
        if (*byte_at(saved + XSAVE_FEATURES_OFFSET) & HAS_YMM) {
            copy(next_hit->vectors[i] + 2, saved + YMM_HIGH_OFFSET + offset, 16);
        }
    }
}

static void on_trap(int signal, siginfo_t *info, void *saved) {
    mcontext_t *context = &((ucontext_t *)saved)->uc_mcontext;
    (void)signal, (void)info;
    if (stepping) {
        (next_hit++)->next_address = (uint64_t)context->gregs[REG_RIP];
        if (--stepping->hits_left > 0) {
            *byte_at(stepping->address) = BREAKPOINT;
        }
        stepping = NULL;
        context->gregs[REG_EFL] &= ~TRAP_FLAG;
        return;
    }
    uint64_t address = (uint64_t)--context->gregs[REG_RIP];
    for (size_t i = 0; i < probe_count; i++) {
        stepping = all_probes[i].address == address ? &all_probes[i] : stepping;
    }
    if (stepping == NULL) {
        _exit(1);
    }
    record(stepping, context);
    *byte_at(address) = stepping->saved_byte;
    context->gregs[REG_EFL] |= TRAP_FLAG;
}

void ctlab_probe(probe *probes, size_t count, ctlab_operation *operation, uint8_t *out,
                 const uint8_t *secret, const uint8_t *pub) {
    size_t capacity = 1;
    for (size_t i = 0; i < count; i++) {
        void *page = (void *)byte_at(probes[i].address / PAGE_BYTES * PAGE_BYTES);
        // NOLINTNEXTLINE(*.MmapWriteExec): breakpoints are written into running code
        if (mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
            _exit(1);
        }
        capacity += probes[i].hits_left;
    }
    /* Not from malloc, whose addresses must be those of any other probed call. */
    hit *hits = mmap(NULL, capacity * sizeof(hit), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
    if (hits == MAP_FAILED || sigaction(SIGTRAP, &action, NULL) != 0) {
        _exit(1);
    }
    alarm(SECONDS);
    all_probes = probes;
    probe_count = count;
    next_hit = hits;

    for (size_t i = 0; i < count; i++) {
        probes[i].saved_byte = *byte_at(probes[i].address);
        *byte_at(probes[i].address) = BREAKPOINT;
    }
    operation(out, secret, pub);
    for (size_t i = 0; i < count; i++) {
        *byte_at(probes[i].address) = probes[i].saved_byte;
    }

    size_t recorded = (size_t)(next_hit - hits);
    FILE *file = fopen("hits", "wb");
    if (file == NULL || fwrite(hits, sizeof(hit), recorded, file) != recorded ||
        fclose(file) != 0) {
        _exit(1);
    }
}
