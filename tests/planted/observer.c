/* Runs a subject under the trap flag, and reports the registers before each instruction.
 *
 *     observer [LEAF REGISTER BIT VALUE] < runs > steps
 *
 * Each run has a forked process, so all start from the same state at the same addresses. The
 * arguments set one bit of cpuid's answers, for constructors too: the subject then takes the path
 * that it would on such a processor. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include <cpuid.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { BUFFER = 64, MOST_CALLS = 32, MOST_STEPS = 1 << 18 };
enum { TRAP_FLAG = 0x100, CPUID_OPCODE = 0xa20f };

void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub);
__attribute__((weak)) void mix(uint8_t *out, const uint8_t *key);

static struct {
    uint8_t calls, skips_mix, out_offset, secret_offset, pub_offset;
    struct {
        uint8_t secret[BUFFER], pub[BUFFER];
    } inputs[MOST_CALLS];
} run;

static struct {
    greg_t registers[REG_RIP + 1];
    uint8_t code[16];
} steps[MOST_STEPS];
static volatile uint64_t step_count;

static struct {
    unsigned leaf, index, mask, value;
} feature;

static const uint8_t *current_secret;
static greg_t caller_of_mix;

/* Randomness is secret, so it changes with the secret. */
int randombytes(unsigned char *bytes, unsigned long long length) {
    for (size_t i = 0; i < length; i++) {
        bytes[i] = current_secret[i % BUFFER];
    }
    return 0;
}

__attribute__((naked)) static void toggle_stepping(void) {
    __asm__("pushfq; xorq $0x100, (%rsp); popfq; ret");
}

__attribute__((naked)) static void breakpoint(void) {
    __asm__("int3");
}

/* A step costs microseconds, so `mix` runs at full speed and returns to a breakpoint. */
static void skip_mix(greg_t *registers) {
    if (registers[REG_RIP] == (greg_t)mix) {
        greg_t *return_address = (greg_t *)registers[REG_RSP];
        caller_of_mix = *return_address;
        *return_address = (greg_t)breakpoint;
        registers[REG_EFL] &= ~TRAP_FLAG;
    } else if (registers[REG_RIP] == (greg_t)breakpoint + 1) {
        registers[REG_RIP] = caller_of_mix;
        registers[REG_EFL] |= TRAP_FLAG;
    }
}

static void answer_cpuid(greg_t *registers) {
    unsigned leaf = registers[REG_RAX], answer[4];
    __cpuid_count(leaf, (unsigned)registers[REG_RCX], answer[0], answer[1], answer[2], answer[3]);
    if (leaf == feature.leaf) {
        answer[feature.index] = (answer[feature.index] & ~feature.mask) | feature.value;
    }
    registers[REG_RAX] = answer[0];
    registers[REG_RBX] = answer[1];
    registers[REG_RCX] = answer[2];
    registers[REG_RDX] = answer[3];
    registers[REG_RIP] += 2;
}

static void on_trap(int number, siginfo_t *details, void *context) {
    (void)number, (void)details;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (run.skips_mix) {
        skip_mix(registers);
    }
    while (*(const uint16_t *)registers[REG_RIP] == CPUID_OPCODE) {
        answer_cpuid(registers);
    }
    if (step_count == MOST_STEPS) {
        abort();
    }
    __builtin_memcpy(steps[step_count].registers, registers, sizeof steps->registers);
    __builtin_memcpy(steps[step_count].code, (void *)registers[REG_RIP], sizeof steps->code);
    step_count++;
}

static void before_constructors(int count, char **words) {
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
    sigaction(SIGTRAP, &action, NULL);
    if (count == 5) {
        feature.leaf = strtoul(words[1], NULL, 0);
        feature.index = strtoul(words[2], NULL, 0);
        feature.mask = 1U << strtoul(words[3], NULL, 0);
        feature.value = strtoul(words[4], NULL, 0) ? feature.mask : 0;
        toggle_stepping();
    }
}

__attribute__((section(".preinit_array"),
               used)) static void (*const first)(int, char **) = before_constructors;

static int observe(void) {
    static _Alignas(4096) uint8_t buffers[3][2 * BUFFER];
    uint8_t *out = buffers[0] + run.out_offset;
    uint8_t *secret = buffers[1] + run.secret_offset;
    uint8_t *pub = buffers[2] + run.pub_offset;
    step_count = 0;
    for (int call = 0; call < run.calls; call++) {
        current_secret = memcpy(secret, run.inputs[call].secret, BUFFER);
        memcpy(pub, run.inputs[call].pub, BUFFER);
        toggle_stepping();
        subject(out, secret, pub);
        toggle_stepping();
    }
    uint64_t count = step_count;
    fwrite(&count, sizeof count, 1, stdout);
    fwrite(steps, sizeof *steps, count, stdout);
    return fflush(stdout);
}

int main(void) {
    if (feature.mask) {
        toggle_stepping();
    }
    int status = 0;
    while (status == 0 && fread(&run, sizeof run, 1, stdin) == 1) {
        pid_t child = fork();
        if (child == 0) {
            _exit(observe());
        }
        if (child < 0 || wait(&status) < 0) {
            return 1;
        }
    }
    return status != 0;
}
