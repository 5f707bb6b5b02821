/* This machine's processor, for processor.py. */
#include <cpuid.h>
#include <stdint.h>

/* Replaces eax, ebx, ecx and edx by what `cpuid` gives, or for the leaf -1 by what `xgetbv` does.
 */
void ask_processor(uint32_t words[4]) {
    uint32_t leaf = words[0], subleaf = words[2];
    __cpuid_count(leaf == UINT32_MAX ? 1 : leaf, subleaf, words[0], words[1], words[2], words[3]);
    if (leaf == UINT32_MAX) {
        uint32_t can_ask = words[2] & bit_OSXSAVE && subleaf == 0;
        words[0] = words[1] = words[2] = words[3] = 0;
        if (can_ask) {
            __asm__("xgetbv" : "=a"(words[0]), "=d"(words[3]) : "c"(0));
        }
    }
}
